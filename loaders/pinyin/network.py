"""g2pM's polyphone network (Park and Lee, 2020), run on many sentences at once.

The package reads one sentence a call and returns only its best guess. Judging needs probabilities,
and a corpus needs batches, so its weights are applied here.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache

import numpy as np

from loaders.core.arrays import Array, IntArray, offsets_of
from loaders.pinyin.readings import plain


@dataclass(frozen=True)
class Network:
    """A bidirectional LSTM over characters, with two dense layers on top."""

    ids: dict[str, int]
    #: Each character's toneless readings in today's use, and the same for those with more than one.
    current: dict[str, tuple[str, ...]]
    polyphones: dict[str, tuple[str, ...]]
    #: The column of each toneless reading in the result of `predict`.
    columns: dict[str, int]
    #: For each direction, every character's input to the gates, and the recurrent weights.
    directions: tuple[tuple[Array, Array], ...]
    layers: tuple[tuple[Array, Array], ...]
    #: Sums the toned classes into toneless readings.
    untone: Array

    def predict(self, sentences: Sequence[str], rows: IntArray, places: IntArray) -> Array:
        """For character `places[i]` of `sentences[rows[i]]`, the probability of each reading."""
        from g2pM.g2pM import BOS_TOKEN, EOS_TOKEN, UNK_TOKEN

        unknown = self.ids[UNK_TOKEN]
        text = "".join(BOS_TOKEN + sentence + EOS_TOKEN for sentence in sentences)
        ids = np.array([self.ids.get(character, unknown) for character in text], np.int32)
        lengths = np.array([len(sentence) + 2 for sentence in sentences], np.int64)
        offsets = offsets_of(lengths)
        wanted = offsets[rows] + places + 1
        forward = _lstm(ids, offsets[:-1], lengths, 1, *self.directions[0])
        backward = _lstm(ids, offsets[1:] - 1, lengths, -1, *self.directions[1])
        (first, first_bias), (second, second_bias) = self.layers
        hidden = np.maximum(np.hstack([forward[wanted], backward[wanted]]) @ first + first_bias, 0)
        logits = hidden @ second + second_bias
        # The floor keeps clear of denormal floats, which are very slow.
        odds = np.exp(np.maximum(logits - logits.max(axis=1, keepdims=True), -40))
        return np.asarray(odds @ self.untone / odds.sum(axis=1, keepdims=True))


@cache
def network() -> Network:
    from g2pM import G2pM

    model = G2pM()

    def toneless(reading: str) -> str:
        return plain(reading).rstrip("12345")

    def direction(suffix: str) -> tuple[Array, Array]:
        w_in, w_back, b_in, b_back = (
            getattr(model, name + suffix) for name in ("weight_ih", "weight_hh", "bias_ih", "bias_hh")
        )
        return model.embeddings @ w_in.T + b_in + b_back, w_back.T

    classes = [toneless(model.idx2class[at]) for at in range(len(model.idx2class))]
    columns = {reading: at for at, reading in enumerate(dict.fromkeys(classes))}
    known = {
        character: tuple(dict.fromkeys(map(toneless, toned))) for character, toned in model.cedict.items()
    }
    return Network(
        ids=model.char2idx,
        current=known,
        polyphones={character: found for character, found in known.items() if len(found) > 1},
        columns=columns,
        directions=(direction(""), direction("_reverse")),
        layers=(
            (model.hidden_weight_l0.T, model.hidden_bias_l0),
            (model.hidden_weight_l1.T, model.hidden_bias_l1),
        ),
        untone=np.eye(len(columns), dtype=np.float32)[[columns[reading] for reading in classes]],
    )


def _lstm(ids: IntArray, starts: IntArray, lengths: IntArray, step: int, inputs: Array, back: Array) -> Array:
    """The state after each character. Longest sentences come first, so those still running are a prefix."""
    order = np.argsort(-lengths, kind="stable")
    starts, lengths = starts[order], lengths[order]
    width = len(back)
    states = np.zeros((len(ids), width), np.float32)
    state = memory = np.zeros((len(starts), width), np.float32)
    for time in range(lengths.max(initial=0)):
        running = int(np.count_nonzero(lengths > time))
        at = starts[:running] + step * time
        gates = inputs[ids[at]] + state[:running] @ back
        enter, keep, _, leave = np.split(0.5 + 0.5 * np.tanh(0.5 * gates), 4, axis=1)
        memory = keep * memory[:running] + enter * np.tanh(gates[:, 2 * width : 3 * width])
        states[at] = state = leave * np.tanh(memory)
    return states
