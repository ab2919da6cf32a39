"""The pinyin kind: letters, and the hanzi that they spell."""

from __future__ import annotations

from loaders.kinds.kind import Kind
from loaders.kinds.pinyin.check import check
from loaders.kinds.pinyin.options import Options
from loaders.kinds.pinyin.read import read
from loaders.kinds.pinyin.remedies import REMEDIES
from loaders.kinds.pinyin.transforms import transforms

KIND = Kind(
    name="pinyin",
    options=Options,
    read=read,
    check=check,
    remedies=REMEDIES,
    transforms=transforms,
    uncached_options=("clauses", "min_length", "max_length"),
    path_options=("vocab",),
    is_prose=False,
    is_aligned=True,
)
