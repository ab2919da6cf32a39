"""Adding and removing benchmarks on the Findings page."""

import random

from tests.app.helpers import action, open_app, run, text
from tests.checks.helpers import prose
from tests.corpora.helpers import skip, write

ITEM = "Which river flows through the capital of Hungary?"


def add(app, path):
    next(field for field in app.text_input if "benchmark" in field.label).set_value(path)
    return run(action(app, "benchmarks.add").click())


def test_a_benchmark_is_added_shown_beside_the_row_missed_and_removed(tmp_path, monkeypatch):
    root = write(tmp_path / "root", {"data/train.txt": f"It rains.\nQuestion: {ITEM}\n", "quiz.txt": ITEM})
    write(tmp_path, {"outside.txt": ITEM})
    monkeypatch.setenv("BATCHLENS_DATA_ROOT", str(root))
    app = open_app("findings", "data")
    assert "outside the data folder" in text(add(app, "../outside.txt"))
    assert "no such benchmark" in text(add(app, "nothing.txt"))
    assert "Benchmark: quiz.txt:1" in text(add(app, "quiz.txt"))
    assert skip(root / "data").benchmarks == (root / "quiz.txt",)
    (root / "quiz.txt").unlink()
    assert "It cannot be read" in text(run(app))
    run(action(app, "benchmarks.remove.0").click())
    assert skip(root / "data").benchmarks == ()
    run(action(app, "undo").click())
    assert skip(root / "data").benchmarks == (root / "quiz.txt",)


def test_a_near_copy_shows_where_it_differs_however_long_it_is(tmp_path):
    long = prose(random.Random(0), 400)
    app = open_app(
        "findings", write(tmp_path, {"train.txt": f"{long}\n{long} Subscribe\n"}), group="similar-text"
    )
    assert any("<mark> Subscribe</mark>" in each.proto.body for each in app.get("html"))
