"""How the suggestions of the shared checks are applied to a row's own texts.

A suggestion is spelled from tokens, which may have lost the source's spacing. So each remedy repeats the
repair on the source's text, and does not paste the suggestion.
"""

from __future__ import annotations

from collections.abc import Callable, Mapping
from functools import partial

from loaders.checks.characters import INVISIBLE, decoded_again, without_invisible
from loaders.core import Finding
from loaders.core.finding import Remedy, Texts


def _mend(repair: Callable[[str], str], texts: Texts, finding: Finding) -> Texts:
    """Nothing changes if another finding's remedy has mended the row already."""
    if finding.suggested is None:
        raise ValueError(f"{finding.place}: This finding suggests no repair. Edit the row, or exclude it.")
    return {column: mended for column, text in texts.items() if (mended := repair(text)) != text}


def _swap(texts: Texts, finding: Finding) -> Texts:
    """The finding stands on one side, and suggests the text of the other."""
    others = [column for column in texts if column != finding.field]
    if len(others) > 1:
        wanted = "".join((finding.suggested or "").split())
        others = [column for column in others if "".join(texts[column].split()) == wanted]
    if finding.suggested is None or finding.field is None or finding.field not in texts or not others:
        raise ValueError(f"{finding.place}: This row has no two sides to swap. Edit it, or exclude it.")
    return {finding.field: texts[others[0]], others[0]: texts[finding.field]}


REMEDIES: Mapping[str, Remedy] = {
    INVISIBLE: partial(_mend, without_invisible),
    "mojibake": partial(_mend, decoded_again),
    "wrong-language": _swap,
}
