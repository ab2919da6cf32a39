"""Tables: which of their columns the model gets."""

from __future__ import annotations

from dataclasses import replace
from pathlib import Path

from loaders.core import DataError, Question
from loaders.core.spelling import listed
from loaders.detect.class_files import locate_classes, open_classes
from loaders.detect.columns import splitting_for, with_named
from loaders.detect.conll import conll_columns
from loaders.detect.containers import open_tables
from loaders.detect.file_questions import size_of
from loaders.detect.headerless import numbered_task
from loaders.detect.label_files import LABEL_FILES, TAGS, locate_label_files, open_label_files, stated_classes
from loaders.detect.layout import Layout, Resolved, first_of_training
from loaders.detect.samples import judge_shards, sampled
from loaders.detect.split_column import without_split_column
from loaders.detect.splits import named_split
from loaders.detect.table_roles import find_roles
from loaders.detect.table_selection import select_columns
from loaders.detect.toolkits import locate_tables, open_files, text_column
from loaders.formats.conll import Conll
from loaders.formats.documents import Document
from loaders.formats.joined import Joined
from loaders.formats.lines import Lines
from loaders.formats.options import ColumnOptions
from loaders.formats.rows import Table
from loaders.io.listing import Listing
from loaders.kinds.spec import UNREAD, Spec
from loaders.kinds.table.options import Options


def locate(listing: Listing, options: Options, named: bool) -> Layout | None:
    if layout := locate_label_files(listing, options):
        return layout
    classes = locate_classes(listing, options)
    tables = locate_tables(listing, options, named and not classes)
    if not (classes and tables):
        return classes or tables
    # Lists of positive and negative words may lie beside a corpus.
    is_apart = set(classes.files).isdisjoint(tables.files) and not options.label
    return tables if is_apart and _outweighs(tables, classes) else classes


def _outweighs(tables: Layout, classes: Layout) -> bool:
    has_splits = any(map(named_split, tables.splits))
    return tables.complete or has_splits or size_of(tables.files) > size_of(classes.files)


def specify(layout: Layout, listing: Listing, options: Options, named: bool) -> Resolved:
    """The columns are chosen by the first table, and selected in every file that has rows."""
    toolkit = "" if layout.form == LABEL_FILES or layout.classes else layout.form
    opener = (
        open_classes if layout.classes else open_label_files if layout.form == LABEL_FILES else open_files
    )
    given, options = options, replace(options, label=layout.form) if layout.classes else options
    tables = {
        table.file.path: table for files in layout.splits.values() for table in opener(files, layout, options)
    }
    found = judge_shards(
        list(tables), lambda f: with_named(tables[f], tables[f].sample(), options.column_names)
    )
    files = [file for file, (sample, _) in found.items() if sample]
    if not files:
        raise DataError("The table is empty.", listing.name(layout.files[0]))
    (sample, spelled), name = found[files[0]], listing.name(files[0])
    first = tables[files[0]]
    task = None if options.columns or options.length else numbered_task(sample)
    if task and options.label in (None, task.label):
        options = replace(options, columns=task.texts, label=task.label)
    is_bare = isinstance(first.main if isinstance(first, Joined) else first, Lines | Document)
    has_own_keys = bool(layout.form) and not (toolkit or is_bare)
    usual: tuple[str, ...] | None = None if has_own_keys else text_column(first, layout, sample)
    if usual and layout.form == LABEL_FILES and TAGS in sample:
        usual = (*usual, TAGS)
    of_tags: list[Question] = []
    if isinstance(first, Conll) and not options.columns:
        usual, of_tags = conll_columns(sample, name)
    stated = first.class_names()
    aids = {}
    if layout.form == LABEL_FILES and (mapping := stated_classes(layout, listing, options.encoding)):
        aids["class names"], stated["label"] = sampled(mapping[0]), mapping[1]
    stated |= {typed: stated[own] for typed, own in spelled.items() if own in stated}
    leading = (own[0] for own in layout.splits.values() if own)
    others = [found[file][0] for file in leading if file in found and file != files[0]]
    choice, questions, confirming, notes = find_roles(
        first,
        without_split_column(sample, options),
        others,
        options,
        name,
        usual=usual,
        stated=stated,
        may_have_label=not toolkit,
        may_be_chat=not named,
    )
    are_transcripts = usual is not None and not (is_bare or isinstance(first, Conll))
    with_rows = {file: found[file] for file in files}
    splits, columns, withheld = select_columns(
        tables, with_rows, choice, layout, listing, options, are_transcripts
    )
    settled = options.columns or options.length or choice.length or (layout.form and not has_own_keys)
    trained = [sample, *(found[file][0] for file in first_of_training(layout.splits) if file in found)]
    texts = (column for column, kind in choice.fields.items() if kind == "text")
    spec = Spec(
        "table",
        given,
        splits,
        columns,
        choice,
        {column: splitting_for(*(each.get(column, ()) for each in trained)) for column in texts},
        toolkit=toolkit,
        aids=aids,
        ignored=dict.fromkeys(withheld, UNREAD),
        confirming={} if settled else confirming,
        notes=(
            *notes,
            *(f"{file} has no {listed(own)}, so it is not read." for file, own in withheld.items()),
        ),
    )
    return spec, [*of_tags, *questions]


def first_table(path: Path, options: ColumnOptions) -> Table | None:
    """How the first file at `path` would be read as a table."""
    if (layout := locate_tables(Listing(path, options.files), options, True)) is None:
        return None
    files = next(iter(layout.splits.values()))
    return next(open_files(files, layout, options) if layout.form else open_tables(files, options), None)
