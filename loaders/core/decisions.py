"""What a reviewer decides: to exclude a row, to accept a finding, or to correct a row."""

from __future__ import annotations

from typing import Literal, NamedTuple

from loaders.core.finding import Place

Action = Literal["exclude", "accept", "correct"]
ACTIONS: tuple[Action, ...] = ("exclude", "accept", "correct")
DONE: dict[Action, str] = {"exclude": "excluded", "accept": "accepted", "correct": "corrected"}


class RowId(NamedTuple):
    """What finds a row again. A hash of 0 is one that is not known.

    `source` hashes the row as its file has it, id and all. `content` hashes its tokens, and finds it after
    an edit that the model would not see. By each, it is one numbered copy among the file's identical rows.
    `letters` hashes its bare text.
    """

    source: int
    source_copy: int
    source_copies: int
    #: How many rows of its split's files have its `source`.
    split_copies: int
    content: int
    copy: int
    copies: int
    letters: int
    #: The `source` of the row beside it. If that is gone too, the whole file was written anew.
    neighbour: int = 0


class Decision(NamedTuple):
    """`file` and `line` say where its row stood, and `text` how it began. A review may hold a million."""

    action: Action
    file: str
    line: int
    row: RowId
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


#: A decision, and where its row stands today if that is known.
Placed = tuple[Decision, Place | None]
