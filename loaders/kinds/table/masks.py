"""Token ids that were padded when they were saved, beside an attention mask."""

from __future__ import annotations

from collections.abc import Mapping

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from loaders.core import Field
from loaders.core.arrays import spans, sum_rows
from loaders.core.field import IGNORED
from loaders.formats.columns import as_text, is_list
from loaders.formats.rows import Rows
from loaders.tokenizers.ids import as_ids


def unpadded(fields: Mapping[str, Field], name: str, column: pa.Array, rows: Rows) -> dict[str, Field]:
    """The field `name` and its labels, without the steps that the mask in `column` hides.

    Labels lose those only where they hold nothing else: a target may be padded to the same width by chance.
    """
    if not is_list(column):
        column = pc.ascii_lower(as_text(column))
        for written, digit in (("true", "1"), ("false", "0"), (r"\.0*", "")):
            column = pc.replace_substring_regex(column, written, digit)
    inputs, mask, cut = fields[name], as_ids(column, rows, "the attention mask"), {}
    rows.reject(inputs.lengths != mask.lengths, "length-mismatch", f"{name} and its mask differ in length.")
    for other in (name, name.replace("input_ids", "labels")):
        if (field := fields.get(other)) is None or field.is_text:
            continue
        alike = np.flatnonzero((field.lengths == mask.lengths) & rows.alive)
        own, counts, hidden = field.flat(alike), mask.lengths[alike], mask.flat(alike) == 0
        spare = (own == IGNORED) | (own == 0) | (own == inputs.flat(alike))
        hidden &= np.repeat(sum_rows(hidden & ~spare, counts) == 0, counts)
        kept = np.ones(len(field.flat()), bool)
        kept[spans(field.starts[alike], counts)] = ~hidden
        cut[other] = Field.from_lengths(field.flat()[kept], sum_rows(kept, field.lengths))
    return cut
