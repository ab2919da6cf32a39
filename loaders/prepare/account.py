"""The closing account of preparing a corpus: rows in = rows out + rows left out, each with a reason."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from pathlib import Path

from loaders.core import DataError, Finding, Ledger
from loaders.core.arrays import BoolArray
from loaders.core.spelling import count_of
from loaders.formats.rows import Rows
from loaders.io.output import Output

#: For each reason, the places of this many rows are remembered. All rows are counted.
PLACES_KEPT = 1000

BLANK = "blank line"
EXCLUDED = "excluded by the review"
UNDECODABLE = "not valid UTF-8"


@dataclass(frozen=True)
class LeftOut:
    """One row that is not in the output. `line` is None where the row is a whole file."""

    reason: str
    file: str
    line: int | None = None
    detail: str = ""

    def __str__(self) -> str:
        place = self.file if self.line is None else f"{self.file}:{self.line}"
        return f"{place}: {self.detail}" if self.detail else place


@dataclass(frozen=True)
class Account:
    """What a preparation wrote, and what became of every row."""

    folder: Path
    #: The files of the corpus, relative to `folder`.
    files: tuple[str, ...]
    #: For each split: rows `read`, `used`, and `dropped` by reason.
    splits: Mapping[str, Ledger]
    #: The first rows that were left out for each reason.
    places: tuple[LeftOut, ...] = ()
    #: What was assumed, reused or converted, in sentences.
    notes: tuple[str, ...] = ()
    #: How many rows the review corrects.
    corrected: int = 0

    @property
    def rows_in(self) -> int:
        return sum(ledger.read for ledger in self.splits.values())

    @property
    def rows_out(self) -> int:
        return sum(ledger.used for ledger in self.splits.values())

    @property
    def left_out(self) -> dict[str, int]:
        """How many rows were left out, by reason."""
        return dict(sum((Counter(ledger.dropped) for ledger in self.splits.values()), Counter[str]()))

    def __str__(self) -> str:
        reasons = ", ".join(f"{reason}: {count:,}" for reason, count in self.left_out.items())
        left_out = f"{self.rows_in - self.rows_out:,} left out" + (f" ({reasons})" if reasons else "")
        return f"{count_of(self.rows_in, 'row')} in, {self.rows_out:,} out, {left_out}."


@dataclass
class Tally:
    """The running account of one split. A task returns its own, and the caller adds them up in order."""

    used: int = 0
    dropped: Counter[str] = field(default_factory=Counter)
    places: list[LeftOut] = field(default_factory=list)
    #: How many lines were kept with an invisible character in them, and the first of those.
    invisible: int = 0
    first_invisible: Finding | None = None

    @property
    def read(self) -> int:
        return self.used + self.dropped.total()

    def leave_out(self, reason: str, file: str, line: int | None = None, detail: str = "") -> None:
        self.dropped[reason] += 1
        if self.dropped[reason] <= PLACES_KEPT:
            self.places.append(LeftOut(reason, file, line, detail))

    def leave_out_lines(self, reason: str, lines: Rows, mask: BoolArray) -> None:
        """Leave out the lines in `mask`, unless they are left out already."""
        for line in lines.numbers[mask & lines.alive].tolist():
            self.leave_out(reason, lines.file, line)
        lines.drop(mask, reason)

    def leave_out_rejected(self, lines: Rows) -> None:
        """Count the lines that could not be decoded."""
        for line in lines.numbers[~lines.alive].tolist():
            self.leave_out(UNDECODABLE, lines.file, line)

    def note_invisible(self, lines: Rows) -> None:
        """Once text is ids, a check can no longer point at such characters, so the account does."""
        found = [finding for finding in lines.findings if finding.code == "invisible-character"]
        self.add(Tally(invisible=len(found), first_invisible=next(iter(found), None)))

    def add(self, other: Tally) -> None:
        self.used += other.used
        self.invisible += other.invisible
        self.first_invisible = self.first_invisible or other.first_invisible
        for place in other.places:
            self.leave_out(place.reason, place.file, place.line, place.detail)
        self.dropped += other.dropped - Counter(place.reason for place in other.places)


def close_account(
    output: Output,
    tallies: Mapping[str, Tally],
    remarks: Iterable[str] = (),
    corrected: int = 0,
    advice: str = "",
) -> Account:
    """The account of a finished output. Call it inside `open_output`: an empty set must replace nothing.

    `advice` says how to keep rows that were left out.
    """
    ledgers = {
        split: Ledger(tally.read, tally.used, dropped=dict(sorted(tally.dropped.items())))
        for split, tally in tallies.items()
    }
    places = tuple(place for tally in tallies.values() for place in tally.places)
    notes = [*remarks, *filter(None, [advice])] + [
        f"Kept invisible characters in {count_of(tally.invisible, 'line')} of {split}. "
        f"{tally.first_invisible}"
        for split, tally in tallies.items()
        if tally.invisible
    ]
    if stale := set(output.earlier) - set(output.names):
        gone = count_of(len(stale), "file")
        notes.append(f"Removed {gone} that only the earlier run had, such as {min(stale)}.")
    account = Account(output.folder, output.names, ledgers, places, tuple(notes), corrected)
    if account.rows_out == 0:
        first = f" The first: {places[0]}" if places else ""
        raise DataError(
            f"There is nothing to write: {account}{first}" + f". {advice}" * bool(advice),
            code="nothing-to-prepare",
        )
    return account
