"""Pairs that lie in the columns of one file."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import combinations
from pathlib import Path

from loaders.core import DataError, Finding
from loaders.core.finding import assumed
from loaders.core.spelling import listed, quote
from loaders.corpora.kind import Layout
from loaders.corpora.shards import judged
from loaders.corpora.splits import group_splits, split_files
from loaders.corpora.translation.options import Options
from loaders.formats import open_table, open_tables
from loaders.formats.delimited import Delimited
from loaders.formats.dialect import Dialect
from loaders.formats.headers import LANGUAGES, direction_of, side_of
from loaders.formats.markup import Markup
from loaders.formats.pairs import pairing, stays_table
from loaders.formats.rows import Format, Selected, Table
from loaders.io.listing import Listing

SIDES = ("source", "target")

_JUDGED_FILES = 10
_WORD_LIST_ROWS = 8


def columns_layout(
    listing: Listing, files: list[Path], shards: list[Path], options: Options, named: bool
) -> Layout | None:
    """Id shards, or pairs of sentences."""
    tables = judged(files, lambda file: open_table(file, options, named and file == listing.path))
    distinct = {table.path: table for table in tables.values() if table}
    found = {
        f: pairing(t) if named or not stays_table(t, options.tokenizer) else None for f, t in distinct.items()
    }
    pairs = {file: found[table.path] for file, table in tables.items() if table}
    ids = [file for file, pair in pairs.items() if pair and pair.ids]
    if not options.column_names and (ids or (shards and not any(pairs.values()))):
        return Layout(
            group_splits(shards or ids, listing.path), form="ids", notes=("These are shards of token ids.",)
        )
    if options.column_names:
        names = options.column_names
        chosen = [f for f, t in tables.items() if t and all(_place(t, name) is not None for name in names)]
        # Numbers can only mean columns, so reading will say which is missing.
        chosen = chosen or [file for file in pairs if all(map(str.isdecimal, names))]
    else:
        chosen = [file for file, pair in pairs.items() if pair]
        # Told that they are pairs, any two columns serve.
        wide = [f for f, t in tables.items() if isinstance(t, Delimited) and t.dialect.columns > 1]
        chosen = chosen or ((wide or [file for file in files if file == listing.path]) if named else [])
    if not (chosen := split_files(chosen, listing)):
        return None
    judges = [table for file in chosen if (table := distinct.get(file))]
    doubts = [d for t in judges for d in _doubts(t, listing.name(t.path), options, named)]
    ways = [way for t in judges if all(map(str.isdigit, _names(t))) and (way := direction_of(t.path.name))]
    if len(set(ways)) > 1 and not options.column_names:
        named_ways = listed(sorted(set(map("-".join, ways))))
        statement = f"The files are named {named_ways}, but each one's first text was taken for the source."
        doubts.append(assumed(statement, None, None, {"source": "1", "target": "2"}))
    confident = bool(options.column_names) or any(
        not isinstance(t, Delimited) or t.dialect.header for t in judges
    )
    firsts = {tuple(doubt.answers[0]): doubt for doubt in reversed(doubts) if doubt.answers}
    return Layout(
        group_splits(chosen, listing.path),
        form="pairs",
        confident=confident and not any("kind" in names for names in firsts),
        notes=("Each row is a pair of sentences.",),
        doubts=tuple(reversed(firsts.values())),
    )


def open_pairs(files: Sequence[Path], first: Path, options: Options) -> Iterator[Format]:
    """Every file runs in the direction of the `first`, however it orders its columns."""
    lead = open_table(first, options, True)
    headings, places = (_names(lead), _places(lead, options)) if lead else (["1", "2"], [0, 1])
    sides = [headings[at] for at in places if not headings[at].isdigit()]
    for number, table in enumerate(open_tables(files, options)):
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
                    f"This holds {listed(ours)}, but {first.name} holds {listed(theirs)}. Choose with files."
                )
                raise DataError(cause, table.path.name, code="choose-files")
        yield _selecting(table, names, own)


def _selecting(table: Table, names: Sequence[str], places: Sequence[int]) -> Format:
    if not isinstance(table, Delimited):
        return replace(
            table, select={side: Selected(names[at]) for side, at in zip(SIDES, places, strict=True)}
        )
    select = dict(zip(SIDES, map(Selected, places), strict=True))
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
    return list(table.dialect.header or map(str, range(1, max(2, table.dialect.columns) + 1)))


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
        cause = f"{lack}This file has {listed(names, 12) or 'no text'}. Choose two with source and target."
        choices = {"source": names, "target": [*names[1:], *names[:1]]}
        raise DataError(cause, table.path.name, code="choose-columns", choices=choices)
    return [free.pop(0) if at is None else at for at in given]


def _doubts(table: Table, name: str, options: Options, named: bool) -> Iterator[Finding]:
    yield from table.doubts(name)
    pair, names = pairing(table), _names(table)
    if (options.source and options.target) or not isinstance(table, Delimited):
        return
    rows, dialect = table.first_rows, table.dialect
    if (
        dialect.verdict == "open"
        and ".csv" in name.lower()
        and len(rows) >= _WORD_LIST_ROWS
        and not any(" " in c for r in rows for c in r)
    ):
        # Nothing can tell the heading of a word list from a word.
        yield from replace(table, dialect=replace(dialect, verdict="likely row")).doubts(name)
    if pair and pair.odd and not named:
        statement = f"This was read as pairs of sentences, but {pair.odd}."
        yield assumed(statement, name, table.dialect.skip + 1, {"kind": "translation"}, {"kind": "table"})
    if len(pair.texts if pair else names) > 2:
        taken = tuple(_places(table, options))
        ways = dict.fromkeys([taken, *combinations((pair.texts if pair else range(len(names)))[:4], 2)])
        answers = [{side: names[at] for side, at in zip(SIDES, way, strict=True)} for way in ways]
        statement = (
            f"Column {taken[0] + 1} was taken for the source and {taken[1] + 1} for the target, of several."
        )
        yield assumed(statement, name, table.dialect.skip + 1, *answers)
