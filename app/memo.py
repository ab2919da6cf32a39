"""Results kept between redraws, and shared by everyone who uses this server.

Datasets, corpora and plans hash by identity, and a dataset is opened again whenever its files or its
review change. So a result keyed on them is never stale, and a look-up never reads their arrays.
"""

from __future__ import annotations

import threading
from collections import OrderedDict, defaultdict
from collections.abc import Callable, Hashable
from dataclasses import dataclass, field
from typing import Any, ParamSpec, TypeVar, cast

Arguments = ParamSpec("Arguments")
Result = TypeVar("Result")

_KEPT = 8  # results for each function: one may hold several arrays as long as the corpus


@dataclass
class _Entry:
    lock: threading.Lock = field(default_factory=threading.Lock)
    done: bool = False
    value: Any = None


_lock = threading.Lock()
_room: dict[Hashable, int] = {}
_entries: defaultdict[Hashable, OrderedDict[Hashable, _Entry]] = defaultdict(OrderedDict)


def cached(
    function: Callable[Arguments, Result], *args: Arguments.args, **kwargs: Arguments.kwargs
) -> Result:
    """`function(*args, **kwargs)`, worked out once. Do not change what it returns.

    Arguments must be hashable. One named `progress` is passed on, but is no part of the key.
    """
    key = (args, tuple(item for item in kwargs.items() if item[0] != "progress"))
    with _lock:
        recent = _entries[_name(function)]
        entry = recent.setdefault(key, _Entry())
        recent.move_to_end(key)
        if len(recent) > _KEPT + _room.get(_name(function), 0):
            recent.popitem(last=False)
    with entry.lock:
        if not entry.done:
            entry.value = function(*args, **kwargs)
            entry.done = True
    return cast(Result, entry.value)


def make_room(function: Callable[..., Any], count: int) -> None:
    """Keep `count` more results of a function that one redraw calls so often, or each would oust the next."""
    with _lock:
        _room[_name(function)] = max(_room.get(_name(function), 0), count)


def _name(function: Callable[..., Any]) -> Hashable:
    """Its code, because a function that a page defines is a new object at each redraw."""
    return getattr(function, "__code__", function)
