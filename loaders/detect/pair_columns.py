"""Pairs that lie in the columns of one file."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import combinations
from pathlib import Path

from loaders.core import DataError, Question
from loaders.core.languages import side_of
from loaders.core.phrases import option
from loaders.core.spelling import listed, quote
from loaders.detect.cells import are_written_lists, column_shape
from loaders.detect.classes import class_columns, looks_like_classes, named_labels
from loaders.detect.columns import (
    judged_columns,
    leftover_question,
    leftovers,
    named_columns,
    roles_of,
    shown_columns,
)
from loaders.detect.containers import dialect_questions, header_question, open_table, open_tables
from loaders.detect.headers import LANGUAGES, direction_of
from loaders.detect.layout import Layout, Resolved
from loaders.detect.object_files import object_layout
from loaders.detect.pairing import OF_UTTERANCES, Pairing, are_classified, pairing
from loaders.detect.samples import judge_shards
from loaders.detect.sniffing import evidence
from loaders.detect.splits import folder_split, group_splits, named_split, split_files
from loaders.detect.tables import find_tables, shared_formats, xml_tables
from loaders.formats.delimited import Delimited
from loaders.formats.dialect import Dialect
from loaders.formats.markup import Markup
from loaders.formats.rows import ColumnType, Format, Selected, Table
from loaders.io.access import plain_name
from loaders.io.listing import Listing
from loaders.io.shards import grouped
from loaders.kinds.spec import Spec
from loaders.kinds.translation.options import SIDES, Options

_JUDGED_FILES, _NOTED_FILES = 10, 5
_WORD_LIST_ROWS, _TASK_TEXTS = 8, 3


def columns_layout(
    listing: Listing, files: list[Path], shards: list[Path], options: Options, named: bool
) -> Layout | None:
    """Id shards, or pairs of sentences."""
    tables = judge_shards(files, lambda file: open_table(file, options, named and file == listing.path))
    tables |= xml_tables(files, listing, options, named)
    if not any(tables.values()) and listing.is_folder and not shards:
        tables = dict(find_tables(listing, options, False, lambda table: _has_sides(table, options)))
    distinct = {table.file.path: table for table in tables.values() if table}
    found = {file: pairing(table) for file, table in distinct.items()}
    pairs = {file: found[table.file.path] for file, table in tables.items() if table}
    ids = [file for file, pair in pairs.items() if pair and pair.ids]
    if not options.column_names and (ids or (shards and not any(pairs.values()))):
        return Layout(
            group_splits(shards or ids, listing.path),
            form="ids",
            notes=("These are shards of token ids.",),
            complete=True,
        )
    if options.column_names:
        names = options.column_names
        chosen = [f for f, t in tables.items() if t and all(_place(t, name) is not None for name in names)]
        # Numbers can only mean columns, so reading will say which is missing.
        chosen = chosen or [file for file in pairs if all(map(str.isdecimal, names))]
    else:
        chosen = [file for file, pair in pairs.items() if pair]
        if chosen and not named and are_classified(tables[max(chosen, key=_is_training)]):
            return None
        # Told that they are pairs, any two columns serve.
        wide = [f for f, t in tables.items() if isinstance(t, Delimited) and t.dialect.columns > 1]
        chosen = chosen or ((wide or [file for file in files if file == listing.path]) if named else [])
    if not (chosen := split_files(chosen, listing)):
        return None
    judges = [table for file in chosen if (table := distinct.get(file))]
    questions = [question for table in judges for question in _questions(table, options, named)]
    unnamed = [plain_name(t.file.name) for t in judges if all(map(str.isdigit, _names(t)))]
    if len(ways := set(filter(None, map(direction_of, unnamed)))) > 1 and not options.column_names:
        text = (
            f"The files are named {listed(sorted(map('-'.join, ways)))}. Is each one's first text the source?"
        )
        questions.append(Question(text, [{"source": "1", "target": "2"}], "choose-columns"))
    confident = bool(options.column_names) or any(
        not isinstance(t, Delimited) or t.dialect.header for t in judges
    )
    firsts = {tuple(question.answers[0]): question for question in reversed(questions)}
    saved = (listing.path / "dataset_dict.json").is_file()
    return Layout(
        grouped((folder_split(f, listing.path) or f.stem, f) for f in chosen)
        if saved
        else group_splits(chosen, listing.path),
        form="pairs",
        confident=confident and not any("kind" in names for names in firsts),
        notes=("Each row is a pair of sentences.",),
        questions=tuple(reversed(firsts.values())),
        formats=shared_formats({file: table for file in chosen if (table := tables[file])}),
    )


def _is_training(file: Path) -> bool:
    return named_split(file.name) == "train"


def pairs_in_objects(
    tables: Mapping[Path, Table], listing: Listing, options: Options, named: bool
) -> Layout | None:
    """For files that are one JSON object each."""
    layout, first = object_layout(tables, listing), next(iter(tables.values()))
    if layout is None or not _has_sides(first, options):
        return None
    questions = tuple(_questions(first, options, named))
    return replace(
        layout,
        form="pairs",
        confident=not any("kind" in each.answers[0] for each in questions),
        questions=questions,
    )


def with_columns(spec: Spec) -> Resolved:
    """With a role for each column of the pairs' tables."""
    first, options = spec.formats[0], spec.options
    assert isinstance(first, Table)
    own, first = (first.select or {}).values(), replace(first, select=None)
    names = _names(first)
    sides = [names[each.column] if isinstance(each.column, int) else each.column for each in own]
    notes = [
        f"Line {form.dialect.skip} of {form.file.name} is taken for a header."
        for form in spec.formats[:_NOTED_FILES]
        if isinstance(form, Delimited) and form.dialect.header
    ]
    if isinstance(first, Delimited) and first.dialect.columns > 2:
        notes.append(
            "The source is column {}, and the target column {}.".format(*(names.index(s) + 1 for s in sides))
        )
    spec = replace(
        spec, columns=roles_of(filter(None, names), dict.fromkeys(sides, "field")), notes=tuple(notes)
    )
    # Without names, `_questions` has judged the other columns.
    if isinstance(first, Markup) or all(map(str.isdigit, names)) or len(set(names)) < len(names):
        return spec, []
    sample, confirming = first.sample(), dict(zip(SIDES, sides, strict=True))
    if lists := [side for side in sides if are_written_lists(sample.get(side, ()))]:
        text = f"The cells of {listed(lists)} spell lists, which are read only in a table."
        if options.column_names:
            raise DataError(
                f"{text} Name the two columns in pair, in place of source and target.", first.file.name
            )
        table = {"kind": "table", "columns": ",".join(sides)}
        answers = [table, {**table, "first": ",".join(lists)}]
        raise Question(f"{text} Should it be read so?", answers, "choose-columns", first.file.name).error()
    known = judged_columns(sample)
    splits = {
        split: tuple(replace(form, known=known) for form in each) for split, each in spec.splits.items()
    }
    if options.source and options.target:
        return replace(spec, splits=splits), []
    spec = replace(spec, splits=splits, confirming=confirming)
    if labels := [name for name in named_labels(sample) if name not in sides]:
        text = f"Are these pairs to translate, or to classify by the column {labels[0]}?"
        labelled = {"kind": "table", "columns": ",".join(sides), "label": labels[0]}
        return spec, [Question(text, [confirming, labelled], "choose-columns", first.file.name)]
    if not (rest := leftovers(sample, sides)):
        return spec, []
    every = {"kind": "table", "columns": ",".join(name for name in names if name in (*sides, *rest))}
    others = ({**confirming, "target": name} for name in rest[:2])
    return spec, [leftover_question(rest, first.file.name, confirming, *others, every)]


def _has_sides(table: Table, options: Options) -> bool:
    if isinstance(table, Delimited) and not named_split(table.file.path.parent.name):
        return False
    names = options.column_names
    return all(_place(table, name) is not None for name in names) if names else pairing(table) is not None


def open_pairs(
    files: Sequence[Path], layout: Layout, options: Options, holds: ColumnType
) -> Iterator[Format]:
    """Every file runs in the direction of the layout's first, however it orders its columns."""
    first = layout.files[0]
    lead = layout.formats.get(first) or open_table(first, options, True)
    tables = (layout.formats[file] for file in files) if layout.formats else open_tables(files, options)
    headings, places = (_names(lead), _places(lead, options)) if lead else (["1", "2"], [0, 1])
    sides = [headings[at] for at in places if not headings[at].isdigit()]
    for number, table in enumerate(tables):
        names = _names(table)
        if len(names) == len(headings) and all(map(str.isdigit, names)):
            # Without a header, its own cells say where its texts are, and the first file which is the source.
            pair = None if options.column_names or number >= _JUDGED_FILES else pairing(table)
            own = (
                list(pair.texts)
                if pair and len(pair.texts) == 2 and set(pair.texts) != set(places)
                else places
            )
        elif names == headings:
            own = places
        elif len(own := [at for side in sides if (at := _place(table, side)) is not None]) < 2:
            own = _places(table, options)
            theirs, ours = ([_language(name) for name in each] for each in (sides, [names[at] for at in own]))
            if (
                len(theirs) == 2
                and {*theirs, *ours} <= LANGUAGES
                and {len(n) for n in (*theirs, *ours)} == {2}
            ):
                cause = (
                    f"This holds {listed(ours)}, but {first.name} holds {listed(theirs)}. Choose with "
                    + option("files")
                    + "."
                )
                raise DataError(cause, table.file.name, code="choose-files")
        yield _selecting(table, names, own, holds)


def _selecting(table: Table, names: Sequence[str], places: Sequence[int], holds: ColumnType) -> Format:
    if not isinstance(table, Delimited):
        return replace(
            table, select={side: Selected(names[at]) for side, at in zip(SIDES, places, strict=True)}
        )
    select = {side: Selected(at, holds) for side, at in zip(SIDES, places, strict=True)}
    dialect = table.dialect if table.dialect.columns > 1 else Dialect(skip=table.dialect.skip)
    return replace(
        table,
        select=select,
        dialect=dialect,
        expected="a source and a target",
        least=max(places) + 1,
        exact=False,
    )


def _names(table: Table) -> list[str]:
    if not isinstance(table, Delimited):
        return list(table.sample())
    if table.dialect.header:
        return named_columns(table)
    return list(map(str, range(1, max(2, table.dialect.columns) + 1)))


def _place(table: Table, wanted: str) -> int | None:
    """The column of that name, number or language."""
    names = _names(table)
    if wanted not in names and wanted.isdecimal():
        return int(wanted) - 1 if 1 <= int(wanted) <= len(names) else None
    for spelling in (str, str.lower, lambda name: name.lower().rpartition(".")[2], _language):
        found = [at for at, name in enumerate(names) if spelling(name) == spelling(wanted)]
        if len(found) == 1:
            return found[0]
    return None


def _language(name: str) -> str:
    return side_of(name) or name.lower().partition("-")[0]


def _places(table: Table, options: Options) -> list[int]:
    """The source's and the target's. One that the options leave open is the first other column of text."""
    names, pair = _names(table), pairing(table)
    given = [_place(table, each[0]) if each else None for each in (options.source, options.target)]
    texts: Sequence[int] = range(len(names)) if isinstance(table, Markup) or not pair else pair.texts
    if not pair and isinstance(table, Delimited):
        columns = table.sample().values()
        texts = [at for at, cells in enumerate(columns) if 10 * sum(map(str.isdigit, cells)) < 9 * len(cells)]
        texts = texts if len(texts) > 1 else range(len(names))
    free = [at for at in texts if at not in given]
    asked = [(each[0], at) for each, at in zip((options.source, options.target), given, strict=True) if each]
    missing = next((name for name, at in asked if at is None), None)
    crowded = len(free) > given.count(None) > 0 and not isinstance(table, Delimited)
    if missing or crowded or len(free) < given.count(None) or given[0] == given[1] is not None:
        lack = f"There is no column {quote(missing)}. " if missing else ""
        cause = f"{lack}This file has {listed(names, 12) or 'no text'}."
        choices = {"source": names, "target": [*names[1:], *names[:1]]}
        advice = "Choose two with " + option("source") + " and " + option("target") + "."
        raise DataError(cause, table.file.name, code="choose-columns", choices=choices, advice=advice)
    return [free.pop(0) if at is None else at for at in given]


def _questions(table: Table, options: Options, named: bool) -> Iterator[Question]:
    yield from dialect_questions(table)
    if (options.source and options.target) or not isinstance(table, Delimited):
        return
    pair, names, rows = pairing(table), _names(table), table.first_rows
    file, line = table.file.name, table.dialect.skip + 1
    is_word_list = len(rows) >= _WORD_LIST_ROWS and not any(" " in cell for row in rows for cell in row)
    if is_word_list and evidence(table.dialect).verdict == "open" and ".csv" in plain_name(file).lower():
        # Nothing can tell the heading of a word list from a word.
        yield header_question(rows[0], file, line, False)
    if pair and pair.odd and not named:
        text = f"Are these pairs of sentences, or a table? They may be no pairs: {pair.odd}."
        *labelled, plain = _as_tables(table, pair)
        answers = [{"kind": "translation"}, *labelled, plain]
        readings = [*labelled, plain, answers[0]] if labelled else []
        if pair.odd == OF_UTTERANCES:
            readings = [plain, *labelled, answers[0]]
        yield Question(text, answers, "ambiguous-kind", file, line, readings)
    if len(pair.texts if pair else names) > 2:
        taken = tuple(_places(table, options))
        ways = dict.fromkeys([taken, *combinations((pair.texts if pair else range(len(names)))[:4], 2)])
        answers = [{side: names[at] for side, at in zip(SIDES, way, strict=True)} for way in ways]
        texts_at = pair.texts if pair else range(len(names))
        cells = {names[at]: [row[at] for row in rows if at < len(row)] for at in texts_at}
        shown = listed(shown_columns(filter(None, cells), cells))
        text = f"The columns {shown} hold text. Which are the source and the target?"
        *labelled, plain = _as_tables(table, pair) if pair and not named else [{}]
        readings = [*labelled[:1], *answers, *labelled[1:], plain] if plain else []
        yield Question(text, answers, "choose-columns", file, line, readings)


def _as_tables(table: Delimited, pair: Pairing) -> list[dict[str, str]]:
    """Its texts with each of the likeliest labels, and last with none."""
    sample, names = table.sample(), _names(table)
    worded = (at for at, name in enumerate(names) if column_shape(sample.get(name, ())) == "text")
    plain = {"kind": "table", "columns": ",".join(names[at] for at in sorted({*pair.texts, *worded}))}
    others = (name for at, name in enumerate(names) if at not in pair.texts and name in sample)
    labels = [name for name in others if looks_like_classes(sample[name], len(sample[name]))]
    # Ids recur too, where a sentence is in several pairs.
    few = [name for name in class_columns(sample) if name in labels]
    labelled = [{**plain, "label": name} for name in list(dict.fromkeys([*few, *labels]))[:2]]
    if len(texts := plain["columns"].split(",")) > _TASK_TEXTS:
        # So many texts are one statement, and what is known of it.
        longest = max(texts, key=lambda name: sum(len(str(cell)) for cell in sample.get(name, ())))
        labelled[:0] = [{**each, "columns": longest} for each in labelled]
    return [*labelled, plain]
