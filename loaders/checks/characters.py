"""Characters that should not be there: invisible ones, and text that was decoded with the wrong codec."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from functools import cache, lru_cache

import numpy as np
import pyarrow as pa

from loaders.checks.texts import has_text, text_sums, texts_of
from loaders.core import Corpus, Finding
from loaders.core.arrays import IntArray, matches
from loaders.core.finding import Place
from loaders.core.spelling import quote
from loaders.io.tasks import Runner

INVISIBLE = "invisible-character"

_BREAKS = re.compile(r" *(?:\r(?!\n)|[\v\f\x1c-\x1f\x85\u2028\u2029])+ *")
# Joiners are spelling in Persian, Indic scripts and emoji, but never after ASCII.
_UNSEEN = re.compile(
    r"[\x00-\x08\x0e-\x1f\x7f-\x9f\xad\u200b\u200e\u200f\u202a-\u202e\u2060-\u2064\u2066-\u2069\ufeff]"
    r"|(?<![^\x00-\x7f])[\u200c\u200d]+"
)
_ASCII_BREAK = re.compile(r"An invisible U\+000[BCD]")
# The second is two U+FFFD, read as GBK.
_LOST = re.compile("\ufffd|锟斤拷")
_AROUND = 15


def check_mojibake(splits: Mapping[str, Corpus], runner: Runner) -> Iterator[Finding]:
    for corpus in splits.values():
        label = f"Looking for garbled text in {corpus.split}"
        fields = filter(has_text, corpus.fields.values())
        for row in np.flatnonzero(sum(text_sums(f, _suspects, runner, label) for f in fields)).tolist():
            found = (
                each for name, text in texts_of(corpus, row) if (each := _garbled(corpus, row, name, text))
            )
            # A field has one finding, and one that can be repaired comes before one that cannot.
            yield from {f.field: f for f in sorted(found, key=lambda f: f.suggested is not None)}.values()


def _garbled(corpus: Corpus, row: int, name: str, text: str) -> Finding | None:
    if (mended := decoded_again(text)) != text:
        at = next((at for at, (a, b) in enumerate(zip(text, mended, strict=False)) if a != b), 0)
        wrong, right = (quote(each[max(0, at - _AROUND) : at + _AROUND]) for each in (text, mended))
        message = f"This was encoded twice: {wrong} should read {right}."
        more = {"suggested": mended, "pattern": "encoded twice"}
    elif lost := _LOST.search(text):
        at = lost.start()
        around = quote(text[max(0, at - _AROUND) : at + _AROUND])
        message = f"A character was lost in decoding, and U+FFFD stands for it in {around}."
        more = {"pattern": "characters lost"}
    else:
        return None
    return corpus.finding(row, "mojibake", "warning", message, field=name, position=at, **more)


def _suspects(texts: pa.Array) -> IntArray:
    return matches(texts, _suspect_pattern()).astype(np.int64)


@cache
def _suspect_pattern() -> str:
    """What the bytes of one UTF-8 character look like in the codecs that ftfy can undo."""

    def one_of(octets: Iterable[int], *codecs: str) -> str:
        return f"[{''.join(bytes(octets).decode(codec, 'ignore') for codec in codecs)}]"

    # The last byte of "à" looks like a space, and often has become one.
    patterns = [_LOST.pattern, "[ÃÂ]( |$)"]
    for codecs in (("latin-1", "cp1252"), ("cp1250",), ("cp1251",), ("mac_roman",), ("cp437",)):
        two, more, tail = (
            one_of(range(*ends), *codecs) for ends in ((0xC2, 0xE0), (0xE0, 0xF5), (0x80, 0xC0))
        )
        patterns += [f"{two}{tail}", f"{more}{tail}({tail}|[ ?]|$)"]
    return "|".join(patterns)


@lru_cache(1 << 14)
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
    """The findings of reading, with a suggestion on each invisible character in a field or a rejected row."""
    findings = list(findings)
    rows = _rows_at({(f.file or "", f.line or 0) for f in findings if f.code == INVISIBLE}, splits)
    rejected = {(f.file, f.line): f.text for f in findings if f.text}
    for finding in findings:
        place = finding.file or "", finding.line or 0
        if finding.code == INVISIBLE and place in rows:
            yield _suggested(finding, *rows[place])
        elif finding.code == INVISIBLE and place in rejected:
            yield replace(finding, suggested=without_invisible(rejected[place]))
        else:
            yield finding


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
