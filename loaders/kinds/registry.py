"""Every corpus kind, by name."""

from loaders.core import Dataset
from loaders.kinds.chat.kind import KIND as CHAT
from loaders.kinds.kbqa.kind import KIND as KBQA
from loaders.kinds.kind import Kind
from loaders.kinds.lm.kind import KIND as LM
from loaders.kinds.pinyin.kind import KIND as PINYIN
from loaders.kinds.preference.kind import KIND as PREFERENCE
from loaders.kinds.speech.kind import KIND as SPEECH
from loaders.kinds.table.kind import KIND as TABLE
from loaders.kinds.translation.kind import KIND as TRANSLATION

KINDS: dict[str, Kind] = {
    kind.name: kind for kind in (SPEECH, TRANSLATION, PINYIN, KBQA, LM, CHAT, PREFERENCE, TABLE)
}


def kind_of(dataset: Dataset) -> Kind:
    return KINDS[dataset.kind]
