"""Whole datasets as one: a blend of their training splits, and their dev and test splits side by side."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field

from loaders.blending import blend_of
from loaders.core import Corpus, Dataset
from loaders.core.blend import Mix
from loaders.core.spelling import listed, quote, visible
from loaders.core.splits import is_held_out, role_of, training_splits, unnamed_rivals
from loaders.kinds.conversations import is_chat
from loaders.kinds.meta import where_of
from loaders.kinds.source import Source

TRAIN = "train"


@dataclass(frozen=True, eq=False, repr=False)
class BlendedDataset(Dataset):
    """Each split is a `Blend`, and only `train` has weights. Findings and reviews are in `sources`."""

    sources: Mapping[str, Dataset] = field(default_factory=dict)
    mix: Mix = field(default_factory=Mix)
    #: For each split, the source and the split of it that each of the blend's own sources is.
    members: Mapping[str, Mapping[str, tuple[str, str]]] = field(default_factory=dict)

    def trained(self, source: str) -> str:
        """The split of a source that is trained on."""
        return self.members[TRAIN][source][1]


def blend_datasets(
    datasets: Mapping[str, Dataset], mix: Mix, trained: Mapping[str, str | None] | None = None
) -> BlendedDataset:
    """`trained` names the split to train on, for any source where that is not plain."""
    members: dict[str, dict[str, tuple[str, str]]] = {TRAIN: {}, "dev": {}, "test": {}}
    notes = []
    for name, dataset in datasets.items():
        own = training_split(name, dataset, (trained or {}).get(name))
        members[TRAIN][name] = (name, own)
        others = [split for split in dataset if split != own]
        for role in ("dev", "test"):
            alike = [split for split in others if role_of(split) == role]
            members[role] |= {name if len(alike) == 1 else f"{name}/{s}": (name, s) for s in alike}
        if unused := [split for split in others if role_of(split) not in ("dev", "test")]:
            notes.append(visible(f"Of {quote(name)}, the blend takes {own}, and not {listed(unused)}."))
    notes += _twins(datasets, dict(members[TRAIN].values()))
    members = {split: own for split, own in members.items() if own}
    splits: dict[str, Corpus] = {
        split: blend_of(
            {key: datasets[name][part] for key, (name, part) in own.items()}, mix if split == TRAIN else Mix()
        )
        for split, own in members.items()
    }
    # Beside chats, any other source gives their batches.
    like = max(datasets.values(), key=lambda dataset: any(map(is_chat, dataset.values())))
    return BlendedDataset(
        like.kind, splits, notes=tuple(notes), rows=splits, sources=dict(datasets), mix=mix, members=members
    )


def _twins(datasets: Mapping[str, Dataset], trained: Mapping[str, str]) -> Iterator[str]:
    firsts: dict[object, str] = {}
    for name, dataset in datasets.items():
        if isinstance(source := dataset.source, Source):
            reading = dataset.path, source.stamp, where_of(source.spec), trained[name]
            if (first := firsts.setdefault(reading, name)) != name:
                yield f"{quote(first)} and {quote(name)} read the same rows of the same files."


def training_split(name: str, dataset: Dataset, given: str | None) -> str:
    """A file that was opened by its own name is the user's choice, whatever it is called."""
    splits = visible(listed(list(dataset)))
    if given is not None:
        if given not in dataset:
            raise ValueError(f"The source {quote(name)} has no split {quote(given)}. It has {splits}.")
        return given
    first, *others = training_splits(dataset)
    if others or unnamed_rivals(dataset) or (is_held_out(first) and not dataset.path.is_file()):
        raise ValueError(
            f"Which split of {quote(name)} is for training? It has {splits}. Name one as its split."
        )
    return first
