"""Speech whose audio and transcripts are matched by ids in lists, or by the names of their files."""

import pytest

import loaders
from loaders import Batching, Loader
from loaders.loading import locate
from loaders.recipe.recipe import Recipe
from tests.audio.layouts import EXPECTED, SAID, SPLITS, heard, lines, record, remove_audio
from tests.corpora.helpers import asked, clean, only, refusal, skip, write


def lists(folder, audio="{}.wav.lst", text="{}.words.txt"):
    for split, said in zip(("train", "cv"), SPLITS.values(), strict=True):
        paths = [f"{each.id} {record(folder / 'clips' / f'{each.id}.wav', each.samples)}" for each in said]
        texts = [f"{each.id} {each.text}" for each in said]
        write(folder, {audio.format(split): lines(*paths[::-1]), text.format(split): lines(*texts)})
    return folder


def lists_in_folders(folder):
    return lists(folder, "{}/wav.scp", "{}/transcripts.txt")


def files(folder, audio="wav/{id}.wav", text="txt/{id}.txt"):
    for each in SAID:
        names = {"id": each.id, "split": each.split, "speaker": each.id[:2]}
        record(folder / audio.format(**names), each.samples)
        write(folder, {text.format(**names): f"{each.text}\n"})
    return folder


def by_speaker(folder):
    return files(folder, "wav48/p{speaker}/{id}.wav", "txt/p{speaker}/{id}.txt")


def by_split(folder):
    return files(folder, "{split}/audio/{id}.flac", "{split}/text/{id}.txt")


def splits_inside(folder):
    return files(folder, "audio/{split}/{id}.wav", "labels/{split}/{id}.txt")


def splits_in_names(folder):
    return files(folder, "{split}_wav/{id}.wav", "text_{split}/{id}.txt")


def texts_below(folder):
    return files(folder, "{id}.wav")


def by_utterance(folder):
    return files(folder, "u{id}/audio.wav", "u{id}/text.txt")


def further_down(folder):
    return files(folder / "corpus" / "data").parents[1]


SPLIT = (lists, lists_in_folders, by_split, splits_inside, splits_in_names)
LAYOUTS = (*SPLIT, files, by_speaker, texts_below, by_utterance, further_down)


@pytest.mark.parametrize("layout", LAYOUTS)
def test_each_text_comes_with_its_own_audio(tmp_path, layout):
    dataset = clean(layout(tmp_path), features="waveform")
    assert heard(dataset) == EXPECTED
    assert list(dataset) == (["train", "dev"] if layout in SPLIT else ["train"])
    assert loaders.load(tmp_path).kind == "speech"
    assert locate(tmp_path).spec.unread == []


@pytest.mark.parametrize("layout", [lists, by_speaker])
def test_a_review_reaches_a_recipe_and_the_clean_copy(tmp_path, layout):
    data = layout(tmp_path / "data")
    corpus = (dataset := loaders.load(data))["train"]
    column = "text" if layout is lists else "txt"
    loaders.decide(dataset, "correct", [corpus.place(1)], text={column: "TAKE TWO"})
    loaders.decide(loaders.load(data), "exclude", [corpus.place(0)])
    reviewed = loaders.load(data, features="waveform")
    Recipe.of(reviewed, Batching(batch_size=8)).save(tmp_path / "recipe.toml")
    assert len(next(iter(Loader.from_recipe(tmp_path / "recipe.toml")))["feats"]) == len(reviewed["train"])
    copy = loaders.export(reviewed, tmp_path / "copy").folder
    assert heard(clean(copy, features="waveform")) == [("TAKE TWO", SAID[1].id), *EXPECTED[2:]]
    assert not list(copy.rglob(f"{SAID[0].id}*"))
    assert not any(SAID[0].id in file.read_text() for file in copy.glob("*.lst"))


def test_lists_without_their_audio_are_read_as_kaldis_are(tmp_path):
    remove_audio(lists(tmp_path))
    dataset = clean(tmp_path)
    assert (dataset.kind, list(dataset)) == ("table", ["train", "dev"])
    assert dataset["dev"].meta["audio"][0].as_py().endswith(f"{SAID[3].id}.wav")
    for split, said in zip(("train", "cv"), SPLITS.values(), strict=True):
        write(tmp_path, {f"{split}.utt2dur": lines(*(f"{each.id} {each.seconds}" for each in said))})
    assert list(skip(tmp_path)["dev"].fields["feats"].lengths) == [50, 150]


def test_several_lists_of_texts_are_asked_about(tmp_path):
    lists(lists(tmp_path), text="{}.phones.txt")
    assert asked(tmp_path)[1].answers == [
        {"files": f"cv.{name}.txt,cv.wav.lst,train.{name}.txt,train.wav.lst"} for name in ("phones", "words")
    ]


def test_several_folders_of_texts_are_asked_about(tmp_path):
    files(tmp_path, text="gr/{id}.words")
    write(tmp_path, {f"it/{each.id}.words": each.text.lower() for each in SAID})
    write(tmp_path, {"dev.ids": lines(*(each.id for each in SPLITS["dev"]))})
    dataset, question = asked(tmp_path, features="waveform")
    assert question.answers == [{"transcript": "gr"}, {"transcript": "it"}]
    assert heard(dataset) == EXPECTED
    assert [len(corpus) for corpus in dataset.values()] == [3, 2]
    assert clean(tmp_path, transcript="it")["train"].text(0, "labels") == "come in now"


def test_several_folders_of_audio_are_asked_about(tmp_path):
    files(files(tmp_path, "wav16/{id}.wav"), "wav48/{id}.wav")
    assert asked(tmp_path)[1].answers == [{"files": "wav16"}, {"files": "wav48"}]
    assert only(clean(tmp_path, files="wav48")).meta["audio"][0].as_py() == f"wav48/{SAID[0].id}.wav"


def test_several_microphones_are_asked_about(tmp_path):
    files(files(tmp_path, "wav/{id}_mic1.flac"), "wav/{id}_mic2.flac")
    dataset, question = asked(tmp_path, features="waveform")
    assert question.answers == [{"files": "wav/*_mic1.flac"}, {"files": "wav/*_mic2.flac"}]
    assert heard(dataset) == EXPECTED


def test_choosing_audio_without_its_manifest_says_so(tmp_path):
    record(write(tmp_path, {"list.csv": "path,text\nwav/a.wav,COME IN NOW\n"}) / "wav/a.wav")
    assert refusal(tmp_path, files="wav").code == "raw-audio"
    assert refusal(tmp_path, files="flac").code == "not-found"


def test_a_missing_file_is_named(tmp_path):
    files(tmp_path)
    (tmp_path / f"wav/{SAID[0].id}.wav").unlink()
    (tmp_path / f"txt/{SAID[1].id}.txt").unlink()
    assert [(each.code, each.message) for each in skip(tmp_path).findings] == [
        ("missing-audio", f"The row lacks wav/{SAID[0].id}.wav."),
        ("unmatched-rows", f"The row lacks txt/{SAID[1].id}.txt."),
    ]


def test_a_speaker_without_transcripts_is_listed(tmp_path):
    for name in ("a", "b"):
        record(by_speaker(tmp_path) / f"wav48/p315/{name}.wav")
    assert locate(tmp_path).spec.unread == ["wav48/p315/"]


def test_a_manifest_comes_before_the_files(tmp_path):
    write(files(tmp_path), {"list.csv": lines("path,text", *(f"wav/{e.id}.wav,{e.text} NOW" for e in SAID))})
    assert only(skip(tmp_path, files="list.csv")).text(0, "labels") == "COME IN NOW NOW"
    assert [form.file.name for form in locate(tmp_path).spec.formats] == ["list.csv"]


def test_audio_beside_a_text_is_listed(tmp_path):
    record(write(tmp_path, {"story.txt": "Once upon a time there was a cat.\n" * 5}) / "talk.wav")
    assert locate(tmp_path).spec.unread == ["*.wav"]
