import numpy as np
import pytest

from loaders import Corpus, Ledger, Vocab
from loaders.core.arrays import positions, row_blocks, spans, sum_rows
from loaders.core.spelling import join_tokens, visible


def test_a_corpus_from_sequences_gives_its_rows_back():
    corpus = Corpus.from_sequences(tokens=[[5, 3], [], [7]], feats=[np.ones((n, 2)) for n in (1, 4, 2)])
    assert [row["tokens"].tolist() for row in corpus] == [[5, 3], [], [7]]
    assert corpus[-1]["feats"].shape == (2, 2)
    assert corpus.lengths("tokens").tolist() == [2, 0, 1]
    assert corpus.lengths().tolist() == [2, 4, 2]


def test_changing_an_example_does_not_change_the_corpus():
    corpus = Corpus.from_sequences(tokens=[[5, 3]])
    corpus[0]["tokens"][:] = 0
    assert corpus[0]["tokens"].tolist() == [5, 3]


@pytest.mark.parametrize(
    ("fields", "message"),
    [({"a": [[1]], "b": [[1], [2]]}, "equally many"), ({}, "at least one"), ({"index": [[1]]}, "themselves")],
)
def test_fields_that_cannot_make_a_corpus_are_refused(fields, message):
    with pytest.raises(ValueError, match=message):
        Corpus.from_sequences(**fields)


def test_large_ids_are_not_wrapped():
    assert Corpus.from_sequences(tokens=[[2**40]])[0]["tokens"].tolist() == [2**40]


def test_ragged_arithmetic():
    lengths = np.array([2, 0, 3])
    assert spans(np.array([5, 9, 0]), lengths).tolist() == [5, 6, 0, 1, 2]
    assert positions(lengths).tolist() == [0, 1, 0, 1, 2]
    assert sum_rows(np.array([1, 2, 3, 4, 5]), lengths).tolist() == [3, 0, 12]
    assert list(row_blocks(np.array([2, 2, 9, 1]), 4)) == [slice(0, 2), slice(2, 3), slice(3, 4)]


def test_rows_hash_alike_exactly_when_they_are_alike():
    rng = np.random.default_rng(0)
    a, b = ([tuple(rng.integers(0, 3, rng.integers(0, 4))) for _ in range(3000)] for _ in "ab")
    hashes = Corpus.from_sequences(a=a, b=b).hashes.tolist()
    assert len(set(hashes)) == len(set(zip(a, b, strict=True))) == len(set(zip(a, b, hashes, strict=True)))


def test_a_ledger_that_does_not_balance_cannot_be_made():
    assert str(Ledger(9, 9).reject(1, "x").exclude(2).drop(3, "blank")).startswith(
        "9 read = 3 used + 1 rejected"
    )
    with pytest.raises(ValueError, match="unaccounted"):
        Ledger(read=3, used=2)


def test_a_vocabulary_decodes_without_padding_or_eos():
    vocab = Vocab.from_tokens(["<pad>", "<EOS>", "a", "b"], pad="<pad>", eos="<EOS>", unk="absent")
    assert (vocab["b"], vocab.unk_id, vocab.decode([2, 3, 1, 0, 0])) == (3, None, "a b")


def test_subwords_join_and_unescape():
    assert join_tokens(["a", "b_", "c_", ", \\u\\\\_", "\\233;_", "\\9999999;_"], "subword") == "ab c, _\\é〓"


def test_control_characters_are_written_out():
    assert visible("a\x1b[2J\u200b好") == "a⟨U+001B⟩[2J⟨U+200B⟩好"
