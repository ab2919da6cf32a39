"""A message states which options it names, and keeps that wherever it goes."""

import ast
import copy
import json
import pickle
import re
from pathlib import Path

import pytest

import loaders
from app import wording
from loaders import Batching
from loaders.analysis.overview import ledger
from loaders.core import DataError, Finding
from loaders.core.phrases import join_phrases, option, the_option
from loaders.core.values import hints
from loaders.io.store import Store
from loaders.kinds.registry import KINDS
from tests.corpora.helpers import write

ROOT = Path(__file__).parents[1]
#: The app shows no message of these, but for the last two, which quote a link or a recipe as it is written.
NEVER_RELABELLED = (
    *(f"loaders/{folder}/" for folder in ("cli", "hf", "frameworks", "classic", "prepare", "report")),
    "loaders/loader.py",
    "loaders/export/copying.py",
    "loaders/core/blend.py",
    "loaders/recipe/renewing.py",
)
NAMES = {
    "kind",
    "total",
    *hints(Batching),
    *(name for kind in KINDS.values() for name in hints(kind.options)),
}
ANY, UNDERSCORED = "|".join(NAMES), "|".join(name for name in NAMES if "_" in name)
SPELLED = re.compile(
    rf"(?<![\w/.-])(({UNDERSCORED})\b|({ANY})=|[Tt]he option ({ANY}|\{{\}})(?!\w))"
    rf"|^({ANY}) (must|does not apply)"
    rf"|\b([Ss]et|Raise|Lower|Remove|with) ({ANY})([.,:]| and ({ANY})\.)|\b[Ss]et ({ANY}) to "
)

TOO_SMALL = option("max_tokens", 8) + " is too small. Raise " + the_option("pack") + "."
IN_A_TERMINAL = "max_tokens=8 is too small. Raise the option pack."
IN_THE_APP = "“Budget” (8) is too small. Raise “Pack into rows of”."


def is_option(node):
    return isinstance(node, ast.Call) and getattr(node.func, "id", "") in ("option", "the_option")


def has_option(node):
    return any(map(is_option, ast.walk(node)))


def plain_mentions(nodes):
    no_messages = {node.value for node in nodes if isinstance(node, ast.Expr)}
    no_messages |= {part for node in nodes if isinstance(node, ast.JoinedStr) for part in node.values}
    no_messages |= {node.args[0] for node in nodes if is_regular_expression(node)}
    for node in nodes:
        if isinstance(node, ast.JoinedStr | ast.Constant) and node not in no_messages:
            parts = node.values if isinstance(node, ast.JoinedStr) else [node]
            text = "".join(str(part.value) if isinstance(part, ast.Constant) else "{}" for part in parts)
            if (" " in text or "=" in text) and SPELLED.search(text):
                yield node


def is_regular_expression(node):
    return isinstance(node, ast.Call) and getattr(getattr(node.func, "value", None), "id", "") == "re"


def unknown_names(nodes):
    names = (node.args[0] for node in nodes if is_option(node))
    return [name for name in names if isinstance(name, ast.Constant) and name.value not in NAMES]


def formatted_phrases(nodes):
    """An f-string forgets the options of what it takes in."""
    lines = [node.lineno for node in nodes if is_option(node)]
    for node in nodes:
        if isinstance(node, ast.FormattedValue):
            if has_option(node) or getattr(node.value, "attr", "") in ("message", "advice"):
                yield node
        elif isinstance(node, ast.FunctionDef) and any(
            node.lineno <= line <= node.end_lineno for line in lines
        ):
            own = list(ast.walk(node))
            assigned = (each for each in own if isinstance(each, ast.Assign) and has_option(each.value))
            phrases = {ast.unparse(each.targets[0]) for each in assigned}
            yield from (
                e for e in own if isinstance(e, ast.FormattedValue) and ast.unparse(e.value) in phrases
            )


def slips(source):
    nodes = list(ast.walk(ast.parse(source)))
    found = [*plain_mentions(nodes), *unknown_names(nodes), *formatted_phrases(nodes)]
    return [node.lineno for node in found]


def test_no_message_spells_an_option_in_plain_text():
    names = (path.relative_to(ROOT).as_posix() for path in (ROOT / "loaders").rglob("*.py"))
    found = [
        f"{name}:{line}"
        for name in names
        if not name.startswith(NEVER_RELABELLED)
        for line in slips((ROOT / name).read_text("utf-8"))
    ]
    assert not found, "Write these with option() and +, as docs/development.md says."


@pytest.mark.parametrize(
    "code",
    [
        '"Raise max_tokens a little."',
        'f"Load with window={longest} instead."',
        'f"pack={pack}"',
        '"Name it in the option files."',
        'f"The option {name} is wrong."',
        '"stride must be at least 1."',
        '"Choose with columns."',
        'option("max_token")',
        "f\"Raise {option('pack')} a little.\"",
        'f"In the source: {finding.message}"',
    ],
)
def test_a_slip_is_noticed(code):
    assert slips(f"def refuse(): return {code}") == [1]


def test_a_phrase_that_a_variable_takes_into_an_f_string_is_noticed():
    assert slips('def refuse():\n  advice = "Raise " + option("pack")\n  return f"Too small. {advice}"') == [
        3
    ]


def test_a_phrase_is_its_terminal_text():
    assert json.dumps(TOO_SMALL) == json.dumps(IN_A_TERMINAL)
    assert {IN_A_TERMINAL: 1}[TOO_SMALL] == 1


def stored(value):
    return Store(Path()).decode(json.loads(json.dumps(Store(Path()).encode(value))))


@pytest.mark.parametrize(
    "travel",
    [
        ValueError,
        DataError,
        copy.deepcopy,
        lambda text: join_phrases(" ", [text]),
        lambda text: pickle.loads(pickle.dumps(DataError(text))),
        lambda text: stored(Finding("code", "error", text)),
        lambda text: next(iter(stored({text: 1}))),
    ],
)
def test_a_phrase_keeps_its_options_on_the_way(travel):
    assert str(travel(TOO_SMALL)) == IN_A_TERMINAL
    assert wording.of_batching(travel(TOO_SMALL)) == IN_THE_APP


def test_control_characters_are_written_out_in_a_value_too():
    error = DataError("Not \x1b. Set " + option("label", "a\x1b") + ".", "max_tokens", 3)
    assert str(error) == "max_tokens:3: Not ⟨U+001B⟩. Set label=a⟨U+001B⟩."
    assert wording.of_reading(error) == "max_tokens:3: Not ⟨U+001B⟩. Set “Label column” (a⟨U+001B⟩)."


def test_a_cached_finding_names_a_control_and_leaves_a_column_alone(tmp_path):
    path = write(tmp_path, {"train.csv": "text,vocab_size\ngood film,1\nbad film,\nfine film,0\n"})
    for _ in range(2):
        (finding,) = loaders.load(path, "table", columns="text", label="vocab_size", on_error="skip").findings
        start = "The row has no label in vocab_size. To train without labels, set "
        assert finding.message == start + "label=none."
        assert wording.of_reading(finding.message) == start + "“Label column” (none)."


def test_a_cached_ledger_names_the_reading_option_and_not_the_batch_setting():
    for _ in range(2):
        dataset = loaders.load("demo:pinyin", max_length=20, on_error="skip")
        assert "longer than max_length" in ledger(dataset)["reasons"][0]
        assert "longer than “Greatest length”" in ledger(dataset, wording.of_reason)["reasons"][0]
