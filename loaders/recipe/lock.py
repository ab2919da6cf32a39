"""What a recipe records of its data, to tell later whether the batches are still those that were reviewed."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any

import xxhash

from loaders.audio.column import clips_of
from loaders.core import Corpus, Dataset, Vocab
from loaders.core.arrays import digest_of
from loaders.core.field import hash_texts
from loaders.core.holdout import home_split
from loaders.core.spelling import count_of, listed, quote
from loaders.io.addresses import Address
from loaders.kinds.source import Source
from loaders.review.rows import RowIndex

#: Why a split's examples may have changed.
CAUSES = ("excluded", "corrected", "rejected")


@dataclass(frozen=True)
class Lock:
    """Each member is a table of the recipe. One that is empty locks nothing."""

    #: By field: the vocabulary's size and a digest of its tokens in id order, and one of its tokenizer.
    vocabulary: Mapping[str, Mapping[str, Any]] = field(default_factory=dict)
    #: `Corpus.fingerprint` by split.
    fingerprints: Mapping[str, str] = field(default_factory=dict)
    #: By split: its `examples`, and its rows by each of `CAUSES`. They only serve to say what has changed.
    counts: Mapping[str, Mapping[str, int]] = field(default_factory=dict)
    #: Where there is a label: its `classes` in their order, and `digests` of each split's labels.
    label: Mapping[str, Any] = field(default_factory=dict)
    #: By split: a digest of the versions of its audio objects. A fingerprint has only names and lengths.
    objects: Mapping[str, str] = field(default_factory=dict)
    #: By name, for each file that is read from a bucket. They only serve to say what has changed.
    versions: Mapping[str, str] = field(default_factory=dict)

    @classmethod
    def of(cls, dataset: Dataset) -> Lock:
        return cls(
            _vocabularies(dataset),
            {split: corpus.fingerprint for split, corpus in dataset.items()},
            {split: _counts(dataset, split) for split in dataset},
            _label(dataset),
            {split: digest for split, corpus in dataset.items() if (digest := _objects(corpus))},
            _versions(dataset),
        )

    def changes(self, dataset: Dataset, split: str | None = None) -> list[str]:
        """In sentences, what makes the batches of `split`, or of any split, differ from the recorded ones."""
        changes = [
            *self.example_changes(dataset, split),
            *self.vocabulary_changes(dataset),
            *self.class_changes(dataset),
        ]
        now = _versions(dataset) if changes else {}
        if replaced := [name for name, was in self.versions.items() if now.get(name, was) != was]:
            changes.append(f"Replaced in the bucket: {listed(replaced, 8)}.")
        return changes

    def example_changes(self, dataset: Dataset, split: str | None = None) -> Iterator[str]:
        if not self.fingerprints:
            return
        was, now = (label.get("digests", {}) for label in (self.label, _label(dataset)))
        for name in dict.fromkeys([*self.fingerprints, *dataset]) if split is None else [split]:
            if name not in self.fingerprints:
                yield f"The split {quote(name)} is new."
            elif name not in dataset:
                yield f"The split {quote(name)} is gone."
            elif self.fingerprints[name] != dataset[name].fingerprint:
                yield _split_change(name, self.counts.get(name), _counts(dataset, name))
            elif name in was and name in now and was[name] != now[name]:
                yield f"The labels of the split {quote(name)} have changed."
            elif name in self.objects and _objects(dataset[name]) not in (None, self.objects[name]):
                yield f"Audio of the split {quote(name)} has been replaced or removed in its bucket."

    def class_changes(self, dataset: Dataset) -> Iterator[str]:
        now = _label(dataset)
        if self.fingerprints and bool(now) != bool(self.label):
            yield "The batches had no label, and now have one." if now else "The label is gone."
        elif self.label and (old := list(self.label["classes"])) != (new := now.get("classes", [])):
            before, after = (listed(list(map(quote, each)), 8) or "none" for each in (old, new))
            yield f"The classes were {before}, and now are {after}."

    def vocabulary_changes(self, dataset: Dataset) -> Iterator[str]:
        """An older recipe does not record the tokenizer, so only what is recorded is compared."""
        found = _vocabularies(dataset) if self.vocabulary else {}
        for name, was in self.vocabulary.items():
            now = found.get(name, {})
            if was.items() <= now.items():
                continue
            if was["digest"] == now.get("digest"):
                yield (
                    f"The tokenizer of {quote(name)} has the same tokens, but other rules, special tokens or "
                    "another chat template."
                )
                continue
            size = now.get("size", 0)
            change = "other tokens or another order" if size == was["size"] else f"{size:,} tokens"
            yield (
                f"The vocabulary of {quote(name)} had {was['size']:,} tokens and now has {change}, so its "
                "ids have another meaning."
            )


def _split_change(split: str, was: Mapping[str, int] | None, now: Mapping[str, int]) -> str:
    examples = count_of(now["examples"], "example")
    if was is None:
        causes = [f"{now[cause]:,} {cause}" for cause in CAUSES if cause in now]
        sentence = f"The split {quote(split)} has changed, and now has {examples}"
    else:
        pairs = {cause: (was.get(cause, 0), now.get(cause, 0)) for cause in CAUSES}
        causes = [f"{cause} rows: {old:,}, now {new:,}" for cause, (old, new) in pairs.items() if old != new]
        sentence = f"The split {quote(split)} had {count_of(was['examples'], 'example')} and now has "
        if was["examples"] == now["examples"]:
            sentence += "as many, with other content or in another order"
        else:
            sentence += f"{now['examples']:,}"
    return f"{sentence} ({'; '.join(causes)})." if causes else f"{sentence}."


def _counts(dataset: Dataset, split: str) -> dict[str, int]:
    corpus, index = dataset[split], RowIndex(dataset)
    homes = (index.split_at(place) for place in dataset.corrections if place[0] in index.files)
    causes = {
        "excluded": corpus.ledger.excluded,
        "corrected": Counter(homes)[home_split(dataset, split)] if dataset.corrections else 0,
        "rejected": sum(corpus.ledger.rejected.values()),
    }
    return {"examples": len(corpus)} | {cause: count for cause, count in causes.items() if count}


def _label(dataset: Dataset) -> dict[str, Any]:
    digests = {
        split: digest_of(corpus.label) for split, corpus in dataset.items() if corpus.label is not None
    }
    return {"classes": list(next(iter(dataset.values())).classes), "digests": digests} if digests else {}


def _versions(dataset: Dataset) -> dict[str, str]:
    files = dataset.source.files if isinstance(dataset.source, Source) else ()
    remote = (file for file in files if isinstance(file.path, Address))
    return {file.name: xxhash.xxh3_64_hexdigest(file.version.encode()) for file in remote}


def _objects(corpus: Corpus) -> str | None:
    """None for data on a disk, to which a recipe may move."""
    clips = next(filter(None, map(clips_of, corpus.fields.values())), None)
    return None if clips is None else clips.object_versions()


def _vocabularies(dataset: Dataset) -> dict[str, dict[str, Any]]:
    columns = next(iter(dataset.values())).fields
    return {name: _describe(column.vocab) for name, column in columns.items() if column.vocab is not None}


def _describe(vocab: Vocab) -> dict[str, Any]:
    digest = xxhash.xxh3_64(hash_texts(vocab.token_table).astype("<u8").tobytes())
    digest.update(repr(sorted(vocab.aliases.items())).encode())
    return {"size": len(vocab), "digest": digest.hexdigest()} | (
        {"tokenizer": vocab.rules} if vocab.rules else {}
    )
