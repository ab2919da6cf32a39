"""The figures behind the pages, against plain Python on small inputs."""

import math
from collections import Counter

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as some

import loaders
from loaders.analysis import coverage, examples, findings, lengths
from loaders.core import Corpus, Dataset, Field
from loaders.review.rows import RowIndex
from tests.app.fields import ROWS, WORDS, text_field

LENGTHS = some.lists(some.one_of(some.integers(0, 40), some.integers(0, 10**9)), min_size=1, max_size=300)


def sized(**fields):
    return Corpus.from_fields(
        {name: Field.from_lengths(None, np.array(each)) for name, each in fields.items()}
    )


def text_dataset(known=None, **splits):
    return Dataset(
        "lm", {name: Corpus.from_fields({"text": text_field(rows, known)}) for name, rows in splits.items()}
    )


@given(LENGTHS)
def test_each_bar_counts_and_lists_the_examples_in_its_range(values):
    corpus = sized(x=values)
    bars = lengths.histogram(corpus, "x")
    assert bars["examples"].sum() == len(values)
    assert len(bars) <= 73
    for bar in bars.itertuples():
        inside = [row for row, value in enumerate(values) if bar.start <= value < bar.stop]
        assert bar.examples == len(inside)
        assert lengths.rows_between(corpus, "x", bar.start, bar.stop).tolist() == inside


def test_one_far_outlier_gets_a_bar_of_its_own_and_leaves_the_rest_their_detail():
    bars = lengths.histogram(sized(x=[*range(1, 41)] * 50 + [90_000]), "x")
    assert list(bars["examples"][:40]) == [50] * 40
    assert (bars["examples"].iloc[-1], bars["stop"].iloc[-1]) == (1, 90_001)


@given(LENGTHS)
def test_quantiles_are_lengths_that_occur(values):
    row = lengths.quantiles(sized(x=values)).iloc[0]
    ordered = sorted(values)
    for label, percent in {"median": 50, "90%": 90, "95%": 95, "99%": 99, "longest": 100}.items():
        assert row[label] == ordered[math.ceil(percent * len(values) / 100) - 1]
    assert row["shortest"] == ordered[0]


@given(LENGTHS, some.integers(1, 50))
def test_a_cap_loses_the_examples_longer_than_it(values, cap):
    loss = lengths.cap_losses(sized(x=values), "x", (cap,)).iloc[0]
    lost = [value for value in values if value > cap]
    assert loss["examples"] == len(lost)
    assert loss["length_share"] == pytest.approx(sum(lost) / max(sum(values), 1))


@given(some.lists(some.tuples(some.integers(0, 200), some.integers(0, 30)), min_size=1, max_size=100))
def test_joint_cells_count_the_pairs_inside_them(pairs):
    cells = lengths.joint_histogram(sized(x=[x for x, _ in pairs], y=[y for _, y in pairs]), "x", "y")
    assert cells["examples"].sum() == len(pairs)
    for c in cells.itertuples():
        assert c.examples == sum(c.x_start <= x < c.x_end and c.y_start <= y < c.y_end for x, y in pairs)


def test_splits_share_bins_and_an_empty_one_is_left_out():
    splits = {"train": sized(x=[1, 1, 3]), "dev": sized(x=[]), "test": sized(x=[2])}
    bars = lengths.split_histograms(Dataset("table", splits), "x")
    assert bars.groupby("split")["examples"].apply(list).to_dict() == {"train": [2, 0, 1], "test": [0, 1, 0]}


def test_the_deciding_field_is_one_that_is_always_longest():
    assert lengths.deciding_field(sized(x=[1, 2], y=[1, 5])) == "y"
    assert lengths.deciding_field(sized(x=[3, 2], y=[1, 5])) is None
    assert lengths.deciding_field(sized(x=[3, 2], y=[1, 5]), "x") == "x"


@given(ROWS, some.sets(some.sampled_from(WORDS), min_size=1))
def test_coverage_counts_marked_tokens_apart_from_unknown_ones(rows, known):
    dataset = text_dataset(sorted(known), test=rows)
    figures = coverage.coverage(dataset).iloc[0]
    lacking = Counter(token for row in rows for token in row if token not in known and token != "<unk>")
    assert figures["unknown_tokens"] == lacking.total()
    assert figures["unknown_types"] == len(lacking)
    assert figures["affected_examples"] == sum(any(token in lacking for token in row) for row in rows)
    assert figures["marked_tokens"] == sum(row.count("<unk>") for row in rows)

    field = dataset["test"].fields["text"]
    unknown = coverage.unknown_tokens(field)
    assert dict(zip(unknown["token"], unknown["count"], strict=True)) == lacking
    for token, symbol in zip(unknown["token"], unknown["symbol"], strict=True):
        assert coverage.rows_with(field, symbol).tolist() == [
            at for at, row in enumerate(rows) if token in row
        ]
    unused = known - {token for row in rows for token in row} - {"<unk>"}
    assert set(coverage.unused_entries(dataset, "text")[1]["token"]) == unused


def test_the_size_needed_follows_the_train_splits_ranks():
    dataset = text_dataset(train=[["a"] * 95 + ["b"] * 4 + ["c"]], test=[["b"] * 96 + ["new"] * 4])
    curve, needed = coverage.size_curve(dataset, "text")
    assert needed["size"].fillna(-1).tolist() == [1, 2, 3, 2, -1, -1]
    assert curve["coverage"].tolist() == [0.95, 0.99, 1, 0, 0.96, 0.96]


def test_ranks_count_from_the_most_frequent_type():
    ranks = coverage.rank_frequency(text_field([["b", "a", "a"], ["a", "c", "c"]], ["a", "b"]))
    assert ranks[["rank", "token", "count", "unknown"]].to_numpy().tolist() == [
        [1, "a", 3, False],
        [2, "c", 2, True],
        [3, "b", 1, False],
    ]


@pytest.mark.parametrize(
    ("style", "rows"),
    [
        ("subword", [["un", "bent_", "a_", "<EOS>"], [], ["a_", "x", "y", "z_", "<EOS>"]]),
        ("word", [["▁un", "bent", "▁a"], ["▁a", "▁x", "y", "z"]]),
        ("word", [["un", "Ġa", "Ġx", "y", "z"], ["un", "bent"]]),
        ("word", [["un", "##bent", "a"], ["a", "x", "##y", "##z"]]),
    ],
)
def test_pieces_per_word_follow_each_tokenizers_marks(style, rows):
    mean, words = coverage.pieces_per_word(text_field(rows, style=style))
    assert (mean, words["words"].tolist()[:4]) == (7 / 4, [2, 1, 1, 0])


def test_whole_words_have_no_pieces():
    assert coverage.pieces_per_word(text_field([["a", "b"]])) is None


def test_a_long_heat_map_is_averaged_and_keeps_a_bad_value_visible():
    frames = np.arange(3000 * 13, dtype=np.float32).reshape(3000, 13)
    frames[25, 4] = np.inf
    cells, step = examples.feature_cells(Field.from_sequences([frames]), 0)
    assert (step, len(cells)) == (10, 3900)
    assert cells["value"][1] == frames[:10, 1].mean()
    assert cells[cells["value"].isna()][["start", "feature"]].to_numpy().tolist() == [[20, 4]]


def test_a_long_turn_is_cut_into_pages_between_words():
    pages = examples.turn_pages([("assistant", "word " * 300)], characters=1002)
    assert pages == [[("assistant", "word " * 200)], [("assistant", "word " * 100)]]
    assert examples.turn_pages([("user", "字" * 1500)], 1000) == [
        [("user", "字" * 1000)],
        [("user", "字" * 500)],
    ]


def test_the_rows_around_a_finding_in_a_chat_are_headed_as_turns():
    dataset = loaders.load("demo:chat", on_error="skip")
    repeat = next(each for each in loaders.check(dataset).findings if each.code == "duplicate")
    for show in (findings.context, findings.with_twins):
        assert show(dataset, RowIndex(dataset), repeat).columns == ("turns",)
