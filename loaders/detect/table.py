"""Tables: which of their columns the model gets."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from itertools import filterfalse
from pathlib import Path
from typing import Any

from loaders.core import DataError, Question
from loaders.core.phrases import option
from loaders.core.spelling import listed
from loaders.core.splits import is_held_out
from loaders.detect.cells import are_tables
from loaders.detect.class_files import locate_classes, open_classes
from loaders.detect.classes import other_labels
from loaders.detect.columns import (
    common,
    could_be_data,
    is_multiple_choice,
    judged_columns,
    roles_of,
    splitting_for,
    with_named,
)
from loaders.detect.conll import conll_columns
from loaders.detect.containers import open_tables
from loaders.detect.file_questions import choose_files, not_beside, patterns_of, size_of
from loaders.detect.item_readings import with_item_readings
from loaders.detect.label_files import LABEL_FILES, TAGS, locate_label_files, open_label_files, stated_classes
from loaders.detect.labels import find_label
from loaders.detect.layout import Layout, Resolved
from loaders.detect.lengths import audio_column
from loaders.detect.lists import joined_columns
from loaders.detect.question_tasks import QuestionTask, question_task
from loaders.detect.samples import judge_shards, sampled
from loaders.detect.splits import named_split
from loaders.detect.table_columns import choose
from loaders.detect.table_content import hashed_columns, types_of
from loaders.detect.toolkits import locate_tables, open_files, text_column
from loaders.detect.turn_rows import find_turn_columns, with_chat_first
from loaders.detect.turns import dialogues_in
from loaders.formats.columnar import Columnar
from loaders.formats.conll import Conll
from loaders.formats.documents import Document
from loaders.formats.joined import Joined
from loaders.formats.json_lines import JsonLines
from loaders.formats.lines import Lines
from loaders.formats.options import ColumnOptions
from loaders.formats.rows import Sample, Selected, Table
from loaders.io.listing import Listing
from loaders.kinds.manifests import meta_columns
from loaders.kinds.spec import UNREAD, Role, Spec
from loaders.kinds.table.choice import Choice, LabelColumn
from loaders.kinds.table.options import NONE, Options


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
    if not options.column_names and options.label != NONE and is_multiple_choice(sample):
        *texts, key = sample
        options = replace(options, columns=tuple(texts), label=key)
    is_bare = isinstance(first.main if isinstance(first, Joined) else first, Lines | Document)
    has_own_keys = bool(layout.form) and not (toolkit or is_bare)
    usual: tuple[str, ...] | None = None if has_own_keys else text_column(tables[files[0]], layout, sample)
    if usual and layout.form == LABEL_FILES and TAGS in sample:
        usual = (*usual, TAGS)
    of_tags: list[Question] = []
    if isinstance(first, Conll) and not options.columns:
        usual, of_tags = conll_columns(sample, name)
    stated = tables[files[0]].class_names()
    aids = {}
    if layout.form == LABEL_FILES and (mapping := stated_classes(layout, listing, options.encoding)):
        aids["class names"], stated["label"] = sampled(mapping[0]), mapping[1]
    stated |= {typed: stated[own] for typed, own in spelled.items() if own in stated}
    label, of_label = find_label(sample, tables[files[0]], options, stated, by_default=not toolkit)
    gathered = tables[files[0]].gathered_columns() if any("." in column for column in sample) else ()
    dialogues = partial(dialogues_in, tables[files[0]])
    leading = (own[0] for own in layout.splits.values() if own)
    others = [found[file][0] for file in leading if file in found and file != files[0]]
    task = None if options.columns or options.length or usual else _task_of(sample, gathered, label)
    taken = options
    if task and task.is_whole:
        taken = replace(options, columns=task.columns, first=task.first)
        of_label = [] if task.has_answer and not label else of_label

    is_open = not (
        named or label or usual or options.label or options.columns or options.length or options.rows
    )
    turns = find_turn_columns(first) if is_open and not audio_column(sample) else None

    def with_offers(question: Question) -> Question:
        if gathered and not options.columns:
            question = with_item_readings(question, first, sample, gathered, others)
        question = replace(question, readings=[*task.offers, *question.offers]) if task else question
        return with_chat_first(question, turns) if turns else question

    try:
        choice, questions = choose(sample, taken, name, usual, label, gathered, dialogues, others)
    except DataError as error:
        if not error.question:
            raise
        raise with_offers(error.question).error() from None
    if not label and questions and "label" in questions[0].choices and "columns" in questions[0].answers[0]:
        # That question offers the labels. Another is needed only if it would outlast the answer.
        answered = replace(options, columns=tuple(questions[0].answers[0]["columns"].split(",")))
        of_label = find_label(sample, tables[files[0]], answered, stated, by_default=not toolkit)[1]
    if turns and not questions:
        answers = [{"columns": ",".join(choice.fields)}]
        questions = [Question("Or is each row an example?", answers, "choose-columns", name)]
    questions = list(map(with_offers, questions))
    found |= judge_shards(files, lambda file: _with_chosen(tables[file], *found[file], choice))
    transcripts = usual is not None and not (is_bare or isinstance(first, Conll))
    selections = judge_shards(
        files,
        lambda file: _selection(*found[file], choice, transcripts, tables[file].is_typed),
    )
    # A list of the classes, say, has a text too. It is no split unless its columns are those of the others.
    unlike = [file for file in files if not set(common(found[file][0])) >= set(common(sample))]
    alike = list(filterfalse(set(unlike).__contains__, files))
    selections |= dict.fromkeys(set(unlike) - set(not_beside(unlike, alike, listing)))
    lacking = [file for file in files if not selections[file]]
    held_out = {file for split, own in layout.splits.items() if is_held_out(split) for file in own}
    blind = {
        file: absent
        for file in lacking
        if file in held_out and not listing.patterns and (absent := _withheld(found[file][0], sample, choice))
    }
    odd = [file for file in lacking if file not in blind]
    if unfit := not_beside(odd, [file for file in files if selections[file]], listing):
        groups = [file for file in files if selections[file]], unfit
        absent = [column for column in choice.selected if column not in found[unfit[0]][0]]
        cause = (
            f"{listing.name(unfit[0])} lacks what {name} has in {listed(absent or list(choice.selected))}."
        )
        raise choose_files(cause, listing.path, [",".join(patterns_of(map(listing.name, g))) for g in groups])
    known = tuple(spelled.get(column, column) for column in judged_columns(sample))
    caseless = set(map(str.lower, known))
    hashed = [spelled.get(column, column) for column in hashed_columns(sample, options, choice)]
    read = [file for file in files if selections[file]]
    labels = judge_shards(read, lambda file: _label_selection(tables[file], *found[file], label))

    def opened(file: Path) -> Table:
        select = selections[file] or {}
        own = (found[file][1].get(column, column) for column in found[file][0])
        recased = [column for column in own if column not in known and column.lower() in caseless]
        table = replace(tables[file], select=select | labels[file], known=(*known, *recased))
        return _with_hashed(table, [*(str(each.column) for each in select.values()), *hashed])

    splits = {
        split: tuple(opened(file) for file in own if file in labels)
        for split, own in layout.splits.items()
        if not set(own) <= set(lacking)
    }
    chosen = (*choice.selected, *choice.masks.values())
    used: dict[str, Role] = {found[file][1].get(c, c): "field" for file in read for c in chosen}
    used |= {str(each.column): "label" for own in labels.values() for each in own.values()}
    names = (
        found[file][1].get(column, column) for file in files if selections[file] for column in found[file][0]
    )
    settled = options.columns or options.length or choice.length or (layout.form and not has_own_keys)
    texts = [column for column, kind in choice.fields.items() if kind == "text"]
    joined = [
        column
        for column in joined_columns(sample, texts, gathered, others)
        if column in (*gathered, *(choice.written or ())) or any(isinstance(v, list) for v in sample[column])
    ]
    spec = Spec(
        "table",
        given,
        splits,
        roles_of(names, used),
        choice,
        {column: splitting_for(sample[column]) for column in texts},
        toolkit=toolkit,
        aids=aids,
        ignored=dict.fromkeys(map(listing.name, blind), UNREAD),
        confirming={} if settled else task.offers[0] if task else {"columns": ",".join(choice.fields)},
        notes=(
            *_notes_on_lists(joined, choice.first or ()),
            *(
                f"{listing.name(f)} has no {listed(absent)}, so it is not read."
                for f, absent in blind.items()
            ),
        ),
    )
    if questions and "kind" in questions[0].offers[0]:
        return spec, [*questions, *of_label]  # A chat has no label.
    return spec, [*of_label, *of_tags, *questions]


def _task_of(sample: Sample, gathered: Collection[str], label: LabelColumn | None) -> QuestionTask | None:
    aside = {label.column, *other_labels(sample, label.column)} if label else set()
    return question_task({n: values for n, values in sample.items() if n not in aside}, gathered, bool(label))


def _with_chosen(
    table: Table, sample: Sample, spelled: Mapping[str, str], choice: Choice
) -> tuple[Sample, dict[str, str]]:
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


def _notes_on_lists(joined: Sequence[str], first: Collection[str]) -> Iterator[str]:
    if whole := [name for name in joined if name not in first]:
        yield f"The items of {listed(whole)} are read as one text, each on a line."


def first_table(path: Path, options: ColumnOptions) -> Table | None:
    """How the first file at `path` would be read as a table."""
    if (layout := locate_tables(Listing(path, options.files), options, True)) is None:
        return None
    files = next(iter(layout.splits.values()))
    return next(open_files(files, layout, options) if layout.form else open_tables(files, options), None)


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
    usable = [name for name, kind in types_of(sample).items() if kind != "other" or are_tables(sample[name])]
    needed = set(choice.selected) - (set(choice.optional) - set(sample))
    if not needed <= set(usable) or not set(choice.masks.values()) <= set(sample):
        return None
    usable = [name for name in usable if name in common(sample)]
    named = meta_columns(usable).values() if transcripts or choice.length is not None else ()
    kinds: dict[str, Any] = dict.fromkeys([*named, *choice.masks.values()], "other") | choice.selected
    # As text, their items would come joined.
    kinds |= {name: "first" if "." in name and is_typed else "other" for name in choice.first or ()}
    return {
        name: Selected(spelled.get(name, name), kind, name in choice.optional) for name, kind in kinds.items()
    }
