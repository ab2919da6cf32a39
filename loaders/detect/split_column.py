"""A column that says which split each row belongs to."""

from __future__ import annotations

from collections import Counter
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import numpy as np

from loaders.core import DataError, Question
from loaders.core.phrases import option
from loaders.core.spelling import listed, quote, visible
from loaders.core.splits import SPLIT_WORDS, is_held_out, role_of
from loaders.detect.columns import as_cell
from loaders.detect.json_objects import split_keys
from loaders.detect.labels import either
from loaders.detect.splits import named_split
from loaders.formats.json_document import JsonSplits
from loaders.formats.options import ALL, NO_COLUMN, ColumnOptions
from loaders.formats.rows import Format, Sample, Table
from loaders.kinds.meta import where_of, where_parts
from loaders.kinds.spec import UNASSIGNED, Spec, SplitColumn
from loaders.kinds.split_column import marks_of

_NAMES = ("split", "set", "subset", "partition", "fold", "data_split", "dataset_split", "data_type", "usage")
#: In a column, these mean dev unless another value does.
_LIKE_DEV = ("trial", "tune", "tuning")
_WORDS = SPLIT_WORDS | dict.fromkeys(["validate", "validating", "develop"], "dev")
_MOST_SPLITS = 100


def with_split_column(spec: Spec, root: Path) -> tuple[Spec, list[Question]]:
    """Its splits are those of the column that the option names, or else of the likeliest, if there is one."""
    options = spec.options
    if not isinstance(options, ColumnOptions) or options.split_column == NO_COLUMN or not spec.formats:
        return spec, []
    named = _named_files(spec, root)
    if options.split_column:
        return _divided(spec, _chosen(spec, options.split_column), named), []
    if options.where == ALL:
        return spec, []
    found = dict(_candidates(spec, named))
    if options.where and where_parts(options.where)[0] in found:
        return spec, []
    if varied := {name: values for name, values in found.items() if len(set(map(_role, values))) > 1}:
        found = varied
    if not found:
        return spec, []
    column, values = next(iter(found.items()))
    others = [value for value in values if not (_role(value) or is_held_out(value))]
    if len(found) > 1:
        text = f"Which column gives the splits: {either(list(found))}?"
    elif others:
        text = (
            f"The column {visible(column)} names splits, but also holds {listed(list(map(quote, others)))}."
        )
        text += " Is each of its values a split?"
    elif named:
        text = (
            f"The files are named as splits, but the column {visible(column)} gives others. Should it decide?"
        )
    else:
        return _divided(spec, column, named), []
    usable = [name for name in found if len(found[name]) <= _MOST_SPLITS]
    answers = [{"split_column": name} for name in (*usable, NO_COLUMN)]
    first = min(values, key=lambda value: (_role(value) != "train", _role(value) is None))
    answers.append({"where": f"{column}={first}"})
    question = Question(text, answers, "choose-rows", spec.formats[0].file.name)
    return (_divided(spec, usable[0], named) if usable else spec), [question]


def without_split_column(sample: Sample, options: ColumnOptions) -> Sample:
    """The column that the option names is no candidate for a field or for the label."""
    given = options.split_column
    if given in (None, NO_COLUMN, *options.column_names) or len(sample) == 1:
        return sample
    return {name: cells for name, cells in sample.items() if name.lower() != str(given).lower()}


def _role(value: str) -> str | None:
    return "dev" if value.lower() in _LIKE_DEV else _WORDS.get(value.lower()) or role_of(value)


def _named_files(spec: Spec, root: Path) -> dict[str, str]:
    """The split of each file that has it from a name. Many files are called train without one."""
    is_given = any("=" in pattern for pattern in spec.options.files or ())
    return {
        form.file.name: split
        for split, formats in spec.splits.items()
        for form in formats
        if is_held_out(split)
        or (role_of(split) and (is_given or any(map(named_split, (root.name, *form.file.name.split("/"))))))
    }


def _chosen(spec: Spec, given: str) -> str:
    column = (
        given if given in spec.columns else {n.lower(): n for n in spec.columns}.get(given.lower(), given)
    )
    # A key that the first rows lack is not among the spec's columns.
    if spec.columns.get(column) in ("field", "label") or not _values(spec.formats, column):
        known = listed([name for name, role in spec.columns.items() if role == "meta"], 12) or "none"
        raise ValueError(
            option("split_column")
            + f" must name a filled column that the model does not get. Those are: {visible(known)}."
        )
    return column


def _candidates(spec: Spec, named: Mapping[str, str]) -> Iterator[tuple[str, list[str]]]:
    """With their values. One is known by its name, or by first values such as train. Then it is read whole.

    It says nothing new if all rows of the first split are marked as what that is named.
    """
    split, formats = next((split, formats) for split, formats in spec.splits.items() if formats)
    columns = [name for name, role in spec.columns.items() if role == "meta"]
    if not columns or not isinstance(first := formats[0], Table):
        return
    sample = replace(first, select=None).sample()
    if isinstance(first, JsonSplits) and first.key in _NAMES and not first.under:
        sample = {first.key: list(split_keys(first.file.path, first.encoding))}
    for column in columns:
        begun = {as_cell(cell).strip() for cell in sample.get(column, ())} - {""}
        is_named = column.lower() in _NAMES
        plain = sum(value.lower() in (*_WORDS, *_LIKE_DEV) for value in begun)
        if not is_named and 2 * plain < max(len(begun), 1):
            continue
        with suppress(DataError):  # Reading says what is wrong with the file.
            # A file that is sorted by split begins with only one.
            values = _values(formats if named else spec.formats, column)
            roles = set(map(_role, values))
            if not roles - {None} or roles == {role_of(split)} or (len(spec.splits) > 1 and len(roles) == 1):
                continue
            if is_named or len(roles - {None}) > 1:
                yield column, values


def _values(formats: Sequence[Format], column: str) -> list[str]:
    every = (value for marks in marks_of(formats, column).values() for value in marks.values)
    return list(dict.fromkeys(filter(None, every)))


def _divided(spec: Spec, column: str, named: Mapping[str, str]) -> Spec:
    """A blank row stays in its file's split, if that is named as one."""
    counts = _counts(spec, column)
    values = list(dict.fromkeys(value for own in counts.values() for value in own if value))
    if len(values) > _MOST_SPLITS:
        raise ValueError(
            option("split_column", column)
            + f" would make {len(values):,} splits, and {_MOST_SPLITS} are the most."
        )
    blank = {file: named.get(file, UNASSIGNED) for file, own in counts.items() if own[""]}
    by = SplitColumn(column, _split_names(values), blank)
    if not by.names:
        return spec  # `where` leaves no row.
    notes = [f"The column {column} gives the splits."]
    notes += [
        f"Rows in which it is blank are in the split {split}." for split in dict.fromkeys(blank.values())
    ]
    return replace(
        spec,
        splits={by.names[0]: tuple(spec.formats)},
        columns={**spec.columns, column: spec.columns.get(column, "meta")},
        split_by=by,
        notes=(*spec.notes, " ".join(notes)),
    )


def _counts(spec: Spec, column: str) -> dict[str, Counter[str]]:
    """By file: how many of the rows that `where` leaves have each value."""
    counts, where = {}, where_of(spec)
    filtered, wanted = where_parts(where) if where else (column, "")
    every, filters = marks_of(spec.formats, column), marks_of(spec.formats, filtered)
    for form in spec.formats:
        marks, own = every[form.file.name], filters[form.file.name]
        if not len(marks.numbers):
            counts[form.file.name] = Counter({"": int(_has_rows(form))})
            continue
        codes = marks.codes
        if where and filtered in spec.columns:
            is_wanted = np.array([value.lower() == wanted.lower() for value in (*own.values, "")])
            codes = codes[is_wanted[own.codes_at(marks.numbers)]]
        sizes = np.bincount(codes, minlength=len(marks.values)).tolist()
        counts[form.file.name] = +Counter(dict(zip(marks.values, sizes, strict=True)))
    return counts


def _has_rows(form: Format) -> bool:
    return not isinstance(form, Table) or any(replace(form, select=None).sample().values())


def _split_names(values: Collection[str]) -> dict[str, str]:
    """Spellings of one word share a split. A longer name, such as oos_test, is kept if it has a rival."""
    plain = {value: _WORDS[value.lower()] for value in values if value.lower() in _WORDS}
    longer = Counter(map(_role, {value.lower(): value for value in values if value not in plain}.values()))
    names = {}
    for value in sorted(
        values, key=lambda value: (value not in plain, value.zfill(20) if value.isdigit() else value)
    ):
        role = _role(value)
        is_alone = role is not None and longer[role] == 1 and role not in plain.values()
        names[value] = plain.get(value) or (role if role and is_alone else value)
    return names
