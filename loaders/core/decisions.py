"""What a reviewer decides: to exclude or correct a row, to accept a finding, or a rule for all rows."""

from __future__ import annotations

from typing import Literal, NamedTuple

from loaders.core.finding import Place

Action = Literal["exclude", "accept", "correct"]
ACTIONS: tuple[Action, ...] = ("exclude", "accept", "correct")
DONE: dict[Action, str] = {"exclude": "excluded", "accept": "accepted", "correct": "corrected"}

RuleAction = Literal["warn", "error", "exclude"]


class RowName(NamedTuple):
    """What finds a row again: hashes of its parsed values. A hash of 0 stands for none.

    A finding that is about no row is named by its words, in `chosen`, and by nothing else.
    """

    #: Of all its columns, of its id, and of those `columns` that were decided on.
    values: int
    id: int
    chosen: int
    #: The `chosen` of the rows before and after it in its split.
    before: int = 0
    after: int = 0
    #: The id of the row after it, or else of that before. If that row has another now, ids were given anew.
    beside: int = 0
    #: Of the row as its file spells it.
    source: int = 0
    #: Where words stand more than one space apart: its `chosen` if they did not.
    spaced: int = 0
    #: How many rows of its split had its `values`; its `id` and `chosen`; and its `chosen`.
    copies: tuple[int, int, int] = (1, 1, 1)
    #: Its number among the last of those, from 1.
    copy: int = 1
    #: For a correction: of the old texts of the columns that change, and its `chosen` with the new ones.
    was: int = 0
    becomes: int = 0
    columns: tuple[str, ...] = ()
    #: Of the rows of its file in their order, and the sum of `source` over its split.
    delivery: tuple[int, int] = (0, 0)
    #: That sum for each split that was open, in ascending order. Empty if it was not recorded.
    splits: tuple[int, ...] = ()

    @property
    def words(self) -> int:
        return 0 if self.values else self.chosen


class FormerName(NamedTuple):
    """What found a row in formats 1 to 3. Only `review.upgrade` looks into it.

    `source` hashes the row as its file spells it, `content` its tokens, and `letters` its bare text.
    By the first two, it is one numbered copy among the file's identical rows. Format 1 has no `source`.
    """

    source: int
    source_copy: int
    source_copies: int
    #: How many rows of its split's files had its `source`.
    split_copies: int
    content: int
    copy: int
    copies: int
    letters: int
    #: The `source` of the row beside it. Formats 1 and 2 have none, and did not count beyond the file.
    neighbour: int = 0
    #: In a baseline of that time: the `content` of the rows before and after it.
    around: tuple[int, int] = (0, 0)

    @property
    def words(self) -> int:
        return 0 if self.source else self.content


class Decision(NamedTuple):
    """`file` and `line` say where its row stood, and `text` how it began. A review may hold a million."""

    action: Action
    file: str
    line: int
    row: RowName | FormerName
    text: str = ""
    #: The finding that was accepted, or that led to the decision.
    code: str = ""
    note: str = ""
    #: For parallel text, the target's file.
    partner: str = ""
    #: Which of the row's findings of that code was accepted. With no position, all of them are.
    position: int | None = None
    pattern: str = ""
    #: A correction's columns, as the file names or numbers them, each with its new text.
    changes: tuple[tuple[str, str], ...] = ()
    #: Corrections are numbered as they are made, and their new tokens get ids in that order.
    number: int = 0
    #: When it was made, as 2026-01-31, and by whom if they have set a name.
    date: str = ""
    reviewer: str = ""


#: A decision, and where its row stands today if that is known. It comes again for each further copy.
Placed = tuple[Decision, Place | None]


class Lapse(NamedTuple):
    """What became of the row of a decision that finds none."""

    #: "made": a row has the corrected text. "changed": it may still be there in another form.
    fate: Literal["gone", "made", "changed"]
    #: The row that it has most likely become.
    place: Place | None = None
    #: It counts as changed only because it might have been rewritten whole and moved.
    is_likely_gone: bool = False


class Rule(NamedTuple):
    """It takes the rows whose `column` `matches` a pattern, or holds a number `below` or `above` a limit."""

    code: str
    column: str
    action: RuleAction
    matches: str | None = None
    below: float | None = None
    above: float | None = None
    note: str = ""

    def __str__(self) -> str:
        if self.matches is not None:
            return f"{self.column} matches {self.matches}"
        return f"{self.column} is " + (f"above {self.above}" if self.below is None else f"below {self.below}")
