"""Near copies of longer texts."""

import random
from itertools import combinations

import pytest

import loaders
from loaders.checks import contamination, similar
from loaders.checks.similar import check_similar
from loaders.io.tasks import Runner
from tests.checks.helpers import as_json, as_lines, chat, found, prose, runs_of, summary
from tests.corpora.helpers import skip, write


@pytest.fixture
def rng():
    return random.Random(0)


def changed(text, rng, count=1):
    words = text.split()
    for at in rng.sample(range(len(words)), count):
        words[at] = prose(rng, 1)
    return " ".join(words)


def similar_rows(folder, files, **options):
    return list(check_similar(skip(write(folder, files), **options).rows, [], Runner(1)))


@pytest.mark.parametrize("tokenizer", ["whitespace", "character"])
def test_the_rows_and_their_shares_are_those_that_python_sets_give(tmp_path, rng, monkeypatch, tokenizer):
    monkeypatch.setattr(similar, "_TASK_BYTES", 20_000)
    rows = [prose(rng, rng.randint(25, 150)) for _ in range(200)]
    rows += [f"{changed(row, rng, rng.randrange(3))} {prose(rng, rng.randint(1, 12))}" for row in rows]
    rows = [row.replace(" ", rng.choice(["-", " - ", ", "]), 9) for row in rng.sample(rows, len(rows))]
    runs = dict(enumerate((runs_of(row, 5) for row in rows), 1))
    shares = {
        (b, a): 100 * len(runs[a] & runs[b]) // len(runs[a] | runs[b])
        for a, b in combinations(runs, 2)
        if runs[a] & runs[b]
    }
    expected = sorted((*pair, f"{share}%") for pair, share in shares.items() if share >= 80)
    findings = similar_rows(tmp_path, {"train.txt": as_lines(rows)}, kind="lm", tokenizer=tokenizer)
    assert 50 < len(expected) < 150
    assert [(f.line, f.twins[0][1], f.message.split()[3]) for f in findings] == expected


def test_exact_repeats_keep_their_codes_and_short_texts_are_left_alone(tmp_path, rng):
    text, short = prose(rng, 60), prose(rng, 20)
    rows = [text, text, text.upper(), f"{text} Read more", f"{text} Read more", short, f"{short} too"]
    codes = ("duplicate", "near-duplicate", "similar-text")
    assert [
        (code, line) for code, _, line in summary(found(tmp_path, {"train.txt": as_lines(rows)}), *codes)
    ] == [("duplicate", 2), ("near-duplicate", 3), ("similar-text", 4), ("duplicate", 5)]


def test_excluding_takes_every_training_copy_of_a_test_row_and_the_later_of_two_in_a_split(tmp_path, rng):
    held, twice = prose(rng, 90), prose(rng, 90)
    copies = [f"{held} {prose(rng, 2)}" for _ in range(6)]
    files = {
        "train.txt": as_lines([twice, *copies, copies[0], changed(twice, rng)]),
        "test.txt": as_lines([held]),
    }
    findings = [f for f in found(tmp_path, files) if f.code == "similar-text"]
    assert [(f.place, f.pattern) for f in findings if f.split == "test" or f.line == 9] == [
        ("train.txt:9", "within a split"),
        ("test.txt:1", "across splits"),
    ]
    assert "with a row of train, at train.txt:2." in findings[-1].message
    loaders.decide(skip(tmp_path), "exclude", "similar-text")
    assert {split: list(corpus.origin.lines) for split, corpus in skip(tmp_path).items()} == {
        "train": [1],
        "test": [1],
    }


def test_chats_are_not_alike_for_a_system_prompt_a_template_or_a_context(tmp_path, rng):
    system, template, context, answer = (prose(rng, 300) for _ in range(4))
    rows = [chat(prose(rng, 12), prose(rng, 15), system=system) for _ in range(5)]
    rows += [chat(f"{template} {prose(rng, n)}", "positive") for n in (6, 1, 9, 4, 3)]
    rows += [
        chat(f"{context} When was {name} born?", year) for name, year in (("Ada", "1815"), ("Bo", "1902"))
    ]
    rows += [chat(f"Which films did the director of {name} make?", answer) for name in ("Rope", "The Birds")]
    rows += [
        chat("Tell me more.", each) for each in (system, changed(system, rng, 2), f"{system} Anything else?")
    ]
    assert [f.line for f in similar_rows(tmp_path, {"train.jsonl": as_json(rows)})] == [16, 17]


def test_rows_of_a_table_are_not_alike_with_another_question_or_label(tmp_path, rng):
    context = prose(rng, 200)
    rows = [(context, "Who won?", 1), (context, "Where was it?", 1), (f"{context} End", "Who won?", 0)]
    rows.append((changed(context, rng), "Who won?", 1))
    table = as_json(dict(zip(("context", "question", "label"), row, strict=True)) for row in rows)
    findings = similar_rows(tmp_path, {"train.jsonl": table}, columns="context,question", label="label")
    assert [(f.line, f.twins) for f in findings] == [(4, (("train.jsonl", 1),))]


def test_one_transcript_in_two_recordings_is_no_copy(tmp_path, rng):
    text = prose(rng, 60)
    rows = [{"audio_filepath": f"{n}.wav", "duration": 30, "text": text + " yes" * n} for n in range(2)]
    assert similar_rows(tmp_path, {"train.jsonl": as_json(rows)}) == []


def test_many_near_copies_of_one_text_take_about_one_comparison_each(tmp_path, rng, monkeypatch):
    text, compare, pairs = prose(rng, 120), similar._compare, []
    monkeypatch.setattr(similar, "_compare", lambda task: pairs.append(len(task[0])) or compare(task))
    rows = dict.fromkeys(changed(text, rng) for _ in range(2000))
    assert len(similar_rows(tmp_path, {"train.txt": as_lines(rows)})) == len(rows) - 1
    assert sum(pairs) < 2200


def test_a_cluster_finds_the_same_copies_and_passages(tmp_path, rng, monkeypatch):
    from distributed import Client, LocalCluster

    monkeypatch.setattr(similar, "_TASK_BYTES", 9000)
    monkeypatch.setattr(contamination, "_TASK_BYTES", 9000)
    rows = [prose(rng, 70) for _ in range(60)]
    chats = [chat("Go on.", row) for row in [*rows, *(changed(row, rng) for row in rows[:20])]]
    write(tmp_path, {"data/train.jsonl": as_json(chats), "items.txt": as_lines(rows[30:])})

    def outcome(**where):
        result = loaders.check(skip(tmp_path / "data"), against=[tmp_path / "items.txt"], **where)
        return [
            (f, f.twins, f.overlap) for f in result.findings if f.code in ("similar-text", "contaminated")
        ]

    settings = {"n_workers": 1, "threads_per_worker": 2, "host": "127.0.0.1", "dashboard_address": None}
    with LocalCluster(**settings) as local, Client(local, set_as_default=False) as client:
        assert outcome(scheduler=client) == (alone := outcome(workers=1))
    assert len(alone) == 50
