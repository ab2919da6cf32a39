"""Leaks, corrections and acceptances, from Python and the command; and what is reported of them."""

import csv
import io
import json
import re
from dataclasses import replace

import pytest

import loaders
from loaders.checks.summary import figures
from loaders.cli import main
from loaders.recipe import Recipe
from loaders.report.as_csv import findings_csv
from loaders.report.as_html import report_html
from tests.corpora.helpers import lines, only, skip, texts, write

ROWS = {
    "cat": "The cat sleeps on the mat.\tDie Katze schläft auf der Matte.",
    "dog": "My dog barks at night.\tMein Hund bellt in der Nacht.",
    "rain": "It rains all day long.\tEs regnet den ganzen Tag.",
    "book": "She reads a good book.\tSie liest ein gutes Buch.",
    "garbled": "The door is green.\tDie TÃ¼r ist grÃ¼n.",
    "copied": "Nobody translated this one.\tNobody translated this one.",
    "broken": "a row that lost its other side",
}


def deliver(folder, **splits):
    return write(
        folder, {f"{s}.tsv": "".join(ROWS[n] + "\n" for n in names.split()) for s, names in splits.items()}
    )


@pytest.fixture
def command(capsys):
    def run(*arguments):
        with pytest.raises(SystemExit) as ended:
            main(list(map(str, arguments)))
        printed = capsys.readouterr()
        return ended.value.code, printed.out + printed.err

    return run


def kept(folder):
    return {split: corpus.origin.lines.tolist() for split, corpus in skip(folder).items()}


@pytest.mark.parametrize(
    ("flags", "left"),
    [([], {"train": [2], "test": [1, 2]}), (["--leaks", "later"], {"train": [1, 2, 3], "test": [1]})],
)
def test_a_leak_loses_every_training_copy_unless_told_otherwise(tmp_path, command, flags, left):
    deliver(tmp_path, train="cat dog cat", test="rain cat")
    status, printed = command("review", tmp_path, "--exclude", "split-overlap", *flags)
    assert (status, kept(tmp_path)) == (0, left)
    assert ("Excluded 1 row" if flags else "Excluded 2 rows") in printed
    assert not lines(loaders.check(skip(tmp_path)).findings, "split-overlap")


def test_the_command_corrects_excludes_accepts_and_undoes(tmp_path, command):
    deliver(tmp_path, train="cat garbled copied broken dog dog")
    steps = ["--correct", "mojibake", "--exclude", "duplicate", "--exclude", "train.tsv:4"]
    steps += ["--accept", "train.tsv:3", "--note", "Seen"]
    assert "every finding is settled" in command("review", tmp_path, *steps)[1]
    assert [target for _, target in texts(only(loaders.load(tmp_path)))][1] == "Die Tür ist grün."
    assert {d.note for d, _ in skip(tmp_path).decisions} == {"Seen"}
    assert (
        "Corrected 1 row"
        in command("review", tmp_path, "--correct", "train.tsv:1", "--text", "target=a=b")[1]
    )
    assert texts(only(skip(tmp_path)))[0][1] == "a=b"
    command("review", tmp_path, "--undo", "mojibake", "--undo", "train.tsv:1")
    assert not skip(tmp_path).corrections


@pytest.mark.parametrize(
    ("flags", "words"),
    [
        (["--exclude", "duplicat"], "The codes are"),
        (["--exclude", "train.tsv:9"], "train.tsv:9: There is no row here"),
        (["--correct", "mojibake", "--text", "target=a"], "just one --correct FILE:LINE"),
        (["--correct", "train.tsv:1", "--text", "goal=a"], "goal"),
    ],
)
def test_the_command_refuses_what_it_cannot_do_and_saves_nothing(tmp_path, command, flags, words):
    status, printed = command("review", deliver(tmp_path, train="cat dog"), *flags)
    assert (status, words in printed, skip(tmp_path).review) == (2, True, None)


def test_a_correction_follows_its_row_moves_no_id_and_reaches_a_recipe(tmp_path):
    before = only(skip(deliver(tmp_path, train="cat garbled dog"))).fields["target"].vocab.tokens
    (finding,) = loaders.check(skip(tmp_path)).findings
    assert (finding.suggested, loaders.decide(skip(tmp_path), "correct", finding)) == ("Die Tür ist grün.", 1)
    dataset = skip(tmp_path)
    tokens = only(dataset).fields["target"].vocab.tokens
    assert (tokens[: len(before)], set(tokens[len(before) :])) == (before, {"Tür", "grün."})
    Recipe.of(dataset, loaders.Batching(batch_size=3)).save(tmp_path / "recipe.toml")
    assert loaders.Loader.from_recipe(tmp_path / "recipe.toml").corpus.text(1, "target") == finding.suggested
    assert only(skip(deliver(tmp_path, train="dog cat garbled"))).text(2, "target") == finding.suggested
    with pytest.warns(UserWarning, match="Nothing was corrected"):
        skip(deliver(tmp_path, train="dog cat"))


def test_a_later_correction_keeps_the_ids_of_an_earlier_one(tmp_path):
    deliver(tmp_path, train="cat dog")
    for line, text in ((2, "Zebra"), (1, "Affe Affe")):
        loaders.decide(skip(tmp_path), "correct", [("train.tsv", line)], text={"target": text})
    assert only(skip(tmp_path)).fields["target"].vocab.tokens[-3:] == ("UNK", "Zebra", "Affe")


def test_a_rejected_row_is_corrected_whole_and_then_by_its_cells(tmp_path):
    place, folder = [("train.tsv", 2)], deliver(tmp_path, train="cat broken dog")
    loaders.decide(skip(folder), "correct", place, "Found it", {"": "a row\teine Zeile"})
    loaders.decide(loaders.load(folder), "correct", place, text={"source": "one row"})
    dataset = loaders.load(folder)
    assert (texts(only(dataset))[1], [d.note for d, _ in dataset.decisions]) == (
        ("one row", "eine Zeile"),
        ["Found it"],
    )
    loaders.decide(dataset, "exclude", place)
    assert kept(folder) == {"train": [1, 3]}


def test_giving_a_row_its_own_text_back_removes_the_correction(tmp_path):
    for text in ("Anders.", ROWS["cat"].split("\t")[1]):
        assert (
            loaders.decide(
                skip(deliver(tmp_path, train="cat dog")), "correct", [("train.tsv", 1)], text={"target": text}
            )
            == 1
        )
    assert not skip(tmp_path).decisions


def test_a_correction_never_overwrites_one_that_was_not_seen(tmp_path):
    dataset = skip(deliver(tmp_path, train="cat dog"))
    loaders.decide(dataset, "correct", [("train.tsv", 1)], text={"target": "Eins."})
    with pytest.raises(loaders.DataError, match="corrected since"):
        loaders.decide(dataset, "correct", [("train.tsv", 1)], text={"source": "One."})


def test_accepting_one_of_a_row_s_readings_leaves_the_others_open(tmp_path):
    write(
        tmp_path,
        {"p.tsv": "a\two3 man5 jin1 tian1 qiu4 shang1 dian4 mai3 ting2 guo3 chi1\t我们今天去商店买苹果吃\n"},
    )
    first, *others = loaders.check(skip(tmp_path)).findings
    assert len(others) == 2
    loaders.decide(skip(tmp_path), "accept", first)
    assert list(loaders.check(skip(tmp_path)).findings) == others
    loaders.decide(skip(tmp_path), "accept", others[1])
    loaders.decide(skip(tmp_path), "correct", replace(others[0], suggested="qu4"))
    result = loaders.check(skip(tmp_path))
    assert (result.findings, len(result.accepted)) == ((), 2)


def test_excluding_every_row_leaves_an_empty_split(tmp_path, command):
    loaders.decide(skip(deliver(tmp_path, train="cat")), "exclude", [("train.tsv", 1)])
    status, printed = command("check", tmp_path)
    assert (status, "empty-split" in printed) == (1, True)


def test_the_report_and_the_csv_have_the_page_s_figures_and_every_row_with_its_note(tmp_path):
    deliver(tmp_path, train="cat dog copied garbled broken", test="rain cat")
    for action, code in map(
        str.split,
        ("exclude split-overlap", "exclude malformed-row", "accept untranslated", "correct mojibake"),
    ):
        loaders.decide(skip(tmp_path), action, code, f"Why {code}")
    result = loaders.check(skip(tmp_path))
    assert list(figures(result).values()) == [0, 0, 1, 2, 1, 5]
    report = report_html(result, loaders.Batching(batch_size=2))
    assert re.findall('class="number">([0-9]+)</td>', report)[:6] == list("001215")
    assert re.search("train.tsv:1</td>.{0,40}The cat sleeps[^<]*</td><td>Why split-overlap", report)
    rows = csv.DictReader(io.StringIO(findings_csv(result).decode("utf-8-sig")))
    assert sorted((row["line"], row["decision"], row["note"]) for row in rows) == [
        ("1", "excluded", "Why split-overlap"),
        ("3", "accepted", "Why untranslated"),
        ("4", "corrected", "Why mojibake"),
        ("5", "excluded", "Why malformed-row"),
    ]


@pytest.mark.parametrize(
    ("old", "new", "fixed", "removed"),
    [
        ("cat copied dog", "cat dog", [], [2]),
        ("cat copied dog", "cat rain dog", [2], []),
        ("cat copied dog", "book cat dog", [], [2]),
        ("cat copied dog book", "cat rain dog", [2], []),
        ("cat dog broken", "cat dog", [], [3]),
        ("broken cat dog", "rain cat dog", [1], []),
        ("cat dog cat book", "cat dog book", [], [3]),
        ("cat copied garbled dog", "cat dog", [], [2, 3]),
        ("cat copied dog garbled", "cat rain dog", [2], [4]),
    ],
)
def test_the_baseline_tells_a_deleted_row_from_a_fixed_one(tmp_path, command, old, new, fixed, removed):
    data = tmp_path / "data"
    (tmp_path / "old.json").write_text(command("check", deliver(data, train=old), "--json")[1])
    now = json.loads(
        command("check", deliver(data, train=new), "--json", "--baseline", tmp_path / "old.json")[1]
    )
    assert [[entry["line"] for entry in now[key]] for key in ("new", "fixed", "removed")] == [
        [],
        fixed,
        removed,
    ]


def test_a_row_that_is_rewritten_whole_shows_as_changed_in_its_clean_copy(tmp_path):
    data = deliver(tmp_path / "data", train="cat dog rain")
    loaders.decide(skip(data), "correct", [("train.tsv", 2)], text={"source": "Yes.", "target": "Ja."})
    loaders.export(skip(data), tmp_path / "copy")
    result = loaders.diff(data, tmp_path / "copy")
    assert (result.counts["changed"], result.counts["added"], len(result.decisions.built_in)) == (1, 0, 1)
