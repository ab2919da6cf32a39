"""Dialogues whose turns have no roles: they name a speaker, or only take turns."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple

from loaders.core.phrases import option, the_option
from loaders.core.spelling import listed, quote
from loaders.formats.written import written_texts

#: The values of the option `assistant` that go by the order of speaking, and not by a name.
PLACES = ("first", "second", "third")

_PREFIXED = re.compile(r"\s*([^\s:：][^:：\n]{0,24}?)\s*(?::(?!//)|：)\s*(.*)", re.DOTALL)
_NUMBERED = re.compile(r"(.*[^\W\d_]{2})[-_ #]{0,2}[0-9]+")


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
    #: With `parts`, an item is two turns: {"usr": {"text": "Hi"}, "sys": {"text": "Hello"}}.
    form: Literal["keys", "named", "pair", "prefixed", "text", "parts"]
    #: For `keys`, in lower case: the key of what is said, and that of who says it.
    text_key: str | None = None
    name_key: str | None = None
    #: By name. Where there are none, the order of speaking decides in each row.
    roles: Mapping[str, str] = field(default_factory=dict, hash=False)
    #: The role of any other name. Without it, such a name is an error.
    others: Literal["user", "assistant"] | None = None
    #: The assistant's place among a row's speakers, or among an item's `parts`, from 0. Without it, a row has
    #: two speakers, and the user begins, or else speaks last before an answer in another column.
    place: int | None = None
    #: The key of an object that has `text_key`, as in {"turn": "driver", "data": {"utterance": "Hi"}}.
    text_under: str | None = None
    #: For `parts`, in lower case: the key of each, and that of the text inside it. A bare text has "".
    parts: Mapping[str, str] = field(default_factory=dict, hash=False)
    #: Whether a name counts without its number, so that operator_1 and operator_2 are operator.
    numbered: bool = False
    #: Whether a cell spells a list of the turn's lines.
    written: bool = False

    def spoken(self, item: Any) -> list[Spoken] | None:
        """The turns in an item of a dialogue. None if it has another form."""
        if self.form == "parts":
            return self._parts(item) if isinstance(item, dict) else None
        if (turn := self._turn(item)) is None:
            return None
        if self.numbered and turn.name:
            turn = turn._replace(name=without_number(turn.name))
        if self.written and (lines := written_texts(turn.text)) is not None:
            turn = turn._replace(text="\n".join(lines))
        return [turn]

    def _parts(self, item: dict[str, Any]) -> list[Spoken] | None:
        """A part that is absent or empty is no turn. The item's other keys go with the assistant's."""
        rest = {key: value for key, value in item.items() if value is not None}
        keys = {str(key).lower(): key for key in rest}
        if keys.keys().isdisjoint(self.parts):
            return None
        texts = {}
        for name in sorted(self.parts, key=lambda name: self.roles.get(name) != "assistant"):
            if name not in keys or not rest[keys[name]]:
                continue
            if not isinstance(part := rest[keys[name]], dict):
                texts[name] = rest.pop(keys[name])
                continue
            inner = next((key for key in part if str(key).lower() == self.parts[name]), None)
            rest[keys[name]] = {key: value for key, value in part.items() if key != inner}
            # An object that has values and no text is a turn that has lost it.
            if part.get(inner) != "" and any(part.values()):
                texts[name] = part.get(inner)
        turns = [Spoken(name, text, {} if at else rest) for at, (name, text) in enumerate(texts.items())]
        return turns if self.place == 0 else turns[::-1]

    def _turn(self, turn: Any) -> Spoken | None:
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

    def with_roles(self, items: list[Any], is_answered: bool = False) -> list[Any]:
        """A conversation that is wholly of another form stays as it is.

        If it `is_answered`, the assistant's next turn lies in another column.
        """
        said = list(map(self.spoken, items))
        if not any(said):
            return items
        if None in said:
            at = said.index(None)
            raise ValueError(f"Turn {at + 1} is not written as the others are: {quote(str(items[at]))}.")
        spoken = [turn for turns in said for turn in turns or ()]
        names = [str(at % 2) if turn.name is None else turn.name for at, turn in enumerate(spoken)]
        roles = self._by_name(names) if self.roles else self._by_order(names, is_answered)
        return [
            {**turn.rest, "role": roles[name], "content": turn.text}
            for name, turn in zip(names, spoken, strict=True)
        ]

    def _by_order(self, names: Sequence[str], is_answered: bool) -> Mapping[str, str]:
        distinct = list(dict.fromkeys(names))
        if self.place is not None:
            return {name: "assistant" if at == self.place else "user" for at, name in enumerate(distinct)}
        if len(distinct) > 2:
            cause = f"This has more than two speakers: {listed(distinct)}."
            example = option("assistant", PLACES[1])
            raise ValueError(f"{cause} Give the assistant's name or place, as in " + example + ".")
        user = names[-1] if is_answered else names[0]
        return {name: "user" if name == user else "assistant" for name in distinct}

    def _by_name(self, names: Sequence[str]) -> Mapping[str, str]:
        if not (unknown := [name for name in dict.fromkeys(names) if name not in self.roles]):
            return self.roles
        # Several people may talk to one assistant.
        are_users = self.others == "user" and "assistant" in map(self.roles.get, names)
        if self.others is None or (len(unknown) > 1 and not are_users):
            cause = f"The role of {listed(list(map(quote, unknown)))} is not known."
            raise ValueError(f"{cause} List the assistant's names in " + the_option("assistant") + ".")
        return {**self.roles, **dict.fromkeys(unknown, self.others)}


def name_of(value: Any) -> str:
    return str(value).strip().lower()


def without_number(name: str) -> str:
    """operator_12 is operator. A code such as s1 stays whole."""
    return found[1] if (found := _NUMBERED.fullmatch(name)) else name
