"""What reading must be told about conversations, beside the options."""

from __future__ import annotations

from dataclasses import dataclass

from loaders.kinds.chat.judged import Judged
from loaders.kinds.chat.speakers import Speakers


@dataclass(frozen=True)
class Choices(Judged):
    """The columns are empty unless answers were judged."""

    #: None where the turns have roles.
    speakers: Speakers | None = None
    #: The column that lists the turns, in lower case, unless its name says so.
    turns: str | None = None

    @classmethod
    def of(cls, judged: Judged | None, speakers: Speakers | None, turns: str | None) -> Choices:
        own = judged or Judged()
        return cls(own.columns, own.sides, own.verdict, speakers, turns)

    @property
    def judged(self) -> Judged | None:
        return self if self.names else None
