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
from loaders.detect.classes import name_rank
from loaders.detect.columns import is_answer, leftovers, name_words, spoken_name
from loaders.detect.samples import judge_shards
from loaders.detect.speakers import (
    Dialogues,
    are_all_known,
    has_roles,
    is_said,
    names_in,
    opening_role,
    roles_note,
    speakers_of,
    turns_in,
    with_roles,
)
from loaders.formats.columns import is_prose
from loaders.formats.rows import Sample, Table
from loaders.formats.turn_rows import TurnRows
from loaders.kinds.chat.exchanges import exchange_keys, exchange_of
from loaders.kinds.chat.judged import Judged
from loaders.kinds.chat.options import Options
from loaders.kinds.chat.speakers import Speakers
from loaders.kinds.chat.turns import (
    ANSWERS,
    DIALOGUES,
    LISTS,
    SETTINGS,
    alternatives,
    as_list,
    chat_columns,
    is_listed,
    pair_of,
    turns_column,
)
from loaders.kinds.chat.unread import UnreadKeys, is_annotation
from loaders.kinds.preference.options import Options as PreferenceOptions

Objects = Sequence[Mapping[str, Any]]

_TALK = frozenset([*LISTS, *DIALOGUES, "dialogs", "dialogues", "chats", "dial", "convo"])
_REPLIES = frozenset(["response", "responses", "reply", "replies"])
#: A response with such a name is none to learn from.
_WRONG = frozenset(["negative", "neg", "adversarial", "random", "rejected", "wrong", "bad", "candidate"])
_ASKING = frozenset(["question", "query", "prompt", "instruction", "input"])
_SURE_KEYS = ("interlocutor", "interlocutor_id", "sender", "participant")
_MANY_ROWS = 20
_FULL_STOPS, _CLOSING = (".", "。", "．", "।", "۔", "።"), " \"'”’»」)"


class Dialogue(NamedTuple):
    """A way to read a table as a chat."""

    offer: Mapping[str, str]
    #: Where its turns are, as a question says it.
    text: str
    is_likely: bool


class Cast(NamedTuple):
    """How the dialogues of all the files are read."""

    #: None where the turns have roles.
    speakers: Speakers | None
    #: Their column in lower case, unless its name says so.
    turns: str | None
    notes: tuple[str, ...]
    questions: list[Question]


def is_plainly_chat(table: Table, sample: Sample, named: bool) -> bool:
    """Whether a column lists exchanges, or turns that have speakers.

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
    if speakers is None or not _is_surely_talk(column, dialogues, speakers):
        return False
    # Beside a summary or a label, a dialogue may be the input of another task.
    outer = {name: name.partition(".")[0] for name in sample}
    read = chat_columns(list(dict.fromkeys(outer.values())), column.strip().lower())
    inner = [name for name in sample if outer[name] in read]
    is_labelled = any(_is_label(name) for name in sample if name not in inner)
    is_answered = _answer_beside(objects, column) is not None
    return not (is_labelled or is_answered or other_prose(sample, inner))


def other_prose(sample: Sample, read: Sequence[str]) -> list[str]:
    """The columns beside the turns of speakers that could be data. Names and annotations are not."""

    def holds_prose(name: str) -> bool:
        # The items of a list stand on a line each.
        cells = [value.split("\n") if isinstance(value, str) else value for value in sample[name] if value]
        return 3 * sum(map(is_prose, cells)) > len(cells) and not is_annotation(name, sample[name])

    return [name for name in leftovers(sample, read) if is_answer(name) or holds_prose(name)]


def _is_label(name: str) -> bool:
    """A category is mostly what a dialogue is about."""
    is_named = not {"label", "class"}.isdisjoint(words_of(name))
    return is_named or (name_rank(name) is not None and name.lower() != "category")


def _is_surely_talk(column: str, dialogues: Dialogues, speakers: Speakers) -> bool:
    """Whether the items have speakers. A name before a colon, or under another key, could be a heading."""
    rows = names_in(dialogues, speakers)
    if are_all_known(rows):
        return True
    # Roles without a user are those of an answer.
    if not rows or has_roles(dialogues) or not _are_said(dialogues, speakers):
        return False
    is_speaker = "speaker" in str(speakers.name_key) or speakers.name_key in _SURE_KEYS
    has_several = 2 * sum(len(set(row)) > 1 for row in rows) > len(rows)
    return has_several and (is_speaker or _is_talk(column))


def _is_talk(column: str) -> bool:
    return not _TALK.isdisjoint(name_words(column))


def _are_said(dialogues: Dialogues, speakers: Speakers) -> bool:
    turns = turns_in(dialogues, speakers)
    return 3 * sum(is_said(turn.text) for turn in turns) > len(turns)


def cast_of(
    tables: Mapping[Path, Table], options: Options | PreferenceOptions, judged: Judged | None
) -> Cast:
    columns = judged.columns if judged else options.columns

    def column_in(file: Path) -> tuple[Objects, str | None]:
        objects = [] if judged and judged.sides else _objects(tables[file])
        return objects, _column_of(objects, columns)

    by_file = judge_shards(list(tables), column_in)
    # Shards share one sample.
    found = {id(objects): (objects, column) for objects, column in by_file.values() if column}.values()
    dialogues = [each for objects, column in found for each in _lists(objects, column)]
    file = tables[next((file for file in by_file if by_file[file][1]), next(iter(tables)))].file.name
    objects, column = next(iter(found), ([], ""))
    turns = None if judged or column.strip().lower() in ("", *LISTS, *DIALOGUES) else column.strip().lower()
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
    answer = _named_answer(columns or (), column) if dialogues else None
    notes = []
    if answer and (own := _has_alternatives(objects, answer)):
        notes.append(f"Only the first of {own} is read.")
    if speakers is None or (not options.assistant and _keeps_roles(speakers, dialogues, options)):
        return Cast(None, turns if dialogues else None, tuple(notes), [])
    speakers, questions = with_roles(speakers, dialogues, options.assistant, file, answer is not None)
    return Cast(speakers, turns, (roles_note(speakers, answer is not None), *notes), questions)


def _named_answer(columns: Sequence[str], turns: str) -> str | None:
    """In lower case, the one of `columns` that directly answers the turns."""
    names = [name for name in (each.strip().lower() for each in columns) if name not in SETTINGS]
    others = [name for name in names if name != turns.strip().lower()]
    return None if pair_of(others) else next((n for n in others if n in ANSWERS or n == names[-1]), None)


def _has_alternatives(objects: Objects, answer: str) -> str | None:
    """The column's own name, if it lists several answers."""
    cells = (
        (name, value) for row in objects for name, value in row.items() if name.strip().lower() == answer
    )
    return next((name for name, value in cells if alternatives(answer, value)), None)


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
    prose = (path for path, own in values.items() if is_prose(own) and not is_annotation(path, own))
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
    names = _names(objects)
    return [dialogue for name in names for dialogue in _as_dialogues(objects, name, names)]


def _as_dialogues(objects: Objects, column: str, names: Sequence[str]) -> Iterator[Dialogue]:
    dialogues = _lists(objects, column)
    if 2 * len(dialogues) <= len(objects) or (speakers := speakers_of(dialogues)) is None:
        return
    if not _are_said(dialogues, speakers):
        return
    rows, is_talk = names_in(dialogues, speakers), _is_talk(column)
    answer = _answer_beside(objects, column)
    offer, text = {"kind": "chat", "columns": column}, f"its turns in {spoken_name(column)}"
    if rows:
        is_likely = _is_surely_talk(column, dialogues, speakers) or is_talk or _are_two(rows, speakers)
        if not is_likely:
            return
    else:
        counts = set(map(len, dialogues))
        is_alone = not any(is_prose(row.get(name)) for row in objects for name in names if name != column)
        if not answer and (max(counts) < 2 or not (is_talk or is_alone)):
            return
        in_pairs = len(dialogues) >= _MANY_ROWS and len(counts) > 1 and not any(n % 2 for n in counts)
        # The sentences of a document nearly all end in a full stop, and what people say does not.
        turns = turns_in(dialogues, speakers)
        stopped = sum(str(turn.text).rstrip(_CLOSING).endswith(_FULL_STOPS) for turn in turns)
        is_spoken = (
            set(names) <= {column, "split"} and len(dialogues) >= _MANY_ROWS and 3 * stopped < 2 * len(turns)
        )
        opener = opening_role(dialogues, speakers)
        is_likely = bool(is_talk or in_pairs or is_spoken or answer or opener)
        if not answer:
            text += f", where the {opener or 'user'} begins"
            offer |= {"assistant": "first"} if opener == "assistant" else {}
    # Beside a question with its answer, a dialogue is the passage that is asked about.
    is_likely = is_likely and not {"question", "answer"} <= {name.strip().lower() for name in names}
    beside = (item for name in names if name != column for own in _lists(objects[:1], name) for item in own)
    is_likely = is_likely and not any(isinstance(item, dict) and exchange_of(item) for item in beside)
    # So is one that stands in a row for each of its annotations.
    is_likely = is_likely and not (
        3 * sum(a == b for a, b in pairwise(dialogues)) > len(dialogues) and names[1:] and column.isdigit()
    )
    if answer:
        first = "the first of " if _has_alternatives(objects, answer.strip().lower()) else ""
        answered = f"{text} and {first}{answer} as the answer"
        yield Dialogue({**offer, "columns": f"{column},{answer}"}, answered, is_likely)
    if rows or not answer:
        yield Dialogue(offer, text, is_likely)


def _answer_beside(objects: Objects, column: str) -> str | None:
    """The column of the next turn, or of several that could be. Passages beside a question have none."""
    names = {name: set(name_words(name)) for name in _names(objects) if name != column}
    if _is_talk(column) or names_in(lists := _lists(objects, column), speakers_of(lists) or Speakers("text")):
        found = [n for n, words in names.items() if words & _REPLIES or n.strip().lower() in ANSWERS]
    elif "context" in name_words(column):
        found = [name for name, words in names.items() if words & _REPLIES]
    else:
        return None
    if any(name.strip().lower() in _ASKING for name in names):
        return None

    def holds_answers(name: str) -> bool:
        values = [row[name] for row in objects if row.get(name)]
        firsts = [(alternatives(name.lower(), value) or [value])[0] for value in values]
        is_text = all(isinstance(first, str) for first in firsts)
        return is_text and (name.strip().lower() in ANSWERS or 3 * sum(map(is_said, firsts)) > len(objects))

    found.sort(key=lambda name: len(names[name]))
    return next((name for name in found if not names[name] & _WRONG and holds_answers(name)), None)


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
    """The one that lists the turns, among `columns` or else among all. Its name or its items say so."""
    names = {name.strip().lower(): name for name in _names(objects)}
    read = [name.strip().lower() for name in columns or chat_columns(names)]
    read = [name for name in read if name in names]
    if (usual := turns_column(read)) or pair_of(read):
        return names.get(usual or "")
    found = [name for name in (read if columns else names) if _lists_talk(objects, names[name])]
    if not found and columns:
        found = [name for name in read[:-1] if _answer_beside(objects, names[name]) == names[read[-1]]]
        found = [name for name in found if _lists(objects, names[name])]
    return names[found[0]] if len(found) == 1 else None


def _lists_talk(objects: Objects, column: str) -> bool:
    dialogues = _lists(objects, column)
    if 2 * len(dialogues) <= len(objects) or (speakers := speakers_of(dialogues)) is None:
        return False
    return _is_surely_talk(column, dialogues, speakers)


def _names(objects: Objects) -> list[str]:
    return list(dict.fromkeys(name for row in objects for name in row))


def _lists(objects: Objects, column: str) -> list[list[Any]]:
    values = (row.get(column) for row in objects)
    return list(filter(None, (as_list(value, column) for value in values if is_listed(value))))


def _objects(table: Table) -> Objects:
    try:
        return table.sample_objects()
    except DataError:
        return []  # Reading says what is wrong with it.
