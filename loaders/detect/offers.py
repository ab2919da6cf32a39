"""Trying a question's answers, so that each offer is a whole reading and no second question follows it."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from itertools import takewhile
from typing import NamedTuple

from loaders.core import DataError, Question
from loaders.core.splits import unnamed_rivals
from loaders.detect.columns import leftover_question
from loaders.detect.samples import noting_files
from loaders.formats.columns import is_prose
from loaders.formats.rows import Table
from loaders.kinds.reading import files_to_train_on
from loaders.kinds.spec import Spec
from loaders.kinds.table.options import NONE

Answer = Mapping[str, str]
#: The questions that were answered on the way to a reading, each with the options that led to it.
Steps = tuple[tuple[Answer, Question], ...]

#: Each trial samples its files again. Past either limit, further answers are offered as they are.
_TRIED_ANSWERS, _TRIED_FILES = 12, 200
_VARIANTS, _MOST_QUESTIONS, _FEW_FILES = 3, 5, 6


class Outcome(NamedTuple):
    """What an answer leads to. There is no spec where the next question has no likeliest answer."""

    spec: Spec | None
    question: Question | None


#: Gives None if the options lead to an error that no option settles.
Follow = Callable[[Answer], Outcome | None]


class _Reading(NamedTuple):
    options: Answer
    spec: Spec | None
    settled: Steps = ()


def with_readings(question: Question, follow: Follow, is_first_sure: bool) -> Question:
    """Without the answers that lead to an error, but for a first one that the spec follows."""
    trials, offers = _Trials(follow), _likeliest_first(question)
    affordable = takewhile(lambda _: trials.files < _TRIED_FILES, offers[:_TRIED_ANSWERS])
    tried = [(answer, trials.complete(answer)) for answer in affordable]
    failed = [answer for answer, reading in tried if reading is None]
    if not (readings := [reading for _, reading in tried if reading]):
        return question
    if question.code == "choose-files":
        # A list of the audio that lies here is likelier to be the corpus than a text beside it.
        readings.sort(key=lambda reading: not (reading.spec and reading.spec.kind == "speech"))
    first, *others = readings
    # Each file is offered once before any is offered again.
    lead = len(others) if question.code == "choose-files" and len(others) <= _FEW_FILES else 1
    whole = [*_with_joined(first), *others[:lead], *trials.variants(first), *others[lead:]]
    following = [each for _, each in first.settled if not _asks_again(each, question)]
    distinct = {frozenset(each.options.items()): each.options for each in whole}
    kept = question.answers[:1] if is_first_sure else []
    return replace(
        question,
        answers=[answer for answer in question.answers if answer in kept or answer not in failed],
        readings=[*distinct.values(), *offers[len(tried) :]],
        following=following,
    )


def _asks_again(later: Question, first: Question) -> bool:
    """As about the columns of a list's items, after those of its row."""
    if "columns" in later.choices and "columns" in first.choices:
        return later.code == first.code
    return later.choices.keys() == first.choices.keys() and later.code != "choose-files"


def _with_joined(reading: _Reading) -> list[_Reading]:
    """Where training would take just one of several files, also the reading that joins them."""
    spec = reading.spec
    if spec is None or spec.split_by or not unnamed_rivals(spec.splits):
        return [reading]
    files = files_to_train_on(spec)
    joined = reading._replace(options={**reading.options, "files": files})
    return [reading, joined] if files.count(",") < _FEW_FILES else [reading]


def outcome_of(error: ValueError) -> Outcome | None:
    """An error that lists columns can be answered as a question can. An encoding is never guessed."""
    if not isinstance(error, DataError):
        return None
    if error.question or "encoding" in error.choices:
        return Outcome(None, error.question)
    if columns := error.choices.get("columns"):
        answers = [{"columns": name} for name in columns]
        return Outcome(None, Question(error.cause, answers, error.code, error.file))
    return None


def later_question(spec: Spec) -> Question | None:
    """What reading would ask on reaching a split that has prose in a column which the first leaves empty."""
    if "columns" not in spec.confirming:
        return None
    for table in (formats[0] for formats in list(spec.splits.values())[1:] if formats):
        if not isinstance(table, Table) or table.known is None or table.nested:
            continue
        with suppress(DataError):
            sample = replace(table, select=None).sample()
            later = (name for name in sample if name not in table.known and spec.columns.get(name) != "field")
            if prose := [name for name in later if is_prose(list(sample[name]))]:
                return leftover_question(prose, table.file.name, spec.confirming)
    return None


def _likeliest_first(question: Question) -> Sequence[Answer]:
    """Whoever is asked for a label mostly wants one."""
    return sorted(question.offers, key=lambda answer: answer == {"label": NONE})


@dataclass
class _Trials:
    follow: Follow
    outcomes: dict[frozenset[tuple[str, str]], Outcome | None] = field(default_factory=dict)
    #: How many files the trials have sampled.
    files: int = 0

    def outcome(self, options: Answer) -> Outcome | None:
        if (key := frozenset(options.items())) not in self.outcomes:
            with noting_files() as met:
                self.outcomes[key] = self.follow(options)
            self.files += len(met)
        return self.outcomes[key]

    def complete(self, options: Answer, settled: Steps = ()) -> _Reading | None:
        """With the likeliest working answer to each question that follows."""
        if (outcome := self.outcome(options)) is None:
            return None
        if outcome.question is None or len(settled) >= _MOST_QUESTIONS:
            return _Reading(options, outcome.spec, settled)
        for further in _answered(options, outcome.question):
            if reading := self.complete(further, (*settled, (options, outcome.question))):
                return reading
        return None

    def variants(self, reading: _Reading) -> list[_Reading]:
        """Those that part from a reading at one of the questions that it settles."""
        found: list[_Reading] = []
        for before, question in reading.settled:
            if self.files >= _TRIED_FILES:
                break
            found += filter(None, map(self.complete, _answered(before, question)))
        return found


def _answered(options: Answer, question: Question) -> Sequence[Answer]:
    """The options with each of the likeliest answers that changes them."""
    every = ({**options, **answer} for answer in _likeliest_first(question))
    return [each for each in every if each != options][: _VARIANTS + 1]
