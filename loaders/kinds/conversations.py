"""The turns of a chat that was read, for a person."""

from __future__ import annotations

import json

from loaders.core import Corpus

_SYSTEM_CHARACTERS = 24


def is_chat(corpus: Corpus) -> bool:
    return "messages" in corpus.attributes


def is_inline(template: str) -> bool:
    """Whether the option `template` holds a chat template itself, and not its file's name."""
    return "{{" in template or "{%" in template


def turns(corpus: Corpus, row: int) -> list[tuple[str, str]]:
    """Each turn's role and text, with its reasoning before that and its tool calls after."""
    found = []
    for message in json.loads(corpus.attributes["messages"][row].as_py()):
        calls = message.get("tool_calls")
        parts = (
            message.get("reasoning_content"),
            message.get("content"),
            calls and json.dumps(calls, ensure_ascii=False),
        )
        found.append((message["role"], "\n".join(map(str, filter(None, parts)))))
    return found


def one_line(corpus: Corpus, row: int) -> str:
    """An opening system turn is cut short, since many chats have the same."""
    said = [(role, " ".join(text.split())) for role, text in turns(corpus, row)]
    if said[0][0] == "system" and len(said[0][1]) > _SYSTEM_CHARACTERS:
        said[0] = ("system", said[0][1][:_SYSTEM_CHARACTERS] + "…")
    return " ".join(f"[{role}] {text}" for role, text in said)
