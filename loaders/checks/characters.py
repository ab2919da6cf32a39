"""Characters that should not be there: invisible ones, and text that was decoded with the wrong codec."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace

import numpy as np

from loaders.checks.texts import texts_of
from loaders.core import Corpus, Finding
from loaders.core.finding import Place

INVISIBLE = "invisible-character"

_BREAKS = re.compile(r" *(?:\r(?!\n)|[\v\f\x1c-\x1f\x85\u2028\u2029])+ *")
# Joiners are spelling in Persian, Indic scripts and emoji, but never after ASCII.
_UNSEEN = re.compile(
    r"[\x00-\x08\x0e-\x1f\x7f-\x9f\xad\u200b\u200e\u200f\u202a-\u202e\u2060-\u2064\u2066-\u2069\ufeff]"
    r"|(?<![^\x00-\x7f])[\u200c\u200d]+"
)
_ASCII_BREAK = re.compile(r"An invisible U\+000[BCD]")


def decoded_again(text: str) -> str:
    """The text as it was before a wrong decoding: "cafÃ©" gives "café"."""
    from ftfy import fix_encoding

    return fix_encoding(text)


def without_invisible(text: str) -> str:
    """A character that parts lines becomes a space. One that is half of a garbled letter is decoded."""
    if re.search(r"[\x80-\x84\x86-\x9f]|[\xc2-\xf4].?[\x85\xad]", text):
        text = decoded_again(text)
    parted = _BREAKS.sub(lambda found: " " * (found.start() > 0 and found.end() < len(text)), text)
    return _UNSEEN.sub("", parted)


def suggest_visible(findings: Iterable[Finding], splits: Mapping[str, Corpus]) -> Iterator[Finding]:
    """The findings of reading, with a suggestion on each invisible character that stands in a field."""
    findings = list(findings)
    rows = _rows_at({(f.file or "", f.line or 0) for f in findings if f.code == INVISIBLE}, splits)
    for finding in findings:
        found = rows.get((finding.file or "", finding.line or 0)) if finding.code == INVISIBLE else None
        yield finding if found is None else _suggested(finding, *found)


def _suggested(finding: Finding, corpus: Corpus, row: int) -> Finding:
    texts = [
        (name, text) for name, text in texts_of(corpus, row) if corpus.place(row, name)[0] == finding.file
    ]
    for name, text in texts:
        if (mended := without_invisible(text)) != text:
            return replace(finding, suggested=mended, field=name)
    if texts and _ASCII_BREAK.match(finding.message):
        # The tokenizer took it for a space, so the tokens spell the mended text already.
        return replace(finding, suggested="\t".join(text for _, text in texts))
    return finding


def _rows_at(places: set[Place], splits: Mapping[str, Corpus]) -> dict[Place, tuple[Corpus, int]]:
    lines = [line for _, line in places]
    return {
        corpus.place(row, name): (corpus, row)
        for corpus in (splits.values() if places else ())
        for row in np.flatnonzero(np.isin(corpus.origin.lines, lines)).tolist()
        for name in (None, *corpus.origin.field_files)
    }
