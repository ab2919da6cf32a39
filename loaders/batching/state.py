"""A loader's position as small JSON, with enough about its data and settings to refuse others."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import asdict, fields, replace
from typing import Any

import numpy as np

from loaders.batching.caps import without_idle_cap
from loaders.batching.cursor import Position
from loaders.batching.settings import Batching, from_dict, to_dict
from loaders.batching.stream import RankBatches
from loaders.core.arrays import digest_of

FORMAT = 1
_COUNTS = ("epoch", "skip", "step", "sorted_tail", "world_size", "seed", "examples")
_TYPES: dict[str, type] = dict.fromkeys(_COUNTS, int) | {
    "batching": Mapping,
    "fields": list,
    "fingerprint": str,
    "order": str,
}


def save(stream: RankBatches, position: Position) -> dict[str, Any]:
    return {
        "format": FORMAT,
        **asdict(position),
        "world_size": stream.world_size,
        **_identity(stream),
        "order": _order(stream, position.epoch),
    }


def restore(stream: RankBatches, state: Mapping[str, Any]) -> Position:
    """Where `stream` must stand to go on from `state`, which any number of ranks may have saved."""
    _check_shape(state)
    if differences := _differences(state, _identity(stream)):
        raise ValueError(
            f"This state belongs to another run: {'; '.join(differences)}. "
            f"Restore the data and settings, or start the epoch again with set_epoch({state['epoch']})."
        )
    position = Position(state["epoch"], state["skip"], state["step"], state["sorted_tail"])
    if state["order"] != _order(stream, position.epoch):
        raise ValueError(
            "The data and settings match this state but the order of examples does not, so it was saved "
            "with another version of Batchlens. Resume with that version, or start the epoch "
            f"again with set_epoch({position.epoch})."
        )
    saver = stream
    if state["world_size"] != stream.world_size:
        saver = replace(stream, rank=0, world_size=state["world_size"])
    beyond = max(position.skip, position.sorted_tail) > len(stream.plan(position.epoch).indices)
    if beyond or (position.step and saver.steps_left(position) < 0):
        raise ValueError("This state is damaged: it points past the end of its epoch.")
    return position if saver is stream else saver.portable_position(position)


def _identity(stream: RankBatches) -> dict[str, Any]:
    return {
        "seed": stream.seed,
        "batching": to_dict(without_idle_cap(stream.batching, stream.corpus.fields)),
        "examples": len(stream.corpus),
        "fields": list(stream.corpus.fields),
        "fingerprint": stream.corpus.fingerprint,
    }


def _order(stream: RankBatches, epoch: int) -> str:
    return digest_of(stream.plan(epoch).indices.astype(np.int64, copy=False))


def _check_shape(state: Mapping[str, Any]) -> None:
    if not isinstance(state, Mapping) or "format" not in state:
        raise ValueError("This is not a loader's state. Pass what state_dict() returned.")
    if state["format"] != FORMAT:
        raise ValueError(
            f"This state has format {state['format']!r}, and this version of Batchlens reads format {FORMAT}."
        )
    for key, expected in _TYPES.items():
        value: Any = state.get(key)
        if not isinstance(value, expected) or (key in _COUNTS and state[key] < (key == "world_size")):
            raise ValueError(f"This state is damaged: its {key!r} is {value!r}.")


def _effective(settings: Mapping[str, Any], names: list[str]) -> dict[str, Any]:
    """The settings, less a `max_length` that changes no batch."""
    try:
        return to_dict(without_idle_cap(from_dict(settings), names))
    except ValueError as error:
        raise ValueError(f"This state is damaged: {error}") from error


def _differences(state: Mapping[str, Any], ours: Mapping[str, Any]) -> list[str]:
    settings = [("seed", state["seed"], ours["seed"])]
    defaults = {spec.name: spec.default for spec in fields(Batching)}
    saved, current = defaults | _effective(state["batching"], ours["fields"]), defaults | ours["batching"]
    settings += [(name, value, current.get(name)) for name, value in saved.items()]
    data = [
        ("the number of examples", state["examples"], ours["examples"]),
        ("the list of fields", state["fields"], ours["fields"]),
    ]
    found = [f"{name} was {old!r} and is now {new!r}" for name, old, new in settings + data if old != new]
    if state["fingerprint"] != ours["fingerprint"] and all(old == new for _, old, new in data):
        found.append("the data differs in its content, its order or its vocabulary's ids")
    return found
