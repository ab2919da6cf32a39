"""Adding and removing benchmarks on the Findings page."""

from tests.app.helpers import action, open_app, run, text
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
