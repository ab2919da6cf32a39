"""Raw files to the formats that the original training recipes read, and `loaders.load` too.

Each function returns an `Account` of rows in, out and left out. The same input and seed give the same
bytes, on any number of `workers` or on a Dask `scheduler`. The output appears whole or not at all.
"""

from loaders.prepare.account import Account, LeftOut
from loaders.prepare.lm_files import prepare as lm
from loaders.prepare.pinyin_files import prepare as pinyin
from loaders.prepare.speech_files import prepare as speech
from loaders.prepare.translation_files import prepare as translation

__all__ = ["Account", "LeftOut", "lm", "pinyin", "speech", "translation"]
