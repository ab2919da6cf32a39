"""Getting data in: paths, uploads, questions about the files, raw audio, and the shared data folder."""

import stat

import numpy as np
import pytest
import soundfile

import loaders.prepare
from app import uploads
from loaders.recipe import Recipe
from tests.app.helpers import go, listed, metrics, open_app, press, run, text, upload


def labelled(widgets, label):
    return next(widget for widget in widgets if widget.label == label)


def uploaded(files):
    return upload(open_app(data="upload:"), files)


def record(folder):
    chapter = folder / "dev-clean" / "1" / "2"
    chapter.mkdir(parents=True)
    soundfile.write(chapter / "1-2-0000.wav", np.random.default_rng(0).uniform(-0.5, 0.5, 8000), 16000)
    (chapter / "1-2.trans.txt").write_text("1-2-0000 HELLO\n")
    return folder


@pytest.fixture
def root(tmp_path, monkeypatch):
    """A shared data folder that holds a corpus, with another corpus outside it."""
    for folder, line in (("root/inside", "open words"), ("outside", "secret words")):
        (tmp_path / folder).mkdir(parents=True)
        (tmp_path / folder / "train.txt").write_text(line + "\n")
    monkeypatch.setenv("BATCHLENS_DATA_ROOT", str(tmp_path / "root"))
    return tmp_path / "root"


@pytest.mark.parametrize(
    "data", ["/no/such/place", "demo:nothing", "a\0b", "~nobody-here/x", "x" * 5000, "upload:../.."]
)
def test_a_bad_path_is_explained(data):
    app = open_app(data=data)
    assert app.error[0].value == "The data could not be opened"
    assert press(app, "Open a demo").metric


def test_a_changed_file_is_read_again(tmp_path):
    (tmp_path / "train.txt").write_text("a\n")
    app = open_app(data=tmp_path)
    (tmp_path / "train.txt").write_text("a\nb\n")
    assert metrics(run(app))["Examples"] == "2"


def test_a_folder_of_corpora_offers_them(tmp_path):
    for name in ("first", "second"):
        (tmp_path / name / "deep").mkdir(parents=True)
        (tmp_path / name / "train.txt").write_text("a\n")
    app = open_app(data=tmp_path)
    press(app, "second")
    assert app.text_input(key="path").value == str(tmp_path / "second")
    assert app.metric


def test_the_encoding_control_opens_a_gbk_file(tmp_path):
    (tmp_path / "train.txt").write_bytes("我们 的 银行\n今天 很 好\n".encode("gbk"))
    app = open_app("examples", tmp_path)
    assert "我们 的 银行" in text(press(app, "gb18030"))
    assert "我们 的 银行" not in text(run(app.selectbox(key="set.encoding").select("latin-1")))


def test_columns_and_tokenizer_are_picked_from_controls(tmp_path):
    (tmp_path / "train.csv").write_text("alpha,beta,gamma\nred fox,one two,x y\nblue jay,three four,z w\n")
    app = open_app(data=tmp_path, set_columns="delta")
    app.button_group(key="choices.columns").set_value(["beta"])
    press(app, "Open")
    assert metrics(app)["Tokens of beta"] == "4"
    run(app.multiselect(key="set.columns.many").set_value(["alpha"]))
    run(app.selectbox(key="set.tokenizer").select("character"))
    assert list(app.session_state["selection"].corpus.lengths("alpha")) == [7, 8]


def test_two_of_three_languages_are_picked_together(tmp_path):
    for tag in ("en", "de", "fr"):
        (tmp_path / f"train.{tag}").write_text(f"{tag} one\n{tag} two\n")
    app = open_app("examples", tmp_path)
    for name, tag in (("source", "fr"), ("target", "en")):
        app.button_group(key=f"choices.{name}").set_value(tag)
    assert listed(press(app, "Open"), "source").loc[0, ["source", "target"]].tolist() == ["fr one", "en one"]


def test_uploads_keep_their_names_in_a_private_folder():
    app = uploaded(
        [
            ("train.de", b"ein Hund\n"),
            ("train.en", b"a dog\n"),
            ("../../dev.de", b"ja\n"),
            ("dev.en", b"yes\n"),
        ]
    )
    dataset = app.session_state["selection"].dataset
    assert (dataset.kind, list(dataset)) == ("translation", ["train", "dev"])
    assert sorted(path.name for path in dataset.root.iterdir()) == [
        "dev.de",
        "dev.en",
        "train.de",
        "train.en",
    ]
    assert stat.S_IMODE(dataset.root.parent.stat().st_mode) == 0o700
    assert 'path = "."' in go(app, "export").code[-1].value


def test_uploads_past_the_limit_or_of_one_name_are_refused(monkeypatch):
    assert "a file name of its own" in text(uploaded([("train.txt", b"a\n"), ("train.txt", b"b\n")]))
    monkeypatch.setattr(uploads, "MOST_BYTES", 3)
    app = uploaded([("train.txt", b"a\n"), ("test.txt", b"b\n")])
    assert "Uploads are limited" in text(app)
    assert not app.metric


def test_a_folder_of_audio_is_opened_and_played_as_it_lies(tmp_path):
    app = open_app("examples", record(tmp_path / "audio"))
    assert list(listed(app, "labels")["labels"]) == ["HELLO"]
    assert len(app.get("audio")) == 1


def test_a_shared_app_opens_what_is_inside_its_folder_and_demos_and_uploads(root):
    assert "open words" in text(open_app("examples", "inside"))
    assert open_app("export", "demo:lm").metric
    assert uploaded([("train.txt", b"a\n")]).metric


@pytest.mark.parametrize(
    "way", ["absolute", "dots", "linked folder", "linked file", "option", "demo option", "review", "recipe"]
)
def test_a_shared_app_reads_nothing_outside_its_folder(root, way):
    outside = root.parent / "outside"
    (root / "link").symlink_to(outside)
    (root / "mixed").mkdir()
    (root / "mixed" / "train.txt").symlink_to(outside / "train.txt")
    Recipe.of(loaders.load(outside), loaders.Batching(batch_size=2)).save(root / "recipe.toml")
    query = {
        "absolute": {"data": outside},
        "dots": {"data": "../outside"},
        "linked folder": {"data": "link"},
        "linked file": {"data": "mixed"},
        "option": {"data": "inside", "set_vocab": outside / "train.txt"},
        "demo option": {"data": "demo:lm", "set_vocab": outside / "train.txt"},
        "review": {"data": "inside", "review": outside / "train.txt"},
        "recipe": {"data": "recipe.toml"},
    }[way]
    app = open_app("examples", **query)
    assert "outside the data folder" in text(app)
    assert "secret" not in text(app)
    assert not app.dataframe


def test_a_shared_app_writes_nothing_outside_its_folder(root):
    outside = root.parent / "outside"
    (root / "link").symlink_to(outside)
    app = open_app("export", "inside")
    labelled(app.text_input, "File").set_value("link/recipe.toml")
    assert "outside the data folder" in text(run(app.button(key="export.save").click()))
    assert [path.name for path in outside.iterdir()] == ["train.txt"]


def test_a_shared_app_does_not_play_audio_from_outside_its_folder(root):
    loaders.prepare.speech(record(root.parent / "audio"), root / "records")
    app = open_app("examples", "records")
    assert "cannot be played" in text(app)
    assert not app.get("audio")
