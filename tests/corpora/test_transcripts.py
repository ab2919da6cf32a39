"""Transcripts in the layouts of speech toolkits, and of the public pinyin corpora."""

import json

import pytest

import loaders
from loaders.io import text
from tests.corpora.helpers import clean, lines, only, places, refusal, skip, texts, write

KALDI = {
    "text": "u1 COME IN\nu2\tTAKE A SEAT\n",
    "utt2spk": "u2 s1\nu1 s1\n",
    "wav.scp": "u1 a.wav\nu2 sox b.wav - |\n",
}
SAID = ["COME IN", "TAKE A SEAT"]
VOICE = "client_id\tpath\tsentence\tup_votes\n"


def said(corpus):
    return [row[-1] for row in texts(corpus)]


def jsonl(*rows):
    return "".join(json.dumps(row) + "\n" for row in rows)


@pytest.mark.parametrize(
    "lengths",
    [
        {"utt2dur": "u2 2.25 \nu1 1.5\n"},
        {"utt2num_frames": "u1 150\nu2 225\n"},
        {"segments": "u1 u1 0.1 1.6\nu2 u2 3 5.25\n", "reco2dur": "u1 9\nu2 9\n"},
    ],
)
def test_a_kaldi_folder_is_one_split_with_its_lengths(tmp_path, lengths):
    for path in (write(tmp_path, KALDI | lengths), tmp_path / "text"):
        corpus = only(clean(path, kind="table"))
        assert (said(corpus), corpus.lengths("frames").tolist()) == (SAID, [150, 225])
        assert corpus.meta["audio"].to_pylist() == ["a.wav", "sox b.wav - |"]


def test_kaldi_folders_are_splits_with_or_without_lengths(tmp_path):
    write(
        tmp_path,
        {
            f"{split}/{name}": content
            for split in ("train", "train_sp", "valid")
            for name, content in KALDI.items()
        },
    )
    assert {split: said(corpus) for split, corpus in clean(tmp_path).items()} == dict.fromkeys(
        ["train", "train_sp", "dev"], SAID
    )


def test_kaldi_files_that_disagree_are_reported(tmp_path):
    write(tmp_path, KALDI | {"utt2dur": "u1 1\nu3 2\nu4 3\n", "wav.scp": "u2 b.wav\n"})
    findings = skip(tmp_path, kind="table").findings
    found = [(f.severity, f.file, f.line) for f in findings if f.code == "unmatched-rows"]
    assert found == [("warning", "utt2dur", None), ("warning", "text", 1), ("error", "text", 2)]


def test_lhotse_supervisions_are_joined_to_their_recordings(tmp_path):
    recordings = [{"id": f"r{at}", "sources": [{"source": f"{at}.wav"}], "duration": 9} for at in (2, 1, 0)]
    supervisions = [
        {"id": f"s{at}", "recording_id": f"r{at}", "duration": at + 2, "text": t} for at, t in enumerate(SAID)
    ]
    dataset = clean(
        write(tmp_path, {"recordings.jsonl": jsonl(*recordings), "supervisions.jsonl": jsonl(*supervisions)}),
        kind="table",
    )
    corpus = only(dataset)
    assert (said(corpus), corpus.lengths("frames").tolist()) == (SAID, [200, 300])
    assert corpus.meta["audio"].to_pylist() == ["0.wav", "1.wav"]


def test_a_fairseq_manifest_is_joined_to_its_labels(tmp_path):
    write(
        tmp_path,
        {
            "valid.tsv": "/corpus\na/1.flac\t32000\na/2.flac\t48000\n",
            "valid.wrd": "\n".join(SAID),
            "dict.ltr.txt": "A 1\n",
        },
    )
    for path in (tmp_path, tmp_path / "valid.tsv"):
        corpus = clean(path, kind="table")["dev"]
        assert (said(corpus), corpus.lengths("frames").tolist()) == (SAID, [199, 299])
    assert refusal(write(tmp_path, {"valid.wrd": "COME IN\n"})).code == "line-count-mismatch"


@pytest.mark.parametrize(
    ("name", "content"),
    [
        (
            "metadata.csv",
            'A-01|"Come in, sir|"Come in, sir\nA-02|It costs 2, no more.|It costs two, no more.\n',
        ),
        ("train_filelist.txt", 'wavs/a 1.wav|"Come in, sir\nwavs/a2.wav|It costs two, no more.\n'),
        ("list.txt", 'a1.wav|7|"Come in, sir\na2.wav|9|It costs two, no more.\n'),
        ("list.tsv", 'a1.flac\t"Come in, sir\na2.flac\tIt costs two, no more.\n'),
    ],
)
def test_a_list_of_transcripts_has_no_header(tmp_path, name, content):
    dataset = clean(write(tmp_path, {name: content}))
    assert (dataset.kind, texts(only(dataset))) == (
        "table",
        [('"Come in, sir',), ("It costs two, no more.",)],
    )
    assert len(only(clean(tmp_path, columns=content.split("\n")[0].replace("\t", "|").count("|") + 1))) == 2


def test_a_common_voice_release_has_only_its_splits(tmp_path):
    rows = {"train": "Come in.", "test": "We left.", "invalidated": "Come in.", "validated": "We left."}
    write(tmp_path, {f"{name}.tsv": f"{VOICE}k0\t{name}.mp3\t{said}\t2\n" for name, said in rows.items()})
    dataset = clean(tmp_path)
    assert (list(dataset), loaders.check(dataset).findings) == (["train", "test"], ())
    assert texts(only(skip(tmp_path, kind="table", files="invalidated.tsv"))) == [("Come in.",)]
    write(tmp_path, {"clip_durations.tsv": "clip\tduration[ms]\ntest.mp3\t1500\ntrain.mp3\t2340\n"})
    assert clean(tmp_path, kind="table")["train"].lengths("frames").tolist() == [234]


def test_aishell_3(tmp_path):
    content = "S1.wav\t你 ni3 好 hao3\nS2.wav\t银 yin2 行 mao2\nS3.wav\t哪儿 nar3 绿 lv4\n"
    write(
        tmp_path,
        {
            "train/content.txt": content,
            "train/label_train-set.txt": "S1|ni3 hao3|你好\n",
            "spk-info.txt": "S1\tB\n",
        },
    )
    dataset = clean(tmp_path)
    assert texts(dataset["train"]) == [("nihao", "你_好__"), ("yinmao", "银__行__"), ("narlv", "哪_儿绿_")]
    assert places(loaders.check(dataset).findings) == [("impossible-reading", "train/content.txt", 2)]


@pytest.mark.parametrize("size", [20, 1 << 20])
def test_baker(tmp_path, monkeypatch, size):
    monkeypatch.setattr(text, "CHUNK_BYTES", size)
    rows = [
        "000001\t今天#1很好#4。",
        "\tjin1 tian1 hen2 hao3",
        "000002\t丢了#4。",
        "000003\t“玩儿#3”，走#4！",
        "\twanr2 zou3",
    ]
    rows += ["000004\t好#4。", "\thao3"]
    dataset = skip(write(tmp_path, {"ProsodyLabeling/000001-000004.txt": "\r\n".join(rows) + "\r\n"}))
    corpus = only(dataset)
    assert [hanzi.replace("_", "") for _, hanzi in texts(corpus)] == ["今天很好。", "“玩儿”，走！", "好。"]
    assert (corpus.text(0, "pinyin"), corpus.origin.lines.tolist()) == ("jintianhenhao。", [1, 4, 6])
    assert (lines(dataset.findings, "malformed-row"), corpus.meta["id"][1].as_py()) == ([3], "000003")


@pytest.mark.parametrize("name", ["kaldi", "lhotse"])
def test_the_real_kaldi_and_lhotse_folders(real_data, name):
    corpus = only(clean(real_data / "speech" / name, kind="table"))
    assert (len(corpus), corpus.lengths("frames").sum() / 100) == (38, pytest.approx(299.01, abs=0.19))
    assert corpus.text(1, "text") == "A MAN SAID TO THE UNIVERSE SIR I EXIST"


def test_the_real_chat_files(real_data):
    alpaca = only(clean(real_data / "chat/alpaca.json", columns="instruction,input,output"))
    assert (len(alpaca), (alpaca.lengths("input") == 0).sum()) == (999, 587)
    assert len(only(skip(real_data / "chat/alpaca.json"))) == 999
    roles = only(clean(real_data / "chat/sharegpt.json", columns="conversations.from"))
    assert (len(roles), roles.lengths().sum()) == (300, 1914)


@pytest.mark.parametrize("name", ["translation", "speech", "pinyin", "lm", "."])
def test_the_real_folders_of_corpora_are_listed(real_data, name):
    error = refusal(real_data / name)
    assert error.choices["path"] == sorted(
        (path.name for path in (real_data / name).iterdir() if path.is_dir()), key=str
    )


def test_public_layouts_saved_again_by_a_spreadsheet(tmp_path):
    write(
        tmp_path, {"content.txt": '"S1.wav";"你 ni3 好 hao3"\n', "metadata.csv": "A-01;It is 2.;It is two.\n"}
    )
    assert texts(only(clean(tmp_path / "content.txt"))) == [("nihao", "你_好__")]
    assert texts(only(clean(tmp_path / "metadata.csv"))) == [("It is two.",)]


@pytest.mark.parametrize(
    "content", ["a.wav|yes|anna\nb.wav|no|bob\nc.wav|stop|anna\n", "My Audio/take 1.wav|Come in.|K AH M\n"]
)
def test_audio_with_two_texts_is_asked_about(tmp_path, content):
    assert refusal(write(tmp_path, {"train.txt": content})).code == "choose-columns"


def test_only_a_normalised_text_stands_for_the_transcript(tmp_path):
    write(tmp_path, {"metadata.csv": "u01|Come in now.|\nu02|We left early.|We left early.\n"})
    assert said(only(clean(tmp_path))) == ["Come in now.", "We left early."]
    write(tmp_path, {"metadata.csv": "u01|Come in now.|Anna Berg\nu02|We left early.|Bob Meyer\n"})
    assert refusal(tmp_path).question
