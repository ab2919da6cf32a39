"""One chat to its text, the characters of that which carry loss, and what the template leaves out."""

from __future__ import annotations

import json
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import accumulate
from typing import NamedTuple

from loaders.kinds.chat.answers import Span, UnsureMask, has_loss, loss_spans
from loaders.kinds.chat.calls import completed, shows_python, with_text_arguments, wrapped
from loaders.kinds.chat.marks import Marks
from loaders.kinds.chat.template import TAG, Template, TemplateError
from loaders.kinds.chat.texts import Marked, Text
from loaders.kinds.chat.turns import Chat

_PLAIN_KEYS = {"role", "content", "weight"}


class Rendering(NamedTuple):
    text: str
    spans: list[Span]
    left_out: Sequence[Text] = ()
    #: Whether the tools are written, if that can be told.
    writes_tools: bool | None = None


class _Frame(NamedTuple):
    """What stands around the contents of plain turns with certain roles, with its tags and without."""

    tagged: list[str]
    bare: list[str]
    #: By answer: its turn, and how far its loss reaches before its content and after.
    reaches: list[tuple[int, int, int]]


class Renderer:
    """It keeps what it learns of its template, so each task needs one of its own."""

    def __init__(self, template: Template, marks: Marks) -> None:
        self.template, self._has_call_syntax = template, template.has_call_syntax
        self._marks, self._frames = {"null": marks}, dict[tuple[str, ...], _Frame | None]()

    def render(self, chat: Chat, masked: bool = True) -> Rendering:
        """Raises `TemplateError` if the template refuses the chat, and may raise `UnsureMask` if `masked`."""
        if chat.as_written and not self._has_call_syntax:
            both = zip(chat.as_written.messages, chat.messages, strict=True)
            messages = [{**own, "weight": 0} if turn.get("weight") == 0 else own for own, turn in both]
            chat = chat.as_written._replace(messages=messages)
        chat, tagged = self._accepted(chat)
        if framed := self._in_frame(chat, tagged):
            return framed
        text = tagged.replace(TAG, "")
        if (marked := Marked.of(self.template, chat, text)) is None:
            if masked:
                raise UnsureMask("it rewrites the texts, so that they cannot be found again")
            return Rendering(text, [])
        spans = loss_spans(chat, tagged, marked, self._marks_for(chat)) if masked else []
        missing = marked.missing()
        has_tools = any(each.part == "tools" for each in marked.texts)
        writes_tools = any(each.part == "tools" for each in marked.found) if has_tools else None
        return Rendering(text, spans, [each for each in missing if each.part != "tools"], writes_tools)

    def _accepted(self, chat: Chat) -> tuple[Chat, str]:
        """The chat in the first shape that the template takes, and its text."""
        refusal: TemplateError | None = None
        for shape in _shapes(chat):
            try:
                text = self.template.render(shape)
            except TemplateError as error:
                refusal = refusal or error
            else:
                if not shows_python(shape.messages, text):
                    return shape, text
        raise refusal or TemplateError("It writes a call's arguments as Python does, and not as JSON.")

    def _marks_for(self, chat: Chat) -> Marks:
        if (key := json.dumps(chat.settings, default=str)) not in self._marks:
            self._marks[key] = Marks.of(self.template, chat.settings)
        return self._marks[key]

    def _in_frame(self, chat: Chat, tagged: str) -> Rendering | None:
        """Most texts are the turns as they are, or trimmed, in a frame that their roles decide.

        The frame's mask was checked when it was made, so they need no second rendering.
        """
        if chat.tools or chat.settings or not all(message.keys() <= _PLAIN_KEYS for message in chat.messages):
            return None
        roles = tuple([message["role"] for message in chat.messages])
        if roles not in self._frames:
            self._frames[roles] = self._frame(roles)
        if (frame := self._frames[roles]) is None:
            return None
        pieces, contents = [""] * (2 * len(roles) + 1), [message["content"] for message in chat.messages]
        pieces[::2], pieces[1::2] = frame.tagged, contents
        if "".join(pieces) != tagged:
            pieces[1::2] = [content.strip() for content in contents]
            if "".join(pieces) != tagged:
                return None
        pieces[::2] = frame.bare
        edges = list(accumulate(map(len, pieces)))
        spans = [
            (edges[2 * turn] - before, edges[2 * turn + 1] + after)
            for turn, before, after in frame.reaches
            if has_loss(chat, turn)
        ]
        return Rendering(tagged.replace(TAG, ""), spans)

    def _frame(self, roles: Sequence[str]) -> _Frame | None:
        word = "Batchlens"
        chat = Chat([{"role": role, "content": word} for role in roles])
        with suppress(TemplateError, UnsureMask):
            tagged = self.template.render(chat)
            if (marked := Marked.of(self.template, chat, tagged.replace(TAG, ""))) is None:
                return None
            spans, found = loss_spans(chat, tagged, marked, self._marks_for(chat)), marked.found
            in_order = [each.turn for each in found] == list(range(len(roles)))
            if in_order and tagged.count(word) == len(roles) and len(spans) == len(chat.answers):
                reaches = [
                    (turn, found[turn].start - start, stop - found[turn].stop)
                    for turn, (start, stop) in zip(chat.answers, spans, strict=True)
                ]
                return _Frame(tagged.split(word), marked.text.split(word), reaches)
        return None


def _shapes(chat: Chat) -> Iterator[Chat]:
    """As the row has it, and then as stricter templates want it."""
    yield chat
    if chat.tools or any("tool_calls" in message for message in chat.messages):
        whole = chat._replace(messages=completed(chat.messages), tools=chat.tools and wrapped(chat.tools))
        yield chat._replace(messages=with_text_arguments(chat.messages))
        yield whole
        yield whole._replace(messages=with_text_arguments(whole.messages))
