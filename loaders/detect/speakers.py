"""Who speaks in turns that have no roles, and which of them is the assistant."""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import pairwise
from typing import Any

from loaders.core import DataError, Question
from loaders.core.phrases import option
from loaders.core.spelling import listed, quote
from loaders.detect.cells import ends_sentence, is_sentence
from loaders.kinds.chat.calls import parsed
from loaders.kinds.chat.exchanges import exchange_of
from loaders.kinds.chat.message import ROLES, SYSTEM_ROLES
from loaders.kinds.chat.speakers import FIRST, SECOND, Speakers

#: The keys of who speaks and of what is said, the likeliest first.
SPEAKER_KEYS = (
    "role from speaker speaker_id interlocutor interlocutor_id sender author agent participant character name"
)
TEXT_KEYS = ("content", "value", "text", "utterance", "message")

_KNOWN = {
    **dict.fromkeys(("user", "usr", "customer", "client", "prompter"), "user"),
    **dict.fromkeys(("sys", "agent", "wizard", "ai", "chatbot"), "assistant"),
    **{role: role for role in (*SYSTEM_ROLES, "tool")},
    **ROLES,
}
_FEW_NAMES, _NAME_CHARACTERS = 6, 25

#: Each sampled row's list of turns.
Dialogues = Sequence[Sequence[Any]]


def speakers_of(dialogues: Dialogues) -> Speakers | None:
    """How the turns are written, with no roles yet. None for exchanges, and for what has no known form."""
    turns = [turn for dialogue in dialogues for turn in dialogue]
    if _most([isinstance(turn, str) and isinstance(parsed(turn), str) for turn in turns]):
        prefixed = Speakers("prefixed")
        return prefixed if _are_speakers(names_in(dialogues, prefixed), len(dialogues)) else Speakers("text")
    if _most([isinstance(turn, list) for turn in turns]):
        return pair if _are_speakers(names_in(dialogues, pair := Speakers("pair")), len(dialogues)) else None
    objects = [
        {str(key).lower(): value for key, value in turn.items() if value is not None}
        for turn in turns
        if isinstance(turn, dict)
    ]
    if not objects or _most([exchange_of(each) is not None for each in objects]):
        return None
    counts = Counter(key for each in objects for key in each)
    shared = [key for key, count in counts.items() if 2 * count > len(objects)]
    said = [key for key in shared if _most([_is_said(each.get(key)) for each in objects])]
    if (
        len(counts) > 1
        and _most([len(each) == 1 for each in objects])
        and counts.keys().isdisjoint(TEXT_KEYS)
    ):
        return Speakers("named")
    text = next((key for key in TEXT_KEYS if key in shared), said[0] if len(said) == 1 else None)
    under = None
    if text is None or _most([isinstance(each.get(text), dict) for each in objects]):
        under, text = _inner_text(objects, shared) or (None, text)
    if text is None:
        return None
    forms = {key: Speakers("keys", text, key, text_under=under) for key in shared if key != (under or text)}
    named = [key for key in SPEAKER_KEYS.split() if key in forms] + [key for key in forms if "speaker" in key]
    named += [key for key in forms if _are_speakers(names_in(dialogues, forms[key]), len(dialogues))]
    if named:
        return forms[named[0]]
    # Without speakers, objects that have a text somewhere inside could be anything.
    return None if under else Speakers("keys", text)


def _inner_text(turns: Sequence[Mapping[str, Any]], keys: Sequence[str]) -> tuple[str, str] | None:
    """The key of an object that most turns have, and the key of the text inside that."""

    def has_text(value: Any, text: str) -> bool:
        items = value.items() if isinstance(value, dict) else ()
        return any(str(key).lower() == text and isinstance(each, str) for key, each in items)

    pairs = ((key, text) for text in TEXT_KEYS for key in keys)
    return next(((k, text) for k, text in pairs if _most([has_text(t.get(k), text) for t in turns])), None)


def names_in(dialogues: Dialogues, speakers: Speakers) -> list[list[str]]:
    """Who says each turn, in the dialogues whose turns all tell."""
    spoken = ([turn and turn.name for turn in map(speakers.spoken, dialogue)] for dialogue in dialogues)
    return [[str(name) for name in names] for names in spoken if names and None not in names]


def has_roles(dialogues: Dialogues) -> bool:
    """Whether the turns are in a usual form, and one is the assistant's."""
    turns = (turn for dialogue in dialogues for turn in map(parsed, dialogue) if isinstance(turn, dict))
    for turn in turns:
        own = {str(key).lower(): value for key, value in turn.items() if value is not None}
        role = str(own.get("role", own.get("from"))).strip().lower()
        if ROLES.get(role) == "assistant" and not own.keys().isdisjoint(("content", "value", "tool_calls")):
            return True
    return False


def known_roles(names: Sequence[Sequence[str]]) -> dict[str, str]:
    """Of the names that tell."""
    roles = {name: _KNOWN[name] for row in names for name in row if name in _KNOWN}
    # A speaker that is called system gives the answers, unless it only opens the conversations.
    if "assistant" not in roles.values() and any("system" in row[1:] for row in names):
        roles["system"] = "assistant"
    return roles


def are_all_known(names: Sequence[Sequence[str]]) -> bool:
    """Whether each name tells its role, and there are both a user and an assistant."""
    roles = known_roles(names)
    return {"user", "assistant"} <= set(roles.values()) and all(n in roles for row in names for n in row)


def with_roles(
    speakers: Speakers, dialogues: Dialogues, assistant: Sequence[str] | None, file: str
) -> tuple[Speakers, list[Question]]:
    """Each name gets one role for the whole corpus, unless the names differ from row to row."""
    rows = names_in(dialogues, speakers)
    counts = Counter(name for row in rows for name in dict.fromkeys(row))
    known = known_roles(rows)
    if assistant:
        return _as_chosen(speakers, [name.strip().lower() for name in assistant], counts, known, file), []
    unknown = [name for name, _ in counts.most_common() if name not in known]
    lacking = [role for role in ("user", "assistant") if role not in known.values()]
    if known and not unknown:
        return replace(speakers, roles=known), []
    if len(lacking) == 1 and all(len(set(row) - set(known)) <= 1 for row in rows):
        roles = known | dict.fromkeys(unknown if len(unknown) == 1 else (), lacking[0])
        if len(unknown) == 1:
            return replace(speakers, roles=roles), []
        return replace(speakers, roles=roles, others="user" if lacking == ["user"] else "assistant"), []
    if not lacking:
        return replace(speakers, roles=known), []  # A row with another name is an error.
    recurring = [name for name in unknown if 2 * counts[name] > len(rows) > 2]
    is_few = len(unknown) <= 2 or (len(unknown) <= _FEW_NAMES and len(rows) >= 2 * len(unknown))
    if not unknown or not (is_few or recurring or known):
        return speakers, []
    ways = _likely_assistants(rows, unknown if is_few else recurring or unknown[:_FEW_NAMES], is_few, known)
    text = f"The speakers are {listed([quote(name) for name, _ in counts.most_common()])}."
    text += " Which is the assistant, whose turns carry the loss?"
    if [SECOND] in ways:
        text += f" With {SECOND}, it is whoever speaks second in each row."
    question = Question(text, [{"assistant": ",".join(way)} for way in ways], "choose-assistant", file)
    return _as_chosen(speakers, ways[0], counts, known, file), [question]


def roles_note(speakers: Speakers) -> str:
    opener = "assistant" if speakers.assistant_opens else "user"
    if not speakers.roles:
        is_named = speakers.name_key or speakers.form not in ("keys", "text")
        if is_named:
            return f"In each row, the first to speak is the {opener}."
        return f"The turns have no roles, so they alternate. The first is the {opener}'s."
    if names := [quote(name) for name, role in speakers.roles.items() if role == "assistant"]:
        return f"The assistant is {listed(names)}."
    return "The assistant is whoever is not the user." if speakers.others else "No speaker is the assistant."


def _likely_assistants(
    rows: Sequence[Sequence[str]], names: Sequence[str], is_few: bool, known: Mapping[str, str]
) -> list[list[str]]:
    """Whoever seldom speaks first is the likeliest."""
    talks = [[name for name in row if known.get(name) not in SYSTEM_ROLES] for row in rows]
    opened = Counter(talk[0] for talk in talks if talk)
    shares = {name: opened[name] / sum(name in talk for talk in talks) for name in names}
    ways = [[name] for name in sorted(names, key=shares.__getitem__)]
    if named := [name for name, role in known.items() if role == "assistant"]:
        return [named]
    if is_few and len(names) > 2 and all(len(set(talk)) <= 2 for talk in talks):
        # Several pairs of names, each in its own rows.
        late = [name for name in names if shares[name] < 0.5]
        ways = list(filter(None, [late, [name for name in names if name not in late]]))
    is_mixed = not is_few or any(0 < share < 1 for share in shares.values())
    if is_mixed and not known and _most([len(set(talk)) <= 2 for talk in talks]):
        ways.append([SECOND])
    return ways


def _as_chosen(
    speakers: Speakers, chosen: Sequence[str], names: Mapping[str, int], known: Mapping[str, str], file: str
) -> Speakers:
    if names.keys().isdisjoint(chosen):
        if list(chosen) in ([FIRST], [SECOND]):
            return replace(speakers, assistant_opens=chosen[0] == FIRST)
        found = f"The speakers are {listed(list(map(quote, names)))}." if names else "No turn has a name."
        cause = f"No speaker is called {listed(list(map(quote, chosen)))}. {found}"
        choices = {"assistant": [*list(names)[:_FEW_NAMES], FIRST, SECOND]}
        advice = "Set " + option("assistant") + f" to a name, or to {FIRST} or {SECOND}."
        raise DataError(cause, file, code="choose-assistant", choices=choices, advice=advice)
    apart = {name: role for name, role in known.items() if role != "assistant"}
    users = dict.fromkeys(names, "user") if len(names) <= _FEW_NAMES else {}
    return replace(speakers, roles=users | apart | dict.fromkeys(chosen, "assistant"), others="user")


def _are_speakers(rows: Sequence[Sequence[str]], count: int) -> bool:
    """Whether these values, which `count` dialogues were asked for, are names that take turns."""
    names = {name for row in rows for name in row}
    if 5 * len(rows) < 4 * count or any(len(n) > _NAME_CHARACTERS or ends_sentence(n) for n in names):
        return False
    if are_all_known(rows):
        return True
    changes = [one != other for row in rows for one, other in pairwise(row)]
    come_again = _most([len(set(row)) < len(row) for row in rows]) or (len(names) == 2 < len(rows))
    return _most(changes) and come_again and 5 * sum(len(set(row)) == 2 for row in rows) >= 4 * len(rows)


def _is_said(value: Any) -> bool:
    return isinstance(value, str) and is_sentence(value)


def _most(truths: Sequence[bool]) -> bool:
    return 2 * sum(truths) > len(truths)
