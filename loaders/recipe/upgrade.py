"""Older recipes. Those of format 1 store what the user typed, and not how the data was read."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterator, Mapping
from contextlib import suppress
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from loaders.batching.caps import capped
from loaders.batching.settings import Batching
from loaders.core import DataError, Dataset
from loaders.core.splits import is_held_out, role_of
from loaders.io.access import folder_of, plain_name, restrict_to
from loaders.io.shards import grouped
from loaders.io.text import head
from loaders.loading import Located
from loaders.recipe.lock import Lock
from loaders.recipe.schema import FORMAT, LOCK_TABLES, check_keys

MISREAD = "If the data is as it was, Batchlens 0.1 misread it."

_TABLES = ("options", *LOCK_TABLES)
_TOP_KEYS: dict[str, type] = {
    "format": int,
    "seed": int,
    **dict.fromkeys(("data", "batching", *_TABLES), dict),
}
_DATA_KEYS: dict[str, type] = {
    **dict.fromkeys(("path", "kind", "split", "on_error", "review_origin", "review_text"), str),
    "review": object,
}
_MOST_QUESTIONS = 8
_NO_LABEL = {"label": "none"}
_NO_SPLIT_COLUMN = {"split_column": "none"}

#: Finds the data with further options, and reads what was found.
Find = Callable[[Mapping[str, Any]], Located]
Read = Callable[[Located], Dataset]


def is_former(document: Mapping[str, Any]) -> bool:
    return type(document.get("format")) is int and document["format"] == 1


def as_current(document: Mapping[str, Any]) -> dict[str, Any]:
    """The same keys where today's format has them. It has no reading yet."""
    check_keys(document, _TOP_KEYS, "The recipe", required=("data", "batching"))
    check_keys(document["data"], _DATA_KEYS, "[data]", required=("path", "kind"))
    source = {**document["data"], **{name: document[name] for name in _TABLES if name in document}}
    if source["kind"] == "table" and "options" in source:
        # It served a check of manifests, and changed no batch.
        source["options"] = {key: value for key, value in source["options"].items() if key != "subsampling"}
    if source["kind"] == "speech" and "tokenizer" in source.get("options", {}):
        # No tokenizer chose the features.
        source["options"] = {"features": "fbank", **source["options"]}
    top = {"split": source.pop("split")} if "split" in source else {}
    top |= {name: document[name] for name in ("seed", "batching") if name in document}
    return {"format": FORMAT, **top, "source": [source]}


def upgraded_batching(lock: Lock, batching: Batching, dataset: Dataset, split: str) -> Batching:
    """One without counts left out what fits no row or budget, and showed that. It goes on doing so."""
    return capped(batching, {split: dataset[split]}) if lock.fingerprints and not lock.counts else batching


def read_as_then(lock: Lock, split: str | None, shown: str | None, find: Find, read: Read) -> Dataset:
    """The reading that gives the recorded `split`, or all splits. If there is none, it is today's.

    What 0.1 guessed is one of today's answers to a question, mostly the first.
    """
    find = partial(_undivided, find)
    wanted = {*lock.fingerprints, *filter(None, (split, shown))}

    def attempt(options: Mapping[str, Any], answering: bool) -> Dataset:
        for _ in range(_MOST_QUESTIONS):
            try:
                return read(_with_shards_apart(find(options), wanted))
            except DataError as error:
                if not (answering and error.question):
                    raise
                options = {**options, **error.question.answers[0]}
        return read(find(options))

    unlabelled = _without_label(find)
    if not (lock.fingerprints or lock.vocabulary):
        return attempt(unlabelled, False)
    for options in _former_options(lock, split, lambda more: find({**unlabelled, **more})):
        with suppress(ValueError):
            if not lock.changes(
                dataset := attempt({**unlabelled, **options}, bool(lock.fingerprints)), split
            ):
                return dataset
    return attempt({}, False)


def _undivided(find: Find, options: Mapping[str, Any]) -> Located:
    """No column gave splits. Where one surely holds rows out from training, that was a misreading."""
    found = find(options)
    is_asked = any("split_column" in question.choices for question in found.questions)
    is_mixed = len(set(map(is_held_out, found.spec.split_names))) > 1
    if is_asked or (found.spec.split_by and not is_mixed):
        return find({**options, **_NO_SPLIT_COLUMN})
    return found


def refuse_raw_tables(found: Located) -> Located:
    """A recipe of either format may have read JSON or CSV as lines of running text, with its syntax."""
    if found.spec.kind != "lm" or found.spec.choices is not None or not found.spec.formats:
        return found
    file = found.spec.formats[0].file
    with restrict_to(found.within):
        is_json = "".join(head(file, found.options.encoding)).lstrip().startswith(("{", "["))
        if not (is_json or plain_name(file.name).lower().endswith((".csv", ".tsv"))):
            return found
        from loaders.detect.documents import is_table
        from loaders.detect.samples import sampling

        with sampling(folder_of(found.path), found.options.sheet):
            if not is_table(file.path, found.options):
                return found
    cause = (
        f"This recipe misread {file.name} as running text, with its keys, quotes and other columns. "
        "Once it is renewed, the model gets the text of one column."
    )
    raise DataError(cause, code="bad-recipe")


def _without_label(find: Find) -> Mapping[str, Any]:
    """No table had a label. One that was read as tokens was misread, and so gets no such option."""
    with suppress(ValueError):
        spec = (found := find({})).spec
        if any(question.answers[0] == _NO_LABEL for question in found.questions):
            return _NO_LABEL
        labels = [name for name, role in spec.columns.items() if role == "label"]
        if labels and not spec.options.label and find(_NO_LABEL).spec.columns[labels[0]] != "field":
            return _NO_LABEL
    return {}


def _former_options(lock: Lock, split: str | None, find: Find) -> Iterator[Mapping[str, Any]]:
    yield {}
    try:
        spec = find({}).spec
    except ValueError as error:
        if isinstance(error, DataError) and error.question and lock.fingerprints:
            yield from error.question.answers[::-1]
        return
    # Every file that was named as a split was read with it, and others were splits of their own.
    variants = [name for name in spec.unread if role_of(name) or Path(name).stem in lock.fingerprints]
    if variants and lock.fingerprints and not spec.options.files:
        yield {"files": (*(file.name for file in spec.files), *variants)}
    # A table had only its one or two plainest texts.
    if spec.kind == "table" and lock.vocabulary and set(lock.vocabulary) < set(spec.choices.fields):
        yield {"columns": tuple(lock.vocabulary)}
    # Text without spaces was split on whitespace.
    if "character" in spec.splitting.values() and spec.kind != "speech" and spec.options.tokenizer is None:
        yield {"tokenizer": "whitespace"}
    if split is None or spec.options.files:
        return
    if split not in spec.splits:
        # Any file of a toolkit's folder went by its name.
        yield {"files": f"*{Path(spec.formats[0].file.name).suffix}"}
        yield {"files": f"{split}.*"}
    elif split == next(iter(lock.fingerprints), None) and is_held_out(split) and len(spec.splits) > 1:
        # Beside a split with no role, a dev or test split came first, and so gave the vocabulary.
        yield {"files": tuple(file.name for form in spec.splits[split] for file in form.files)}


def _with_shards_apart(found: Located, wanted: Collection[str]) -> Located:
    """A shard's name, such as part-00001, was a split of a reading in which each shard was one."""
    if found.spec.split_by or set(wanted) <= set(found.spec.splits):
        return found
    from loaders.detect.splits import stem_of

    named = []
    for split, formats in found.spec.splits.items():
        stems = [stem_of(Path(form.file.name)) for form in formats]
        apart = split not in wanted and not set(stems).isdisjoint(wanted)
        if split not in wanted and (role := role_of(split)) in set(wanted) - set(found.spec.splits):
            split = role or split  # test_2016 and test_2017 were one split.
        named += [(stem if apart else split, form) for stem, form in zip(stems, formats, strict=True)]
    splits = grouped(named)
    if splits.keys() <= found.spec.splits.keys():
        return found
    return replace(found, spec=replace(found.spec, splits=splits), stamp=f"{found.stamp}-apart")
