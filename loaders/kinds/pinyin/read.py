"""Rows of any of the three layouts to two fields of equal length."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace
from functools import partial

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from loaders.core import Corpus, Dataset, Finding
from loaders.core.arrays import TEXT, BoolArray, IntArray, matches, offsets_of, to_numpy
from loaders.formats.rows import Format, Rows
from loaders.kinds.context import Encoded, ReadContext
from loaders.kinds.pinyin.files import Form, PinyinFile
from loaders.kinds.pinyin.options import Options
from loaders.kinds.pinyin.vocab import choose_vocabs
from loaders.kinds.spec import Spec
from loaders.kinds.vocabs import with_vocab
from loaders.pinyin.alignment import Break, align, cells_of, certain_grid, columns_of, toneless
from loaders.pinyin.readings import FILLER, HAN, plain
from loaders.tokenizers.base import Characters
from loaders.tokenizers.words import split_words

_DESCRIPTIONS: dict[Form, str] = {
    "aligned": "is aligned by letter, with underscores",
    "transcript": "holds separate syllables, which were aligned by letter and lost any tones and pause marks",
    "typed": "holds pinyin as typed, which was aligned through each character's readings",
}

_NOT_PLAIN = "[:\u00c0-\u036f\u1e00-\u1eff]"
_SPACE = "[ \u00a0\u3000]+"
_SYLLABLES = "^([a-z]{1,6}([0-5] *| +|$))+$"


def read(spec: Spec, context: ReadContext) -> Dataset:
    options: Options = spec.options
    splits: dict[str, Corpus] = {}
    for split, formats in spec.splits.items():
        forms = {each.file.name: _form(each, context) for each in formats}
        # Only the exceptions are named, so that a further file leaves the others' encoder as it was.
        usual = next(iter(forms.values()), None)
        encode = partial(_encode, usual, {name: form for name, form in forms.items() if form != usual})
        splits |= context.read({split: formats}, encode, "typed" in forms.values())
    vocabs = choose_vocabs(spec.aids.get("vocab"), splits, options.keyboard, context)
    for name, vocab in vocabs.items():
        # A literal E or U in the text is unknown, never padding.
        splits = with_vocab(splits, name, vocab, vocab.pad_id, vocab.unk_id)
    return Dataset("pinyin", splits)


def _form(source: Format, context: ReadContext) -> Form:
    assert isinstance(source, PinyinFile)
    context.notes.append(f"{source.file.name} {_DESCRIPTIONS[source.form]}.")
    return source.form


def _encode(usual: Form | None, others: Mapping[str, Form], rows: Rows) -> Encoded:
    form = others.get(rows.file, usual)
    written, sentences = (pc.utf8_trim_whitespace(rows.columns[name]) for name in ("pinyin", "hanzi"))
    for name, column in (("pinyin", written), ("hanzi", sentences)):
        rows.reject(_lengths(column) == 0, "empty-side", f"The {name} column is empty.")

    rows.findings[:] = [_in_sentence(finding, rows, sentences) for finding in rows.findings]

    pinyin = pc.utf8_lower(written)
    marked = matches(written, _NOT_PLAIN)
    pinyin = _put(pinyin, marked, [plain(text) for text in written.filter(marked).to_pylist()])
    gridded = matches(sentences, FILLER) | (form == "aligned")
    grids = pc.if_else(gridded, sentences, pc.replace_substring_regex(sentences, _SPACE, ""))
    ready = gridded & (_lengths(pinyin) == _lengths(grids)) & ~matches(pinyin, "[a-z][0-5]")
    if form == "transcript":
        pinyin, grids, paired = _pair_syllables(pinyin, grids, ~gridded)
        ready |= paired

    rest = rows.alive & ~ready
    done = [
        _regrid(rows, row, written[row].as_py(), grids[row].as_py())
        if gridded[row]
        else _align(rows, row, pinyin[row].as_py(), grids[row].as_py(), form == "transcript")
        for row in np.flatnonzero(rest).tolist()
    ]
    fields = {
        name: replace(Characters().encode(_put(column, rest, [pair[side] for pair in done])), unit="letters")
        for side, (name, column) in enumerate((("pinyin", pinyin), ("hanzi", grids)))
    }
    meta = {"id": rows.columns["id"]} if "id" in rows.columns else {}
    return fields, meta | ({"expected": sentences} if form == "typed" else {})


def _in_sentence(finding: Finding, rows: Rows, sentences: pa.Array) -> Finding:
    """An invisible character is placed in its line, but pinyin counts positions in the sentence."""
    if finding.code != "invisible-character" or finding.line is None or finding.position is None:
        return finding
    row = int(rows.numbers.searchsorted(finding.line))
    at = sentences[row].as_py().replace(FILLER, "").find(rows.text[row].as_py()[finding.position])
    return replace(finding, position=at if at >= 0 else None)


def _pair_syllables(
    pinyin: pa.Array, sentences: pa.Array, wanted: BoolArray
) -> tuple[pa.Array, pa.Array, BoolArray]:
    """Lay out, all at once, the rows that have just one syllable for each character."""
    words = split_words(pc.replace_substring_regex(pinyin, "[0-5]", " "))
    paired = wanted & matches(pinyin, _SYLLABLES) & matches(sentences, f"^[{HAN}]+$")
    paired &= words.lengths == _lengths(sentences)
    words, characters = words.take(np.flatnonzero(paired)), Characters().encode(sentences.filter(paired))
    nothing = pa.scalar("", TEXT)
    fillers = pc.binary_repeat(pa.scalar(FILLER, TEXT), _lengths(words.token_table)[words.flat()] - 1)
    cells = pc.binary_join_element_wise(characters.token_table.take(characters.flat()), fillers, nothing)
    grids = pc.binary_join(pa.LargeListArray.from_arrays(offsets_of(words.lengths), cells), nothing)
    letters = replace(words, style="char").joined(slice(None))
    return _put(pinyin, paired, letters), _put(sentences, paired, grids), paired


def _align(rows: Rows, row: int, pinyin: str, sentence: str, spoken: bool) -> tuple[str, str]:
    cells = align(pinyin, sentence, spoken=spoken)
    if isinstance(cells, Break):
        rows.reject_row(row, "misaligned", cells.message, cells.position)
        return "", ""
    return columns_of(cells)


def _regrid(rows: Rows, row: int, written: str, grid: str) -> tuple[str, str]:
    """A grid that counts places for tone digits, combining marks or the colon of `lu:`; or a broken one."""
    for pinyin in (plain(written), written):
        if len(pinyin) == len(grid):
            cells = [
                (character, toneless(character, plain(own))) for character, own in cells_of(pinyin, grid)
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
    rows.reject_row(row, "length-mismatch", message, position)
    rows.findings[-1] = replace(rows.findings[-1], suggested=certain_grid(pinyin, grid))
    return "", ""


def _lengths(texts: pa.Array) -> IntArray:
    return to_numpy(pc.utf8_length(texts))


def _put(texts: pa.Array, mask: BoolArray, others: pa.Array | list[str]) -> pa.Array:
    return pc.replace_with_mask(texts, pa.array(mask), pa.array(others, TEXT)) if len(others) else texts
