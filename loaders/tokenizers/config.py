"""What the files beside a tokenizer say: its special tokens and its chat template."""

from __future__ import annotations

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from loaders.core import DataError
from loaders.io.limits import MAX_VOCAB_BYTES, refuse_large

_GENERATION = "generation_config.json"
#: As Transformers saves them. A later one overrides an earlier one.
CONFIGS = (
    "config.json",
    _GENERATION,
    "special_tokens_map.json",
    "tokenizer_config.json",
    "chat_template.jinja",
)


@dataclass(frozen=True)
class Config:
    #: By the names that templates know them by, such as `eos_token`.
    tokens: Mapping[str, str]
    #: The same as ids, which is how the model's own configuration gives them.
    ids: Mapping[str, int]
    #: Tokens by id, as far as the configuration lists them.
    added: Mapping[int, str]
    #: Chat templates by name. A lone one is "default".
    templates: Mapping[str, str]
    #: Every token or id at which the model's generation stops.
    stops: frozenset[str | int]


def read_config(files: Sequence[Path]) -> Config:
    """A file that is not JSON is a template."""
    settings: dict[str, Any] = {}
    stops: set[str | int] = set()
    try:
        for file in files:
            refuse_large(file.stat().st_size, file.name, "A tokenizer's configuration", MAX_VOCAB_BYTES)
            text = file.read_text("utf-8-sig")
            given = json.loads(text) if file.suffix == ".json" else {"chat_template": text}
            stops |= _stop_ids(given)
            # Its padding and EOS are for generating, and are not the tokenizer's.
            if file.name != _GENERATION:
                settings |= {name: value for name, value in given.items() if value is not None}
        # A token may be an object with its content, and a model may have several ids that end a turn.
        tokens = {n: v.get("content") if isinstance(v, dict) else v for n, v in settings.items()}
        ids = {n: v[0] if isinstance(v, list) and v else v for n, v in settings.items()}
        templates = settings.get("chat_template", [])
        if isinstance(eos := tokens.get("eos_token"), str):
            stops.add(eos)
        return Config(
            {n: v for n, v in tokens.items() if n.endswith("_token") and isinstance(v, str)},
            {n[:-3]: v for n, v in ids.items() if n.endswith("_token_id") and isinstance(v, int)},
            {int(at): each["content"] for at, each in settings.get("added_tokens_decoder", {}).items()},
            {"default": templates}
            if isinstance(templates, str)
            else {t["name"]: t["template"] for t in templates},
            frozenset(stops),
        )
    except DataError:
        raise
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError) as error:
        cause = f"This is not a tokenizer's configuration or chat template in UTF-8: {error}"
        raise DataError(cause, file.name, getattr(error, "lineno", None), "bad-vocab") from error


def _stop_ids(settings: Mapping[str, Any]) -> set[int]:
    """A model that also reads images keeps those of its language model under `text_config`."""
    given = settings.get("eos_token_id")
    if given is None and isinstance(inner := settings.get("text_config"), dict):
        given = inner.get("eos_token_id")
    return {at for at in (given if isinstance(given, list) else [given]) if isinstance(at, int) and at >= 0}
