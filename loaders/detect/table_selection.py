"""The columns that were chosen by a table's first file, in each of its files."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import replace
from itertools import filterfalse
from pathlib import Path
from typing import Any, NamedTuple

from loaders.core import DataError
from loaders.core.phrases import option
from loaders.core.spelling import listed
from loaders.core.splits import role_of
from loaders.detect.cells import are_tables
from loaders.detect.columns import (
    common,
    could_be_data,
    judged_columns,
    roles_of,
    with_named,
)
from loaders.detect.file_questions import choose_files, not_beside, patterns_of
from loaders.detect.layout import Layout
from loaders.detect.samples import judge_shards
from loaders.detect.table_content import hashed_columns, types_of
from loaders.formats.columnar import Columnar
from loaders.formats.json_lines import JsonLines
from loaders.formats.rows import Sample, Selected, Table
from loaders.io.listing import Listing
from loaders.kinds.manifests import meta_columns
from loaders.kinds.spec import Role
from loaders.kinds.table.choice import Choice, LabelColumn
from loaders.kinds.table.options import Options

#: A file's sample under the names that were chosen, and the file's own spelling of those.
Found = tuple[Sample, dict[str, str]]


class Selection(NamedTuple):
    splits: dict[str, tuple[Table, ...]]
    columns: dict[str, Role]
    #: The test sets that are not read, each with the chosen columns that it lacks.
    withheld: dict[str, list[str]]


def select_columns(
    tables: Mapping[Path, Table],
    found: Mapping[Path, Found],
    choice: Choice,
    layout: Layout,
    listing: Listing,
    options: Options,
    are_transcripts: bool,
) -> Selection:
    """`found` has the files with rows. One that lacks a chosen column is asked about, or left over."""
    files = list(found)
    sample, spelled = found[files[0]]
    found = judge_shards(files, lambda file: _with_chosen(tables[file], *found[file], choice))
    selections = judge_shards(
        files, lambda f: _selection(*found[f], choice, are_transcripts, tables[f].is_typed)
    )
    # A list of the classes, say, has a text too. It is no split unless its columns are those of the others.
    unlike = [file for file in files if not set(common(found[file][0])) >= set(common(sample))]
    alike = list(filterfalse(set(unlike).__contains__, files))
    selections |= dict.fromkeys(set(unlike) - set(not_beside(unlike, alike, listing)))
    read, lacking = [f for f in files if selections[f]], [f for f in files if not selections[f]]
    tests = {file for split, own in layout.splits.items() if role_of(split) == "test" for file in own}
    withheld = {
        file: absent
        for file in lacking
        if file in tests and not listing.patterns and (absent := _withheld(found[file][0], sample, choice))
    }
    if unfit := not_beside([file for file in lacking if file not in withheld], read, listing):
        absent = [column for column in choice.selected if column not in found[unfit[0]][0]]
        what = listed(absent or list(choice.selected))
        cause = f"{listing.name(unfit[0])} lacks what {listing.name(files[0])} has in {what}."
        choices = [",".join(patterns_of(map(listing.name, group))) for group in (read, unfit)]
        raise choose_files(cause, listing.path, choices)
    known = tuple(spelled.get(column, column) for column in judged_columns(sample))
    caseless = set(map(str.lower, known))
    hashed = [spelled.get(column, column) for column in hashed_columns(sample, options, choice)]
    labels = judge_shards(read, lambda file: _label_selection(tables[file], *found[file], choice.label))

    def own_names(file: Path, columns: Iterable[str]) -> list[str]:
        return [found[file][1].get(column, column) for column in columns]

    def opened(file: Path) -> Table:
        select, names = selections[file] or {}, own_names(file, found[file][0])
        recased = [name for name in names if name not in known and name.lower() in caseless]
        table = replace(tables[file], select=select | labels[file], known=(*known, *recased))
        return _with_hashed(table, [*(str(each.column) for each in select.values()), *hashed])

    splits = {
        split: tuple(opened(file) for file in own if file in labels)
        for split, own in layout.splits.items()
        if not set(own) <= set(lacking)
    }
    chosen = (*choice.selected, *choice.masks.values())
    used: dict[str, Role] = {name: "field" for file in read for name in own_names(file, chosen)}
    used |= {str(each.column): "label" for own in labels.values() for each in own.values()}
    roles = roles_of((name for file in read for name in own_names(file, found[file][0])), used)
    return Selection(splits, roles, {listing.name(file): absent for file, absent in withheld.items()})


def _with_chosen(table: Table, sample: Sample, spelled: Mapping[str, str], choice: Choice) -> Found:
    """With the chosen columns under the first file's names, if this one has them in other letter case."""
    own = {name.strip().lower() for name in sample}
    sample, respelled = with_named(table, sample, [name for name in choice.selected if name.lower() in own])
    return sample, {**spelled, **respelled}


def _withheld(sample: Sample, first: Sample, choice: Choice) -> list[str]:
    """The chosen columns that a test set keeps secret. It has the others, and no text in their place."""
    filled = judged_columns(sample)
    absent = [name for name in choice.selected if name not in filled]
    has_others = any(name not in first and could_be_data(name, sample[name]) for name in filled)
    return [] if has_others or len(absent) == len(choice.selected) else absent


def _label_selection(
    table: Table, sample: Sample, spelled: Mapping[str, str], label: LabelColumn | None
) -> dict[str, Selected]:
    """Nothing if the file lacks the column, as a test split may."""
    if label is None:
        return {}
    sample, respelled = with_named(table, sample, [label.column])
    if label.column not in sample and not isinstance(table, JsonLines):
        return {}
    column = {**spelled, **respelled}.get(label.column, label.column)
    if label.names and (names := table.class_names().get(column, label.names)) != label.names:
        cause = (
            f"This file numbers its classes as {listed(names, 8)}, but the first as "
            f"{listed(label.names, 8)}. Save them alike, or choose among the files with "
            + option("files")
            + "."
        )
        raise DataError(cause, table.file.name, code="choose-files")
    return {label.column: Selected(column, "other", optional=True)}


def _with_hashed(table: Table, hashed: list[str]) -> Table:
    selected = {each.column for each in (table.select or {}).values()}
    if isinstance(table, Columnar) and set(hashed) != selected:
        return replace(table, hashed=tuple(dict.fromkeys(hashed)))
    return table


def _selection(
    sample: Sample,
    spelled: Mapping[str, str],
    choice: Choice,
    transcripts: bool,
    is_typed: bool,
) -> dict[str, Selected] | None:
    """None if the file lacks a chosen column."""
    types = types_of(sample)
    usable = [name for name, kind in types.items() if kind != "other" or are_tables(sample[name])]
    needed = set(choice.selected) - (set(choice.optional) - set(sample))
    if not needed <= set(usable) or not set(choice.masks.values()) <= set(sample):
        return None
    usable = [name for name in usable if name in common(sample)]
    named = meta_columns(usable).values() if transcripts or choice.length is not None else ()
    kinds: dict[str, Any] = dict.fromkeys([*named, *choice.masks.values()], "other") | choice.selected
    # Answers that are mostly numbers may also be true, or a vector.
    numbers = (name for name, kind in choice.fields.items() if kind == "text" and types.get(name) == "number")
    kinds |= {name: "other" for name in numbers if any(isinstance(v, bool | list) for v in sample[name])}
    # As text, their items would come joined.
    kinds |= {name: "first" if "." in name and is_typed else "other" for name in choice.first or ()}
    return {
        name: Selected(spelled.get(name, name), kind, name in choice.optional) for name, kind in kinds.items()
    }
