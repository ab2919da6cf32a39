"""What is wrong with a chat under any template."""

from __future__ import annotations

from collections.abc import Iterator

from loaders.core.spelling import quote
from loaders.kinds.chat.message import SYSTEM_ROLES
from loaders.kinds.chat.turns import Chat

_TOOLS = ("tool", "ipython")
_FOLLOWS = {
    "system": ["system"],
    "user": ["system", "assistant"],
    "assistant": ["user", "tool"],
    "tool": ["assistant", "tool"],
}


def faults(chat: Chat) -> Iterator[tuple[str, str]]:
    """The code and the message of the first fault of each sort."""
    if disorder := out_of_order(chat):
        yield "role-order", disorder
    if chat.lacks_instruction:
        yield "empty-prompt", "The instruction is empty, so the user's turn is only the input."
    if chat.unused_system:
        yield "unrendered-turn", f"{chat.unused_system} is left out, since the row has another system prompt."
    for number, message in enumerate(chat.messages, 1):
        if "tool_calls" not in message:
            continue
        given = (call["function"]["arguments"] for call in message["tool_calls"])
        if broken := [each for each in given if not isinstance(each, dict)]:
            yield (
                "bad-arguments",
                f"The arguments in turn {number} are no JSON object: {quote(str(broken[0]))}.",
            )
            break
    for code, roles in (("empty-answer", ("assistant",)), ("empty-prompt", ("user",))):
        for number, message in enumerate(chat.messages, 1):
            if (
                message["role"] in roles
                and not message.get("content", "").strip()
                and not message.get("tool_calls")
            ):
                yield code, f"Turn {number}, the {message['role']}'s, is empty."
                break


def out_of_order(chat: Chat) -> str | None:
    """System turns come first. Then the user and the assistant take turns, and tools answer the assistant."""
    last = "system"
    for number, message in enumerate(chat.messages, 1):
        own = message["role"]
        role = "system" if own in SYSTEM_ROLES else "tool" if own in _TOOLS else own
        if role not in _FOLLOWS:
            return (
                f"Turn {number} has the role {quote(own)}, which is none of system, user, assistant and tool."
            )
        if last not in _FOLLOWS[role]:
            where = "opens the conversation" if last == "system" else f"follows the {last}'s"
            return f"Turn {number}, the {role}'s, {where}."
        last = role
    return f"The last turn, the {last}'s, has no answer." if last != "assistant" and chat.answers else None
