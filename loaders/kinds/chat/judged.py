"""Rows whose answers were judged: a chosen and a rejected one, or one with a verdict."""

from __future__ import annotations

import re
from collections.abc import Collection, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from os.path import commonprefix
from typing import Any, NamedTuple

from loaders.core.languages import UNSPACED
from loaders.core.spelling import quote
from loaders.formats.written import WRITTEN_TURNS, written_texts
from loaders.kinds.chat.speakers import Speakers
from loaders.kinds.chat.turns import LISTS, SETTINGS, Chat, arranged, as_list, lowered, to_chat

#: The columns of the better and of the worse answer.
SIDE_COLUMNS = (
    ("chosen", "rejected"),
    ("chosen", "reject"),
    ("chosen_messages", "rejected_messages"),
    ("chosen_response", "rejected_response"),
    ("response_chosen", "response_rejected"),
    ("preferred_output", "non_preferred_output"),
)
#: Those that may hold a pair's prompt, the likeliest first.
PROMPTS = ("prompt", *LISTS, "instruction", "question", "query", "input")
#: Those that say whether a single answer is good.
VERDICTS = ("kto_tag", "label")
WORDS = {"true": True, "false": False, "good": True, "bad": False}
TRUTHS = WORDS | {"1": True, "0": False, "1.0": True, "0.0": False}

#: A conversation as one text, as in Anthropic's data.
_TRANSCRIPT = re.compile(r"\s*Human:.*\n\nAssistant:", re.DOTALL)
_SPEAKER = re.compile(r"(?:\A\s*|\n\n)(Human|Assistant): ?")
_SPEAKERS = {"Human": "user", "Assistant": "assistant"}
_OPENING_ROLES = ("user", "human", "system", "developer")


class Answered(NamedTuple):
    chat: Chat
    #: How many of its last turns the row gives as the answer. None where the prompt is inside it.
    answer_turns: int | None


@dataclass(frozen=True)
class Judged:
    """Which columns hold what, by their names in lower case."""

    #: The prompt and the settings. With a `verdict` they hold the answer too, in any form of chat.
    columns: tuple[str, ...] = ()
    #: The chosen and the rejected answer, or one column that lists both.
    sides: tuple[str, ...] = ()
    verdict: str | None = None

    @classmethod
    def named(cls, columns: Sequence[str]) -> Judged | None:
        """What the names among the option `columns` say."""
        names = [name.strip().lower() for name in columns]
        if sides := side_columns(names):
            return cls(tuple(name for name in names if name not in (*sides, *VERDICTS)), sides)
        if verdict := next((name for name in VERDICTS if name in names), None):
            return cls(tuple(name for name in names if name != verdict), verdict=verdict)
        return None

    @property
    def names(self) -> tuple[str, ...]:
        return (*self.columns, *self.sides, *filter(None, [self.verdict]))

    def is_good(self, source: Mapping[str, Any]) -> bool:
        """The verdict; a pair's first answer is good. A ValueError says that it is neither true nor false."""
        if self.verdict is None:
            return True
        value = lowered(source, [self.verdict]).get(self.verdict)
        if (truth := TRUTHS.get(str(value).strip().lower())) is None:
            given = "is missing" if value in (None, "") else f"is {quote(str(value))}"
            raise ValueError(f"{self.verdict} should be true or false, but {given}.")
        return truth

    def chats(self, source: Mapping[str, Any], speakers: Speakers | None = None) -> list[Answered]:
        """One for each answer, the chosen first. A ValueError says why the row is none."""
        row = lowered(source, self.names)
        settings = {name: row.get(name) for name in self.columns if name in SETTINGS}
        said = [name for name in self.columns if name not in SETTINGS]
        if not self.sides:
            own = arranged(row, said)
            answer = written_turns(own.get("completion"))
            return [
                Answered(
                    to_chat({**own, **settings}, speakers), len(answer) if isinstance(answer, list) else 1
                )
            ]
        history = row.get("history") if "history" in said else None
        given = {name: row.get(name) for name in said if name != "history"}
        if isinstance(request := given.get("input"), dict) and "messages" in request:
            # OpenAI keeps the turns and the tools in one object.
            given["input"], settings["tools"] = request["messages"], request.get("tools")
        prompt, answers = _prompt(given), self._answers(row)
        if not said and all(isinstance(each, str) and not _TRANSCRIPT.match(each) for each in answers):
            prompt, answers = _shared_start(*answers)
        return [_answered(prompt, answer, {**settings, "history": history}) for answer in answers]

    def _answers(self, row: Mapping[str, Any]) -> list[Any]:
        if lacking := next((name for name in self.sides if row.get(name) in (None, [])), None):
            raise ValueError(f"The row has no {lacking}.")
        if len(self.sides) == 2:
            return [written_turns(row[name]) for name in self.sides]
        if not is_ranked(both := row[self.sides[0]]):
            raise ValueError(f"{self.sides[0]} should list two answers, not {quote(str(both))}.")
        return written_texts(both) or []


def is_called_bad(row: Mapping[str, Any]) -> bool:
    """For a row among plain chats, as where one file was joined to another. A 0 could be a class."""
    said = (value for name, value in row.items() if name.strip().lower() in VERDICTS)
    return any(WORDS.get(str(value).strip().lower()) is False for value in said)


def side_columns(names: Collection[str]) -> tuple[str, ...]:
    return next((sides for sides in SIDE_COLUMNS if all(name in names for name in sides)), ())


def is_ranked(value: Any) -> bool:
    """Whether it lists two answers, of which the first is taken to be the better."""
    return len(written_texts(value) or ()) == 2


def written_turns(value: Any) -> Any:
    """A list of turns, also for one turn and for a cell that spells some. Anything else stays as it is."""
    if isinstance(value, dict):
        return value if "messages" in value else [value]
    if isinstance(value, str) and value.startswith(("[", "{")):
        listed = value if value.startswith("[") else f"[{value}]"
        with suppress(ValueError):
            # An answer may well be other JSON.
            if WRITTEN_TURNS.match(listed) and all(map(_is_turn, turns := as_list(listed, "A cell"))):
                return turns
    return value


def _is_turn(value: Any) -> bool:
    keys = {str(key).lower() for key in value} if isinstance(value, dict) else set()
    return bool(keys & {"role", "from"} and keys & {"content", "value", "tool_calls"})


def _prompt(given: Mapping[str, Any]) -> str | list[Any]:
    """Several texts are joined by a blank line, as Alpaca's instruction and input are."""
    parts = {name: written_turns(value) for name, value in given.items() if value not in (None, "")}
    if len(parts) == 1 and isinstance(turns := next(iter(parts.values())), list):
        return turns
    for name, part in parts.items():
        if type(part) not in (str, int, float) or name in LISTS:
            wanted = "a list of turns" if name in LISTS and len(parts) == 1 else "nothing but text"
            raise ValueError(f"{name} should hold {wanted}, not {quote(str(part))}.")
    return "\n\n".join(map(str, parts.values()))


def _shared_start(chosen: str, rejected: str) -> tuple[str, list[Any]]:
    """The words that two texts begin with, and what is left of each. Both keep at least one."""
    end = len(commonprefix([chosen.rstrip()[:-1], rejected.rstrip()[:-1]]))  # noqa: RUF071
    while end and not chosen[end - 1].isspace() and not UNSPACED.match(chosen[end - 1]):
        end -= 1
    return chosen[:end].rstrip(), [chosen[end:], rejected[end:]]


def _transcript_turns(text: str) -> list[Any]:
    parts = _SPEAKER.split(text)[1:]
    return [
        {"role": _SPEAKERS[who], "content": said} for who, said in zip(parts[::2], parts[1::2], strict=True)
    ]


def _answered(prompt: str | list[Any], answer: Any, settings: Mapping[str, Any]) -> Answered:
    if isinstance(answer, str) and not prompt and _TRANSCRIPT.match(answer):
        answer = _transcript_turns(answer)
    elif isinstance(prompt, str) and _TRANSCRIPT.match(prompt) and prompt.rstrip().endswith("Assistant:"):
        prompt = _transcript_turns(prompt)[:-1]
        answer = answer.removeprefix(" ") if isinstance(answer, str) else answer
    if not isinstance(answer, list):
        answer = [{"role": "assistant", "content": answer}]
    if _holds_prompt(answer, prompt):
        return Answered(to_chat({**settings, "messages": answer}), None)
    return Answered(to_chat({**settings, "prompt": prompt, "completion": answer}), len(answer))


def _holds_prompt(turns: list[Any], prompt: str | list[Any]) -> bool:
    """Whether these are a whole conversation, which the `prompt` at most repeats."""
    if not _is_turn(turns[0]) or _spoken(turns[0])[0] not in _OPENING_ROLES:
        return False
    said = [_spoken(turn) for turn in turns if _is_turn(turn)]
    if isinstance(prompt, str):
        return any(prompt.strip() in text for _, text in said)
    return all(map(_is_turn, prompt)) and list(map(_spoken, prompt)) == said[: len(prompt)]


def _spoken(turn: Mapping[str, Any]) -> tuple[str, str]:
    own = {str(key).lower(): value for key, value in turn.items()}
    return str(own.get("role") or own.get("from")).lower(), str(own.get("content") or own.get("value") or "")
