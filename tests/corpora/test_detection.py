import pytest

import loaders
from loaders.demo import DEMOS
from tests.corpora.helpers import refusal, skip, write


@pytest.mark.parametrize("kind", DEMOS)
def test_each_demo_is_detected(kind):
    assert skip(f"demo:{kind}").kind == kind


def test_two_corpora_in_one_folder_are_both_offered(tmp_path):
    write(tmp_path, {"a.txt": "some prose\n", "b.jsonl": '{"text": "x"}\n'})
    assert refusal(tmp_path).choices == {"files": ["b.jsonl", "a.txt"]}
    assert refusal(tmp_path, kind="lm").choices == {"files": ["b.jsonl", "a.txt"]}
    assert "Not read: b.jsonl." in loaders.load(tmp_path, files="a.txt").notes


@pytest.mark.parametrize(
    ("files", "options", "message"),
    [
        ({}, {}, "no data files"),
        ({"x/y/a.txt": "a\n", "z/w/b.txt": "b\n"}, {}, "It holds x/y and z/w"),
        ({"train.article": "a b\n", "train.title": "a\n"}, {}, "which is the source"),
        ({"dev/1/2/a.flac": b"fLaC"}, {}, "no transcripts were found"),
        ({"a.txt": "a\n"}, {"kind": "poetry"}, "The kinds are"),
        ({"a.txt": "a\n"}, {"min_lenght": 3}, "lm kind has no option 'min_lenght'"),
        ({"a.txt": "a\n"}, {"kind": "lm", "min_length": "many"}, "must be a whole number"),
        ({"a.txt": "a\n"}, {"vocab": "absent.txt"}, "no such vocabulary"),
        ({"a.txt": "a\n"}, {"on_error": "ignore"}, "'raise' or 'skip'"),
    ],
)
def test_what_cannot_be_opened_says_why(tmp_path, files, options, message):
    with pytest.raises(ValueError, match=message):
        loaders.load(write(tmp_path, files), **options)


def test_an_option_that_several_kinds_share_does_not_change_the_kind(tmp_path):
    assert loaders.load(write(tmp_path, {"a.txt": "a b\n"}), min_length=2, encoding="utf-8").kind == "lm"


@pytest.mark.parametrize("route", ["path", "link", "vocab link", "option", "review"])
def test_within_confines_every_file(tmp_path, route):
    write(
        tmp_path,
        {"root/in/train.txt": "a\n", "out/train.txt": "a\t0\n<eos>\t1\n", "out/r.toml": "format = 1"},
    )
    path, options, outside = tmp_path / "root/in", {}, tmp_path / "out/train.txt"
    assert len(loaders.load(path, within=tmp_path / "root")) == 1
    if route == "path":
        path = path / "../../out"
    elif route.endswith("link"):
        (path / ("test.txt" if route == "link" else "token2id.txt")).symlink_to(outside)
    else:
        options = {"vocab": outside} if route == "option" else {"review": outside.with_name("r.toml")}
    with pytest.raises(loaders.DataError) as raised:
        loaders.load(path, within=tmp_path / "root", **options)
    assert raised.value.code == "outside-data-folder"
