"""What the records in a folder hold, where that is not the recipe's 13 MFCCs and letters A to Z."""

from __future__ import annotations

import json
import tomllib
from dataclasses import dataclass
from typing import Any, get_args

import pyarrow as pa

from loaders.audio.features import FeatureName, Features
from loaders.core import DataError, Vocab
from loaders.core.arrays import TEXT
from loaders.core.spelling import Style
from loaders.core.values import convert
from loaders.io.files import File
from loaders.io.limits import MAX_VOCAB_BYTES, refuse_large
from loaders.io.streams import first_bytes

NAME = "batchlens-speech.toml"
FORMAT = 1

_SPECIALS = ("pad_id", "unk_id", "eos_id", "blank_id")


@dataclass(frozen=True)
class Description:
    features: Features
    vocab: Vocab
    #: What a label is called, such as "characters".
    unit: str

    def to_bytes(self) -> bytes:
        """Equal for two corpora whose features and ids mean the same, wherever their vocabulary came from."""
        features, vocab = self.features, self.vocab
        values = {
            "format": FORMAT,
            "features": features.name,
            "num_mels": features.num_mels if features.name == "fbank" else None,
            "sample_rate": features.sample_rate,
            "unit": self.unit,
            "style": vocab.style,
            **{name: getattr(vocab, name) for name in _SPECIALS},
            "tokenizer": vocab.rules,
        }
        lines = [f"{key} = {_toml(value)}" for key, value in values.items() if value is not None]
        lines += ["tokens = [", *(f"  {_toml(token)}," for token in vocab.tokens), "]"]
        if vocab.aliases:
            lines += ["[aliases]", *(f"{_toml(token)} = {at}" for token, at in vocab.aliases.items())]
        return "".join(f"{line}\n" for line in lines).encode()


def read_description(file: File) -> Description:
    name = file.name
    refuse_large(file.size, file.name, "A description of records", MAX_VOCAB_BYTES)
    try:
        values = tomllib.loads(first_bytes(file, MAX_VOCAB_BYTES).decode("utf-8-sig"))
        if values["format"] == FORMAT:
            return _description(values)
    except (ValueError, KeyError, TypeError, RecursionError) as error:
        why = f"it lacks {error}" if isinstance(error, KeyError) else str(error).rstrip(".")
        raise DataError(f"This description is damaged: {why}. Prepare the corpus again.", name) from error
    raise DataError(f"This is format {values['format']!r}, and {FORMAT} is known. Upgrade Batchlens.", name)


def _description(values: dict[str, Any]) -> Description:
    numbers = (
        convert(each, int) for each in (values.get("num_mels", Features.num_mels), values["sample_rate"])
    )
    tokens, aliases = pa.array(values["tokens"], TEXT), dict(values.get("aliases", {}))
    specials = {name: values[name] for name in _SPECIALS if name in values}
    if not all(type(at) is int and 0 <= at < len(tokens) for at in (*specials.values(), *aliases.values())):
        raise ValueError("an id in it is that of no token")
    for key, known in (("features", FeatureName), ("style", Style)):
        if values[key] not in get_args(known):
            raise ValueError(f"{key} is none of {', '.join(get_args(known))}")
    rules = convert(values["tokenizer"], str) if "tokenizer" in values else None
    vocab = Vocab(
        tokens, style=values["style"], aliases=aliases, origin=f"from {NAME}", rules=rules, **specials
    )
    return Description(Features(values["features"], *numbers), vocab, convert(values["unit"], str))


def _toml(value: object) -> str:
    """JSON's numbers and strings are TOML's too, but for the delete character."""
    return json.dumps(value, ensure_ascii=False).replace("\x7f", "\\u007f")
