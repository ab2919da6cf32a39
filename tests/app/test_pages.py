"""Every page on every kind, on awkward data, and with the real corpora's figures."""

import json
import re
from collections import Counter

import numpy as np
import pytest

import loaders
from app import ui
from app.settings import DEFAULT_BATCHING
from tests.app.helpers import PAGES, go, listed, metrics, open_app, run, table, text

KINDS = ["speech", "translation", "pinyin", "kbqa", "lm", "chat", "preference"]
MARKUP = "![x](http://127.0.0.1:9/x.png) <b>bold</b> $a$ **b**"

AWKWARD = {
    "one example": {"train.txt": "a\n"},
    "an empty split": {"train.txt": "a b\nb\n", "valid.txt": "\n"},
    "ids without a vocabulary": {"translate-train-00000-of-shuffle": "5 6 1\t7 1\n8 1\t9 9 1\n"},
    "lengths only": {
        "train.jsonl": "".join(
            json.dumps({"audio_filepath": f"{n}.wav", "duration": n}) + "\n" for n in (1, 2)
        )
    },
    "columns of ids": {"train.jsonl": '{"input_ids": [4, 5]}\n{"input_ids": []}\n'},
}


def write(folder, files):
    for name, content in files.items():
        (folder / name).write_text(content, encoding="utf-8")
    return folder


def unknown_share(field):
    tokens = [token for row in range(len(field)) for token in field.spell(row)]
    return sum(token not in field.vocab for token in tokens) / max(len(tokens), 1)


def counted(dataset, split):
    """Figures for each page, from the loader's own batches and plain counting."""
    corpus = dataset[split]
    batches = list(loaders.Loader(corpus, DEFAULT_BATCHING))
    first, found = next(iter(corpus.fields)), loaders.check(dataset).findings
    real = sum(batch[f"{first}_length"].sum() for batch in batches)
    cells = sum(len(batch["index"]) * batch[f"{first}_length"].max() for batch in batches)
    padding = {f"Padding of {first}": ui.percent(1 - real / cells)}
    codes = Counter(finding.code for finding in found if finding.split == split)
    # The vocabulary page opens on the field that some split's tokens fit worst.
    fields = [field for each in dataset.values() for field in each.fields.values() if field.vocab]
    vocab = max(fields, key=unknown_share).vocab if fields else None
    undecided = any(finding.severity == "error" for finding in dataset.findings)
    figures = {
        "overview": {"Examples": sum(map(len, dataset.values()))},
        "blend": {},
        "changes": {},
        "examples": {"Examples listed": len(corpus)},
        "export": {} if undecided else {"Steps": len(batches), "Examples": len(corpus)},
        "findings": {
            "Errors": sum(finding.severity == "error" for finding in found),
            "Warnings": sum(finding.severity == "warning" for finding in found),
        },
        "lengths": {"Examples dropped": 0, **padding},
        "padding": {"Steps": len(batches), **padding},
        "pinyin": {"Doubtful readings": codes["doubtful-reading"]} if dataset.kind == "pinyin" else {},
        "vocabulary": {"Vocabulary size": len(vocab)} if vocab else {},
    }
    return {
        page: {label: value if isinstance(value, str) else f"{value:,}" for label, value in each.items()}
        for page, each in figures.items()
    }


def assert_pages_show(app, dataset, split):
    expected = counted(dataset, split)
    for page in PAGES:
        go(app, page)
        assert not any("cannot be shown" in each.value for each in app.error), text(app)
        assert {label: metrics(app).get(label) for label in expected[page]} == expected[page], page
        assert expected[page] or app.info or re.search("Decide on|Train on several", text(app)), page


@pytest.mark.parametrize("kind", KINDS)
def test_every_page_gives_the_counted_figures_on_every_demo(kind):
    dataset = loaders.load(f"demo:{kind}", on_error="skip")
    assert_pages_show(open_app(data=f"demo:{kind}"), dataset, next(iter(dataset)))


@pytest.mark.long
@pytest.mark.parametrize("name", AWKWARD)
def test_every_page_copes_with_awkward_data(tmp_path, name):
    app = open_app(data=write(tmp_path, AWKWARD[name]))
    dataset = loaders.load(tmp_path, on_error="skip")
    for split, corpus in dataset.items():
        if len(dataset) > 1:
            run(app.selectbox(key="split").select(split))
        if len(corpus):
            assert_pages_show(app, dataset, split)
        else:
            for page in ("examples", "export", "lengths", "padding"):
                assert "no examples" in text(go(app, page)), page


def test_a_setting_that_the_data_cannot_meet_is_explained_and_can_be_reset():
    app = open_app("lengths", by="nothing")
    assert "nothing" in text(app)
    assert "cannot be shown" in app.error[0].value
    run(next(button for button in app.button if button.label == "Reset the batch settings").click())
    assert not app.error


@pytest.mark.parametrize(
    "settings", [{"max_length": 1}, {"pack": 64}, {"max_tokens": 8, "fixed_shapes": True}]
)
def test_unusual_batchings_are_accounted_for(settings):
    app = open_app("lengths", **settings)
    chosen = app.session_state["selection"]
    assert table(app, "batches")["examples"].sum() + int(metrics(app)["Examples dropped"]) == len(
        chosen.corpus
    )


@pytest.mark.parametrize("kind", KINDS)
def test_padding_by_bucket_is_that_of_the_loaders_batches(kind):
    corpus = next(iter(loaders.load(f"demo:{kind}", on_error="skip").values()))
    edge = int(np.median(corpus.lengths()))
    batching = loaders.Batching(batch_size=8, buckets=[edge], pad_to_multiple=4)
    app = open_app("lengths", f"demo:{kind}", batch_size=8, buckets=f"{edge},", pad_to_multiple=4)
    buckets = table(app, "batches")
    batches = list(loaders.Loader(corpus, batching))
    for bucket in (0, 1):
        own = [batch for batch in batches if (corpus.lengths()[batch["index"][0]] >= edge) == bucket]
        assert buckets["batches"][bucket] == len(own)
        for name in (name for name, field in corpus.fields.items() if not field.ignores):
            real = sum(batch[f"{name}_length"].sum() for batch in own)
            cells = sum(np.prod(batch[name].shape[:2]) for batch in own)
            assert buckets[f"{name} padding"][bucket] == pytest.approx(1 - real / cells)


def test_boundaries_edited_on_the_page_reach_the_sidebar_and_the_link(tmp_path):
    app = open_app("lengths", write(tmp_path, {"train.txt": "a\na b\na b c\na b c d\n"}))
    run(app.text_input(key="lengths.boundaries").set_value("3, 5"))
    assert table(app, "batches")[["bucket", "examples"]].to_numpy().tolist() == [
        ["under 3", 1],
        ["3 to 4", 2],
        ["5 and over", 1],
    ]
    assert app.text_input(key="buckets").value == "3, 5"
    assert app.query_params["buckets"] == "3,5"


def test_the_suggested_cap_drops_what_the_page_said_it_would(tmp_path):
    app = open_app("lengths", write(tmp_path, {"train.txt": "a\n" * 199 + "a " * 41 + "\n"}))
    assert table(app, "Dropping")["Dropping"].tolist()[:3] == ["1 (0.5%)", "0", "42 (9.5%)"]
    assert metrics(run(app.button(key="lengths.drop").click()))["Examples dropped"] == "1"


def test_audio_can_only_be_dropped():
    app = open_app("lengths", "demo:speech")
    (said,) = re.findall(r"A cap of [\d,]+ drops (\d+) example", text(app))
    assert metrics(run(app.button(key="lengths.cap").click()))["Examples dropped"] == said


def test_unknown_tokens_of_another_split_are_a_click_away_and_lead_to_their_rows(tmp_path):
    app = open_app("vocabulary", write(tmp_path, {"train.txt": "a <unk>\n", "test.txt": "a\nnew a new\n"}))
    assert "but only 66.7% of those in test" in text(app)
    run(next(button for button in app.button if button.label == "See those of test").click())
    assert table(app, "token").to_numpy().tolist() == [["new", 2]]
    assert list(listed(app, "file:line")["file:line"]) == ["test.txt:2"]


def test_search_narrows_the_examples_and_shows_ids(tmp_path):
    app = open_app("examples", write(tmp_path, {"train.txt": "a b\n\nB c\nc\n"}))
    run(app.text_input(key="examples.search").set_value("b"))
    assert list(listed(app, "file:line")["file:line"]) == ["train.txt:1", "train.txt:3"]
    run(app.text_input(key="examples.search").set_value("zzz"))
    assert "Nothing matches" in text(app)


def test_a_question_shows_the_triples_of_its_topic(tmp_path):
    files = {"kb.txt": "Up|year|2009\nUp|by|Ann\nDown|by|Bo\n", "qa_train.txt": "who made [Up]\tAnn\n"}
    triples = table(open_app("examples", write(tmp_path, files)), "subject")
    assert triples.to_numpy().tolist() == [["Up", "by", "Ann", True], ["Up", "year", "2009", False]]


def test_an_utterance_has_a_waveform_a_heat_map_and_its_audio():
    app = open_app("examples", "demo:speech")
    assert len(app.get("vega_lite_chart")) == 2
    assert len(app.get("audio")) == 1


def test_corpus_text_and_file_names_never_reach_markdown_or_html(tmp_path):
    folder = tmp_path / "<b>$a$ **b**"
    folder.mkdir()
    app = open_app(data=write(folder, {"train.txt": f"a\n{MARKUP}\n", "test.txt": f"<b>new</b> {MARKUP}\n"}))
    run(app.selectbox(key="split").select("test"))
    for page in PAGES:
        go(app, page)
        assert not any("<b>" in each.proto.body for each in app.get("html")), page
        for kind in (app.markdown, app.caption, app.error, app.warning, app.info, app.success):
            assert not any("**b**" in each.value or "![x]" in each.value for each in kind), page
    assert MARKUP in text(go(app, "examples"))


@pytest.mark.parametrize(
    ("given", "markdown"),
    [
        ("Padding of input_ids, 12.5%", "Padding of input_ids, 12.5%"),
        ("www.example.com", "` www.example.com `"),
        ("_a_", "` _a_ `"),
        (":red[a]", "` :red[a] `"),
        ("a`b``\n# c", "``` a`b`` # c ```"),
    ],
)
def test_a_label_that_could_be_markup_becomes_code(given, markdown):
    assert ui.literal(given) == markdown


def test_a_near_miss_is_not_rounded_to_all_or_nothing():
    assert [ui.percent(share) for share in (0, 0.00002, 0.1234, 0.99996, 1)] == [
        "0%",
        "0.002%",
        "12.3%",
        "99.996%",
        "100%",
    ]


def test_wikitext_has_its_known_unknown_tokens(real_data):
    folder = real_data / "lm" / "wikitext-2"
    app = open_app("vocabulary", folder, split="test")
    assert "it lacks 11,896, of 4,551 types" in text(app)
    words = (folder / "test.txt").read_text(encoding="utf-8").split()
    assert metrics(app)["Marked in the source"] == f"{words.count('<unk>'):,}"
    top = table(app, "token").iloc[0]
    assert top["count"] == words.count(top["token"])


def test_librispeech_lengths_match_their_known_range(real_data):
    app = open_app("lengths", real_data / "speech" / "manifests", split="train-clean-100")
    assert "from 140 to 2,451 frames" in text(app)
