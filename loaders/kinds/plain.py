"""A spec as the plain data that TOML holds, and back. Recipes store this, so its keys never change."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import MISSING, fields, is_dataclass, replace
from itertools import groupby
from pathlib import Path
from types import NoneType
from typing import Any, Literal, get_args, get_origin

from loaders.core.phrases import Phrase
from loaders.core.spelling import quote
from loaders.core.values import alternatives, hints
from loaders.formats.arrow import Arrow
from loaders.formats.captioned import Captioned
from loaders.formats.conll import Conll
from loaders.formats.delimited import Delimited
from loaders.formats.documents import Document
from loaders.formats.file_table import FileTable
from loaders.formats.joined import Joined
from loaders.formats.json_array import JsonArray
from loaders.formats.json_columns import JsonColumns
from loaders.formats.json_document import (
    JsonArrayItems,
    JsonArrays,
    JsonGrouped,
    JsonKeyed,
    JsonLineItems,
    JsonNested,
    JsonSplits,
    JsonWrapped,
)
from loaders.formats.json_lines import JsonLines
from loaders.formats.json_object import JsonObject
from loaders.formats.keyed import Keyed
from loaders.formats.line_records import LineRecords
from loaders.formats.lines import Lines
from loaders.formats.m2 import M2
from loaders.formats.marked import Marked
from loaders.formats.markup import Segments, Xml
from loaders.formats.parallel import Parallel
from loaders.formats.parquet import Parquet
from loaders.formats.rows import Format
from loaders.formats.samples import Sidecar
from loaders.formats.spread import Spread
from loaders.formats.tagged import Tagged
from loaders.formats.tfrecord import Records
from loaders.formats.turn_rows import TurnRows
from loaders.formats.xml_rows import XmlFile, XmlRows
from loaders.io.files import File, StoredFile
from loaders.kinds.pinyin.files import Alternating, PinyinFile, TwoLines
from loaders.kinds.registry import KINDS
from loaders.kinds.spec import Spec
from loaders.kinds.speech.records import Utterances
from loaders.kinds.speech.shards import AudioArrow, AudioParquet, WebDataset

Plain = dict[str, Any]

FORMATS: dict[str, type[Format]] = {
    "lines": Lines,
    "delimited": Delimited,
    "keyed": Keyed,
    "marked": Marked,
    "line-records": LineRecords,
    "conll": Conll,
    "tagged": Tagged,
    "captioned": Captioned,
    "m2": M2,
    "document": Document,
    "joined": Joined,
    "file-table": FileTable,
    "parallel": Parallel,
    "json-lines": JsonLines,
    "json-array": JsonArray,
    "json-arrays": JsonArrays,
    "json-keyed": JsonKeyed,
    "json-grouped": JsonGrouped,
    "json-nested": JsonNested,
    "json-array-items": JsonArrayItems,
    "json-line-items": JsonLineItems,
    "json-splits": JsonSplits,
    "json-wrapped": JsonWrapped,
    "json-object": JsonObject,
    "json-columns": JsonColumns,
    "parquet": Parquet,
    "arrow": Arrow,
    "xml": Xml,
    "xml-rows": XmlRows,
    "xml-file": XmlFile,
    "segments": Segments,
    "tfrecord": Records,
    "speech-tfrecord": Utterances,
    "audio-parquet": AudioParquet,
    "audio-arrow": AudioArrow,
    "webdataset": WebDataset,
    "sidecar": Sidecar,
    "spread": Spread,
    "turn-rows": TurnRows,
    "pinyin-columns": PinyinFile,
    "pinyin-alternating": Alternating,
    "pinyin-two-lines": TwoLines,
}
FORMAT_NAMES = {form: name for name, form in FORMATS.items()}

#: A recipe holds the first two itself.
_APART = ("kind", "options", "splits", "choices")


def to_plain(spec: Spec, name: Callable[[Any], str] = lambda file: file.name) -> Plain:
    """Neighbouring files that are written alike share one entry of `parts`. `name` names a file."""

    def plain(value: Any, hint: Any) -> Any:
        hint = alternatives(hint)[0]
        if hint is File:
            return name(value)
        if isinstance(value, Format):
            return {"format": FORMAT_NAMES[type(value)], **members(value, type(value))}
        if is_dataclass(hint):
            return members(value, hint)
        if get_origin(hint) is Mapping:
            return {key: plain(item, get_args(hint)[1]) for key, item in value.items()}
        if get_origin(hint) is tuple:
            return [plain(item, get_args(hint)[0]) for item in value]
        if isinstance(value, Phrase):
            return value.labelled({})
        return list(value) if isinstance(value, tuple) else value

    def members(value: Any, cls: Any) -> Plain:
        own = ((key.name, getattr(value, key.name)) for key in fields(cls))
        return {
            key: plain(item, hints(cls)[key])
            for key, item in own
            if item is not None and not (cls is Spec and (key in _APART or not item))
        }

    parts = []
    for split, formats in spec.splits.items():
        for _, alike in groupby(formats, lambda form: (type(form), form.manner)):
            first, *others = alike
            entry = plain(first, Format)
            parts.append(
                {"split": split, "files": [entry.pop("file"), *(name(f.file) for f in others)], **entry}
            )
    choices = {} if spec.choices is None else {"choices": members(spec.choices, type(spec.choices))}
    return {"splits": list(spec.splits), **members(spec, Spec), **choices, "parts": parts}


def from_plain(plain: Mapping[str, Any], kind: str, options: Any, root: Path) -> Spec:
    """With its files named from `root`. A ValueError says which value is not as `to_plain` writes it."""

    def typed(value: Any, hint: Any, key: str) -> Any:
        hint = next((each for each in alternatives(hint) if type(value) is each), alternatives(hint)[0])
        origin, inner = get_origin(hint), get_args(hint)
        if hint is File:
            return StoredFile.named(root, typed(value, str, key))
        if is_dataclass(hint) and isinstance(value, dict):
            return built(value, hint)
        if origin is Mapping and isinstance(value, dict):
            return {name: typed(item, inner[1], key) for name, item in value.items()}
        if origin is tuple and isinstance(value, list):
            return tuple(typed(item, inner[0], key) for item in value)
        if hasattr(hint, "_fields") and isinstance(value, list) and 0 < len(value) <= len(hint._fields):
            return hint(*(typed(*each, key) for each in zip(value, hints(hint).values(), strict=False)))
        if type(value) is hint or (origin is Literal and value in inner):
            return value
        raise ValueError(f"{quote(key)} cannot be {quote(str(value))}")

    def built(values: Mapping[str, Any], cls: Any, **ready: Any) -> Any:
        if issubclass(cls, Format):
            values = dict(values)
            if (cls := FORMATS.get(str(name := values.pop("format", None)))) is None:
                raise ValueError(f"the format {quote(str(name))} is unknown")
        types = {key.name: hints(cls)[key.name] for key in fields(cls) if key.name not in ready}
        if unknown := [key for key in values if key not in types]:
            raise ValueError(f"the key {quote(unknown[0])} is unknown")
        for key in fields(cls):
            if key.name not in (*values, *ready) and key.default is key.default_factory is MISSING:
                if NoneType not in alternatives(types[key.name]):
                    raise ValueError(f"{quote(key.name)} is missing")
                ready[key.name] = None
        return cls(**{key: typed(value, types[key], key) for key, value in values.items()}, **ready)

    own = dict(plain)
    splits: dict[str, list[Format]] = {
        s: [] for s in typed(own.pop("splits", None), tuple[str, ...], "splits")
    }
    for part in map(dict, typed(own.pop("parts", None), tuple[dict, ...], "parts")):  # type: ignore[type-arg]
        files = typed(part.pop("files", None), tuple[File, ...], "files")
        split = typed(part.pop("split", None), str, "split")
        if split not in splits or not files:
            raise ValueError(f"a part of {quote(split)} has no files, or is of none of the splits")
        first = built(part, Format, file=files[0])
        splits[split] += [first, *(replace(first, file=file) for file in files[1:])]
    if not splits:
        raise ValueError("there are no splits")
    choices = (
        None if (cls := KINDS[kind].choices) is None else typed(own.pop("choices", None), cls, "choices")
    )
    whole = {split: tuple(formats) for split, formats in splits.items()}
    spec: Spec = built(own, Spec, kind=kind, options=options, splits=whole, choices=choices)
    return spec
