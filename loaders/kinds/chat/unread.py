"""What a row holds inside its turns and exchanges that is no part of the conversation."""

from __future__ import annotations

import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from loaders.core.languages import UNSPACED, words_of
from loaders.formats.columns import is_prose
from loaders.formats.lines import keep_invisible_in
from loaders.formats.rows import Rows
from loaders.kinds.chat.calls import parsed
from loaders.kinds.chat.exchanges import exchange_of, numbered_keys, read_keys
from loaders.kinds.chat.judged import Judged, written_turns
from loaders.kinds.chat.message import is_plain, part_keys, turn_keys
from loaders.kinds.chat.speakers import Speakers
from loaders.kinds.chat.turns import (
    DIALOGUES,
    LISTS,
    SETTINGS,
    Chat,
    as_list,
    chat_columns,
)
from loaders.kinds.spec import Spec

#: A key's path, such as messages.score, and one of its values.
Unread = tuple[str, Any]

_ANNOTATIONS = """
act action da slot state frame intent slu belief span entity entities annotation kb db database api
"""
_SENTENCE_WORDS, _LONG_WORDS = 4, 10
_SENTENCE_END = re.compile(r"[.!?。！？।؟][\"”’」)]?\s*$")


@dataclass(frozen=True)
class UnreadKeys:
    #: The columns that are read. By default they are those that each row's form has.
    columns: Sequence[str] | None
    judged: Judged | None
    speakers: Speakers | None
    #: The column of the turns, unless its name says so.
    turns: str | None = None

    def of(self, row: Mapping[str, Any]) -> Iterator[Unread]:
        """A text that only repeats what its turn says is given as None."""
        filled = {name: value for name, value in row.items() if value not in (None, "")}
        names = self.judged.names if self.judged else self.columns or chat_columns(filled, self.turns)
        wanted = {name.strip().lower() for name in names}.difference(SETTINGS)
        read = {name: value for name, value in filled.items() if name.strip().lower() in wanted}
        spelled = sum(isinstance(v, str) and written_turns(v) is not v for v in read.values())
        for name, value in read.items():
            lists_turns = len(wanted) == 1 or name.strip().lower() in (*LISTS, *DIALOGUES, self.turns)
            if isinstance(value, str) and lists_turns:
                with suppress(ValueError):
                    value = as_list(value, name)
            elif isinstance(value, str) and (spelled > 1 or (self.judged and self.judged.sides)):
                value = written_turns(value)
            yield from self._in_column(name, value)

    def _in_column(self, path: str, value: Any) -> Iterator[Unread]:
        if isinstance(value, list):
            for item in value:
                if not is_plain(item):
                    yield from self._in_item(path, item)
        elif keys := numbered_keys(value):
            for key in keys:
                yield from self._in_item(f"{path}.{key}", value[key])
        elif isinstance(value, dict) and "messages" in value:
            yield from self._in_column(f"{path}.messages", value["messages"])
            yield from _others(path, value, ("messages", "tools"))
        elif isinstance(value, dict):
            yield from self._in_item(path, value)

    def _in_item(self, path: str, item: Any) -> Iterator[Unread]:
        turns = self.speakers.spoken(item) if self.speakers else None
        if turns is None:
            yield from self._in_turn(path, item)
            return
        for turn in turns:
            # These have been replaced.
            yield from _others(path, turn.rest, turn.rest.keys() - {"role", "content"}, turn.text)
            yield from self._in_turn(path, {**turn.rest, "role": "", "content": turn.text})

    def _in_turn(self, path: str, item: Any) -> Iterator[Unread]:
        if both := exchange_of(item):
            if isinstance(item, dict):
                read = read_keys(item)
                yield from _others(path, item, [key for key in item if str(key).lower() in read], *both)
                values = [(f"{path}.{key}", said) for key, said in item.items()]
            else:
                values = [(path, said) for said in item]
            for own_path, said in values:
                if isinstance(said, list) and any(said is each for each in both):
                    yield from self._in_column(own_path, said)
        elif isinstance(turn := parsed(item), dict):
            content, keys = turn_keys(turn)
            yield from _others(path, turn, keys, turn.get(content))
            if isinstance(parts := turn.get(content), list):
                for part in parts:
                    if isinstance(part, dict):
                        yield from _others(f"{path}.{content}", part, part_keys(part))

    def report(self, rows: Rows, objects: Sequence[Any], known: Collection[str]) -> None:
        """The first value of each key, and the first prose of one that is not `known`."""
        seen, prose = set[str](), dict[str, dict[int, Any]]()
        for row in rows.alive.nonzero()[0].tolist():
            for path, value in self.of(objects[row] or {}):
                if path not in seen:
                    seen.add(path)
                    rows.report_later(row, path, False)
                if path not in known and is_prose(value):
                    prose.setdefault(path, {}).setdefault(row, value)
        for path, values in prose.items():
            if not is_annotation(path, list(values.values())):
                rows.report_later(next(iter(values)), path, True)


def is_annotation(path: str, values: Sequence[Any]) -> bool:
    """Whether a key holds acts, slots or the like. A value may have several words, but is no sentence."""
    words = {word.removesuffix("s") for word in words_of(path)} | set(words_of(path))
    if any(word.startswith("delex") for word in words):
        return True  # The turn again, with slots in place of their values.
    if words.isdisjoint(_ANNOTATIONS.split()):
        return False
    texts = set(_texts(list(values)))
    return 2 * sum(map(_is_whole_sentence, texts)) < max(1, len(texts))


def _texts(value: Any) -> Iterator[str]:
    if isinstance(value, dict | list):
        for item in value.values() if isinstance(value, dict) else value:
            yield from _texts(item)
    elif isinstance(value, str):
        yield from filter(None, value.split("\n"))


def _is_whole_sentence(text: str) -> bool:
    words = max(len(text.split()), len(UNSPACED.findall(text)) // 2)
    return words >= (_SENTENCE_WORDS if _SENTENCE_END.search(text) else _LONG_WORDS)


def known_keys(spec: Spec) -> frozenset[str]:
    """Those that were judged by their first values."""
    return frozenset(name for form in spec.formats for name in form.known or ())


def keep_invisible_in_chats(rows: Rows, *sides: Sequence[Chat | None]) -> None:
    """Take back the warnings of characters that lie outside the conversations."""

    def said(row: int) -> list[Any]:
        chats = [chat for side in sides if (chat := side[row])]
        turns = [turn for chat in chats for turn in chat.messages]
        texts = [turn.get(key) for turn in turns for key in ("content", "reasoning_content", "tool_calls")]
        return [*texts, *(chat.tools for chat in chats)]

    keep_invisible_in(rows, said)


def _others(path: str, item: Mapping[str, Any], read: Collection[str], *said: Any) -> Iterator[Unread]:
    for key, value in item.items():
        if key not in read:
            for name, leaf in _leaves(f"{path}.{key}", value):
                yield name, None if leaf in said else leaf


def _leaves(path: str, value: Any) -> Iterator[Unread]:
    """By the names that they have as columns of a table."""
    if isinstance(value, dict):
        for key, item in value.items():
            yield from _leaves(f"{path}.{key}", item)
    elif isinstance(value, list) and all(isinstance(item, dict) for item in value):
        for item in value:
            yield from _leaves(path, item)
    elif value not in (None, ""):
        yield path, value
