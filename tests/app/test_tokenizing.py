"""Choosing a vocabulary, a cap and a kind in the app, and looking at a chat."""

import re

import pytest

from tests.app.helpers import go, listed, metrics, open_app, press, run, table, text
from tests.corpora.helpers import skip, write
from tests.corpora.models import T5, jsonl, model_folder

PAIRS = {
    "train.en": "the cat sat .\nthe cat\nthe dog\n",
    "train.de": "die Katze sass .\ndie Katze\nder Hund\n",
}


def compared(app):
    """Each column of figures, by its title and then by its labels."""
    bodies = [each.proto.body for each in app.get("html") if 'class="bl-figures' in each.proto.body]
    labels, *columns = (
        re.findall("<div(?: title[^>]*)?>(?:<b>)?(.*?)(?:</b>)?</div>", body) for body in bodies
    )
    return {column[0]: dict(zip(labels[1:], column[1:], strict=True)) for column in columns}


def recipe_options(app):
    toml = next(code.value for code in go(app, "export").code if code.language == "toml")
    return toml.partition("[source.options]")[2].partition("\n[")[0].strip()


def test_a_candidate_has_the_figures_that_adopting_it_gives(tmp_path):
    model_folder(write(tmp_path, PAIRS) / "m", {})
    app = open_app("vocabulary", tmp_path, field="source", compare="m,character,5", batch_size=3)
    columns = compared(app)
    assert list(columns) == ["In use", "m", "character", "At most 5"]
    # The model lacks "dog": 1 of 8 words and 3 ends. Both sides make 3 rows of 5.
    assert [columns["m"][n] for n in ("Unknown in train", "Tokens a word", "Cells in an epoch")] == [
        "9.1%",
        "1.38",
        "30",
    ]
    assert columns["character"]["Longest"] == str(len("the cat sat .") + 1)
    app = run(app.button("vocabulary.adopt.m").click())
    assert compared(app)["In use"] == columns["m"]
    assert listed(app, "source")["source"].tolist() == ["the ‹dog›"]
    assert recipe_options(app) == 'tokenizer = "./m"'


def test_a_candidate_that_cannot_be_read_leaves_the_others():
    app = open_app("vocabulary", compare="gone.json,100")
    assert ("no such tokenizer file" in text(app), list(compared(app))) == (True, ["In use", "At most 100"])


@pytest.mark.parametrize("kind", ["translation", "lm", "chat"])
def test_a_size_from_the_curve_reaches_its_coverage_and_one_less_does_not(kind):
    app = open_app("vocabulary", f"demo:{kind}")
    app = run(app.button("vocabulary.size.0.95").click())
    name, size = app.query_params.get("field"), int(app.query_params["set.vocab_size"])
    assert int(metrics(app)["Vocabulary size"].replace(",", "")) <= size

    def covered(size):
        fields = skip(f"demo:{kind}", vocab_size=size)["train"].fields
        texts = [f for n, f in fields.items() if f.is_text and n != "inputs" and name in (None, n)]
        return [1 - f.counts[f.lookup < 0].sum() / f.counts.sum() for f in texts]

    assert any(a >= 0.95 > b for a, b in zip(covered(size), covered(size - 1), strict=True))


def test_dropping_and_truncating_are_set_side_by_side_and_replace_each_other(tmp_path):
    rows = [("a", "b"), ("a b c d e f", "g h"), ("a", "b c d e f")]
    chats = (
        {"messages": [{"role": "user", "content": q}, {"role": "assistant", "content": a}]} for q, a in rows
    )
    app = open_app("lengths", write(tmp_path, {"train.jsonl": jsonl(*chats)}), cap=7)
    costs = table(app, "Dropping").set_index("what")
    # A chat is its words and four marks, and an answer's loss takes in its end mark.
    assert costs.loc["Loss tokens lost"].tolist() == ["9 (81.8%)", "6 (54.5%)"]
    assert costs.loc["Examples left with no answer"].tolist() == ["0", "1 (33.3%)"]
    app = press(app, "Drop above 7")
    assert metrics(app)["Examples dropped"] == "2"
    app = press(app, "Truncate to 7")
    assert (metrics(app)["Examples dropped"], metrics(app)["99th percentile"]) == ("0", "7")
    assert table(app, "Dropping").set_index("what").equals(costs)
    assert recipe_options(app) == "truncate = 7"


def test_a_chat_shows_its_turns_as_text_and_shades_its_loss(tmp_path):
    turns = [{"role": "user", "content": "<b>Hi</b>"}, {"role": "assistant", "content": "Good day"}]
    app = open_app("examples", write(tmp_path, {"train.jsonl": jsonl({"messages": turns})}))
    page = "".join(each.proto.body for each in app.get("html"))
    assert ("<b>user</b>&lt;b&gt;Hi" in page, "<b>Hi" in page) == (True, False)
    assert [t.strip() for t in re.findall('class="bl-loss"[^>]*>([^<]*)', page)] == [
        "Good",
        "day",
        "&lt;eos&gt;",
    ]


def test_a_table_of_prompts_opens_as_chat(tmp_path):
    write(tmp_path, {"train.jsonl": jsonl({"prompt": "How do you do?", "completion": "Very well."})})
    assert "Prompts and answers seem to match" in text(open_app(data=tmp_path))


@pytest.mark.parametrize(
    ("kind", "trainer"), [("chat", "hf.Trainer("), ("translation", "hf.Seq2SeqTrainer(")]
)
def test_the_snippet_names_the_trainer_for_the_kind(kind, trainer):
    app = open_app("export", f"demo:{kind}", trainer="Transformers")
    assert trainer in next(code.value for code in app.code if code.language == "python")


@pytest.mark.parametrize("demo", ["translation", "lm", "chat"])
def test_a_mistyped_tokenizer_keeps_its_control(demo):
    app = open_app("overview", f"demo:{demo}")
    controls = [each.key for each in app.sidebar.selectbox if each.key.startswith("set.")]
    app = open_app("overview", f"demo:{demo}", set_tokenizer="./tokenizr.json")
    assert app.error
    assert [each.key for each in app.sidebar.selectbox if each.key.startswith("set.")] == controls
    assert not run(app.sidebar.selectbox("set.tokenizer").select("character")).error


def test_an_option_keeps_its_control_where_no_kind_is_recognised(tmp_path):
    app = open_app("overview", tmp_path, set_tokenizer="character", set_truncate=5)
    assert app.sidebar.selectbox("set.tokenizer").value == "character"
    assert [each.value for each in app.sidebar.number_input] == [5]


GERMAN = {
    "train.en": "The change\nThe doctors\nHalf of Austria\n",
    "train.de": "Die Änderung\nÄrzte für Änderungen\n14½ in Österreich und Østerrøy\n",
}


def test_t5_lacks_characters_and_they_are_shown_in_the_german_file(tmp_path, hub):
    app = open_app("vocabulary", write(tmp_path, GERMAN), set_tokenizer=hub(T5))
    unknown = table(app, "token")
    assert dict(zip(unknown["token"], unknown["count"], strict=True)) == {
        "Ä": 3,
        "½": 1,
        "Ö": 1,
        "Ø": 1,
        "ø": 1,
    }
    assert "it lacks 7, of 5 types, in 3 examples" in text(app)
    rows = listed(app, "target")
    assert list(rows["target"]) == ["Die ‹Ä›nderung", "‹Ä›rzte für ‹Ä›nderungen"]
    assert list(rows["file:line"]) == ["train.de:1", "train.de:2"]


def test_an_uncased_wordpiece_vocabulary_lacks_only_what_it_cannot_fold(tmp_path):
    ids = {piece: at for at, piece in enumerate(["[UNK]", "[PAD]", "[EOS]", "a", "b", "##a", "##b"])}
    model = {"type": "WordPiece", "vocab": ids, "unk_token": "[UNK]", "continuing_subword_prefix": "##"}
    normalizer = {
        "type": "BertNormalizer",
        "clean_text": True,
        "handle_chinese_chars": True,
        "lowercase": True,
    }
    model_folder(
        tmp_path / "m", added_tokens=[], model=model | {"max_input_chars_per_word": 6}, normalizer=normalizer
    )
    write(tmp_path / "data", {"train.txt": "Äb Äøb\nbøaø abababab\n"})
    app = open_app("vocabulary", tmp_path / "data", set_tokenizer=tmp_path / "m")
    unknown = table(app, "token")
    assert dict(zip(unknown["token"], unknown["count"], strict=True)) == {"ø": 3, "abababab": 1}
