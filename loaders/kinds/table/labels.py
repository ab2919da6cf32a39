"""A column's cells as one number a row.

Cells are checked chunk by chunk. They are numbered once all splits are read, so that all share the classes.
"""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from loaders.core import Corpus
from loaders.core.arrays import TEXT, Array, matches, to_numpy
from loaders.core.field import IGNORED
from loaders.core.phrases import option
from loaders.core.spelling import count_of, listed, quote
from loaders.core.splits import in_order, is_held_out, training_splits
from loaders.formats.columns import DECIMAL_COMMA, PLAIN_NUMBER, as_text, is_list
from loaders.formats.rows import Rows
from loaders.kinds.context import ReadContext
from loaders.kinds.table.choice import LabelColumn
from loaders.kinds.table.options import NONE

#: The attribute that holds the checked cells until they are numbered.
CELLS = "_label"
#: What stands for no value among numbers. Among names, "none" and "NA" are classes.
NO_NUMBER = r"(?i:nan|n/?a|<na>|none|null|[-?])"

_LIST = r"""^\[\s*(['"].*|[-0-9., ]*)\]$"""
_LARGEST = 2**53 - 1
_MARKS = (-1, IGNORED)
_FEW_CLASSES = 100

Numbered = tuple[dict[str, Array], tuple[str, ...]]


def label_cells(label: LabelColumn, unlabelled: str | None, rows: Rows) -> pa.Array:
    """Names, or numbers as floats, with a null where a row has none. Rows with anything else are rejected."""
    column = rows.columns.get(label.column, pa.nulls(len(rows), TEXT))
    if is_list(column):
        column = pa.array((None if items is None else str(items) for items in column.to_pylist()), TEXT)
    cells = pc.utf8_trim_whitespace(as_text(column))
    blank = matches(cells, "^$" if label.holds == "names" else f"^{NO_NUMBER}?$")
    if unlabelled not in (None, NONE):
        blank = blank | to_numpy(pc.equal(cells, unlabelled))

    def reject(wrong: Array, wanted: str) -> None:
        rows.reject(
            wrong & ~blank,
            "bad-label",
            lambda row: f"The label in {label.column} must be {wanted}, not {quote(cells[row].as_py())}.",
        )

    if label.holds == "names":
        reject(matches(cells, _LIST), "one value")
        return pc.if_else(blank, pa.scalar(None, TEXT), cells)
    numbers = _as_floats(cells, label)
    if label.holds == "truth":
        reject(~np.isin(numbers, (0, 1, *_MARKS)), "true or false")
    elif label.names:
        reject(~np.isin(numbers, (*range(len(label.names)), *_MARKS)), f"from 0 to {len(label.names) - 1}")
    else:
        reject(np.isnan(numbers), "a number, as in the other rows")
        reject(np.abs(numbers) > _LARGEST, f"at most {_LARGEST:,}")
    return pa.array(numbers, mask=blank)


def with_labels(
    splits: Mapping[str, Corpus], label: LabelColumn, unlabelled: str | None, context: ReadContext
) -> dict[str, Corpus]:
    """Each split with its labels. A training row without one is rejected."""
    nothing = pa.array([], TEXT if label.holds == "names" else pa.float64())
    cells = {split: corpus.attributes.get(CELLS, nothing) for split, corpus in splits.items()}
    training = [split for split in training_splits(splits) if not is_held_out(split)]
    before = list(context.correcting.uncorrected.rows.values()) if context.correcting else []
    if label.holds == "names":
        values, classes = _of_names(cells, unlabelled, before)
    else:
        values, classes = _of_numbers(cells, label, unlabelled, training, before)
    labelled, lacking = {}, []
    for split, corpus in splits.items():
        attributes = {name: column for name, column in corpus.attributes.items() if name != CELLS}
        corpus = replace(corpus, attributes=attributes, label=values[split], classes=classes)
        if count := int(corpus.unlabelled.sum()):
            lacking.append(f"{count_of(count, 'row')} of {split}")
        if count and split in training:
            corpus = _without_unlabelled(corpus, label.column, cells[split], context)
        labelled[split] = corpus
    what = f", with {count_of(len(classes), 'class', 'classes')}" if classes else ""
    if classes:
        unused = np.setdiff1d(np.arange(len(classes)), np.concatenate(list(values.values())))
        if len(unused):
            what += f", of which no row has {listed([classes[at] for at in unused])}"
    rest = f" There is none in {listed(lacking)}." if lacking else ""
    context.notes.append(f"The label is the column {label.column}{what}.{rest}")
    return labelled


def _as_floats(cells: pa.Array, label: LabelColumn) -> Array:
    """NaN where a cell is no number."""
    if label.holds == "truth":
        for word, digit in (("false", "0"), ("true", "1")):
            cells = pc.replace_substring_regex(cells, f"(?i)^{word}$", digit)
    pattern = f"{PLAIN_NUMBER}|{DECIMAL_COMMA}" if label.holds == "scores" else PLAIN_NUMBER
    cells = pc.if_else(matches(cells, f"^({pattern})$"), cells, pa.scalar("nan", TEXT))
    return to_numpy(pc.replace_substring(cells, ",", ".").cast(pa.float64()))


def _of_names(cells: Mapping[str, pa.Array], unlabelled: str | None, before: list[Corpus]) -> Numbered:
    """In sorted order, as first spelled. One that only a correction brings comes last, so that none moves."""
    known = before[0].classes if before else ()
    names = [name for column in in_order(cells).values() for name in column.unique().drop_null().to_pylist()]
    found = set(names)
    if unlabelled is None:
        # SNLI writes a dash where its annotators did not agree.
        found -= {"-1"} if "+" in found else {"-1", "-"}
    spellings: dict[str, str] = {}
    for name in (*known, *(name for name in names if name in found)):
        spellings.setdefault(_caseless(name), name)
    classes = (*known, *sorted(set(spellings.values()) - set(known)))
    numbers = {name: at for at, name in enumerate(classes)}
    table = pa.array(list(found), TEXT)
    places = np.array(
        [*(numbers[spellings[_caseless(name)]] for name in table.to_pylist()), IGNORED], np.int64
    )
    return {s: places[to_numpy(pc.index_in(own, table).fill_null(-1))] for s, own in cells.items()}, classes


def _caseless(name: str) -> str:
    """Spam and SPAM are one class. The letters a and A may be two."""
    return name.casefold() if len(name) > 1 else name


def _of_numbers(
    cells: Mapping[str, pa.Array],
    label: LabelColumn,
    unlabelled: str | None,
    training: list[str],
    before: list[Corpus],
) -> Numbered:
    numbers = {split: to_numpy(column.fill_null(np.nan)) for split, column in cells.items()}
    if unlabelled is None or label.names or label.holds == "truth":
        numbers = _without_marks(numbers, label, training, before)
    found = _distinct(numbers)
    was_float = any(corpus.label is not None and corpus.label.dtype.kind == "f" for corpus in before)
    if label.holds == "scores" or was_float or (found % 1).any() or IGNORED in found:
        return {split: values.astype(np.float32) for split, values in numbers.items()}, ()
    whole = {split: np.nan_to_num(values, nan=IGNORED).astype(np.int64) for split, values in numbers.items()}
    if label.names or label.holds == "truth":
        return whole, label.names or ("false", "true")
    count = max(int(found.max(initial=-1)) + 1, len(before[0].classes) if before else 0)
    # Years and signed numbers are no places in a list of classes.
    are_places = found.min(initial=0) >= 0 and count <= max(2 * len(found), _FEW_CLASSES)
    return whole, tuple(map(str, range(count))) if are_places else ()


def _without_marks(
    numbers: Mapping[str, Array], label: LabelColumn, training: list[str], before: list[Corpus]
) -> dict[str, Array]:
    """With NaN where -1 or -100 stands for no label."""
    found, trained = _distinct(numbers), _distinct({split: numbers[split] for split in training})
    others = np.setdiff1d(found, _MARKS)
    if label.names or label.holds == "truth":
        are_values = False
    elif label.signed or (others % 1).any() or (others < 0).any():
        are_values = True
    elif before:
        are_values = any(corpus.label is not None and (corpus.label == -1).any() for corpus in before)
    else:
        are_values = found.tolist() == [-1, 1]

    def marked(split: str, values: Array) -> Array:
        marks = np.isin(values, _MARKS)
        # GLUE hides the scores of its test split in this way too.
        is_hidden = split not in training and marks.all() and -1 not in trained and found.tolist() != [-1, 1]
        return values if are_values and not is_hidden else np.where(marks, np.nan, values)

    return {split: marked(split, values) for split, values in numbers.items()}


def _distinct(numbers: Mapping[str, Array]) -> Array:
    found = np.unique(np.concatenate([np.zeros(0), *numbers.values()]))
    return found.compress(~np.isnan(found))


def _without_unlabelled(corpus: Corpus, column: str, cells: pa.Array, context: ReadContext) -> Corpus:
    def message(row: int) -> str:
        if (cell := cells[row].as_py()) is None:
            return (
                f"The row has no label in {column}. To train without labels, set "
                + option("label", "none")
                + "."
            )
        mark = quote(cell) if isinstance(cell, str) else f"{cell:g}"
        return (
            f"The row has no label in {column}, only {mark}. If that is a class, set "
            + option("unlabelled", "none")
            + "."
        )

    return context.reject(corpus, corpus.unlabelled, "missing-label", message)
