"""The ledger counts the files' rows, however they are cut or joined."""

import numpy as np
import pytest

from loaders import Batching, Corpus, Ledger, Loader, load
from loaders.kinds.transforms import cut, drop, regroup
from tests.corpora.helpers import only, write


def test_a_dropped_sequence_costs_all_the_lines_joined_in_it(tmp_path):
    write(tmp_path, {"train.txt": "a\nb\n\nc\nd e f g h\ni\n"})
    corpus = only(load(tmp_path, min_length=5))
    assert corpus.lengths().tolist() == [4, 8, 2]
    loader = Loader(corpus, Batching(batch_size=1, max_length=4))
    assert loader.ledger == Ledger(6, 3, dropped={"blank line": 1, "max_length": 2})


def test_a_row_is_used_while_one_of_its_clauses_is(tmp_path):
    write(tmp_path, {"train.tsv": "ni3 ， hao3\t你，好\nzhong1 guo2\t中国\n"})
    corpus = only(load(tmp_path, "pinyin", clauses=True))
    assert corpus.lengths().tolist() == [3, 3, 6, 8]
    assert Loader(corpus, Batching(batch_size=1, max_length=4)).ledger == Ledger(
        2, 1, dropped={"max_length": 1}
    )
    assert Loader(corpus.take([0, 1]), Batching(batch_size=1)).ledger == Ledger(2, 2)


@pytest.mark.parametrize("seed", range(30))
def test_any_chain_of_transforms_counts_rows_as_brute_force_does(seed):
    rng = np.random.default_rng(seed)
    corpus = Corpus.from_sequences(tokens=[[row] * 3 for row in range(20)])
    made_of = [{row} for row in range(20)]
    for step in [*rng.permutation(["cut", "join"]), *rng.choice(["cut", "drop"], 4)]:
        if step == "cut":
            rows = np.repeat(np.arange(len(corpus)), rng.integers(1, 3, len(corpus)))
            corpus = cut(corpus, rows, np.zeros_like(rows), np.ones_like(rows), ["tokens"])
            made_of = [made_of[row] for row in rows]
        elif step == "join":
            firsts = np.arange(0, len(corpus), 3)
            corpus = regroup(corpus, firsts, np.minimum(firsts + 2, len(corpus) - 1))
            made_of = [set().union(*made_of[first : first + 3]) for first in firsts]
        else:
            mask = rng.random(len(corpus)) < 0.6
            corpus = drop(corpus, mask, "rule")
            made_of = [rows for rows, dropped in zip(made_of, mask, strict=True) if not dropped]
        assert (corpus.ledger.read, corpus.ledger.used) == (20, len(set().union(*made_of)))
