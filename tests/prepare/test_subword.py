import json
import struct
import sys

import numpy as np
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

from loaders.core import DataError
from loaders.core.spelling import is_alphanumeric, join_tokens
from loaders.tokenizers.subword import SubwordEncoder, cut_rows, cut_runs

PIECES = ["<pad>", "<EOS>", "the_", "th", "then_", *"then, <>padEOS\\_u;0123456789"]
TEXTS = st.text(st.sampled_from("the ,_\\u;1\n\u00a0é中😀") | st.characters(codec="utf-8"), max_size=12)


def pieces_in(path):
    return [line[1:-1] for line in path.read_bytes().decode().split("\n")[:-1]]


def encode_rows(encoder, texts):
    ids, lengths = encoder.encode_rows(pa.array(texts, pa.string()))
    return [row.tolist() for row in np.split(ids, np.cumsum(lengths))[:-1]]


def test_the_longest_piece_is_taken_and_unknown_characters_are_escaped():
    ids = SubwordEncoder(PIECES).encode("then thet, é")
    assert [PIECES[at] for at in ids] == ["then_", "th", "e", "t", "_", ",", " ", "_", *"\\233;_"]


def test_a_lone_space_is_a_run_only_at_either_end():
    assert cut_runs(" a b  c ") == [" ", "a", "b", "  ", "c", " "]


def test_runs_follow_the_unicode_categories_of_letters_and_numbers():
    characters = [chr(code) for code in range(sys.maxunicode + 1)]
    assert [c for c in characters if c.isalnum() != is_alphanumeric(c)] == []


@given(TEXTS)
def test_any_text_comes_back_exactly(text):
    assert join_tokens([PIECES[at] for at in SubwordEncoder(PIECES).encode(text)], "subword") == text


@given(st.lists(TEXTS, max_size=5))
def test_a_column_is_encoded_like_its_rows(texts):
    encoder = SubwordEncoder(PIECES)
    assert encode_rows(encoder, texts) == [encoder.encode(text) for text in texts]


def test_a_slice_of_a_column_is_cut_by_itself():
    runs, counts = cut_rows(pa.array(["a b", "c d!", "", "e"], pa.large_string())[1:3])
    assert (runs.to_pylist(), counts.tolist()) == (["c", "d", "!"], [3, 0])


def test_a_vocabulary_that_cannot_spell_the_text_is_named_as_the_cause():
    with pytest.raises(DataError, match='no piece for "b" alone'):
        SubwordEncoder(["<pad>", "<EOS>", "ab_", "a", "_"]).encode("ba")


@pytest.mark.parametrize(("name", "size"), [("wmt32k", 32768), ("wmt8k", 8192)])
def test_ids_equal_those_of_tensor2tensor(real_data, name, size):
    folder = real_data / "translation/t2t"
    encoder = SubwordEncoder(pieces_in(folder / f"vocab.translate_ende_{name}.{size}.subwords"))
    cases = [json.loads(line) for line in (folder / "expected_ids.jsonl").read_bytes().splitlines()]
    expected = [case[f"ids_{name}"] for case in cases]
    assert len(cases) == 120
    assert [encoder.encode(case["text"]) for case in cases] == expected
    assert encode_rows(encoder, [case["text"] for case in cases]) == expected


def test_every_pair_of_a_tensor2tensor_shard_decodes_and_encodes_back(real_data):
    from loaders.formats.protos import Example

    folder = real_data / "translation/t2t"
    pieces = pieces_in(folder / "vocab.translate_ende_wmt32k.32768.subwords")
    data, at, rows = (folder / "translate_ende_wmt32k-train-00511-of-00512").read_bytes(), 0, []
    while at < len(data):
        (size,) = struct.unpack_from("<Q", data, at)
        features = Example.FromString(data[at + 12 : at + 12 + size]).features.feature
        rows += [list(features[side].int64_list.value)[:-1] for side in ("inputs", "targets")]
        at += size + 16
    texts = [join_tokens([pieces[at] for at in row], "subword") for row in rows]
    assert len(rows) == 2 * 8941
    assert encode_rows(SubwordEncoder(pieces), texts) == rows
