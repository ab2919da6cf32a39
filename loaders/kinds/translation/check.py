"""Whether each pair looks like a translation, and each side ends as it should."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from loaders.core import Corpus, Dataset, Field, Finding
from loaders.core.arrays import TEXT, BoolArray, to_numpy
from loaders.core.vocab import MISSING
from loaders.io.tasks import Runner
from loaders.kinds.pairs import check_pairs, eos_id
from loaders.kinds.translation.options import Options
from loaders.tokenizers.fields import last_values


def check(dataset: Dataset, options: Options, runner: Runner) -> Iterator[Finding]:
    yield from check_pairs(dataset, "source", "target")
    for corpus in dataset.rows.values():
        for side in corpus.fields:
            yield from _endings(corpus, side)


def _endings(corpus: Corpus, side: str) -> Iterator[Finding]:
    field = corpus.fields[side]
    eos = eos_id(field)
    if field.is_text:
        assert field.vocab is not None
        names = [field.vocab.token_table[at].as_py() for at in (field.vocab.pad_id, eos) if at is not None]
        literal = to_numpy(pc.is_in(field.token_table, pa.array(names, TEXT))) & (field.lookup == MISSING)
        for row in np.flatnonzero(field.row_sums(literal)).tolist() if literal.any() else ():
            message = f"The {side} spells out {' or '.join(names)}, which is read as an unknown token."
            yield corpus.finding(row, "reserved-token", "warning", message, field=side)
    elif eos is not None:
        ended = last_values(field) == eos
        for row in np.flatnonzero(~ended).tolist():
            message = f"The {side} does not end in EOS (id {eos})."
            yield corpus.finding(row, "missing-eos", "error", message, field=side)
        for row in np.flatnonzero(ended & (field.lengths == 1)).tolist():
            yield corpus.finding(row, "empty-side", "error", f"The {side} holds nothing but EOS.", field=side)
        for row in np.flatnonzero(_reserved_inside(field, eos, ended)).tolist():
            message = f"The {side} holds a padding or EOS id before its end."
            yield corpus.finding(row, "reserved-token", "warning", message, field=side)


def _reserved_inside(field: Field, eos: int, ended: BoolArray) -> BoolArray:
    pad = 0 if field.vocab is None else field.vocab.pad_id
    return field.row_totals(lambda values: (values == eos) | (values == pad)) > ended
