"""A sentence on each line, with a tag joined to each token: `The/DT dog/NN`."""

from __future__ import annotations

import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import pyarrow as pa

from loaders.core.arrays import TEXT
from loaders.core.finding import WHOLE_ROW, Texts
from loaders.core.spelling import quote
from loaders.formats.columns import spelled_tokens, tokens_of
from loaders.formats.line_rows import LineFormat
from loaders.formats.lines import drop_blank, split_lines
from loaders.formats.rows import SAMPLE_ROWS, Rows, Table, require_columns
from loaders.io.text import TextChunk, head, text_chunks

TOKENS, TAGS = "tokens", "tags"

#: A token may hold a space that does not break.
ITEM = re.compile(r"[^ \t\r]+")
#: Such a tag may hold underscores itself: Ulysses_B-work_of_art.
_ENTITY = re.compile(r"(.+)_([BIESLU]-\w+)")


@dataclass(frozen=True, kw_only=True)
class Tagged(LineFormat, Table):
    """The tag follows the last `mark`, so a token may hold one: `1/2/CD`."""

    mark: str

    joins = True

    @property
    def slow(self) -> bool:
        return True

    def sample(self) -> dict[str, list[Any]]:
        rows = []
        for line in [line for line in head(self.file, self.encoding) if line.strip()][:SAMPLE_ROWS]:
            with suppress(ValueError):
                rows.append(self._columns(line))
        return {name: [row[name] for row in rows] for name in (TOKENS, TAGS)}

    def chunks(self) -> Iterator[TextChunk]:
        return text_chunks(self.file, self.encoding)

    def parse(self, chunk: TextChunk) -> Rows:
        rows = split_lines(chunk)
        drop_blank(rows)
        found: list[dict[str, list[str]]] = []
        for row, line in enumerate(rows.text.to_pylist()):
            try:
                found.append(self._columns(line))
            except ValueError as error:
                found.append({})
                rows.reject_row(row, "malformed-row", str(error))
        rows.columns = {
            name: pa.array([columns.get(own) for columns in found], pa.large_list(TEXT))
            for name, own in self.selected_among((TOKENS, TAGS)).items()
        }
        return rows

    def read_row(self, row: str, quoted: bool) -> Texts:
        try:
            found = self._columns(row)
        except ValueError:
            return {WHOLE_ROW: row}
        return {name: spelled_tokens(found[own]) for name, own in self.selected_among(found).items()}

    def write_row(self, row: str, texts: Texts, quoted: bool) -> str:
        require_columns(texts, self.read_row(row, quoted))
        old = self._columns(row)
        new = old | {self.selected_among(old)[name]: tokens_of(text) for name, text in texts.items()}
        tokens, tags = new[TOKENS], new[TAGS]
        if len(tokens) != len(tags) or not tokens:
            raise ValueError(f"Each token needs a tag, but tokens has {len(tokens)} and tags {len(tags)}.")
        items = map(self.mark.join, zip(tokens, tags, strict=True))
        # As many tokens as before keep the spaces between them.
        written = ITEM.sub(lambda _: next(items), row) if len(tokens) == len(old[TOKENS]) else " ".join(items)
        with suppress(ValueError):
            if self._columns(written) == new:
                return written
        raise ValueError("The text would be read back as another, the way that this file is laid out.")

    def _columns(self, line: str) -> dict[str, list[str]]:
        tokens, tags = [], []
        for item in ITEM.findall(line):
            token, tag = split_item(item, self.mark)
            if not (token and tag):
                raise ValueError(f"Expected token{self.mark}tag, but found {quote(item)}.")
            tokens.append(token)
            tags.append(tag)
        return {TOKENS: tokens, TAGS: tags}


def split_item(item: str, mark: str) -> tuple[str, str]:
    """A token and its tag. One of them is empty if the item has no such shape."""
    if found := _ENTITY.fullmatch(item) if mark == "_" else None:
        return found[1], found[2]
    token, _, tag = item.rpartition(mark)
    return token, tag
