"""Shifts, findings and decisions, in Python, the terminal and the app."""

import json

import pytest

import loaders
from loaders.cli import main
from loaders.diff.decisions import save_carried
from tests.app.helpers import metrics, open_app, press, run, text
from tests.diff.helpers import OTHER, PAIRS, between, found, lines

A, B, C, D, E, F, G, H = PAIRS
FIXED = (D[0], "Wir strichen die Küche gelb.")


def opened(path):
    return loaders.load(path, on_error="skip")


@pytest.fixture
def reviewed(tmp_path):
    """An old delivery with five decisions, and a new one under another name."""
    old = lines(tmp_path / "old" / "march.tsv", PAIRS)
    loaders.decide(opened(old), "exclude", [("march.tsv", line) for line in (1, 2, 3)], "noisy")
    loaders.decide(opened(old), "correct", [("march.tsv", 4)], text={"target": FIXED[1]})
    loaders.decide(opened(old), "correct", [("march.tsv", 5)], text={"target": "Es schneite."})
    return old, lines(tmp_path / "new" / "april.tsv", [H, (C[0], "Keiner hob ab."), FIXED, E, F, G, A])


def test_lengths_and_tokens_shift(tmp_path):
    (shift,) = between(tmp_path, ["a b", "a c d"], ["a b", "e e a e f"], "train.txt").shifts
    # Each line ends in <eos>.
    assert (shift.old.mean, shift.new.mean, shift.old.longest, shift.new.longest) == (3.5, 4.5, 4, 6)
    assert (shift.old.own_tokens, shift.new.own_tokens) == ((("c", 1), ("d", 1)), (("e", 3), ("f", 1)))


def test_findings_are_new_fixed_or_gone_with_their_rows(tmp_path):
    old = [A, (B[0], B[0]), C, "broken", D, (E[0], E[0]), F]
    result = between(tmp_path, old, [(E[0], E[0]), A, B, C, D, F, A])
    loaders.decide(result.new, "accept", "duplicate")
    findings = loaders.diff(result.old, result.new.path).findings
    assert {name: [(f.code, f.line) for f in each] for name, each in vars(findings).items()} == {
        "new": [("duplicate", 7)],
        "fixed": [("untranslated", 2)],
        "removed": [("malformed-row", 4)],
        "kept": [("untranslated", 1)],
    }


def test_decisions_carry_over_are_built_in_or_lapse(reviewed):
    result = loaders.diff(*reviewed)
    made = result.decisions
    lines = [[o.old[1] for o in each] for each in (made.carried, made.built_in, made.lapsed)]
    assert (lines, sorted(d.line for d in made.unplaced)) == ([[1, 5], [2, 4], [3]], [3, 4])
    assert save_carried(result.old, result.new, made) == 4
    new = opened(reviewed[1])["april"]
    assert [new.text(row, "target") for row in (3, len(new) - 1)] == ["Es schneite.", G[1]]
    assert loaders.diff(*reviewed).decisions.unsaved == []


def test_a_clean_copy_shows_what_the_review_did(reviewed, tmp_path):
    old = opened(reviewed[0])
    loaders.export(old, tmp_path / "clean")
    result = loaders.diff(old, tmp_path / "clean")
    removed = [("removed", line, None) for line in (1, 2, 3)]
    assert found(result) == [*removed, ("changed", 4, 1), ("changed", 5, 2)]
    assert len(result.decisions.built_in) == 5


@pytest.mark.parametrize(("rows", "line"), [([A, B, C, B, D], 4), ([E, F, A, B, B, C, D], 4)])
def test_an_excluded_copy_that_is_gone_does_not_take_its_twin(tmp_path, rows, line):
    old = lines(tmp_path / "old" / "train.tsv", rows)
    loaders.decide(opened(old), "exclude", [("train.tsv", line)])
    made = loaders.diff(old, lines(tmp_path / "new" / "train.tsv", [E, F, A, B, C, D])).decisions
    assert (len(made.built_in), made.carried) == (1, [])


def test_the_command_prints_json_and_text(tmp_path, capsys):
    def command(*arguments):
        with pytest.raises(SystemExit) as stopped:
            main(["diff", *map(str, arguments)])
        return stopped.value.code, "".join(capsys.readouterr())

    old = lines(tmp_path / "old" / "train.tsv", [A, B, C, D, E])
    new = lines(tmp_path / "new" / "train.tsv", [B, C, FIXED, E, ("[red]Wipe \x1b[2J", "Weg damit.")])
    status, output = command(old, new, "--json", "--kind", "translation", "--set", "tokenizer=character")
    document = json.loads(output)
    train = document["splits"]["train"]
    assert (status, document["format"], document["shifts"][0]["old"]["longest"]) == (0, 1, len(D[0]) + 1)
    assert [[row["line"] for row in train[sort]] for sort in ("added", "removed", "changed")] == [
        [5],
        [1],
        [3],
    ]
    assert [row["text"]["target"] for row in (train["changed"][0]["old"], *train["changed"])] == [
        D[1],
        FIXED[1],
    ]
    output = command(old, new)[1]
    assert "+ source: [red]Wipe ⟨U+001B⟩[2J" in output
    assert output.endswith("1 row changed, 1 added and 1 removed. 3 rows are the same.\n")
    assert command(old, tmp_path / "nothing")[0] == 2


def test_the_page_compares_swaps_and_carries_over(reviewed):
    app = open_app("changes", data=reviewed[1])
    assert "Choose a delivery to compare with" in text(app)
    for label in ("Up", "old", "` march.tsv `"):
        press(app, label)
    assert app.query_params["other"] in (str(reviewed[0]), [str(reviewed[0])])
    assert metrics(app) == {"Changed": "2", "Added": "0", "Removed": "1", "Moved": "0", "Unchanged": "5"}
    assert "<ins>Keiner hob ab</ins>." in "".join(each.proto.body for each in app.get("html"))
    assert "2 carry over, 2 are built in, and 1 no longer applies" in text(app)
    press(app, "Save 4 decisions in the new delivery's review")
    press(app, "Undo")
    assert not opened(reviewed[1]).decisions
    press(app, "Save 4 decisions in the new delivery's review")
    assert opened(reviewed[1])["april"].ledger.excluded == 1
    assert "The new review has it already." in text(app)
    press(app, "Swap old and new")
    assert (metrics(app)["Added"], metrics(app)["Removed"]) == ("1", "0")


def test_the_page_keeps_text_as_text_and_stays_in_the_data_root(tmp_path, monkeypatch):
    monkeypatch.setenv("BATCHLENS_DATA_ROOT", str(tmp_path / "root"))
    lines(tmp_path / "root" / "old.tsv", PAIRS)
    lines(tmp_path / "root" / "new.tsv", [*PAIRS, ("<img src=x> here", OTHER[1])])
    lines(tmp_path / "outside.tsv", [OTHER, *PAIRS])
    app = open_app("changes", data="new.tsv", other="old.tsv")
    assert "<img src=x> here" in text(app)
    assert not any("<img" in each.proto.body for each in app.get("html"))
    run(app.main.text_input[0].set_value("../outside.tsv"))
    assert "outside the data folder" in text(app)
    assert not metrics(app)
