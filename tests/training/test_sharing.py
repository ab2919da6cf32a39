"""A large corpus's plans and per-row arrays are made once a machine, and are those of a process alone."""

import errno
import gc
import json
import multiprocessing
import shutil
import stat
import warnings
from dataclasses import replace
from itertools import islice
from multiprocessing.reduction import ForkingPickler

import numpy as np
import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import loaders
from loaders import Batching, Loader, blend
from loaders.batching import shared
from loaders.batching.collate import Collator
from loaders.batching.sizes import forget_searches
from loaders.core import sharing
from loaders.io import cache, shelf, store
from loaders.recipe.recipe import Recipe
from loaders.review.places import NAME
from tests.training.helpers import assert_same, batchings, corpus_of, indices, mixed_corpus
from tests.training.processes import run_together

EIGHT = Batching(batch_size=8)
RULE = 'format = 4\n[[rule]]\ncode = "no-seven"\ncolumn = "text"\nmatches = "w7 w"\naction = "exclude"\n'


def lines(count, seed=0):
    random = np.random.default_rng(seed)
    return [" ".join(f"w{n}" for n in random.integers(0, 30, random.integers(1, 23))) for _ in range(count)]


def write(folder, name, rows):
    folder.mkdir(exist_ok=True)
    (folder / name).write_text("\n".join(rows) + "\n")
    return folder


@pytest.fixture(autouse=True)
def _all_are_large(monkeypatch, tmp_path):
    monkeypatch.setenv("BATCHLENS_CACHE", str(tmp_path / "cache"))
    monkeypatch.setattr(sharing, "SHARED_FROM", 0)
    monkeypatch.setattr(store, "_MAPPED_FROM", 1000)


@pytest.fixture
def text(tmp_path):
    return write(tmp_path / "text", "train.txt", lines(300))


@pytest.fixture
def pairs(tmp_path):
    write(tmp_path / "pairs", "train.en", lines(200))
    folder = write(tmp_path / "pairs", "train.de", lines(200, 1))
    return loaders.load(folder, "translation")["train"]


@pytest.fixture
def planned(monkeypatch):
    """The epochs that this process plans."""
    epochs, plan_epoch = [], shared.plan_epoch
    monkeypatch.setattr(shared, "plan_epoch", lambda *given: epochs.append(given[3]) or plan_epoch(*given))
    return epochs


def kept(name):
    return [entry for entry in cache.entries() if entry.label.endswith(f"({name})")]


def run_of(corpus, batching, seed, world_size):
    """All that a user sees of two epochs, and of a resume on other ranks."""
    forget_searches()
    with warnings.catch_warnings(record=True) as said:
        warnings.simplefilter("always")
        loader = Loader(corpus, batching, seed, world_size - 1, world_size, prefetch=0)
        batches = [*loader, *islice(loader, 2)]
        resumed = Loader(corpus, batching, seed, 0, 2, prefetch=0)
        resumed.load_state_dict(state := loader.state_dict())
        dropped = {reason: rows.tolist() for reason, rows in resumed.dropped.items()}
        return [*batches, *resumed], (state, dropped, str(loader.ledger), [str(w.message) for w in said])


@settings(max_examples=15)
@given(
    batching=batchings(),
    seed=st.integers(0, 1),
    world_size=st.integers(1, 3),
    mix=st.sampled_from([None, None, {}, {"temperature": 3}, {"total": 900, "by": "loss_tokens"}]),
)
def test_shared_plans_give_the_batches_of_private_ones(pairs, batching, seed, world_size, mix):
    batching = replace(batching, by=batching.by and ("source", "target"))

    def corpus(whole):
        return whole if mix is None else blend({"all": whole, "some": whole.take(np.arange(70))}, **mix)

    batches, rest = run_of(corpus(replace(pairs, shelf=None)), batching, seed, world_size)
    for _ in ("built", "found"):
        ours = run_of(corpus(pairs), batching, seed, world_size)
        assert_same(ours[0], batches)
        assert ours[1] == rest
    assert kept("plan")


def described(dataset):
    corpora = [
        (name, c.fingerprint, str(c.ledger), str(c.ledger.tokens), c.truncated_count, c.place(len(c) - 1))
        for name, c in dataset.items()
    ]
    excluded = {split: rows.tolist() for split, rows in dataset.excluded.items()}
    rest = dataset.notes, dataset.findings, list(dataset.decisions), dataset.lapses, list(dataset.ruled_out)
    return corpora, excluded, rest, [c.text(3, next(iter(c.fields))) for c in dataset.values()]


@pytest.mark.filterwarnings("ignore:.*The review")
@pytest.mark.parametrize(
    "options", [{}, {"holdout": 0.1, "truncate": 9}, {"window": 4}, {"min_length": 12, "truncate": 20}]
)
def test_a_further_process_finds_the_examples_of_a_review_and_of_options(text, options, monkeypatch):
    (text / NAME).write_text(RULE)
    loaders.decide(loaders.load(text, "lm"), "exclude", [("train.txt", 2), ("train.txt", 300)])
    loaders.decide(loaders.load(text, "lm"), "correct", [("train.txt", 4)], text={"text": "new words"})
    write(text, "train.txt", lines(299))
    alone = loaders.load(text, "lm", "skip", cache=False, **options)
    assert alone.lapses
    assert alone.corrections
    assert alone["train"].ledger.rules
    assert described(loaders.load(text, "lm", "skip", **options)) == described(alone)
    for name in ("splits_with_ledgers", "corrected_reading", "truncated"):
        monkeypatch.setattr(f"loaders.loading.{name}", lambda *_, name=name: pytest.fail(f"{name} ran again"))
    monkeypatch.setattr("loaders.review.rows.RowIndex.keys", None)
    found = loaders.load(text, "lm", "skip", **options)
    assert described(found) == described(alone)
    assert_same(Loader(found["train"], EIGHT), Loader(alone["train"], EIGHT))


@pytest.mark.parametrize(
    ("demo", "options"),
    [
        ("chat", {"truncate": 40}),
        ("kbqa", {"per_answer": True}),
        ("pinyin", {"clauses": True, "max_length": 20}),
        ("speech", {}),
        ("translation", {"prefix": "to German: ", "truncate": 6}),
    ],
)
def test_every_kind_is_shared(demo, options):
    alone = loaders.load(f"demo:{demo}", on_error="skip", cache=False, **options)
    for _ in ("built", "found"):
        dataset = loaders.load(f"demo:{demo}", on_error="skip", **options)
        assert described(dataset) == described(alone)
        split = next(iter(dataset))
        assert_same(Loader(dataset[split], EIGHT), Loader(alone[split], EIGHT))
    assert len(kept("plan")) == len(kept("kept rows")) == 1


def test_a_later_decision_or_other_data_is_never_served_an_old_result(text):
    Recipe.of(loaders.load(text, "lm"), EIGHT).save(text.parent / "recipe.toml")
    assert len(Loader.from_recipe(text.parent / "recipe.toml")) == 38
    for line in (5, 6):
        loaders.decide(loaders.load(text, "lm"), "exclude", [("train.txt", line)])
        assert line not in loaders.load(text, "lm")["train"].origin.lines
    (text / NAME).unlink()
    write(text, "train.txt", [line.replace("w1", "w2") for line in lines(300)])
    with pytest.raises(loaders.DataError, match="other content"):
        Loader.from_recipe(text.parent / "recipe.toml")


def test_a_corpus_that_is_changed_in_memory_goes_by_its_content(pairs):
    batching, source = Batching(max_tokens=64, buckets=3), pairs.fields["source"]
    shorter = replace(source, lengths=np.minimum(source.lengths, 3))
    others = replace(source, values=np.zeros_like(source.values))
    changed = [replace(pairs, fields={**pairs.fields, "source": each}) for each in (shorter, others)]
    for corpus in (pairs, pairs.take(np.arange(200)[::-1]), *changed):
        alone = replace(corpus, shelf=None)
        assert_same(Loader(corpus, batching), Loader(alone, batching))
        assert corpus.fingerprint == alone.fingerprint


def test_other_code_plans_again(pairs, planned, monkeypatch):
    Loader(pairs, EIGHT), Loader(pairs, EIGHT)
    assert planned == [0]
    monkeypatch.setattr(shelf, "_code_digest", lambda: "other")
    Loader(pairs, EIGHT)
    assert planned == [0, 0]


def test_nothing_is_stored_for_small_corpora_for_those_in_memory_or_without_the_cache(text, monkeypatch):
    list(Loader(mixed_corpus(), EIGHT))
    corpus = loaders.load(text, "lm", cache=False, truncate=5)["train"]
    list(Loader(corpus, EIGHT))
    assert not cache.entries()
    cached = loaders.load(text, "lm")["train"]
    list(Loader(blend({"cached": cached, "not": corpus}), EIGHT))
    assert not kept("plan") + kept("blend")
    cache.clear()
    monkeypatch.setattr(sharing, "SHARED_FROM", 301)
    Loader(loaders.load(text, "lm", truncate=5)["train"], EIGHT).state_dict()
    assert len(cache.entries()) == 1


def test_past_epochs_go_while_other_jobs_keep_their_plans(pairs, planned, monkeypatch):
    monkeypatch.setattr(shelf, "_SMALL_BYTES", 0)
    others = [Loader(pairs, EIGHT, seed) for seed in range(1, 5)]
    behind, loader = Loader(pairs, EIGHT), Loader(pairs, EIGHT, prefetch=0)
    for _ in range(6):
        list(loader)
    assert len(kept("plan")) == len([*others, behind, loader]) + 1
    planned.clear()
    for seed in range(5):
        Loader(pairs, EIGHT, seed)
    assert planned == []


def test_trying_many_settings_does_not_fill_the_disk(text, monkeypatch):
    monkeypatch.setattr(shelf, "_SMALL_BYTES", 0)
    for limit in range(3, 10):
        Loader(loaders.load(text, "lm", truncate=limit)["train"], Batching(batch_size=limit))
        gc.collect(0)
    assert [len(kept(name)) for name in ("examples", "plan", "steps")] == [3, 3, 3]
    assert len(list(cache.cache_folder().glob("entry-*"))) == len(cache.entries())


@pytest.mark.parametrize("mishap", ["cleared", "removed", "unwritable", "damaged"])
def test_a_job_goes_on_whatever_becomes_of_the_cache(pairs, mishap, monkeypatch):
    loader, alone = Loader(pairs, EIGHT), Loader(replace(pairs, shelf=None), EIGHT)
    if mishap == "cleared":
        cache.clear()
    elif mishap == "damaged":
        for file in kept("plan")[0].folder.glob("build-*/*.json"):
            file.write_text("{")
    else:
        shutil.rmtree(cache.cache_folder())
    if mishap == "unwritable":
        cache.cache_folder().touch()
    sent = ForkingPickler.loads(ForkingPickler.dumps(loader))
    expected = [*alone, *alone]
    for each in (loader, sent, Loader(pairs, EIGHT)):
        assert_same([*each, *each], expected)


def test_a_full_disk_is_told_of_and_done_without(pairs, planned, monkeypatch):
    def refuse(*_):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(store.Store, "_write", refuse)
    with pytest.warns(UserWarning, match="Each process makes its own .* No space left"):
        loader = Loader(pairs, EIGHT)
    assert planned == [0]
    assert_same(loader, Loader(replace(pairs, shelf=None), EIGHT))


def test_entries_are_closed_to_whoever_may_not_read_a_source(text, tmp_path):
    secret = shutil.copytree(text, tmp_path / "secret")
    (secret / "train.txt").chmod(0o600)
    Loader(blend({path.name: loaders.load(path, "lm")["train"] for path in (text, secret)}), EIGHT)
    entries = [entry for entry in cache.entries() if "secret" in entry.label]
    assert kept("plan")[0] in entries
    assert not any(entry.folder.stat().st_mode & (stat.S_IRWXG | stat.S_IRWXO) for entry in entries)


RANK = """
import json, os, sys, time
import loaders
from loaders.batching import shared
from loaders.core import sharing

def slowly(*given, plan_epoch=shared.plan_epoch):
    planned.append(given[3])
    time.sleep(0.3)
    return plan_epoch(*given)

planned, sharing.SHARED_FROM, shared.plan_epoch = [], 0, slowly
loader = loaders.Loader.from_recipe(sys.argv[1], rank=int(os.environ["RANK"]), world_size=2)
batches = [batch["index"].tolist() for _ in range(2) for batch in loader]
print(json.dumps([planned, batches]))
"""


def test_ranks_that_start_together_plan_each_epoch_once(text, tmp_path):
    batching = Batching(max_tokens=64, buckets=3)
    dataset = loaders.load(text, "lm", cache=False, window=9)
    Recipe.of(dataset, batching).save(recipe := tmp_path / "recipe.toml")
    outputs = list(map(json.loads, run_together([{"RANK": "0"}, {"RANK": "1"}], "-c", RANK, recipe)))
    assert sorted(epoch for planned, _ in outputs for epoch in planned) == [0, 1]
    for rank, (_, batches) in enumerate(outputs):
        alone = Loader(dataset["train"], batching, 0, rank, 2)
        assert batches == indices([*alone, *alone])


def test_a_spawned_worker_gets_the_names_of_files_and_makes_the_same_batches(tmp_path):
    rows = [json.dumps({"id": f"row {at}", "text": line}) for at, line in enumerate(lines(20_000))]
    corpus = loaders.load(write(tmp_path / "rows", "train.jsonl", rows), "lm", window=9)["train"]
    corpus = blend({"one": corpus, "other": corpus}, {"one": 1, "other": 2})
    loader = Loader(corpus, Batching(max_tokens=9000, buckets=2), 0, 1, 7)
    loader.state_dict()
    assert len(ForkingPickler.dumps(loader)) < len(corpus) / 2
    with multiprocessing.get_context("spawn").Pool(1) as pool:
        assert_same(pool.apply(list, (loader,)), loader)


@pytest.mark.parametrize("cell", ["text", "", None])
def test_a_stored_column_is_sent_by_its_name_and_a_part_of_it_by_its_content(cell):
    column = cache.cached("column", cell, "", lambda _: pa.array([cell] * 5000, pa.large_string()))
    assert len(ForkingPickler.dumps(column)) < 1000
    for each in (column, column[7:99]):
        assert ForkingPickler.loads(ForkingPickler.dumps(each)).equals(each)


@pytest.mark.parametrize("seed", range(5))
def test_the_bound_on_packed_examples_is_that_of_a_full_sort(seed, monkeypatch):
    monkeypatch.setattr("loaders.batching.collate._ROWS_AT_ONCE", 7)
    lengths, copies = np.random.default_rng(seed).integers(0, [[20], [3]], (2, 100))
    collator = Collator(corpus_of(lengths).fields, copies=copies)
    totals = np.sort(np.repeat(np.maximum(lengths, 1), copies)).cumsum()
    for rows in (1, 5, 1000):
        bound = collator._most_examples(rows, Batching(batch_size=rows, pack=20))
        assert bound == np.count_nonzero(totals <= 20 * rows)


def test_windows_of_a_long_epoch_hold_every_step_once(monkeypatch):
    expected = list(Loader(mixed_corpus(), EIGHT, 0, 1, 2))
    monkeypatch.setattr("loaders.batching.collate._STEPS_AT_ONCE", 3)
    assert_same(Loader(mixed_corpus(), EIGHT, 0, 1, 2), expected)
