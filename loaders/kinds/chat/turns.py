"""A row of any chat format to the messages that a template takes."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Mapping, Sequence
from contextlib import suppress
from typing import Any, NamedTuple

from loaders.core.spelling import quote
from loaders.formats.objects import without_nulls
from loaders.formats.written import WRITTEN_TURNS, written_texts, written_value
from loaders.kinds.chat.calls import (
    Message,
    is_padded,
    name_results,
    parsed,
    wrapped,
)
from loaders.kinds.chat.exchanges import (
    LOOSE_PAIRS,
    PAIRS,
    SYSTEMS,
    Exchange,
    exchange_of,
    numbered_keys,
    paragraphs,
)
from loaders.kinds.chat.message import ROLES, SYSTEM_ROLES, as_message, is_plain, text_of
from loaders.kinds.chat.speakers import Speakers

#: The columns that hold a whole conversation.
LISTS = ("messages", "conversations", "conversation")
#: Without a question and an answer beside them, these hold a whole conversation too.
DIALOGUES = ("history", "dialog", "dialogue", "turns", "exchanges", "utterances", "chat")
#: These go with a conversation of any form.
SETTINGS = (*SYSTEMS, "tools", "functions", "chat_template_kwargs")
#: Beside a list of turns, such a column holds the next answer.
ANSWERS = frozenset(["target", "reply", *(answer for _, answer in (*PAIRS, *LOOSE_PAIRS))])


class Chat(NamedTuple):
    messages: list[Message]
    tools: list[Any] | None = None
    #: Whether an Alpaca row has only its input to ask with.
    lacks_instruction: bool = False
    #: Further variables for the template, such as `enable_thinking`.
    settings: Mapping[str, Any] | None = None
    #: With ShareGPT's calls as the texts that they are in the row, for a template with no syntax for them.
    as_written: Chat | None = None
    #: A column whose system prompt is left out, since the conversation has another.
    unused_system: str | None = None

    @property
    def answers(self) -> list[int]:
        """The places of the assistant's turns."""
        return [at for at, message in enumerate(self.messages) if message["role"] == "assistant"]


def pair_of(names: Collection[str], loose: bool = True) -> tuple[str, str] | None:
    return next((pair for pair in PAIRS + LOOSE_PAIRS * loose if pair[0] in names and pair[1] in names), None)


def chat_columns(names: Collection[str], turns: str | None = None) -> list[str]:
    """Those of a table's columns that are read. The `turns` may lie in one of any name."""
    plain = {name.strip().lower(): name for name in names}
    pair = pair_of(plain) or ()
    lists = LISTS if pair else (*LISTS, *DIALOGUES)
    own = [name for name in (turns, *lists) if name and name in plain][:1] or [*pair, "history"]
    if "instruction" in own:
        own[1:1] = ["input", "context"]
    return [plain[name] for name in (*own, *SETTINGS) if name in plain]


def arranged(
    row: Mapping[str, Any], columns: Sequence[str] | None, turns: str | None = None
) -> Mapping[str, Any]:
    """Only the row's `columns`, in a form that `to_chat` reads whole.

    One column is a list of turns. Of several texts the answer is the last, unless names tell, and the others
    are the question, with a blank line between them. Beside a list of turns, the texts that are not the
    next question and answer join the system prompt. That list may be `turns`, of any name.
    """
    if not columns and turns and any(row[name] for name in row if name.strip().lower() == turns):
        columns = chat_columns(row, turns)
    if not columns:
        return row
    names = [column.strip().lower() for column in columns]
    given = lowered(row, names)
    own = {name: given.get(name) for name in names}
    if len(chat_columns(own)) == len(own):
        return own
    if (turns := turns or turns_column(own)) and (turns in LISTS or is_listed(own[turns])):
        return _around_turns(own, turns)
    texts = [name for name in own if name not in (*SETTINGS, "history")]
    rest = {name: value for name, value in own.items() if name not in texts}
    answer = (pair_of(texts) or texts)[-1]
    if not (asked := [name for name in texts if name != answer]):
        return {**rest, "messages": own[answer]}
    if len(asked) == 1:
        return {**rest, "prompt": own[asked[0]], "completion": own[answer]}
    parts = (text_of(own[name], name) for name in asked if own[name] not in (None, ""))
    return {**rest, "prompt": "\n\n".join(parts), "completion": own[answer]}


def lowered(row: Mapping[str, Any], names: Iterable[str] = ()) -> dict[str, Any]:
    """By its keys in lower case, and by any of the `names` that leads into an object, as a.text does."""
    own = {key.strip().lower(): value for key, value in row.items()}
    for name in names:
        outer, _, inner = name.partition(".")
        if inner and name not in own and isinstance(own.get(outer), dict):
            own[name] = lowered(own[outer], [inner]).get(inner)
    return own


def turns_column(names: Collection[str]) -> str | None:
    """Among columns that are all read, by their names in lower case: the one that lists the turns."""
    texts = [name for name in names if name not in SETTINGS]
    if len(texts) == 1:
        return texts[0]
    # A history comes before any other question and answer.
    lists = LISTS if "history" in texts and len(texts) > 2 else (*LISTS, *DIALOGUES)
    return next((name for name in lists if name in texts), None)


def _around_turns(own: Mapping[str, Any], turns: str) -> Mapping[str, Any]:
    settings = {name: value for name, value in own.items() if name in SETTINGS}
    others = {n: v for n, v in own.items() if n not in (*SETTINGS, turns) and v not in (None, "", [])}
    if own[turns] in (None, ""):
        # Rows may differ in form.
        return arranged(own, [*others, *settings]) if len(others) > 1 else settings
    last = [name for name in own if name not in SETTINGS][-1]
    following = pair_of(others) or [name for name in others if name in ANSWERS or name == last][:1]
    texts = [paragraphs(value, name) for name, value in others.items() if name not in following]
    if texts:
        texts[:0] = [text_of(given, name) for name in SYSTEMS if (given := settings.pop(name, None))]
    said = [others[name] for name in following]
    if following and (answers := alternatives(following[-1], said[-1])):
        said[-1] = answers[0]
    lacking = last if last != turns and not following else None
    return {**settings, "messages": _Surrounded(own[turns], "\n\n".join(texts), said, lacking)}


def alternatives(name: str, answer: Any) -> list[str] | None:
    """The texts that a column lists. A cell that spells a list is one answer, unless the name is a plural."""
    texts = written_texts(answer) if isinstance(answer, list) or name.endswith("s") else None
    return texts if texts and not isinstance(parsed(texts[0]), dict) else None


class _Surrounded(NamedTuple):
    """A column of turns with what other columns add."""

    turns: Any
    system: str
    #: The next answer, perhaps after its question.
    following: Sequence[Any]
    #: The column of that answer, if it is empty.
    lacking: str | None


def to_chat(source: Mapping[str, Any], speakers: Speakers | None = None) -> Chat:
    """A ValueError says why the row is none."""
    given = source.get("messages")
    if len(source) == 1 and isinstance(given, list) and given and all(map(is_plain, given)):
        return Chat(given)
    row = {name.strip().lower(): value for name, value in source.items() if value is not None}
    if name := next((name for name in LISTS if row.get(name, "") != ""), None):
        turns = _listed_turns(row[name], name, speakers)
    elif pair := pair_of(row):
        asked, answer = (row[name] for name in pair)
        history = as_list(row.get("history") or [], "history")
        if not all(exchange_of(item) or isinstance(item, dict) for item in history):
            raise ValueError("history should hold pairs of a question and its answer.")
        if pair[0] == "instruction":
            asked = "\n\n".join(
                filter(None, (text_of(row.get(n, ""), n) for n in (pair[0], "input", "context")))
            )
        turns = [*_with_exchanges(history), *_turns(asked, answer)]
    elif name := next((name for name in DIALOGUES if name in row), None):
        turns = _listed_turns(row[name], name, speakers)
    else:
        raise ValueError(
            "The row has no messages, no instruction with an output and no prompt with a completion."
        )
    if not turns:
        raise ValueError("The conversation has no turns.")
    messages = [as_message(turn, number) for number, turn in enumerate(turns, 1)]
    written = _as_written(turns, messages)
    systems = {column: row[column] for column in SYSTEMS if row.get(column)}
    if systems and messages[0]["role"] not in SYSTEM_ROLES:
        for each in filter(None, (messages, written)):
            each.insert(0, {"role": "system", "content": text_of(next(iter(systems.values())), "system")})
    opening = messages[0].get("content", "")
    unused = [c for c, text in systems.items() if isinstance(text, str) and text.strip() not in opening]
    bare = not name and "instruction" in source and not str(source["instruction"] or "").strip()
    listed = "tools" if row.get("tools") else "functions"
    tools = [parsed(tool) for tool in as_list(row[listed], listed)] if row.get(listed) else []
    chat = Chat(
        messages,
        _tools(tools, listed == "functions", turns, messages) or None,
        bare and bool(row.get("input")),
        _settings(row.get("chat_template_kwargs")),
        unused_system=next(iter(unused), None),
    )
    if written or (tools != (chat.tools or []) and not is_padded(tools)):
        return chat._replace(as_written=chat._replace(messages=written or messages, tools=tools or None))
    return chat


def _listed_turns(value: Any, name: str, speakers: Speakers | None, is_answered: bool = False) -> list[Any]:
    if not isinstance(value, _Surrounded):
        items = as_list(value, name)
        return _with_exchanges(speakers.with_roles(items, is_answered) if speakers else items)
    if value.lacking and speakers and not speakers.roles and speakers.place is None:
        raise ValueError(f"The row has no {value.lacking}.")
    turns = _listed_turns(value.turns, name, speakers, len(value.following) == 1)
    if len(value.following) == 2:
        turns += _turns(*value.following)
    elif value.following:
        turns = _turns(turns, value.following[0])
    if value.system and turns and (first := as_message(turns[0], 1))["role"] in SYSTEM_ROLES:
        return [{**first, "content": f"{first['content']}\n\n{value.system}"}, *turns[1:]]
    return [{"role": "system", "content": value.system}, *turns] if value.system else turns


def _as_written(turns: Sequence[Any], messages: Sequence[Message]) -> list[Message] | None:
    """None unless a turn is a ShareGPT call."""
    said = {
        at: turn["value"]
        for at, turn in enumerate(turns)
        if "tool_calls" in messages[at] and isinstance(turn, dict) and isinstance(turn.get("value"), str)
        if str(turn.get("from")).strip().lower() == "function_call"
    }
    if not said:
        return None
    return [
        {"role": "assistant", "content": said[at]} if at in said else dict(m) for at, m in enumerate(messages)
    ]


def _tools(tools: list[Any], is_older: bool, turns: Sequence[Any], messages: list[Message]) -> list[Any]:
    """The row's, as templates take them. The calls among `messages` are brought in step."""
    if tools or any("tool_calls" in message for message in messages):
        is_older = is_older or any(
            isinstance(t, dict) and ("from" in t or t.get("function_call")) for t in turns
        )
    if is_older:
        name_results(messages)
    if is_padded(tools):
        tools = without_nulls(tools)
        for message in (message for message in messages if "tool_calls" in message):
            message["tool_calls"] = without_nulls(message["tool_calls"])
    return wrapped(tools) if is_older else tools


def _settings(given: Any) -> dict[str, Any] | None:
    if given in (None, ""):
        return None
    if not isinstance(settings := parsed(given), dict):
        raise ValueError(f"chat_template_kwargs should hold an object, not {quote(str(given))}.")
    return {name: value for name, value in settings.items() if value is not None} or None


def _with_exchanges(items: Sequence[Any]) -> list[Any]:
    """A system prompt that each exchange repeats is given once."""
    turns, system = [], ""
    for item in items:
        if is_plain(item) or not exchange_of(item):
            turns.append(item)
            continue
        exchange = Exchange(item)
        if exchange.system not in ("", system):
            turns.append({"role": "system", "content": (system := exchange.system)})
        turns += exchange.completed(_turns(exchange.asked, exchange.answer))
    return turns


def _turns(asked: Any, answer: Any) -> list[Any]:
    """Text is taken for a list of turns only if both sides are written so: an answer may well be JSON.

    An answer inside the prompt is given, and carries no loss.
    """
    if all(isinstance(said, str) and WRITTEN_TURNS.match(said) for said in (asked, answer)):
        with suppress(ValueError):
            asked, answer = as_list(asked, "prompt"), as_list(answer, "completion")
    given = list(map(_weightless, asked)) if isinstance(asked, list) else [{"role": "user", "content": asked}]
    return given + (answer if isinstance(answer, list) else [{"role": "assistant", "content": answer}])


def _weightless(turn: Any) -> Any:
    if not isinstance(turn := parsed(turn), dict):
        return turn
    role = next(
        (str(value) for key, value in turn.items() if str(key).lower() in ("role", "from") and value), ""
    )
    return {**turn, "weight": 0} if ROLES.get(role.strip().lower()) == "assistant" else turn


def is_listed(value: Any) -> bool:
    """Whether `as_list` could read it. A dialogue may also be one text."""
    if isinstance(value, str) and value.lstrip().startswith(("[", "{")):
        value = written_value(value)
    return isinstance(value, list) or bool(numbered_keys(value))


def as_list(value: Any, name: str) -> list[Any]:
    """Also from a cell of JSON, or of Python's own spelling, which is how pandas saves lists as CSV."""
    if isinstance(value, str) and (written := written_value(value)) is not None:
        value = written
    if keys := numbered_keys(value):
        value = [value[key] for key in keys]
    if not isinstance(value, list):
        cause = f"{name} should hold a list, not {quote(str(value))}."
        if str(value).startswith("["):
            cause += " If a table was saved as CSV, save it as JSON Lines or Parquet."
        raise ValueError(cause)
    # Some wrap a dialogue in a further list. An exchange is a pair of texts, not of turns.
    is_wrapped = len(value) == 1 and isinstance(value[0], list) and all(isinstance(t, dict) for t in value[0])
    return value[0] if is_wrapped and value[0] else value
