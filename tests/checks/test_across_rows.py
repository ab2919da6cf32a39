"""Labels that conflict, rows that only look alike, and speakers in two splits."""

import pytest

import loaders
from loaders.analysis.choices import choices
from loaders.review.rows import RowIndex
from tests.checks.helpers import ENGLISH, as_json, as_lines, found, summary
from tests.corpora.helpers import frames, skip, utterance, write

SOUP, EVENING = "The soup came cold and late.", "A lovely evening with kind staff."
REVIEWS = f"""text,label
{SOUP},0
{EVENING},1
The bread was fresh this morning.,1
{SOUP},1
Nobody answered the telephone.,0
"""


def test_one_review_with_two_labels(tmp_path):
    findings = found(tmp_path, {"train.csv": REVIEWS})
    assert [(f.code, f.line) for f in findings] == [("conflicting-labels", 2), ("conflicting-labels", 5)]


def rows(inputs, label, values):
    return {"train.jsonl": as_json({**inputs[at % 2], label: value} for at, value in enumerate(values))}


TEXTS, WORDS = [{"text": SOUP}, {"text": EVENING}], [{"tokens": ["Ada", "sang"]}, {"tokens": ["It", "rains"]}]
LABELLED = {
    "names": (rows(TEXTS, "label", ["bad", "good", "good"]), {}),
    "truth": (rows(TEXTS, "label", [False, True, True]), {}),
    "scores": (
        rows([row | {"other": "Dinner."} for row in TEXTS], "score", [1.5, 4, 3.25]),
        {"label": "score"},
    ),
    "tags in another order": (rows(WORDS, "ner_tags", [["PER", "O"], ["O", "O"], ["O", "PER"]]), {}),
    "ids": (rows([{"input_ids": [5, 6]}, {"input_ids": [7, 6]}], "labels", [[0, 1], [0, 1], [0, 0]]), {}),
    "answers": (
        {"kb.txt": "A|by|X\nA|with|Y\nB|by|X\n", "qa_train.txt": "by [A]\tX\nby [B]\tX\nby [A]\tY\n"},
        {},
    ),
    "speech": (
        {
            "train.tfrecords": b"".join(
                utterance(frames(50, seed=n % 2), t) for n, t in enumerate(["UP", "UP", "ON"])
            )
        },
        {},
    ),
}


@pytest.mark.parametrize(("files", "options"), LABELLED.values(), ids=LABELLED)
def test_any_labelled_data_can_conflict_and_that_is_no_duplicate(tmp_path, files, options):
    findings = found(tmp_path, files, **options)
    assert [(f.code, f.line) for f in findings] == [("conflicting-labels", 1), ("conflicting-labels", 3)]


def test_the_same_label_again_is_a_duplicate(tmp_path):
    assert summary(found(tmp_path, rows(TEXTS, "label", [0, 1, 0]))) == [("duplicate", "train.jsonl", 3)]


NAMES = ["a.wav", "b.wav", "a.wav"]
RECORDED = {
    "speech": as_json({"audio_filepath": name, "duration": 2, "text": SOUP} for name in NAMES),
    "a table": as_json({"audio_filepath": name, "text": SOUP} for name in NAMES),
    "with labels": as_json({"path": name, "text": SOUP, "label": int(name == "b.wav")} for name in NAMES),
}


@pytest.mark.parametrize("manifest", RECORDED.values(), ids=RECORDED)
def test_one_transcript_with_two_recordings_is_no_duplicate(tmp_path, manifest):
    findings = found(tmp_path, {"train.jsonl": manifest})
    assert [(f.code, f.line) for f in findings if f.line] == [("duplicate", 3)]


def test_nor_in_a_kaldi_folder_without_its_audio(tmp_path):
    assert not found(tmp_path, {"text": f"u1 {SOUP}\nu2 {SOUP}\n", "wav.scp": "u1 a.wav\nu2 b.wav\n"})


@pytest.mark.parametrize(
    ("first", "second", "codes"),
    [("A22_0", "A2_20", []), ("19-198", "191-98", []), ("A22_0", "a22-0", ["near-duplicate"])],
)
def test_ids_that_the_model_gets_are_compared_as_they_are_parted(tmp_path, first, second, codes):
    findings = found(tmp_path, {"train.txt": as_lines([f"{first} {SOUP}", f"{second} {SOUP}"])}, kind="lm")
    assert [f.code for f in findings] == codes


def spoken(more=(("duration", 4),), **splits):
    texts = iter(ENGLISH)
    return {
        f"{split}.jsonl": as_json(
            {"audio_filepath": f"{split}{at}.wav", "text": next(texts), "speaker": name, **dict(more)}
            for at, name in enumerate(speakers)
        )
        for split, speakers in splits.items()
    }


@pytest.mark.parametrize("more", [{"duration": 4}, {}], ids=["speech", "table"])
def test_a_speaker_in_train_and_dev_is_reported_once(tmp_path, more):
    findings = found(tmp_path, spoken(more, train="abacad", dev="xayaz", test="wva"))
    (finding,) = (f for f in findings if f.line)
    assert (finding.code, finding.place) == ("speaker-overlap", "dev.jsonl:2")
    assert finding.message == 'The speaker "a" has 3 rows in dev and test, and 3 in train.'


@pytest.mark.parametrize(("leaks", "sizes"), [("earlier", [3, 5]), ("later", [6, 3])])
def test_excluding_it_takes_the_speaker_out_of_one_side(tmp_path, leaks, sizes):
    result = loaders.check(skip(write(tmp_path, spoken(train="abacad", dev="xayaz"))))
    ways = choices(result.dataset, RowIndex(result.dataset), result.findings[-1:])
    assert [way.label for way in ways[:2]] == ["Exclude their 3 rows in train", "Exclude all 2 rows from dev"]
    loaders.decide(result.dataset, "exclude", "speaker-overlap", leaks=leaks)
    result = loaders.check(skip(tmp_path))
    assert list(map(len, result.dataset.values())) == sizes
    assert not summary(result.findings, "speaker-overlap")


@pytest.mark.parametrize(
    ("train", "dev", "lines"),
    [
        ("aaaa", "aa", []),
        ("abcd", "abcx", []),
        ("abcdefghijklmnop", "abcdex", []),
        (["a", "unknown", ""], ["x", "y", "z", "unknown", ""], []),
        ("abcd", "aa", [1]),
        (["a", "b", "c"], ["x", "y", "x a"], [3]),
        (["Ann Lee", "Bo Park"], ["Ann Park", "Cy Lee", "Di Fox"], []),
    ],
)
def test_speakers_that_are_shared_by_design_are_no_leak(tmp_path, train, dev, lines):
    findings = found(tmp_path, spoken(train=train, dev=dev))
    assert [line for _, _, line in summary(findings, "speaker-overlap")] == lines


def test_a_supervision_longer_than_a_cut_that_lists_no_recording(tmp_path):
    spans = [[(0, 3)], [(0, 5.5)], [(0, 1), (1.5, 1.75)], [(0.5, 2.504)]]
    cuts = [
        {
            "id": f"cut{at}",
            "start": 10,
            "duration": 3.004,
            "supervisions": [{"start": start, "duration": n, "text": ENGLISH[at]} for start, n in own],
            "type": "MonoCut",
        }
        for at, own in enumerate(spans)
    ]
    findings = found(tmp_path, {"cuts_train.jsonl": as_json(cuts)})
    assert [(f.code, f.line) for f in findings] == [("duration-mismatch", 2), ("duration-mismatch", 3)]
    assert "runs 2.50 s past" in findings[0].message


def test_a_speaker_is_the_same_as_a_float_and_as_an_integer(tmp_path):
    findings = found(tmp_path, spoken(train=[10.0, 20.0, 30.0, 10.0], dev=[1, 2, 10]))
    assert summary(findings, "speaker-overlap") == [("speaker-overlap", "dev.jsonl", 3)]


@pytest.mark.parametrize("options", [{}, {"tokenizer": "character"}])
def test_texts_that_differ_only_in_whitespace_can_conflict(tmp_path, options):
    said = [
        "a good game",
        "\u00a0a good game",
        "a  good\u2009game\u00a0",
        "a game good",
        "ago od game",
        "so so",
    ]
    rows = ({"text": text, "label": "yes" if at else "no"} for at, text in enumerate(said))
    findings = found(tmp_path, {"train.jsonl": as_json(rows)}, label="label", **options)
    assert [line for _, _, line in summary(findings, "conflicting-labels")] == [1, 2, 3]
