"""The app speaks of controls by their labels, takes what it prints, and counts what it names."""

import re

import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as some

import loaders
from app import edits, wording
from loaders import Batching
from loaders.core import Question
from tests.app.helpers import PAGES, go, listed, metrics, open_app, press, run, text, upload
from tests.app.test_settings import BATCHINGS
from tests.corpora.helpers import write

CODE = re.compile(r"\b(max|min|batch|drop|fixed|pad)_[a-z]+|--[a-z]|[a-z]=|batchlens-\w+/")
PINYIN = "1\twoquyinxing。\t我_去_银__行___。\n2\tnihao\t你_好__\n"
EDITS = [
    *((name, value) for name in ("shuffle", "fixed_shapes", "shortest_first") for value in (True, False)),
    *((name, value) for name in ("max_tokens", "pack", "buckets") for value in (None, 7, 512)),
    ("buckets", (5, 9)),
    ("max_recurrence", 0.1),
    ("pad_to_multiple", 3),
]


def batching(app):
    return app.session_state["settings"].batching


@pytest.mark.parametrize(
    ("query", "said"),
    [
        ({"max_tokens": 20}, "do not fit in “Budget” (20)"),
        ({"max_recurrence": 0.0001}, "“Most recurrence” (0.0001) cannot be met"),
        ({"drop_last": True, "ranks": 100}, "with “Drop short last batches” they make"),
        ({"pack": 64, "buckets": 3}, "so “Buckets” does not apply"),
        ({"data": "demo:lm", "set_min_length": 0}, "“Least length” must be at least 1"),
        ({"data": "demo:pinyin", "set_max_length": 0}, "“Greatest length” must be"),
        ({"data": "demo:lm", "set_stride": 2, "kind": "lm"}, "“Vocabulary”, “Line separator”, “Least"),
    ],
)
def test_a_message_names_a_control_by_its_label(query, said):
    app = open_app("padding", **query)
    assert said in text(app)
    assert not CODE.search(text(app) + " ".join(button.help for button in app.button))


@pytest.mark.parametrize(
    ("files", "said"),
    [
        ({"a.txt": "我们 的 银行\n".encode("gbk")}, "The file is not UTF-8."),
        ({"qa_train.txt": b"who made [Up]\tAnn\n"}, "with “Knowledge base”."),
        ({f"a.{tag}": b"a\n" for tag in ("en", "de", "fr")}, "in 3 languages here"),
        ({"a.jsonl": b'{"p": 1, "q": 2}\n'}, "Its columns are: p (number)"),
    ],
)
def test_a_message_about_uploads_names_no_flag_and_no_temporary_folder(files, said):
    app = upload(open_app(data="upload:"), files.items())
    assert said in text(app)
    assert not CODE.search(text(app))


def test_a_message_names_the_kind_control_and_not_its_flag(tmp_path):
    app = open_app(data=write(tmp_path, {"train.txt": "words\n"}), kind="kbqa")
    assert "the “Kind”" in text(app)
    assert not CODE.search(text(app))


def test_no_page_names_the_folder_of_uploads():
    app = press(upload(open_app("examples", "upload:"), [("train.txt", b"a\nb\n")]), "Exclude line 1")
    for page in PAGES:
        shown = text(go(app, page)) + "".join(each.value for each in app.code)
        assert app.session_state["uploads"].name not in shown, page


def test_the_users_own_text_is_not_relabelled():
    message = '/data/batch_size/max_tokens.txt:3: "set max_length=3" is packed with buckets of text.'
    assert wording.of_batching(message) == wording.of_reading(message) == message


def test_a_question_names_its_controls_and_leaves_the_names_of_columns_alone():
    error = Question("Is max_length the label?", [{"label": "max_length"}, {"label": "none"}]).error()
    assert wording.of_question(error) == "Is max_length the label?"
    assert wording.of_reading(error) == "Is max_length the label? Choose with “Label column”."


@given(some.sampled_from(BATCHINGS), some.lists(some.sampled_from(EDITS), max_size=6))
def test_the_newest_batch_setting_always_wins(settings, changes):
    for name, value in changes:
        settings = edits.with_setting(settings, name, value)
        assert getattr(settings, name) == value


def test_clearing_the_budget_brings_back_a_batch_size():
    app = run(open_app("export", max_tokens=512, buckets=3).number_input(key="max_tokens").set_value(None))
    assert batching(app) == Batching(batch_size=32, buckets=3)
    assert app.toast[0].value == "Also changed: Batch size: 32"


def test_fixed_shapes_win_over_an_adopted_loose_sort():
    app = press(open_app("padding", "demo:lm", batch_size=8, max_length=50), "Roughly sorted")
    assert batching(app).max_recurrence
    run(app.toggle(key="fixed_shapes").set_value(True))
    assert batching(app) == Batching(batch_size=8, max_length=50, fixed_shapes=True)


@pytest.mark.parametrize(
    ("typed", "lengths"),
    [
        ("1,200", (1200,)),
        ("1200", (1200,)),
        ("800, 1,200", (800, 1200)),
        ("800,1,200,1,500", (800, 1200, 1500)),
        ("20,000", (20_000,)),
        ("12,500", (12_500,)),
        ("100,200,300", (100, 200, 300)),
        ("8,128,256", (8, 128, 256)),
        ("10,20 40,", (10, 20, 40)),
        ("1, 200", (1, 200)),
        ("", ()),
    ],
)
def test_lengths_are_read_as_they_are_printed(typed, lengths):
    assert edits.parse_lengths(typed, longest=15_000) == lengths


@pytest.mark.parametrize(
    ("typed", "lengths"),
    [
        ("8,128", (8, 128)),
        ("4,8,128", (4, 8, 128)),
        ("1,200", (1200,)),
        ("2,500", (2500,)),
        ("90, 2,100", (90, 2100)),
    ],
)
def test_a_comma_parts_two_lengths_where_only_those_are_of_use(typed, lengths):
    assert edits.parse_lengths(typed, longest=430) == lengths


@pytest.mark.parametrize(("typed", "share"), [("5%", 0.05), (" 0.07 % ", 0.0007), ("0.05", 0.05), ("", None)])
def test_a_recurrence_may_be_typed_as_a_percentage(typed, share):
    app = open_app("export", batch_size=8, max_recurrence=0.5)
    assert batching(run(app.text_input("max_recurrence.text").set_value(typed))).max_recurrence == share


@pytest.mark.parametrize(
    ("box", "typed", "parameter"),
    [
        ("lengths.boundaries", "1,200", "1200,"),
        ("lengths.boundaries", "1200", "1200,"),
        ("buckets", "1,200", "1200,"),
        ("buckets", "12", "12"),
    ],
)
def test_a_lone_number_is_a_boundary_on_the_page_and_a_count_in_the_sidebar(box, typed, parameter):
    assert run(open_app("lengths").text_input(key=box).set_value(typed)).query_params["buckets"] == parameter


@pytest.mark.parametrize(("parameter", "buckets"), [("1,200", (1, 200)), ("1200", 1200), ("1200,", (1200,))])
def test_buckets_in_a_released_link_keep_their_meaning(parameter, buckets):
    assert batching(open_app("export", buckets=parameter)).buckets == buckets


def test_what_a_split_gives_in_one_epoch_obeys_the_cap():
    settings = Batching(batch_size=8, max_length=12, drop_last=True)
    app = open_app(batch_size=8, max_length=12, drop_last=True)
    (chart,) = (each for each in app.get("vega_lite_chart") if '"title": "Examples"' in each.proto.spec)
    drawn = pa.ipc.open_stream(chart.proto.datasets[0].data.data).read_all().to_pydict()
    assert dict(zip(drawn["split"], drawn["examples"], strict=True)) == {
        split: sum(len(batch["index"]) for batch in loaders.Loader(corpus, settings))
        for split, corpus in loaders.load("demo:translation").items()
    }


def test_hanzi_are_counted_without_underscores_and_marks(tmp_path):
    figures = metrics(open_app(data=write(tmp_path, {"zh.tsv": PINYIN})))
    assert figures == {"Examples": "2", "Letters of pinyin": "17", "Hanzi": "6"}


def test_pinyin_rows_read_as_syllables_and_hanzi_in_every_table(tmp_path):
    app = open_app("examples", write(tmp_path, {"zh.tsv": PINYIN}))
    assert listed(app, "hanzi").loc[1, ["pinyin", "hanzi"]].tolist() == ["ni hao", "你好"]
    row = "我去银行。 | wo qu yin xing 。"
    assert list(listed(go(app, "findings"), "what is wrong")["row"]) == [row]
    assert list(listed(press(app, "Exclude this row"), "decision")["row"]) == [row]
