"""Protobuf's wire format, read in NumPy for many records at once.

It knows only the plain way in which TensorFlow writes features, and vouches for every byte of those. A record
that is written any other way is left to protobuf, which also says what is wrong with it.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from loaders.core.arrays import Array, BoolArray, IntArray, offsets_of, positions, spans

#: The tags of fields 1 to 3 when they hold bytes. A `Feature` has its three kinds of list under these.
FIRST, SECOND, THIRD = _BYTES, _FLOATS, _INTS = 0x0A, 0x12, 0x1A

_MOST_FEATURES = 32
_KEY_BYTES = 32
_SIZE_PLACES = np.arange(4)
#: Only a negative number takes more.
_INT_BYTES = 9


class Fields(NamedTuple):
    """A field of each record: its tag, which is 0 where none could be read, and where its content lies."""

    tags: Array
    starts: IntArray
    stops: IntArray

    def fill(self, tag: int, stops: IntArray) -> BoolArray:
        """Which have this tag, and end just at `stops`."""
        return np.asarray((self.tags == tag) & (self.stops == stops))


def fields_at(data: Array, at: IntArray) -> Fields:
    """The fields that begin at these bytes. They may claim to reach past the end of `data`."""
    size = data.take(at + 1 + _SIZE_PLACES[:, None], mode="clip").astype(np.int64)
    goes_on = np.logical_and.accumulate(size >= 128)
    size[1:] *= goes_on[:-1]
    starts = at + 2 + goes_on.sum(axis=0)
    stops = starts + ((size & 127) << 7 * _SIZE_PLACES[:, None]).sum(axis=0)
    return Fields(data.take(at, mode="clip") * ~goes_on[-1], starts, stops)


class Features:
    """The features with which some records begin: an `Example`'s, or the context of a `SequenceExample`.

    Only the records that are `plain` have been read, and the features of those end at `ends`.
    """

    def __init__(self, data: Array, starts: IntArray, stops: IntArray) -> None:
        whole = fields_at(data, starts)
        self.plain: BoolArray = (whole.tags == FIRST) & (whole.stops <= stops)
        self.ends, self._data = whole.stops, data
        self._records, starts, stops = self._entries(whole)
        key = fields_at(data, starts)
        feature = fields_at(data, key.stops)
        kind = fields_at(data, feature.starts)
        values = fields_at(data, kind.starts)
        self._kinds, self._filled = kind.tags, kind.starts < stops
        sound = (key.tags == FIRST) & feature.fill(SECOND, stops) & (kind.stops == stops)
        sound &= (kind.tags == _BYTES) | (kind.tags == _FLOATS) | (kind.tags == _INTS)
        sound &= ~self._filled | values.fill(FIRST, stops)
        self._starts, self._sizes = values.starts, (stops - values.starts) * (sound & self._filled)
        sound &= (kind.tags != _FLOATS) | (self._sizes % 4 == 0)
        sound &= self._read_keys(key) & self._read_ints()
        self.plain[self._records[~sound]] = False

    def has(self, key: str) -> BoolArray:
        return self._find(key) >= 0

    def ints(self, key: str) -> tuple[IntArray, IntArray, BoolArray]:
        """The int64 lists under a key, end to end; each record's count; and which records have one."""
        records, entries = self._of_kind(key, _INTS)
        counts, found = np.zeros(len(self.plain), np.int64), np.zeros(len(self.plain), bool)
        counts[records], found[records] = self._int_counts[entries], True
        return self._ints[spans(self._int_starts[entries], counts[records])], counts, found

    def texts(self, key: str) -> list[str | None]:
        """None where a record has no bytes under the key."""
        records, entries = self._of_kind(key, _BYTES)
        records, entries = records[self._filled[entries]], entries[self._filled[entries]]
        texts: list[str | None] = [None] * len(self.plain)
        columns, data = (records, self._starts[entries], self._sizes[entries]), self._data.data
        for record, start, size in zip(*(column.tolist() for column in columns), strict=True):
            texts[record] = str(data[start : start + size], errors="replace")
        return texts

    def _entries(self, whole: Fields) -> tuple[IntArray, IntArray, IntArray]:
        """Each entry's record, and where it lies. Each round takes the next entry of every record."""
        records = np.flatnonzero(self.plain & (whole.starts < whole.stops))
        at, found = whole.starts[records], [np.zeros((3, 0), np.int64)]
        while len(records) and len(found) <= _MOST_FEATURES:
            entry, ends = fields_at(self._data, at), whole.stops[records]
            sound = (entry.tags == FIRST) & (entry.stops <= ends)
            self.plain[records[~sound]] = False
            found.append(np.stack([records, entry.starts, entry.stops])[:, sound])
            more = sound & (entry.stops < ends)
            records, at = records[more], entry.stops[more]
        self.plain[records] = False
        records, starts, stops = np.concatenate(found, axis=1)
        return records, starts, stops

    def _read_keys(self, key: Fields) -> BoolArray:
        """Which are short and ASCII."""
        sizes = key.stops - key.starts
        places = np.arange(np.clip(sizes.max(initial=0), 1, _KEY_BYTES))
        letters = self._data.take(key.starts[:, None] + places, mode="clip") * (places < sizes[:, None])
        self._keys = letters.view(f"S{len(places)}")[:, 0]
        return np.asarray(np.count_nonzero(letters.view(np.int8) > 0, axis=1) == sizes)

    def _read_ints(self) -> BoolArray:
        """Which entries hold no number that is cut off or negative."""
        sizes = self._sizes * (self._kinds == _INTS)
        octets, bounds = self._data[spans(self._starts, sizes)], offsets_of(sizes)
        is_last, sound, lasts = octets < 128, np.ones(len(sizes), bool), bounds[1:][sizes > 0] - 1
        sound[sizes > 0] = is_last[lasts]
        is_last[lasts] = True
        stops = np.flatnonzero(is_last) + 1
        widths, firsts = np.diff(stops, prepend=0), stops.searchsorted(bounds, side="right")
        self._int_starts, self._int_counts = firsts[:-1], np.diff(firsts)
        self._ints = (octets[stops - widths] & 127).astype(np.int64)
        if len(long := np.flatnonzero(widths > 1)):
            own = widths[long]
            sound[firsts.searchsorted(long[own > _INT_BYTES], side="right") - 1] = False
            digits = (octets[spans(stops[long] - own, own)] & 127).astype(np.int64)
            shifts = 7 * positions(own).clip(max=_INT_BYTES - 1)
            self._ints[long] = np.add.reduceat(digits << shifts, offsets_of(own)[:-1])
        return sound

    def _find(self, key: str) -> IntArray:
        """Each plain record's entry with this key, or -1. As in protobuf, the last of several counts."""
        entries = np.flatnonzero((self._keys == key.encode()) & self.plain[self._records])
        found = np.full(len(self.plain), -1)
        np.maximum.at(found, self._records[entries], entries)
        return found

    def _of_kind(self, key: str, kind: int) -> tuple[IntArray, IntArray]:
        """The records that have a list of this kind under the key, and their entries."""
        found = self._find(key)
        records = np.flatnonzero(found >= 0)
        records = records[self._kinds[found[records]] == kind]
        return records, found[records]
