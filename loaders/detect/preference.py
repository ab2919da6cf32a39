"""Preference data, in any container."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

from loaders.core import DataError, Question
from loaders.core.phrases import option
from loaders.core.spelling import listed
from loaders.detect import chat
from loaders.detect.judged import is_numbered, merged
from loaders.detect.layout import Layout, Resolved
from loaders.detect.samples import judge_shards
from loaders.detect.tables import find_tables
from loaders.formats.rows import Table
from loaders.io.listing import Listing
from loaders.kinds.chat.judged import Judged
from loaders.kinds.chat.turns import SETTINGS
from loaders.kinds.preference.options import Options

_NEEDS = (
    "Preference data needs the columns chosen and rejected, or a chat with a label of true and false. "
    "Name others with " + option("columns") + ": the prompt, then the better and the worse answer."
)


def locate(listing: Listing, options: Options, named: bool) -> Layout | None:
    tables = find_tables(listing, options, named, lambda table: True)
    found = judge_shards(list(tables), lambda file: _judged(tables[file], options, named) is not None)
    if named and tables and not any(found.values()):
        file, table = next(iter(tables.items()))
        columns = listed(list(table.sample()), 12) or "none"
        raise DataError(_NEEDS + f" This has {columns}.", listing.name(file), code="no-corpus")
    return chat.layout_among(listing, tables, found, options, named)


def specify(layout: Layout, listing: Listing, options: Options, named: bool) -> Resolved:
    tables = chat.tables_of(layout, options)
    by_path = {table.file.path: table for each in tables.values() for table in each}
    found = judge_shards(list(by_path), lambda file: _judged(by_path[file], options, named))
    judged, first = merged(found.values()), by_path[next(filter(found.get, found))]
    assert judged is not None
    spec, questions = chat.spec_of("preference", layout, tables, options, judged)
    if judged.verdict is None:
        return spec, questions
    (verdict,) = (name for name in spec.columns if name.strip().lower() == judged.verdict)
    spec = replace(spec, columns={**spec.columns, verdict: "label"})
    is_trl = {"prompt", "completion"} <= set(judged.columns)
    if named or is_trl or judged.verdict != "label" or not is_numbered(first.sample()[verdict]):
        return spec, questions
    text = f"The column {verdict} holds numbers. Does 1 mark a good answer, and 0 a bad one?"
    said = ",".join(name for name, role in spec.columns.items() if role == "field")
    answers = [{"kind": "preference"}, {"kind": "chat", "columns": said}]
    return spec, [Question(text, answers, "choose-columns", first.file.name), *questions]


def _judged(table: Table, options: Options, named: bool) -> Judged | None:
    if not options.columns:
        return chat.judged_in(table, options, named)
    if not chat.is_chat(table, options, named):
        return None
    return chat.judged_in(table, options, named) or _by_place(options.columns)


def _by_place(columns: Sequence[str]) -> Judged | None:
    names = [name.strip().lower() for name in columns]
    sides = tuple(name for name in names if name not in (*SETTINGS, "history"))[-2:]
    return Judged(tuple(name for name in names if name not in sides), sides) if len(sides) == 2 else None
