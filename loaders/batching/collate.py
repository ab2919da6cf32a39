"""From a plan's batches to dicts of arrays.

A NumPy call costs about as much as copying a small batch, so batches are made a window at a time:
those of equal width are padded in one call and handed out as views. Every window has new memory.
"""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

import numpy as np

from loaders.batching.plan import Plan
from loaders.batching.settings import Batching
from loaders.batching.sizes import key_lengths
from loaders.core import Field
from loaders.core.arrays import Array, IntArray, offsets_of, positions, row_blocks, spans, sum_rows
from loaders.core.column import NO_EXAMPLE, Expecting
from loaders.core.field import LABEL, no_label

Batch = dict[str, Array]
#: By key, one array for each batch of a window.
Columns = dict[str, list[Array]]

_WINDOW_BYTES = 1 << 22
_WINDOW_ROW_BYTES = 16  # for the index and a length: it also bounds a window that has no values
_EXAMPLES_AHEAD = 128
_STEPS_AT_ONCE = _ROWS_AT_ONCE = 1 << 18  # in a pass over an epoch or a corpus, to bound its memory


@dataclass(frozen=True)
class ArraySpec:
    """One key of a batch. None marks an axis that differs between batches."""

    dtype: np.dtype[np.generic]
    shape: tuple[int | None, ...]


@dataclass(frozen=True, eq=False)
class Collator:
    fields: Mapping[str, Field]
    masks: bool = False
    time_major: bool = False
    #: One number for each example.
    label: Array | None = None
    #: How often each example can come in an epoch, if not once.
    copies: IntArray | None = None

    def specs(self, batching: Batching) -> dict[str, ArraySpec]:
        """The keys of every batch."""
        packed = batching.pack is not None
        rows = batching.batch_size if batching.fixed_shapes and not batching.max_tokens else None
        grid = (batching.pack, rows) if self.time_major else (rows, batching.pack)
        counts = np.dtype(np.int32)
        specs = []
        for name, field in self.fields.items():
            specs.append((f"{name}_length", ArraySpec(counts, (rows,))))
            if field.values is None:
                continue
            specs.append((name, ArraySpec(field.blank.dtype, (*grid, *field.blank.shape))))
            if packed:
                specs += [
                    (f"{name}_{part}", ArraySpec(counts, grid)) for part in ("segment_ids", "positions")
                ]
            if self.masks:
                specs.append((f"{name}_mask", ArraySpec(np.dtype(bool), grid)))
        if self.label is not None:
            specs.append((LABEL, ArraySpec(self.label.dtype, (rows,))))
        specs.append(("index", ArraySpec(np.dtype(np.int64), (None if packed else rows,))))
        keys = [key for key, _ in specs]
        for key in keys:
            if keys.count(key) > 1:
                raise ValueError(f"Batches use the name {key!r} themselves. Give the field another.")
        return dict(specs)

    def runs(self, plan: Plan, steps: IntArray | range) -> Iterator[slice]:
        """`steps` cut into windows of a few megabytes, or of one batch where that is larger."""
        for first in range(0, len(steps), _STEPS_AT_ONCE):
            own = as_steps(steps[first : first + _STEPS_AT_ONCE])
            row_bytes = np.full(len(own), _WINDOW_ROW_BYTES)
            for name, field in self.fields.items():
                if field.values is not None:
                    row_bytes += field.blank.nbytes * plan.widths[name][own]
            for run in row_blocks(plan.rows[own] * row_bytes, _WINDOW_BYTES):
                yield slice(first + run.start, first + run.stop)

    def windows(self, plan: Plan, steps: IntArray | range) -> Iterator[list[Batch]]:
        """The batches `steps` of `plan`, a window at a time. No other batch's values are read."""
        for run in self.runs(plan, steps):
            self.expect(plan, steps[run.start : run.stop + _EXAMPLES_AHEAD], run.stop - run.start)
            try:
                window = _as_batches(self.columns(plan, as_steps(steps[run])))
            except Exception:
                window = None
            if window is not None:
                yield window
                continue
            # Again one by one, so that the sound batches arrive before the error does.
            for at in range(run.start, run.stop):
                yield _as_batches(self.columns(plan, as_steps(steps[at : at + 1])))

    def expect(self, plan: Plan, steps: IntArray | range, due: int) -> None:
        """Tell slow columns of the first `due` of `steps`, and of some examples after those."""
        if not self._expecting:
            return
        own = as_steps(steps[: due + _EXAMPLES_AHEAD])
        counts = plan.offsets[own + 1] - plan.offsets[own]
        examples = plan.indices[spans(plan.offsets[own], counts)[: counts[:due].sum() + _EXAMPLES_AHEAD]]
        for field in self._expecting:
            field.expect(examples)

    @cached_property
    def _expecting(self) -> list[Field]:
        return [field for field in self.fields.values() if isinstance(field.values, Expecting)]

    def columns(self, plan: Plan, steps: IntArray) -> Columns:
        """One window."""
        counts, rows = plan.offsets[steps + 1] - plan.offsets[steps], plan.rows[steps]
        places = spans(plan.offsets[steps], counts)
        examples = plan.indices[places]
        columns: Columns = {}
        if plan.packed_rows is None:
            slots = rows
            index = _fill_up(examples, counts, slots)
            for name in self.fields:
                columns |= self._padded(name, index, rows, plan.widths[name][steps])
            if self.label is not None:
                labels = np.where(index == NO_EXAMPLE, no_label(self.label), self.label[index])
                columns[LABEL] = _cut(labels, slots)
        else:
            slots = counts
            if plan.batching.fixed_shapes:
                slots = np.full(len(steps), self._most_examples(int(rows[0]), plan.batching))
            index = _fill_up(examples, counts, slots)
            homes = plan.packed_rows[places] + np.repeat(offsets_of(rows)[:-1], counts)
            for name in self.fields:
                columns |= self._packed(name, examples, homes, rows, plan.batching.pack or 0)
        columns["index"] = _cut(index, slots)
        if self.time_major:
            for key, arrays in columns.items():
                if arrays[0].ndim > 1:
                    columns[key] = [np.ascontiguousarray(array.swapaxes(0, 1)) for array in arrays]
        return columns

    def _padded(self, name: str, index: IntArray, rows: IntArray, widths: IntArray) -> Columns:
        """One field of batches that have one example a row."""
        field = self.fields[name]
        order = np.argsort(widths, kind="stable")
        picked = index[spans(offsets_of(rows)[order], rows[order])]
        rows, widths = rows[order], widths[order]
        by_width: Columns = {}
        if field.values is None:
            lengths = np.where(picked == NO_EXAMPLE, 0, field.lengths.take(picked))
        else:
            column = field.pick(picked)
            lengths, edges = column.lengths, offsets_of(rows).tolist()
            values = by_width.setdefault(name, [])
            masks: list[Array] = []
            for first, last in pairwise([0, *(np.flatnonzero(np.diff(widths)) + 1).tolist(), len(widths)]):
                base, width = edges[first], int(widths[first])
                group = slice(base, edges[last])
                parts = [slice(a - base, b - base) for a, b in pairwise(edges[first : last + 1])]
                values += map(column.padded(group, width).__getitem__, parts)
                if self.masks:
                    masks += map((np.arange(width) < lengths[group, None]).__getitem__, parts)
            if self.masks:
                by_width[f"{name}_mask"] = masks
        by_width[f"{name}_length"] = _cut(lengths.astype(np.int32), rows)
        back = np.argsort(order).tolist()
        return {key: [arrays[at] for at in back] for key, arrays in by_width.items()}

    def _packed(self, name: str, examples: IntArray, homes: IntArray, rows: IntArray, width: int) -> Columns:
        """One field of batches in which `examples[i]` lies in row `homes[i]`, counted through the window."""
        field = self.fields[name]
        lengths = field.lengths[examples]
        segments = np.bincount(homes, minlength=int(rows.sum()))
        filled = sum_rows(lengths, segments)
        arrays: dict[str, Array] = {}
        if field.values is not None:
            real = np.arange(width) < filled[:, None]
            stored = field.flat(examples)
            ids = stored if field.model_ids is None else field.model_ids[stored]
            for key, flat, fill in (
                (name, ids, field.blank),
                (f"{name}_segment_ids", np.repeat(positions(segments) + 1, lengths), np.int32(0)),
                (f"{name}_positions", positions(lengths), np.int32(0)),
            ):
                arrays[key] = np.full(real.shape + fill.shape, fill)
                arrays[key][real] = flat
            if self.masks:
                arrays[f"{name}_mask"] = real
        arrays[f"{name}_length"] = filled.astype(np.int32)
        return {key: _cut(array, rows) for key, array in arrays.items()}

    def _most_examples(self, rows: int, batching: Batching) -> int:
        """A bound on the examples packed into `rows`, which gives `index` one shape in every epoch."""
        cells = rows * (batching.pack or 0)
        limiting = batching.by if isinstance(batching.by, tuple) else (None,)
        for by in limiting:
            if (by, cells) not in self._fitting:
                self._fitting[by, cells] = self._shortest_within(by, cells)
        return min(self._fitting[by, cells] for by in limiting)

    @cached_property
    def _fitting(self) -> dict[tuple[str | None, int], int]:
        return {}

    def _shortest_within(self, by: str | None, cells: int) -> int:
        """How many of the shortest examples fit into `cells`: in one field, or by their longest."""
        shortest = np.zeros(0, np.int64)
        for first in range(0, len(next(iter(self.fields.values()))), _ROWS_AT_ONCE):
            rows = slice(first, first + _ROWS_AT_ONCE)
            rooms = np.maximum(key_lengths({n: f.lengths[rows] for n, f in self.fields.items()}, by), 1)
            # Once one does not fit, only a shorter one can change the count.
            wanted = rooms < shortest[-1] if shortest.sum() > cells else slice(None)
            copies = 1 if self.copies is None else self.copies[rows][wanted]
            shortest = np.sort(np.append(shortest, np.repeat(rooms[wanted], copies)))
            shortest = shortest[: np.searchsorted(shortest.cumsum(), cells, side="right") + 1]
        return int(np.searchsorted(shortest.cumsum(), cells, side="right"))


def as_steps(steps: IntArray | range) -> IntArray:
    return np.arange(steps.start, steps.stop, steps.step) if isinstance(steps, range) else steps


def _as_batches(columns: Columns) -> list[Batch]:
    batches: list[Batch] = [{} for _ in columns["index"]]
    for key, arrays in columns.items():
        for batch, array in zip(batches, arrays, strict=True):
            batch[key] = array
    return batches


def _fill_up(examples: IntArray, counts: IntArray, slots: IntArray) -> IntArray:
    """Runs of `counts` examples, each lengthened to its number of `slots`."""
    if np.array_equal(counts, slots):
        return examples
    index = np.full(int(slots.sum()), NO_EXAMPLE, np.int64)
    index[spans(offsets_of(slots)[:-1], counts)] = examples
    return index


def _cut(array: Array, counts: IntArray) -> list[Array]:
    return [array[start:stop] for start, stop in pairwise(offsets_of(counts).tolist())]
