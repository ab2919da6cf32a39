"""A review's own rules. They hold for every delivery, on any column, and see corrected rows."""

from __future__ import annotations

import math
import re
from collections.abc import Iterator, Mapping, Sequence
from functools import partial
from typing import NamedTuple, get_args

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from loaders.core import Dataset, Finding, Severity
from loaders.core.arrays import TEXT, Array, BoolArray, IntArray, matches, to_numpy
from loaders.core.decisions import Rule, RuleAction
from loaders.core.field import hash_bytes
from loaders.core.languages import words_of
from loaders.core.spelling import count_of, listed, quote
from loaders.formats.columns import DECIMAL_COMMA, PLAIN_NUMBER
from loaders.formats.json_cells import object_columns
from loaders.formats.rows import Format, Table
from loaders.formats.tfrecord import Records
from loaders.formats.values import Block
from loaders.formats.written import written_value
from loaders.io.tasks import Runner
from loaders.kinds.source import source_of
from loaders.kinds.source_rows import LINE_BITS, SourceRows, source_rows
from loaders.review.cells import spelled_for, values_in
from loaders.review.keys import read_columns
from loaders.review.patterns import first_matches, pattern_fault
from loaders.review.rows import NONE, RowIndex

#: The code of a finding on a rule itself.
BAD_RULE = "bad-rule"

_CODE = re.compile(r"\w[\w.-]{0,59}")
_ITEM = re.compile(r"\.[0-9]+(?=\.|$)")
_SHOWN = 60  # characters of a value that a finding quotes


class Taken(NamedTuple):
    """A rule's rows of the index in order, the value that it found in each, and those it cannot judge."""

    rows: IntArray
    values: pa.Array
    unjudged: IntArray


def fault_of(rule: Rule) -> str | None:
    """What makes a rule unusable on any data."""
    if not _CODE.fullmatch(rule.code):
        return 'its code must be one word of up to 60 letters, digits and hyphens, such as "no-email"'
    if rule.action not in get_args(RuleAction):
        return f"action must be warn, error or exclude, not {quote(rule.action)}"
    if sum(each is not None for each in (rule.matches, rule.below, rule.above)) != 1:
        return "it needs just one of matches, below and above"
    if rule.matches is None:
        return "its number is nan" if math.isnan(rule.below or rule.above or 0) else None
    return pattern_fault(rule.matches)


def columns_of(dataset: Dataset) -> dict[str, str]:
    """The file's name for each that a rule may give: that name itself, or the reader's, such as target."""
    spec, names = source_of(dataset).spec, dict[str, str]()
    for form in spec.formats[:1]:
        read = read_columns(dataset, form) if not isinstance(form, Records) else ()
        own = [name for name in spec.columns if name not in form.own_names]
        names = {name: name for name in (*read, *own)}
        names |= {name: column for name, column in form.own_names.items() if name not in names}
        names |= {name: own for name, own in _side_names(form).items() if own in names and name not in names}
    return names


def column_for(dataset: Dataset, rule: Rule) -> str | None:
    """In any letter case. A rule may also name what lies inside a column, or what holds several."""
    names, wanted = {name.lower(): own for name, own in columns_of(dataset).items()}, rule.column.lower()
    if wanted in names:
        return names[wanted]
    tops = {name.partition(".")[0] for name in names}
    is_nested = any(name.startswith(f"{wanted}.") for name in names) or (
        wanted.partition(".")[0] in tops and _holds(dataset, wanted)
    )
    return rule.column if is_nested else None


def missing_columns(dataset: Dataset) -> Iterator[Finding]:
    """A rule whose column is gone would take no row in silence."""
    for rule in dataset.rules:
        if column_for(dataset, rule) is None and dataset.review:
            message = (
                f"The rule {rule.code} needs the column {quote(rule.column)}, but {dataset.path.name} has "
                f"{listed(list(columns_of(dataset)), 12) or 'no columns'}. "
                "Change the rule, or accept this finding."
            )
            yield Finding(BAD_RULE, "error", message, file=dataset.review.name)


def taken_by(index: RowIndex, rules: Sequence[Rule], runner: Runner, entry: str = "") -> dict[Rule, Taken]:
    """One pass over the files serves all the rules. The cache keeps what it finds, so training pays once.

    Rules that are only being tried name an `entry` of their own.
    """
    dataset, source = index.dataset, source_of(index.dataset)
    usable = {rule: column for rule in rules if (column := column_for(dataset, rule))}
    if not usable:
        return {}
    tests = [rule._replace(code="", column=column, action="warn", note="") for rule, column in usable.items()]
    files = index.files
    work = partial(_judge, files, tests)

    def scan(_: object) -> list[tuple[Array, pa.Array, Array]]:
        parts = list(SourceRows(source).scan(work, runner, "Applying the review's rules"))
        return [_joined([part[at] for part in parts]) for at in range(len(tests))]

    name = "rules that exclude" if all(rule.action == "exclude" for rule in usable) else "rules"
    delivered = source.keep(
        entry or name, f"{source.stamp}-{hash_bytes(ascii((tests, files)).encode())}", scan
    )
    corrected = list(map(work, source_rows(dataset).blocks(dataset.corrections)))
    changed, found = index.keys_of(list(dataset.corrections)), {}
    for at, (rule, (keys, values, blank)) in enumerate(zip(usable, delivered, strict=True)):
        same = ~np.isin(keys, changed)
        unchanged = keys[same], values.filter(same), blank[~np.isin(blank, changed)]
        keys, values, blank = _joined([unchanged, *(part[at] for part in corrected)])
        rows, unjudged = map(index.rows_with, (keys, blank))
        order = np.flatnonzero(rows != NONE)
        order = order[rows[order].argsort(kind="stable")]
        found[rule] = Taken(rows[order], values.take(order), np.sort(unjudged[unjudged != NONE]))
    return found


def rule_findings(dataset: Dataset, runner: Runner) -> Iterator[Finding]:
    """Those of the rules that warn or fail, and a warning for rows that hold no number to compare."""
    if not dataset.rules or dataset.review is None:
        return
    index = RowIndex(dataset)
    for excluding in (False, True):
        rules = [rule for rule in dataset.rules if (rule.action == "exclude") == excluding]
        for rule, taken in taken_by(index, rules, runner).items():
            if len(taken.unjudged):
                file, line = index.places(taken.unjudged[:1])[0]
                message = (
                    f"The rule {rule.code} cannot judge {count_of(len(taken.unjudged), 'row')} "
                    f"without a number in {rule.column}. The first is {file}:{line}."
                )
                yield Finding(BAD_RULE, "warning", message, file=dataset.review.name)
            if not excluding:
                yield from _findings(index, rule, taken)


def _findings(index: RowIndex, rule: Rule, taken: Taken) -> Iterator[Finding]:
    note, column = f" {rule.note}" if rule.note else "", column_for(index.dataset, rule)
    for (file, line), value in zip(index.places(taken.rows), taken.values.to_pylist(), strict=True):
        if rule.matches is not None:
            message = f"{rule.column} holds {quote(value)}."
        else:
            limit = f"above {rule.above}" if rule.below is None else f"below {rule.below}"
            message = f"{rule.column} is {value}, which is {limit}."
        severity: Severity = "error" if rule.action == "error" else "warning"
        yield Finding(
            rule.code, severity, message + note, index.split_at((file, line)), file, line, field=column
        )


def _judge(
    files: Mapping[str, int], rules: Sequence[Rule], block: Block
) -> list[tuple[Array, pa.Array, Array]]:
    """By rule: the keys of the rows that it takes, their values, and the keys of rows without a number."""
    keys, found = files.get(block.file, NONE) << LINE_BITS | block.lines.astype(np.int64), []
    for rule in rules:
        values, unjudged = values_in(block, rule.column), np.zeros(len(keys), bool)
        if rule.matches is not None:
            values = spelled_for(values, rule.matches)
            values = values.take(matches(values.texts, rule.matches))
        else:
            numbers = numbers_in(values.texts)
            unjudged = np.bincount(values.rows[~np.isnan(numbers)], minlength=len(keys)) == 0
            values = values.take(numbers > rule.above if rule.below is None else numbers < rule.below)
        rows, texts = values.take(np.unique(values.rows, return_index=True)[1])
        shown = texts if rule.matches is None else first_matches(texts, rule.matches)
        found.append((keys[rows], pc.utf8_slice_codeunits(shown, 0, _SHOWN), keys[unjudged]))
    return found


def numbers_in(cells: pa.Array) -> Array:
    """NaN where a text is no number. True and false are 1 and 0, and a comma may mark the fraction."""
    cells = pc.utf8_trim_whitespace(cells)
    for word, digit in (("false", "0"), ("true", "1")):
        cells = pc.replace_substring_regex(cells, f"(?i)^{word}$", digit)
    is_number: BoolArray = matches(cells, f"^({PLAIN_NUMBER}|{DECIMAL_COMMA})$")
    cells = pc.if_else(is_number, cells, pa.scalar("nan", TEXT))
    return to_numpy(pc.replace_substring(cells, ",", ".").cast(pa.float64()))


def _holds(dataset: Dataset, name: str) -> bool:
    """Whether the first rows have this key inside a column, as chats have messages.content."""
    form = source_of(dataset).spec.formats[0].whole()
    if not isinstance(form, Table):
        return False
    sample = form.sample()
    names, keys = set(sample), _ITEM.sub("", name)
    for column, cells in sample.items():
        if name.startswith(f"{column.lower()}."):
            written = (written_value(cell) for cell in cells if isinstance(cell, str))
            objects = dict(enumerate({column: value} for value in written if value))
            names |= set(object_columns(objects, len(objects)))
            if keys == column.lower() and not objects and not any(isinstance(cell, list) for cell in cells):
                return False  # Only a list has numbered items.
    return any(f"{each.lower()}.".startswith((f"{name}.", f"{keys}.")) for each in names)


def _side_names(form: Format) -> dict[str, str]:
    """The column that a language stands for: de is the side of train.de, or translation.de."""
    if set(form.column_files) == {"target"}:
        source, target = (words_of(file.name) for file in form.files)
        pairs = [pair for pair in zip(source, target, strict=False) if pair[0] != pair[1]]
        return dict(zip(pairs[0], ("source", "target"), strict=True)) if pairs else {}
    sides = [name for name in form.own_names.values() if name.startswith("translation.")]
    return {name.removeprefix("translation."): name for name in sides}


def _joined(parts: Sequence[tuple[Array, pa.Array, Array]]) -> tuple[Array, pa.Array, Array]:
    keys, values, blank = zip(
        (np.zeros(0, np.int64), pa.array([], TEXT), np.zeros(0, np.int64)), *parts, strict=True
    )
    return np.concatenate(keys), pa.concat_arrays(values), np.concatenate(blank)
