"""Speakers who are heard in training, and again in a split that is scored."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence

import numpy as np
import pyarrow as pa

from loaders.checks.recordings import audio_paths, meta_texts
from loaders.core import Corpus, Finding
from loaders.core.arrays import IntArray, offsets_of, to_numpy, without_zero_fractions
from loaders.core.finding import Place
from loaders.core.places import Places
from loaders.core.spelling import count_of, listed, quote
from loaders.core.splits import training_splits
from loaders.kinds.utterances import audio

_COLUMNS = ("speaker", "speaker_id", "spk_id", "spk", "client_id", "supervisions.speaker")
_NOBODY = {"", "-", "-1", "n/a", "none", "null", "unk", "unknown"}
# A split was not cut by speaker if it shares most of its own: this many, or else most of training's too.
_DESIGN_SPEAKERS = 5

#: A split's rows, by speaker.
Voices = Mapping[str, IntArray]


def check_speakers(splits: Mapping[str, Corpus]) -> Iterator[Finding]:
    """One finding for each speaker. It covers their rows in other splits, and its twins are training's."""
    if len(splits) < 2:
        return
    cells = {split: each for split, corpus in splits.items() if (each := _cells(corpus)) is not None}
    names = {name for each in cells.values() for name in each.dictionary.to_pylist()}
    voices = {split: _voices(each, names) for split, each in cells.items()}
    training = [split for split in training_splits(splits) if split in voices]
    trained = {speaker for split in training for speaker in voices[split]}
    leaked = defaultdict[str, list[str]](list)
    for split, own in voices.items():
        shared = [speaker for speaker in own if speaker in trained]
        if split not in training and not _is_design(len(shared), len(own), len(trained)):
            for speaker in shared:
                leaked[speaker].append(split)

    def places(speaker: str, among: Sequence[str]) -> list[Place]:
        return [place for split in among for place in Places.of(splits[split], voices[split][speaker])]

    for speaker, later in leaked.items():
        earlier = [split for split in training if speaker in voices[split]]
        covers, twins = places(speaker, later), places(speaker, earlier)
        message = (
            f"The speaker {quote(speaker)} has {count_of(len(covers), 'row')} in {listed(later)}, and "
            f"{len(twins):,} in {listed(earlier)}."
        )
        yield Finding("speaker-overlap", "warning", message, later[0], *covers[0], twins=twins, covers=covers)


def _is_design(shared: int, own: int, trained: int) -> bool:
    return 2 * shared > own and (shared >= _DESIGN_SPEAKERS or 2 * shared > trained)


def _cells(corpus: Corpus) -> pa.DictionaryArray | None:
    """None unless the rows are speech: the speakers of a play's text leak nothing."""
    name = next((name for wanted in _COLUMNS for name in corpus.meta if name.lower() == wanted), None)
    if name is None or not len(corpus) or (audio(corpus) is None and audio_paths(corpus) is None):
        return None
    cells = meta_texts(corpus, name)
    if cells is None:
        return None
    return without_zero_fractions(cells).dictionary_encode()


def _voices(cells: pa.DictionaryArray, names: Collection[str]) -> Voices:
    """A cut lists its speakers with spaces between them. A name may have spaces too."""
    numbers = to_numpy(cells.indices)
    groups = np.split(np.argsort(numbers, kind="stable"), offsets_of(np.bincount(numbers))[1:-1])
    rows = defaultdict[str, list[IntArray]](list)
    for cell, own in zip(cells.dictionary.to_pylist(), groups, strict=True):
        is_list = any(part in names for part in cell.split())
        for speaker in dict.fromkeys(cell.split() if is_list else cell.splitlines()):
            if speaker.lower() not in _NOBODY:
                rows[speaker].append(own)
    return {speaker: np.sort(np.concatenate(parts)) for speaker, parts in rows.items()}
