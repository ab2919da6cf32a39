"""A plan's buckets as settings for other samplers, each in its own edge convention and unit."""

from __future__ import annotations

from typing import Any

import numpy as np

from loaders.batching.plan import Plan, as_planned, grouping_of
from loaders.batching.sizes import bucket_of, key_lengths, measure, per_side, round_up, row_limit

#: Lhotse rounds durations to frames half up, so n frames begin half a frame early: a bin ends just before.
_HALF_FRAME = 0.501


def is_exportable(plan: Plan) -> bool:
    """Whether there are buckets, and one length tells them apart."""
    return bool(plan.boundaries) and not any(grouping_of(plan).cuts)


def tf_data_settings(plan: Plan) -> dict[str, Any]:
    """Arguments of `bucket_by_sequence_length`, whose lower edges are inclusive as ours are.

    It has no budget, so each bucket gets the rows that its widest example allows.
    """
    plan = as_planned(plan)
    batching, sizes = per_side(plan.batching, plan.lengths), measure(plan.lengths, plan.batching)
    kept = np.concatenate([plan.indices, plan.dropped.get("drop_last", plan.indices[:0])])
    edges = np.array([*plan.boundaries, plan.boundaries[-1] + 1 if plan.boundaries else 1])
    widest = round_up(edges - 1, batching.pad_to_multiple)
    np.maximum.at(widest, bucket_of(sizes.key[kept], plan.boundaries), sizes.padded_length[kept])
    return {
        "bucket_boundaries": list(plan.boundaries),
        "bucket_batch_sizes": np.maximum(row_limit(widest, batching), 1).tolist(),
        "drop_remainder": batching.drop_last,
    }


def lhotse_settings(plan: Plan, seconds: float | None) -> dict[str, Any]:
    """Arguments of `DynamicBucketingSampler`, whose upper edges are inclusive.

    With the `seconds` that a frame lasts they are durations. Without, they count tokens, and
    `max_tokens` and `max_examples` are those of its `TokenConstraint`.
    """
    batching = per_side(plan.batching, plan.lengths)
    limits: dict[str, Any]
    if seconds is None:
        bins: list[float] = [edge - 1 for edge in plan.boundaries]
        limits = {"max_tokens": batching.max_tokens, "max_examples": batching.batch_size}
    else:
        bins = [_just_below(edge, seconds) for edge in plan.boundaries]
        duration = batching.max_tokens and round(batching.max_tokens * seconds, 8)
        limits = {"max_duration": duration, "max_cuts": batching.batch_size}
    given = {name: limit for name, limit in limits.items() if limit is not None}
    return {"duration_bins": bins, **given, "shuffle": batching.shuffle, "drop_last": batching.drop_last}


def lhotse_max_length(plan: Plan, seconds: float | None) -> float | None:
    """The longest cut to keep, in seconds or tokens, if there is a cap. The sampler has no such argument."""
    batching = per_side(plan.batching, plan.lengths)
    caps = [batching.max_length] if batching.max_length else []
    if batching.max_tokens and "max_tokens" in plan.dropped:
        caps.append(batching.max_tokens // batching.pad_to_multiple * batching.pad_to_multiple)
    if not caps:
        return None
    return min(caps) if seconds is None else _just_below(min(caps) + 1, seconds)


def tf_data_code(plan: Plan) -> str:
    """Python that buckets `dataset`, a `tf.data.Dataset` of dicts by field."""
    names, batching = list(plan.lengths), per_side(plan.batching, plan.lengths)
    longest = key_lengths(plan.lengths, batching.by)
    named = list(batching.by) if isinstance(batching.by, tuple) else names
    deciding = [name for name in names if np.array_equal(plan.lengths[name], longest)][:1] or named
    lines = [f"def length(example):\n    return {_longest(deciding)}\n"]
    if "max_length" in plan.dropped:
        lines.append(f"dataset = dataset.filter(lambda example: length(example) <= {batching.max_length})")
    if batching.max_tokens and "max_tokens" in plan.dropped:
        most = batching.max_tokens // batching.pad_to_multiple * batching.pad_to_multiple
        lines.append(f"dataset = dataset.filter(lambda example: {_longest(names)} <= {most})")
    arguments = "".join(f"    {name}={value!r},\n" for name, value in tf_data_settings(plan).items())
    return "\n".join([*lines, f"dataset = dataset.bucket_by_sequence_length(\n    length,\n{arguments})"])


def lhotse_code(plan: Plan, seconds: float | None) -> str:
    """Python that makes a sampler of `cuts`."""
    settings = lhotse_settings(plan, seconds)
    limits = [f"{name}={settings.pop(name)}" for name in ("max_tokens", "max_examples") if name in settings]
    arguments = [f"{name}={value!r}" for name, value in settings.items()]
    if limits:
        arguments.append(f"constraint=TokenConstraint({', '.join(limits)})")
    lines = ["sampler = DynamicBucketingSampler(", "    cuts,", *(f"    {each}," for each in arguments), ")"]
    if (cap := lhotse_max_length(plan, seconds)) is not None:
        length = "num_tokens" if seconds is None else "duration"
        lines.insert(0, f"cuts = cuts.filter(lambda cut: cut.{length} <= {cap})")
    return "\n".join(lines)


def _just_below(frames: int, seconds: float) -> float:
    """The longest duration that has fewer `frames`."""
    return round((frames - _HALF_FRAME) * seconds, 8)


def _longest(names: list[str]) -> str:
    shapes = ", ".join(f"tf.shape(example[{name!r}])[0]" for name in names)
    return shapes if len(names) == 1 else f"tf.reduce_max([{shapes}])"
