"""The tables and keys that a recipe file may hold, and their types."""

from __future__ import annotations

from collections.abc import Mapping
from numbers import Real
from pathlib import PurePath
from typing import Any

from loaders.core.spelling import quote
from loaders.demo import DEMO
from loaders.kinds.registry import KINDS
from loaders.recipe.lock import CAUSES, Lock

FORMAT = 2
LOCK_TABLES = ("vocabulary", "fingerprints", "counts", "label", "objects", "versions")

_TOP_KEYS: dict[str, type] = {"format": int, "seed": int, "split": str, "batching": dict, "source": list}
_SOURCE_KEYS: dict[str, type] = {
    **dict.fromkeys(("path", "kind", "on_error", "review", "review_origin", "review_text"), str),
    **dict.fromkeys(("options", *LOCK_TABLES, "reading"), dict),
}
#: What a source has besides, in a blend.
BLEND_SOURCE_KEYS: dict[str, type] = {"name": str, "weight": Real, "split": str}
_BLEND_KEYS: dict[str, type] = {"by": str, "temperature": Real, "total": Real}
_TYPE_NAMES = {
    int: "a whole number",
    Real: "a number",
    str: "a string",
    dict: "a table",
    list: "tables in double brackets",
}


def is_blend(document: Mapping[str, Any]) -> bool:
    sources = document.get("source")
    if "blend" in document or not isinstance(sources, list):
        return "blend" in document
    return len(sources) > 1 or any(isinstance(each, dict) and "name" in each for each in sources)


def checked_blend(document: Mapping[str, Any]) -> tuple[dict[str, dict[str, Any]], dict[str, Any]]:
    """The sources by name, and the table `[blend]`. One without a name goes by its file's or folder's."""
    _check_format(document)
    check_keys(document, {**_TOP_KEYS, "blend": dict}, "The recipe", required=("source", "batching"))
    check_keys(settings := document.get("blend", {}), _BLEND_KEYS, "[blend]")
    sources: dict[str, dict[str, Any]] = {}
    for source in document["source"] or [None]:
        if not isinstance(source, dict):
            raise ValueError("Each source must be a table under a line [[source]].")
        own = {key: value for key, value in source.items() if key != "review"}
        check_keys(own, {**BLEND_SOURCE_KEYS, **_SOURCE_KEYS}, "[[source]]", required=("path",))
        name = source.get("name") or source_name(source["path"])
        if name in sources:
            raise ValueError(f"Two sources are called {quote(name)}. Give each a name of its own.")
        sources[name] = source
    return sources, settings


def source_name(path: str) -> str:
    """What a source is called unless the user names it: alpaca for data/alpaca.json.gz."""
    last = PurePath(path.removeprefix(DEMO)).name
    return last.partition(".")[0] or last or "data"


def _check_format(document: Mapping[str, Any]) -> None:
    if "format" not in document:
        raise ValueError(f"This is not a recipe: it has no line `format = {FORMAT}`.")
    if document["format"] != FORMAT:
        raise ValueError(
            f"This recipe has format {document['format']!r}, and this Batchlens reads formats up to {FORMAT}."
        )


def checked_source(document: Mapping[str, Any], title: str = "[[source]]") -> dict[str, Any]:
    """The one source, once it and the top level are checked."""
    _check_format(document)
    if is_blend(document):
        raise ValueError("This is the recipe of a blend, but that of one corpus is needed here.")
    check_keys(document, _TOP_KEYS, "The recipe", required=("source", "batching"))
    if len(document["source"]) != 1 or not isinstance(source := document["source"][0], dict):
        raise ValueError("The source must be a table under a line [[source]].")
    named = {key: value for key, value in source.items() if key != "review" or not isinstance(value, bool)}
    check_keys(named, _SOURCE_KEYS, title, required=("path", "kind"))
    if source["kind"] not in KINDS:
        raise ValueError(f"There is no kind {quote(source['kind'])}. The kinds are: {', '.join(KINDS)}.")
    if source.get("on_error", "raise") not in ("raise", "skip"):
        raise ValueError(f'on_error must be "raise" or "skip", not {quote(source["on_error"])}.')
    return source


def checked_lock(source: Mapping[str, Any]) -> Lock:
    lock = Lock(*(source.get(table, {}) for table in LOCK_TABLES))
    check_keys(lock.fingerprints, dict.fromkeys(lock.fingerprints, str), "[fingerprints]")
    check_keys(lock.objects, dict.fromkeys(lock.objects, str), "[objects]")
    check_keys(lock.versions, dict.fromkeys(lock.versions, str), "[versions]")
    _check_entries(
        lock.vocabulary, "vocabulary", {"size": int, "digest": str, "tokenizer": str}, ("size", "digest")
    )
    _check_entries(lock.counts, "counts", dict.fromkeys(("examples", *CAUSES), int), ("examples",))
    if lock.label:
        check_keys(lock.label, {"classes": object, "digests": dict}, "[label]", ("classes", "digests"))
        if not isinstance(classes := lock.label["classes"], list) or not all(type(c) is str for c in classes):
            raise ValueError(f'[label] needs a list of strings for "classes", not {classes!r}.')
    return lock


def _check_entries(
    table: Mapping[str, Any], title: str, types: Mapping[str, type], required: tuple[str, ...]
) -> None:
    check_keys(table, dict.fromkeys(table, dict), f"[{title}]")
    for name, entry in table.items():
        check_keys(entry, types, f"[{title}.{name}]", required)


def check_keys(
    table: Mapping[str, Any], types: Mapping[str, type], title: str, required: tuple[str, ...] = ()
) -> None:
    for key, value in table.items():
        if key not in types:
            raise ValueError(f"{title} has an unknown key {quote(key)}. The keys are: {', '.join(types)}.")
        if not isinstance(value, types[key]):
            raise ValueError(f"{title} needs {_TYPE_NAMES[types[key]]} for {quote(key)}, not {value!r}.")
    for key in required:
        if key not in table:
            raise ValueError(f"{title} lacks {quote(key)}.")
