"""What becomes of decisions when the data is delivered again."""

import datetime
import json
import pickle
import shutil
from multiprocessing.reduction import ForkingPickler
from pathlib import Path

import pandas as pd
import pytest

import loaders
from loaders.io import store, text
from loaders.io.cache_folder import cache_folder
from loaders.recipe import Recipe
from loaders.review.places import NAME
from tests.cli.running import run
from tests.corpora.helpers import only, places, skip, texts, write
from tests.corpora.models import jsonl

pytestmark = pytest.mark.filterwarnings("ignore:.*The review")

SECRET = "Write to ada@example.org about the garden."
REDACTED = "Write to [address] about the garden."
OTHERS = [
    "The river runs under an old bridge.",
    "Nobody came on Sunday morning.",
    "Light falls on small stones.",
]
FORMATS = Path(__file__).parents[1] / "formats"


def rows(*bodies, **more):
    return jsonl(*({"text": body, **more} for body in bodies))


def served(path, **options):
    return [row[0] for row in texts(only(loaders.load(path, **options)))]


def decide(path, action, line, new=None, file="train.jsonl", **options):
    changes = new if isinstance(new, dict | None) else {"text": new}
    return loaders.decide(skip(path, **options), action, [(file, line)], text=changes)


@pytest.fixture
def redacted(tmp_path):
    data = write(tmp_path / "data", {"train.jsonl": rows(OTHERS[0], SECRET, *OTHERS[1:], score=1)})
    decide(data, "correct", 2, REDACTED)
    return data


def test_of_two_equal_rows_one_excluded_and_one_redacted_shards_give_the_redacted_text_once(tmp_path):
    write(tmp_path, {"train.jsonl": rows(SECRET, OTHERS[0], SECRET)})
    decide(tmp_path, "exclude", 1)
    decide(tmp_path, "correct", 3, REDACTED)
    (tmp_path / "train.jsonl").unlink()
    write(tmp_path, {"train-00000.jsonl": rows(SECRET, OTHERS[0]), "train-00001.jsonl": rows(SECRET)})
    assert served(tmp_path) == [OTHERS[0], REDACTED]
    assert served(write(tmp_path, {"train-00000.jsonl": rows(OTHERS[0])})) == [OTHERS[0], REDACTED]


def test_a_further_copy_of_a_corrected_row_is_corrected_too_whatever_its_other_columns(redacted):
    with (redacted / "train.jsonl").open("a") as file:
        file.write(rows(SECRET, score=1) + rows(SECRET, score=7))
    assert served(redacted) == [OTHERS[0], REDACTED, *OTHERS[1:], REDACTED, REDACTED]


def test_a_row_that_is_only_spaced_otherwise_is_not_taken_for_a_further_copy(tmp_path):
    twins = [SECRET, SECRET.replace(" ", "  ")]
    decide(write(tmp_path, {"train.jsonl": rows(*twins)}), "exclude", 2, tokenizer="character")
    write(tmp_path, {"train.jsonl": rows(OTHERS[0], *twins)})
    assert served(tmp_path, tokenizer="character") == [OTHERS[0], SECRET]


@pytest.mark.parametrize(
    "row",
    [
        f'{{ "score" : 1,   "text" : "{SECRET}" }}\n',
        rows(SECRET, score=5, licence="MIT"),
        rows(SECRET.replace(" to ", "  to\t"), score=1),
    ],
)
def test_a_correction_outlives_spacing_key_order_and_other_columns(redacted, row):
    write(redacted, {"train.jsonl": row + rows(*OTHERS, score=1)})
    assert served(redacted) == [REDACTED, *OTHERS]


def test_a_correction_follows_columns_that_get_names_and_sides_that_are_turned(tmp_path):
    write(tmp_path, {"train.tsv": "A cat sleeps.\tEin Katz schläft.\nA dog runs.\tEin Hund rennt.\n"})
    decide(tmp_path, "correct", 1, {"target": "Eine Katze schläft."}, "train.tsv")
    (tmp_path / "train.tsv").unlink()
    write(
        tmp_path,
        {"train.en": "A dog runs.\nA cat sleeps.\n", "train.de": "Ein Hund rennt.\nEin Katz schläft.\n"},
    )
    assert texts(only(loaders.load(tmp_path, source="en", target="de")))[1][1] == "Eine Katze schläft."
    decide(tmp_path, "correct", 1, {"source": "A dog is running."}, "train.en", source="en", target="de")
    loaders.decide(skip(tmp_path, source="en", target="de"), "undo", [("train.en", 2)])
    assert texts(only(loaders.load(tmp_path, source="de", target="en")))[0] == (
        "Ein Hund rennt.",
        "A dog is running.",
    )


@pytest.mark.parametrize("name", [str, "u{:03}".format])
def test_an_excluded_row_keeps_its_id_and_gains_a_full_stop_but_not_the_row_that_is_given_its_id(
    tmp_path, name
):
    def deliver(*bodies):
        return write(
            tmp_path, {"train.jsonl": jsonl(*({"id": name(n), "text": b} for n, b in enumerate(bodies)))}
        )

    decide(deliver(OTHERS[0], SECRET, *OTHERS[1:]), "exclude", 2)
    assert served(deliver(OTHERS[0], f"{SECRET}.", *OTHERS[1:])) == OTHERS
    rewritten = deliver(OTHERS[0], "Quite another text.", *OTHERS[1:])
    if name is str:
        with pytest.raises(loaders.DataError, match="in another form"):
            loaders.load(rewritten)
    else:
        assert served(rewritten) == OTHERS
    loaders.decide(skip(deliver(*OTHERS)), "accept", "stale-review")
    assert served(tmp_path) == OTHERS
    assert served(deliver(SECRET, *OTHERS)) == OTHERS


def test_a_corrected_row_that_keeps_its_id_but_is_rewritten_and_moved_stops(tmp_path):
    own = [{"id": name, "text": body} for name, body in zip("abcd", [SECRET, *OTHERS], strict=True)]
    decide(write(tmp_path, {"train.jsonl": jsonl(*own)}), "correct", 1, REDACTED)
    write(tmp_path, {"train.jsonl": jsonl(*own[1:], {"id": "a", "text": "Ada is ada@example.org"})})
    with pytest.raises(loaders.DataError, match=r"train.jsonl:4: .* in another form"):
        loaders.load(tmp_path)


@pytest.mark.parametrize(
    ("old", "new"), [("train", "delivery2"), ("test", "part-00000"), ("march", "train"), ("march", "april")]
)
def test_decisions_hold_when_their_split_is_renamed(tmp_path, old, new):
    data = write(tmp_path / "data", {f"{old}.jsonl": rows(SECRET, *OTHERS)})
    decide(data, "correct", 1, REDACTED, f"{old}.jsonl")
    decide(data, "exclude", 2, file=f"{old}.jsonl")
    (data / f"{old}.jsonl").rename(data / f"{new}.jsonl")
    assert served(data) == [REDACTED, *OTHERS[1:]]


@pytest.mark.parametrize("left", [{}, {"train.jsonl": rows(*OTHERS, "And a new one.")}])
@pytest.mark.parametrize(("action", "new"), [("exclude", None), ("correct", REDACTED)])
def test_a_row_that_is_moved_to_another_split_stops(tmp_path, left, action, new):
    data = write(tmp_path / "data", {"train.jsonl": rows(SECRET, *OTHERS)})
    decide(data, action, 1, new)
    (data / "train.jsonl").unlink()
    with pytest.raises(loaders.DataError, match=r"test.jsonl:1: .* in another form"):
        loaders.load(write(data, {"test.jsonl": rows(SECRET), **left}))


def test_a_redacted_text_under_another_id_or_in_another_split_is_found(tmp_path):
    own = [{"id": name, "text": body} for name, body in zip("abcd", [SECRET, *OTHERS], strict=True)]
    decide(write(tmp_path, {"train.jsonl": jsonl(*own)}), "correct", 1, REDACTED)
    twin = {"id": "e", "text": SECRET}
    write(tmp_path, {"train.jsonl": jsonl(*own, twin), "test.jsonl": jsonl(twin)})
    found = places(loaders.check(skip(tmp_path)).findings, "uncorrected-copy")
    assert sorted(each[-2:] for each in found) == [("test.jsonl", 1), ("train.jsonl", 5)]
    loaders.decide(skip(tmp_path), "correct", "uncorrected-copy", text={"text": REDACTED})
    assert served(tmp_path / "train.jsonl") == [REDACTED, *OTHERS, REDACTED]


@pytest.mark.parametrize("names", [("old/train.jsonl", "new/train.jsonl"), ("march.jsonl", "april.jsonl")])
def test_carry_keeps_the_decisions_that_find_no_row(tmp_path, names):
    write(tmp_path, {names[0]: rows(SECRET, *OTHERS), names[1]: rows(f"{SECRET} !", *OTHERS[:2])})
    old, new = (tmp_path / name for name in names)
    decide(old, "correct", 1, REDACTED, old.name)
    decide(old, "exclude", 4, file=old.name)
    assert "Saved 2 decisions" in run("diff", old, new, "--carry")[1]
    assert "Saved 0 decisions" in run("diff", old, new, "--carry")[1]
    with pytest.raises(loaders.DataError, match="in another form"):
        loaders.load(new)
    new.write_text(rows(*OTHERS, SECRET))
    assert served(new) == [*OTHERS[:2], REDACTED]


def test_a_correction_holds_while_its_id_and_its_own_column_do(tmp_path):
    def deliver(title):
        own = [
            {"id": "a", "title": title, "body": SECRET},
            {"id": "b", "title": "On rivers", "body": OTHERS[0]},
        ]
        return write(tmp_path, {"train.jsonl": jsonl(*own)})

    decide(deliver("On gardens"), "correct", 1, {"body": REDACTED}, columns="title,body")
    assert texts(only(loaders.load(deliver("A letter"), columns="title,body")))[0] == ("A letter", REDACTED)


@pytest.mark.parametrize(
    "bodies",
    [
        [OTHERS[0], f"{SECRET} Thanks.", *OTHERS[1:]],
        [OTHERS[0], "Ada can be had at ada@example.org.", *OTHERS[1:]],
        [*OTHERS, f"Do w{SECRET[1:]}"],
        [*OTHERS, f"As somebody else once put it: {SECRET}"],
        [OTHERS[2], "Ada can be had at ada@example.org.", OTHERS[1], OTHERS[0]],
        [*OTHERS, "Ada can be had at ada@example.org."],
        [*OTHERS[:2], "Ada can be had at ada@example.org."],
    ],
)
def test_a_row_that_may_have_changed_stops_everything_until_it_is_settled(redacted, tmp_path, bodies):
    Recipe.of(loaders.load(redacted), loaders.Batching(batch_size=2)).save(recipe := tmp_path / "recipe.toml")
    write(redacted, {"train.jsonl": rows(*bodies, score=1)})
    for work in (
        lambda: loaders.load(redacted),
        lambda: loaders.export(skip(redacted), tmp_path / "copy"),
        lambda: loaders.Loader.from_recipe(recipe),
        lambda: Recipe.of(skip(redacted), loaders.Batching(batch_size=2)),
    ):
        with pytest.raises(loaders.DataError, match=r"once at train.jsonl:2.* --accept stale-review"):
            work()
    assert run("check", redacted)[0] == run("plan", recipe, "-o", recipe)[0] - 1 == 1
    assert run("review", redacted, "--accept", "stale-review")[0] == 0
    assert served(redacted) == bodies


@pytest.mark.parametrize("bodies", [OTHERS, OTHERS[::-1], [OTHERS[0], REDACTED, *OTHERS[1:]]])
def test_a_row_that_is_gone_or_has_its_corrected_text_is_only_a_warning(redacted, bodies):
    write(redacted, {"train.jsonl": rows(*bodies, score=1)})
    with pytest.warns(UserWarning, match="once at train.jsonl:2"):
        assert served(redacted) == bodies


def test_a_bulk_decision_on_a_changed_row_does_not_settle_its_lapsed_correction(redacted):
    write(redacted, {"train.jsonl": rows(OTHERS[0], f"{SECRET} CafÃ©.", *OTHERS[1:], score=1)})
    assert loaders.decide(skip(redacted), "correct", "mojibake") == 1
    with pytest.raises(loaders.DataError, match="in another form"):
        loaders.load(redacted)
    decide(redacted, "correct", 2, REDACTED)
    assert (served(redacted)[1], len(skip(redacted).decisions)) == (REDACTED, 1)


def test_a_decision_under_one_where_neither_lapses_under_another_nor_takes_its_twin(tmp_path):
    own = [("train", SECRET), ("test", SECRET), ("train", OTHERS[0]), ("test", OTHERS[1])]
    write(tmp_path, {"all.jsonl": jsonl(*({"split": split, "text": body} for split, body in own))})
    decide(tmp_path, "exclude", 1, file="all.jsonl", where="split=train")
    assert served(tmp_path, where="split=train") == OTHERS[:1]
    assert (served(tmp_path, where="split=test"), skip(tmp_path, where="split=test").findings) == (
        [SECRET, OTHERS[1]],
        (),
    )


def test_a_review_is_found_after_its_read_only_folder_is_renamed_and_from_far_below(tmp_path):
    data = write(tmp_path / "v1", {"train.jsonl": rows(SECRET, *OTHERS)})
    data.chmod(0o555)
    decide(data, "exclude", 1)
    assert not (data / NAME).exists()
    assert served(data.rename(tmp_path / "v2")) == OTHERS
    deep = write(tmp_path / "top", {"a/b/c/d/e/train.jsonl": rows(SECRET, *OTHERS)})
    decide(deep, "exclude", 1, file="a/b/c/d/e/train.jsonl", files="a/b/c/d/e/train.jsonl")
    assert served(deep / "a/b/c/d/e") == OTHERS


@pytest.mark.parametrize("target", ["train.jsonl:2", "stale-review"])
def test_undo_takes_only_the_lapsed_decision_where_another_excluded_row_stands_now(tmp_path, target):
    write(tmp_path, {"train.jsonl": rows(OTHERS[0], SECRET, *OTHERS[1:])})
    loaders.decide(skip(tmp_path), "exclude", [("train.jsonl", 2), ("train.jsonl", 3)])
    assert (
        "Undid 1 decision"
        in run("review", write(tmp_path, {"train.jsonl": rows(*OTHERS)}), "--undo", target)[1]
    )
    assert (served(tmp_path), skip(tmp_path).findings) == ([OTHERS[0], OTHERS[2]], ())


@pytest.mark.parametrize("suffix", ["jsonl", "parquet"])
def test_nested_turns_and_columns_that_are_not_read_are_corrected(tmp_path, suffix):
    own = [{"title": "On gardens", "body": SECRET, "turns": [{"say": OTHERS[0]}, {"say": SECRET}]}]
    data = write(tmp_path / "data", {"train.jsonl": jsonl(*own)} if suffix == "jsonl" else {"README.md": ""})
    if suffix == "parquet":
        pd.DataFrame(own).to_parquet(data / "train.parquet")
    decide(data, "correct", 1, {"turns.1.say": REDACTED}, f"train.{suffix}", columns="turns.say")
    with pytest.raises(loaders.DataError, match='still holds, in "body"'):
        loaders.export(loaders.load(data, columns="turns.say"), tmp_path / "refused")
    assert texts(only(skip(data, columns="turns.say")))[0][0] == f"{OTHERS[0]} {REDACTED}"
    decide(data, "correct", 1, {"body": REDACTED}, f"train.{suffix}", columns="body")
    dataset = loaders.load(data, columns="title")
    copy = loaders.export(dataset, tmp_path / "copy").folder / f"train.{suffix}"
    (row,) = (pd.read_parquet(copy) if suffix == "parquet" else pd.read_json(copy, lines=True)).to_dict(
        "records"
    )
    assert (row["body"], row["turns"][1]["say"], only(dataset).meta["body"].to_pylist()) == (
        REDACTED,
        REDACTED,
        [REDACTED],
    )


def test_a_segment_with_inline_tags_is_not_corrected_but_its_partner_is(tmp_path):
    unit = (
        '<tuv xml:lang="en"><seg>Go <ph>&lt;br/></ph>home.</seg></tuv><tuv xml:lang="de"><seg>{}</seg></tuv>'
    )
    tmx = f'<tmx><header srclang="en"/><body><tu>{unit}</tu></body></tmx>'
    data = write(tmp_path / "data", {"a.tmx": tmx.format("Geh hem.")})
    with pytest.raises(loaders.DataError, match="inline tags"):
        decide(data, "correct", 1, {"source": "Go away."}, "a.tmx")
    decide(data, "correct", 1, {"target": "Geh heim."}, "a.tmx")
    assert (loaders.export(skip(data), tmp_path / "copy").folder / "a.tmx").read_text() == tmx.format(
        "Geh heim."
    )


@pytest.mark.parametrize("new", ["Guten Tag.", "Guten\nTag,\nAda."])
def test_a_line_feed_in_another_cell_of_a_crlf_file_stays(tmp_path, new):
    table = 'note,en,de,more\r\n"a\nb",Good day.,{},"c\nd"\r\nx,Good night.,Gute Nacht.,y\r\n'
    data = write(tmp_path / "data", {"a.csv": table.format("Gutn Tag.")})
    decide(data, "correct", 2, {"target": new}, "a.csv", source="en", target="de")
    copy = loaders.export(skip(data, source="en", target="de"), tmp_path / "copy").folder / "a.csv"
    assert copy.read_bytes().decode() == table.format(
        f'"{new}"'.replace("\n", "\r\n") if "\n" in new else new
    )


def test_undoing_a_correction_that_added_a_token_moves_no_other_id(tmp_path):
    def tokens():
        return only(skip(tmp_path)).fields["text"].vocab.tokens[size:]

    size = len(only(skip(write(tmp_path, {"train.jsonl": rows(*OTHERS)}))).fields["text"].vocab)
    for line, word in enumerate(["zebra", "apple", "mango"], 1):
        decide(tmp_path, "correct", line, f"The {word}")
    decide(tmp_path, "undo", 1)
    decide(tmp_path, "correct", 2, "The lemon")
    assert tokens() == ("zebra", "apple", "mango", "lemon")
    for line in (2, 3):
        decide(tmp_path, "undo", line)
    assert (tokens(), "zebra" in (tmp_path / NAME).read_text()) == ((), False)


def test_thousands_of_excluded_twins_stay_excluded_in_new_shards(tmp_path):
    write(tmp_path, {"train.txt": "the same line\n" * 16_001})
    loaders.decide(skip(tmp_path), "exclude", [("train.txt", line) for line in range(2, 16_002)])
    (tmp_path / "train.txt").unlink()
    write(tmp_path, {f"train-0000{at}.txt": "the same line\n" * 4001 for at in range(4)})
    assert (
        str(only(loaders.load(tmp_path)).ledger)
        == "16,004 read = 1 used + 0 rejected + 16,003 excluded + 0 dropped"
    )


def test_no_decision_has_lapsed_between_a_source_and_its_clean_copy(tmp_path):
    long = "word " * 400
    data = write(tmp_path / "data", {"train.jsonl": rows(SECRET, *OTHERS * 4, SECRET, long, f"{long} more")})
    loaders.decide(skip(data), "accept", "length-outlier")
    loaders.decide(skip(data), "exclude", [("train.jsonl", line) for line in (1, 2, 6, 16)])
    decide(data, "correct", 14, REDACTED)
    decide(data, "correct", 15, f"{long} corrected")
    loaders.decide(skip(data), "accept", "duplicate")
    copy = loaders.export(skip(data), tmp_path / "copy").folder
    made = loaders.diff(data, copy).decisions
    assert (made.lapsed, made.unsaved, len(made.built_in) >= 6) == ([], [], True)
    assert loaders.check(loaders.load(copy)).findings == ()


def test_carry_saves_the_decisions_and_the_rules_with_their_dates_and_names(redacted, tmp_path, monkeypatch):
    monkeypatch.setenv("BATCHLENS_REVIEWER", "the data team")
    assert run("review", redacted, "--exclude", "train.jsonl:1")[0] == 0
    with (redacted / NAME).open("a") as file:
        file.write('[[rule]]\ncode = "low"\ncolumn = "score"\nbelow = 1\naction = "exclude"\n')
    table = pd.DataFrame({"score": [1, 1, 1, 0, 1], "text": [SECRET, *OTHERS, SECRET]})
    new = write(tmp_path / "new", {"train.csv": table.to_csv(index=False)})
    assert "Saved 4 decisions" in run("diff", redacted, new, "--carry")[1]
    assert served(new) == [REDACTED, OTHERS[1], REDACTED]
    signed = {(d.action, d.reviewer, d.date) for d, _ in skip(new).decisions}
    today = datetime.date.today().isoformat()
    assert signed == {("correct", "", today), ("exclude", "the data team", today)}
    assert json.loads(run("diff", redacted, new, "--carry", "--json")[1])["saved"] == 0


@pytest.mark.parametrize("version", [1, 2, 3])
def test_an_earlier_review_takes_a_rule_and_holds_in_another_container_once_it_is_saved_again(
    tmp_path, version
):
    data = shutil.copytree(FORMATS / f"review-{version}", tmp_path / "data")
    before = texts(only(loaders.load(data)))
    with (data / NAME).open("a") as file:
        file.write(
            '\n[[rule]]\ncode = "brand"\ncolumn = "source"\nmatches = "Batchlens"\naction = "exclude"\n'
        )
    after = [pair for pair in before if "Batchlens" not in pair[0]]
    assert texts(only(loaders.load(data))) == after != before
    decide(data, "exclude", 4, file="pairs.tsv")
    lines = (data / "pairs.tsv").read_text().splitlines()
    (data / "pairs.tsv").unlink()
    write(
        data,
        {
            "pairs.jsonl": jsonl(
                *(dict(zip(("en", "de"), line.split("\t"), strict=True)) for line in lines if "\t" in line)
            )
        },
    )
    loaders.decide(skip(data), "undo", "stale-review")
    assert texts(only(loaders.load(data))) == after


def test_a_correction_that_removes_nothing_parses_one_row_and_shares_the_cached_values(tmp_path, monkeypatch):
    monkeypatch.setattr(text, "CHUNK_BYTES", 20_000)
    monkeypatch.setattr(store, "_MAPPED_FROM", 1000)
    monkeypatch.setattr("loaders.core.pages._HELD_BYTES", 1)
    write(tmp_path, {"train.txt": "".join(f"line {n} {'of words ' * 20}\n" for n in range(3000))})

    def size():
        return sum(file.stat().st_size for file in cache_folder().rglob("*") if file.is_file())

    empty, first = size(), only(skip(tmp_path)).fields["targets"]
    full = size()
    monkeypatch.setattr("loaders.formats.lines.Lines.chunks", None)  # No file is read from its start.
    decide(tmp_path, "correct", 2900, longer := f"line 2899 {'of words ' * 20}and more", "train.txt")
    field = pickle.loads(ForkingPickler.dumps(only(skip(tmp_path)).fields["targets"]))
    assert field.counts.sum() == field.lengths.sum() == first.lengths.sum() + 2
    assert (field.text(2899), field.text(2900), field.values.base.filename) == (
        longer,
        first.text(2900),
        first.values.base.filename,
    )
    assert size() - full < (full - empty) / 20
