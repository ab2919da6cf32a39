import numpy as np
import pytest

import loaders
from loaders.io import text
from tests.corpora.helpers import only, places, skip, write


def spelled(corpus, field):
    return [" ".join(corpus.fields[field].spell(row)) for row in range(len(corpus))]


def test_a_line_starts_and_ends_with_one_separator(tmp_path):
    corpus = only(loaders.load(write(tmp_path, {"train.txt": "a b\n \nb <eos>\n"})))
    assert spelled(corpus, "inputs") == ["<eos> a b", "<eos> b"]
    assert spelled(corpus, "targets") == ["a b <eos>", "b <eos>"]
    assert corpus.fields["targets"].vocab.tokens == ("<eos>", "b", "a")
    assert (corpus.place(1), corpus.ledger.dropped) == (("train.txt", 3), {"blank line": 1})


@pytest.mark.parametrize("min_length", [1, 2, 3, 4, 9, 40, 10**6])
def test_lines_join_as_a_plain_loop_joins_them(tmp_path, monkeypatch, min_length):
    monkeypatch.setattr(text, "CHUNK_BYTES", 64)
    rng = np.random.default_rng(min_length)
    rows = [[f"w{n}" for n in rng.integers(0, 9, rng.integers(0, 6))] for _ in range(80)]
    expected, sequence = [], ["<eos>"]
    for row in filter(None, rows):
        sequence += [*row, "<eos>"]
        if len(sequence) >= min_length:
            expected, sequence = [*expected, sequence], ["<eos>"]
    expected += [sequence] * (len(sequence) > 1)
    write(tmp_path, {"train.txt": "".join(" ".join(row) + "\n" for row in rows)})
    corpus = only(loaders.load(tmp_path, min_length=min_length))
    assert spelled(corpus, "inputs") == [" ".join(each[:-1]) for each in expected]
    assert spelled(corpus, "targets") == [" ".join(each[1:]) for each in expected]


def test_an_unknown_token_keeps_its_spelling(tmp_path):
    write(tmp_path, {"ptb.train.txt": "a\n", "ptb.valid.txt": "a zebra\n"})
    dev = loaders.load(tmp_path)["dev"]
    assert dev.text(0, "targets") == "a zebra"
    assert dev.fields["targets"].vocab.decode(dev[0]["targets"]) == "a <unk>"


def test_without_unk_an_unknown_token_is_an_error(tmp_path):
    write(tmp_path, {"train.txt": "a\na zebra\na\n", "token2id.txt": "a\t0\r\n<eos>\t1\r\n"})
    with pytest.raises(loaders.DataError, match=r'train\.txt:2: "zebra" is not in token2id\.txt'):
        loaders.load(tmp_path)
    dataset = skip(tmp_path, min_length=9)
    assert places(dataset.findings) == [("unknown-token", "train.txt", 2)]
    assert only(dataset)[0]["inputs"].tolist() == [1, 0, 1, 0]


def test_a_vocabulary_without_the_separator_is_refused(tmp_path):
    with pytest.raises(loaders.DataError, match="lacks the separator"):
        skip(write(tmp_path, {"train.txt": "a\n", "token2id.txt": "a\t0\n"}))
