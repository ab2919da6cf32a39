"""Every form of preference data, in every container, and what the other kinds make of it."""

import pytest

import loaders
from tests.corpora.helpers import clean, lines, only, refusal, skip
from tests.preference.helpers import PAIRS, as_texts, assistant, learned, save, user

CONTAINERS = ["t.jsonl", "t.json", "t.parquet", "t.arrow", "t.csv", "t.xlsx"]


def gpt(text, who="gpt"):
    return {"from": who, "value": text}


def whole(q, a, b):
    return {"chosen": [user(q), assistant(a)], "rejected": [user(q), assistant(b)]}


FORMS = {
    "texts": lambda q, a, b: {"prompt": q, "chosen": a, "rejected": b},
    "turns": lambda q, a, b: {"prompt": [user(q)], "chosen": [assistant(a)], "rejected": [assistant(b)]},
    "prompt inside": whole,
    "ultrafeedback": lambda q, a, b: (
        {"prompt": q, **whole(q, a, b), "messages": [user(q), assistant(a)], "score_chosen": 8.5}
    ),
    "anthropic": lambda q, a, b: {
        side: f"\n\nHuman: {q}\n\nAssistant: {text}" for side, text in (("chosen", a), ("rejected", b))
    },
    "anthropic prompt": lambda q, a, b: FORMS["texts"](f"\n\nHuman: {q}\n\nAssistant:", f" {a}", f" {b}"),
    "shared start": lambda q, a, b: {"chosen": f"{q} {a}", "rejected": f"{q} {b}"},
    "sharegpt": lambda q, a, b: {"conversations": [gpt(q, "human")], "chosen": gpt(a), "rejected": gpt(b)},
    "sharegpt texts": lambda q, a, b: {"conversations": [gpt(q, "human")], "chosen": a, "rejected": b},
    "alpaca": lambda q, a, b: {"instruction": q, "input": "", "chosen": a, "rejected": b},
    "orca": lambda q, a, b: {"system": "", "Question": q, "Chosen": a, "Rejected": b},
    "ranked": lambda q, a, b: {"instruction": q, "input": "", "output": [a, b]},
    "openai": lambda q, a, b: {
        "input": {"messages": [user(q)]},
        "preferred_output": [assistant(a)],
        "non_preferred_output": [assistant(b)],
    },
}
SINGLES = {
    "trl": lambda q, a, good: {"prompt": q, "completion": a, "label": good},
    "trl turns": lambda q, a, good: {"prompt": [user(q)], "completion": [assistant(a)], "label": good},
    "messages": lambda q, a, good: {"messages": [user(q), assistant(a)], "label": good},
    "sharegpt": lambda q, a, good: {"conversations": [gpt(q, "human"), gpt(a)], "kto_tag": good},
    "alpaca": lambda q, a, good: {"instruction": q, "input": "", "output": a, "kto_tag": good},
}


@pytest.mark.parametrize("form", FORMS)
def test_every_form_in_every_container_is_the_same_pair(tmp_path, form):
    # The shared start of the second pair would take its "A" too.
    pairs = [PAIRS[0], *PAIRS[2:]]
    for container in CONTAINERS[: 4 if form in ("ranked", "openai") else None]:
        path = save(tmp_path / container, [FORMS[form](*pair) for pair in pairs])
        dataset = clean(path)
        corpus, good = only(dataset), only(clean(path, kind="chat"))
        assert (dataset.kind, len(corpus)) == ("preference", 3), container
        for row, (q, *answers) in enumerate(pairs):
            for side, answer in zip(("chosen", "rejected"), answers, strict=True):
                text = f"<|user|>\n{q}\n<eos>\n<|assistant|>\n{answer}\n<eos>\n"
                assert corpus.text(row, f"{side}_input_ids") == text, container
                assert learned(corpus, row, side) == f"{answer} <eos>"
            assert learned(good, row) == f"{answers[0]} <eos>"


@pytest.mark.parametrize("form", SINGLES)
def test_single_answers_have_a_label_and_as_chats_only_the_good_ones_stay(tmp_path, form):
    rows = [SINGLES[form](q, a, at % 2 == 1) for at, (q, a, _) in enumerate(PAIRS)]
    for container in CONTAINERS:
        dataset = clean(path := save(tmp_path / container, rows))
        corpus, good = only(dataset), only(clean(path, kind="chat"))
        assert (dataset.kind, list(corpus[0])) == ("preference", ["input_ids", "labels", "label"]), container
        assert corpus.label.tolist() == [0, 1, 0, 1]
        assert [learned(corpus, row) for row in range(4)] == [f"{a} <eos>" for _, a, _ in PAIRS]
        assert [learned(good, row) for row in range(2)] == [f"{a} <eos>" for _, a, _ in PAIRS[1::2]]
        assert good.ledger.dropped["answer marked bad"] == 2


def test_both_sides_share_one_vocabulary(tmp_path):
    fields = only(clean(save(tmp_path / "t.jsonl", as_texts()))).fields
    vocab = fields["chosen_input_ids"].vocab
    assert vocab.tokens == fields["rejected_input_ids"].vocab.tokens
    assert {"honey", "lemon"} <= set(vocab.tokens)


def test_only_the_last_answer_has_loss_with_its_calls_but_not_their_results(tmp_path):
    earlier = [user("Hello."), assistant("Good day."), user("Is it raining?")]
    call = {"role": "assistant", "content": "Looking.", "tool_calls": [{"name": "sky"}]}
    chosen, rejected = [call, {"role": "tool", "content": "wet"}, assistant("Yes.")], [assistant("No.")]
    forms = [{"prompt": earlier, "chosen": chosen, "rejected": rejected}]
    forms += [{"chosen": earlier + chosen, "rejected": earlier + rejected}]
    for row in forms:
        more = {"system": "Be brief.", "tools": [{"name": "sky"}]}
        corpus = only(clean(save(tmp_path / "t.jsonl", [row | more])))
        said = learned(corpus, 0, "chosen")
        assert [word in said for word in ("Good", "Looking.", "sky", "wet", "Yes.")] == [0, 1, 1, 0, 1]
        assert learned(corpus, 0, "rejected") == "No. <eos>"
        assert all(part in corpus.text(0, "rejected_input_ids") for part in ("Be brief.", '"sky"'))
    single = only(clean(save(tmp_path / "t.jsonl", [{"messages": earlier + rejected, "label": False}])))
    assert learned(single, 0) == "No. <eos>"


def test_a_fault_on_one_side_takes_the_whole_pair(tmp_path):
    rows = as_texts() * 2
    rows[1:5] = [
        {"prompt": "Hello?", "chosen": "Hello."},
        {"prompt": "Hello?", "chosen": "Hello.", "rejected": [user("Anyone?")]},
        {"prompt": "Hello?", "chosen": "Hello.", "rejected": "\ud83d"},
        {"prompt": "", "chosen": "Hello.", "rejected": " "},
    ]
    dataset = skip(save(tmp_path / "t.jsonl", rows))
    assert only(dataset).origin.lines.tolist() == [1, 5, 6, 7, 8]
    assert (lines(dataset.findings, "malformed-row"), lines(dataset.findings, "empty-prompt")) == (
        [2, 3, 4],
        [5],
    )
    (empty,) = (finding for finding in dataset.findings if finding.code == "empty-answer")
    assert empty.message.endswith("on the rejected side.")


def test_a_damaged_label_is_rejected_and_does_not_make_the_file_a_chat(tmp_path):
    labels = [True, None, False, "maybe"]
    rows = [SINGLES["messages"](q, a, label) for (q, a, _), label in zip(PAIRS, labels, strict=True)]
    dataset = skip(save(tmp_path / "t.jsonl", rows))
    assert (dataset.kind, lines(dataset.findings, "malformed-row")) == ("preference", [2, 4])


def test_zeros_and_ones_could_be_classes_so_they_are_asked_about(tmp_path):
    rows = [{"prompt": q, "response": a, "label": at % 2} for at, (q, a, _) in enumerate(PAIRS)]
    good, ignored = refusal(path := save(tmp_path / "t.jsonl", rows)).question.answers
    assert only(clean(path, **good)).label.tolist() == [0, 1, 0, 1]
    assert len(only(dataset := clean(path, **ignored))) == 4
    assert any("No row is left out for its label" in note for note in dataset.notes)


def test_a_rejected_answer_has_loss_in_a_chat_only_if_it_alone_is_named(tmp_path):
    path = save(tmp_path / "t.jsonl", as_texts())
    both = clean(path, kind="chat", columns="prompt,chosen,rejected")
    assert learned(only(both), 0) == f"{PAIRS[0][1]} <eos>"
    assert only(both).meta["rejected"][0].as_py() == PAIRS[0][2]
    assert "rejected" not in only(clean(path, loss="all")).fields["input_ids"].text(0)
    alone = clean(path, kind="chat", columns="prompt,rejected")
    assert any("rejected answers in rejected are trained on" in note for note in alone.notes)


def test_other_columns_are_asked_about_or_named(tmp_path):
    rows = [{"passage": f"{b} {a}", **row} for (_, a, b), row in zip(PAIRS[::-1], as_texts(), strict=True)]
    without, with_it, _ = refusal(path := save(tmp_path / "t.jsonl", rows)).question.answers
    for answer, has_it in ((without, False), (with_it, True)):
        assert (rows[0]["passage"] in only(clean(path, **answer)).text(0, "chosen_input_ids")) == has_it
    path = save(tmp_path / "u.csv", [dict(zip(("ask", "good", "bad"), pair, strict=True)) for pair in PAIRS])
    assert "needs the columns chosen and rejected" in str(refusal(path, kind="preference"))
    corpus = only(clean(path, kind="preference", columns="ask,good,bad"))
    assert learned(corpus, 0, "rejected") == f"{PAIRS[0][2]} <eos>"


def test_counts_that_are_called_chosen_and_rejected_are_no_answers(tmp_path):
    rows = [{"text": q, "chosen": 10 + at, "rejected": 20 + at} for at, (q, _, _) in enumerate(PAIRS)]
    assert loaders.load(save(tmp_path / "t.csv", rows)).kind == "table"


def test_a_template_leaves_the_choice_between_chat_and_preference_to_the_rows(tmp_path):
    template = "{% for m in messages %}{{ m.role }}: {{ m.content }} {{ eos_token }} {% endfor %}"
    questions = [{"question": q, "answer": a} for q, a, _ in PAIRS]
    assert clean(save(tmp_path / "a.jsonl", questions), template=template).kind == "chat"
    assert clean(save(tmp_path / "b.jsonl", as_texts()), template=template).kind == "preference"


def test_splits_may_name_their_prompts_differently_and_numbers_may_be_answers(tmp_path):
    save(tmp_path / "train.jsonl", as_texts())
    save(tmp_path / "dev.jsonl", [{"instruction": "Add.", "input": "1 2", "chosen": "3", "rejected": 4}])
    text = clean(tmp_path)["dev"].text(0, "rejected_input_ids")
    assert text == "<|user|>\nAdd.\n\n1 2\n<eos>\n<|assistant|>\n4\n<eos>\n"


def test_a_folder_that_datasets_saved(tmp_path):
    datasets = pytest.importorskip("datasets")
    datasets.DatasetDict(train=datasets.Dataset.from_list(as_texts())).save_to_disk(tmp_path)
    assert clean(tmp_path).kind == "preference"
