import pytest

import loaders
from loaders import Batching, Loader
from loaders.analysis.comparison import title_of
from tests.app.helpers import go, metrics, open_app, run, table, text


@pytest.mark.parametrize("kind", ["speech", "translation", "pinyin", "kbqa", "lm"])
def test_the_page_shows_the_padding_of_the_loaders_batches(kind):
    app = open_app("padding", f"demo:{kind}", batch_size=8, buckets=3)
    corpus = next(iter(loaders.load(f"demo:{kind}", on_error="skip").values()))
    batches = list(Loader(corpus, Batching(batch_size=8, buckets=3)))
    assert not app.error
    assert metrics(app)["Steps"] == f"{len(batches):,}"
    for name in corpus.fields:
        real = sum(batch[f"{name}_length"].sum() for batch in batches)
        allocated = sum(batch[name].shape[0] * batch[name].shape[1] for batch in batches)
        assert float(metrics(app)[f"Padding of {name}"][:-1]) == pytest.approx(
            100 - 100 * real / allocated, abs=0.051
        )


@pytest.mark.parametrize("way", ["equal-mass", "loose sort", "packed"])
def test_one_click_adopts_a_way_on_every_page(way):
    app = open_app("padding", "demo:lm", batch_size=8)
    promised = table(app, "recurrence").set_index("batching").loc[title_of(way)]
    run(app.button(f"padding.adopt.{way}").click())
    assert table(app, "recurrence").set_index("batching").loc["Your settings"].equals(promised)
    assert metrics(go(app, "export"))["Steps"] == f"{promised['steps']:,}"


def test_the_suggestion_lowers_the_padding():
    app = open_app("padding", "demo:lm", batch_size=8, buckets=1)
    before = table(app, "recurrence")["padding"][0]
    run(app.button("padding.suggestion").click())
    assert table(app, "recurrence")["padding"][0] < before


def test_ranks_are_rehearsed_and_too_many_are_explained():
    app = open_app("padding", "demo:speech", batch_size=8)
    run(app.number_input("padding.ranks").set_value(3))
    assert table(app, "rank")["steps"].nunique() == 1
    assert len(table(app, "rank")) == 3
    assert "too few examples for 1000 ranks" in text(run(app.number_input("padding.ranks").set_value(1000)))


def test_settings_that_leave_no_batch_say_what_to_do():
    assert "longer than “Length cap”. Raise the limits" in text(
        open_app("padding", "demo:speech", max_length=1)
    )


@pytest.mark.parametrize("settings", [{"batch_size": 1}, {"max_tokens": 8, "pack": 8}])
def test_a_corpus_of_one_line_draws_every_panel_but_that_of_buckets(tmp_path, settings):
    (tmp_path / "train.txt").write_text("a b c\n")
    app = open_app("padding", str(tmp_path), kind="lm", **settings)
    assert not app.error
    assert metrics(app)["Steps"] == "1"
    assert len(app.get("vega_lite_chart")) == 5
    assert "More buckets" in text(open_app("padding", str(tmp_path), kind="lm", tabs="curves,", **settings))


def test_the_page_opens_on_a_real_batch_and_explains_recurrence_where_it_first_appears():
    app = open_app("padding", "demo:lm", batch_size=8, field="inputs")
    corpus = loaders.load("demo:lm", on_error="skip")["train"]
    batch = list(Loader(corpus, Batching(batch_size=8)))[app.number_input("padding.step").value]
    padded = batch["inputs"].size - batch["inputs_length"].sum()
    assert f"8 examples in 8 × {batch['inputs'].shape[1]} cells, of which {padded} (" in text(app)
    first = next(line for line in text(app).splitlines() if "recurrence" in line.lower())
    assert "Recurrence is the share of batch mates" in first

    run(app.button("padding.suggestion").click())
    adopted = Loader(corpus, app.session_state["settings"].batching)
    widths = {index: each["inputs"].shape[1] for each in adopted for index in each["index"]}
    cells = sum(widths[index] for index in batch["index"])
    before = open_app("padding", "demo:lm", batch_size=8, field="inputs")
    assert f"its new batch: {cells - batch['inputs_length'].sum()} of {cells} cells" in text(before)


@pytest.mark.parametrize(
    ("settings", "way", "said"),
    [
        ({"shuffle": "false"}, "searched", "Adopted: Best buckets. Also changed: Shuffle: on"),
        ({"fixed_shapes": "true"}, "sorted", "Adopted: Fully sorted. Also changed: Fixed shapes: off"),
        ({"shortest_first": "true"}, "searched", "Adopted: Best buckets."),
        ({"buckets": 3}, "loose sort", "Adopted: Roughly sorted."),
    ],
)
def test_adopting_a_way_says_what_else_changed(settings, way, said):
    app = open_app("padding", "demo:lm", batch_size=8, **settings)
    assert ("It also sets Shuffle: on." in text(app)) == ("shuffle" in settings)
    assert [toast.value for toast in run(app.button(f"padding.adopt.{way}").click()).toast] == [said]


@pytest.mark.parametrize("rows", [[[1]], [[], []], [[1], [2, 3, 4], [5, 6]]])
@pytest.mark.parametrize(
    "settings", [{"batch_size": 1}, {"max_tokens": 64, "pack": 8, "fixed_shapes": "true"}]
)
def test_the_pictures_bear_tiny_and_empty_examples(tmp_path, rows, settings):
    (tmp_path / "train.jsonl").write_text("".join(f'{{"input_ids": {row}}}\n' for row in [*rows, [7]]))
    app = open_app("padding", tmp_path, largest=0, **settings)
    assert not app.error
    assert "The same examples, each in its new batch" in text(app)


def test_examples_that_the_other_way_leaves_out_are_counted(tmp_path):
    (tmp_path / "train.txt").write_text("a\nb\nc d\ne f\n")
    app = open_app("padding", tmp_path, kind="lm", batch_size=1, pack=16, drop_last="true")
    assert not app.error
    assert "4 are left out of this epoch" in text(app)
