"""A row beside the one that it is much like, with what differs."""

from __future__ import annotations

from loaders.analysis.examples import listed_fields, readable
from loaders.checks.similar import SIMILAR
from loaders.core import Dataset, Finding
from loaders.diff.marking import Pieces, differences
from loaders.review.rows import RowIndex


def near_copy(dataset: Dataset, matcher: RowIndex, finding: Finding) -> dict[str, Pieces]:
    """Both texts by their places, cut down to what lies near a difference. Empty for any other finding."""
    if finding.code != SIMILAR or not finding.twins:
        return {}
    places, texts = (matcher.place(finding), finding.twins[0]), []
    for split, row in filter(None, map(matcher.row, places)):
        corpus = dataset.rows[split]
        texts.append(
            " ⇥ ".join(" ".join(readable(corpus, row, name).split()) for name in listed_fields(corpus))
        )
    if len(texts) < 2:
        return {}
    return {
        f"{file}:{line}": own
        for (file, line), own in zip(places, differences(texts[0], texts[1]), strict=True)
    }
