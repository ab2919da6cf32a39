"""Which fields only repeat another, so that a token is counted once."""

from __future__ import annotations

from collections.abc import Mapping

import numpy as np

from loaders.core.field import Field


def is_shifted(fields: Mapping[str, Field]) -> bool:
    """Whether the inputs are the targets, one step earlier."""
    return {"inputs", "targets"} <= set(fields) and fields["inputs"].values is fields["targets"].values


def counted_fields(fields: Mapping[str, Field]) -> list[Field]:
    """Those of tokens, less shifted inputs, labels with a step for each input, and a reader's own."""

    def repeats(name: str) -> bool:
        if name == "inputs":
            return is_shifted(fields)
        inputs = fields.get(f"{name.removesuffix('labels')}input_ids") if name.endswith("labels") else None
        return inputs is not None and np.array_equal(inputs.lengths, fields[name].lengths)

    return [
        field
        for name, field in fields.items()
        if (field.is_tokens or field.unit == "tokens") and not name.startswith("_") and not repeats(name)
    ]
