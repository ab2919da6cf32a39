"""Where the documents of a table lie."""

from dataclasses import dataclass


@dataclass(frozen=True)
class TextColumn:
    """Plain text, which is read line by line, has none."""

    name: str
    #: Whether its cells are lists of words.
    is_split: bool = False
