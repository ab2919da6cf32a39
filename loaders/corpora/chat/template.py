"""Chat templates, run in Jinja's sandbox with the names and the settings that Transformers gives them."""

from __future__ import annotations

import json
from collections.abc import Callable, Mapping, MutableMapping
from dataclasses import dataclass
from datetime import datetime
from functools import lru_cache
from typing import Any, ClassVar, NoReturn

import jinja2
from jinja2 import nodes
from jinja2.ext import Extension, loopcontrols
from jinja2.parser import Parser
from jinja2.sandbox import ImmutableSandboxedEnvironment

from loaders.core import DataError
from loaders.corpora.chat.turns import Chat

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

    def render(self, chat: Chat, prompt: bool = False) -> str:
        """With `prompt`, the text ends where the model's next answer would begin."""
        source = self.sources.get("tool_use" if chat.tools else "default") or self.sources["default"]
        template = _compile(source, self.name)
        given = {
            "messages": chat.messages,
            "tools": chat.tools,
            "documents": None,
            "add_generation_prompt": prompt,
        }
        try:
            return template.render({**self.tokens, **given})
        except Exception as error:  # A template is a program, and may fail in any way.
            raise TemplateError(str(error) or type(error).__name__) from error


class _Generation(Extension):
    tags = {"generation"}  # noqa: RUF012 - Jinja declares it so.

    def parse(self, parser: Parser) -> nodes.Node:
        line = next(parser.stream).lineno
        body = parser.parse_statements(("name:endgeneration",), drop_needle=True)
        return nodes.CallBlock(self.call_method("_tagged"), [], [], body, lineno=line)

    def _tagged(self, caller: Callable[[], str]) -> str:
        return TAG + caller() + TAG


class _Sandbox(ImmutableSandboxedEnvironment):
    """The same sandbox, less two costs that each chat would pay again."""

    _verdicts: ClassVar[dict[tuple[type, str], bool]] = {}

    def is_safe_attribute(self, obj: Any, attr: str, value: Any) -> bool:
        """Jinja's verdict depends only on the type and the name."""
        if (key := (type(obj), attr)) not in self._verdicts:
            self._verdicts[key] = super().is_safe_attribute(obj, attr, value)
        return self._verdicts[key]

    def make_globals(self, d: MutableMapping[str, Any] | None) -> MutableMapping[str, Any]:
        """Each rendering copies them, which is slow for Jinja's ChainMap."""
        return {**self.globals, **(d or {})}


@lru_cache(maxsize=8)
def _compile(source: str, name: str) -> jinja2.Template:
    sandbox = _Sandbox(trim_blocks=True, lstrip_blocks=True, extensions=[_Generation, loopcontrols])
    sandbox.filters["tojson"] = _to_json
    sandbox.globals |= {
        "raise_exception": _refuse,
        "strftime_now": lambda form: datetime.now().strftime(form),
    }
    try:
        return sandbox.from_string(source)
    except (jinja2.TemplateSyntaxError, SyntaxError, RecursionError) as error:
        cause = f"The chat template is not valid Jinja: {error}"
        raise DataError(cause, name, getattr(error, "lineno", None), "bad-template") from error


def _to_json(value: Any, ensure_ascii: bool = False, indent: Any = None, **details: Any) -> str:
    """Jinja's own filter escapes for HTML."""
    return json.dumps(value, ensure_ascii=ensure_ascii, indent=indent, **details)


def _refuse(message: str) -> NoReturn:
    raise jinja2.TemplateError(message)
