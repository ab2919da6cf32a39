"""Which tool wrote a vocabulary file, and the ids that this tool gives its tokens.

To Kaldi, `the 2` gives an id. To fairseq it gives a count, and ids go by line after four special tokens.
"""

from __future__ import annotations

import re
from collections.abc import Sequence
from itertools import pairwise
from typing import Literal

import pyarrow as pa
import pyarrow.compute as pc

from loaders.core.arrays import TEXT
from loaders.tokenizers.vocab_rows import NUMBER, Row, VocabRows

VocabFormat = Literal["lines", "ids", "kaldi", "espnet", "fairseq", "opennmt", "opennmt-tf"]
#: A token's row and its id.
Entry = tuple[Row, int]

#: Each completes "The file was read ...".
READINGS: dict[VocabFormat, str] = {
    "lines": "with ids by line, from 0",
    "ids": "with the numbers as ids",
    "kaldi": "as Kaldi's, with the numbers as ids and <eps> at 0",
    "espnet": "as ESPnet's, with the numbers as ids between <blank> and <eos>",
    "fairseq": "as fairseq's, with ids by line after four special tokens",
    "opennmt": "as OpenNMT-py's, with ids by line after its special tokens",
    "opennmt-tf": "as OpenNMT-tf's, with ids by line and one more for unknown tokens",
}
BY_NUMBER = ("ids", "kaldi", "espnet")
FAIRSEQ_SPECIALS = ("<s>", "<pad>", "</s>", "<unk>")

_OPENNMT_SPECIALS = ("<unk>", "<blank>", "<s>", "</s>")
_PAD = ("<pad>", "<pad>_", "[PAD]", "<PAD>")
_UNK = ("<unk>", "[UNK]", "<UNK>", "UNK")
_EOS = ("<EOS>", "<EOS>_", "<eos>", "</s>", "<sos/eos>", "<|endoftext|>")
_SPECIALS = frozenset([*_PAD, *_UNK, *_EOS, "<s>", "<eps>", "<blk>", "<blank>"])
_FAIRSEQ_NAME = re.compile(r"dict(\..+)?\.txt")
_OPENNMT_NAME = re.compile(r"(.*\.)?vocab\.(src|tgt)(\.txt)?|.*(onmt|opennmt).*")


def likely_formats(parsed: VocabRows, file: str) -> tuple[VocabFormat, ...]:
    """The formats that a file of this name could be in, likeliest first. One alone is no guess."""
    rows, file = parsed.rows, file.lower()
    if parsed.layout == "list":
        return _of_list([row.token for row in rows], file)
    if any(row.overwrites for row in rows):
        return ("fairseq",)
    numbers = [number for row in rows if (number := row.integer) is not None]
    if len(rows) > 1 and numbers == list(range(1, len(rows) + 1)):
        if rows[0].token == "<unk>" and not any(row.token in _EOS for row in rows):
            return ("espnet",)
        return ("kaldi", "espnet", "fairseq", "lines")
    if 2 * len(numbers) <= len(rows) and not _are_ids(numbers, len(rows)):
        # Scores, as in SentencePiece's files, unless they are counts that were saved as 90.0.
        whole = all(NUMBER.fullmatch(row.number) and float(row.number).is_integer() for row in rows)
        counts = whole and not any(row.number.startswith("-") for row in rows)
        return ("lines", "opennmt", "fairseq") if counts else ("lines",)
    return (_of_spaced if parsed.layout == "spaced" else _of_columns)(rows, numbers, file)


def has_other_fields(parsed: VocabRows) -> bool:
    """Whether nearly every line holds more than a token and a number, as in a lexicon or a corpus."""
    odd = sum(
        "\t" in token or not NUMBER.fullmatch(number) if number else " " in token
        for _, token, number, _ in parsed.rows
    )
    return odd > 0.9 * len(parsed.rows)


def give_ids(rows: Sequence[Row], format: VocabFormat) -> list[Entry]:
    """The rows with their ids, among the tokens that the tool adds."""
    present = {row.token for row in rows}
    if format in BY_NUMBER:
        entries = [(row, at) for row in rows if (at := row.integer) is not None]
        ids = [at for _, at in entries]
        if format != "ids" and 0 not in ids:
            entries.append((Row(0, "<eps>" if format == "kaldi" else "<blank>"), 0))
        if format == "espnet" and present.isdisjoint(_EOS):
            entries.append((Row(0, "<eos>"), max(ids, default=0) + 1))
        return entries
    if format == "fairseq":
        rows = [*(Row(0, token) for token in FAIRSEQ_SPECIALS), *rows]
    elif format == "opennmt":
        rows = [*(Row(0, token) for token in _OPENNMT_SPECIALS if token not in present), *rows]
    elif format == "opennmt-tf":
        # Unknown tokens get an id of their own even where the file lists <unk>.
        rows = [*rows, Row(0, "<oov>" if "<unk>" in present else "<unk>")]
    return [(row, at) for at, row in enumerate(rows)]


def special_tokens(tokens: Sequence[str], format: VocabFormat) -> tuple[str | None, str | None, str | None]:
    """The tokens for padding, for unknown tokens and for the end of a sequence."""
    if format == "fairseq":
        return "<pad>", "<unk>", "</s>"
    if format in ("opennmt", "opennmt-tf"):
        return "<blank>", "<unk>" if format == "opennmt" else tokens[-1], "</s>"
    present = set(tokens)
    # Among OpenNMT's specials <blank> pads. In a speech model it is the CTC blank, which does not.
    pads = (*_PAD, "<blank>") if {"<blank>", "<s>", "</s>"} <= set(tokens[:4]) else _PAD
    # To GPT-2, UNK is three letters like any others.
    unks = _UNK[:-1] if is_byte_level(pa.array(tokens, TEXT)) else _UNK
    pad, unk, eos = (next((t for t in names if t in present), None) for names in (pads, unks, _EOS))
    return pad, unk, eos


def is_byte_level(tokens: pa.Array) -> bool:
    """Whether these are pieces of byte-level BPE, which spells the space before a word as Ġ."""
    return bool(10 * pc.starts_with(tokens, "Ġ").true_count > len(tokens))


def _of_list(tokens: Sequence[str], file: str) -> tuple[VocabFormat, ...]:
    if tokens[:3] == ["<blank>", "<s>", "</s>"]:
        return ("lines", "opennmt-tf") if "<unk>" in tokens else ("opennmt-tf",)
    if _OPENNMT_NAME.fullmatch(file) and set(tokens).isdisjoint([*_PAD, *_EOS]):
        return ("lines", "opennmt", "opennmt-tf")
    return ("lines",)


def _of_spaced(rows: Sequence[Row], numbers: list[int], file: str) -> tuple[VocabFormat, ...]:
    named = _FAIRSEQ_NAME.fullmatch(file) is not None
    zeros = [row.token for row in rows if row.integer == 0]
    if len(zeros) == 1 and zeros[0] in _SPECIALS and (_are_ids(numbers, len(rows)) or _rise(numbers)):
        return ("ids",)
    if any(re.fullmatch(r"madeupword[0-9]{4}", token) for token in zeros):
        return ("fairseq",)
    # fairseq refuses a dictionary that lists its specials.
    own = any(row.token in FAIRSEQ_SPECIALS for row in rows)
    if _are_ids(numbers, len(rows)) or (zeros and _rise(numbers)):
        if _fall(numbers) and not own:
            return ("fairseq", "ids") if named else ("ids", "fairseq")
        return ("ids", "fairseq") if named and not own else ("ids",)
    if named:
        return ("fairseq",)
    return ("lines", "opennmt", "ids") if own else ("fairseq", "opennmt", "lines", "ids")


def _of_columns(rows: Sequence[Row], numbers: list[int], file: str) -> tuple[VocabFormat, ...]:
    if _are_ids(numbers, len(rows)):
        return ("ids",)
    if _rise(numbers):
        return ("lines", "ids")
    if _OPENNMT_NAME.fullmatch(file):
        return ("opennmt",) if _fall(numbers) else ("lines", "opennmt")
    # OpenNMT-py lists what it saw in the text, most frequent first. That may be <unk>, but no other special.
    own = any(row.token in _SPECIALS and row.token not in _UNK for row in rows)
    plain = own or file.startswith("token2freq") or 0 in numbers or not _fall(numbers)
    return ("lines",) if plain else ("lines", "opennmt", "fairseq")


def _are_ids(numbers: list[int], count: int) -> bool:
    """Ids start at 0, are distinct and stay near the number of lines. Counts and scores do not."""
    counted = len(numbers) > 1 and _fall(numbers) and numbers[0] != count - 1
    return 2 * len(set(numbers)) > count and 0 in numbers and max(numbers) <= 1.1 * count + 2 and not counted


def _fall(numbers: list[int]) -> bool:
    return all(a >= b for a, b in pairwise(numbers))


def _rise(numbers: list[int]) -> bool:
    return len(numbers) > 2 and all(a < b for a, b in pairwise(numbers))
