"""Preparing reviewed files gives what preparing files that were mended by hand gives."""

import json
import shutil

import pytest

import loaders
from loaders.cli import main
from loaders.demo import demo_path
from loaders.prepare import raw
from tests.diff.helpers import PAIRS, lines

EXCLUDED = "excluded by the review"


def written(account):
    return {name: (account.folder / name).read_bytes() for name in account.files}


def review(path, excluded, corrected, text, **options):
    dataset = loaders.load(path, on_error="skip", **options)
    file = next(iter(dataset.values())).place(0)[0]
    loaders.decide(dataset, "exclude", [(file, excluded)])
    loaders.decide(dataset, "correct", [(file, corrected)], text=text)


def parallel(folder, pairs):
    return [
        lines(folder / f"train.{side}", [pair[at] for pair in pairs]) for at, side in enumerate(("en", "de"))
    ]


@pytest.mark.parametrize(("first", "side"), [("en", "target"), ("de", "source")])
def test_translation_obeys_a_review_made_in_either_direction(tmp_path, monkeypatch, first, side):
    monkeypatch.setattr(raw, "CHUNK_BYTES", 64)
    options = {"vocab_type": "token", "source_vocab_size": 99, "num_shards": 1}
    files = parallel(tmp_path / "raw", PAIRS)
    before = written(loaders.prepare.translation(*files, tmp_path / "before", **options))
    review(tmp_path / "raw", 8, 5, {side: "Es schneite."}, source=first)
    mended = parallel(tmp_path / "mended", [*PAIRS[:4], (PAIRS[4][0], "Es schneite."), *PAIRS[5:7]])

    account = loaders.prepare.translation(*files, tmp_path / "out", **options)
    assert written(account) == written(loaders.prepare.translation(*mended, tmp_path / "same", **options))
    assert (account.rows_in, account.left_out, account.corrected) == (8, {EXCLUDED: 1}, 1)
    assert [str(place) for place in account.places] == ["train.en:8"]
    assert written(loaders.prepare.translation(*files, tmp_path / "no", review=False, **options)) == before


def test_the_review_of_another_pair_is_not_this_ones(tmp_path):
    english, _ = parallel(tmp_path, PAIRS)
    review(tmp_path, 1, 2, {"source": "Other words."})
    french = lines(tmp_path / "train.fr", [f"Phrase {at}" for at in range(8)])
    account = loaders.prepare.translation(english, french, tmp_path / "out", vocab_type="token", num_shards=1)
    assert (account.rows_out, account.corrected) == (8, 0)


def test_lm_follows_moved_rows_and_warns_of_a_lost_one(tmp_path):
    texts = [pair[0] for pair in PAIRS]
    for folder in ("raw", "mended"):
        lines(tmp_path / folder / "test.txt", texts[6:])
    lines(tmp_path / "raw" / "train.txt", texts[:6])
    review(tmp_path / "raw", 2, 3, {"text": "Somebody answered."})
    loaders.decide(loaders.load(tmp_path / "raw"), "exclude", [("train.txt", 1)])
    lines(tmp_path / "raw" / "train.txt", texts[5:0:-1])
    lines(tmp_path / "mended" / "train.txt", [*texts[5:2:-1], "Somebody answered."])
    with pytest.warns(UserWarning, match="once at train.txt:1, but that row was not found"):
        account = loaders.prepare.lm(tmp_path / "raw", tmp_path / "out")
    assert written(account) == written(loaders.prepare.lm(tmp_path / "mended", tmp_path / "same"))
    assert account.left_out == {EXCLUDED: 1}


@pytest.mark.parametrize("with_ids", [False, True])
def test_pinyin_keeps_the_ids_of_the_other_rows(tmp_path, with_ids):
    texts = ["我们去银行。", "这是一只猫。", "今天下雨了。", "他很高兴。"]
    source = lines(tmp_path / "zh.txt", [f"{at}\t" * with_ids + text for at, text in enumerate(texts, 1)])
    options = {"kind": "table", "header": False, "columns": "2"} if with_ids else {}
    review(source, 2, 3, {"2" if with_ids else "text": "明天下雪。"}, **options)
    rows = written(loaders.prepare.pinyin(source, tmp_path / "out"))["zh.tsv"].decode().replace("_", "")
    expected = [["1", texts[0]], ["3", "明天下雪。"], ["4", texts[3]]]
    assert [row.split("\t")[::2] for row in rows.splitlines()] == expected


def test_speech_obeys_the_review_of_a_chapter(tmp_path):
    chapter = tmp_path / "raw" / "dev" / "108" / "1"
    shutil.copytree(demo_path("speech") / "dev" / "audio", chapter)
    ids = sorted(file.stem for file in chapter.iterdir())
    lines(
        chapter / "108-1.trans.txt",
        [f"{each} {text}" for each, text in zip(ids, ("WE GO", "IT RAINS", "SOME WORDS"), strict=True)],
    )
    review(chapter / "108-1.trans.txt", 1, 2, {"text": "OTHER WORDS"})
    account = loaders.prepare.speech(tmp_path / "raw", tmp_path / "out")
    dev = loaders.load(account.folder)["dev"]
    said = {name: dev.text(row, "labels") for row, name in enumerate(dev.meta["id"].to_pylist())}
    assert (said, account.left_out) == ({ids[1]: "OTHER WORDS", ids[2]: "SOME WORDS"}, {EXCLUDED: 1})


def test_the_command_takes_another_review_or_none(tmp_path, capsys):
    source = lines(tmp_path / "raw" / "train.txt", [pair[0] for pair in PAIRS])
    review(source, 1, 2, {"text": "Other words."})
    elsewhere = shutil.move(source.with_name("batchlens-review.toml"), tmp_path / "mine.toml")

    def account(*flags):
        with pytest.raises(SystemExit):
            main(["prepare", "lm", str(source), "-o", str(tmp_path / "out"), "--json", *map(str, flags)])
        document = json.loads(capsys.readouterr().out)
        return document["splits"]["train"]["out"], document.get("corrected")

    assert (account(), account("--review", elsewhere)) == ((8, None), (7, 1))
    shutil.move(elsewhere, source.with_name("batchlens-review.toml"))
    assert (account(), account("--no-review")) == ((7, 1), (8, None))
