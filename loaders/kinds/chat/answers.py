"""Where the assistant's turns lie in a rendered conversation.

Generation tags say so, but most templates have none. Then the conversation is rendered again with a
placeholder for each answer: what is the same in both texts is no answer. That holds also for templates
that trim an answer, drop its reasoning, or write it as a tool call. An answer reaches back to the end of
the generation prompt, and on through the end mark: it is what the model has to write.
"""

from __future__ import annotations

import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import accumulate, takewhile
from os.path import commonprefix

from loaders.kinds.chat.template import TAG, Template, TemplateError
from loaders.kinds.chat.turns import Chat

Span = tuple[int, int]

_ANSWER, _ASKED = "\ud801", "\ud802"
_STAND_IN, _QUESTION = {"role": "assistant", "content": _ANSWER}, {"role": "user", "content": _ASKED}
_PIECE = re.compile(r"\s*(?:<[^<>\s]*>|\[[^][\s]*\]|[^\s<[]+|\S)")


@dataclass(frozen=True)
class Marks:
    """What a template writes around an answer, found by trying it on a made-up conversation."""

    prompt: str = ""
    #: After an answer that another turn follows, and after the last.
    end: str = ""
    last_end: str = ""
    #: The whole of that conversation.
    sample: str = ""
    #: For each order of roles met so far, the text around the contents of its turns.
    frames: dict[tuple[str, ...], list[str]] = field(default_factory=dict)

    @classmethod
    def of(cls, template: Template) -> Marks:
        def render(*turns: dict[str, str], prompt: bool = False) -> str:
            return template.render(Chat(list(turns)), prompt).replace(TAG, "")

        sample = render(_QUESTION, _STAND_IN, _QUESTION, _STAND_IN)
        if sample.count(_ANSWER) < 2:
            raise TemplateError("It leaves out the content of the assistant's turns.")
        prompt = ""
        with suppress(TemplateError):
            prompted = render(_QUESTION, prompt=True)
            prompt = prompted[_shared(prompted, render(_QUESTION)) : _shared(prompted, sample)]
        between, last = sample.split(_ANSWER)[1], sample.rpartition(_ANSWER)[2]
        if (eos := template.tokens.get("eos_token")) and eos in last:
            last = last[: last.index(eos) + len(eos)]
        pieces = _PIECE.findall(between.partition(_ASKED)[0])
        end = "".join(
            a
            for a, _ in takewhile(
                lambda pair: pair[0] == pair[1], zip(pieces, _PIECE.findall(last), strict=False)
            )
        )
        if not end and pieces and between.partition(_ASKED)[2].startswith(pieces[0]):
            end = pieces[0]  # It ends the user's turns too, and only the last answer has a mark of its own.
        return cls(prompt, end, last.rstrip(), sample)


def render_with_answers(template: Template, marks: Marks, chat: Chat) -> tuple[str, list[Span]]:
    """The text, and the characters of each answer that carries loss. One with a `weight` of 0 has none."""
    text, answers = template.render(chat), chat.answers
    if TAG in text:
        parts = text.split(TAG)
        edges = list(accumulate(map(len, parts)))
        text, spans = "".join(parts), list(zip(edges[::2], edges[1::2], strict=False))
    else:
        bodies = _as_given(template, marks, chat, text) or _all_at_once(template, chat, text)
        bodies = bodies or [_one(template, chat, text, at) for at in answers]
        spans, done = [], 0
        for at, (start, stop) in zip(answers, bodies, strict=True):
            if marks.prompt and (found := text.rfind(marks.prompt, done, start)) >= 0:
                start = found + len(marks.prompt)
            ends = (marks.last_end, marks.end)[at < len(chat.messages) - 1 :]
            done = stop + next((len(end) for end in ends if text.startswith(end, stop)), 0)
            spans.append((start, done))
    if len(spans) == len(answers):
        spans = [
            span for at, span in zip(answers, spans, strict=True) if chat.messages[at].get("weight") != 0
        ]
    return text, [(start, stop) for start, stop in spans if start < stop]


def _as_given(template: Template, marks: Marks, chat: Chat, text: str) -> list[Span]:
    """Empty unless the text is the turns as they are, in a frame that their roles decide. Most texts are."""
    roles = tuple([message["role"] for message in chat.messages])
    if roles not in marks.frames:
        marks.frames[roles] = []
        with suppress(TemplateError):
            blanks = Chat([{"role": role, "content": _ANSWER} for role in roles])
            marks.frames[roles] = template.render(blanks).split(_ANSWER)
    if len(frame := marks.frames[roles]) != len(roles) + 1:
        return []
    pieces = [""] * (2 * len(roles) + 1)
    pieces[::2], pieces[1::2] = frame, [message.get("content", "") for message in chat.messages]
    if "".join(pieces) != text:
        return []
    edges = list(accumulate(map(len, pieces)))
    return [(edges[2 * at], edges[2 * at + 1]) for at, role in enumerate(roles) if role == "assistant"]


def _all_at_once(template: Template, chat: Chat, text: str) -> list[Span]:
    """Empty if the text around the answers depends on them."""
    around = _around(template, chat, chat.answers)
    if len(around) < 2 or not (text.startswith(around[0]) and text.endswith(around[-1])):
        return []
    spans, start, end = [], len(around[0]), len(text) - len(around[-1])
    for between in around[1:-1]:
        if (stop := text.find(between, start, end)) < 0:
            return []
        spans.append((start, stop))
        start = stop + len(between)
    return [*spans, (start, end)] if start <= end else []


def _one(template: Template, chat: Chat, text: str, at: int) -> Span:
    if around := _around(template, chat, [at]):
        start = _shared(around[0], text)
        return start, max(start, len(text) - _shared(around[1][::-1], text[::-1]))
    # The template insists on the real turn, as some do before a tool's. So it gets the turns up to there.
    before, through = (chat._replace(messages=chat.messages[:stop]) for stop in (at, at + 1))
    start, stop = _shared(template.render(before, True), text), _shared(template.render(through), text)
    return start, len(text[:stop].rstrip())


def _around(template: Template, chat: Chat, places: Sequence[int]) -> list[str]:
    """The text before, between and after the turns at these places. Empty if that cannot be told."""
    messages = list(chat.messages)
    for at in places:
        messages[at] = _STAND_IN
    with suppress(TemplateError):
        parts = template.render(chat._replace(messages=messages)).replace(TAG, "").split(_ANSWER)
        return parts if len(parts) == len(places) + 1 else []
    return []


def _shared(one: str, other: str) -> int:
    """How many characters both begin with."""
    return len(one) if other.startswith(one) else len(commonprefix([one, other]))  # noqa: RUF071
