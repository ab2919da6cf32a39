"""What the user has chosen, and its form in a URL.

    ?data=/corpora/wmt&set.encoding=gb18030&split=dev&max_tokens=4096&buckets=10,20&seed=3

Each field of `Batching` is a parameter of its own name, and each option of the corpus kind is `set.<name>`.
"""

from __future__ import annotations

import operator
from collections.abc import Mapping
from dataclasses import dataclass, field, fields
from functools import cache, reduce
from typing import Any

from app.values import parse, show
from loaders.batching.settings import Batching, to_dict
from loaders.core.spelling import quote
from loaders.core.values import hints
from loaders.corpora.kinds import KINDS
from loaders.demo import DEMO

UPLOAD = "upload:"
DEFAULT_BATCHING = Batching(batch_size=32, buckets=5)

_OPTION = "set."


@dataclass(frozen=True)
class Settings:
    #: A path, `demo:<kind>`, or `upload:` for the files that this browser tab uploaded.
    data: str = DEMO + "translation"
    #: None leaves the kind to be detected.
    kind: str | None = None
    options: Mapping[str, Any] = field(default_factory=dict)
    #: True obeys the data's own review file, False none, and a path that one.
    review: bool | str = True
    #: None stands for the first split.
    split: str | None = None
    batching: Batching = DEFAULT_BATCHING
    seed: int = 0


def to_query(settings: Settings) -> dict[str, str]:
    """The URL parameters that restore `settings`. Defaults are left out."""
    values = {
        f.name: getattr(settings, f.name) for f in fields(settings) if getattr(settings, f.name) != f.default
    }
    values = {"data": settings.data, **values}
    values |= {_OPTION + name: value for name, value in settings.options.items()}
    if settings.batching != DEFAULT_BATCHING:
        values |= {name: getattr(settings.batching, name) for name in to_dict(settings.batching)}
    types = _parameters()
    return {name: show(value, types[name]) for name, value in values.items() if name in types}


def from_query(query: Mapping[str, str], data: str) -> tuple[Settings, list[str]]:
    """The settings in a URL, and what in it had to be ignored. `data` serves if it names none."""
    values: dict[str, Any] = {"data": data}
    ignored = []
    for name, text in query.items():
        try:
            values[name] = parse(text, _parameters()[name])
        except KeyError:
            ignored.append(f"There is no setting {quote(name)}.")
        except ValueError as error:
            ignored.append(f"{error} for {name}.")
    if values.get("kind") not in (None, *KINDS):
        ignored.append(f"There is no kind {quote(values.pop('kind'))}. The kinds are: {', '.join(KINDS)}.")
    if values.get("seed", 0) < 0:
        ignored.append(f"The seed must not be negative, as {values.pop('seed')} is.")
    if given := {name: values.pop(name) for name in hints(Batching) if name in values}:
        size: dict[str, Any] = {} if "max_tokens" in given else {"batch_size": DEFAULT_BATCHING.batch_size}
        try:
            values["batching"] = Batching(**size | given)
        except ValueError as error:
            ignored.append(str(error))
    options = {
        name.removeprefix(_OPTION): values.pop(name) for name in list(values) if name.startswith(_OPTION)
    }
    return Settings(**values, options=options), ignored


@cache
def _parameters() -> dict[str, Any]:
    """The type of each URL parameter. An option that several kinds have may take any of its types."""
    options: dict[str, list[Any]] = {}
    for kind in KINDS.values():
        for name, hint in hints(kind.options).items():
            options.setdefault(_OPTION + name, []).append(hint)
    own = {name: hint for name, hint in hints(Settings).items() if name not in ("options", "batching")}
    return own | hints(Batching) | {name: reduce(operator.or_, types) for name, types in options.items()}
