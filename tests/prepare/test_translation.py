import codecs
import gzip
import random
from collections import Counter

import numpy as np
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

import loaders
from benchmarks.subwords import plain_build, plain_encode, plain_runs
from loaders import DataError
from loaders.core.arrays import TEXT
from loaders.demo import demo_path
from loaders.prepare import raw
from loaders.tokenizers import subword_builder
from loaders.tokenizers.subword_builder import LONGEST_PIECE, build_subwords, thinned
from tests.prepare.helpers import contents, errors_in, lines_of, run_command, write_lines

ENGLISH = lines_of(demo_path("translation") / "test.en")
GERMAN = lines_of(demo_path("translation") / "test.de")
TOKENS = {"vocab_type": "token", "source_vocab_size": 6, "num_shards": 1, "shuffle": False}
PLAIN_SHARD = "translate-train-00000-of_unshuffle"


@pytest.fixture
def prepare(tmp_path):
    def run(source, target, out="out", **options):
        files = write_lines(tmp_path / "a.en", source), write_lines(tmp_path / "a.de", target)
        return loaders.prepare.translation(*files, tmp_path / out, **options)

    return run


def build(counts, size):
    return build_subwords(pa.array(list(counts), TEXT), np.array(list(counts.values()), np.int64), size)


def test_the_original_flags_reproduce_the_original_output_on_ntrex(real_data, tmp_path):
    flags = (
        "--source_train_files newstest2019-src.eng.txt --target_train_files newstest2019-ref.deu.txt "
        "--source_vocab_size 2000 --target_vocab_size 2000 --num_shards 3 "
        "--subword True --token False --onevocab False"
    )
    folders = ["--tmp_dir", real_data / "translation/ntrex", "--data_dir", tmp_path]
    assert run_command("prepare", "translation", *folders, *flags.split()) == 0
    ours, theirs = contents(tmp_path), contents(real_data / "translation/ntrex-shards")
    assert ours.keys() == theirs.keys()
    for name in ours:
        order = list if name.startswith("vocab") else sorted
        assert order(ours[name].split(b"\n")) == order(theirs[name].split(b"\n"))
    assert errors_in(tmp_path) == []


def test_a_token_vocabulary_has_the_most_frequent_tokens_and_unk_last(prepare):
    out = prepare(["d c b b", "a\u00a0z c"], ["x", "y y"], **TOKENS).folder
    assert lines_of(out / "vocab.source.6") == ["<pad>", "<EOS>", "b", "c", "a\u00a0z", "UNK"]
    assert lines_of(out / "vocab.target.6") == ["<pad>", "<EOS>", "y", "x", "UNK"]
    assert lines_of(out / PLAIN_SHARD) == ["5 3 2 2 1\t3 1", "4 3 1\t2 2 1"]


def test_reserved_tokens_in_the_text_are_unknown_words(prepare):
    out = prepare(["a <EOS> <pad> UNK"], ["x"], **TOKENS).folder
    assert lines_of(out / "vocab.source.6") == ["<pad>", "<EOS>", "a", "UNK"]
    assert lines_of(out / PLAIN_SHARD) == ["2 3 3 3 1\t2 1"]


def test_a_shared_vocabulary_is_built_from_both_sides_and_written_under_both_names(prepare):
    out = prepare(["a b"], ["b c"], **TOKENS, target_vocab_size=9, shared_vocab=True).folder
    expected = ["<pad>", "<EOS>", "b", "a", "c", "UNK"]
    assert lines_of(out / "vocab.source.6") == lines_of(out / "vocab.target.9") == expected


def test_pair_i_goes_to_shard_i_mod_n_across_files_and_chunks(tmp_path, monkeypatch):
    monkeypatch.setattr(raw, "CHUNK_BYTES", 16)
    parts = [range(0, 20), range(20, 31)]
    source = [write_lines(tmp_path / f"{at}.en", part) for at, part in enumerate(parts)]
    target = [
        write_lines(tmp_path / f"{at}.de", [f"{n} " * (n % 5 + 1) for n in part])
        for at, part in enumerate(parts)
    ]
    options = TOKENS | {"source_vocab_size": 50, "num_shards": 3}
    loaders.prepare.translation(source, target, tmp_path / "out", **options)
    corpus = loaders.load(tmp_path / "out")["train"]
    expected = [n for shard in range(3) for n in range(shard, 31, 3)]
    assert [corpus.text(row, "source") for row in range(31)] == [str(n) for n in expected]
    assert [corpus.text(row, "target").split() for row in range(31)] == [
        [str(n)] * (n % 5 + 1) for n in expected
    ]


def test_the_seed_sets_the_order_within_shards_and_one_order_is_pinned(prepare):
    def order(seed):
        options = TOKENS | {"source_vocab_size": 20, "shuffle": True, "seed": seed}
        corpus = loaders.load(prepare("abcdefgh", "abcdefgh", f"out{seed}", **options).folder)["train"]
        return "".join(corpus.text(row, "source") for row in range(8))

    assert order(0) == "ecbfgahd"
    assert sorted(order(1)) == sorted(order(0)) != list(order(1)) != list(order(0))


def test_subword_shards_and_the_dev_shard_decode_to_their_text(prepare, tmp_path):
    dev = {
        "dev_source": write_lines(tmp_path / "d.en", ["New: 你好_\\"]),
        "dev_target": write_lines(tmp_path / "d.de", ["Neu"]),
    }
    account = prepare(ENGLISH, GERMAN, source_vocab_size=150, num_shards=50, **dev)
    dataset = loaders.load(account.folder)
    pairs = {
        split: [(c.text(row, "source"), c.text(row, "target")) for row in range(len(c))]
        for split, c in dataset.items()
    }
    assert sorted(pairs["train"]) == sorted(zip(ENGLISH, GERMAN, strict=True))
    assert pairs["dev"] == [("New: 你好_\\", "Neu")]
    assert "translate-dev-00000-of-shuffle" in account.files
    assert errors_in(account.folder) == []


def test_unequal_line_counts_stop_it_with_both_counts_and_the_drift(prepare, tmp_path):
    with pytest.raises(DataError, match=r"a.en has 2 lines but a.de has 3\. .* near line 2\."):
        prepare(["a", "b"], ["x", "", "y"])
    assert not (tmp_path / "out").exists()


def test_files_whose_errors_cancel_out_are_still_refused(tmp_path):
    one, two = write_lines(tmp_path / "one", "a"), write_lines(tmp_path / "two", "ab")
    with pytest.raises(DataError, match=r"one has 1 lines? but two has 2"):
        loaders.prepare.translation([one, two], [two, one], tmp_path / "out")


def test_every_pair_that_is_left_out_is_counted_once_with_its_place(tmp_path):
    (tmp_path / "a.en").write_bytes(b"a\n\n \nd\n\ne\xff\n")
    (tmp_path / "a.de").write_bytes(b"x\ny\n\n\t\nz\xff\nw\n")
    account = loaders.prepare.translation(tmp_path / "a.en", tmp_path / "a.de", tmp_path / "out", **TOKENS)
    assert str(account) == "6 rows in, 1 out, 5 left out (blank line: 1, empty side: 2, not valid UTF-8: 2)."
    assert sorted(map(str, account.places)) == ["a.de:4", "a.de:5", "a.en:2", "a.en:3", "a.en:6"]


@pytest.mark.parametrize(
    "save",
    [
        lambda text: codecs.BOM_UTF8 + text.encode(),
        lambda text: text.replace("\n", " \r\n").encode(),
        lambda text: text.replace("\n", "\r").encode(),
        lambda text: text.encode("utf-16"),
        lambda text: text.encode()[:-1],
        lambda text: text.encode() + b"\n\n",
        lambda text: gzip.compress(text.encode()),
    ],
)
def test_files_as_people_save_them_give_the_same_bytes(prepare, tmp_path, monkeypatch, save):
    clean = prepare(ENGLISH, GERMAN, source_vocab_size=150, num_shards=2).folder
    monkeypatch.setattr(raw, "CHUNK_BYTES", 500)
    saved = tmp_path / "语料 1.de"
    saved.write_bytes(save("\n".join(GERMAN) + "\n"))
    options = {"source_vocab_size": 150, "num_shards": 2, "workers": 1}
    loaders.prepare.translation(tmp_path / "a.en", saved, tmp_path / "other", **options)
    assert contents(tmp_path / "other") == contents(clean)


def test_a_rerun_reuses_the_vocabularies_and_leaves_no_earlier_shard(prepare):
    first = contents(prepare("abcd", "wxyz", **TOKENS | {"num_shards": 4}).folder)
    account = prepare(["b q"], ["x"], **TOKENS)
    vocabularies = {name: first[name] for name in ("vocab.source.6", "vocab.target.6")}
    assert contents(account.folder) == vocabularies | {PLAIN_SHARD: b"3 5 1\t3 1\n"}
    assert account.notes[0] == "Reused vocab.source.6. Delete it to build a new one."


def test_a_vocabulary_that_the_user_brought_is_reused_and_never_removed(prepare, tmp_path):
    mine = write_lines(tmp_path / "out/vocab.source.6", ["<pad>", "<EOS>", "UNK", "b"])
    assert lines_of(prepare(["a b"], ["x"], **TOKENS).folder / PLAIN_SHARD) == ["2 3 1\t2 1"]
    account = prepare(["a b"], ["x"], **TOKENS | {"source_vocab_size": 7})
    assert sorted(contents(account.folder)) == [PLAIN_SHARD, mine.name, "vocab.source.7", "vocab.target.7"]


@pytest.mark.parametrize(
    ("first", "second", "cause"),
    [
        ({"vocab_type": "subword"}, {}, "a subword vocabulary, so it cannot be reused as a token one"),
        ({}, {"vocab_type": "subword"}, "a token vocabulary, so it cannot be reused as a subword one"),
        ({}, {"shared_vocab": True}, "cannot be shared"),
    ],
)
def test_a_vocabulary_of_the_wrong_sort_is_refused(prepare, first, second, cause):
    out = prepare(["a"], ["x"], **TOKENS | first).folder
    before = contents(out)
    with pytest.raises(DataError, match=cause):
        prepare(["a"], ["x"], **TOKENS | second)
    assert contents(out) == before


def test_the_corpus_folder_can_be_the_output_and_its_files_are_untouched(tmp_path):
    files = write_lines(tmp_path / "train.lang1", "ab"), write_lines(tmp_path / "train.lang2", "xy")
    for _ in range(2):
        loaders.prepare.translation(*files, tmp_path, **TOKENS)
    assert [lines_of(file) for file in files] == [["a", "b"], ["x", "y"]]


def test_empty_input_replaces_nothing(prepare):
    before = contents(out := prepare(["a"], ["x"], **TOKENS).folder)
    with pytest.raises(DataError, match="nothing to write"):
        prepare([], [], source_vocab_size=100)
    assert contents(out) == before


@given(
    st.dictionaries(st.text("ab_中", min_size=1, max_size=8), st.integers(1, 40), max_size=12),
    st.integers(20, 50),
)
def test_the_builder_equals_the_algorithm_written_out(counts, size):
    assert build(counts, size) == plain_build(counts, size)


def test_the_builder_and_encoder_equal_the_plain_ones_on_chinese(prepare):
    chinese = [
        line.split("\t")[-1].replace("_", "") for line in lines_of(demo_path("pinyin") / "zh.tsv")[:60]
    ]
    out = prepare(chinese, chinese, source_vocab_size=400, num_shards=1, shuffle=False).folder
    pieces = plain_build(Counter(run for line in chinese for run in plain_runs(line)), 400)
    assert lines_of(out / "vocab.source.400") == [f"'{piece}'" for piece in pieces]
    ids = [list(map(int, line.split("\t")[0].split())) for line in lines_of(out / PLAIN_SHARD)]
    assert ids == [[*row, 1] for row in plain_encode(chinese, pieces)]


def test_one_endless_run_of_chinese_does_not_blow_up(prepare):
    # Written out, the algorithm would list 450 million substrings of this line.
    line = "".join(random.Random(0).choices([chr(0x4E00 + at) for at in range(500)], k=30_000))
    out = prepare([line, "啊" * 5000], ["a", "b"], source_vocab_size=2000, num_shards=1, shuffle=False).folder
    corpus = loaders.load(out)["train"]
    assert corpus.text(0, "source") == line
    assert max(map(len, corpus.fields["source"].vocab.tokens)) == LONGEST_PIECE


def test_a_small_size_is_reached_even_when_every_count_is_large():
    counts = {run: 10_000 * count for run, count in Counter(plain_runs(" ".join(ENGLISH))).items()}
    assert len(plain_build(counts, 100)) > 200
    assert abs(len(build(counts, 100)) - 100) < 10


def test_thinning_keeps_frequent_runs_and_the_total_count(monkeypatch):
    monkeypatch.setattr(subword_builder, "MOST_CHARACTERS", 130)
    runs, counts = thinned(
        pa.array(["the", *(f"{n:03}" for n in range(120))], TEXT), np.array([40] + [1] * 120)
    )
    assert (runs[0].as_py(), counts.tolist()) == ("the", [40] + [4] * 30)


def test_invisible_characters_are_kept_and_pointed_out(prepare):
    account = prepare(["a", "b\rc"], ["x\u200b", "\ufeffy"], **TOKENS)
    assert account.rows_out == 2
    assert account.notes[-1].startswith(
        "Kept invisible characters in 3 lines of train. a.en:2: An invisible U+000D"
    )


@pytest.mark.parametrize("vocab_type", ["subword", "token"])
def test_awkward_characters_survive_the_vocabulary_file(prepare, vocab_type):
    chance = random.Random(0)
    awkward = "ab1'\"\\_;,\u00a0\u2028\x85\ufeff\x1c😀" + ("\t\r\v " if vocab_type == "subword" else "")
    lines = [f"x {''.join(chance.choices(awkward, k=6))} y" for _ in range(200)]
    options = {"vocab_type": vocab_type, "source_vocab_size": 300, "num_shards": 1, "shuffle": False}
    built = contents(out := prepare(lines, lines, **options).folder)
    corpus = loaders.load(out)["train"]
    assert [corpus.text(row, "source") for row in range(len(corpus))] == lines
    assert contents(prepare(lines, lines, **options).folder) == built
