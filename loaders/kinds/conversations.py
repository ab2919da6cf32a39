"""The turns of a chat that was read, for a person."""

from __future__ import annotations

import json
from collections.abc import Mapping
from typing import Any

from loaders.core import Corpus
from loaders.core.sides import PAIRED_INPUTS, SIDES, is_paired

#: The key of a turn that only one side of a pair has. Its value names the side.
SIDE = "_side"

_SYSTEM_CHARACTERS = 24


def is_chat(corpus: Corpus) -> bool:
    return "messages" in corpus.attributes


def is_inline(template: str) -> bool:
    """Whether the option `template` holds a chat template itself, and not its file's name."""
    return "{{" in template or "{%" in template


def holds_preferences(corpus: Corpus) -> bool:
    """Whether some of its answers are there to be trained against."""
    return is_paired(corpus.fields) or (is_chat(corpus) and corpus.label is not None)


def turns(corpus: Corpus, row: int) -> list[tuple[str, str]]:
    """Each turn's role and text, with its reasoning before that and its tool calls after.

    A pair has the turns that its sides share, then those of the chosen side, then those of the rejected.
    """
    return parse_turns(corpus.attributes["messages"][row].as_py())


def parse_turns(messages: str) -> list[tuple[str, str]]:
    """As `turns`, from a row's value of the attribute `messages`."""
    return [(message["role"], _text(message)) for message in json.loads(messages)]


def turns_by_side(corpus: Corpus, row: int) -> dict[str | None, list[tuple[str, str]]]:
    """The `turns` that only one side of a pair has, and under None the others."""
    found: dict[str | None, list[tuple[str, str]]] = {None: []}
    for message in _messages(corpus, row):
        found.setdefault(message.get(SIDE), []).append((message["role"], _text(message)))
    return found


def titled_turns(corpus: Corpus, row: int) -> list[tuple[str, str]]:
    """As `turns`, but the answers of a pair go by their sides."""
    return [
        (side if side and role == "assistant" else role, text)
        for side, own in turns_by_side(corpus, row).items()
        for role, text in own
    ]


def one_line(corpus: Corpus, row: int, field: str | None = None) -> str:
    """An opening system turn is cut short, since many chats have the same.

    A `field` of a pair has only its own part: the first up to the rejected answer, and the second that.
    """
    said = [(role, " ".join(text.split())) for role, text in titled_turns(corpus, row)]
    if said[0][0] == "system" and len(said[0][1]) > _SYSTEM_CHARACTERS:
        said[0] = ("system", said[0][1][:_SYSTEM_CHARACTERS] + "…")
    if field in PAIRED_INPUTS:
        rejected = len(turns_by_side(corpus, row)[SIDES[1]])
        said = said[:-rejected] if field == PAIRED_INPUTS[0] else said[-rejected:]
    return " ".join(f"[{role}] {text}" for role, text in said)


def _messages(corpus: Corpus, row: int) -> list[dict[str, Any]]:
    return list(json.loads(corpus.attributes["messages"][row].as_py()))


def _text(message: Mapping[str, Any]) -> str:
    calls = (json.dumps(call["function"], ensure_ascii=False) for call in message.get("tool_calls") or ())
    parts = message.get("reasoning_content"), message.get("content"), *calls
    return "\n".join(map(str, filter(None, parts)))
