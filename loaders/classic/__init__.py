"""The batches of five well-known training recipes, each in one call on top of `Loader`.

Each call takes a path or a loaded dataset, and gives an iterable with a length and a `loader`.
"""

from loaders.classic.batches import Sparse
from loaders.classic.kbqa import kbqa
from loaders.classic.lm import lm
from loaders.classic.pinyin import PinyinCodec, pinyin
from loaders.classic.speech import speech
from loaders.classic.translation import translation

__all__ = ["PinyinCodec", "Sparse", "kbqa", "lm", "pinyin", "speech", "translation"]
