import re
from pathlib import Path

import pytest

import loaders
from loaders.demo import DEMOS, demo_path
from tests.prepare.helpers import contents

MANUAL = Path(__file__).resolve().parents[2] / "docs/demos.md"


@pytest.mark.parametrize("kind", DEMOS)
def test_check_finds_the_faults_that_the_manual_lists_and_no_others(kind):
    rows = re.findall(
        rf"^\| {kind} \| `(\S+)` \| ([0-9, ]+) \| `(\S+)` \|", MANUAL.read_text("utf-8"), re.MULTILINE
    )
    listed = {(file, int(line), code) for file, lines, code in rows for line in lines.split(",")}
    dataset = loaders.load(demo_path(kind), on_error="skip")
    assert dataset.kind == kind
    assert len(listed) >= 3
    assert {(f.file, f.line, f.code) for f in loaders.check(dataset).findings} == listed
    assert sum(map(len, dataset.values())) >= {"speech": 100, "preference": 30}.get(kind, 250)


@pytest.mark.parametrize("kind", ["translation", "lm"])
def test_two_demos_load_with_no_options(kind):
    assert list(loaders.load(f"demo:{kind}")) == ["train", "dev", "test"]


def test_the_demos_fit_in_three_megabytes():
    assert sum(len(data) for kind in DEMOS for data in contents(demo_path(kind)).values()) <= 3_000_000


def test_every_audio_path_of_the_speech_demo_leads_to_a_file():
    dataset = loaders.load("demo:speech", on_error="skip")
    paths = {dataset.root / path for c in dataset.values() for path in c.meta["audio"].to_pylist() if path}
    assert paths == set(demo_path("speech").glob("*/audio/*.flac")) != set()


def test_an_unknown_demo_lists_the_others():
    with pytest.raises(ValueError, match="translation, speech, pinyin, kbqa, lm"):
        demo_path("images")
