"""Chats with tools, reasoning and settings, in every form that they are published in."""

import json

import pytest

import loaders
from tests.corpora.helpers import clean, only, places, refusal, skip, write
from tests.corpora.models import SMOL, jsonl, model_folder, reference
from tests.corpora.test_chat import chat, looped, losses, opened
from tests.corpora.test_templates import FOLDER, chat_of, renderer

pytestmark = pytest.mark.tokenizers

TIDE = {
    "name": "tide",
    "description": "The next high tide.",
    "parameters": {"type": "object", "properties": {"port": {"type": "string", "description": "Where"}}},
}
RING = {**TIDE, "name": "ring", "parameters": {"type": "object", "properties": {"who": {"type": "string"}}}}
ASKED, SAID, GOT = "High tide in Tromsø?", "At six.", '{"hour": 6}'


def template(name):
    if not (file := FOLDER / f"{name}.jinja").is_file():
        pytest.skip("TRL is not installed.")
    return file.read_text("utf-8")


def standard(tool=TIDE, arguments=None):
    arguments = {"port": "Tromsø"} if arguments is None else arguments
    call = {"type": "function", "function": {"name": tool["name"], "arguments": arguments}}
    turns = [
        {"role": "user", "content": ASKED},
        {"role": "assistant", "content": "", "tool_calls": [call]},
        {"role": "tool", "name": tool["name"], "content": GOT},
        {"role": "assistant", "content": SAID},
    ]
    return {"messages": turns, "tools": [{"type": "function", "function": tool}]}


FORMS = {
    "arguments as text": standard(arguments='{"port": "Troms\\u00f8"}'),
    "arguments encoded twice": standard(arguments=json.dumps('{"port": "Tromsø"}')),
    "parts": standard()
    | {
        "messages": [
            *standard()["messages"][:1],
            {
                "role": "assistant",
                "content": [
                    {"type": "tool_call", "value": '{"name": "tide", "arguments": {"port": "Tromsø"}}'}
                ],
            },
            *standard()["messages"][2:],
        ]
    },
    "sharegpt": {
        "conversations": [
            {"from": "human", "value": ASKED},
            {"from": "function_call", "value": '{"name": "tide", "arguments": {"port": "Tromsø"}}'},
            {"from": "observation", "value": GOT},
            {"from": "gpt", "value": SAID},
        ],
        "tools": json.dumps([TIDE]),
    },
    "older": {
        "messages": [
            {"role": "user", "content": ASKED},
            {
                "role": "assistant",
                "content": None,
                "function_call": {"name": "tide", "arguments": '{"port": "Tromsø"}'},
            },
            {"role": "function", "name": "tide", "content": GOT},
            {"role": "assistant", "content": SAID},
        ],
        "functions": [TIDE],
    },
}


@pytest.mark.parametrize("name", ["qwen2_5", "qwen3", "llama3_1", "gemma4"])
@pytest.mark.parametrize("form", FORMS)
def test_every_form_of_a_call_has_the_ids_that_transformers_gives_its_own(tmp_path, hub, form, name):
    source, row = template(name), standard()
    corpus = only(opened(tmp_path, FORMS[form], tokenizer=hub(SMOL), template=source))
    theirs = reference(SMOL).apply_chat_template(row["messages"], tools=row["tools"], chat_template=source)
    assert corpus[0]["input_ids"].tolist() == theirs["input_ids"]
    call, answer = losses(corpus, 0)
    assert ("Tromsø" in call, SAID in answer, "hour" in call + answer) == (True, True, False)


@pytest.mark.parametrize(
    ("name", "call"),
    [
        ("qwen2_5", '<tool_call>\n{{"name": "{}", "arguments": {{'),
        ("mistral_nemo", '[TOOL_CALLS][{{"name": "{}",'),
    ],
)
def test_the_real_sharegpt_calls_are_in_the_model_s_own_syntax(real_data, hub, name, call):
    path = real_data / "chat/sharegpt.json"
    dataset = loaders.load(path, tokenizer=hub(SMOL), template=template(name))
    count = 0
    for row, source in enumerate(json.loads(path.read_bytes())):
        answers = [turn for turn in source["conversations"] if turn["from"] in ("gpt", "function_call")]
        for turn, loss in zip(answers, losses(only(dataset), row), strict=True):
            if turn["from"] == "function_call":
                assert call.format(json.loads(turn["value"])["name"]) in loss
                count += 1
    assert count == 211


def test_a_template_without_a_syntax_for_calls_gets_sharegpt_s_as_they_are_written(tmp_path, hub):
    for options in ({}, {"tokenizer": hub(SMOL)}):
        call, _ = losses(only(opened(tmp_path, FORMS["sharegpt"], **options)), 0)
        assert call.startswith(FORMS["sharegpt"]["conversations"][1]["value"])


@pytest.mark.parametrize("saved", ["parquet", "folder"])
@pytest.mark.parametrize("mixed", [None, "use_json"])
def test_what_datasets_saved_has_the_ids_of_json_lines(tmp_path, hub, mixed, saved):
    datasets = pytest.importorskip("datasets", exc_type=ImportError)
    rows = [standard(), standard(RING, {"who": "the baker"}), {"messages": chat("a", "b"), "tools": None}]
    options = {"tokenizer": hub(SMOL), "template": template("qwen2_5")}
    stored = datasets.Dataset.from_list(rows, on_mixed_types=mixed)
    if saved == "parquet":
        stored.to_parquet(path := tmp_path / "t.parquet")
    else:
        stored.save_to_disk(path := tmp_path / "saved")
    ours, theirs = only(opened(tmp_path, *rows, **options)), only(loaders.load(path, **options))
    assert [e["labels"].tolist() for e in theirs] == [e["labels"].tolist() for e in ours]
    assert [theirs.text(row, "input_ids") for row in range(3)] == [
        ours.text(r, "input_ids") for r in range(3)
    ]


def test_a_row_s_settings_reach_the_template(tmp_path, hub):
    source, turns = template("smollm3"), chat("Why?", "Because.")
    settings = [{"enable_thinking": True}, {"enable_thinking": False}]
    rows = [{"messages": turns, "chat_template_kwargs": each} for each in settings]
    ours = [
        e["input_ids"].tolist() for e in only(opened(tmp_path, *rows, tokenizer=hub(SMOL), template=source))
    ]
    theirs = [reference(SMOL).apply_chat_template(turns, chat_template=source, **each) for each in settings]
    assert ours == [each["input_ids"] for each in theirs]
    assert ours[0] != ours[1]


def test_answers_inside_a_prompt_carry_no_loss(tmp_path):
    turns = chat("a", "b", "c", "d")
    assert losses(only(opened(tmp_path, {"prompt": turns[:3], "completion": turns[3:]})), 0) == ["d <eos>"]


@pytest.mark.parametrize("key", ["reasoning_content", "thinking"])
def test_reasoning_is_rendered_or_reported(tmp_path, hub, key):
    turns = chat("What do bees make?", "Honey.")
    turns[1][key] = "Think of hives."
    assert places(opened(tmp_path, turns, tokenizer=hub(SMOL)).findings) == [
        ("unrendered-reasoning", "t.jsonl", 1)
    ]
    for name in ("qwen3", "gptoss"):
        dataset = opened(tmp_path, turns, tokenizer=SMOL, template=template(name))
        assert not places(dataset.findings, "unrendered-reasoning")
        assert "Think of hives." in losses(only(dataset), 0)[0]


@pytest.mark.parametrize(
    ("generation", "codes"), [({}, ["end-mark-not-eos"]), ({"eos_token_id": [9, 8]}, [])]
)
def test_an_end_mark_at_which_the_model_does_not_stop(tmp_path, generation, codes):
    config = {"eos_token": "</s>", "chat_template": looped("{{ m.role }} {{ m.content }}<s>\n")}
    write(model_folder(tmp_path / "model", config), {"generation_config.json": json.dumps(generation)})
    write(tmp_path, {"t.jsonl": jsonl({"messages": chat("the cat", "sat")})})
    dataset = skip(tmp_path / "t.jsonl", tokenizer=str(tmp_path / "model"))
    assert [finding.code for finding in dataset.findings] == codes


REWRITING = looped("{{ m.role }}: {{ m.content | upper if '!' in m.content else m.content }}<eos>\n")


def test_a_row_whose_answer_cannot_be_found_again_is_rejected_and_never_guessed_at(tmp_path):
    rows = chat("a", "short"), chat("b", "Loud!")
    assert places(opened(tmp_path, *rows, template=REWRITING).findings) == [("unsure-mask", "t.jsonl", 2)]
    assert len(only(clean(tmp_path / "t.jsonl", template=REWRITING, loss="all"))) == 2


def test_tags_that_break_the_rules_are_not_believed(tmp_path):
    source = looped("{% generation %}{{ m.role }}: {{ m.content }} <eos> {% endgeneration %}", "assistant: ")
    assert losses(only(opened(tmp_path, chat("a", "b"), template=source)), 0) == ["b <eos>"]


@pytest.mark.parametrize(
    ("name", "shape", "first"),
    [
        ("mistral_nemo", "call, then a user", ("[TOOL_CALLS][", '"id": "id0000one"}]</s>')),
        ("gptoss", "call with reasoning", ("to=functions.tide<|channel|>commentary", "2}<|call|>")),
        ("gemma4", "call", ("<|tool_call>call:tide", "<tool_call|><|tool_response>")),
        ("gemma4", "call with content", ("<|tool_call>call:tide", "<tool_call|><|tool_response>")),
        ("phi3_training", "weightless", ("It is WROTEc.<|end|>", "</s>")),
    ],
)
def test_the_first_stretch_of_loss_under_templates_that_are_hard(name, shape, first):
    text, spans, *_ = renderer(template(name)).render(chat_of(shape))
    own = text[slice(*spans[0])].strip()
    assert (own[: len(first[0])], own[-len(first[1]) :]) == first, own


@pytest.mark.parametrize("flag", [{"loss_weight": 0.0}, {"train": False}, {"loss": False}, {"weight": "0"}])
def test_each_trainer_s_way_to_take_the_loss_from_a_turn(tmp_path, flag):
    turns = chat("a", "b", "c", "d")
    turns[1] |= flag
    turns[3] |= dict.fromkeys(flag, 1)
    assert losses(only(opened(tmp_path, turns)), 0) == ["d <eos>"]


@pytest.mark.parametrize("key", ["text", "value"])
def test_only_parts_of_text_are_the_answer(tmp_path, key):
    def row(kind):
        return chat("Why?", [{"type": kind, key: "Hm."}, {"type": "text", key: "So."}])

    source = looped("{{ m.role }} {{ m.reasoning_content }} ; {{ m.content }} <eos> ", "assistant ")
    dataset = opened(tmp_path, row("reasoning"), row("tool_result"), template=source)
    assert losses(only(dataset), 0) == ["Hm. ; So. <eos>"]
    assert places(dataset.findings) == [("malformed-row", "t.jsonl", 2)]


def test_arguments_that_are_cut_short_are_reported(tmp_path):
    dataset = opened(tmp_path, standard(), standard(arguments='{"port": "Tro'))
    assert places(dataset.findings) == [("bad-arguments", "t.jsonl", 2)]


def test_a_bad_answer_is_not_trained_on_for_a_stray_or_a_late_label(tmp_path):
    rows = [{"messages": chat(f"Is it {n}?", f"It is {n}.")} for n in range(300)]
    late = only(opened(tmp_path, *rows, {"messages": chat("a", "b"), "label": False}))
    assert (len(late), late.ledger.dropped) == (300, {"answer marked bad": 1})
    write(tmp_path, {"t.jsonl": jsonl(*({**row, "label": n % 2 if n else -1} for n, row in enumerate(rows)))})
    assert {"kind": "preference"} in refusal(tmp_path / "t.jsonl").question.answers
