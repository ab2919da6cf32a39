import json
from types import SimpleNamespace

import numpy as np
import pytest

from loaders import Batching, load, plan
from loaders.batching import exports
from loaders.batching.plan import plan_quietly

LENGTHS = np.random.default_rng(0).integers(1, 60, (2, 300))


def buckets_of(batches, boundaries, key):
    """The set of buckets in each batch."""
    return [set(np.searchsorted(boundaries, key[batch], "right").tolist()) for batch in batches]


@pytest.mark.parametrize(
    "settings",
    [
        {"batch_size": 8, "buckets": 4},
        {"batch_size": 8, "buckets": [20, 40], "drop_last": True, "max_length": 50, "by": "target"},
        {"max_tokens": 300, "buckets": 4},
        {"max_tokens": 55, "buckets": [10, 500], "by": "source"},
    ],
)
def test_tf_data_makes_our_buckets_from_the_exported_code(settings):
    tf = pytest.importorskip("tensorflow")
    lengths = dict(zip(("source", "target"), LENGTHS, strict=True))
    ours = plan_quietly(lengths, Batching(**settings, shuffle=False))
    dataset = tf.data.Dataset.from_tensor_slices((np.arange(300), *LENGTHS)).map(
        lambda row, source, target: {"row": row, "source": tf.zeros([source]), "target": tf.zeros([target])}
    )
    scope = {"tf": tf, "dataset": dataset}
    exec(exports.tf_data_code(ours), scope)
    theirs = list(scope["dataset"].as_numpy_iterator())
    rows = [batch["row"] for batch in theirs]
    assert sorted(np.concatenate(rows)) == sorted(ours.indices)
    key = lengths.get(settings.get("by"), LENGTHS.max(axis=0))
    assert all(len(inside) == 1 for inside in buckets_of(rows, ours.boundaries, key))
    if "max_tokens" in settings:
        assert max(batch[name].size for batch in theirs for name in lengths) <= settings["max_tokens"]
    else:
        assert sorted(map(list, rows)) == sorted(map(list, ours))


def test_lhotse_bins_hold_their_upper_edge_in_its_own_unit():
    batches = plan([99, 100, 250], Batching(max_tokens=20_000, buckets=[100, 200]))
    assert exports.lhotse_settings(batches, None)["duration_bins"] == [99, 199]
    in_seconds = exports.lhotse_settings(batches, 0.01)
    assert in_seconds["duration_bins"] == pytest.approx([0.995, 1.995], abs=2e-5)
    assert in_seconds["max_duration"] == 200


@pytest.mark.filterwarnings("ignore:.*eagerly read")
@pytest.mark.parametrize("shift", [0.01, 0.02])
@pytest.mark.parametrize("limits", [{}, {"max_length": 120}, {"max_tokens": 130}], ids=str)
def test_lhotse_makes_our_buckets_of_our_examples_from_the_exported_code(tmp_path, shift, limits):
    import lhotse.dataset

    durations = np.arange(200, 3000, 5) / 1000
    frames = np.array([lhotse.utils.compute_num_frames(each, shift, 16_000) for each in durations])
    manifest = [{"id": f"u{row}", "num_frames": int(n), "frame_shift": shift} for row, n in enumerate(frames)]
    (tmp_path / "train.jsonl").write_text("\n".join(map(json.dumps, manifest)))
    (field,) = load(tmp_path)["train"].fields.values()
    ours = plan_quietly(field.lengths, Batching(**{"max_tokens": 9000, **limits}, buckets=[50, 51, 100]))
    cuts = lhotse.CutSet([lhotse.MonoCut(str(row), 0, each, 0) for row, each in enumerate(durations)])
    scope = {"cuts": cuts, "DynamicBucketingSampler": lhotse.dataset.DynamicBucketingSampler}
    exec(exports.lhotse_code(ours, field.seconds), scope)
    rows = [[int(cut.id) for cut in batch] for batch in scope["sampler"]]
    assert sorted(np.concatenate(rows)) == np.flatnonzero(frames <= min([9000, *limits.values()])).tolist()
    assert all(len(inside) == 1 for inside in buckets_of(rows, ours.boundaries, frames))


def test_the_lhotse_code_caps_text_by_its_tokens():
    code = exports.lhotse_code(plan([3, 8, 9], Batching(batch_size=2, buckets=[5], max_length=8)), None)
    scope = {"cuts": SimpleNamespace(filter=lambda keep: keep)}
    exec(code.splitlines()[0], scope)
    assert [scope["cuts"](SimpleNamespace(num_tokens=n)) for n in (8, 9)] == [True, False]


@pytest.mark.parametrize(
    ("row", "options", "seconds"),
    [
        ({"num_frames": 150, "frame_shift": 20}, {}, 3),
        ({"num_frames": 150}, {}, 1.5),
        ({"duration": 3.0, "frame_shift": 0.02}, {}, 3),
        ({"features": {"num_frames": 150, "frame_shift": 0.02}}, {"length": "features.num_frames"}, 3),
    ],
)
def test_a_manifests_frame_shift_gives_its_seconds(tmp_path, row, options, seconds):
    (tmp_path / "train.jsonl").write_text(json.dumps({"id": "a", **row}))
    for _ in ("read", "cached"):
        (field,) = load(tmp_path, **options)["train"].fields.values()
        assert field.lengths[0] * field.seconds == pytest.approx(seconds)
