"""What the files beside a tokenizer say: its special tokens and its chat templates."""

from __future__ import annotations

import json
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from loaders.core import DataError
from loaders.io.limits import MAX_VOCAB_BYTES, refuse_large

MODEL_CONFIG, TOKENIZER_CONFIG = "config.json", "tokenizer_config.json"
_GENERATION, _ADDED, _TEMPLATE = "generation_config.json", "added_tokens.json", "chat_template.jinja"
#: As Transformers saves them. A later one overrides an earlier one. Only a processor reads
#: chat_template.json, so the tokenizer's own template overrides it.
CONFIGS = (
    MODEL_CONFIG,
    _GENERATION,
    _ADDED,
    "chat_template.json",
    "special_tokens_map.json",
    TOKENIZER_CONFIG,
    _TEMPLATE,
)
#: The folder of the templates that have a name, such as tool_use.jinja.
NAMED_TEMPLATES = "additional_chat_templates"

_NAMED_TEMPLATE = re.compile(rf"{NAMED_TEMPLATES}/[^/\\]+\.jinja")
#: In the order in which Transformers gives ids to those that the vocabulary lacks.
_SPECIALS = ("bos_token", "eos_token", "unk_token", "sep_token", "pad_token", "cls_token", "mask_token")


@dataclass(frozen=True)
class AddedToken:
    """A token that is found in the text before the rest is split."""

    content: str
    #: Whether it takes the whitespace on that side with it.
    lstrip: bool = False
    rstrip: bool = False
    #: Whether it is not found inside a word.
    single_word: bool = False

    @classmethod
    def of(cls, given: str | Mapping[str, Any]) -> AddedToken:
        if isinstance(given, str):
            return cls(given)
        if not isinstance(given["content"], str):
            raise TypeError("a token's content must be text")
        return cls(given["content"], *(bool(given.get(flag)) for flag in ("lstrip", "rstrip", "single_word")))


@dataclass(frozen=True)
class Config:
    #: By the names that templates know them by, such as `eos_token`.
    tokens: Mapping[str, str]
    #: The same as ids, which is how the model's own configuration gives them.
    ids: Mapping[str, int]
    #: Tokens by id, as far as the configuration lists them.
    added: Mapping[int, AddedToken]
    #: Chat templates by name. A lone one is "default".
    templates: Mapping[str, str]
    #: Every token or id at which the model's generation stops.
    stops: frozenset[str | int]
    #: The special tokens, with a name or without.
    specials: tuple[AddedToken, ...]
    #: Every entry that is text, a number or a flag, such as `tgt_lang`.
    settings: Mapping[str, str | int]
    #: The kernel and stride of each convolution that a speech model runs over its samples.
    convolutions: tuple[tuple[int, int], ...] = ()

    @property
    def tokenizer_class(self) -> str:
        return str(self.settings.get("tokenizer_class", "")).removesuffix("Fast")


def config_names(names: Iterable[str]) -> list[str]:
    """Of the files of a model, those that `read_config` takes, in its order."""
    present = set(names)
    *first, last = CONFIGS
    ordered = (*first, *sorted(filter(_NAMED_TEMPLATE.fullmatch, present)), last)
    return [name for name in ordered if name in present]


def configs_in(folder: Path) -> list[str]:
    """The configuration files in a model's folder, in the order in which they are read."""
    named = (f"{NAMED_TEMPLATES}/{file.name}" for file in (folder / NAMED_TEMPLATES).glob("*.jinja"))
    return [name for name in config_names([*CONFIGS, *named]) if (folder / name).is_file()]


def read_config(files: Sequence[Path], folder: Path | None = None) -> Config:
    """A file that is not JSON is a template: the default one, unless the model's `folder` gives it a name."""
    settings: dict[str, Any] = {}
    named: dict[str, str] = {}
    added: dict[int, AddedToken] = {}
    stops: set[str | int] = set()
    try:
        for file in files:
            refuse_large(file.stat().st_size, file.name, "A tokenizer's configuration", MAX_VOCAB_BYTES)
            text = file.read_text("utf-8-sig")
            given = json.loads(text) if file.suffix == ".json" else {"chat_template": text}
            if folder is not None and file.parent == folder / NAMED_TEMPLATES:
                named[file.stem] = text
            elif file.name == _ADDED:
                added = {int(at): AddedToken(token) for token, at in given.items()}
            elif file.name == _GENERATION:
                # Its padding and EOS are for generating, and are not the tokenizer's.
                stops |= _stop_ids(given)
            else:
                stops |= _stop_ids(given)
                settings |= {name: value for name, value in given.items() if value is not None}
        if "added_tokens_decoder" in settings:
            added = {int(at): AddedToken.of(each) for at, each in settings["added_tokens_decoder"].items()}
        # A token may be an object with its content, and a model may have several ids that end a turn.
        contents = {n: v.get("content") if isinstance(v, dict) else v for n, v in settings.items()}
        tokens = {n: v for n, v in contents.items() if n.endswith("_token") and isinstance(v, str)}
        ids = {n: v[0] if isinstance(v, list) and v else v for n, v in settings.items()}
        if "eos_token" in tokens:
            stops.add(tokens["eos_token"])
        return Config(
            tokens=tokens,
            ids={n[:-3]: v for n, v in ids.items() if n.endswith("_token_id") and isinstance(v, int)},
            added=added,
            templates=_templates(settings.get("chat_template", [])) | named,
            stops=frozenset(stops),
            specials=_specials(settings, tokens),
            settings={n: v for n, v in settings.items() if isinstance(v, str | int)},
            convolutions=_convolutions(settings),
        )
    except DataError:
        raise
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError) as error:
        cause = f"This is not a tokenizer's configuration or chat template in UTF-8: {error}"
        raise DataError(cause, file.name, getattr(error, "lineno", None), "bad-vocab") from error


def _templates(given: Any) -> dict[str, str]:
    if isinstance(given, str):
        return {"default": given}
    return {each["name"]: each["template"] for each in given}


def _specials(settings: Mapping[str, Any], tokens: Mapping[str, str]) -> tuple[AddedToken, ...]:
    named = [settings[name] for name in dict.fromkeys([*_SPECIALS, *tokens]) if name in tokens]
    others = settings.get("extra_special_tokens") or settings.get("additional_special_tokens", [])
    return tuple(map(AddedToken.of, [*named, *(others.values() if isinstance(others, dict) else others)]))


def _convolutions(settings: Mapping[str, Any]) -> tuple[tuple[int, int], ...]:
    kernels, strides = settings.get("conv_kernel"), settings.get("conv_stride")
    if not isinstance(kernels, list) or not isinstance(strides, list):
        return ()
    layers = [(int(kernel), int(stride)) for kernel, stride in zip(kernels, strides, strict=True)]
    if settings.get("add_adapter"):
        # Its padding makes up for its kernel.
        layers += [(1, int(settings.get("adapter_stride", 2)))] * int(settings.get("num_adapter_layers", 3))
    return tuple(layers)


def _stop_ids(settings: Mapping[str, Any]) -> set[int]:
    """A model that also reads images keeps those of its language model under `text_config`."""
    given = settings.get("eos_token_id")
    if given is None and isinstance(inner := settings.get("text_config"), dict):
        given = inner.get("eos_token_id")
    return {at for at in (given if isinstance(given, list) else [given]) if isinstance(at, int) and at >= 0}
