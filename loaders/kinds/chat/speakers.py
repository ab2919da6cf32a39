"""Dialogues whose turns name a speaker, and no role."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from loaders.core.spelling import listed
from loaders.kinds.chat.message import ROLES, SYSTEM_ROLES

#: The keys of who speaks and of what is said, the likeliest first.
SPEAKER_KEYS = ("speaker", "speaker_id", "sender", "author", "agent", "participant", "name", "id")
TEXT_KEYS = ("text", "utterance", "content", "message", "value")

_USERS = ("user", "usr", "human", "customer", "client")
_ASSISTANTS = ("system", "sys", "agent", "wizard", *(name for name in ROLES if ROLES[name] == "assistant"))


def with_roles(turns: list[Any]) -> list[Any]:
    """Of two speakers the first is the user, unless their names tell. Other turns stay as they are."""
    if not turns or not all(isinstance(turn, dict) and "role" not in turn for turn in turns):
        return turns
    own = [{str(key).lower(): value for key, value in turn.items() if value is not None} for turn in turns]
    speaker, text = _shared_key(own, SPEAKER_KEYS), _shared_key(own, TEXT_KEYS)
    if speaker is None or text is None or any("role" in turn or "from" in turn for turn in own):
        return turns
    names = [str(turn[speaker]).strip().lower() for turn in own]
    roles = _roles(list(dict.fromkeys(names)))
    return [{"role": roles[name], "content": turn[text]} for name, turn in zip(names, own, strict=True)]


def _shared_key(turns: Sequence[dict[str, Any]], keys: Sequence[str]) -> str | None:
    return next((key for key in keys if all(key in turn for turn in turns)), None)


def _roles(speakers: Sequence[str]) -> dict[str, str]:
    named = {name: ROLES.get(name, name) for name in speakers}
    # Without an assistant beside it, a speaker that is called system is the one who answers.
    if "assistant" in named.values() and set(named.values()) <= {"user", "assistant", "tool", *SYSTEM_ROLES}:
        return named
    if len(speakers) > 2:
        raise ValueError(f"A chat has two speakers, but this has {listed(speakers)}. Give each turn a role.")
    in_order = sorted(speakers, key=lambda name: (name in _ASSISTANTS) - (name in _USERS))
    return dict(zip(in_order, ("user", "assistant"), strict=False))
