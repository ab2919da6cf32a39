"""What must be known over all rows and files before a reading is sure."""

import csv
import io
import json

import numpy as np
import pandas as pd
import pytest
import soundfile

import loaders
from loaders.formats.written import written_value
from tests.corpora.helpers import asked, clean, only, refusal, skip, texts, write

RANKED = [
    {"instruction": f"Name colour {at}.", "input": "", "output": [f"It's red {at}.", f"No idea {at}."]}
    for at in range(6)
]


def as_csv(rows, spell=str):
    text = io.StringIO()
    cells = ([spell(v) if isinstance(v, list) else v for v in row.values()] for row in rows)
    csv.writer(text).writerows([rows[0], *cells])
    return text.getvalue()


def as_jsonl(rows):
    return "".join(f"{json.dumps(row)}\n" for row in rows)


def spoken(corpus, row=0):
    return corpus.text(row, "input_ids")


@pytest.mark.parametrize("name", ["train.csv", "train.xlsx", "numpy.csv"])
@pytest.mark.parametrize(
    "options",
    [
        {},
        *(
            {"kind": kind} | more
            for kind in ("chat", "preference")
            for more in ({}, {"columns": "instruction,output"})
        ),
    ],
    ids=str,
)
def test_ranked_answers_in_cells_are_read_as_in_json(tmp_path, name, options):
    write(tmp_path, {"train.jsonl": as_jsonl(RANKED), "train.csv": as_csv(RANKED)})
    write(tmp_path, {"numpy.csv": as_csv(RANKED, lambda texts: str(np.array(texts, object)))})
    pd.DataFrame(RANKED).to_excel(tmp_path / "train.xlsx", index=False)
    expected, corpus = (
        only(clean(tmp_path / "train.jsonl", **options)),
        only(clean(tmp_path / name, **options)),
    )
    assert texts(corpus) == texts(expected)
    assert "It's red 0." in texts(corpus)[0][0]
    assert "No idea" not in texts(corpus)[0][0]


@pytest.mark.parametrize("names", [("instruction", "output"), ("prompt", "response")])
def test_two_answers_in_a_cell_of_json_are_a_question(tmp_path, names):
    rows = [dict(zip(names, (row["instruction"], row["output"]), strict=True)) for row in RANKED]
    whole, question = asked(write(tmp_path, {"train.csv": as_csv(rows, json.dumps)}))
    assert json.dumps(RANKED[0]["output"]) in spoken(only(whole))
    pairs = only(clean(tmp_path, **question.answers[1]))
    assert "No idea 0." in pairs.text(0, "rejected_input_ids")
    assert "No idea" not in pairs.text(0, "chosen_input_ids")


def test_an_answer_that_json_holds_as_text_stays_one_answer(tmp_path):
    rows = [{**row, "output": json.dumps(row["output"])} for row in RANKED]
    assert rows[0]["output"] in spoken(only(clean(write(tmp_path, {"train.jsonl": as_jsonl(rows)}))))


def test_turns_with_numpys_arrays_are_read_as_from_parquet(tmp_path):
    turns = [
        {"role": role, "content": [{"type": "text", "text": f"An array([1]) from the {role}."}]}
        for role in ("user", "assistant")
    ]
    pd.DataFrame({"messages": [turns] * 3}).to_parquet(tmp_path / "train.parquet")
    pd.read_parquet(tmp_path / "train.parquet").to_csv(tmp_path / "train.csv", index=False)
    assert "dtype=object" in (tmp_path / "train.csv").read_text()
    assert texts(only(clean(tmp_path / "train.csv"))) == texts(only(clean(tmp_path / "train.parquet")))
    assert written_value("[print('a')]") is None


@pytest.mark.parametrize("column", ["split", "status"])
@pytest.mark.parametrize("spell", [as_csv, as_jsonl])
@pytest.mark.parametrize("is_sharded", [False, True])
def test_test_rows_after_the_sample_are_asked_about(tmp_path, column, spell, is_sharded):
    rows = [{"text": f"Film {at} was long.", column: "train" if at < 300 else "test"} for at in range(320)]
    ending = spell.__name__[3:]
    parts = {"train-00": rows[:300], "train-01": rows[300:]} if is_sharded else {"train": rows}
    write(tmp_path, {f"{name}.{ending}": spell(own) for name, own in parts.items()})
    question = refusal(tmp_path).question
    assert question.answers[0] == {"split_column": column}
    assert list(map(len, skip(tmp_path, **question.answers[0]).values())) == [300, 20]


def test_a_training_file_whose_rows_all_say_so_asks_nothing(tmp_path):
    rows = [{"text": f"Film {at} was long.", "split": "train"} for at in range(320)]
    assert len(only(clean(write(tmp_path, {"train.csv": as_csv(rows)})))) == 320


def recordings(folder, seconds):
    for name, own in seconds.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        soundfile.write(folder / name, np.full(int(own * 16000), 0.1), 16000)


def manifest(*names):
    return as_csv([{"filename": name, "sentence": f"say {name[0]}"} for name in names])


def test_bare_names_are_found_in_subfolders(tmp_path):
    recordings(tmp_path, {"audio/7/a.wav": 0.5, "audio/9/x/b.wav": 0.25})
    dataset = clean(write(tmp_path, {"list.csv": manifest("a.wav", "b.wav")}), features="waveform")
    assert only(dataset).lengths("feats").tolist() == [8000, 4000]
    assert dataset.source.spec.choices.subfolders
    assert skip(tmp_path).kind == "speech"


def test_a_name_that_two_folders_have_is_not_guessed(tmp_path):
    recordings(tmp_path, {"audio/7/a.wav": 0.5, "audio/7/b.wav": 0.5, "audio/9/b.wav": 0.25})
    dataset = skip(write(tmp_path, {"list.csv": manifest("a.wav", "b.wav")}))
    assert [(f.code, f.line) for f in dataset.findings] == [("missing-audio", 3)]


def test_a_split_does_not_get_the_audio_of_another(tmp_path):
    recordings(tmp_path, {"wav/train/1.wav": 0.5, "wav/test/1.wav": 0.25, "wav/test/2.wav": 0.25})
    write(tmp_path, {f"{split}.csv": manifest("1.wav", "2.wav") for split in ("train", "test")})
    dataset = skip(tmp_path, features="waveform")
    assert [corpus.lengths("feats").tolist() for corpus in dataset.values()] == [[8000], [4000, 4000]]


def test_a_manifest_without_any_audio_is_not_ready(tmp_path):
    rows = [{"audio_filepath": f"{at}.wav", "duration": 1.5, "text": f"say {at}"} for at in range(3)]
    result = loaders.check(clean(write(tmp_path, {"train.jsonl": as_jsonl(rows)})))
    assert [(f.code, f.severity) for f in result.findings] == [("missing-audio", "error")]
