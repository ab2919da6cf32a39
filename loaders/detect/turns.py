"""Columns that list turns or exchanges, judged by whole rows of a sample."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from itertools import pairwise
from pathlib import Path
from typing import Any, NamedTuple

from loaders.core import DataError, Question
from loaders.core.languages import words_of
from loaders.core.phrases import the_option
from loaders.detect.cells import is_sentence
from loaders.detect.columns import leftovers, spoken_name
from loaders.detect.samples import judge_shards
from loaders.detect.speakers import (
    Dialogues,
    are_all_known,
    has_roles,
    names_in,
    speakers_of,
    with_roles,
)
from loaders.formats.columns import is_prose
from loaders.formats.rows import Sample, Table
from loaders.formats.turn_rows import TurnRows
from loaders.kinds.chat.exchanges import exchange_keys, exchange_of
from loaders.kinds.chat.judged import Judged
from loaders.kinds.chat.options import Options
from loaders.kinds.chat.speakers import Speakers
from loaders.kinds.chat.turns import ANSWERS, DIALOGUES, LISTS, as_list, chat_columns, is_listed, turns_column
from loaders.kinds.chat.unread import UnreadKeys
from loaders.kinds.preference.options import Options as PreferenceOptions

Objects = Sequence[Mapping[str, Any]]

_TALK = frozenset([*LISTS, *DIALOGUES, "dialogs", "dialogues", "chats"])
_MANY_ROWS = 20
_FULL_STOPS, _CLOSING = (".", "。", "．", "।", "۔", "።"), " \"'”’»」)"


class Dialogue(NamedTuple):
    """A way to read a table as a chat."""

    columns: str
    #: What a question says of it.
    text: str
    is_likely: bool


def is_plainly_chat(table: Table, sample: Sample, named: bool) -> bool:
    """Whether the column that would be read lists exchanges, or turns whose names tell their roles.

    If the user has `named` the kind, any turns will do.
    """
    objects = _objects(table)
    column = _column_of(objects, None)
    if column is None or not (dialogues := _lists(objects, column)):
        return False
    speakers = speakers_of(dialogues)
    if speakers is None and _are_exchanges(dialogues):
        return True
    if named:
        return speakers is not None or has_roles(dialogues)
    if speakers is None or not are_all_known(names_in(dialogues, speakers)):
        return False
    # Beside a summary or a label, a dialogue may be the input of another task.
    read = chat_columns(list(dict.fromkeys(name.partition(".")[0] for name in sample)))
    inner = [name for name in sample if name.partition(".")[0] in read]
    is_labelled = any({"label", "class"} & set(words_of(name)) for name in sample if name not in inner)
    return not is_labelled and not leftovers(sample, inner)


def cast_of(
    tables: Mapping[Path, Table], options: Options | PreferenceOptions, judged: Judged | None
) -> tuple[Speakers | None, list[Question]]:
    """The speakers of all the files. None where the turns have roles."""
    columns = judged.columns if judged else options.columns

    def dialogues_of(file: Path) -> Dialogues:
        objects = [] if judged and judged.sides else _objects(tables[file])
        return _lists(objects, column) if (column := _column_of(objects, columns)) else []

    by_file = judge_shards(list(tables), dialogues_of)
    # Shards share one sample.
    dialogues = [each for own in {id(own): own for own in by_file.values()}.values() for each in own]
    file = tables[next(filter(by_file.get, by_file), next(iter(tables)))].file.name
    if isinstance(first := next(iter(tables.values())), TurnRows):
        speakers: Speakers | None = Speakers(
            "keys", first.text.lower(), first.speaker and first.speaker.lower()
        )
    else:
        speakers = speakers_of(dialogues)
    if speakers is None and options.assistant:
        cause = (
            the_option("assistant", "The")
            + " is for one list of turns in each row, and this has none. Leave it out."
        )
        raise DataError(cause, file, code="choose-assistant")
    if speakers is None or (not options.assistant and _keeps_roles(speakers, dialogues, options)):
        return None, []
    return with_roles(speakers, dialogues, options.assistant, file)


def _keeps_roles(speakers: Speakers, dialogues: Dialogues, options: Options | PreferenceOptions) -> bool:
    """A template may know roles of its own. They will do, unless no loss would fall anywhere."""
    if has_roles(dialogues):
        return True
    if speakers.name_key not in ("role", "from") or speakers.text_key not in ("content", "value"):
        return False
    names = {name for row in names_in(dialogues, speakers) for name in row}
    return names <= {"system", "developer", "user", "human"} or getattr(options, "loss", None) == "all"


def unread_keys(table: Table, keys: UnreadKeys) -> tuple[list[str], list[str]]:
    """The keys inside the sample's turns that are not read, and those of them that could be data."""
    values: dict[str, list[Any]] = {}
    for row in _objects(table):
        for path, value in keys.of(row):
            values.setdefault(path, []).append(value)
    prose = (path for path, own in values.items() if is_prose(own))
    return list(values), [path for path in prose if leftovers({path.partition(".")[2]: values[path]}, ())]


def document_column(table: Table) -> str | None:
    """The column of the answers, if no exchange of the sample holds any other text."""
    objects = _objects(table)
    if (column := _column_of(objects, None)) is None:
        return None
    found = set()
    for item in (item for dialogue in _lists(objects, column) for item in dialogue):
        keys = {str(key).lower(): key for key in item} if isinstance(item, dict) else {}
        pair = exchange_keys(keys)
        if pair is None or item[keys[pair[0]]] or item.get(keys.get("instruction")):
            return None
        found.add(f"{column}.{keys[pair[1]]}")
    return found.pop() if len(found) == 1 else None


def dialogues_in(table: Table) -> list[Dialogue]:
    """For a table that is not plainly a chat."""
    objects = _objects(table)
    names = list(dict.fromkeys(name for row in objects for name in row))
    return [dialogue for name in names for dialogue in _as_dialogues(objects, name, names)]


def _as_dialogues(objects: Objects, column: str, names: Sequence[str]) -> Iterator[Dialogue]:
    dialogues = _lists(objects, column)
    if 2 * len(dialogues) <= len(objects) or (speakers := speakers_of(dialogues)) is None:
        return
    turns = [turn for dialogue in dialogues for turn in map(speakers.spoken, dialogue) if turn]
    sentences = sum(isinstance(turn.text, str) and is_sentence(turn.text) for turn in turns)
    if 3 * sentences <= len(turns):
        return
    rows, is_talk = names_in(dialogues, speakers), not _TALK.isdisjoint(words_of(column))
    if rows:
        if not (is_talk or are_all_known(rows) or _are_two(rows, speakers)):
            return
        text, is_likely = f"The turns of a dialogue are in {spoken_name(column)}.", True
    else:
        counts = set(map(len, dialogues))
        is_alone = not any(is_prose(row.get(name)) for row in objects for name in names if name != column)
        if max(counts) < 2 or not (is_talk or is_alone):
            return
        in_pairs = len(dialogues) >= _MANY_ROWS and len(counts) > 1 and not any(n % 2 for n in counts)
        # The sentences of a document nearly all end in a full stop, and what people say does not.
        stopped = sum(str(turn.text).rstrip(_CLOSING).endswith(_FULL_STOPS) for turn in turns)
        is_spoken = (
            set(names) <= {column, "split"} and len(dialogues) >= _MANY_ROWS and 3 * stopped < 2 * len(turns)
        )
        text, is_likely = (
            f"As a chat, the items of {spoken_name(column)} take turns, and the user begins.",
            is_talk or in_pairs or is_spoken,
        )
    # Beside a question with its answer, a dialogue is the passage that is asked about.
    is_likely = is_likely and not {"question", "answer"} <= {name.strip().lower() for name in names}
    # So is one that stands in a row for each of its annotations.
    is_likely = is_likely and not (
        3 * sum(a == b for a, b in pairwise(dialogues)) > len(dialogues) and names[1:] and column.isdigit()
    )
    answer = next((name for name in names if name.strip().lower() in ANSWERS and name != column), None)
    is_text = answer and all(isinstance(row.get(answer), str | None) for row in objects)
    if is_text and rows and are_all_known([*rows, ["assistant"]]):
        yield Dialogue(f"{column},{answer}", text, is_likely)
    yield Dialogue(column, text, is_likely)


def _are_two(rows: Sequence[Sequence[str]], speakers: Speakers) -> bool:
    """Whether most rows have two speakers, who come again unless their key says what they are."""
    of_two = [names for names in rows if len(set(names)) == 2]
    is_named = "speaker" in str(speakers.name_key) or any(len(names) > 2 for names in of_two)
    return is_named and 5 * len(of_two) >= 4 * len(rows)


def _are_exchanges(dialogues: Dialogues) -> bool:
    """Pairs of short texts could be anything, such as a word and its tag."""
    items = [item for dialogue in dialogues for item in dialogue]
    pairs = list(filter(None, map(exchange_of, items)))
    if 2 * len(pairs) <= len(items):
        return False
    if all(isinstance(item, dict) for item in items):
        return True
    sides = zip(*pairs, strict=True)
    return all(2 * sum(isinstance(t, str) and is_sentence(t) for t in side) > len(side) for side in sides)


def _column_of(objects: Objects, columns: Sequence[str] | None) -> str | None:
    """The one that lists the turns, among `columns` or else among those that a chat reads."""
    names = {name.strip().lower(): name for row in objects for name in row}
    read = [name.strip().lower() for name in columns or chat_columns(names)]
    if columns:
        read = [name for name in read if name in names]
    return names.get(turns_column(read) or "")


def _lists(objects: Objects, column: str) -> list[list[Any]]:
    values = (row.get(column) for row in objects)
    return list(filter(None, (as_list(value, column) for value in values if is_listed(value))))


def _objects(table: Table) -> Objects:
    try:
        return table.sample_objects()
    except DataError:
        return []  # Reading says what is wrong with it.
