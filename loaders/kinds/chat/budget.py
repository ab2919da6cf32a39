"""How much work a chat template may do, and how much it may write.

Work is counted in characters that are handled. A step, such as a call or a turn of a loop, counts as `STEP`.
"""

from __future__ import annotations

from collections.abc import ItemsView, KeysView, ValuesView
from types import MethodType
from typing import Any

from jinja2.runtime import LoopContext
from jinja2.utils import Cycler, Joiner, Namespace

from loaders.kinds.chat.turns import Chat

STEP = 64
#: What an item of a list counts for, beside its own size.
ITEM = 16

#: Each rendering adds its share to a reserve, which starts full. So one costly rendering is allowed,
#: and a template that is costly for every chat is refused after a few.
RESERVE_STEPS, SHARE_STEPS = 250_000, 5_000
RESERVE_OUTPUT, SHARE_OUTPUT = 1_000_000, 20_000
#: Past the reserve, a chat's size allows this many times as much work, and that again for every few turns:
#: real templates search all turns, or copy all that they have written, once a turn.
WORK_PER_CHARACTER, TURNS_PER_GRANT = 256, 16
OUTPUT_PER_CHARACTER = 16

_COLLECTIONS = (list, tuple, set, KeysView, ValuesView, ItemsView)


class OverBudget(Exception):
    """The template does more than any real one needs. The message says in what way."""


class Budget:
    """For a run of renderings in one thread."""

    __slots__ = ("_chat", "_grants", "_output", "_size", "work")

    def __init__(self) -> None:
        self.work, self._output = RESERVE_STEPS * STEP, RESERVE_OUTPUT
        self._chat, self._grants = Chat([]), 0
        self._size: int | None = None

    def begin(self, chat: Chat) -> None:
        """A rendering. What the last one has left of its grants lapses."""
        work = SHARE_STEPS * STEP + (0 if self._grants else self.work)
        self.work, self._chat, self._grants, self._size = min(work, RESERVE_STEPS * STEP), chat, 0, None

    def spend(self, work: int) -> None:
        self.work -= work
        if self.work < 0:
            self.overdrawn()

    def overdrawn(self) -> None:
        """Grants come one at a time, so that no single value can take them all."""
        if self._grants <= len(self._chat.messages) // TURNS_PER_GRANT:
            self._grants += 1
            self.work += WORK_PER_CHARACTER * self._chat_size()
        if self.work < 0:
            raise OverBudget("takes too many steps, or builds too long a text")

    def weigh(self, value: Any) -> int:
        """Spend the size of a value, and return it. A list that holds another twice counts that twice."""
        total, waiting = 0, [value]
        while waiting:
            size = _own_size(waiting.pop(), waiting)
            total += size
            self.spend(size)
        return total

    def end(self, text: str) -> None:
        """The rendering gave `text`."""
        self._output = min(self._output + SHARE_OUTPUT, RESERVE_OUTPUT) - len(text)
        if self._output < 0:
            if -self._output > OUTPUT_PER_CHARACTER * self._chat_size():
                raise OverBudget(f"writes too much: {len(text):,} characters")
            self._output = 0

    def _chat_size(self) -> int:
        """It is found only if a reserve runs out."""
        if self._size is None:
            self._size, waiting = 0, [self._chat.messages, self._chat.tools, self._chat.settings]
            while waiting:
                self._size += _own_size(waiting.pop(), waiting)
        return self._size


def _own_size(value: Any, inner: list[Any]) -> int:
    """About the length of a value as text, less that of the values in it. Those are added to `inner`."""
    if isinstance(value, str | bytes):
        return len(value)
    if isinstance(value, int):
        return value.bit_length()
    if isinstance(value, dict):
        inner += value
        inner += value.values()
        return 2 * ITEM * len(value)
    if isinstance(value, range):
        return ITEM * len(value)
    if isinstance(value, _COLLECTIONS):
        inner += value
        return ITEM * len(value)
    if isinstance(value, Namespace):
        inner.append(value._Namespace__attrs)
    elif isinstance(value, Cycler | Joiner | LoopContext):
        inner.append(vars(value))
    elif isinstance(value, MethodType):
        inner.append(value.__self__)
    return ITEM
