"""Which rows have the same audio, whatever their ids and transcripts."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cache

import numpy as np

from loaders.audio.files import MIXED
from loaders.checks.copies import Copies, Twins
from loaders.core import Corpus, Field
from loaders.core.arrays import BoolArray, HashArray, IntArray, mix, offsets_of

#: The field that `added_to` adds. No column has this name.
AUDIO = "\0audio"
#: Times are in hundredths of a second, and all are less than `_SPAN`.
TICKS, _SPAN = 100, 1 << 30
# Neighbouring segments overlap by this much through rounding alone.
_ROUNDING = 2


@dataclass(frozen=True, eq=False)
class Timeline:
    """Row i is channel `channels[i]` of recording `sounds[i]`, from `starts[i]` to `ends[i]`.

    Copies of a file are one recording, and `files` tell them apart.
    """

    named: BoolArray
    files: IntArray
    sounds: IntArray
    starts: IntArray
    ends: IntArray
    channels: IntArray

    def take(self, rows: BoolArray | IntArray) -> Timeline:
        return Timeline(*(column[rows] for column in vars(self).values()))

    def added_to(self, corpora: Sequence[Corpus]) -> list[Corpus]:
        """Each corpus with a field whose hashes are equal just where the audio is."""
        hashes = np.zeros(len(self.named), np.uint64)
        for column in (self.sounds, self.starts, self.ends, self.channels):
            hashes = mix(hashes * np.uint64(3) + column.astype(np.uint64))
        hashes = np.where(self.named, hashes, np.concatenate([corpus.hashes for corpus in corpora]))
        parts = np.split(hashes, offsets_of(np.array(list(map(len, corpora))))[1:-1])
        fields = (Field.from_lengths(None, np.ones(len(own), int), row_hashes=own) for own in parts)
        return [replace(c, fields={**c.fields, AUDIO: f}) for c, f in zip(corpora, fields, strict=True)]

    def leaks(self, same: Copies) -> Iterator[tuple[int, int, str, Twins]]:
        """The rows that share time with some in an earlier split, other than those that `same` has found.

        Each comes with the first of those, the start of a sentence on how they match, and all their places.
        """
        # With the recordings laid end to end, two binary searches bound the rows that one can overlap.
        starts, ends = (
            (self.sounds.astype(np.int64) * _SPAN + each.clip(0, _SPAN - 1))
            for each in (self.starts, self.ends)
        )
        open_rows = self.named & ~same.leaked
        for split in range(len(same.corpora) - 1):
            earlier = np.flatnonzero(self.named & (same.splits == split))
            earlier = earlier[np.argsort(starts[earlier], kind="stable")]
            later = np.flatnonzero(open_rows & (same.splits > split))
            lows = np.maximum.accumulate(ends[earlier]).searchsorted(starts[later] + _ROUNDING, "right")
            highs = starts[earlier].searchsorted(ends[later] - _ROUNDING)

            @cache
            def sharing(low: int, high: int, start: int, channel: int) -> tuple[int, Twins]:
                rows = earlier[low:high]  # noqa: B023 - It is called within this turn of the loop.
                heard = np.isin(self.channels[rows], (channel, MIXED)) | (channel == MIXED)
                found = np.sort(rows[heard & (ends[rows] > start + _ROUNDING)]).tolist()
                return found[0] if found else -1, tuple(c.place(row) for c, row in map(same.row, found))

            for number, low, high in np.column_stack([later, lows, highs])[lows < highs].tolist():
                other, twins = sharing(low, high, starts.item(number), self.channels.item(number))
                if twins:
                    open_rows[number] = False
                    yield number, other, self._match(number, other), twins

    def _match(self, row: int, other: int) -> str:
        shared = min(self.ends[row], self.ends[other]) - max(self.starts[row], self.starts[other])
        whole = shared >= self.ends[row] - self.starts[row] - _ROUNDING
        what = "This audio is" if whole else f"{shared / TICKS:.2f} s of this audio are"
        return what + ", in a copy of its file," * bool(self.files[row] != self.files[other])


def row_keys(corpus: Corpus) -> HashArray:
    """Equal where the audio and all the text are, in a corpus from `added_to`."""
    keys = np.zeros(len(corpus), np.uint64)
    for field in (each for each in corpus.fields.values() if not each.seconds):
        keys = mix(keys * np.uint64(3) + field.hashes)
    return keys
