"""A dev split cut from the training split."""

import json
import shutil
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import loaders
from loaders import Batching, Loader
from loaders.core.holdout import cut_splits
from loaders.demo import demo_path
from loaders.kinds.registry import KINDS
from loaders.recipe import Recipe
from tests.cli.running import run
from tests.training.helpers import assert_same

LINES = [f"line number w{at} of the text" for at in range(400)]


def written(file, lines):
    file.parent.mkdir(exist_ok=True)
    file.write_text("".join(f"{line}\n" for line in lines))
    return file


def lines_of(corpus):
    return [corpus.place(row)[1] for row in range(len(corpus))]


def texts_of(corpus, field="targets"):
    return {corpus.text(row, field) for row in range(len(corpus))}


def only_training_files(kind, folder):
    skip = shutil.ignore_patterns("*dev*", "*valid*", "*test*", "token2id.txt")
    return shutil.copytree(demo_path(kind), folder / kind, ignore=skip)


def test_the_choice_is_the_same_in_every_release(tmp_path):
    dataset = loaders.load(written(tmp_path / "train.txt", LINES), holdout=0.02)
    assert lines_of(dataset["dev"]) == [92, 155, 194, 240, 250, 265, 281, 335, 364]


@pytest.mark.parametrize("kind", [kind for kind in KINDS if kind != "table"])
def test_every_kind_is_cut_whole_and_goes_through_check_and_a_recipe(kind, tmp_path):
    path = only_training_files(kind, tmp_path)
    loaders.decide(loaders.load(path, on_error="skip"), "exclude", "rejected")
    (name, whole), dataset = *loaders.load(path).items(), loaders.load(path, holdout="30%")
    assert list(dataset) == [name, "dev"]
    assert sorted(lines_of(dataset[name]) + lines_of(dataset["dev"])) == lines_of(whole)
    assert dataset[name].ledger + dataset["dev"].ledger == whole.ledger
    found = loaders.check(dataset).findings
    assert not [each for each in found if each.code == "split-overlap"]
    held = set(lines_of(dataset["dev"]))
    assert all((each.split == "dev") == (each.line in held) for each in found if each.line and each.split)
    Recipe.of(dataset, batching := Batching(batch_size=4)).save(tmp_path / "recipe.toml")
    assert_same(Loader.from_recipe(tmp_path / "recipe.toml", "dev"), Loader(dataset["dev"], batching))
    assert run("report", path, "--set", "holdout=0.3", "-o", tmp_path / "report.html")[0] == 0


@pytest.mark.parametrize("kind", ["lm", "chat", "translation", "preference", "kbqa"])
def test_no_tokenizer_changes_the_choice(kind, hub, tmp_path):
    path, names = only_training_files(kind, tmp_path), ["whitespace", "character"]
    chosen = [
        lines_of(loaders.load(path, on_error="skip", holdout=0.3, tokenizer=name)["dev"])
        for name in (*names, hub("HuggingFaceTB/SmolLM2-135M-Instruct"))
    ]
    assert chosen[0] == chosen[1] == chosen[2]


def test_repeats_stay_together_whatever_their_case_spacing_id_label_or_container(tmp_path):
    texts = [*LINES, *(f"  {line.upper().replace(' of', ', óf')}!" for line in LINES)]
    frame = pd.DataFrame({"id": range(800), "text": texts, "label": [0] * 400 + [1] * 400})
    frame.to_csv(tmp_path / "train.csv", index=False)
    frame.to_parquet(tmp_path / "train.parquet")
    first, second = (loaders.load(tmp_path / n, holdout=0.25)["dev"] for n in ("train.csv", "train.parquet"))
    held = np.array(second.meta["id"])
    assert held[held < 400].tolist() == (held[held >= 400] - 400).tolist()
    assert [int(each) for each in first.meta["id"].to_pylist()] == held.tolist()
    assert 150 < len(held) < 250


def test_no_row_changes_sides_when_the_data_or_the_share_grows(tmp_path):
    small = texts_of(loaders.load(written(tmp_path / "a" / "train.txt", LINES[:200]), holdout=0.1)["dev"])
    file = written(tmp_path / "b" / "train.txt", LINES[::-1])
    assert texts_of(loaders.load(file, holdout=0.1)["dev"]) & set(LINES[:200]) == small
    assert texts_of(loaders.load(file, holdout=0.2)["dev"]) > small


def test_a_built_vocabulary_has_only_what_is_left_for_training(tmp_path):
    dataset = loaders.load(written(tmp_path / "train.txt", LINES), holdout=0.1)
    vocab = dataset["train"].fields["targets"].vocab
    assert set(vocab.tokens) == {*" ".join(texts_of(dataset["train"])).split(), "<eos>", "<unk>"}
    assert all(row["targets"][2] == vocab.unk_id for row in dataset["dev"])


def test_decisions_hold_on_both_sides_and_move_no_row_and_no_id(tmp_path):
    file = written(tmp_path / "train.txt", LINES)
    before = loaders.load(file, holdout=0.1)
    held, kept = lines_of(before["dev"]), lines_of(before["train"])
    for line in (*held[1:9], *kept[1:30]):
        loaders.decide(loaders.load(file), "correct", [("train.txt", line)], text={"text": f"new x{line}"})
    loaders.decide(before, "exclude", [("train.txt", held[0]), ("train.txt", kept[0])])
    after = loaders.load(file, holdout=0.1)
    assert (lines_of(after["dev"]), lines_of(after["train"])) == (held[1:], kept[1:])
    assert (after["dev"].ledger.excluded, after["train"].ledger.excluded) == (1, 1)
    old, new = (each["train"].fields["targets"].vocab for each in (before, after))
    assert new.tokens[: len(old)] == old.tokens
    assert f"x{kept[1]}" in new
    assert f"x{held[1]}" not in new
    assert loaders.export(after, tmp_path / "clean").rows.kept == 398


def test_lines_are_joined_only_within_a_side(tmp_path):
    file = written(tmp_path / "train.txt", LINES)
    apart, joined = (loaders.load(file, holdout=0.1, min_length=n) for n in (1, 30))
    for split in apart:
        one, other = ([each for row in d[split] for each in row["targets"]] for d in (apart, joined))
        assert one == other


def test_a_column_keeps_its_values_on_one_side(tmp_path):
    rows = [{"text": line, "author": at % 40 if at % 7 else None} for at, line in enumerate(LINES)]
    dataset = loaders.load(
        written(tmp_path / "train.jsonl", map(json.dumps, rows)), holdout=0.3, holdout_by="Author"
    )
    trained, held = (set(corpus.meta["author"].to_pylist()) for corpus in dataset.values())
    assert trained & held == {None}
    assert len(trained | held) == 41


def test_librispeech_is_cut_by_speaker(real_data):
    path = real_data / "speech" / "LibriSpeech" / "train-clean-100"
    dataset = loaders.load(path, holdout=0.4, holdout_by="speaker")
    trained, held = (set(corpus.meta["speaker"].to_pylist()) for corpus in dataset.values())
    assert trained
    assert held
    assert not trained & held
    assert "speaker-overlap" not in {each.code for each in loaders.check(dataset).findings}


def test_each_training_split_gives_its_own_and_a_test_split_stays():
    whole = loaders.Corpus.from_sequences(tokens=[[1], [2], [3]])
    marked = replace(whole, held_out=np.array([False, True, False]))
    splits = cut_splits({"train-clean": marked, "train-other": marked, "test": whole})
    assert {split: lines_of(corpus) for split, corpus in splits.items()} == {
        "train-clean": [1, 3],
        "train-other": [1, 3],
        "dev-clean": [2],
        "dev-other": [2],
        "test": [1, 2, 3],
    }


def test_a_dev_file_that_is_opened_alone_is_cut_like_any_other(tmp_path):
    assert list(loaders.load(written(tmp_path / "valid.txt", LINES), holdout=0.1)) == ["train", "dev"]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"holdout": 0.1}, "the data has one: valid.txt"),
        ({"files": "train.txt", "holdout": 2}, "between 0 and 1"),
        ({"files": "train.txt", "holdout": 1e-6}, "takes none of the 400 rows"),
        ({"files": "train.txt", "holdout_by": "targets"}, "needs a share"),
        ({"files": "train.txt", "holdout": 0.1, "holdout_by": "speaker"}, 'there is no "speaker"'),
    ],
)
def test_what_cannot_work_is_refused(tmp_path, options, message):
    written(tmp_path / "train.txt", LINES)
    written(tmp_path / "valid.txt", LINES[:9])
    with pytest.raises(ValueError, match=message):
        loaders.load(tmp_path, **options)
