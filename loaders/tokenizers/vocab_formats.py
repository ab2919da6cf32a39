"""Which tool wrote a vocabulary file, and the ids that this tool gives its tokens.

To Kaldi, `the 2` gives an id. To fairseq it gives a count, and ids go by line after four special tokens.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import Literal

import pyarrow as pa
import pyarrow.compute as pc

from loaders.core.arrays import TEXT
from loaders.tokenizers.vocab_rows import Row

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
PAD_TOKENS = ("<pad>", "<pad>_", "[PAD]", "<PAD>")
UNKNOWN_TOKENS = ("<unk>", "[UNK]", "<UNK>", "UNK")
EOS_TOKENS = ("<EOS>", "<EOS>_", "<eos>", "</s>", "<sos/eos>", "<|endoftext|>")


def give_ids(rows: Sequence[Row], format: VocabFormat) -> list[Entry]:
    """The rows with their ids, among the tokens that the tool adds."""
    present = {row.token for row in rows}
    if format in BY_NUMBER:
        entries = [(row, at) for row in rows if (at := row.integer) is not None]
        ids = [at for _, at in entries]
        if format != "ids" and 0 not in ids:
            entries.append((Row(0, "<eps>" if format == "kaldi" else "<blank>"), 0))
        if format == "espnet" and present.isdisjoint(EOS_TOKENS):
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
    pads = (*PAD_TOKENS, "<blank>") if {"<blank>", "<s>", "</s>"} <= set(tokens[:4]) else PAD_TOKENS
    # To GPT-2, UNK is three letters like any others.
    unks = UNKNOWN_TOKENS[:-1] if is_byte_level(pa.array(tokens, TEXT)) else UNKNOWN_TOKENS
    pad, unk, eos = (next((t for t in names if t in present), None) for names in (pads, unks, EOS_TOKENS))
    return pad, unk, eos


def is_byte_level(tokens: pa.Array) -> bool:
    """Whether these are pieces of byte-level BPE, which spells the space before a word as Ġ."""
    return bool(10 * pc.starts_with(tokens, "Ġ").true_count > len(tokens))
