"""Decisions hold, whatever is done to the files; where one cannot, nobody is left unaware."""

import gzip
import json
import random
import subprocess
import sys
import warnings

import pandas as pd
import pytest

import loaders
from loaders.recipe import Recipe
from loaders.review.places import NAME
from tests.corpora.helpers import only, skip, texts, write
from tests.corpora.models import jsonl

PAIRS = [f"sentence number {n} here\tSatz Nummer {n} hier\n" for n in range(8)]


def exclude(path, *places, note="", **options):
    return loaders.decide(skip(path, **options), "exclude", places, note)


def numbers(path, split="train", **options):
    return [int(source.split()[2]) for source, _ in texts(skip(path, **options)[split])]


@pytest.fixture(autouse=True)
def _no_other_warning(request):
    with warnings.catch_warnings():
        if not request.node.get_closest_marker("filterwarnings"):
            warnings.simplefilter("error")
        yield


@pytest.fixture
def reviewed(tmp_path):
    """Sentence 1 of train.tsv is excluded."""
    exclude(write(tmp_path, {"train.tsv": "".join(PAIRS[:4])}), ("train.tsv", 2))
    return tmp_path


@pytest.mark.parametrize(
    "files",
    [
        {"train.tsv.gz": gzip.compress("".join(PAIRS[:4]).encode())},
        {"train.v2.tsv": "".join(PAIRS[:4])},
        {"train.csv": "".join(PAIRS[:4]).replace("\t", ",")},
        {"train-00000.tsv": PAIRS[0], "train-00001.tsv": "".join(PAIRS[1:4])},
        {"train.tsv": "".join(PAIRS[:4]).replace("\n", "\r\n").encode("utf-16")},
    ],
)
def test_an_exclusion_follows_its_file_into_another_form(reviewed, files):
    (reviewed / "train.tsv").unlink()
    assert numbers(write(reviewed, files)) == [0, 2, 3]


def test_a_row_is_never_followed_into_another_split(reviewed):
    write(reviewed, {"train.tsv": PAIRS[0] + PAIRS[2], "test.tsv": PAIRS[1]})
    with pytest.warns(UserWarning, match="once at train.tsv:2"):
        assert numbers(reviewed, "test") == [1]


def test_a_deleted_duplicate_does_not_cost_the_copy_in_another_shard(tmp_path):
    write(tmp_path, {"train-00000.tsv": PAIRS[0] + PAIRS[1], "train-00001.tsv": PAIRS[1] + PAIRS[2]})
    loaders.decide(skip(tmp_path), "exclude", "duplicate")
    with pytest.warns(UserWarning, match="has changed or is gone"):
        assert numbers(write(tmp_path, {"train-00001.tsv": PAIRS[2]})) == [0, 1, 2]


def test_rows_that_may_be_back_in_other_files_fail_the_check(reviewed):
    (reviewed / "train.tsv").unlink()
    write(reviewed, {"train-00000.tsv": PAIRS[0], "train-00001.tsv": PAIRS[1].upper()})
    with pytest.raises(loaders.DataError, match=r"once at train.tsv:2. .*may have changed"):
        loaders.load(reviewed)
    with pytest.warns(UserWarning, match="once at train.tsv:2"):
        dataset = skip(reviewed)
    assert loaders.check(dataset).verdict == "errors"
    loaders.decide(dataset, "accept", "stale-review")
    assert len(loaders.load(reviewed)["train"]) == 2


def test_a_further_copy_of_an_excluded_row_is_excluded_too_and_can_be_let_in(reviewed):
    write(reviewed, {"train.tsv": "".join([PAIRS[1], PAIRS[5], *PAIRS[:4]])})
    assert numbers(reviewed) == [5, 0, 2, 3]
    assert loaders.decide(skip(reviewed), "undo", [("train.tsv", 4)]) == 1
    assert numbers(reviewed) == [5, 0, 1, 2, 3]


@pytest.mark.parametrize(("reviewed", "opened"), [("data/train", "data"), ("data", "data/train")])
def test_a_review_holds_from_the_folder_above_and_below(tmp_path, reviewed, opened):
    rows = [{"text": pair} for pair in PAIRS]
    write(tmp_path, {"data/train/a.jsonl": jsonl(*rows[:3]), "data/test/a.jsonl": jsonl(*rows[3:])})

    def train(folder):
        dataset = skip(tmp_path / folder)
        return dataset, next(iter(dataset))

    dataset, split = train(reviewed)
    loaders.decide(dataset, "exclude", [dataset[split].place(1)])
    dataset, split = train(opened)
    assert (dataset[split].origin.lines.tolist(), skip(tmp_path / "data/test").review) == ([1, 3], None)
    Recipe.of(dataset, loaders.Batching(batch_size=2)).save(tmp_path / "recipe.toml")
    assert len(Recipe.open(tmp_path / "recipe.toml").load(within=tmp_path)[split]) == 2
    loaders.decide(dataset, "exclude", [dataset[split].place(0)])
    with pytest.raises(loaders.DataError, match="had 2 examples and now has 1"):
        loaders.Loader.from_recipe(tmp_path / "recipe.toml", split)
    loaders.decide(train(opened)[0], "undo", [dataset[split].place(0)])
    assert loaders.decide(dataset, "undo", [dataset.rows[split].place(1)]) == 1
    assert not train(reviewed)[0].decisions


def test_decisions_on_a_read_only_folder_hold_when_a_review_appears_in_it(reviewed):
    theirs = (reviewed / NAME).read_bytes()
    (reviewed / NAME).unlink()
    reviewed.chmod(0o555)
    exclude(reviewed, ("train.tsv", 4))
    reviewed.chmod(0o755)
    assert numbers(write(reviewed, {NAME: theirs})) == [0, 2]


def test_a_read_only_review_is_added_to_elsewhere_and_is_not_undone(reviewed):
    before = (reviewed / NAME).read_bytes()
    reviewed.chmod(0o555)
    exclude(reviewed, ("train.tsv", 4))
    with pytest.raises(loaders.DataError, match="read-only folder"):
        loaders.decide(skip(reviewed), "undo", [("train.tsv", 2), ("train.tsv", 4)])
    reviewed.chmod(0o755)
    assert (numbers(reviewed), (reviewed / NAME).read_bytes()) == ([0, 2], before)


def test_decisions_on_one_pair_of_languages_leave_another_alone(tmp_path):
    write(tmp_path, {"train.en": "a b\nc d\n", "train.de": "e f\ng h\n", "train.fr": "i j\nk l\n"})
    exclude(tmp_path, ("train.de", 1), source="en", target="de")
    exclude(tmp_path, ("train.en", 2), source="en", target="fr")
    assert [texts(only(skip(tmp_path, source="en", target=t))) for t in ("de", "fr")] == [
        [("c d", "g h")],
        [("a b", "i j")],
    ]


def test_a_row_that_only_one_tokenizer_rejects_stays_out_under_another(tmp_path):
    write(tmp_path, {"train.txt": "a b\na zebra\n", "token2id.txt": "<eos>\t0\na\t1\nb\t2\n"})
    assert loaders.decide(skip(tmp_path), "exclude", "unknown-token") == 1
    assert texts(only(skip(tmp_path, vocab_size=9)))[0][1] == "a b"
    assert only(skip(tmp_path, vocab_size=9)).ledger.excluded == 1


@pytest.mark.parametrize("seed", range(10))
def test_exclusions_follow_ids_through_shuffles_and_insertions(tmp_path, seed):
    rng, file = random.Random(seed), tmp_path / "train.jsonl"

    def deliver(ids):
        file.write_text("".join(json.dumps({"id": f"u{n}", "text": f"text {n % 3}"}) + "\n" for n in ids))
        return ids

    ids, out = deliver(list(range(12))), set()
    for step in range(3):
        chosen = rng.sample(range(len(ids)), 3)
        exclude(tmp_path, *((file.name, at + 1) for at in chosen))
        out |= {ids[at] for at in chosen}
        ids = deliver(rng.sample([*ids, 20 + step], len(ids) + 1))
        kept = only(skip(tmp_path, tokenizer=rng.choice(["character", "whitespace"]))).origin.lines
        assert [ids[line - 1] for line in kept] == [n for n in ids if n not in out]


def test_two_processes_keep_each_other_s_decisions(tmp_path):
    write(tmp_path, {"train.txt": "".join(f"line {n}\n" for n in range(70))})
    script = (
        "import sys, loaders; data = loaders.load(sys.argv[1]); print(flush=True); input()\n"
        "for line in range(int(sys.argv[2]), 61, 2): loaders.decide(data, 'exclude', [('train.txt', line)])"
    )
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    jobs = [subprocess.Popen([sys.executable, "-c", script, tmp_path, first], **pipes) for first in "12"]
    for job in jobs:
        job.stdout.readline()
    for job in jobs:
        job.stdin.write(b"\n")
        job.stdin.flush()
    assert [(job.communicate(), job.returncode)[1] for job in jobs] == [0, 0]
    assert only(skip(tmp_path)).ledger.excluded == 60


def test_a_note_stays_when_the_row_is_excluded_again_with_none(reviewed):
    exclude(reviewed, ("train.tsv", 2), note="Wrong '''number'''")
    exclude(reviewed, ("train.tsv", 2))
    assert [d.note for d, _ in skip(reviewed).decisions] == ["Wrong '''number'''"]


@pytest.mark.parametrize("text", ["a '''''' b''", 'a \\ """ \x00\x1b\x7f b', "a\u2028b\x85 c"])
def test_any_text_can_be_written_in_a_review(tmp_path, text):
    pd.DataFrame({"text": ["fine words", text]}).to_parquet(tmp_path / "train.parquet")
    exclude(tmp_path, ("train.parquet", 2))
    assert texts(only(skip(tmp_path))) == [("fine words",)]


def test_a_lock_that_is_refused_is_named_and_nothing_is_lost(reviewed, monkeypatch):
    def refuse(*args, **kwargs):
        raise NotImplementedError

    dataset = skip(reviewed)
    monkeypatch.setattr("filelock.FileLock.acquire", refuse)
    with pytest.raises(loaders.DataError, match=r"toml\.lock: The review cannot be locked"):
        loaders.decide(dataset, "exclude", [("train.tsv", 1)])
    assert numbers(reviewed) == [0, 2, 3]


@pytest.mark.parametrize(
    ("old", "new", "opened"),
    [
        ("train.tsv", "v1/train.tsv", "v1"),
        ("dev-clean/a.tsv", "dev/a.tsv", "dev"),
        ("train/a.tsv", "train.tsv", ""),
    ],
)
def test_an_exclusion_follows_its_file_into_another_folder(tmp_path, old, new, opened):
    write(tmp_path, {old: "".join(PAIRS[:4])})
    exclude(
        tmp_path if opened else tmp_path / "train",
        (old if opened else "a.tsv", 2),
        files="*" if not opened else old,
    )
    (tmp_path / new).parent.mkdir(exist_ok=True)
    (tmp_path / old).rename(tmp_path / new)
    assert only(skip(tmp_path / opened)).origin.lines.tolist() == [1, 3, 4]


def test_a_row_that_moves_to_a_shard_which_is_opened_alone_stays_out(tmp_path):
    exclude(
        write(tmp_path, {"train-00000.tsv": PAIRS[0] + PAIRS[1], "train-00001.tsv": PAIRS[2]}),
        ("train-00000.tsv", 2),
    )
    assert numbers(tmp_path / "train-00001.tsv") == [2]
    write(tmp_path, {"train-00000.tsv": PAIRS[0], "train-00001.tsv": PAIRS[2] + PAIRS[1]})
    assert numbers(tmp_path / "train-00001.tsv") == [2]
    assert numbers(write(tmp_path, {"train-00000.tsv": PAIRS[0] + PAIRS[1]})) == [0, 2]


@pytest.mark.filterwarnings("ignore:.*The review")
@pytest.mark.parametrize(
    ("old", "new", "left"), [("0112", "3012", "3012"), ("10121", "111021", "102"), ("0111", "011", "01")]
)
def test_as_many_copies_stay_as_the_reviewer_kept(tmp_path, old, new, left):
    loaders.decide(
        skip(write(tmp_path, {"train.tsv": "".join(PAIRS[int(n)] for n in old)})), "exclude", "duplicate"
    )
    assert sorted(numbers(write(tmp_path, {"train.tsv": "".join(PAIRS[int(n)] for n in new)}))) == sorted(
        map(int, left)
    )


@pytest.mark.parametrize(
    "rows", [["u9,bad row,a", "u1,good row,a", "u3,bad row,b"], ["u1,good row,a", "u9,bad row,b"]]
)
def test_a_row_with_the_same_text_and_another_id_is_never_taken_or_served_in_silence(tmp_path, rows):
    exclude(write(tmp_path, {"train.csv": "id,text,label\nu1,good row,a\nu3,bad row,a\n"}), ("train.csv", 3))
    with pytest.raises(loaders.DataError, match="may be that one in another form"):
        loaders.load(write(tmp_path, {"train.csv": "\n".join(["id,text,label", *rows])}))


@pytest.mark.parametrize(
    ("action", "row"), [("exclude", "z\tmai4 cai4\t买菜"), ("correct", "b\tmai3 cai4\t买菜")]
)
def test_a_decision_passes_neither_to_another_recording_nor_over_the_supplier_s_fix(tmp_path, action, row):
    write(tmp_path, {"p.tsv": "a\tni3 hao3\t你好\nb\tmai4 cai4\t买菜\n"})
    loaders.decide(
        skip(tmp_path), action, [("p.tsv", 2)], text={"pinyin": "mai2 cai4"} if action == "correct" else None
    )
    with pytest.warns(UserWarning, match="p.tsv:2: .*in another form"):
        dataset = skip(write(tmp_path, {"p.tsv": f"a\tni3 hao3\t你好\n{row}\n"}))
    assert (len(only(dataset)), dataset.corrections) == (2, {})


def test_a_correction_stays_in_its_column_however_the_file_is_read(tmp_path):
    write(tmp_path, {"train.tsv": "en\tde\tfr\nA cat.\tEin Katz.\tUn chat.\n"})
    loaders.decide(
        skip(tmp_path, source="en", target="de"),
        "correct",
        [("train.tsv", 2)],
        text={"target": "Eine Katze."},
    )
    assert texts(only(skip(tmp_path, source="de", target="en"))) == [("Eine Katze.", "A cat.")]
    assert texts(only(skip(tmp_path, columns="de"))) == [("Eine Katze.",)]
    other = only(skip(tmp_path, source="en", target="fr"))
    assert (texts(other), other.meta["de"].to_pylist()) == ([("A cat.", "Un chat.")], ["Eine Katze."])
    assert only(loaders.load(tmp_path / "train.tsv", "lm", columns="de")).text(0, "targets") == "Eine Katze."
