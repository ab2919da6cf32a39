"""Memory and padding as they are shown, against the batches of several epochs of a real loader."""

import json

import pytest

import loaders
from loaders import Batching, Loader
from loaders.report.views import views
from tests.app.helpers import metrics, open_app, table, text
from tests.planning import helpers
from tests.planning.test_command import run
from tests.planning.test_pairs import corpus_of
from tests.planning.test_profile import Machine

SORTED_FIRST = Batching(batch_size=16, shortest_first=True)


def epoch_of(corpus, batching, epoch, seed=0):
    loader = Loader(corpus, batching, seed)
    loader.set_epoch(epoch)
    return list(loader)


def padding_of(batches):
    real = sum(batch[f"{name}_length"].sum() for batch in batches for name in ("source", "target"))
    return 1 - real / sum(batch[name].size for batch in batches for name in ("source", "target"))


@pytest.fixture(scope="module")
def demo():
    return loaders.load("demo:translation", on_error="skip")["train"]


@pytest.mark.parametrize("drop_last", [False, True])
def test_memory_is_that_of_the_worst_epoch_though_the_first_is_harmless(drop_last):
    lengths = [*range(10, 24), 200]
    corpus, batching = (
        corpus_of({"source": lengths, "target": lengths}),
        Batching(batch_size=12, drop_last=drop_last),
    )

    def peak(seed, epoch):
        return max(map(Machine.bytes, epoch_of(corpus, batching, epoch, seed)))

    worst = max(peak(0, epoch) for epoch in range(10))
    seed = next(seed for seed in range(50) if peak(seed, 0) < worst / 2)
    loader, machine = Loader(corpus, batching, seed), Machine()
    assert machine.profile(loader).peak_memory(loader) == pytest.approx(worst, rel=0.01)
    assert (12, 200, 200) in machine.shapes


def test_the_command_says_that_a_later_epoch_does_not_fit(capsys, tmp_path, tmp_path_factory):
    for side in ("en", "de"):
        (tmp_path / f"train.{side}").write_text("".join(f"{side} " * n + "\n" for n in [*range(10, 24), 200]))
    corpus, batching = loaders.load(tmp_path)["train"], Batching(batch_size=12, shortest_first=True)
    peaks = [max(map(Machine.bytes, epoch_of(corpus, batching, epoch))) for epoch in range(8)]
    assert peaks[0] < max(peaks) / 2
    file = tmp_path_factory.mktemp("profile") / "step.json"
    Machine(room=int(0.9 * max(peaks))).profile(Loader(corpus, batching)).save(file)
    flags = ["--batch-size", 12, "--shortest-first", "--profile", file, "--json"]
    result = json.loads(run(capsys, tmp_path, *flags)[1])
    assert result["peak_memory"] == pytest.approx(max(peaks), rel=0.02)
    assert (result["fits"], result["largest_batch"]) == (False, [12, int(corpus.lengths().max())])


def test_the_command_gives_an_ordinary_epoch_with_the_sorted_one_beside_it(capsys, demo, tmp_path):
    first, second, third = (epoch_of(demo, SORTED_FIRST, epoch) for epoch in range(3))
    loader = Loader(demo, SORTED_FIRST)
    (profile := Machine().profile(loader)).save(file := tmp_path / "profile.json")
    flags = ["--batch-size", 16, "--shortest-first", "--profile", file, "--json"]
    result = json.loads(run(capsys, "demo:translation", *flags)[1])
    assert (result["padding"], result["first_epoch_padding"]) == pytest.approx(
        (padding_of(second), padding_of(first))
    )
    assert result["recurrence"] == helpers.recurrence(
        *([batch["index"] for batch in each] for each in (second, third))
    )
    seconds = pytest.approx(sum(map(Machine.seconds, second)), rel=0.01)
    assert (60 * result["minutes"], profile.epoch_seconds(loader)) == (seconds, seconds)


def test_the_pages_and_the_report_do_so_too(demo):
    first, second = (padding_of(epoch_of(demo, SORTED_FIRST, epoch)) for epoch in range(2))
    assert second > 2 * first
    pages = [
        open_app(page, "demo:translation", batch_size=16, shortest_first="true")
        for page in ("overview", "padding")
    ]
    *_, reported = views(loaders.load("demo:translation", on_error="skip"), "train", SORTED_FIRST, 0)
    for said in (*map(text, pages), reported.sentence):
        assert f"{second:.1%} of the cells" in said
        assert f"The first epoch is sorted, and pads {first:.1%}." in said
    assert "Other settings pad" in text(pages[0])
    yours = table(pages[1], "recurrence").iloc[0]
    assert [yours["padding"], yours["first-epoch padding"]] == pytest.approx([second, first])
    assert metrics(pages[1])["Recurrence"] == f"{yours['recurrence']:.1%}"
