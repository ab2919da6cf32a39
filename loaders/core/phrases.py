"""Messages that know which options they name, so that the app can name its controls instead."""

from __future__ import annotations

import warnings
from collections.abc import Callable, Iterable, Mapping
from typing import NamedTuple


class Mention(NamedTuple):
    """An option in a message, and its `text` in a terminal."""

    name: str
    value: str | None
    text: str


class Phrase(str):
    """Text that reads, compares and hashes as a terminal shows it.

    `+`, `join_phrases`, `str` and an exception keep its `parts`. An f-string or a method of `str` does not.
    """

    parts: tuple[str | Mention, ...]

    def __new__(cls, *parts: str | Mention) -> Phrase:
        phrase = super().__new__(cls, "".join(p.text if isinstance(p, Mention) else p for p in parts))
        phrase.parts = tuple(each for p in parts for each in (p.parts if isinstance(p, Phrase) else (p,)))
        return phrase

    def __add__(self, other: str) -> Phrase:
        return Phrase(self, other) if isinstance(other, str) else NotImplemented

    def __radd__(self, other: str) -> Phrase:
        return Phrase(other, self) if isinstance(other, str) else NotImplemented

    def __str__(self) -> Phrase:
        """`str(error)` hands on what this returns."""
        return self

    def __reduce__(self) -> tuple[type[Phrase], tuple[str | Mention, ...]]:
        return Phrase, self.parts

    def edited(self, edit: Callable[[str], str]) -> Phrase:
        """With `edit` applied to each piece of text."""

        def changed(mention: Mention) -> Mention:
            return Mention(mention.name, mention.value and edit(mention.value), edit(mention.text))

        return Phrase(*(changed(part) if isinstance(part, Mention) else edit(part) for part in self.parts))

    def labelled(self, labels: Mapping[str, str]) -> str:
        """`max_tokens=8` as `“Budget” (8)`. An option without a label stays as it is."""

        def shown(mention: Mention) -> str:
            if mention.name not in labels:
                return mention.text
            value = "" if mention.value in (None, "True") else f" ({mention.value})"
            return f"“{labels[mention.name]}”{value}"

        return "".join(shown(part) if isinstance(part, Mention) else part for part in self.parts)


def option(name: str, value: object = None, *, text: str | None = None) -> str:
    """Reads as `name` or `name=value`, unless `text` spells it in another way."""
    if value is None:
        return Phrase(Mention(name, None, text or name))
    return Phrase(Mention(name, str(value), text or f"{name}={value}"))


def the_option(name: str, article: str = "the") -> str:
    """Reads as `the option name`, for a name that is also a plain word."""
    return option(name, text=f"{article} option {name}")


def warn(message: str, stacklevel: int) -> None:
    """As `warnings.warn`, with a plain `str`: test runners and loggers serialise no subclass."""
    warnings.warn("".join(message), stacklevel=stacklevel + 1)


def join_phrases(separator: str, texts: Iterable[str]) -> str:
    """As `separator.join(texts)`, which would forget the options."""
    pieces = [piece for text in texts for piece in (separator, text)][1:]
    return Phrase(*pieces) if any(isinstance(piece, Phrase) for piece in pieces) else "".join(pieces)
