"""What a template writes around an answer, found by trying it on a made-up conversation."""

from __future__ import annotations

import re
from collections.abc import Mapping
from contextlib import suppress
from itertools import takewhile
from typing import Any, NamedTuple

from loaders.kinds.chat.template import TAG, Template, TemplateError
from loaders.kinds.chat.texts import shared
from loaders.kinds.chat.turns import Chat

_ANSWER, _ASKED = "\ud801", "\ud802"
_STAND_IN, _QUESTION = {"role": "assistant", "content": _ANSWER}, {"role": "user", "content": _ASKED}
_PIECE = re.compile(r"\s*(?:<[^<>\s]*>|\[[^][\s]*\]|[^\s<[]+|\S)")
_UNFINISHED = re.compile(r"(?:<[^<>\s]*|\[/?[A-Z_]*)\Z")


class Marks(NamedTuple):
    #: What the generation prompt and an earlier answer both begin with.
    prompt: str
    #: After an answer that another turn follows, and after the last.
    end: str
    last_end: str
    #: The whole of that conversation.
    sample: str

    @classmethod
    def of(cls, template: Template, settings: Mapping[str, Any] | None = None) -> Marks:
        def render(*turns: dict[str, str], prompt: bool = False) -> str:
            return template.render(Chat(list(turns), settings=settings), prompt).replace(TAG, "")

        sample = render(_QUESTION, _STAND_IN, _QUESTION, _STAND_IN)
        if sample.count(_ANSWER) < 2:
            raise TemplateError("It leaves out the content of the assistant's turns.")
        prompt = ""
        with suppress(TemplateError):
            prompted = render(_QUESTION, prompt=True)
            prompt = prompted[shared_marks(prompted, render(_QUESTION)) : shared_marks(prompted, sample)]
        between, last = sample.split(_ANSWER)[1], sample.rpartition(_ANSWER)[2]
        if (eos := template.tokens.get("eos_token")) and eos in last:
            last = last[: last.index(eos) + len(eos)]
        if last == between.partition(_ASKED)[2]:  # It always ends in the generation prompt.
            opening = _PIECE.findall(sample.partition(_ASKED)[0])
            last = "".join(takewhile(lambda piece: piece not in opening, _PIECE.findall(last))) or last
        pieces = _PIECE.findall(between.partition(_ASKED)[0])
        pairs = zip(pieces, _PIECE.findall(last), strict=False)
        end = "".join(piece for piece, _ in takewhile(lambda pair: pair[0] == pair[1], pairs))
        if not end and pieces and between.partition(_ASKED)[2].startswith(pieces[0]):
            end = pieces[0]  # It ends the user's turns too, and only the last answer has a mark of its own.
        return cls(prompt, end, last.rstrip(), sample)


def shared_marks(one: str, other: str) -> int:
    """As `shared`, but never up to the middle of a mark: <think> and <tool_call> share nothing."""
    count = shared(one, other)
    if count < min(len(one), len(other)) and (begun := _UNFINISHED.search(one, max(count - 60, 0), count)):
        return begun.start()
    return count
