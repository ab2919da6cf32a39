"""Nothing is served while a text that a correction removes stands elsewhere. One that it mends may stay."""

import shlex

import numpy as np
import pandas as pd
import pytest

import loaders
from loaders.analysis.meta import meta_texts
from loaders.review import replaced
from loaders.review.mending import is_respelled, is_retranslated
from tests.audio.layouts import record
from tests.cli.running import run
from tests.corpora.helpers import places, skip, write
from tests.corpora.models import jsonl

pytestmark = pytest.mark.filterwarnings("ignore:.*the review")

SECRET, REDACTED = "Call me on 555 0142 997 after six.", "Call me on [phone] after six."
OTHER = "The river runs under an old bridge."


def deliver(folder, *texts, **more):
    rows = ({"id": f"u{n}", "text": text, **more} for n, text in enumerate(texts))
    return write(folder, {"train.jsonl": jsonl(*rows)})


def correct(folder, new, **options):
    loaders.decide(skip(folder, **options), "correct", [("train.jsonl", 1)], text={"text": new})
    return folder


def copies(dataset):
    return [each[-2:] for each in places(dataset.findings, "uncorrected-copy")]


@pytest.mark.parametrize(("remedy", "rows"), [(1, 2), (2, 3)])
def test_load_stops_at_the_copy_and_both_of_its_commands_work(tmp_path, remedy, rows):
    correct(deliver(tmp_path, SECRET, OTHER, f"She said: {SECRET}"), REDACTED)
    with pytest.raises(loaders.DataError, match=r"^train.jsonl:3: .* replaces at train.jsonl:1\.") as raised:
        loaders.load(tmp_path)
    with pytest.warns(UserWarning, match="train.jsonl:3"):
        loaders.load(tmp_path, on_error="skip")
    command = str(raised.value).split("batchlens ")[remedy].partition(" If the text")[0]
    assert run(*shlex.split(command))[0] == 0
    assert len(loaders.load(tmp_path)["train"]) == rows


def test_a_recipe_stops_when_another_split_gains_a_copy_and_none_is_written(tmp_path):
    data, recipe = correct(deliver(tmp_path / "data", SECRET, OTHER), REDACTED), tmp_path / "recipe.toml"
    write(data, {"test.jsonl": jsonl({"id": "t", "text": "Nobody came."})})
    assert run("plan", data, "--batch-size", 2, "-o", recipe)[0] == 0
    write(data, {"test.jsonl": jsonl({"id": "t", "text": SECRET})})
    with pytest.raises(loaders.DataError, match=r"^test.jsonl:1: .*--exclude uncorrected-copy"):
        loaders.Loader.from_recipe(recipe)
    assert "test.jsonl:1" in run("plan", data, "--batch-size", 2, "-o", other := tmp_path / "other.toml")[1]
    assert not other.exists()


@pytest.mark.parametrize("old", ["555-0142-997", "ada@example.org"])
def test_a_short_text_is_sought_in_other_rows_if_it_is_a_number_or_an_address(tmp_path, old):
    assert copies(skip(correct(deliver(tmp_path, old, f"Try {old} first."), "none"))) == [("train.jsonl", 2)]


def test_a_copy_in_a_row_that_is_not_read_stops_only_the_export(tmp_path):
    rows = [{"text": SECRET, "part": "a"}, {"text": OTHER, "part": "a"}, {"text": SECRET, "part": "b"}]
    data, options = (
        write(tmp_path / "in", {"train.jsonl": jsonl(*rows)}),
        {"columns": "text", "where": "part=a"},
    )
    dataset = loaders.load(correct(data, REDACTED, **options), **options)
    with pytest.raises(loaders.DataError, match=r"train.jsonl:3: .* do not read the row"):
        loaders.export(dataset, tmp_path / "out")


def with_raw_column(folder, ending="jsonl", raw=SECRET):
    """The second row of train keeps the text that is replaced in the first."""
    rows = [{"text": SECRET, "url": "a", "metadata": "none"}, {"text": OTHER, "url": "b", "metadata": raw}]
    if isinstance(raw, dict):
        rows[0]["metadata"] = dict.fromkeys(raw, "none")
    for split, own in (("train", rows), ("test", [{**rows[0], "text": "Nobody came."}])):
        table, file = pd.DataFrame(own), folder / f"{split}.{ending}"
        if ending == "jsonl":
            table.to_json(file, orient="records", lines=True)
        else:
            getattr(table, f"to_{ending}")(file, index=False)
    dataset = skip(folder, columns="text")
    loaders.decide(dataset, "correct", [(f"train.{ending}", 1 + (ending == "csv"))], text={"text": REDACTED})
    return loaders.load(folder, columns="text")


@pytest.mark.parametrize(
    ("ending", "raw"), [("csv", SECRET), ("jsonl", {"raw": SECRET}), ("parquet", {"raw": SECRET})]
)
def test_meta_refuses_only_the_column_and_the_rows_that_hold_a_replaced_text(tmp_path, ending, raw):
    dataset = with_raw_column(tmp_path, ending, raw)
    train, name = dataset["train"], next(name for name in dataset["train"].meta if name != "url")
    with pytest.raises(loaders.DataError, match=rf"^train.{ending}:[23]: .* not handed on"):
        train.meta[name]
    assert train.meta["url"].to_pylist() == ["a", "b"]
    assert "none" in str(train.take([0]).meta[name])
    assert "none" in str(dataset["test"].meta[name])
    assert SECRET in meta_texts(train, name)[1].as_py()  # The reviewer sees it.


@pytest.mark.parametrize(("remedy", "raws"), [(1, ["none"]), (2, ["none", SECRET])])
def test_to_hf_stops_at_a_column_that_is_not_read_and_both_of_its_commands_work(tmp_path, remedy, raws):
    pytest.importorskip("datasets")
    dataset = with_raw_column(tmp_path)
    assert list(dataset["test"].to_hf()["metadata"]) == ["none"]
    with pytest.raises(loaders.DataError, match=r'^train.jsonl:2: .* in "metadata"') as raised:
        dataset["train"].to_hf()
    command = str(raised.value).split("batchlens ")[remedy].partition(" If the text")[0]
    assert run(*shlex.split(command))[0] == 0
    assert list(loaders.load(tmp_path, columns="text")["train"].to_hf()["metadata"]) == raws


def test_skip_does_not_let_to_hf_give_a_replaced_text(tmp_path):
    corpus = skip(correct(deliver(tmp_path, SECRET, OTHER, f"She said: {SECRET}"), REDACTED))["train"]
    with pytest.raises(loaders.DataError, match=r"^train.jsonl:3: "):
        corpus.to_hf()


def test_an_id_that_holds_a_replaced_text_is_refused_also_in_a_blend(tmp_path):
    record(tmp_path / "a.wav", np.full(8000, 0.1))
    row = {
        "audio_filepath": "a.wav",
        "duration": 0.5,
        "text": "I am Ada Lovelace",
        "utt_id": "ada_lovelace_1",
    }
    corpus = loaders.load(correct(write(tmp_path, {"train.jsonl": jsonl(row)}), "I am [name]"))["train"]
    for each in (corpus, loaders.blend({"a": corpus, "b": corpus})):
        with pytest.raises(loaders.DataError, match=r'^train.jsonl:1: .* "utt_id"'):
            each.meta["id"]


def test_nothing_is_searched_without_a_correction_or_twice(tmp_path, monkeypatch):
    searches, search = [], replaced._replaced_texts
    monkeypatch.setattr(replaced, "_replaced_texts", lambda *given: searches.append(1) or search(*given))
    loaders.decide(skip(deliver(tmp_path, SECRET, OTHER, SECRET)), "exclude", [("train.jsonl", 2)])
    first, again = skip(correct(tmp_path, REDACTED)), skip(tmp_path)
    assert (copies(first), copies(again), len(searches)) == ([("train.jsonl", 3)], [("train.jsonl", 3)], 1)
    assert (again.findings[-1].pattern, list(again.findings[-1].twins)) == ('"text"', [("train.jsonl", 1)])


def test_a_mended_typo_may_stay_in_another_row(tmp_path):
    typo = OTHER.replace("bridge", "brigde")
    assert len(loaders.load(correct(deliver(tmp_path, typo, typo), OTHER))["train"]) == 2


@pytest.mark.parametrize("names", [("source", "target"), ("en", "de")])
def test_a_wrong_translation_may_stay_beside_its_own_source_only(tmp_path, names):
    wrong, right = "Der Zug kommt heute um 9 Uhr an.", "Die Katze schläft auf dem Sofa."
    sources = ["The cat sleeps on the sofa.", "The train arrives at 9 today.", "The cat sleeps on the sofa."]
    rows = [{"id": f"u{n}", names[0]: source, names[1]: wrong} for n, source in enumerate(sources)]
    dataset = skip(write(tmp_path, {"train.jsonl": jsonl(*rows)}))
    loaders.decide(dataset, "correct", [("train.jsonl", 1)], text={names[1]: right})
    assert copies(skip(tmp_path)) == [("train.jsonl", 3)]


def test_prepare_stops_at_a_copy(tmp_path):
    files = {"train.en": f"{SECRET}\nShe said: {SECRET}\n", "train.de": "Ruf an.\nSie sagte es.\n"}
    data = write(tmp_path / "in", files)
    dataset = skip(data, source="en", target="de")
    loaders.decide(dataset, "correct", [("train.en", 1)], text={"source": REDACTED})
    sides = "--source_train_files", "train.en", "--target_train_files", "train.de"
    status, said = run("prepare", "translation", "--tmp_dir", data, "--data_dir", tmp_path / "out", *sides)
    assert status != 0
    assert "train.en:2: This row still holds" in said


@pytest.mark.parametrize(
    ("old", "new", "mends"),
    [
        ("We recieve teh post tommorow.", "We receive the post tomorrow.", True),
        ("It is is a long way, alot longer.", "It is a long way, a lot longer!", True),
        ("Мы идём в магозин на 5 минут", "Мы идём в магазин на 5 минут", True),
        ("Ask Ada King at the desk.", "Ask Jane Doe at the desk.", False),
        ("Ask Ada King at the desk.", "Ask Ada at the desk.", False),
        ("Ask at the desk for Ada", "Ask at the desk for", False),
        ("Ask Mr Smith at the desk.", "Ask Mr Sm*th at the desk.", False),
        ("Call 555 0142 now.", "Call 555 0143 now.", False),
        ("Write to ada@example.org.", "Write to ida@example.org.", False),
        ("请给张三打电话", "请给张某打电话", False),
    ],
)
def test_what_counts_as_a_typo(old, new, mends):
    assert is_respelled(old, new) == mends


@pytest.mark.parametrize(
    ("old", "new", "mends"),
    [
        ("Der Zug kommt heute an.", "Frag Ada King im Büro.", True),
        ("Ask Ada King at the office.", "Frag Ada King im Büro.", True),
        ("Frag Ada King im Büro.", "Wende dich an die Person im Büro.", False),
        ("Frag Frau Lange im Büro.", "Frag jemanden im Büro.", False),
        ("Ruf 555 0142 997 an.", "Frag Ada King im Büro.", False),
        ("Der Zug kommt heute an.", "[vom Anbieter entfernt]", False),
        ("Der Zug kommt heute an.", "entfernt", False),
    ],
)
def test_what_counts_as_a_new_translation(old, new, mends):
    assert is_retranslated(old, new, "Ask Ada King at the office.") == mends
