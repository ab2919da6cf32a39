"""What the formats share whose rows are runs of lines."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pyarrow as pa

from loaders.core.arrays import TEXT
from loaders.formats.rows import Rows


def rows_of_runs(lines: Rows, runs: Sequence[range]) -> Rows:
    """A row for each run, at the place of its first line. It takes over the faults of its lines."""
    texts, firsts = lines.text.to_pylist(), np.array([run.start for run in runs], np.int64)
    joined = pa.array(["\n".join(texts[run.start : run.stop]) for run in runs], TEXT)
    rows = Rows(lines.file, lines.numbers[firsts], joined)
    rows.files, rows.file_ids = lines.files, lines.file_ids[firsts]
    homes = {lines.place(at): row for row, run in enumerate(runs if lines.findings else ()) for at in run}
    for finding in lines.findings:
        if (row := homes.get((finding.file or "", finding.line or 0))) is None:
            continue
        message = finding.message
        if finding.line != rows.numbers[row]:
            message = f"On line {finding.line}: " + message
        if finding.severity == "error":
            rows.reject_row(row, finding.code, message)
        else:
            rows.findings.append(replace(finding, message=message, line=rows.place(row)[1], position=None))
    return rows
