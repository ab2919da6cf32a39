"""Profiles of steps whose cost is known. The clock and the device are made up, except with TensorFlow."""

import json
import os
import subprocess
import sys
from itertools import islice
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest

import loaders
from loaders import Batching, Loader, Profile
from loaders.profiling import run as running
from tests.app.helpers import go, open_app, press, run, table, text
from tests.planning.test_command import run as run_plan
from tests.planning.test_pairs import BOTH, corpus_of, made_up
from tests.training.helpers import assert_same

GIB = 1 << 30
WAYS = [
    Batching(batch_size=32),
    Batching(batch_size=32, buckets=8),
    Batching(max_tokens=1024, max_recurrence=1, by=BOTH),
    Batching(batch_size=4, pack=256),
]


class OutOfMemoryError(RuntimeError):
    pass


class Machine:
    """A clock, `torch.cuda` and a model in one. As on a GPU, a step's time passes only when it is awaited."""

    def __init__(self, room=80 * GIB, told=None, noise=0.0):
        self.room, self.told, self.noise, self.rng = room, told or room, noise, np.random.default_rng(0)
        self.now = self.queued = self.peak = 0
        self.shapes = []

    @staticmethod
    def seconds(batch):
        (rows, source), (_, target) = batch["source"].shape, batch["target"].shape
        return 0.01 + rows * (1e-5 * source + 4e-5 * target + 1e-7 * source**2)

    @staticmethod
    def bytes(batch):
        (rows, source), (_, target) = batch["source"].shape, batch["target"].shape
        return GIB + rows * (200_000 * (source + 3 * target) + 4000 * (source**2 + target**2))

    def step(self, batch):
        shape = (*batch["source"].shape, batch["target"].shape[1])
        compiling = 5 * (shape not in self.shapes)
        self.shapes.append(shape)
        self.peak = max(self.peak, min(self.bytes(batch), self.room))
        if self.bytes(batch) > self.room:
            raise OutOfMemoryError("Tried to allocate 2.00 GiB")
        self.queued += compiling + self.seconds(batch) * self.rng.lognormal(0, self.noise)

    def synchronize(self):
        self.now, self.queued = self.now + self.queued, 0

    def install(self, patch):
        cuda = SimpleNamespace(
            is_available=lambda: True,
            get_device_name=lambda: "a made-up GPU",
            synchronize=self.synchronize,
            reset_peak_memory_stats=lambda: setattr(self, "peak", 0),
            max_memory_allocated=lambda: self.peak,
            mem_get_info=lambda: (self.told - GIB, 96 * GIB),
            memory_reserved=lambda: GIB,
            empty_cache=lambda: None,
        )
        mps = SimpleNamespace(is_available=lambda: False)
        patch.setitem(sys.modules, "torch", SimpleNamespace(cuda=cuda, backends=SimpleNamespace(mps=mps)))
        patch.setattr(running, "perf_counter", lambda: self.now)

    def profile(self, loader, **options):
        with pytest.MonkeyPatch.context() as patch:
            self.install(patch)
            return loaders.profile(loader, self.step, **options)


def shapes_in_epochs(corpus, batching, epochs=20):
    lengths = {name: corpus.lengths(name) for name in BOTH}
    plans = [loaders.plan(lengths, batching, epoch=epoch) for epoch in range(epochs)]
    return {shape for plan in plans for shape in zip(plan.rows, *plan.widths.values(), strict=True)}


def peak_in_epochs(corpus, batching):
    return max(
        Machine.bytes({"source": np.empty((rows, source)), "target": np.empty((rows, target))})
        for rows, source, target in shapes_in_epochs(corpus, batching)
    )


@pytest.fixture(scope="module")
def peaks(corpus):
    return {way: peak_in_epochs(corpus, way) for way in WAYS}


@pytest.fixture(scope="module")
def corpus():
    return corpus_of({name: each.clip(max=256) for name, each in made_up("alike", 3000).items()})


@pytest.mark.parametrize("profiled", WAYS, ids=repr)
def test_one_profile_estimates_every_way_to_batch(corpus, peaks, profiled):
    machine = Machine(noise=0.03)
    profile, seen = machine.profile(Loader(corpus, profiled)), set(machine.shapes)
    assert len(seen) <= 24
    assert 0 < profile.time_error < 0.1
    own = shapes_in_epochs(corpus, profiled)
    for power in (1, 2):
        probed, met = (max(rows * (a**power + b**power) for rows, a, b in shapes) for shapes in (seen, own))
        assert met <= probed <= 1.4 * met
    for way in WAYS:
        loader = Loader(corpus, way)
        assert profile.epoch_seconds(loader) == pytest.approx(sum(map(machine.seconds, loader)), rel=0.06)
        assert 0.97 * peaks[way] <= profile.peak_memory(loader) <= 1.2 * peaks[way]


def test_a_step_waits_for_its_slowest_rank(corpus):
    profile = Machine().profile(Loader(corpus, WAYS[1]))
    ranks = [Loader(corpus, WAYS[1], rank=rank, world_size=3) for rank in range(3)]
    expected = sum(max(map(Machine.seconds, step)) for step in zip(*ranks, strict=True))
    assert profile.epoch_seconds(ranks[1]) == pytest.approx(expected, rel=1e-3)


@pytest.mark.parametrize(("room", "told"), [(4 * GIB, None), (4 * GIB, 40 * GIB), (40 * GIB, None)])
def test_the_safe_budget_fits_and_is_not_far_below_the_largest_that_does(corpus, room, told):
    def peak(budget):
        ways = ({}, {"max_recurrence": 1})
        return max(
            Machine.bytes(b) for more in ways for b in Loader(corpus, Batching(max_tokens=budget, **more))
        )

    profile = Machine(room, told).profile(Loader(corpus, WAYS[0]))
    assert ("ran out of memory" in repr(profile)) == (room == 4 * GIB)
    assert peak(profile.safe_max_tokens) <= room < peak(2 * profile.safe_max_tokens)


def test_a_step_that_never_fits_or_that_is_broken_says_so(corpus):
    with pytest.raises(MemoryError, match="Every batch"):
        Machine(GIB).profile(Loader(corpus, WAYS[0]))
    with pytest.raises(KeyError, match="labels"):
        loaders.profile(Loader(corpus, WAYS[0]), lambda batch: batch["labels"])


def test_the_step_gets_the_loaders_kind_of_batch_and_the_loader_keeps_its_place(corpus):
    batching, seen = Batching(batch_size=16, buckets=3, fixed_shapes=True), []
    loader = Loader(corpus, batching, masks=True, transform=lambda batch, rng: batch | {"extra": [1]})
    whole = list(loader)
    loader.seek(5)
    loaders.profile(loader, seen.append)
    assert {batch["source_mask"].shape for batch in seen} == {batch["source"].shape for batch in whole}
    assert all("extra" in batch for batch in seen)
    assert_same(islice(loader, 2), whole[5:7])
    seen.clear()
    loaders.profile(Loader(corpus, Batching(batch_size=16, drop_last=True)), seen.append)
    assert {len(batch["source"]) for batch in seen} == {16}


@pytest.mark.long
def test_tensorflows_own_allocator_is_measured_and_outlived():
    """On the CPU, TensorFlow can be made to use the allocator that it has on a GPU.

    That waits ten seconds before it gives up, so here the step raises its error for it.
    """
    pytest.importorskip("tensorflow")
    script = """
import loaders, tensorflow as tf
corpus = loaders.Corpus.from_sequences(ids=[[1] * n for n in [*range(4, 60)] * 10 + [130]])
def step(batch):
    rows, width = batch["ids"].shape
    if rows * width * width > 150_000:
        raise tf.errors.ResourceExhaustedError(None, None, "OOM when allocating tensor")
    return float(tf.fill([rows, width, width, 16], 1.0)[0, 0, 0, 0])
profile = loaders.profile(loaders.Loader(corpus, loaders.Batching(batch_size=48)), step)
safe = loaders.Loader(corpus, loaders.Batching(max_tokens=profile.safe_max_tokens, buckets=4))
list(map(step, safe))
print(profile.peak_memory(safe) / max(64 * b["ids"].size * b["ids"].shape[1] for b in safe), profile)
"""
    allocator = {"TF_CPU_ALLOCATOR_USE_BFC": "true"}
    done = subprocess.run(
        [sys.executable, "-c", script], env=os.environ | allocator, capture_output=True, text=True
    )
    assert "ran out of memory" in done.stdout, done.stderr[-2000:]
    assert float(done.stdout.split()[0]) == pytest.approx(1, abs=0.3)


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    demo = loaders.load("demo:translation", on_error="skip")["train"]
    path, profile = tmp_path_factory.mktemp("profile") / "step.json", Machine().profile(Loader(demo, WAYS[0]))
    profile.save(path)
    assert Profile.load(path) == profile
    return demo, path


def test_the_command_gives_minutes_for_every_way_and_suggests_the_quickest(saved):
    demo, path = saved
    command = [sys.executable, "-m", "loaders.cli", "plan", "demo:translation", "--batch-size", "32"]
    result = json.loads(subprocess.check_output([*command, "--profile", path, "--json"]))
    for way in result["comparison"]:
        batches = list(Loader(demo, Batching(**way["batching"])))
        assert 60 * way["minutes"] == pytest.approx(sum(map(Machine.seconds, batches)), rel=0.01)
        peak = peak_in_epochs(demo, Batching(**way["batching"]))
        assert 0.99 * peak <= way["peak_memory"] <= 1.15 * peak
    assert result["suggestion"] == min(result["comparison"], key=lambda way: way["minutes"])["name"]
    printed = " ".join(subprocess.check_output([*command, "--profile", path], text=True).split())
    assert "Estimates from 16 batches on a made-up GPU. The fit's error" in printed


def test_the_page_shows_estimates_and_adopts_the_quickest(saved):
    app = open_app("padding", "demo:translation", batch_size=32)
    run(app.text_input("padding.profile").set_value(str(saved[1])))
    before = table(app, "minutes")
    assert before["peak GiB"].min() > 1
    assert "The fit's error" in text(app)
    run(app.button("padding.suggestion").click())
    assert table(app, "minutes")["minutes"][0] == before["minutes"].min()
    assert "measured on the fields source, target" in text(open_app("padding", "demo:lm", profile=saved[1]))


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"format": 2}, "format 2"),
        ({"batches": []}, "no times"),
        ({"batches": [{"shape": [1, 2, 3]}]}, "lacks 'seconds'"),
        ({"batches": [{"shape": [1], "seconds": 1, "memory": None}]}, "a width for each field"),
        ({"capacity": "all"}, "capacity must be"),
    ],
)
def test_a_damaged_file_is_refused_by_name(saved, tmp_path, change, cause):
    (path := tmp_path / "bad.json").write_text(json.dumps(json.loads(saved[1].read_text()) | change))
    with pytest.raises(ValueError, match=f"bad.json is not a profile: .*{cause}"):
        Profile.load(path)


def test_a_profile_of_format_1_gives_the_costs_of_the_step_that_it_measured(corpus):
    profile, loader = (
        Profile.load(Path(__file__).parents[1] / "formats/profile-1.json"),
        Loader(corpus, WAYS[1]),
    )
    assert profile.epoch_seconds(loader) == pytest.approx(sum(map(Machine.seconds, loader)), rel=0.01)
    assert profile.peak_memory(loader) == pytest.approx(max(map(Machine.bytes, loader)), rel=0.01)
    assert (profile.device, profile.safe_max_tokens > 0) == ("a made-up GPU", True)


def test_an_uploaded_profile_outlasts_a_reload_on_any_page(saved):
    app = open_app("padding", "demo:translation", batch_size=32)
    run(app.main.file_uploader[0].upload("step.json", saved[1].read_bytes()))
    before = table(app, "minutes")
    link = dict(go(app, "lengths").query_params)
    assert table(go(open_app("lengths", **link), "padding"), "minutes").equals(before)
    assert "cut short. Upload it again" in text(
        open_app("padding", **link | {"profile": link["profile"][:90]})
    )
    assert "profile" not in press(go(app, "padding"), "Remove the profile").query_params


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (None, "is not a profile: it is a folder"),
        (b"[1, 2]", "is not a profile: it holds other JSON"),
        (b'{"model_type": "t5"}', "is not a profile: it holds other JSON"),
        (b'{"format": 1, "kind": "lm"}', "is not a profile: it holds other JSON"),
        (b'{"format": 1, "fields": 3, "batches": [4]}', "is not a profile: it is damaged"),
        (b"\xff\xfe\x00", "is not a profile: it is not JSON"),
        (b"", "is not a profile: it is not JSON"),
        (b" " * 2_000_000, "is not a profile: it is far too large"),
    ],
)
def test_anything_else_gets_a_plain_message(capsys, tmp_path, content, cause):
    path = tmp_path / "given"
    path.mkdir() if content is None else path.write_bytes(content)
    status, _, said = run_plan(capsys, "demo:lm", "--batch-size", 8, "--profile", path)
    assert status == 2
    assert cause in " ".join(said.split())
    assert cause in text(open_app("padding", "demo:lm", profile=path))


def test_a_missing_profile_is_named(tmp_path):
    assert f"There is no file {tmp_path / 'none'}." in text(open_app("padding", profile=tmp_path / "none"))
