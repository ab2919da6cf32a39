"""Where each text of a chat lies in its rendering.

The chat is rendered again with a numbered marker at the first and the last word of every text. If that gives
the same rendering but for the markers, they show the texts, however the template trims, escapes or moves
them. A text whose markers are missing is left out by the template.
"""

from __future__ import annotations

import re
from collections.abc import Iterator
from contextlib import suppress
from os.path import commonprefix
from typing import Any, Literal, NamedTuple

from loaders.kinds.chat.calls import Message
from loaders.kinds.chat.message import REASONING
from loaders.kinds.chat.template import TAG, Template, TemplateError
from loaders.kinds.chat.turns import Chat

Part = Literal["content", "reasoning", "call", "argument", "tools"]

#: Letters and digits pass through any escaping. This is the stem of a marker, unless the chat holds it.
_STEM = "qzj"
_TAGS = re.compile(r"(<[^<>\s]*>|\[/?[A-Z_]+\])")
_WORD = re.compile(r"(?<!\\)\b\w")
_LAST_WORD = re.compile(r"(?s).*\w")
_ENDS = 8  # of a text's pieces between tags, so many at each end are marked


class Text(NamedTuple):
    """A text of a turn, counted from 0, or a piece of it between tags. `tools` belongs to no turn."""

    turn: int
    part: Part
    #: What stands in the whole text before its first marker, and after its last.
    before: str
    after: str


class Found(NamedTuple):
    """Where a `Text` lies. `marker` is the number of its last marker, and `at` where that one stood."""

    start: int
    stop: int
    turn: int
    part: Part
    marker: int
    at: int


class Marked:
    """A chat with markers, and where its texts lie in `text`, which is its true rendering."""

    def __init__(self, template: Template, chat: Chat, text: str, empties: bool) -> None:
        self.template, self.text, self._empties = template, text, empties
        self._stem, self.texts = _STEM, list[Text]()
        while self._stem in text:
            self._stem += "z"
        self._markers = re.compile(rf"{self._stem}([0-9]+)j")
        messages = [self._message(turn, message) for turn, message in enumerate(chat.messages)]
        self.chat = chat._replace(messages=messages, tools=chat.tools and list(map(self._tool, chat.tools)))
        self.found: list[Found] = []

    @classmethod
    def of(cls, template: Template, chat: Chat, text: str) -> Marked | None:
        """None if markers change what the template writes. It may treat an empty turn in its own way."""
        has_empty = any(not m.get("content", "").strip() and "tool_calls" not in m for m in chat.messages)
        for empties in (True, False) if has_empty else (True,):
            marked = cls(template, chat, text, empties)
            with suppress(TemplateError):
                bare, places = marked._unmarked(template.render(marked.chat))
                if bare == text:
                    marked.found = sorted(marked._found(places))
                    return marked
        return None

    def missing(self) -> list[Text]:
        """What the template leaves out."""
        present = {found.marker // 2 for found in self.found}
        return [text for number, text in enumerate(self.texts) if number not in present]

    def following(self, found: Found, turns: int, prompt: bool) -> str | None:
        """What comes after the last marker of `found`, if the chat ends after so many turns."""
        messages = list(self.chat.messages[:turns])
        if found.part in ("call", "argument") and not prompt and messages[-1].get("content"):
            messages[-1] = {**messages[-1], "content": ""}  # A template may put it after the tool's result.
        with suppress(TemplateError):
            rendered = self.template.render(self.chat._replace(messages=messages), prompt)
            bare, places = self._unmarked(rendered)
            own = [at for marker, at in places if marker == found.marker]
            return bare[own[0] :] if own else None
        return None

    def _unmarked(self, rendered: str) -> tuple[str, list[tuple[int, int]]]:
        """The text without markers and tags, and each marker's number and place in that."""
        pieces, places, at = self._markers.split(rendered.replace(TAG, "")), [], 0
        for piece, marker in zip(pieces[::2], pieces[1::2], strict=False):
            places.append((int(marker), at := at + len(piece)))
        return "".join(pieces[::2]), places

    def _found(self, places: list[tuple[int, int]]) -> Iterator[Found]:
        starts, named = dict[int, int](), set[int]()
        for marker, at in places:
            number, is_last = divmod(marker, 2)
            if not is_last:
                starts[number] = at
                continue
            own, start = self.texts[number], starts.pop(number, at)
            # A template may name the tool again above its result.
            if number in named:
                continue
            if own.part == "call":
                named.add(number)
            before = shared(own.before[::-1], self.text[max(start - len(own.before), 0) : start][::-1])
            after = shared(own.after, self.text[at : at + len(own.after)])
            yield Found(start - before, at + after, own.turn, own.part, marker, at)

    def _message(self, turn: int, message: Message) -> Message:
        marked, content = dict(message), message.get("content", "")
        if isinstance(thought := message.get("reasoning_content"), str) and thought.strip():
            own = self._mark(thought, turn, "reasoning")
            marked |= {key: own for key in REASONING if message.get(key) == thought}
        if content.strip() or (self._empties and "tool_calls" not in message):
            marked["content"] = self._mark(content, turn, "content")
        if "tool_calls" in message:
            marked["tool_calls"] = [self._call(turn, call) for call in message["tool_calls"]]
        return marked

    def _call(self, turn: int, call: Message) -> Message:
        function = call["function"]
        own = {
            "name": self._mark(function["name"], turn, "call"),
            "arguments": self._values(turn, function["arguments"]),
        }
        return {**call, "function": {**function, **own}}

    def _values(self, turn: int, value: Any) -> Any:
        """Arguments that are JSON text keep their syntax, since only the strings in them are marked."""
        if isinstance(value, dict):
            return {key: self._values(turn, item) for key, item in value.items()}
        if isinstance(value, list):
            return [self._values(turn, item) for item in value]
        is_text = isinstance(value, str) and _WORD.search(value) and value.lstrip()[:1] not in ("{", "[")
        return self._mark(value, turn, "argument") if is_text else value

    def _tool(self, tool: Any) -> Any:
        if not isinstance(tool, dict):
            return tool
        if isinstance(tool.get("function"), dict):
            return {**tool, "function": self._tool(tool["function"])}
        if isinstance(said := tool.get("description"), str) and _WORD.search(said):
            return {**tool, "description": self._mark(said, -1, "tools")}
        return tool

    def _mark(self, text: str, turn: int, part: Part) -> str:
        """Markers stay clear of the text's ends and of tags such as </think>, which templates look for."""
        pieces, spots, at = _TAGS.split(text), [], 0
        for number, piece in enumerate(pieces):
            if number % 2 == 0 and (first := _WORD.search(piece)) and (last := _LAST_WORD.match(piece)):
                spots.append((at + first.start(), at + last.end()))
            at += len(piece)
        end = len(text.rstrip())
        spots = (spots if len(spots) <= 2 * _ENDS else spots[:_ENDS] + spots[-_ENDS:]) or [(end, end)]
        thought_ends = text.rfind("</think>") if part == "content" else -1
        marked, done = [], 0
        for number, (start, stop) in enumerate(spots):
            first_marker = 2 * len(self.texts)
            before, after = text[:start].lstrip() * (number == 0), text[stop:] * (number == len(spots) - 1)
            self.texts.append(Text(turn, "reasoning" if start < thought_ends else part, before, after))
            marked += [
                text[done:start],
                f"{self._stem}{first_marker}j",
                text[start:stop],
                f"{self._stem}{first_marker + 1}j",
            ]
            done = stop
        return "".join([*marked, text[done:]])


def shared(one: str, other: str) -> int:
    """How many characters both begin with."""
    return len(one) if other.startswith(one) else len(commonprefix([one, other]))  # noqa: RUF071
