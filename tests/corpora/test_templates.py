"""Every shape of chat under every template of the installed TRL, beside Transformers' text and masks.

Each text holds a marker word: GIVEN must carry no loss, and WROTE must.
"""

import copy
import importlib.util
import re
from pathlib import Path

import pytest

from loaders.kinds.chat.marks import Marks
from loaders.kinds.chat.rendering import Renderer
from loaders.kinds.chat.template import Template, TemplateError
from loaders.kinds.chat.turns import to_chat

TRL = importlib.util.find_spec("trl")
FOLDER = Path(TRL.submodule_search_locations[0] if TRL else "") / "chat_templates"
NAMES = sorted(file.stem for file in FOLDER.glob("*.jinja"))
TOKENS = {"bos_token": "<s>", "eos_token": "</s>"}
MARKER = re.compile("(GIVEN|WROTE)[a-z]+")


def said(role, content, **more):
    return {"role": role, "content": content, **more}


def user(name):
    return said("user", f"Tell me of GIVEN{name}, please?")


def answer(name, word="WROTE", **more):
    return said("assistant", f"It is {word}{name}.", **more)


def calling(*names, word="WROTE", content="", **more):
    calls = [
        {
            "id": f"id0000{name}",
            "type": "function",
            "function": {"name": "tide", "arguments": {"port": word + name, "days": 2}},
        }
        for name in names
    ]
    return said("assistant", content, tool_calls=calls, **more)


def result(name):
    return said("tool", f'{{"height": "GIVEN{name}"}}', name="tide", tool_call_id=f"id0000{name}")


PARAMETERS = {
    "port": {"type": "string", "description": "Where"},
    "days": {"type": "integer", "description": "How many"},
}
TOOLS = [
    {
        "type": "function",
        "function": {
            "name": "tide",
            "description": "Looks up GIVENtools.",
            "parameters": {"type": "object", "properties": PARAMETERS, "required": ["port"]},
        },
    }
]
SHAPES = {
    "plain": [user("a"), answer("a")],
    "system": [said("system", "Be GIVENsystem."), user("a"), answer("a"), user("b"), answer("b")],
    "padded": [said("user", " GIVENa\n"), said("assistant", "\n WROTEa 🙂 "), user("b"), answer("b")],
    "weightless": [user("a"), answer("b", "GIVEN", weight=0), user("c"), answer("c")],
    "last is weightless": [user("a"), answer("a"), user("b"), answer("c", "GIVEN", weight=0)],
    "reasoning": [
        user("a"),
        answer("a", reasoning_content="So WROTEx."),
        user("b"),
        answer("b", reasoning_content="WROTEy"),
    ],
    "think tags": [
        user("a"),
        said("assistant", "<think>WROTEx</think>WROTEa"),
        user("b"),
        said("assistant", "<think>\nWROTEy\n</think>\n\nWROTEb"),
    ],
    "ends in a call": [user("a"), calling("one")],
    "call": [user("a"), calling("one"), result("one"), answer("a")],
    "call, then a user": [user("a"), calling("one"), result("one"), answer("a"), user("b"), answer("b")],
    "call with reasoning": [
        user("a"),
        calling("one", reasoning_content="So WROTEx."),
        result("one"),
        answer("a"),
    ],
    "call with content": [user("a"), calling("one", content="I look WROTEc up."), result("one"), answer("a")],
    "two calls at once": [user("a"), calling("one", "two"), result("one"), result("two"), answer("a")],
    "two calls in turn": [
        user("a"),
        calling("one"),
        result("one"),
        calling("two"),
        result("two"),
        answer("a"),
    ],
    "weightless call": [
        user("a"),
        calling("own", word="GIVEN", weight=0),
        result("one"),
        answer("a"),
        user("b"),
        answer("b"),
    ],
}


def chat_of(shape):
    has_tools = any("tool_calls" in turn for turn in SHAPES[shape])
    return to_chat(copy.deepcopy({"messages": SHAPES[shape], "tools": TOOLS if has_tools else None}))


def renderer(source):
    template = Template({"default": source}, TOKENS, "template")
    try:
        return Renderer(template, Marks.of(template))
    except TemplateError:
        pytest.skip("This template takes only lists of parts.")


def loss_of(text, spans):
    mask = [False] * len(text)
    for start, stop in spans:
        mask[start:stop] = [True] * (stop - start)
    return mask


def theirs(source, chat):
    """Transformers' text, and the characters that generation tags mark. None if it refuses the chat."""
    from transformers.utils.chat_template_utils import render_jinja_template

    try:
        texts, spans = render_jinja_template(
            [chat.messages], chat.tools, None, source, "endgeneration" in source, **TOKENS
        )
    except Exception:
        return None, []
    return texts[0], spans[0] if spans else []


def bare(text, spans):
    """What carries loss, but for whitespace, an empty thought and the header, in which tags differ."""
    header = r"<assistant>|<\|(im_)?start\|>assistant"
    unsaid = rf"\s+|</?think>|<\|channel>thought\s*<channel\|>|{header}"
    return "".join(re.sub(unsaid, "", text[start:stop]) for start, stop in spans)


@pytest.mark.parametrize("name", NAMES)
def test_no_template_gives_a_wrong_mask_in_silence(name):
    source = (FOLDER / f"{name}.jinja").read_text("utf-8")
    own = renderer(source)
    has_tags = "endgeneration" in source
    # Its own tags are the answer for the same template without them.
    untagged = (
        renderer(re.sub(r"(\{%-?) *(end)?generation *(-?%\})", r"\1 set _ = 0 \3", source))
        if has_tags
        else None
    )
    for shape in SHAPES:
        chat = chat_of(shape)
        expected, tagged = theirs(source, chat)
        try:
            text, spans, left_out, _ = own.render(chat)
        except TemplateError:
            assert expected is None, shape
            continue
        assert expected in (None, text), shape
        loss = loss_of(text, spans)
        for word in MARKER.finditer(text):
            assert set(loss[word.start() : word.end()]) == {word[1] == "WROTE"}, (shape, word[0])
        for turn, message in enumerate(chat.messages):
            if any(word[0] not in text for word in MARKER.finditer(str(message))):
                assert turn in {each.turn for each in left_out}, shape
        their_loss = loss_of(text, tagged)
        # Tags know no weights, and a few leave out the reasoning that the assistant wrote.
        written = (their_loss[word.start()] for word in MARKER.finditer(text) if word[1] == "WROTE")
        if tagged and "weightless" not in shape and all(written):
            assert loss == their_loss, shape
            if not left_out:
                assert bare(text, untagged.render(chat).spans) == bare(text, tagged), shape
