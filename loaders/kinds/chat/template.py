"""Chat templates, run in Jinja's sandbox with the names and the settings that Transformers gives them."""

from __future__ import annotations

import json
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from datetime import datetime
from functools import lru_cache
from typing import Any, NoReturn

import jinja2
from jinja2 import nodes
from jinja2.ext import Extension, loopcontrols
from jinja2.parser import Parser

from loaders.core import DataError
from loaders.core.phrases import option
from loaders.io.limits import MAX_TEMPLATE_CHARACTERS
from loaders.kinds.chat.budget import Budget, OverBudget
from loaders.kinds.chat.sandbox import BUDGET, Sandbox
from loaders.kinds.chat.turns import Chat

#: Stands at both ends of what a template puts in generation tags. No text holds half a surrogate pair.
TAG = "\ud800"

#: For a first look. The end mark stands apart, so that splitting on whitespace finds it.
PLAIN = """\
{% if tools %}<|tools|>
{{ tools | tojson }}
{% endif %}
{% for message in messages %}<|{{ message.role }}|>
{{ message.content }}{{ message.tool_calls | tojson if message.tool_calls }}{{ end_mark }}
{% endfor %}
{% if add_generation_prompt %}<|assistant|>
{% endif %}"""


class TemplateError(ValueError):
    """The template refuses one conversation, or fails on it."""


@dataclass(frozen=True)
class Template:
    #: "default", and perhaps "tool_use" for the conversations that have tools.
    sources: Mapping[str, str]
    #: Such as `eos_token`.
    tokens: Mapping[str, str]
    #: What messages call it.
    name: str
    #: Its renderings share this, so each task needs one of its own.
    budget: Budget = field(default_factory=Budget, compare=False)

    @property
    def has_call_syntax(self) -> bool:
        """The plain template only stands in, so its way to write a call is no model's."""
        return any("tool_calls" in source and source != PLAIN for source in self.sources.values())

    def render(self, chat: Chat, prompt: bool = False) -> str:
        """With `prompt`, the text ends where the model's next answer would begin.

        A template that goes over its budget is a `DataError`: it is the corpus that is refused, not the row.
        """
        source = self.sources.get("tool_use" if chat.tools else "default") or self.sources["default"]
        template = _compile(source, self.name)
        given = {
            "messages": chat.messages,
            "tools": chat.tools,
            "documents": None,
            "add_generation_prompt": prompt,
        }
        self.budget.begin(chat)
        outer = BUDGET.set(self.budget)
        try:
            text = template.render({**self.tokens, **(chat.settings or {}), **given})
            self.budget.end(text)
            return text
        except (OverBudget, RecursionError) as error:
            what = error if isinstance(error, OverBudget) else "calls itself too deeply"
            cause = f"The chat template {what}. Correct it, or name another with " + option("template") + "."
            raise DataError(cause, self.name, code="bad-template") from None
        except Exception as error:  # A template is a program, and may fail in any way.
            raise TemplateError(str(error) or type(error).__name__) from error
        finally:
            BUDGET.reset(outer)


class _Generation(Extension):
    tags = {"generation"}  # noqa: RUF012 - Jinja declares it so.

    def parse(self, parser: Parser) -> nodes.Node:
        line = next(parser.stream).lineno
        body = parser.parse_statements(("name:endgeneration",), drop_needle=True)
        return nodes.CallBlock(self.call_method("_tagged"), [], [], body, lineno=line)

    def _tagged(self, caller: Callable[[], str]) -> str:
        return TAG + caller() + TAG


@lru_cache(maxsize=8)
def _compile(source: str, name: str) -> jinja2.Template:
    if len(source) > MAX_TEMPLATE_CHARACTERS:
        cause = f"A chat template may have at most {MAX_TEMPLATE_CHARACTERS:,} characters. Choose another."
        raise DataError(cause, name, code="too-large")
    sandbox = Sandbox(
        trim_blocks=True, lstrip_blocks=True, extensions=[_Generation, loopcontrols], optimized=False
    )
    sandbox.filters["tojson"] = _to_json
    sandbox.globals |= {
        "raise_exception": _refuse,
        "strftime_now": _now,
    }
    try:
        return sandbox.metered(source)
    except (jinja2.TemplateSyntaxError, SyntaxError, RecursionError) as error:
        cause = f"The chat template is not valid Jinja: {error}"
        raise DataError(cause, name, getattr(error, "lineno", None), "bad-template") from error


def _to_json(value: Any, ensure_ascii: bool = False, indent: Any = None, **details: Any) -> str:
    """Jinja's own filter escapes for HTML."""
    return json.dumps(value, ensure_ascii=ensure_ascii, indent=indent, **details)


def _now(form: str) -> str:
    # A directive may have a width. Python stops at 256 characters for each of the format's.
    BUDGET.get().spend(256 * len(form))
    return datetime.now().strftime(form)


def _refuse(message: str) -> NoReturn:
    raise jinja2.TemplateError(message)
