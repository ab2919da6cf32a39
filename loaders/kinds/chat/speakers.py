"""Dialogues whose turns have no roles: they name a speaker, or only take turns."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple

from loaders.core.phrases import the_option
from loaders.core.spelling import listed, quote

#: The values of the option `assistant` that go by the order of speaking, and not by a name.
FIRST, SECOND = "first", "second"

_PREFIXED = re.compile(r"\s*([^\s:：][^:：\n]{0,24}?)\s*(?::(?!//)|：)\s*(.*)", re.DOTALL)


class Spoken(NamedTuple):
    #: In lower case. None where turns have no names.
    name: str | None
    text: Any
    #: The turn's other keys.
    rest: Mapping[str, Any]


@dataclass(frozen=True)
class Speakers:
    """How a corpus writes its turns, and who has which role."""

    #: {"speaker": "Ann", "text": "Hi"}, {"Ann": "Hi"}, ["Ann", "Hi"], "Ann: Hi" or "Hi".
    form: Literal["keys", "named", "pair", "prefixed", "text"]
    #: For `keys`, in lower case: the key of what is said, and that of who says it.
    text_key: str | None = None
    name_key: str | None = None
    #: By name. Where there are none, the order of speaking decides in each row.
    roles: Mapping[str, str] = field(default_factory=dict, hash=False)
    #: The role of any other name. Without it, such a name is an error.
    others: Literal["user", "assistant"] | None = None
    assistant_opens: bool = False
    #: The key of an object that has `text_key`, as in {"turn": "driver", "data": {"utterance": "Hi"}}.
    text_under: str | None = None

    def spoken(self, turn: Any) -> Spoken | None:
        """None if the turn has another form."""
        if isinstance(turn, str):
            if self.form == "prefixed" and (found := _PREFIXED.fullmatch(turn)):
                return Spoken(name_of(found[1]), found[2], {})
            return Spoken(None, turn, {}) if self.form == "text" else None
        if isinstance(turn, list):
            return Spoken(name_of(turn[0]), turn[1], {}) if self.form == "pair" and len(turn) == 2 else None
        if not isinstance(turn, dict):
            return None
        rest = {key: value for key, value in turn.items() if value is not None}
        if self.form == "named" and len(rest) == 1:
            ((name, text),) = rest.items()
            return Spoken(name_of(name), text, {})
        keys = {str(key).lower(): key for key in rest}
        holder = rest
        if self.text_under:
            if not isinstance(inner := rest.get(keys.get(self.text_under)), dict):
                return None
            holder = rest[keys[self.text_under]] = dict(inner)
        text_keys = {str(key).lower(): key for key, value in holder.items() if value is not None}
        if self.text_key not in text_keys or (self.name_key and self.name_key not in keys):
            return None
        if self.name_key is None and not keys.keys().isdisjoint(("role", "from")):
            return None
        text = holder.pop(text_keys[self.text_key])
        return Spoken(name_of(rest.pop(keys[self.name_key])) if self.name_key else None, text, rest)

    def with_roles(self, turns: list[Any]) -> list[Any]:
        """A conversation that is wholly of another form stays as it is."""
        said = list(map(self.spoken, turns))
        if not any(said):
            return turns
        if None in said:
            at = said.index(None)
            raise ValueError(f"Turn {at + 1} is not written as the others are: {quote(str(turns[at]))}.")
        spoken = list(filter(None, said))
        names = [str(at % 2) if turn.name is None else turn.name for at, turn in enumerate(spoken)]
        roles = self._roles(list(dict.fromkeys(names)))
        return [
            {**turn.rest, "role": roles[name], "content": turn.text}
            for name, turn in zip(names, spoken, strict=True)
        ]

    def _roles(self, names: Sequence[str]) -> Mapping[str, str]:
        if not self.roles:
            if len(names) > 2:
                cause = f"A chat has two speakers, but this has {listed(names)}."
                raise ValueError(f"{cause} Name the assistant with " + the_option("assistant") + ".")
            order = ("assistant", "user") if self.assistant_opens else ("user", "assistant")
            return dict(zip(names, order, strict=False))
        if not (unknown := [name for name in names if name not in self.roles]):
            return self.roles
        # Several people may talk to one assistant.
        are_users = self.others == "user" and "assistant" in map(self.roles.get, names)
        if self.others is None or (len(unknown) > 1 and not are_users):
            cause = f"The role of {listed(list(map(quote, unknown)))} is not known."
            raise ValueError(f"{cause} List the assistant's names in " + the_option("assistant") + ".")
        return {**self.roles, **dict.fromkeys(unknown, self.others)}


def name_of(value: Any) -> str:
    return str(value).strip().lower()
