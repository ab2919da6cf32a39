"""Rows of any of the three layouts to two fields of equal length."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from loaders.core import Dataset, Finding
from loaders.core.arrays import TEXT, BoolArray, IntArray, offsets_of, to_numpy
from loaders.corpora.kind import Layout
from loaders.corpora.pinyin.alignment import Break, align, cells_of, columns_of
from loaders.corpora.pinyin.layout import DESCRIPTIONS, Columns, find_columns
from loaders.corpora.pinyin.options import Options
from loaders.corpora.pinyin.readings import FILLER, HAN, is_han, plain
from loaders.corpora.pinyin.vocab import choose_vocabs
from loaders.corpora.vocabs import with_vocab
from loaders.io.delimited import Cells, require_columns, split_cells
from loaders.io.lines import Lines
from loaders.io.merge import ReadContext, no_tokens
from loaders.io.part import Part
from loaders.io.text import TextChunk, encoding_error
from loaders.tokenizers.base import Characters
from loaders.tokenizers.words import split_words

_NOT_PLAIN = "[:\u00c0-\u036f\u1e00-\u1eff]"
_SPACE = "[ \u00a0\u3000]+"
_SYLLABLES = "^([a-z]{1,6}([0-5] *| +|$))+$"


def read(layout: Layout, options: Options, context: ReadContext) -> Dataset:
    empty = {name: no_tokens(style="char", unit="letters") for name in ("pinyin", "hanzi")}
    splits = {
        split: context.merge(split, (p for file in files for p in _parts(file, options, context)), empty)
        for split, files in layout.splits.items()
    }
    vocabs = choose_vocabs(layout.extras.get("vocab"), splits, options.keyboard, context)
    for name, vocab in vocabs.items():
        # A literal E or U in the text is unknown, never padding.
        splits = with_vocab(splits, name, vocab, vocab.pad_id, vocab.unk_id)
    return Dataset("pinyin", splits)


def _parts(file: Path, options: Options, context: ReadContext) -> Iterator[Part]:
    columns = find_columns(file, options.encoding)
    if columns.garbled:
        raise encoding_error("The column beside the pinyin holds no hanzi.", context.name(file), 1)
    context.notes.append(f"{context.name(file)} {DESCRIPTIONS[columns.form]}.")
    parse, quoted = partial(_parse, columns), columns.dialect.quoted
    return context.text_parts(
        parse, [file], options.encoding, quoted=quoted, processes=columns.form == "typed"
    )


def _parse(columns: Columns, chunk: TextChunk) -> Part:
    lines = Lines(chunk)
    cells = _mend_commas(split_cells(lines, columns.dialect), columns)
    expected = "pinyin and hanzi" if columns.id is None else "an id, pinyin and hanzi"
    require_columns(lines, cells, columns.dialect, max(columns.pinyin, columns.hanzi) + 1, expected)
    written, sentences = (pc.utf8_trim_whitespace(cells.column(at)) for at in (columns.pinyin, columns.hanzi))
    for name, column in (("pinyin", written), ("hanzi", sentences)):
        lines.reject(_lengths(column) == 0, "empty-side", f"The {name} column is empty.")

    lines.findings[:] = [_in_sentence(finding, lines, sentences) for finding in lines.findings]

    pinyin = pc.utf8_lower(written)
    marked = _matches(written, _NOT_PLAIN)
    pinyin = _put(pinyin, marked, [plain(text) for text in written.filter(marked).to_pylist()])
    gridded = _matches(sentences, FILLER) | (columns.form == "aligned")
    grids = pc.if_else(gridded, sentences, pc.replace_substring_regex(sentences, _SPACE, ""))
    ready = gridded & (_lengths(pinyin) == _lengths(grids)) & ~_matches(pinyin, "[a-z][0-5]")
    if columns.form == "transcript":
        pinyin, grids, paired = _pair_syllables(pinyin, grids, ~gridded)
        ready |= paired

    rest = lines.alive & ~ready
    done = [
        _regrid(lines, row, written[row].as_py(), grids[row].as_py())
        if gridded[row]
        else _align(lines, row, pinyin[row].as_py(), grids[row].as_py(), columns.form == "transcript")
        for row in np.flatnonzero(rest).tolist()
    ]
    fields = {
        name: replace(Characters().encode(_put(column, rest, [pair[side] for pair in done])), unit="letters")
        for side, (name, column) in enumerate((("pinyin", pinyin), ("hanzi", grids)))
    }
    meta = {} if columns.id is None else {"id": cells.column(columns.id)}
    return lines.part(fields, meta | ({"expected": sentences} if columns.form == "typed" else {}))


def _in_sentence(finding: Finding, lines: Lines, sentences: pa.Array) -> Finding:
    """An invisible character is placed in its line, but pinyin counts positions in the sentence."""
    if finding.code != "invisible-character" or finding.line is None or finding.position is None:
        return finding
    row = finding.line - int(lines.numbers[0])
    at = sentences[row].as_py().replace(FILLER, "").find(lines.text[row].as_py()[finding.position])
    return replace(finding, position=at if at >= 0 else None)


def _mend_commas(cells: Cells, columns: Columns) -> Cells:
    """Join cells that an unquoted comma cut apart. The hanzi begin at the first cell with a Han character."""
    width = columns.dialect.columns
    last_two = (columns.pinyin, columns.hanzi) == (width - 2, width - 1)
    if columns.dialect.delimiter != "," or not last_two or not (cells.filled > width).any():
        return cells
    rows = pa.LargeListArray.from_arrays(offsets_of(cells.counts), cells.values).to_pylist()
    for row in (rows[at] for at in np.flatnonzero(cells.filled > width)):
        cut = next((at for at, cell in enumerate(row) if any(map(is_han, cell))), 0)
        if cut > columns.pinyin:
            row[columns.pinyin :] = [",".join(row[columns.pinyin : cut]), ",".join(row[cut:])]
    return Cells(pa.array([cell for row in rows for cell in row], TEXT), np.array([len(row) for row in rows]))


def _pair_syllables(
    pinyin: pa.Array, sentences: pa.Array, wanted: BoolArray
) -> tuple[pa.Array, pa.Array, BoolArray]:
    """Lay out, all at once, the rows that have just one syllable for each character."""
    words = split_words(pc.replace_substring_regex(pinyin, "[0-5]", " "))
    paired = wanted & _matches(pinyin, _SYLLABLES) & _matches(sentences, f"^[{HAN}]+$")
    paired &= words.lengths == _lengths(sentences)
    words, characters = words.take(np.flatnonzero(paired)), Characters().encode(sentences.filter(paired))
    nothing = pa.scalar("", TEXT)
    fillers = pc.binary_repeat(pa.scalar(FILLER, TEXT), _lengths(words.token_table)[words.flat()] - 1)
    cells = pc.binary_join_element_wise(characters.token_table.take(characters.flat()), fillers, nothing)
    grids = pc.binary_join(pa.LargeListArray.from_arrays(offsets_of(words.lengths), cells), nothing)
    letters = replace(words, style="char").joined(slice(None))
    return _put(pinyin, paired, letters), _put(sentences, paired, grids), paired


def _align(lines: Lines, row: int, pinyin: str, sentence: str, spoken: bool) -> tuple[str, str]:
    cells = align(pinyin, sentence, spoken=spoken)
    if isinstance(cells, Break):
        lines.reject_row(row, "misaligned", cells.message, cells.position)
        return "", ""
    return columns_of(cells)


def _regrid(lines: Lines, row: int, written: str, grid: str) -> tuple[str, str]:
    """A grid that counts places for tone digits, combining marks or the colon of `lu:`; or a broken one."""
    for pinyin in (plain(written), written):
        if len(pinyin) == len(grid):
            cells = [
                (character, _toneless(character, plain(own))) for character, own in cells_of(pinyin, grid)
            ]
            if all(letters for _, letters in cells):
                return columns_of(cells)
    pinyin = plain(written)
    found = align(pinyin, grid.replace(FILLER, ""))
    if isinstance(found, Break):
        position, hint = found.position, f" They part where {found.cause}."
    else:
        differing = (at for at, cell in enumerate(cells_of(pinyin, grid)) if found[at : at + 1] != [cell])
        position, hint = next(differing, max(len(found) - 1, 0)), " The underscores are miscounted."
    message = f"The pinyin has {len(pinyin):,} places but the hanzi column has {len(grid):,}.{hint}"
    lines.reject_row(row, "length-mismatch", message, position)
    return "", ""


def _toneless(character: str, letters: str) -> str:
    return (
        letters[:-1] if is_han(character) and letters[:-1].isalpha() and letters[-1] in "012345" else letters
    )


def _lengths(texts: pa.Array) -> IntArray:
    return to_numpy(pc.utf8_length(texts))


def _matches(texts: pa.Array, pattern: str) -> BoolArray:
    return to_numpy(pc.match_substring_regex(texts, pattern))


def _put(texts: pa.Array, mask: BoolArray, others: pa.Array | list[str]) -> pa.Array:
    return pc.replace_with_mask(texts, pa.array(mask), pa.array(others, TEXT)) if len(others) else texts
