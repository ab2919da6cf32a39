"""Tables with a turn of a dialogue in each row."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import groupby, pairwise
from typing import Any, NamedTuple

from loaders.core import DataError, Question
from loaders.core.languages import words_of
from loaders.core.phrases import option
from loaders.core.spelling import listed, quote
from loaders.detect.speakers import is_said
from loaders.formats.columnar import Columnar
from loaders.formats.delimited import Delimited
from loaders.formats.json_lines import JsonLines
from loaders.formats.rows import Table
from loaders.formats.samples import Samples
from loaders.formats.turn_rows import TURNS, TurnRows, turn_number
from loaders.formats.written import written_texts

Objects = Sequence[Mapping[str, Any]]

#: The words of each column's name, the likeliest first.
_DIALOGUES = "dialogue dialog dial dia conversation conv convo chat transcript session thread interview call"
_SPEAKERS = "speaker interlocutor role sender from author participant character actor agent user who name"
_TEXTS = "utterance utt text message content sentence line value body transcript sentences lines turn"
_ORDERS = "turn utterance utt message line order position"
_NUMBERING = ("id", "idx", "index", "no", "num", "number")
_NAME_CHARACTERS = 40
_SORTED_BYTES = 32 << 20


class TurnColumns(NamedTuple):
    id: str
    speaker: str | None
    text: str

    @property
    def offer(self) -> dict[str, str]:
        return {"kind": "chat", "turn_columns": ",".join(filter(None, self))}


def find_turn_columns(table: Table) -> TurnColumns | None:
    """If their names tell all three, and the first rows come in runs in which the speaker changes."""
    first = _objects(table)
    if (text := _text_column(first, ())) is None:
        return None
    for column in _named(first, _DIALOGUES, (text,)):
        rows = _in_turn(table, first, column, text)
        runs = [list(run) for _, run in groupby(rows, lambda row: row.get(column))]  # noqa: B023
        is_id = rows[0].get(column) not in (None, "") and _are_short([row.get(column) for row in rows], 200)
        if not is_id or 3 * len(runs) > 2 * len(rows):
            continue
        for speaker in _speaker_columns(rows, (column, text)):
            changes = [a.get(speaker) != b.get(speaker) for run in runs for a, b in pairwise(run)]
            if 4 * sum(changes) >= len(changes):
                return TurnColumns(column, speaker, text)
    return None


def as_conversations(table: Table, names: Sequence[str]) -> TurnRows:
    """By the `names` of the option `turn_columns`."""
    columns = _named_columns(table, names)
    joined = _scattered(table, table.sample_objects(), columns.id, columns.text)
    joined = replace(joined, speaker=columns.speaker) if joined else _joined(table, columns)
    talks = [row[TURNS] for row in joined.sample_objects() if len(row[TURNS]) > 1]
    order = joined.order or _order_column(joined, talks)
    return replace(joined, order=order, shared=_shared_columns(joined, talks))


def _joined(table: Table, columns: TurnColumns) -> TurnRows:
    return TurnRows(table.file, table.encoding, main=table, **columns._asdict())


def _scattered(table: Table, rows: Objects, column: str, text: str) -> TurnRows | None:
    """If most of the first rows do not follow on from the one before, but would once they are sorted."""
    ids = {str(row.get(column)) for row in rows}
    neighbours = [(one, other) for one, other in pairwise(rows) if one.get(column) == other.get(column)]
    for name in _named(rows, _ORDERS, (column, text)):
        if not _names_number(name) or turn_number(rows[0], name) is None:
            continue
        steps = [(turn_number(b, name) or 0) - (turn_number(a, name) or 0) for a, b in neighbours]
        if (
            2 * sum(step in (0, 1) for step in steps) > len(rows) - len(ids)
            or table.file.size > _SORTED_BYTES
        ):
            return None
        joined = replace(_joined(table, TurnColumns(column, None, text)), order=name, scattered=True)
        talks = [row[TURNS] for row in joined.sample_objects() if len(row[TURNS]) > 1]
        if _order_column(joined, talks) == name:
            return joined
    return None


def _in_turn(table: Table, rows: Objects, column: str, text: str) -> Objects:
    """The first `rows`, or else those of the first dialogues if the file has them scattered."""
    if (joined := _scattered(table, rows, column, text)) is None:
        return rows
    return [{column: row[column], **turn} for row in joined.sample_objects() for turn in row[TURNS]]


def joined_like(lead: TurnRows, table: Table) -> TurnRows:
    """Another file of the corpus. A row that lacks one of the columns is rejected when it is read."""
    return replace(lead, file=table.file, encoding=table.encoding, main=table)


def turns_note(table: TurnRows) -> str:
    said = f"A turn's text is in {table.text}" + (
        f", and its speaker in {table.speaker}" if table.speaker else ""
    )
    note = f"Consecutive rows with one {table.id} are a conversation, in {TURNS}. {said}."
    if table.scattered:
        note = (
            f"The rows with one {table.id}, sorted by {table.order}, are a conversation, in {TURNS}. {said}."
        )
    return note + (f" A turn that is repeated under one {table.order} is read once." if table.order else "")


def with_chat_first(question: Question, columns: TurnColumns) -> Question:
    text = f"Is each row an example, or a turn of the chat that its {columns.id} names?"
    answers, readings = [*question.answers, columns.offer], [columns.offer, *question.offers]
    return replace(question, text=text, answers=answers, readings=readings)


def _named_columns(table: Table, names: Sequence[str]) -> TurnColumns:
    if not _holds_rows(table):
        cause = option("turn_columns") + " reads a table such as CSV, JSON or Parquet, which this is not."
        raise DataError(cause, table.file.name, code="choose-columns")
    rows = table.sample_objects()
    own = {name.strip().lower(): name for row in rows for name in row}
    has = f"This has {listed(list(own.values()), 12) or 'none'}."
    if lacking := [name for name in names if name.strip().lower() not in own]:
        cause = option("turn_columns") + f" names {quote(lacking[0])}, which is no column. {has}"
        raise DataError(cause, table.file.name, code="choose-columns")
    column, *others = (own[name.strip().lower()] for name in names)
    if others:
        return TurnColumns(column, others[0] if others[1:] else None, others[-1])
    text = _text_column(rows, (column,))
    if text is None or not (
        speakers := _speaker_columns(_in_turn(table, rows, column, text), (column, text))
    ):
        cause = f"It is not plain which columns hold the speaker and the text. {has} Name them too, as in "
        example = option("turn_columns", f'"{column},speaker,text"')
        raise DataError(cause + example + ".", table.file.name, code="choose-columns")
    return TurnColumns(column, speakers[0], text)


def _order_column(table: TurnRows, talks: Sequence[Objects]) -> str | None:
    """One that is named as a turn's number, and whose changes are mostly by one."""
    for name in _named([turns[0] for turns in talks], _ORDERS, (table.speaker or "", table.text)):
        numbers = [[turn_number(turn, name) for turn in turns] for turns in talks]
        pairs = (pair for own in numbers for pair in pairwise(own))
        steps = [abs(b - a) for a, b in pairs if a is not None and b is not None and a != b]
        if _names_number(name) and 2 * steps.count(1) > len(steps):
            return name
    return None


def _names_number(name: str) -> bool:
    """A class such as utterance_label changes by one too."""
    return set(words_of(name)) <= {*_ORDERS.split(), *_NUMBERING}


def _shared_columns(table: TurnRows, talks: Sequence[Objects]) -> tuple[str, ...]:
    """Those that have one value throughout each of the first conversations."""
    names = dict.fromkeys(name for turns in talks for name in turns[0])
    return tuple(
        name
        for name in names
        if name not in (table.speaker, table.text, TURNS)
        and all(turn.get(name) == turns[0].get(name) for turns in talks for turn in turns)
    )


def _text_column(rows: Objects, taken: Sequence[str]) -> str | None:
    def holds_talk(name: str) -> bool:
        cells = (row.get(name) for row in rows)
        return 3 * sum(is_said(written_texts(cell) or cell) for cell in cells) > len(rows)

    return next(filter(holds_talk, _named(rows, _TEXTS, taken)), None)


def _speaker_columns(rows: Objects, taken: Sequence[str]) -> list[str]:
    values = {name: [row.get(name) for row in rows] for name in _named(rows, _SPEAKERS, taken)}
    return [n for n, own in values.items() if _are_short(own, _NAME_CHARACTERS) and len(set(own)) > 1]


def _are_short(values: Sequence[Any], most: int) -> bool:
    return all(isinstance(value, str | int | float | None) and len(str(value)) <= most for value in values)


def _named(rows: Objects, vocabulary: str, taken: Sequence[str]) -> list[str]:
    """The columns whose names have one of these words: by the likeliest word, then the plainest name."""
    words, ranks = vocabulary.split(), {}
    for name in dict.fromkeys(name for row in rows for name in row if name not in taken):
        own = [word.removesuffix("id") for word in words_of(name) if word not in _NUMBERING]
        if places := [words.index(word) for word in own if word in words]:
            ranks[name] = min(places), len(own)
    return sorted(ranks, key=ranks.__getitem__)


def _holds_rows(table: Table) -> bool:
    return isinstance(table, Delimited | JsonLines | Columnar) and not isinstance(table, Samples | TurnRows)


def _objects(table: Table) -> Objects:
    with suppress(DataError):  # Reading says what is wrong with it.
        return table.sample_objects() if _holds_rows(table) else []
    return []
