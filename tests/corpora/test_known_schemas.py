"""Tables with the columns of well-known data sets, and made-up rows."""

import pandas as pd
import pytest

from tests.corpora.helpers import clean, only, refusal, texts, write
from tests.corpora.test_whole_tasks import TWO, A, B, C, as_table, offers, sentences

IDS = [f"row{at:03}" for at in range(60)]
WORDS = [text.split()[0] for text in C]
TOKENS = [text.split() for text in A]
TAGS = [[len(word) % 3 for word in own] for own in TOKENS]
MOODS = ["glad", "sad", "calm"] * 20
CHOICES = [{"label": ["A", "B"], "text": [b, c]} for b, c in zip(B, C, strict=True)]


def saved(folder, table):
    pd.DataFrame(table).to_parquet(folder / "train.parquet")
    return folder


@pytest.mark.parametrize(
    ("table", "kind", "fields", "label"),
    [
        (
            {"airline_sentiment": MOODS, "airline": MOODS[::-1], "text": A},
            "table",
            "text",
            "airline_sentiment",
        ),
        ({"id": IDS, "headline": A, "is_sarcastic": TWO}, "table", "headline", "is_sarcastic"),
        ({"type": MOODS, "posts": A}, "table", "posts", "type"),
        ({"excerpt": A, "target": [at / 7 + 0.01 for at in range(60)]}, "table", "excerpt", "target"),
        ({"tokens": TOKENS, "pos_tags": TAGS, "ner_tags": TAGS}, "table", "tokens pos_tags ner_tags", None),
        (
            {"tweet": A, "target": ["Taxes are far too high", "Cats"] * 30, "stance": MOODS},
            "table",
            "tweet target",
            "stance",
        ),
        (
            {"text": A, "gold_label": ["yes"] * 60, "annotator_labels": [["yes", "yes", m] for m in MOODS]},
            "table",
            "text",
            "gold_label",
        ),
        ({"anchor": A, "positive": B, "negative": C}, "table", "anchor positive negative", None),
        (
            {"question": A, "question_concept": WORDS, "choices": CHOICES, "answerKey": ["A", "B"] * 30},
            "table",
            "question choices.text",
            "answerKey",
        ),
        (
            {"id": IDS, "system_prompt": [C[0], ""] * 30, "question": A, "response": B},
            "chat",
            "system_prompt question response",
            None,
        ),
    ],
)
def test_they_open_unasked(tmp_path, table, kind, fields, label):
    dataset = clean(saved(tmp_path, table))
    roles = dataset.source.spec.columns
    assert (dataset.kind, len(only(dataset))) == (kind, 60)
    assert [name for name in roles if roles[name] == "field"] == fields.split()
    assert next((name for name in roles if roles[name] == "label"), None) == label


@pytest.mark.parametrize(
    ("table", "first"),
    [
        ({"text": A, "labels": [[at % 3, 7][: 1 + at % 2] for at in range(60)]}, {"columns": "text,labels"}),
        (
            {"sentence": A, "corrections": list(zip(B, C, A, B, strict=True))},
            {"columns": "sentence,corrections", "first": "corrections"},
        ),
        (
            {
                "question": A,
                "options": list(zip(B, A, strict=True)),
                "rationale": C,
                "correct": ["A", "B"] * 30,
            },
            {"columns": "question,options"},
        ),
        ({"input": A, "target": [at / 7 + 0.01 for at in range(60)]}, {"columns": "input,target"}),
        (
            {"text": A, "summaries": list(zip(B, C, strict=True))},
            {"columns": "text,summaries", "first": "summaries"},
        ),
        ({"review": A, "length": list(map(len, A)), "sentiment": MOODS}, {"columns": "review"}),
        ({"text": A, "language": ["English", "Dutch"] * 30}, {"label": "language"}),
    ],
)
def test_the_first_offer_loses_nothing(tmp_path, table, first):
    assert offers(saved(tmp_path, table))[0] == first


def test_a_column_that_repeats_the_label_is_no_input(tmp_path):
    table = {"sentence": A, "option1": B, "option2": C, "answer": ["x", "y"] * 30, "label": TWO}
    assert list(only(clean(saved(tmp_path, table))).fields) == ["sentence", "option1", "option2"]


def test_a_category_beside_a_reference_is_no_label(tmp_path):
    corpus = only(clean(saved(tmp_path, {"category": MOODS, "question": A, "reference": B})))
    assert (list(corpus.fields), corpus.label) == (["question", "reference"], None)


def test_listed_classes_are_never_taken_for_decimal_commas(tmp_path):
    listed = [f"{at % 9},{at % 11}" if at % 4 == 0 else str(at % 11) for at in range(60)]
    halves = [f"{at % 5},5" if at % 4 == 0 else str(at % 6) for at in range(60)]
    write(tmp_path, {"a.tsv": as_table(["text", "listed", "halves"], A, listed, halves, mark="\t")})
    assert "holds a list" in refusal(tmp_path, columns="text", label="listed").cause
    scores = only(clean(tmp_path, columns="text", label="halves")).label
    assert scores.tolist() == [float(cell.replace(",", ".")) for cell in halves]


def test_choices_and_their_number_need_no_header(tmp_path):
    columns = (MOODS, A, B, C, B[::-1], [at % 3 for at in range(30)] * 2)
    corpus = only(clean(write(tmp_path, {"a.tsv": as_table(None, *columns, mark="\t")})))
    assert (list(corpus.fields), corpus.label.tolist()) == (["2", "3", "4", "5"], columns[-1])


def test_a_quoted_name_before_a_quoted_text_is_its_id(tmp_path):
    write(tmp_path, {"train.txt": "".join(f'"take {at}.wav" "{text}"\n' for at, text in enumerate(A))})
    assert texts(only(clean(tmp_path))) == [(text,) for text in A]


def test_a_word_in_a_long_title_names_no_split(tmp_path):
    titles = [
        *(f"on {letter * 5}" for letter in "abcdefghij"),
        "is the development of a child up to its own parents",
    ]
    write(tmp_path, {f"{title}.csv": as_table(["text"], sentences(at)) for at, title in enumerate(titles)})
    assert list(clean(tmp_path)) == ["train"]


def test_a_name_with_a_comma_and_brackets_can_be_chosen(tmp_path):
    write(tmp_path, {"train [a, b].csv": as_table(["text"], A), "train [c].csv": as_table(["text"], B)})
    assert sorted(len(only(clean(tmp_path, **offer))) for offer in offers(tmp_path)) == [60, 60, 120]


def test_a_topic_that_chooses_the_rows_is_no_label(tmp_path):
    corpus = only(clean(saved(tmp_path, {"text": A, "topic": MOODS}), where="topic=sad"))
    assert (texts(corpus), corpus.label) == ([(text,) for text in A[1::3]], None)
