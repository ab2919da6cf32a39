"""What is wrong with the data, and where."""

from __future__ import annotations

import dataclasses
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

from loaders.core.phrases import join_phrases, option
from loaders.core.spelling import quote, visible

Severity = Literal["error", "warning"]
#: A file, and a line or record number. For parallel text the file is the source side's.
Place = tuple[str, int]
#: A row's texts by column, or those that a correction gives it. `WHOLE_ROW` is the row as its file spells it.
Texts = Mapping[str, str]
WHOLE_ROW = ""

_SPELLED_ANSWERS = 4


def _aside() -> Any:
    return dataclasses.field(default=None, compare=False, repr=False)


class Excerpt(NamedTuple):
    """A passage that two texts share, as one of them spells it, and what stands around it there."""

    before: str
    shared: str
    after: str


class Overlap(NamedTuple):
    """A passage as a row has it `here`, and as a benchmark has it `there`, at `file` and `line`."""

    benchmark: str
    file: str
    line: int
    here: Excerpt
    there: Excerpt


@dataclass(frozen=True, slots=True)
class Finding:
    """One fault at one place.

    An error means that the row cannot be trained on as it is; a warning is a judgement call.
    `file` is relative to the dataset's root, `line` is a line or record number from 1, and
    `position` counts from 0. `text` keeps a row that was rejected and so is in no corpus.
    """

    code: str
    severity: Severity
    message: str
    split: str | None = None
    file: str | None = None
    line: int | None = None
    position: int | None = None
    text: str | None = None
    #: The remedy, if there is one: the text, or the reading, that should stand there.
    suggested: str | None = _aside()
    #: For a doubt: the chance that the row is wrong.
    confidence: float | None = _aside()
    #: The field that it is about, if it is one.
    field: str | None = _aside()
    #: In a few words, what it shares with the findings of its code that can be settled along with it.
    pattern: str | None = _aside()
    #: The rows that it repeats. For a leak: all its copies in the first split that has any.
    twins: Sequence[Place] | None = _aside()
    #: For a suggested reading: how its file spells pinyin, which one row may not show.
    style: Mapping[str, str] | None = _aside()
    #: For a rejected row: its hash as the source has it.
    row_hash: int | None = _aside()
    #: For a fault of many rows: all of them, its own too. Excluding the finding excludes these.
    covers: Sequence[Place] | None = _aside()
    #: For a replaced text: the columns that still hold it, by the file's names and by those of `meta`.
    columns: Sequence[str] | None = _aside()
    #: For shifted lines: how many rows after the first source its translation stands. Before it, if negative.
    shift: int | None = _aside()
    #: For a row that holds a passage of a benchmark: that passage.
    overlap: Overlap | None = dataclasses.field(default=None, compare=False, repr=False)

    @property
    def place(self) -> str:
        """`file:line`, or as much of it as is known, to be shown."""
        return visible(join_phrases(":", (str(part) for part in (self.file, self.line) if part is not None)))

    def __str__(self) -> str:
        """Control characters are written out: warnings and exceptions take this text to a terminal."""
        return self.place + ": " + visible(self.message) if self.place else visible(self.message)


#: Gives the texts that change when a finding's `suggested` is applied to its row's present texts.
Remedy = Callable[[Texts, Finding], Texts]


@dataclass(frozen=True)
class Question:
    """What reading will not guess. Each of `answers` is the options that settle it, as text."""

    text: str
    answers: Sequence[Mapping[str, str]]
    code: str = "choose-format"
    file: str | None = None
    line: int | None = None
    #: The answers with the likeliest first, each with what settles the questions that would follow it.
    readings: Sequence[Mapping[str, str]] = ()
    #: The questions that the likeliest reading settles too.
    following: Sequence[Question] = ()

    @property
    def offers(self) -> Sequence[Mapping[str, str]]:
        """What a user is shown, each once."""
        return list({frozenset(each.items()): each for each in self.readings or self.answers}.values())

    @property
    def choices(self) -> dict[str, list[str]]:
        """The answers by option, and then the other options of the offers."""
        return _by_option(self.answers) | {
            name: list(dict.fromkeys(values))
            for name, values in _by_option(self.readings).items()
            if not any(name in answer for answer in self.answers)
        }

    @property
    def advice(self) -> str:
        """The offers, as they are typed."""
        settings = (
            [option(name, _spelled(value)) for name, value in offer.items()]
            for offer in self.offers[:_SPELLED_ANSWERS]
        )
        ways = [
            first + " with " + join_phrases(" and ", rest) if rest else first for first, *rest in settings
        ]
        more = ", or the like" if self.offers[_SPELLED_ANSWERS:] else ""
        return "Set " + join_phrases(" or ", ways) + f"{more}."

    def __str__(self) -> str:
        return self.text + " " + self.advice

    def error(self, choices: Mapping[str, Sequence[str]] | None = None) -> DataError:
        """With `choices`, the answers are only examples of how those can be combined."""
        cause, file = self.text, self.file
        for each in self.following:
            is_elsewhere = each.file and each.file != file
            cause += (f" And about {each.file}: " if is_elsewhere else " ") + each.text
            file = each.file or file
        choices = {**self.choices, **(choices or {})}
        return DataError(cause, self.file, self.line, self.code, choices, self, self.advice)


def _by_option(answers: Sequence[Mapping[str, str]]) -> dict[str, list[str]]:
    names = dict.fromkeys(name for answer in answers for name in answer)
    return {name: [answer[name] for answer in answers if name in answer] for name in names}


class DataError(ValueError):
    """Data that cannot be read or used. The message names the file, the line and the cause.

    Where an option would settle the matter, `choices` maps it to the values that it could take. Then `cause`
    names no option, and `advice` says how to type one. The app shows controls in place of the advice.
    """

    def __init__(
        self,
        cause: str,
        file: str | None = None,
        line: int | None = None,
        code: str = "unreadable",
        choices: Mapping[str, Sequence[str]] | None = None,
        question: Question | None = None,
        advice: str = "",
    ) -> None:
        super().__init__(cause, file, line, code, choices, question, advice)
        message = cause + " " + advice if advice else cause
        self.finding = Finding(code, "error", message, file=file, line=line)
        self.file, self.line, self.code, self.choices = file, line, code, choices or {}
        self.cause, self.advice, self.question = cause, advice, question

    def __str__(self) -> str:
        return str(self.finding)


def _spelled(value: str) -> str:
    return value if value.isalnum() else quote(value, len(value))


def raise_first_error(findings: Iterable[Finding], advice: str = "") -> None:
    for finding in findings:
        if finding.severity == "error":
            raise DataError(finding.message + advice, finding.file, finding.line, finding.code)
