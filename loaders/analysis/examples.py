"""Single examples: finding them, listing them, and what the model gets for one."""

from __future__ import annotations

import math
from collections.abc import Sequence
from itertools import groupby
from typing import Literal

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from loaders.core import Corpus, Dataset, Field
from loaders.core.arrays import TEXT, BoolArray, IntArray, row_blocks, to_numpy
from loaders.core.spelling import is_alphanumeric, shorten, visible
from loaders.core.vocab import MISSING
from loaders.io.tasks import Progress

Order = Literal["file", "longest", "shortest"]

_SEARCH_BLOCK = 1 << 20  # tokens joined at a time
_CELL_CHARACTERS = 300
_HEAT_MAP_CELLS = 4000


def search(corpus: Corpus, query: str, progress: Progress | None = None) -> IntArray:
    """The examples that hold `query` in a field or in a text column such as an id, whatever its case."""
    if not query.strip():
        return np.arange(len(corpus))
    found = np.zeros(len(corpus), bool)
    for column in corpus.meta.values():
        if pa.types.is_string(column.type) or pa.types.is_large_string(column.type):
            found |= _matches(column, _escape(query.strip()))
    for name, field in corpus.fields.items():
        if field.is_tokens:
            rows, pattern = _candidates(field, query.strip())
            rows = rows[~found[rows]]
            if pattern is None:
                found[rows] = True
                continue
            for block in row_blocks(field.lengths[rows], _SEARCH_BLOCK):
                found[rows[block]] = _matches(field.joined(rows[block]), pattern)
                if progress is not None:
                    progress(f"Searching {name}", block.stop, len(rows))
    return np.flatnonzero(found)


def arrange(corpus: Corpus, rows: IntArray, order: Order, line: int | None = None) -> IntArray:
    """`rows` in the given order, and only those from one line or record number if it is given."""
    if line is not None:
        rows = rows[corpus.origin.lines[rows] == line]
    if order == "file":
        return rows
    lengths = corpus.lengths()[rows].astype(np.int64)
    return rows[np.argsort(-lengths if order == "longest" else lengths, kind="stable")]


def listing(corpus: Corpus, rows: Sequence[int] | IntArray) -> pd.DataFrame:
    """A few examples as a table: the index that batches carry, text, lengths, and the place in the files."""
    picked = np.asarray(rows, np.int64)
    texts = {
        name: [_cell(field.text(row)) for row in picked]
        for name, field in corpus.fields.items()
        if field.is_tokens
    }
    lengths = {f"{name} length": field.lengths[picked] for name, field in corpus.fields.items()}
    details = {
        name: [_cell(text or "") for text in column.take(picked).cast(TEXT).to_pylist()]
        for name, column in corpus.meta.items()
        if not texts and name not in lengths
    }
    places = ["{}:{}".format(*corpus.place(row)) for row in picked]
    return pd.DataFrame({"#": picked, **details, **texts, **lengths, "file:line": places})


def tokens(field: Field, row: int, limit: int = 600) -> pd.DataFrame:
    """The first tokens of one example: `token` as spelled, the model's `id`, and whether it is `unknown`."""
    stored = field.stored(row)[:limit]
    spelled = [""] * len(stored) if field.token_table is None else field.token_table.take(stored).to_pylist()
    return pd.DataFrame(
        {
            "token": [visible(token[:_CELL_CHARACTERS]) for token in spelled],
            "id": field[row][:limit],
            "unknown": False if field.lookup is None else field.lookup[stored] == MISSING,
        }
    )


def feature_cells(field: Field, row: int) -> tuple[pd.DataFrame, int]:
    """One example's frames for a heat map, and how many frames each cell averages.

    A cell has `start` and `stop` frames, a `feature`, its `value`, and a `score`: the value standardised
    within that feature, as one of them usually dwarfs the rest. Both are missing where not finite.
    """
    frames = field.stored(row).astype(np.float64)
    width = math.prod(frames.shape[1:])
    step = max(math.ceil(frames.size / _HEAT_MAP_CELLS), 1)
    starts = np.arange(0, len(frames), step)
    stops = np.minimum(starts + step, len(frames))
    with np.errstate(invalid="ignore"):
        sums = np.add.reduceat(frames.reshape(len(frames), width), starts)
    means = pd.DataFrame(np.where(np.isfinite(sums), sums, np.nan) / (stops - starts)[:, None])
    scores = (means - means.mean()) / means.std(ddof=0).replace(0, 1)
    cells = {
        "start": np.repeat(starts, width),
        "stop": np.repeat(stops, width),
        "feature": np.tile(np.arange(width), len(starts)),
        "value": means.to_numpy().ravel(),
        "score": scores.to_numpy().ravel(),
    }
    return pd.DataFrame(cells), step


def topic_triples(dataset: Dataset, corpus: Corpus, row: int, limit: int = 200) -> tuple[int, pd.DataFrame]:
    """How many triples hold a question's topic entity, and the first of them, those with an answer on top."""
    vocab = corpus.fields["question"].vocab
    if vocab is None:
        raise ValueError("These questions have no vocabulary to spell their triples with.")
    kb = {name: to_numpy(dataset.tables["kb"][name]) for name in ("subject", "relation", "object")}
    topic = corpus.meta["topic"][row].as_py()
    rows = np.flatnonzero((kb["subject"] == topic) | (kb["object"] == topic))
    others = np.where(kb["subject"][rows] == topic, kb["object"][rows], kb["subject"][rows])
    answers = np.isin(others, corpus[row]["answers"])
    shown = np.argsort(~answers, kind="stable")[:limit]
    spelled = {name: vocab.token_table.take(ids[rows[shown]]).to_pylist() for name, ids in kb.items()}
    return len(rows), pd.DataFrame({**spelled, "gives an answer": answers[shown]})


def _candidates(field: Field, query: str) -> tuple[IntArray, str | None]:
    """The rows that may hold `query`, and the pattern that their joined tokens must match, if any."""
    words = query.split()
    if field.raw is not None or field.token_table is None:
        return np.arange(len(field)), r"\s+".join(map(_escape, words))
    if field.style == "subword":
        return np.arange(len(field)), _subword_pattern(query)
    if field.style == "char":
        # Underscores may stand between the characters, as they do in aligned hanzi.
        parts, pattern = [c for word in words for c in word], "_*".join(map(_escape, query))
    else:
        parts, pattern = words, r"\s+".join(map(_escape, words))
    # Joining is the slow step, so first keep the rows that hold the rarest part in some token.
    holders = [_matches(field.token_table, _escape(part)) for part in parts[:8]]
    rarest = min(holders, key=lambda mask: int(field.counts[mask].sum()))
    rows = np.flatnonzero(field.row_sums(rarest)) if rarest.any() else np.zeros(0, np.int64)
    return rows, None if len(parts) == 1 else pattern


def _subword_pattern(query: str) -> str:
    """Subwords end each run of letters or of marks with `_`, and write some characters as escapes."""
    runs = ["".join(run) for _, run in groupby(query, is_alphanumeric)]
    forms = {"_": r"\\u", "\\": r"\\\\"}
    return "_".join(
        "".join(forms.get(c, rf"(?:{_escape(c)}|\\{ord(c)};)") for c in run) for run in runs if run != " "
    )


def _escape(text: str) -> str:
    return "".join(rf"\x{{{ord(character):x}}}" for character in text)


def _matches(texts: pa.Array, pattern: str) -> BoolArray:
    return to_numpy(pc.match_substring_regex(texts, pattern, ignore_case=True).fill_null(False))


def _cell(text: str) -> str:
    return shorten(text, _CELL_CHARACTERS)
