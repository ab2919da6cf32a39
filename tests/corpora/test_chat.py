"""The chat kind: its formats, its templates, and where the loss falls."""

import json
import random

import numpy as np
import pandas as pd
import pytest

import loaders
from loaders.analysis.capping import costs, curves
from loaders.recipe import Recipe
from tests.corpora.helpers import clean, fingerprints, only, places, refusal, skip, write
from tests.corpora.models import SMOL, T5, jsonl, reference, sentencepiece_model
from tests.corpora.test_containers import WRITERS

pytestmark = pytest.mark.tokenizers


def chat(*texts, system=None):
    turns = [{"role": ("user", "assistant")[at % 2], "content": text} for at, text in enumerate(texts)]
    return [{"role": "system", "content": system}] * bool(system) + turns


def opened(tmp_path, *chats, **options):
    write(tmp_path, {"t.jsonl": jsonl(*(c if isinstance(c, dict) else {"messages": c} for c in chats))})
    return skip(tmp_path / "t.jsonl", **options)


def losses(corpus, row):
    """The text of each run of tokens with loss."""
    inputs, labels = corpus[row]["input_ids"], corpus[row]["labels"]
    assert np.array_equal(labels[labels != -100], inputs[labels != -100])
    edges = np.flatnonzero(np.diff(np.concatenate([[0], labels != -100, [0]])))
    spelled, style = corpus.fields["input_ids"].spell(row), corpus.fields["input_ids"].style
    return [loaders.core.spelling.join_tokens(spelled[a:b], style) for a, b in edges.reshape(-1, 2)]


SHAPES = {
    "messages": {"messages": chat("Add\n\n1 and 2", "It is 3", system="Be brief")},
    "parts": {
        "Messages": [
            {"role": m["role"].title(), "content": [{"type": "text", "text": m["content"]}]}
            for m in chat("Add\n\n1 and 2", "It is 3", system="Be brief")
        ]
    },
    "sharegpt": {
        "conversations": [{"from": "human", "value": "Add\n\n1 and 2"}, {"from": "gpt", "value": "It is 3"}],
        "system": "Be brief",
    },
    "alpaca": {"instruction": "Add", "input": "1 and 2", "output": "It is 3", "system": "Be brief"},
    "completion": {"prompt": "Add\n\n1 and 2", "completion": "It is 3", "system": "Be brief"},
    "listed completion": {
        "prompt": chat("Add\n\n1 and 2", system="Be brief"),
        "completion": chat("", "It is 3")[1:],
    },
}


def as_json(rows):
    return pd.DataFrame(
        [{k: v if isinstance(v, str) else json.dumps(v) for k, v in row.items()} for row in rows]
    )


CONTAINERS = WRITERS | {
    "t.csv": lambda path, rows: pd.DataFrame(rows).to_csv(path, index=False),
    "t.tsv": lambda path, rows: as_json(rows).to_csv(path, index=False, sep="\t"),
}


@pytest.mark.parametrize("container", CONTAINERS)
@pytest.mark.parametrize("shape", SHAPES)
def test_every_shape_in_every_container_is_the_same_chat(tmp_path, shape, container):
    CONTAINERS[container](tmp_path / container, [SHAPES[shape]] * 3)
    dataset = clean(tmp_path / container)
    corpus = only(dataset)
    assert (dataset.kind, list(corpus.fields), len(corpus)) == ("chat", ["input_ids", "labels"], 3)
    assert " ".join(corpus.fields["input_ids"].spell(2)) == (
        "<|system|> Be brief <eos> <|user|> Add 1 and 2 <eos> <|assistant|> It is 3 <eos>"
    )
    assert losses(corpus, 2) == ["It is 3 <eos>"]


@pytest.mark.parametrize("container", ["t.jsonl", "t.parquet", "t.csv"])
@pytest.mark.parametrize(
    "names", [("prompt", "completion"), ("instruction", "output"), ("question", "answer")]
)
def test_the_names_of_two_texts_decide_the_kind_in_every_container(tmp_path, container, names):
    rows = [{"id": "a1", **dict(zip(names, ("How do you do?", "Very well."), strict=True))}]
    CONTAINERS[container](tmp_path / container, rows)
    found = clean(tmp_path / container, tokenizer="whitespace")
    assert found.kind == ("table" if "question" in names else "chat")
    assert list(only(clean(tmp_path / container, columns=names)).fields) == list(names)
    assert losses(only(clean(tmp_path / container, kind="chat")), 0) == ["Very well. <eos>"]


def test_ids_beside_their_messages_stay_a_table(tmp_path):
    assert opened(tmp_path, {"input_ids": [1, 2], "messages": chat("a", "b")}).kind == "table"


def test_a_table_that_is_no_chat_is_refused_with_its_columns(tmp_path):
    assert "This has title and body" in str(
        refusal(write(tmp_path, {"t.jsonl": jsonl({"title": "a", "body": "b"})}), kind="chat")
    )


LOOP = "{% for m in messages %}BODY{% endfor %}{% if add_generation_prompt %}PROMPT{% endif %}"


def looped(body, prompt=""):
    return LOOP.replace("BODY", body).replace("PROMPT", prompt)


#: Each template, and what carries loss for an answer: in the middle, and at the end if that differs.
TEMPLATES = {
    "own": (None, "{}<|im_end|>"),
    "headers, trimmed": (
        "{{ bos_token }}"
        + looped("<|h|>{{ m.role }}<|e|>\n\n{{ m.content | trim }}<|endoftext|>", "<|h|>assistant<|e|>\n\n"),
        "{}<|endoftext|>",
    ),
    "no generation prompt": (
        looped(
            "{% if m.role == 'user' %}[INST] {{ m.content }} [/INST]"
            "{% else %}{{ ' ' + m.content + eos_token }}{% endif %}"
        ),
        " {}<|im_end|>",
    ),
    "eos only at the end": (
        looped("<{{ m.role }}>\n{{ m.content }}{{ '\\n' }}", "<assistant>\n")
        + "{{ eos_token if not add_generation_prompt }}",
        "{}",
        "{}\n<|im_end|>",
    ),
    "a prompt that is always there": (
        looped("<|im_start|>{{ m.role }}\n{{ m.content }}<|im_end|>") + "<|im_start|>assistant",
        "{}<|im_end|>",
    ),
    "thinks in the last turn only": (
        looped(
            "<|im_start|>{{ m.role }}\n{{ '<think>\\n</think>\\n' if loop.last and m.role == 'assistant' }}"
            "{{ m.content }}<|im_end|>\n",
            "<|im_start|>assistant\n",
        ),
        "{}<|im_end|>",
        "<think>\n</think>\n{}<|im_end|>",
    ),
    "another mark for the last turn": (
        looped(
            "<|im_start|>{{ m.role }}\n{{ m.content }}{{ '<|im_end|>' if loop.last else '<|endoftext|>' }}"
        ),
        "{}<|endoftext|>",
        "{}<|im_end|>",
    ),
    "generation tags": (
        looped(
            "{{ m.role }}:\n{% if m.role == 'assistant' %}{% generation %}{{ m.content }}<|im_end|>\n"
            "{% endgeneration %}{% else %}{{ m.content }}\n{% endif %}"
        ),
        "{}<|im_end|>\n",
    ),
}
SAYINGS = ["Yes", "Grüße aus 北京", "Step one\n\nStep two", "Use assistant", "Emoji 🙂 here", "Yes indeed"]
rng = random.Random(0)
CHATS = [chat(*rng.choices(SAYINGS, k=2 * rng.randint(1, 4))) for _ in range(30)]


@pytest.mark.parametrize("name", TEMPLATES)
def test_loss_falls_on_the_answers_and_their_end_marks(tmp_path, hub, name):
    template, middle, *last = TEMPLATES[name]
    dataset = opened(tmp_path, *CHATS, tokenizer=hub(SMOL), template=template)
    assert [f.code for f in dataset.findings] == ["end-mark-not-eos"] * (name == "headers, trimmed")
    for row, turns in enumerate(CHATS):
        forms = [middle] * (len(turns) // 2 - 1) + (last or [middle])
        assert losses(only(dataset), row) == [
            f.format(t["content"]) for f, t in zip(forms, turns[1::2], strict=True)
        ]


@pytest.mark.parametrize("name", TEMPLATES)
def test_ids_are_those_of_transformers(tmp_path, hub, name):
    template, tokenizer = TEMPLATES[name][0], reference(hub(SMOL))
    chats = [*CHATS, chat(" padded ", "\n\n1. so\n", system="Be brief")]
    tagged = name == "generation tags"
    for turns, example in zip(
        chats, only(opened(tmp_path, *chats, tokenizer=SMOL, template=template)), strict=True
    ):
        theirs = tokenizer.apply_chat_template(
            turns, chat_template=template, return_assistant_tokens_mask=tagged
        )
        assert example["input_ids"].tolist() == theirs["input_ids"]
        assert not tagged or (example["labels"] != -100).tolist() == list(
            map(bool, theirs["assistant_masks"])
        )


@pytest.mark.parametrize("name", [SMOL, T5, "google-bert/bert-base-uncased"])
def test_real_chats_have_the_ids_and_the_masks_that_transformers_gives_with_tags(real_data, hub, name):
    """Transformers takes its masks from offsets, and we from the template without its tags."""
    tokenizer, path = reference(hub(name)), real_data / "chat/sharegpt.json"
    end = tokenizer.eos_token or "[SEP]"
    said = "{{ m.content | trim }}" + end
    tagged = looped(
        "<{{ m.role }}>\n{% if m.role == 'assistant' %}{% generation %}SAID{% endgeneration %}"
        "{% else %}SAID{% endif %}{{ '\\n' }}"
    ).replace("SAID", said)
    bare = tagged.replace("{% generation %}", "").replace("{% endgeneration %}", "")
    roles = {"human": "user", "gpt": "assistant", "function_call": "assistant", "observation": "tool"}
    corpus = only(skip(path, tokenizer=name, template=bare))
    assert len(corpus) == 300
    for row, example in zip(json.loads(path.read_bytes())[:120], corpus, strict=False):
        turns = [{"role": roles[turn["from"]], "content": turn["value"]} for turn in row["conversations"]]
        theirs = tokenizer.apply_chat_template(turns, chat_template=tagged, return_assistant_tokens_mask=True)
        assert example["input_ids"].tolist() == theirs["input_ids"]
        assert (example["labels"] != -100).tolist() == list(map(bool, theirs["assistant_masks"]))


CALL = {
    "role": "assistant",
    "content": None,
    "tool_calls": [{"function": {"name": "add", "arguments": {"a": 1}}}],
}
CALLED = [*chat("Add"), CALL, {"role": "tool", "content": "three"}, *chat("", "It is three")[1:]]
CALLS = (
    "<|im_start|>{{ m.role }}\n"
    "{{ m.tool_calls[0].function | tojson if m.tool_calls else m.content }}<|im_end|>\n"
)
STRICT = "{{ raise_exception('No call') if m.role == 'tool' and not loop.previtem.tool_calls }}"


@pytest.mark.parametrize("check", ["", STRICT])
def test_a_tool_call_carries_loss_and_its_result_does_not(tmp_path, hub, check):
    template = "{{ tools | tojson }}" + looped(check + CALLS, "<|im_start|>assistant\n")
    dataset = opened(
        tmp_path, {"messages": CALLED, "tools": '[{"name": "é<"}]'}, tokenizer=hub(SMOL), template=template
    )
    assert (dataset.findings, only(dataset).text(0, "input_ids")[:16]) == ((), '[{"name": "é<"}]')
    assert losses(only(dataset), 0) == [
        '{"name": "add", "arguments": {"a": 1}}<|im_end|>',
        "It is three<|im_end|>",
    ]


def test_reasoning_that_the_template_drops_from_earlier_turns(tmp_path, hub):
    body = (
        "<|im_start|>{{ m.role }}\n{% if loop.last and m.role == 'assistant' %}<think>"
        "{{ m.content.split('</think>')[0][7:] if '</think>' in m.content }}</think>{% endif %}"
        "{{ m.content.split('</think>')[-1] }}<|im_end|>\n"
    )
    turns = chat("One", "<think>hm</think>A", "Two", "<think>so</think>B")
    dataset = opened(tmp_path, turns, tokenizer=hub(SMOL), template=looped(body, "<|im_start|>assistant\n"))
    assert (places(dataset.findings), losses(only(dataset), 0)) == (
        [("unrendered-reasoning", "t.jsonl", 1)],
        ["A<|im_end|>", "<think>so</think>B<|im_end|>"],
    )


def test_the_plain_template_ends_turns_in_the_eos_of_a_sentencepiece_model(tmp_path):
    model = sentencepiece_model(tmp_path / "sp.model", ["<|user|> <|assistant|> the cat sat"])
    labels = only(opened(tmp_path, chat("the cat", "sat"), tokenizer="sp.model"))[0]["labels"]
    assert labels[labels != -100].tolist() == model.encode("sat", add_eos=True)


def test_loss_on_all_and_a_weight_of_zero(tmp_path):
    turns = chat("a", "b", "c", "d")
    turns[1]["weight"] = 0
    assert losses(only(opened(tmp_path, turns)), 0) == ["d <eos>"]
    example = only(opened(tmp_path, turns, loss="all"))[0]
    assert example["labels"].tolist() == example["input_ids"].tolist()


def test_chinese_is_split_by_character_for_a_first_look(tmp_path):
    assert losses(only(opened(tmp_path, chat("今天天气怎么样？", "今天天气很好。"))), 0) == [
        "今天天气很好。\n<eos>"
    ]


@pytest.mark.parametrize("pack", [None, 32])
def test_padding_carries_no_loss(tmp_path, pack):
    corpus = only(opened(tmp_path, chat("a", "b"), chat("a b c", "d e")))
    (batch,) = loaders.Loader(corpus, loaders.Batching(batch_size=2, pack=pack))
    assert np.count_nonzero(batch["labels"] != -100) == 5


@pytest.mark.parametrize(
    ("row", "code", "words"),
    [
        (chat("a", " "), "empty-answer", "Turn 2"),
        (chat("", "b"), "empty-prompt", "Turn 1"),
        ({"instruction": None, "input": "a", "output": "b"}, "empty-prompt", "instruction is empty"),
        (chat("a", "b")[1:], "role-order", "opens the conversation"),
        (chat("a") + chat("b", "c"), "role-order", "Turn 2, the user's, follows the user's"),
        (chat("a", "b") + chat("c", "d", system="s"), "role-order", "Turn 3, the system's"),
        (chat("a", "b", "c"), "role-order", "has no answer"),
        ([{"role": "narrator", "content": "a"}, *chat("b", "c")], "role-order", '"narrator"'),
        (chat("a"), "no-loss-tokens", "all -100"),
        ([], "malformed-row", "no turns"),
        (["a"], "malformed-row", "Turn 1 should be an object"),
        ([{"content": "a"}], "malformed-row", "no role"),
        ([{"role": "user", "text": "a"}], "malformed-row", "no content"),
        (chat([{"type": "image_url"}], "b"), "malformed-row", "nothing but text"),
        (chat("\ud800", "b"), "malformed-row", "surrogate"),
        ({"text": "a"}, "malformed-row", "no messages"),
        ({"messages": "a"}, "malformed-row", "should hold a list"),
    ],
)
def test_a_fault_is_found_at_its_line(tmp_path, row, code, words):
    options = {"kind": "chat", "columns": "messages"} if "text" in row else {}
    dataset = opened(tmp_path, chat("x", "y"), row, chat("y", "z"), chat("z", "x"), **options)
    (finding,) = loaders.check(dataset).findings
    assert (finding.code, finding.line, words in finding.message) == (code, 2, True)


def test_what_a_template_refuses_or_leaves_out_is_reported(tmp_path, hub):
    body = (
        "{{ raise_exception('Take turns') if loop.previtem and loop.previtem.role == m.role }}"
        "{{ 1 / 0 if m.content == 'boom' }}{% if m.role != 'system' %}{{ m.content }}<|im_end|>{% endif %}"
    )
    rows = [
        chat("a") + chat("b", "c"),
        chat("boom", "b"),
        chat("a", "b", system="Be brief"),
        chat("a", "b<|im_end|>"),
        CALLED,
    ]
    dataset = opened(
        tmp_path,
        *rows,
        {"messages": chat("a", "b"), "tools": [{}]},
        tokenizer=hub(SMOL),
        template=looped(body),
    )
    assert [(f.code, f.line, f.severity) for f in dataset.findings] == [
        ("unrendered-tools", None, "warning"),
        ("role-order", 1, "error"),
        ("template-error", 2, "error"),
        ("unrendered-turn", 3, "warning"),
        ("doubled-special-token", 4, "warning"),
        ("unrendered-turn", 5, "warning"),
    ]


@pytest.mark.parametrize(
    ("template", "words"),
    [
        ("\n{% for %}", "t.jinja:2: The chat template is not valid Jinja"),
        ("{{ messages.__class__.__mro__ }}", "unsafe"),
        ("{{ messages.append(1) }}", "unsafe"),
        ("{% include 't.jsonl' %}", "no loader"),
        ("Hello", "leaves out the content"),
    ],
)
def test_a_bad_template_is_refused_and_the_sandbox_holds(tmp_path, template, words):
    write(tmp_path, {"t.jinja": template, "t.jsonl": jsonl({"messages": chat("a", "b")})})
    error = refusal(tmp_path, template="t.jinja")
    assert (error.code, words in str(error)) == ("bad-template", True)


def test_a_template_without_an_end_mark_is_reported(tmp_path):
    dataset = opened(tmp_path, chat("a", "b"), template=looped("{{ m.role }}: {{ m.content }}\n"))
    assert places(dataset.findings) == [("missing-eos", None, None)]


def test_a_recipe_holds_a_template_or_pins_its_file(tmp_path):
    template = looped("{{ m.role }}: {{ m.content }} </s>\n") + "{# " + "long " * 99 + "#}"
    write(tmp_path, {"t.jinja": template})
    for given in (template, "t.jinja"):
        dataset = opened(tmp_path, chat("a", "b"), template=given, truncate=5)
        Recipe.of(dataset, loaders.Batching(batch_size=1)).save(tmp_path / "r.toml")
        assert fingerprints(Recipe.open(tmp_path / "r.toml").load()) == fingerprints(dataset)
    write(tmp_path, {"t.jinja": template.replace("}}: ", "}}:  ")})
    with pytest.raises(loaders.DataError, match="another chat template"):
        Recipe.open(tmp_path / "r.toml").load()


def test_many_chunks_in_processes_give_the_same(tmp_path, real_data, monkeypatch):
    path = real_data / "chat/sharegpt.json"
    whole = skip(path, cache=False)
    monkeypatch.setattr("loaders.io.text.CHUNK_BYTES", 50_000)
    monkeypatch.setattr("loaders.kinds.parsing._BYTES_IN_PROCESS", 0)
    assert fingerprints(skip(path, cache=False, workers=2)) == fingerprints(whole)


def test_the_real_files_open_as_chats(real_data):
    alpaca, sharegpt = (only(clean(real_data / "chat" / name)) for name in ("alpaca.json", "sharegpt.json"))
    assert (len(alpaca), sum(len(losses(sharegpt, row)) for row in range(300))) == (999, 746 + 211)


def test_the_costs_of_a_cap_are_what_the_settings_lose(real_data, hub):
    path = real_data / "chat/sharegpt.json"
    whole, short = (skip(path, tokenizer=hub(SMOL), truncate=n) for n in (None, 512))
    corpus = only(whole)

    def totals(corpus, **settings):
        batches = list(loaders.Loader(corpus, loaders.Batching(batch_size=8, **settings)))
        counts = [
            (len(b["index"]), b["input_ids_length"].sum(), (b["labels"] != -100).sum()) for b in batches
        ]
        return np.sum(counts, axis=0)

    lost = {"drop": totals(corpus) - totals(corpus, max_length=512)}
    lost["truncate"] = totals(corpus) - totals(only(short))
    table = costs(corpus, None, 512).set_index("what")
    for way, counts in lost.items():
        assert table[way][["Examples lost", "Tokens lost", "Loss tokens lost"]].tolist() == counts.tolist()
    unanswered = places(loaders.check(short).findings, "no-loss-tokens")
    assert table["truncate"]["Examples left with no answer"] == len(unanswered) > 0
    for cap, drop, truncate in curves(corpus, None)[0].iloc[::20].itertuples(index=False):
        total, *ways = costs(corpus, None, cap).iloc[3][["total", "drop", "truncate"]]
        assert [drop, truncate] == pytest.approx([count / total for count in ways])
