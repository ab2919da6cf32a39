"""What the user has chosen, and its form in a URL.

    ?data=/corpora/wmt&set.encoding=gb18030&split=dev&max_tokens=4096&buckets=10,20&seed=3

Each field of `Batching` is a parameter of its own name, and each option of the corpus kind is `set.<name>`.
The `View` of the page that is open follows them. A chat template's text is a program, so no URL holds one:
`incomplete=true` stands in its place.
"""

from __future__ import annotations

import operator
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, fields
from functools import cache, reduce
from typing import Any

from app.values import parse, show
from app.view import View
from loaders.batching.settings import Batching, to_dict
from loaders.core.spelling import quote
from loaders.core.values import convert, hints
from loaders.demo import DEMO, FIRST_DEMO
from loaders.kinds.conversations import is_inline
from loaders.kinds.registry import KINDS
from loaders.recipe import Recipe

UPLOAD = "upload:"
DEFAULT_BATCHING = Batching(batch_size=32, buckets=5)

_OPTION = "set."
_TEMPLATE, _INCOMPLETE = _OPTION + "template", "incomplete"
_NO_TEXT = "A link cannot carry a chat template's text. Type it under Chat template, or name its file."
_NO_PARAMETERS = ("options", "batching", "views", "misplaced", "unconfirmed", "followed")


@dataclass(frozen=True)
class Settings:
    #: A path, `demo:<kind>`, or `upload:` for the files that this browser tab uploaded.
    data: str = DEMO + FIRST_DEMO
    #: None leaves the kind to be detected.
    kind: str | None = None
    options: Mapping[str, Any] = field(default_factory=dict)
    #: True obeys the data's own review file, False none, and a path that one.
    review: bool | str = True
    #: None stands for the first split.
    split: str | None = None
    batching: Batching = DEFAULT_BATCHING
    seed: int = 0
    #: The file that the Export page saves to. None stands for the one that it suggests.
    recipe: str | None = None
    #: The path of a training step's profile, or an uploaded one as `app/profiles.py` packs it.
    profile: str = ""
    #: Whether the panel that shows how the data was read stands above the page.
    preview: bool = False
    #: The folder whose entries stand in the page's place, while other data is being chosen.
    browse: str | None = None
    #: The recipe whose reading is followed, for as long as the data, the kind and the options are its own.
    followed: Recipe | None = field(default=None, compare=False)
    #: By page.
    views: Mapping[str, View] = field(default_factory=dict)
    #: Whether a link or a recipe named data that was not found. Until some opens, a new path corrects it.
    misplaced: bool = False
    #: The recipe that gave these settings, until its data has opened and been compared with it.
    unconfirmed: Recipe | None = None


def source_of(data: str) -> str:
    return "Demo" if data.startswith(DEMO) else "Upload" if data.startswith(UPLOAD) else "Path"


def sized(given: dict[str, Any]) -> dict[str, Any]:
    """Batch settings, with the default batch size if they say nothing of how large a batch is."""
    return given if given.get("max_tokens") else {"batch_size": DEFAULT_BATCHING.batch_size} | given


def option_value(name: str, value: Any) -> Any:
    """A reading option's value as the settings hold it."""
    return convert(value, _parameters()[_OPTION + name])


def to_query(settings: Settings, page: str = "") -> dict[str, str]:
    """The URL parameters that restore `settings` and the view of `page`. Defaults are left out."""
    values = {"data": settings.data, **_changed(settings)}
    values |= {_OPTION + name: value for name, value in settings.options.items()}
    if settings.batching != DEFAULT_BATCHING:
        values |= {name: getattr(settings.batching, name) for name in to_dict(settings.batching)}
    values |= _changed(settings.views.get(page, View()))
    if _typed_template(settings):
        del values[_TEMPLATE]
        values[_INCOMPLETE] = True
    types = _parameters()
    return {name: show(value, types[name]) for name, value in values.items() if name in types}


def from_query(
    query: Mapping[str, str], data: str, page: str = "", earlier: Iterable[Settings] = ()
) -> tuple[Settings, list[str]]:
    """The settings in the URL of `page`, and what had to be ignored. `data` serves if it names none.

    The tab's `earlier` settings give back a template that was typed for the same data.
    """
    values: dict[str, Any] = {"data": data}
    ignored = []
    for name, text in query.items():
        try:
            values[name] = parse(text, _parameters()[name])
        except KeyError:
            ignored.append(f"There is no setting {quote(name)}.")
        except ValueError as error:
            ignored.append(f"{error} for {name}.")
    if is_inline(values.get(_TEMPLATE) or ""):
        del values[_TEMPLATE]
        ignored.append(_NO_TEXT)
    if values.pop(_INCOMPLETE, False):
        typed = (_typed_template(each) for each in earlier if each.data == values["data"])
        if template := next(filter(None, typed), None):
            values[_TEMPLATE] = template
        else:
            ignored.append(_NO_TEXT)
    if values.get("kind") not in (None, *KINDS):
        ignored.append(f"There is no kind {quote(values.pop('kind'))}. The kinds are: {', '.join(KINDS)}.")
    if values.get("seed", 0) < 0:
        ignored.append(f"The seed must not be negative, as {values.pop('seed')} is.")
    if given := {name: values.pop(name) for name in hints(Batching) if name in values}:
        try:
            values["batching"] = Batching(**sized(given))
        except ValueError as error:
            ignored.append(str(error))
    options = {
        name.removeprefix(_OPTION): values.pop(name) for name in list(values) if name.startswith(_OPTION)
    }
    view = {name: values.pop(name) for name in hints(View) if name in values}
    return Settings(**values, options=options, views={page: View(**view)} if view else {}), ignored


def _typed_template(settings: Settings) -> str | None:
    template = settings.options.get("template")
    return template if template and is_inline(template) else None


def _changed(values: Settings | View) -> dict[str, Any]:
    return {f.name: getattr(values, f.name) for f in fields(values) if getattr(values, f.name) != f.default}


@cache
def _parameters() -> dict[str, Any]:
    """The type of each URL parameter. An option that several kinds have may take any of its types."""
    options: dict[str, list[Any]] = {}
    for kind in KINDS.values():
        for name, hint in hints(kind.options).items():
            options.setdefault(_OPTION + name, []).append(hint)
    own = {name: hint for name, hint in hints(Settings).items() if name not in _NO_PARAMETERS}
    own |= hints(Batching) | hints(View) | {_INCOMPLETE: bool}
    return own | {name: reduce(operator.or_, types) for name, types in options.items()}
