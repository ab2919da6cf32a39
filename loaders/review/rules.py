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
from loaders.core.spelling import count_of, listed, quote
from loaders.formats.columns import DECIMAL_COMMA, PLAIN_NUMBER
from loaders.formats.rows import Table
from loaders.formats.tfrecord import Records
from loaders.formats.values import Block
from loaders.io.tasks import Runner
from loaders.kinds.source import source_of
from loaders.kinds.source_rows import LINE_BITS, SourceRows, source_rows
from loaders.review.keys import read_columns
from loaders.review.rows import NONE, RowIndex, find_sorted

#: The code of a finding on a rule itself.
BAD_RULE = "bad-rule"
MAX_PATTERN = 2000

_CODE = re.compile(r"\w[\w.-]{0,59}")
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
    if not 0 < len(rule.matches) <= MAX_PATTERN:
        return f"the pattern must have from 1 to {MAX_PATTERN:,} characters"
    try:
        matches(pa.array([""], TEXT), rule.matches)
    except pa.ArrowInvalid as error:
        why = str(error).removeprefix("Invalid regular expression: ")
        return f"the pattern is not RE2, which has no look-around and no back-references: {why}"
    return None


def columns_of(dataset: Dataset) -> dict[str, str]:
    """The file's name for each that a rule may give: that name itself, or the reader's, such as target."""
    spec, names = source_of(dataset).spec, dict[str, str]()
    for form in spec.formats[:1]:
        read = read_columns(dataset, form) if not isinstance(form, Records) else ()
        own = [name for name in spec.columns if name not in form.own_names]
        names = {name: name for name in (*read, *own)}
        names |= {name: column for name, column in form.own_names.items() if name not in names}
    return names


def column_for(dataset: Dataset, rule: Rule) -> str | None:
    """In any letter case. A rule may also name what lies inside a column, or what holds several."""
    names, wanted = {name.lower(): own for name, own in columns_of(dataset).items()}, rule.column.lower()
    if wanted in names:
        return names[wanted]
    is_nested = any(name.startswith(f"{wanted}.") for name in names) or (
        wanted.partition(".")[0] in names and _holds(dataset, wanted)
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
    files = {name: number for name, (_, number) in index.files.items()}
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
        rows, unjudged = (find_sorted(index.keys, each) for each in (keys, blank))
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
        yield Finding(rule.code, severity, message + note, index.files[file][0], file, line, field=column)


def _judge(
    files: Mapping[str, int], rules: Sequence[Rule], block: Block
) -> list[tuple[Array, pa.Array, Array]]:
    """By rule: the keys of the rows that it takes, their values, and the keys of rows without a number."""
    keys, found = files.get(block.file, NONE) << LINE_BITS | block.lines.astype(np.int64), []
    for rule in rules:
        cells = _cells(block, rule.column)
        if rule.matches is not None:
            taken, unjudged = matches(cells, rule.matches), np.zeros(len(keys), bool)
            values = _matched(cells.filter(taken), rule.matches)
        else:
            numbers = numbers_in(cells)
            taken = numbers > rule.above if rule.below is None else numbers < rule.below
            values, unjudged = cells.filter(taken), np.isnan(numbers)
        found.append((keys[taken], pc.utf8_slice_codeunits(values, 0, _SHOWN), keys[unjudged]))
    return found


def _cells(block: Block, column: str) -> pa.Array:
    """Those of a column and of all that is nested in it, a line each."""
    own = [
        cells for name, cells in block.columns.items() if f"{name.lower()}.".startswith(f"{column.lower()}.")
    ]
    if len(own) == 1:
        return own[0]
    return pc.binary_join_element_wise(
        *own or [pa.repeat("", len(block.lines)).cast(TEXT)], pa.scalar("\n", TEXT)
    )


def _matched(cells: pa.Array, pattern: str) -> pa.Array:
    """The part of each cell that the pattern matches first."""
    marked = pc.replace_substring_regex(cells, pattern, "\0\\0\0", max_replacements=1)
    return pc.extract_regex(marked, "(?s)\0(?P<found>[^\0]*)").field("found").fill_null("")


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
    return isinstance(form, Table) and any(
        f"{each.lower()}.".startswith(f"{name}.") for each in form.sample()
    )


def _joined(parts: Sequence[tuple[Array, pa.Array, Array]]) -> tuple[Array, pa.Array, Array]:
    keys, values, blank = zip(
        (np.zeros(0, np.int64), pa.array([], TEXT), np.zeros(0, np.int64)), *parts, strict=True
    )
    return np.concatenate(keys), pa.concat_arrays(values), np.concatenate(blank)
