"""Which tables are speech, what they ask, and what can be done without their audio."""

import json
from pathlib import Path

import pytest

import loaders
from loaders import Batching, DataError, Loader
from tests.audio import layouts
from tests.audio.layouts import EXPECTED, SAID, heard, lines, record
from tests.corpora.helpers import clean, only, refusal, skip, write

#: By layout, the review that Batchlens 0.1 wrote with the manifest open as a table. It excludes the first
#: row, and corrects the second to TAKE A BOX.
REVIEWS = json.loads(Path(__file__).with_name("table_reviews.json").read_text("utf-8"))
UNTIMED = (layouts.kaldi, layouts.ljspeech, layouts.filelists, layouts.audio_folder)
TIMED = [each for each in layouts.LAYOUTS if each not in (*UNTIMED, layouts.librispeech)]


def nemo(number, **more):
    return {"audio_filepath": f"{number}.wav", "duration": 1.0, "text": f"COME IN {'AB'[number % 2]}", **more}


def lengths(dataset):
    return [length for corpus in dataset.values() for length in corpus.lengths()]


@pytest.mark.parametrize("layout", TIMED)
def test_lengths_are_enough_to_check_and_to_plan(tmp_path, layout):
    layout(tmp_path)
    layouts.remove_audio(tmp_path)
    dataset = clean(tmp_path)
    assert (dataset.kind, lengths(dataset)) == ("speech", [100, 75, 125, 50, 150])
    found = [(f.code, f.severity, f.line) for f in loaders.check(dataset).findings]
    assert found == [("missing-audio", "error", None)]
    loader = Loader(dataset["train"], Batching(batch_size=2))
    assert len(loader) == 2
    with pytest.raises(DataError, match="Missing audio"):
        next(iter(loader))


@pytest.mark.parametrize("layout", UNTIMED)
def test_with_neither_audio_nor_lengths_the_transcripts_are_a_table(tmp_path, layout):
    layout(tmp_path)
    layouts.remove_audio(tmp_path)
    dataset = clean(tmp_path)
    texts = [corpus.text(row, *corpus.fields) for corpus in dataset.values() for row in range(len(corpus))]
    assert (dataset.kind, texts) == ("table", [each.text for each in SAID])


@pytest.mark.parametrize("options", [{"kind": "table"}, {"columns": "text"}])
def test_a_table_still_has_frames_and_the_toolkit_s_joins(tmp_path, options):
    layouts.kaldi_segments(tmp_path)
    corpus = clean(tmp_path, **options)["train"]
    assert (list(corpus.lengths("frames")), corpus.text(0, "text")) == ([100, 75, 125], SAID[0].text)


@pytest.mark.parametrize(
    "rows",
    [
        [{"audio_filepath": "a.wav", "duration": 1.5}],
        [{"id": "a", "text": "b c", "seq_len": 2}],
        [{"path": "a.mp4", "text": "A dog runs.", "duration": 2.5}],
    ],
)
def test_what_has_no_utterances_stays_a_table(tmp_path, rows):
    assert skip(write(tmp_path, {"train.jsonl": lines(*rows)})).kind == "table"


def test_labelled_audio_is_a_table_of_lengths_only_if_the_user_says_so(tmp_path):
    write(tmp_path, {"train.jsonl": lines({"audio_filepath": "a.wav", "duration": 1.5, "label": "dog"})})
    with pytest.raises(loaders.DataError, match="not the audio"):
        skip(tmp_path)
    assert skip(tmp_path, length="duration")["train"].classes == ("dog",)


def test_audio_that_is_not_supported_leaves_a_table_that_says_so(tmp_path):
    dataset = skip(write(tmp_path, {"train.jsonl": lines(nemo(0, start_ms=250))}))
    assert (dataset.kind, "start_ms" in " ".join(dataset.notes)) == ("table", True)


@pytest.mark.parametrize(
    "files",
    [
        {"text": "u COME IN\n", "utt2dur": "u 1.5\n"},
        {"text": "u COME IN\n", "segments": "u r 2 3.5\n"},
        {"text": "u COME IN\n", "utt2num_frames": "u 150\n", "wav.scp": "u sox u.sph - |\n"},
        {"train.tsv": "id\taudio\tn_frames\ttgt_text\nu\tu.wav\t150\tCOME IN\n"},
        {"train.jsonl": lines({"wav": "{data_root}/u.wav", "length": 1.5, "words": "COME IN"})},
    ],
)
def test_other_lengths_stand_in_for_absent_audio(tmp_path, files):
    dataset = clean(write(tmp_path, files))
    assert (dataset.kind, lengths(dataset)) == ("speech", [150])


@pytest.mark.parametrize(("rate", "asks"), [(16_000, False), (8000, True), (22_050, True), (48_000, True)])
def test_the_rate_of_absent_audio_is_asked_unless_the_transcripts_show_it(tmp_path, rate, asks):
    rows = (f"u{n}\t{rate}\tCOME IN NOW ALL" for n in range(20))
    write(tmp_path, {"train.tsv": lines("id\tsamples\ttext", *rows)})
    if asks:
        assert str(rate) in refusal(tmp_path).choices["audio_rate"]
    assert lengths(clean(tmp_path, audio_rate=rate if asks else None)) == [100] * 20


def test_audio_that_is_there_gives_its_own_rate(tmp_path):
    record(tmp_path / "u.wav", rate=8000)
    assert lengths(clean(write(tmp_path, {"train.tsv": "id\tsamples\ttext\nu\t16000\tCOME IN\n"}))) == [200]


@pytest.mark.parametrize("before", [0, 300])
def test_a_row_marked_to_be_skipped_is_dropped_and_counted(tmp_path, before):
    marks = [True, "low character rate", 1, False, "", 0, None]
    rows = [*map(nemo, range(before)), *(nemo(n, _skipme=mark) for n, mark in enumerate(marks))]
    corpus = only(clean(write(tmp_path, {"train.jsonl": lines(*rows)})))
    assert list(corpus.origin.lines[before:] - before) == [4, 5, 6, 7]
    assert corpus.ledger.dropped == {"marked _skipme": 3}


@pytest.mark.parametrize("before", [0, 300])
def test_a_translation_is_asked_about(tmp_path, before):
    german = "Kommen Sie doch bitte herein, es ist kalt da draußen vor der Tür."
    write(tmp_path, {"train.jsonl": lines(*map(nemo, range(before)), nemo(0, translation=german))})
    assert refusal(tmp_path).choices["transcript"][0] == "text"
    assert only(clean(tmp_path, transcript="text")).meta["translation"][before].as_py() == german
    assert only(skip(tmp_path, transcript="translation")).text(0, "labels") == german


def test_a_second_transcript_is_asked_about_only_if_it_differs(tmp_path):
    write(tmp_path, {"train.jsonl": lines(nemo(0, pred_text="COME IN A", accent="New Zealand English"))})
    assert clean(tmp_path).kind == "speech"
    write(tmp_path, {"train.jsonl": lines(nemo(0, pred_text="COMING AWAY"))})
    assert refusal(tmp_path).choices == {"transcript": ["text", "pred_text"]}


def test_speech_translation_is_no_pair_of_texts(tmp_path):
    rows = lines("id\taudio\tduration\tsrc_text\ttgt_text", "u\tu.wav\t1\tCome in.\tHerein, bitte.")
    assert refusal(write(tmp_path, {"train.tsv": rows})).choices == {"transcript": ["src_text", "tgt_text"]}
    assert only(clean(tmp_path, kind="translation")).text(0, "target") == "Herein, bitte."


def test_a_column_of_any_other_name_is_not_taken_for_a_transcript_unasked(tmp_path):
    write(tmp_path, {"songs.csv": "path,duration,title\na.mp3,201.5,Here Comes the Sun\n"})
    assert refusal(tmp_path).question.answers == [{"transcript": "title"}, {"kind": "table"}]


@pytest.mark.parametrize(
    ("layout", "column"),
    [(layouts.lhotse_cuts, "supervisions.custom.de"), (layouts.lhotse_pairs, "custom.de")],
)
def test_lhotse_s_custom_text_is_asked_about(tmp_path, layout, column):
    layout(tmp_path)
    for file in tmp_path.glob("*.jsonl"):
        file.write_text(file.read_text().replace('"text"', '"custom": {"de": "Nur herein, bitte."}, "text"'))
    assert refusal(tmp_path).choices["transcript"][1] == column
    assert skip(tmp_path, transcript=column)["train"].text(0, "labels") == "Nur herein, bitte."


@pytest.mark.filterwarnings("error::UserWarning")
@pytest.mark.parametrize("name", REVIEWS)
def test_a_review_of_the_table_holds_for_speech(tmp_path, name):
    getattr(layouts, name)(tmp_path)
    dataset = loaders.load(write(tmp_path, REVIEWS[name]), features="waveform")
    # LJSpeech has each transcript twice, and the model gets the one that is corrected.
    assert [f.code for f in dataset.findings] == (["uncorrected-copy"] if name == "ljspeech" else [])
    assert heard(dataset) == [("TAKE A BOX", SAID[1].id), *EXPECTED[2:]]
    assert all(place for _, place in dataset.decisions)
