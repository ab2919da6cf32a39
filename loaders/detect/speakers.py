"""Who speaks in turns that have no roles, and which of them is the assistant."""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import pairwise
from typing import Any

from loaders.core import DataError, Question
from loaders.core.languages import words_of
from loaders.core.phrases import option
from loaders.core.spelling import listed, quote
from loaders.detect.cells import are_written_lists, ends_sentence, is_sentence, word_count
from loaders.kinds.chat.calls import parsed
from loaders.kinds.chat.exchanges import exchange_keys, exchange_of
from loaders.kinds.chat.message import ROLES, SYSTEM_ROLES
from loaders.kinds.chat.speakers import PLACES, Speakers, Spoken, without_number

#: The keys of who speaks and of what is said, the likeliest first.
SPEAKER_KEYS = (
    "role from speaker speaker_id interlocutor interlocutor_id sender author agent participant character name"
)
TEXT_KEYS = ("content", "value", "text", "utterance", "message", "transcript")

_KNOWN = {
    **dict.fromkeys(("user", "usr", "customer", "client", "prompter"), "user"),
    **dict.fromkeys(("sys", "agent", "wizard", "ai", "chatbot"), "assistant"),
    **{role: role for role in (*SYSTEM_ROLES, "tool")},
    **ROLES,
}
#: These tell a role only beside a speaker of the other one: a driver may serve or be served.
_SERVING = """
operator supporter recommender therapist counselor counsellor doctor physician teacher tutor coach advisor
adviser expert helper guide clerk staff salesperson receptionist support responder answerer
"""
_SERVED = (
    "seeker help_seeker patient student learner pupil driver apprentice tourist caller guest asker questioner"
)
_PAIRED = {"assistant": _SERVING.split(), "user": _SERVED.split()}
_FEW_NAMES, _MOST_SPEAKERS, _NAME_CHARACTERS = 6, 10, 25

#: Each sampled row's list of turns.
Dialogues = Sequence[Sequence[Any]]


def speakers_of(dialogues: Dialogues) -> Speakers | None:
    """How the turns are written, with no roles yet. None for exchanges, and for what has no known form."""
    turns = [turn for dialogue in dialogues for turn in dialogue]
    if _most([isinstance(turn, str) and isinstance(parsed(turn), str) for turn in turns]):
        names = names_in(dialogues, Speakers("prefixed"))
        return Speakers("prefixed" if _are_speakers(names, len(dialogues), _MOST_SPEAKERS) else "text")
    if _most([isinstance(turn, list) for turn in turns]):
        names = names_in(dialogues, Speakers("pair"))
        return Speakers("pair") if _are_speakers(names, len(dialogues), _MOST_SPEAKERS) else None
    objects = [
        {str(key).lower(): value for key, value in turn.items() if value is not None}
        for turn in turns
        if isinstance(turn, dict)
    ]
    if not objects or _most([_is_plain_exchange(each) for each in objects]):
        return None
    counts = Counter(key for each in objects for key in each)
    shared = [key for key, count in counts.items() if 2 * count > len(objects)]
    said = _said_keys(objects, shared)
    if (
        len(counts) > 1
        and _most([len(each) == 1 for each in objects])
        and counts.keys().isdisjoint(TEXT_KEYS)
    ):
        return Speakers("named")
    if counts.keys().isdisjoint(("role", "from")) and (parts := _parts_of(objects)):
        return parts
    text = next((key for key in TEXT_KEYS if key in shared), said[0] if len(said) == 1 else None)
    under = None
    if text is None or _most([isinstance(each.get(text), dict) for each in objects]):
        under, text = _inner_text(objects, shared) or (None, text)
    if text is None:
        return None
    forms = {key: Speakers("keys", text, key, text_under=under) for key in shared if key != (under or text)}
    named = [key for key in SPEAKER_KEYS.split() if key in forms] + [key for key in forms if "speaker" in key]
    plain = [key for key in forms if not any(isinstance(each.get(key), dict | list) for each in objects)]
    named += [key for key in plain if _are_speakers(names_in(dialogues, forms[key]), len(dialogues))]
    if named:
        return forms[named[0]]
    # Without speakers, objects that have a text somewhere inside could be anything.
    return None if under else Speakers("keys", text)


def _said_keys(objects: Sequence[Mapping[str, Any]], keys: Sequence[str]) -> list[str]:
    """Those that mostly hold a sentence. Lists of lines count only if no text does."""
    said = [key for key in keys if _most([is_said(each.get(key)) for each in objects])]
    return [key for key in said if any(isinstance(each.get(key), str) for each in objects)] or said


def _is_plain_exchange(item: Mapping[str, Any]) -> bool:
    both = exchange_of(item)
    return both is not None and not any(isinstance(part, dict) for part in both)


def _parts_of(items: Sequence[Mapping[str, Any]]) -> Speakers | None:
    """For items that hold a text of the user's and one of the assistant's, under keys that say whose."""
    keys = list(dict.fromkeys(key for item in items for key in item))
    inner = {key: text for key in keys if (text := _text_in(items, key)) is not None}
    # Beside user_utterance, user_utterance_delex is a variant.
    plainest = sorted(inner, key=lambda key: len(words_of(key)))
    owners = {key: owner for key in plainest if (owner := _owner(key))}
    known = known_roles([["", *owners.values()]])
    user, assistant = (
        next((key for key, owner in owners.items() if known.get(owner) == role), None)
        for role in ("user", "assistant")
    )
    if assistant and not user:
        # As transcript beside system_transcript.
        user = next((key for key in inner if words_of(key) == words_of(assistant)[1:]), None)
    if not (user and assistant) and (pair := exchange_keys(inner)):
        user, assistant = pair
    if not (user and assistant):
        return None
    parts = {key: inner[key] for key in (user, assistant)}
    return Speakers("parts", roles={user: "user", assistant: "assistant"}, parts=parts)


def _owner(key: str) -> str | None:
    """The speaker in a key such as usr or system_utterance. A system_prompt is no turn."""
    owner, *others = words_of(key) or [""]
    return owner if set(others) <= {*TEXT_KEYS, "utt", "response", "reply", "query", "turn"} else None


def _text_in(items: Sequence[Mapping[str, Any]], key: str) -> str | None:
    """The key of the text inside a part, or "" if the part is the text. None if it has none."""
    parts = [item[key] for item in items if item.get(key)]
    if 3 * len(parts) < len(items):
        return None
    if 3 * sum(map(is_said, parts)) > len(parts):
        return ""
    objects = [{str(k).lower(): v for k, v in part.items()} for part in parts if isinstance(part, dict)]
    said = _said_keys(objects, list(dict.fromkeys(own for each in objects for own in each)))
    return next((own for own in TEXT_KEYS if own in said), said[0] if len(said) == 1 else None)


def _inner_text(turns: Sequence[Mapping[str, Any]], keys: Sequence[str]) -> tuple[str, str] | None:
    """The key of an object that most turns have, and the key of the text inside that."""

    def has_text(value: Any, text: str) -> bool:
        items = value.items() if isinstance(value, dict) else ()
        return any(str(key).lower() == text and isinstance(each, str) for key, each in items)

    pairs = ((key, text) for text in TEXT_KEYS for key in keys)
    return next(((k, text) for k, text in pairs if _most([has_text(t.get(k), text) for t in turns])), None)


def turns_in(dialogues: Dialogues, speakers: Speakers) -> list[Spoken]:
    return [turn for dialogue in dialogues for item in dialogue for turn in speakers.spoken(item) or ()]


def names_in(dialogues: Dialogues, speakers: Speakers) -> list[list[str]]:
    """Who says each turn, in the dialogues whose turns all tell."""
    rows = []
    for dialogue in dialogues:
        items = list(map(speakers.spoken, dialogue))
        names = [turn.name for turns in items for turn in turns or ()]
        if names and None not in items and None not in names:
            rows.append(list(map(str, names)))
    return rows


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
    paired: dict[str, str] = {}
    for role, usual in _PAIRED.items():
        own = [set(row).intersection(usual) for row in names]
        # Of a doctor and a teacher in one dialogue, either may be the assistant.
        if role not in roles.values() and (role == "user" or all(len(each) < 2 for each in own)):
            paired |= {name: role for each in own for name in sorted(each)}
    # A speaker that is called system gives the answers, unless it only opens the conversations.
    if "assistant" not in (roles | paired).values() and any("system" in row[1:] for row in names):
        roles["system"] = "assistant"
    return roles | paired if {"user", "assistant"} <= set((roles | paired).values()) else roles


def are_all_known(names: Sequence[Sequence[str]]) -> bool:
    """Whether each name tells its role, and there are both a user and an assistant."""
    roles = known_roles(_unnumbered(names))
    is_known = all(name in roles for row in _unnumbered(names) for name in row)
    return is_known and {"user", "assistant"} <= set(roles.values())


def _unnumbered(rows: Sequence[Sequence[str]]) -> list[list[str]]:
    return [list(map(without_number, row)) for row in rows]


def _are_numbered(rows: Sequence[Sequence[str]], chosen: Sequence[str]) -> bool:
    """Whether the names tell speakers apart without their numbers, which speaker_1 and speaker_2 do not."""
    plain = _unnumbered(rows)
    names, stems = ({name for row in each for name in row} for each in (rows, plain))
    if names == stems or len(stems) > _FEW_NAMES or not (names - stems).isdisjoint(chosen):
        return False
    is_shorter = len(stems) < len(names) or are_all_known(rows)
    return is_shorter and _most([len(set(row)) > 1 for row in plain])


def with_roles(
    speakers: Speakers, dialogues: Dialogues, assistant: Sequence[str] | None, file: str, is_answered: bool
) -> tuple[Speakers, list[Question]]:
    """Each name gets one role for the whole corpus, unless the names differ from row to row.

    If a dialogue `is_answered`, the assistant's next turn lies in another column.
    """
    chosen = [name.strip().lower() for name in assistant or ()]
    if speakers.form == "parts":
        return _with_order(speakers, dialogues, chosen, file)
    speakers = replace(
        speakers,
        numbered=_are_numbered(names_in(dialogues, speakers), chosen),
        written=_are_lines([turn.text for turn in turns_in(dialogues, speakers)]),
    )
    rows = names_in(dialogues, speakers)
    counts = Counter(name for row in rows for name in dict.fromkeys(row))
    known = known_roles(rows)
    if chosen:
        return _as_chosen(speakers, chosen, counts, known, file), []
    unknown = [name for name, _ in counts.most_common() if name not in known]
    lacking = [role for role in ("user", "assistant") if role not in known.values()]
    if known and not unknown:
        return replace(speakers, roles=known), []
    if len(lacking) == 1 and all(len(set(row) - set(known)) <= 1 for row in rows):
        roles = known | dict.fromkeys(unknown if len(unknown) == 1 else (), lacking[0])
        if len(unknown) == 1:
            return replace(speakers, roles=roles), []
        return replace(speakers, roles=roles, others="user" if lacking == ["user"] else "assistant"), []
    if not lacking and sum(counts[name] for name in unknown) < 2:
        return replace(speakers, roles=known), []  # A row with a stray name is an error.
    recurring = [name for name in unknown if 2 * counts[name] > len(rows) > 2]
    is_few = len(unknown) <= 2 or (len(unknown) <= _FEW_NAMES and len(rows) >= 2 * len(unknown))
    is_group = sum(len(set(row)) > 2 for row in rows) > 1 or all(len(set(row)) > 2 for row in rows)
    # Where either speaker may be the one to answer, their names tell no role.
    is_either = is_answered and not known and len({row[-1] for row in rows}) > 1
    if not unknown or not (is_group or known or ((is_few or recurring) and not is_either)):
        return speakers, []
    names = unknown if is_few else recurring or unknown[: _FEW_NAMES if known else 0]
    ways = _likely_assistants(rows, names, is_few, known)
    text = f"Which of {listed([quote(name) for name, _ in counts.most_common()])} is the assistant?"
    if ways[0][0] not in counts:
        text = "Which speaker is the assistant, in the order in which they first speak?"
    question = Question(text, [{"assistant": ",".join(way)} for way in ways], "choose-assistant", file)
    return _as_chosen(speakers, ways[0], counts, known, file), [question]


def _are_lines(texts: Sequence[Any]) -> bool:
    """Whether nearly all the turns spell a list. Were it just the answers, they could be JSON."""
    return are_written_lists(texts) and 10 * sum(str(text).startswith("[") for text in texts) >= 9 * len(
        texts
    )


def _with_order(
    speakers: Speakers, dialogues: Dialogues, chosen: Sequence[str], file: str
) -> tuple[Speakers, list[Question]]:
    """Which of an item's parts is said first. The part that opens an item is absent only from the first."""
    user, assistant = sorted(speakers.roles, key=lambda name: speakers.roles[name] != "user")
    if list(chosen) in ([PLACES[0]], [PLACES[1]]):
        return replace(speakers, place=PLACES.index(chosen[0])), []
    if list(chosen) not in ([], [assistant]):
        cause = f"The assistant's part of an exchange is {assistant}."
        advice = "Set " + option("assistant") + " to first or second, to say when it speaks."
        choices = {"assistant": list(PLACES[:2])}
        raise DataError(cause, file, code="choose-assistant", choices=choices, advice=advice)
    ends = [[[t.name for t in speakers.spoken(own[at]) or ()] for own in dialogues] for at in (0, -1)]
    opens, closes = ends[0].count([user]), ends[1].count([assistant])
    if 2 * (opens + closes) > len(dialogues) and any(own[1:] for own in dialogues):
        return replace(speakers, place=0), []
    orders = (
        [str(key).lower() for key in item] for own in dialogues for item in own if isinstance(item, dict)
    )
    is_in_order = _most([o.index(user) < o.index(assistant) for o in orders if {user, assistant} <= set(o)])
    if is_in_order or 2 * (ends[0].count([assistant]) + ends[1].count([user])) > len(dialogues):
        return speakers, []
    text = f"In each exchange, does {assistant} speak first or second?"
    return speakers, [Question(text, [{"assistant": way} for way in PLACES[1::-1]], "choose-assistant", file)]


def roles_note(speakers: Speakers, is_answered: bool) -> str:
    if names := [quote(name) for name, role in speakers.roles.items() if role == "assistant"]:
        if speakers.form == "parts":
            return f"The assistant is {names[0]}, and speaks {PLACES[speakers.place != 0]} in each exchange."
        return f"The assistant is {listed(names)}" + (", with any number." if speakers.numbered else ".")
    if speakers.roles:
        return (
            "The assistant is whoever is not the user." if speakers.others else "No speaker is the assistant."
        )
    if speakers.place is None and is_answered:
        return "The user is whoever speaks last before the answer."
    if speakers.name_key or speakers.form not in ("keys", "text"):
        place = PLACES[1 if speakers.place is None else speakers.place]
        return f"In each row, the {place} to speak is the assistant."
    opener = "assistant" if speakers.place == 0 else "user"
    return f"The turns have no roles, so they alternate. The first is the {opener}'s."


def opening_role(dialogues: Dialogues, speakers: Speakers) -> str | None:
    """For turns without names, whose annotations may tell who begins, as an act such as sys_greet does."""
    votes = Counter[str]()
    for turn in turns_in([dialogue[:1] for dialogue in dialogues], speakers):
        tags = (tag for value in turn.rest.values() if isinstance(value, dict | list) for tag in value)
        owners = [words[0] for tag in tags if isinstance(tag, str) and (words := words_of(tag))]
        votes.update(set(known_roles([["", *owners]]).values()))
    return next((role for role in ("user", "assistant") if 2 * votes[role] > len(dialogues)), None)


def _likely_assistants(
    rows: Sequence[Sequence[str]], names: Sequence[str], is_few: bool, known: Mapping[str, str]
) -> list[list[str]]:
    """Whoever has a serving name, or talks with all the others, or seldom speaks first."""
    if named := [name for name, role in known.items() if role == "assistant"]:
        return [named]
    talks = [[name for name in row if known.get(name) not in SYSTEM_ROLES] for row in rows]
    opened = Counter(talk[0] for talk in talks if talk)
    present = {name: sum(name in talk for talk in talks) for name in names}
    shares = {name: opened[name] / present[name] for name in names}
    ways = [[name] for name in sorted(names, key=lambda n: (n not in _PAIRED["assistant"], shares[n]))]
    if is_few and len(names) > 2 and all(len(set(talk)) <= 2 for talk in talks):
        # Several pairs of names, each in its own rows.
        hosts = [name for name in names if 10 * present[name] >= 9 * len(talks)]
        likely = hosts or [name for name in names if shares[name] < 0.5]
        ways = list(filter(None, [likely, [name for name in names if name not in likely]]))
    is_mixed = not is_few or any(0 < share < 1 for share in shares.values())
    if is_mixed and not known:
        is_group = _most([len(set(talk)) > 2 for talk in talks])
        places = [1, 0, 2] if is_group else [1] if names else [1, 0]
        by_place = [[PLACES[at]] for at in places]
        # A name that some rows lack would leave those without an assistant.
        is_always_there = len(talks) in present.values()
        ways = [*by_place, *ways] if is_group and not is_always_there else [*ways, *by_place]
    return ways


def _as_chosen(
    speakers: Speakers, chosen: Sequence[str], names: Mapping[str, int], known: Mapping[str, str], file: str
) -> Speakers:
    if names.keys().isdisjoint(chosen):
        if len(chosen) == 1 and chosen[0] in PLACES[: None if names else 2]:
            return replace(speakers, place=PLACES.index(chosen[0]), numbered=False)
        found = f"The speakers are {listed(list(map(quote, names)))}." if names else "No turn has a name."
        cause = f"No speaker is called {listed(list(map(quote, chosen)))}. {found}"
        choices = {"assistant": [*list(names)[:_FEW_NAMES], *PLACES[:2]]}
        advice = "Set " + option("assistant") + " to a name, or to first or second."
        raise DataError(cause, file, code="choose-assistant", choices=choices, advice=advice)
    apart = {name: role for name, role in known.items() if role != "assistant"}
    users = dict.fromkeys(names, "user") if len(names) <= _FEW_NAMES else {}
    return replace(speakers, roles=users | apart | dict.fromkeys(chosen, "assistant"), others="user")


def _are_speakers(rows: Sequence[Sequence[str]], count: int, most: int = 2) -> bool:
    """Whether these values, which `count` dialogues were asked for, are names that take turns.

    A dialogue may have as many as `most`. Under a key of any name, more than two are likelier to be tags.
    """
    names = {name for row in rows for name in row}
    if 5 * len(rows) < 4 * count or any(len(n) > _NAME_CHARACTERS or ends_sentence(n) for n in names):
        return False
    if are_all_known(rows):
        return True
    changes = [one != other for row in rows for one, other in pairwise(row)]
    come_again = _most([len(set(row)) < len(row) for row in rows]) or (len(names) == 2 < len(rows))
    return (
        _most(changes) and come_again and 5 * sum(2 <= len(set(row)) <= most for row in rows) >= 4 * len(rows)
    )


def is_said(value: Any) -> bool:
    """Whether it is a sentence, or a list of lines that are. A list of tokens is not."""
    if isinstance(value, list):
        return _most([isinstance(line, str) and word_count(line) > 1 for line in value])
    return isinstance(value, str) and is_sentence(value)


def _most(truths: Sequence[bool]) -> bool:
    return 2 * sum(truths) > len(truths)
