"""One turn, however its row spells it, as the message that a template takes."""

from __future__ import annotations

import json
from collections.abc import Collection
from typing import Any

from loaders.core.spelling import quote
from loaders.kinds.chat.calls import Message, as_calls, from_sharegpt, parsed

ROLES = dict.fromkeys(("assistant", "gpt", "chatgpt", "bot", "model", "function_call"), "assistant")
ROLES |= {"human": "user", "observation": "tool", "function": "tool"}
SYSTEM_ROLES = ("system", "developer")

#: Any of these, if it is 0 or false, takes the loss from a turn.
WEIGHTS = ("weight", "loss_weight", "loss", "train", "training", "output_with_loss")
REASONING = ("reasoning_content", "thinking", "reasoning")
_OFF, _ON = ("0", "0.0", "false"), ("1", "1.0", "true")
_TEXT_PARTS, _THOUGHT_PARTS = ("text", "input_text", "output_text"), ("reasoning", "thinking")
_CALL_PARTS = ("tool_call",)
_ROLE_KEYS, _CONTENT_KEYS = ("role", "from"), ("content", "value")
_SPELLINGS = (*_ROLE_KEYS, *_CONTENT_KEYS)


def is_plain(turn: Any) -> bool:
    """Most turns need nothing done to them."""
    return (
        isinstance(turn, dict)
        and len(turn) == 2
        and turn.get("role") in ("system", "user", "assistant")
        and type(turn.get("content")) is str
    )


def as_message(turn: Any, number: int) -> Message:
    if is_plain(turn):
        return dict(turn)
    if not isinstance(turn := parsed(turn), dict):
        raise ValueError(
            f"Turn {number} should be an object with a role and content, not {quote(str(turn))}."
        )
    given = {
        key.lower() if str(key).lower() in _SPELLINGS else key: v for key, v in turn.items() if v is not None
    }
    message = {key: value for key, value in given.items() if key not in _SPELLINGS}
    role, content = given.get("role", given.get("from")), given.get("content", given.get("value"))
    if not isinstance(role, str):
        raise ValueError(f"Turn {number} has no role.")
    role = role.strip().lower()
    message["role"] = ROLES.get(role, role)
    if any(str(message.get(key)).strip().lower() in _OFF for key in WEIGHTS):
        message["weight"] = 0
    if isinstance(content, list) and all(isinstance(line, str) for line in content):
        content = "\n".join(content)
    elif isinstance(content, list):
        thoughts, called = (
            [_said(part, types) for part in content] for types in (_THOUGHT_PARTS, _CALL_PARTS)
        )
        content = [
            part for part, *other in zip(content, thoughts, called, strict=True) if other == [None, None]
        ]
        found = {
            "reasoning_content": "".join(filter(None, thoughts)),
            "tool_calls": list(filter(None, called)),
        }
        message |= {key: value for key, value in found.items() if value}
    calls = message.pop("function_call", None)
    if calls := message.pop("tool_calls", None) or calls:
        message["tool_calls"] = as_calls(calls, number)
    if (
        content is None
        and not calls
        and not (message["role"] == "assistant" and {"content", "value"} & set(turn))
    ):
        raise ValueError(f"Turn {number} has no content.")
    if role == "function_call":
        message |= from_sharegpt(content, number)
    elif message["role"] == "tool" and isinstance(content, dict):
        message["content"] = json.dumps(content, ensure_ascii=False)
    elif content is not None or not calls:
        message["content"] = text_of(content if content is not None else "", f"Turn {number}")
    if thought := next(filter(None, map(message.get, REASONING)), None):
        # Templates differ in which name they read.
        message = {"thinking": thought, **message, "reasoning_content": thought}
    return message


def turn_keys(turn: dict[str, Any]) -> tuple[str, set[str]]:
    """The key of a turn's content, and all the keys that `as_message` reads."""
    spelled = {str(key).lower(): key for key, value in turn.items() if value is not None}
    role, content = (spelled.get(one, spelled.get(other, "")) for one, other in (_ROLE_KEYS, _CONTENT_KEYS))
    keys = {role, content, "tool_calls" if turn.get("tool_calls") else "function_call", "tool_call_id"}
    keys.update(key for key in WEIGHTS if str(turn.get(key)).strip().lower() in (*_OFF, *_ON))
    thought = next(filter(None, map(turn.get, REASONING)), None)
    keys.update(key for key in REASONING if turn.get(key) == thought)
    if str(turn.get(role)).strip().lower() in ("tool", "function", "observation", "ipython"):
        keys.add("name")
    return content, keys


def part_keys(part: dict[str, Any]) -> set[str]:
    """Those that are read of a part of a content."""
    own = (key for key in ("text", "value", str(part.get("type"))) if isinstance(part.get(key), str))
    return {"type", next(own, "")}


def text_of(content: Any, what: str) -> str:
    """A list of parts is joined, if they are all text."""
    if isinstance(content, str) or type(content) in (int, float):
        return str(content)
    if not isinstance(content, list):
        raise ValueError(f"{what} should hold nothing but text, not {quote(str(content))}.")
    texts = [_said(part, _TEXT_PARTS) for part in content]
    if None in texts:
        raise ValueError(
            f"{what} should hold nothing but text, not {quote(str(content[texts.index(None)]))}."
        )
    return "".join(filter(None, texts))


def _said(part: Any, types: Collection[str]) -> str | None:
    """The text of a part of a content, if it has one of these types."""
    if not isinstance(part, dict) or (own := part.get("type") or "text") not in types:
        return None
    return next((part[key] for key in ("text", "value", own) if isinstance(part.get(key), str)), None)
