"""Every corpus kind, by name."""

from loaders.corpora.chat.kind import KIND as CHAT
from loaders.corpora.kbqa.kind import KIND as KBQA
from loaders.corpora.kind import Kind
from loaders.corpora.lm.kind import KIND as LM
from loaders.corpora.pinyin.kind import KIND as PINYIN
from loaders.corpora.speech.kind import KIND as SPEECH
from loaders.corpora.table.kind import KIND as TABLE
from loaders.corpora.translation.kind import KIND as TRANSLATION

KINDS: dict[str, Kind] = {kind.name: kind for kind in (SPEECH, TRANSLATION, PINYIN, KBQA, LM, CHAT, TABLE)}
