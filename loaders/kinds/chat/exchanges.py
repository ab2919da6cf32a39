"""Items of a conversation that hold both what the user says and the answer."""

from __future__ import annotations

import re
from collections.abc import Collection, Sequence
from itertools import product
from typing import Any

from loaders.kinds.chat.message import REASONING, WEIGHTS, text_of

#: The names of a question and of its answer.
PAIRS = (
    ("instruction", "output"),
    ("instruction", "response"),
    ("prompt", "completion"),
    ("prompt", "response"),
)
#: As columns these could as well be any table, so they count only if the user says that it is chat.
LOOSE_PAIRS = (
    ("question", "answer"),
    ("query", "response"),
    ("input", "output"),
    ("user", "assistant"),
    ("question", "response"),
)
#: The keys of an exchange, if it is no pair of texts.
EXCHANGES = (
    *PAIRS,
    *LOOSE_PAIRS,
    *product(("user", "human"), ("assistant", "bot", "gpt", "ai", "chatbot", "moss", "response", "agent")),
    *product(("instruction", "prompt", "question", "query", "input"), ("answer", "response", "output")),
)
#: The names of a system prompt.
SYSTEMS = ("system", "system_prompt", "meta_instruction")

#: MOSS's steps between a question and its answer. One that was not taken says "None".
_THOUGHTS, _COMMANDS, _RESULTS = _STEPS = ("inner thoughts", "commands", "tool responses")
#: MOSS's files hold its own template's marks around each text.
_MARKED = re.compile(r"<\|[\w ]+\|>:\s*(.*?)\s*<eo[a-z]>\s*", re.DOTALL)
_NUMBERED = re.compile(r"(?:turn|round)[-_ ]?([0-9]{1,9})", re.IGNORECASE)


def exchange_keys(keys: Collection[str]) -> tuple[str, str] | None:
    """Those of the question and of the answer, among an object's keys in lower case."""
    if "role" in keys or "from" in keys:
        return None
    return next((pair for pair in EXCHANGES if pair[0] in keys and pair[1] in keys), None)


def exchange_of(item: Any) -> tuple[Any, ...] | None:
    """What the user and the assistant say, if an item of a list holds both."""
    if isinstance(item, dict):
        said = _lowered(item)
        return (said[pair[0]], said[pair[1]]) if (pair := exchange_keys(said)) else None
    is_pair = isinstance(item, list | tuple) and len(item) == 2
    # A role with its text is one turn.
    return tuple(item) if is_pair and str(item[0]).lower() not in ("user", "human", "system") else None


def read_keys(item: dict[str, Any]) -> set[str]:
    """Those keys of an exchange, in lower case, that `Exchange` reads."""
    said = _lowered(item)
    asking, answer = exchange_keys(said) or ("", "")
    reasoning = [key for key in (*REASONING, _THOUGHTS) if _unmarked_step(said.get(key))][:1]
    idle = [key for key in _STEPS if not _unmarked_step(said.get(key))]
    return {*SYSTEMS, *_asking_keys(asking), answer, *reasoning, *idle, _COMMANDS, _RESULTS, *WEIGHTS}


class Exchange:
    """The parts of an item for which `exchange_of` gives something."""

    def __init__(self, item: Any) -> None:
        said = _lowered(item) if isinstance(item, dict) else {"user": item[0], "assistant": item[1]}
        asking, answer = exchange_keys(said) or ("", "")
        if isinstance(item, dict):
            said = {key: _unmarked(value) for key, value in said.items()}
        self.system = _joined(said, SYSTEMS)
        parts = [key for key in _asking_keys(asking) if said.get(key) not in (None, "", [])]
        self.asked = said[asking] if parts in ([], [asking]) else _joined(said, parts)
        self.answer = said[answer]
        self._said = said

    def completed(self, turns: list[Any]) -> list[Any]:
        """The `turns` of its question and answer, with its reasoning, its use of tools and its weights."""
        said = self._said
        weights = {key: said[key] for key in WEIGHTS if key in said}
        thought = next(filter(None, (_unmarked_step(said.get(key)) for key in (*REASONING, _THOUGHTS))), None)
        steps = [
            {"role": role, "content": text}
            for role, key in (("assistant", _COMMANDS), ("tool", _RESULTS))
            if (text := _unmarked_step(said.get(key)))
        ]
        if not (weights or thought or steps):
            return turns
        if isinstance(self.answer, list):
            raise ValueError("An answer that is a list of turns should hold its own reasoning and weights.")
        first, *others = ({**turn, **weights} for turn in (*steps, turns[-1]))
        return [*turns[:-1], {**first, "reasoning_content": thought} if thought else first, *others]


def numbered_keys(value: Any) -> list[str]:
    """In their order, if an object holds nothing but exchanges under keys such as turn_1."""
    if not isinstance(value, dict):
        return []
    numbers = {key: int(found[1]) for key in value if (found := _NUMBERED.fullmatch(str(key)))}
    if len(numbers) < len(value):
        return []
    return sorted((key for key in value if value[key] is not None), key=numbers.__getitem__)


def _asking_keys(asking: str) -> list[str]:
    return list(dict.fromkeys(("instruction", asking, "input", "context")))


def _joined(said: dict[str, Any], keys: Sequence[str]) -> str:
    texts = (paragraphs(said[key], key) for key in keys if said.get(key) not in (None, "", []))
    return "\n\n".join(dict.fromkeys(texts))


def paragraphs(value: Any, key: str) -> str:
    """A list of texts has a blank line between them."""
    if isinstance(value, list) and all(isinstance(each, str) for each in value):
        return "\n\n".join(value)
    return text_of(value, key)


def _lowered(item: dict[str, Any]) -> dict[str, Any]:
    return {str(key).lower(): value for key, value in item.items()}


def _unmarked(value: Any) -> Any:
    return found[1] if isinstance(value, str) and (found := _MARKED.fullmatch(value)) else value


def _unmarked_step(value: Any) -> Any:
    return None if (text := _unmarked(value)) == "None" else text
