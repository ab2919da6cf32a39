"""The two sides of a preference pair. They are fields of one example, so nothing can part them."""

from __future__ import annotations

from collections.abc import Collection

SIDES = ("chosen", "rejected")
PAIRED_INPUTS = ("chosen_input_ids", "rejected_input_ids")


def is_paired(fields: Collection[str]) -> bool:
    """Whether these fields hold two sequences that each pass through the model."""
    return all(name in fields for name in PAIRED_INPUTS)
