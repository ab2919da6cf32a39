"""Seeing how data was read, answering questions about it, and choosing data by clicks."""

import html
import json
import os
import re

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import loaders
from loaders.analysis import findings
from loaders.core import Finding
from loaders.review.rows import RowIndex
from tests.app.helpers import ROOT, go, metrics, open_app, press, run, text, upload
from tests.app.test_words import CODE
from tests.corpora.helpers import fingerprints, write

QUESTION = "Is this how your data should be read?"
TABLE = "id,text\n1,a red fox\n2,one,too many\n3,a blue jay\n"
WORDS = "it\tes\nhouse\tHaus\ndog\tHund\ncat\tKatze\n"
YEARS = {"test.txt": "a b\n", "train_2016.txt": "c d\n", "train_2017.txt": "e f\n"}


def bodies(app, style):
    return "".join(each.proto.body for each in app.get("html") if f'class="{style}' in each.proto.body)


def plain(markup):
    return html.unescape(re.sub("<[^>]+>", "", markup))


def file_lines(app):
    return list(map(plain, re.findall("<li>(.*?)</li>", bodies(app, "bl-file"))))


def understood(app):
    rows = re.findall("<tr>(.*?)</tr>", bodies(app, "bl-read"))
    return [list(map(plain, re.findall("<t[hd][^>]*>(.*?)</t[hd]>", row))) for row in rows]


def is_shown(app):
    return QUESTION in [each.value for each in app.subheader]


def buttons(app, key):
    return [each.label for each in app.button if (each.key or "").startswith(key)]


def test_data_that_was_just_opened_shows_its_lines_beside_its_rows(tmp_path):
    app = open_app(data="")
    run(app.text_input(key="path").set_value(str(write(tmp_path, {"train.csv": TABLE}))))
    assert file_lines(app) == TABLE.splitlines()
    head, first, broken, last = understood(app)
    assert (head[0], head[-2:]) == ("line", ["text", "tokens"])
    assert (first[0], first[-2:], last[0]) == ("2", ["a red fox", "3"], "4")
    assert broken[1].startswith("Left out: Expected")
    detected = {each.label: each.placeholder for each in [*app.main.selectbox, *app.main.multiselect]}
    assert detected == {
        "Label column": "Automatic",
        "Kind": "Auto: table",
        "Header": "Auto: yes",
        "Delimiter": "Auto: comma",
        "Columns": "Auto: text",
        "Files": "Auto: train.csv",
    }


def test_the_panel_is_in_the_link_until_it_is_closed_or_left(tmp_path):
    app = open_app(data=write(tmp_path, {"train.txt": "a b\n"}))
    assert not is_shown(app)
    assert is_shown(open_app(**press(app, "How it was read").query_params))
    assert press(app, "Looks right").query_params == {"data": str(tmp_path)}
    assert not is_shown(go(press(app, "How it was read"), "lengths"))


def test_uploads_and_the_path_that_the_app_starts_on_are_shown_too(tmp_path, monkeypatch):
    app = upload(open_app(data="upload:"), [("train.en", b"a dog\n"), ("train.de", b"ein Hund\n")])
    assert file_lines(app) == ["a dog", "ein Hund"]
    assert understood(app)[1] == ["1", "a dog", "ein Hund", "3, 3"]  # With the end marks.
    monkeypatch.setenv("BATCHLENS_OPEN", str(write(tmp_path, {"train.txt": "a b\n"})))
    assert file_lines(open_app(data=None)) == ["a b"]


def test_the_header_has_three_states(tmp_path):
    data = write(tmp_path, {"train.tsv": "source\ttarget\na dog\tein Hund\n"})
    app = open_app(data=data, kind="translation", preview=True)
    for header, examples in ((False, "2"), (True, "1"), (None, "1")):
        run(app.selectbox(key="preview.set.header").set_value(header))
        assert metrics(app)["Examples"] == examples
        assert app.query_params.get("set.header") == (None if header is None else json.dumps(header))


def test_delimiter_columns_and_files_are_set_in_the_panel(tmp_path):
    rows = "name|said\nAnn|well, yes\nBob|oh, no\n"
    app = open_app(data=write(tmp_path, {"train.txt": rows, "test.txt": rows}), kind="table", preview=True)
    assert app.selectbox(key="preview.set.delimiter").options[:4] == ["TAB", "comma", "semicolon", "|"]
    run(app.selectbox(key="preview.set.delimiter").select("|"))
    run(app.selectbox(key="preview.set.header").set_value(True))
    run(app.multiselect(key="preview.set.columns.many").select("said"))
    run(app.multiselect(key="preview.set.files.many").select("test.txt"))
    assert [row[-2] for row in understood(app)] == ["said", "well, yes", "oh, no"]
    assert list(app.session_state["selection"].dataset) == ["test"]


def test_a_side_is_picked_among_the_columns(tmp_path):
    app = open_app(data=write(tmp_path, {"train.tsv": "en\tde\na dog\tein Hund\n"}), preview=True)
    assert app.selectbox(key="preview.set.source").placeholder == "Auto: en"
    assert understood(run(app.selectbox(key="preview.set.source").select("de")))[1][1:3] == [
        "ein Hund",
        "a dog",
    ]


def test_a_table_without_a_header_asks_for_columns_beside_its_lines(tmp_path):
    rows = [f"gj0{n}\t{n % 2}\t*\tOur friends will not buy analysis number {n}." for n in range(4)]
    app = open_app(data=write(tmp_path, {"train.tsv": "\n".join(rows) + "\n"}))
    assert app.info[0].value == "Which columns should be read?"
    assert file_lines(app) == [row.replace("\t", "⇥") for row in rows]
    assert understood(app)[0] == ["row", "1", "2", "3", "4"]
    assert not CODE.search(text(app))
    app.button_group(key="choices.columns").set_value(["4"])
    assert metrics(press(app, "Open"))["Examples"] == "4"
    assert is_shown(app)


@pytest.mark.parametrize(
    "files", [{"train.tsv": WORDS}, YEARS, {"train.txt": "0.5 0.25\n0.1 0.3\n0.9 0.8\n"}]
)
def test_each_button_of_a_question_settles_it_for_all_later_readers(tmp_path, files):
    app = open_app(data=write(tmp_path, files))
    assert not app.metric
    assert not CODE.search(text(app))
    labels = buttons(app, "answer.")
    assert len(set(labels)) == len(labels) > 1
    for label in labels:
        shown = press(open_app(data=tmp_path), label).session_state["selection"].dataset
        assert fingerprints(loaders.load(tmp_path)) == fingerprints(shown)
        assert buttons(press(open_app(data=tmp_path, preview=True), "Ask again"), "answer.") == labels


def test_a_button_does_what_its_label_says(tmp_path):
    app = open_app(data=write(tmp_path / "words", {"train.tsv": WORDS}))
    assert buttons(app, "answer.") == ["It is a header", "It is a row"]
    assert understood(press(app, "It is a row"))[1][:3] == ["1", "it", "es"]
    app = open_app(data=write(tmp_path / "years", YEARS))
    everything, _, later = buttons(app, "answer.")
    assert (everything, later) == ("Read all of them", "Read ` train_2017.txt `")
    assert press(app, later).session_state["selection"].dataset.files == ("train_2017.txt", "test.txt")


def test_the_assistant_is_chosen_with_a_button(tmp_path):
    row = '{"messages": [{"from": "Ann", "value": "Is it late?"}, {"from": "Bo", "value": "It is."}]}\n'
    app = open_app(data=write(tmp_path, {"train.jsonl": row}))
    assert buttons(app, "answer.") == ["The assistant is bo", "The assistant is ann"]
    assert press(app, "The assistant is ann").query_params["set.assistant"] == "ann"
    assert loaders.load(tmp_path).source.spec.choices.speakers.roles == {"ann": "assistant", "bo": "user"}


def test_the_verdict_and_the_preview_say_what_the_model_does_not_get(tmp_path):
    files = {"train.csv": "id,text,score\n1,a red fox,3\n2,a blue jay,4\n", "notes.txt": "On it.\n"}
    said = " ".join(text(open_app(data=write(tmp_path, files), preview=True)).split())
    assert "The model gets text. It does not get the columns id and score, or what is in notes.txt." in said
    assert "The model gets text Id id Kept as meta score Split train train.csv Not read notes.txt" in said


def test_a_doubtful_vocabulary_is_settled_by_its_tool(tmp_path):
    files = {"train.en": "the dog\n", "train.de": "der Hund\n", "counts.vocab": "the\t90\ndog\t4\nruns\t4\n"}
    app = open_app(data=write(tmp_path, files), set_source_vocab="counts.vocab")
    (label,) = (label for label in buttons(app, "answer.") if label.startswith("Read it as OpenNMT-py's"))
    assert press(app, label).query_params["set.vocab_format"] == "opennmt"
    assert not buttons(app, "answer.")


def test_copies_of_a_file_are_a_question_with_buttons(tmp_path):
    files = {f"train.{name}": "a b\n" for name in ("en", "de", "bpe.en", "bpe.de")}
    app = open_app(data=write(tmp_path, files))
    assert "seem to hold the same data." in text(app)
    assert "Choose with" not in text(app)
    assert press(app, "Read ` train.en, train.de `").query_params["set.files"] == "train.en,train.de"
    assert metrics(app)["Examples"] == "1"


def test_a_refused_file_shows_its_lines(tmp_path):
    lines = ["version https://git-lfs.github.com/spec/v1", f"oid sha256:{'a' * 64}", "size 12345"]
    app = open_app(data=write(tmp_path, {"train.txt": "\n".join(lines) + "\n"}))
    assert "Git LFS" in text(app)
    assert file_lines(app) == lines
    assert app.selectbox(key="preview.kind").value is None


def test_lines_are_cut_short_and_stay_text(tmp_path):
    (tmp_path / "train.txt").write_bytes(b"<b>bold</b> \xe2\x80\x8b\xff\n" + b"word " * 400_000 + b"\n")
    app = open_app(data=tmp_path, kind="lm", preview=True)
    assert file_lines(app)[0] == "<b>bold</b> ⟨U+200B⟩\ufffd"
    assert len(bodies(app, "bl-title")) < 5000


def test_a_binary_file_has_records_and_no_lines(tmp_path):
    pq.write_table(pa.table({"text": ["a red fox"]}), tmp_path / "train.parquet")
    app = open_app(data=tmp_path, preview=True)
    assert "train.parquet has no lines of text to show" in text(app)
    assert understood(app) == [["record", "text", "tokens"], ["1", "a red fox", "3"]]
    assert [each.label for each in app.main.selectbox] == ["Kind", "Label column"]


def test_a_record_number_is_not_taken_for_a_line(tmp_path):
    records = json.dumps([{"text": "a red fox"}, {"text": "a blue jay"}], indent=1)
    dataset = loaders.load(write(tmp_path, {"train.json": records}))

    def around(line):
        return findings.context(
            dataset, RowIndex(dataset), Finding("", "warning", "", "train", "train.json", line)
        )

    assert (around(2).unit, around(2).rows[2]) == ("record", ("a blue jay",))
    assert around(5) is None


def test_browsing_walks_down_to_a_file_and_never_above_the_data_folder(tmp_path, monkeypatch):
    write(tmp_path / "root" / "news", {"train.txt": "open words\n"})
    (tmp_path / "root" / "link").symlink_to(write(tmp_path / "outside", {"secret.txt": "secret words\n"}))
    monkeypatch.setenv("BATCHLENS_DATA_ROOT", str(tmp_path / "root"))
    for folder in (".", "..", "link", tmp_path / "outside"):
        app = open_app(data="news", browse=folder)
        assert buttons(app, "entry.") == ["news"]
        assert next(each for each in app.button if each.label == "Up").disabled
    assert press(press(app, "Cancel"), "Browse").query_params == {"data": "news", "browse": "."}
    run(press(app, "news").button(key="entry.0").click())
    assert app.query_params == {"data": "news/train.txt", "preview": "true"}
    assert file_lines(app) == ["open words"]


def test_a_name_that_is_no_text_is_not_offered(tmp_path):
    write(tmp_path, {"train.txt": "a b\n", os.fsdecode(b"caf\xe9.md"): "notes\n"})
    assert open_app(data=tmp_path, preview=True).multiselect(key="preview.set.files.many").options == [
        "train.txt"
    ]
    assert buttons(open_app(data="", browse=tmp_path), "entry.") == ["` train.txt `"]


@pytest.mark.parametrize("name", ["recipe-1-shards", "recipe-1-chinese"])
def test_a_recipe_of_format_1_shows_the_loaders_batches(name):
    file = ROOT / "tests/formats" / name / "recipe.toml"
    app = open_app("examples", file)
    assert app.success[0].value == "The recipe is open"
    assert (
        app.session_state["selection"].corpus.fingerprint
        == loaders.Loader.from_recipe(file).corpus.fingerprint
    )
