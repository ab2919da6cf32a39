"""No copy is made while any cell holds a text that was replaced by hand."""

import random
import shlex

import pandas as pd
import pyarrow as pa
import pytest

import loaders
from loaders.review import substrings
from tests.cli.running import run
from tests.corpora.helpers import places, skip, write
from tests.corpora.models import jsonl

pytestmark = pytest.mark.filterwarnings("ignore:.*the review")

SECRET = "Write to ada@example.org about the garden."
REDACTED = "Write to [address] about the garden."
OTHER = "The river runs under an old bridge."


def deliver(folder, *rows, suffix="jsonl"):
    if suffix == "jsonl":
        return write(folder, {"train.jsonl": jsonl(*rows)})
    folder.mkdir(exist_ok=True)
    getattr(pd.DataFrame(rows), f"to_{suffix}")(folder / f"train.{suffix}", index=False)
    return folder


def opened(folder):
    return skip(folder, columns="text")


def redact(folder, new=REDACTED, suffix="jsonl"):
    loaders.decide(
        opened(folder), "correct", [(f"train.{suffix}", 1 + (suffix == "csv"))], text={"text": new}
    )
    return folder


def refusal(folder, out):
    with pytest.raises(loaders.DataError) as raised:
        loaders.export(opened(folder), out)
    assert (raised.value.code, out.exists()) == ("uncorrected-copy", False)
    return raised.value


def copied(folder, out):
    return b"".join(file.read_bytes() for file in loaders.export(opened(folder), out).folder.glob("train.*"))


@pytest.mark.parametrize("suffix", ["jsonl", "csv", "parquet"])
def test_a_new_column_that_copies_the_old_text_is_refused_until_it_is_corrected(tmp_path, suffix):
    data = redact(deliver(tmp_path / "in", {"text": SECRET}, {"text": OTHER}, suffix=suffix), suffix=suffix)
    deliver(data, {"text": OTHER, "raw": OTHER}, {"text": SECRET, "raw": SECRET}, suffix=suffix)
    error = refusal(data, tmp_path / "out")
    assert (error.file, error.line) == (f"train.{suffix}", 2 + (suffix == "csv"))
    assert 'in "raw", a text that the review replaces in this row' in str(error)
    loaders.decide(opened(data), "correct", [(error.file, error.line)], text={"raw": REDACTED})
    assert b"ada@" not in copied(data, tmp_path / "out")


@pytest.mark.parametrize(
    ("more", "twin"),
    [
        ({"html": f"<p>{SECRET}</p>"}, {}),
        ({"tokens": SECRET.upper().split()}, {}),
        ({"about": {"sender": "ada@example.org"}}, {}),
        ({"history": [{"say": "Hello."}, {"say": SECRET}]}, {}),
        ({}, {"text": SECRET}),
        ({}, {"text": f"She said: {SECRET.replace(' ', '  ')} And left."}),
        ({}, {"reply_to": SECRET}),
    ],
)
def test_the_command_in_the_refusal_gives_a_copy_without_the_text(tmp_path, more, twin):
    rows = [{"text": SECRET, **more}, {"text": "Nobody came.", **twin}, {"text": OTHER}]
    data = redact(deliver(tmp_path / "in", *({"id": f"u{n}", **row} for n, row in enumerate(rows))))
    error = refusal(data, tmp_path / "out")
    assert (error.line, loaders.check(opened(data)).verdict) == (2 if twin else 1, "errors")
    assert run(*shlex.split(str(error).split("batchlens ")[1].partition(" If the text")[0]))[0] == 0
    copy = copied(data, tmp_path / "out").lower()
    assert (b"ada@" in copy, copy.count(b"\n")) == (False, 2)


def test_a_short_text_is_sought_in_its_own_row_and_an_acceptance_covers_no_later_column(tmp_path):
    data = redact(
        deliver(tmp_path / "in", {"text": "Ada King", "by": "Ada King"}, {"text": "Ada King", "by": "x"})
    )
    assert refusal(data, tmp_path / "out").line == 1
    assert loaders.decide(opened(data), "accept", "uncorrected-copy") == 1
    assert copied(data, tmp_path / "out").count(b"Ada King") == 2
    deliver(data, {"text": "Ada King", "by": "Ada King", "raw": "ada king"}, {"text": "Ada King", "by": "x"})
    assert '"raw"' in str(refusal(data, tmp_path / "again"))


@pytest.mark.parametrize(
    ("old", "new"),
    [
        (OTHER[:-1], OTHER),
        (OTHER, f"{OTHER} It is wide."),
        ("The cafÃ© is by the river.", "The café is by the river."),
    ],
)
def test_a_correction_that_takes_nothing_out_is_no_redaction(tmp_path, old, new):
    data = redact(deliver(tmp_path / "in", {"text": old, "raw": old}, {"text": old, "raw": "x"}), new)
    assert copied(data, tmp_path / "out").count(b"\n") == 2


@pytest.mark.parametrize(
    ("new", "found"),
    [
        ("Frag Ada, wie es draußen aussieht.", []),
        (REDACTED, [("train.en", 1)]),
        ("[entfernt]", [("train.en", 1)]),
    ],
)
def test_an_untranslated_side_may_be_translated_but_not_redacted_alone(tmp_path, new, found):
    write(tmp_path, {"train.en": f"{SECRET}\nGood day.\n", "train.de": f"{SECRET}\nGuten Tag.\n"})
    sides = {"source": "en", "target": "de"}
    loaders.decide(skip(tmp_path, **sides), "correct", [("train.en", 1)], text={"target": new})
    findings = loaders.check(skip(tmp_path, **sides)).findings
    assert [each[-2:] for each in places(findings, "uncorrected-copy")] == found


def test_the_search_misses_no_cell_that_python_finds(monkeypatch):
    monkeypatch.setattr(substrings, "_BLOCK_BYTES", 200)
    rng = random.Random(0)
    cells = ["".join(rng.choices("abcdé猫 ", k=rng.choice([0, 3, 40, 300]))) for _ in range(400)]
    texts = [cell[rng.choice([0, 9]) :][: rng.randint(20, 60)] for cell in cells[::5] if len(cell) > 3]
    found = substrings.Substrings(texts).may_be_in(pa.array(["", *cells, None]).slice(1))
    assert found.tolist() == [*(any(text in cell for text in texts) for cell in cells), False]


def test_a_longer_number_in_another_row_is_no_copy(tmp_path):
    rows = [{"id": n, "text": f"The key is under the mat of room {n}"} for n in (1, 12)]
    folder = redact(deliver(tmp_path / "data", *rows), "The key is [hidden]")
    assert b"room 12" in copied(folder, tmp_path / "copy")
