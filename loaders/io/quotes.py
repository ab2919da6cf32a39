"""Where quoted cells lie in delimited text, so that it can be cut between rows."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from loaders.core.arrays import BoolArray, IntArray

_LF, _SPACE = b"\n "


class QuoteRuns(NamedTuple):
    """Each run of quotes that stand side by side."""

    starts: IntArray
    lengths: IntArray
    #: Whether only spaces lie between it and a delimiter or the start of a line.
    begins_cell: BoolArray


def quote_runs(data: bytes, delimiter: str, quote: str = '"') -> QuoteRuns:
    octets = np.frombuffer(b"\n" + data, np.uint8)
    quotes = np.flatnonzero(octets == ord(quote))
    firsts = np.flatnonzero(np.diff(quotes, prepend=-1) > 1)
    starts = quotes[firsts] - 1
    before = octets[starts]
    if delimiter != " " and (spaced := before == _SPACE).any():
        spaces = np.flatnonzero(octets == _SPACE)
        gaps = spaces[np.diff(spaces, prepend=-1) > 1]
        before[spaced] = octets[gaps[gaps.searchsorted(starts[spaced], side="right") - 1] - 1]
    begins_cell = (before == _LF) | (before == delimiter.encode()[-1])
    return QuoteRuns(starts, np.diff(firsts, append=len(quotes)), begins_cell)


def row_breaks(data: bytes, delimiter: str, quote: str = '"') -> IntArray:
    """The offsets of the line breaks that lie in no quoted cell."""
    runs = quote_runs(data, delimiter, quote)
    odd = runs.lengths % 2 == 1
    # An odd run that begins a cell opens or closes. Any other closes or is text, and leaves none open.
    toggles = runs.begins_cell[odd]
    counts = toggles.cumsum()
    is_open = np.append(False, (counts - np.maximum.accumulate(np.where(toggles, 0, counts))) % 2 == 1)
    breaks = np.flatnonzero(np.frombuffer(data, np.uint8) == _LF)
    return breaks.compress(~is_open[runs.starts[odd].searchsorted(breaks)])
