"""Tool calls in the one shape that Transformers documents, from whichever form a row has them in."""

from __future__ import annotations

import json
import re
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from typing import Any

from loaders.core.spelling import quote

Message = dict[str, Any]

_THOUGHT = re.compile(r"\s*<think>(.*?)</think>\s*", re.DOTALL)
#: Mistral's templates take no other.
_ID = re.compile("[A-Za-z0-9]{9}")


class Spelled(dict[str, Any]):
    """Arguments that the row gave as JSON text, which some templates need."""

    text: str


def parsed(value: Any) -> Any:
    """An object or a list, if the value is one as JSON text. `datasets` stores mixed objects so."""
    if isinstance(value, str) and value.lstrip()[:1] in ("{", "["):
        with suppress(ValueError, RecursionError):
            return json.loads(value)
    return value


def as_calls(value: Any, number: int) -> list[Message]:
    """From `tool_calls`, or from the one call or several of a `function_call`."""
    calls = parsed(value)
    return [_call(parsed(call), number) for call in (calls if isinstance(calls, list) else [calls])]


def from_sharegpt(said: Any, number: int) -> Message:
    """The keys of an assistant's turn for ShareGPT's `function_call`, whose text is the call as JSON."""
    if isinstance(said, str) and (thought := _THOUGHT.match(said)):
        return from_sharegpt(said[thought.end() :], number) | {"reasoning_content": thought[1].strip()}
    calls = [_with_text(call) for call in as_calls(said, number)]
    return {"content": "", "tool_calls": calls}


def _call(call: Any, number: int) -> Message:
    is_bare = isinstance(call, dict) and call.get("function") is None
    function = call if is_bare or not isinstance(call, dict) else parsed(call["function"])
    if not isinstance(function, dict) or not isinstance(function.get("name"), str):
        raise ValueError(
            f"Turn {number} should call a tool by its name and arguments, not {quote(str(call))}."
        )
    given = function.get("arguments", function.get("parameters") if is_bare else None)
    if isinstance(given, str) and given.startswith('"{'):  # It was encoded twice.
        with suppress(ValueError):
            given = json.loads(given)
    arguments = {} if given in (None, "") else parsed(given)
    if isinstance(given, str) and given and isinstance(arguments, dict):
        arguments = Spelled(arguments)
        arguments.text = given
    if not is_bare:
        own = {key: value for key, value in call.items() if value is not None}
        return own | {"function": {**function, "arguments": arguments}}
    named = {"id": call["id"]} if call.get("id") is not None else {}
    return {**named, "type": "function", "function": {"name": function["name"], "arguments": arguments}}


def _with_text(call: Message) -> Message:
    """Its arguments were JSON in the row, if only as a part of a longer text."""
    if type(arguments := call["function"]["arguments"]) is dict:
        call["function"]["arguments"] = spelled = Spelled(arguments)
        spelled.text = json.dumps(arguments, ensure_ascii=False)
    return call


def wrapped(tools: Iterable[Any]) -> list[Any]:
    """ShareGPT and OpenAI's older form list the functions bare."""
    return [
        {"type": "function", "function": tool}
        if isinstance(tool, dict) and "name" in tool and "function" not in tool
        else tool
        for tool in tools
    ]


def name_results(messages: Sequence[Message]) -> None:
    """Give each tool's result the name of the call that it answers, where it has none."""
    waiting: list[Message] = []
    for message in messages:
        if message["role"] != "tool":
            waiting = list(message.get("tool_calls", ()))
        elif waiting:
            message.setdefault("name", waiting.pop(0)["function"]["name"])


def is_padded(tools: Any) -> bool:
    """Whether a tool has a null for a parameter: a table gave each row the keys of all others."""
    if isinstance(tools, list):
        return any(map(is_padded, tools))
    if not isinstance(tools, dict):
        return False
    properties = tools.get("properties")
    return (
        None in properties.values() if isinstance(properties, dict) else any(map(is_padded, tools.values()))
    )


def completed(messages: Sequence[Message]) -> list[Message]:
    """With what strict templates insist on: a content beside each call, and ids that tie results to calls."""
    done, ids, waiting, count = [], dict[Any, str](), list[str](), 0
    for message in messages:
        if "tool_calls" in message:
            calls, waiting = [], []
            for call in message["tool_calls"]:
                old, count = str(call.get("id")), count + 1
                waiting.append(
                    ids.setdefault(
                        old if "id" in call else count, old if _ID.fullmatch(old) else f"call{count:05}"
                    )
                )
                calls.append({"type": "function", **call, "id": waiting[-1]})
            message = {"content": "", **message, "tool_calls": calls}
        elif message["role"] == "tool" and (
            own := ids.get(message.get("tool_call_id")) or next(iter(waiting), None)
        ):
            waiting = [each for each in waiting if each != own] or [own]
            message = {**message, "tool_call_id": own}
        done.append(dict(message))
    name_results(done)
    return done


def with_text_arguments(messages: Sequence[Message]) -> list[Message]:
    """For templates that join the arguments to other text."""

    def as_text(call: Mapping[str, Any]) -> Message:
        arguments = call["function"]["arguments"]
        if not isinstance(arguments, str):
            arguments = (
                arguments.text
                if isinstance(arguments, Spelled)
                else json.dumps(arguments, ensure_ascii=False)
            )
        return {**call, "function": {**call["function"], "arguments": arguments}}

    return [
        {**m, "tool_calls": list(map(as_text, m["tool_calls"]))} if "tool_calls" in m else m for m in messages
    ]


def shows_python(messages: Sequence[Message], text: str) -> bool:
    """Whether a template has written as Python spells it what the row gave as JSON."""
    arguments = (
        call["function"]["arguments"] for message in messages for call in message.get("tool_calls", ())
    )
    return any(isinstance(each, Spelled) and each and repr(each) in text for each in arguments)
