"""The tables and keys that a recipe file may hold, and their types."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from loaders.core.spelling import quote
from loaders.corpora.kinds import KINDS
from loaders.recipe.lock import CAUSES, Lock

FORMAT = 1
_TABLES = dict.fromkeys(("data", "options", "batching", "vocabulary", "fingerprints", "counts"), dict)
_TOP_KEYS: dict[str, type] = {"format": int, "seed": int, **_TABLES}
_DATA_KEYS: dict[str, type] = dict.fromkeys(
    ("path", "kind", "split", "on_error", "review", "review_origin", "review_text"), str
)
_TYPE_NAMES: dict[type, str] = {int: "a whole number", str: "a string", dict: "a table"}


def checked_data(document: Mapping[str, Any]) -> dict[str, Any]:
    """The strings of [data], once it and the top level are checked. A `review` of true or false is not."""
    if "format" not in document:
        raise ValueError("This is not a recipe: it has no line `format = 1`.")
    if document["format"] != FORMAT:
        raise ValueError(
            f"This recipe has format {document['format']!r}, and this Batchlens reads format {FORMAT}."
        )
    _check_keys(document, _TOP_KEYS, "The recipe", required=("data", "batching"))
    data = dict(document["data"])
    if isinstance(data.get("review"), bool):
        del data["review"]
    _check_keys(data, _DATA_KEYS, "[data]", required=("path", "kind"))
    if data["kind"] not in KINDS:
        raise ValueError(f"There is no kind {quote(data['kind'])}. The kinds are: {', '.join(KINDS)}.")
    if data.get("on_error", "raise") not in ("raise", "skip"):
        raise ValueError(f'on_error must be "raise" or "skip", not {quote(data["on_error"])}.')
    return data


def checked_lock(document: Mapping[str, Any]) -> Lock:
    lock = Lock(*(document.get(table, {}) for table in ("vocabulary", "fingerprints", "counts")))
    _check_keys(lock.fingerprints, dict.fromkeys(lock.fingerprints, str), "[fingerprints]")
    _check_entries(
        lock.vocabulary, "vocabulary", {"size": int, "digest": str, "tokenizer": str}, ("size", "digest")
    )
    _check_entries(lock.counts, "counts", dict.fromkeys(("examples", *CAUSES), int), ("examples",))
    return lock


def _check_entries(
    table: Mapping[str, Any], title: str, types: Mapping[str, type], required: tuple[str, ...]
) -> None:
    _check_keys(table, dict.fromkeys(table, dict), f"[{title}]")
    for name, entry in table.items():
        _check_keys(entry, types, f"[{title}.{name}]", required)


def _check_keys(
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
