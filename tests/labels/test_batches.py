"""The batch's `label`, and what the app and the report show of it."""

import numpy as np
import pytest

import loaders
from loaders import Batching, Corpus, Loader
from loaders.analysis.labels import label_counts, label_sentence, label_table
from loaders.cli import main
from loaders.recipe import Recipe
from loaders.report.as_html import report_html
from tests.app.helpers import listed, open_app, run, table, text
from tests.labels.helpers import MOODS, labelled

ROWS = [[3] * (1 + at % 7) for at in range(23)]
LABELS = {"int64": np.arange(23) % 3, "float32": np.arange(23) / 4 - 1}


@pytest.mark.parametrize("dtype", LABELS)
@pytest.mark.parametrize("way", ["numpy", "time_major", "to_tf", "to_torch", "to_dataloader"])
def test_each_row_has_its_label_and_nothing_else_changes(dtype, way):
    batching = Batching(max_tokens=16, buckets=2, fixed_shapes=True)
    loader, plain = (
        Loader(Corpus.from_sequences(text=ROWS, **more), batching, time_major=way == "time_major")
        for more in ({"label": LABELS[dtype]}, {})
    )
    if way.startswith("to_"):
        pytest.importorskip("tensorflow" if way == "to_tf" else "torch")
        loader = getattr(loader, way)()
    expected = np.append(LABELS[dtype], -100 if dtype == "int64" else np.nan).astype(dtype)
    for batch, other in zip(loader, plain, strict=True):
        np.testing.assert_array_equal(np.asarray(batch.pop("label")), expected[other["index"]], strict=True)
        assert {k: np.asarray(v).tolist() for k, v in batch.items()} == {
            k: v.tolist() for k, v in other.items()
        }


@pytest.fixture
def data(tmp_path):
    labelled(tmp_path / "data/train.csv", [*MOODS, "good"])
    return labelled(tmp_path / "data/test.csv", ["bad", None, "odd"]).parent


def test_packing_is_refused_and_not_offered(data, capsys):
    dataset, packed = loaders.load(data), Batching(batch_size=2, pack=32)
    for attempt in (lambda: Loader(dataset["train"], packed), lambda: Recipe.of(dataset, packed)):
        with pytest.raises(ValueError, match="set label=none"):
            attempt()

    def plan(*more):
        with pytest.raises(SystemExit):
            main(["plan", str(data), "--batch-size", "2", "--json", *more])
        return "".join(capsys.readouterr())

    assert '"packed"' not in plan()
    assert '"packed"' in plan("--set", "label=none")
    assert "label=none" in plan("--pack", "32")
    assert "Packed rows" not in text(open_app("padding", data=data))


def test_classes_by_split(data):
    dataset = loaders.load(data)
    assert label_table(label_counts(dataset)).to_dict("list") == {
        "label": ["bad", "good", "odd", "(no label)"],
        "in train": [2, 3, 0, 0],
        "in test": [1, 0, 1, 1],
    }
    assert label_sentence(dataset) == (
        'The examples fall into 3 classes. The largest in train is "good", with 60%. '
        'No example of train has "odd". There is no label for 1 example of test.'
    )
    assert "Labels by split" in report_html(loaders.check(dataset), Batching(batch_size=2))


@pytest.mark.parametrize(
    ("cells", "rows"), [([at / 7 for at in range(90)], 10), ([at % 30 for at in range(90)], 21)]
)
def test_scores_and_many_classes_are_counted_in_full(tmp_path, cells, rows):
    counts = label_counts(loaders.load(labelled(tmp_path / "train.csv", cells)))
    assert (len(counts), counts["examples"].sum()) == (rows, 90)


def test_the_app_shows_labels_and_has_a_control(data):
    assert table(open_app(data=data), "in train")["in train"].tolist() == [2, 3, 0, 0]
    app = open_app("examples", data=data)
    assert listed(app, "label")["label"].tolist() == [*MOODS, "good"]
    assert "good (1)" in text(app)
    control = next(box for box in app.sidebar.selectbox if box.label == "Label column")
    assert "good (1)" not in text(run(control.select("none")))
