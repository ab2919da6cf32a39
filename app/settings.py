"""What the user has chosen, and its form in a URL.

    ?data=/corpora/wmt&set.encoding=gb18030&split=dev&max_tokens=4096&buckets=10,20&seed=3

Each field of `Batching` is a parameter of its own name, and each option of the corpus kind is `set.<name>`.
The `View` of the page that is open follows them. A chat template's text is a program, so no URL holds one:
`incomplete=true` stands in its place.

A blend numbers its sources, and each has the parameters that say how data is read:

    ?blend.1.name=news&blend.1.data=/corpora/news&blend.1.weight=3&blend.1.set.holdout=0.02&blend.2.name=...
"""

from __future__ import annotations

import operator
import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, field, fields, replace
from functools import cache, reduce
from statistics import fmean
from typing import Any

from app.values import parse, show
from app.view import View
from loaders.batching.settings import Batching, to_dict
from loaders.core.blend import Mix, Unit
from loaders.core.spelling import quote, visible
from loaders.core.values import convert, hints
from loaders.demo import DEMO, FIRST_DEMO
from loaders.io.addresses import holds_secret
from loaders.kinds.conversations import is_inline
from loaders.kinds.registry import KINDS
from loaders.recipe import Recipe
from loaders.recipe.schema import source_name

UPLOAD = "upload:"
DEFAULT_BATCHING = Batching(batch_size=32, buckets=5)

_OPTION = "set."
_TEMPLATE, _INCOMPLETE = _OPTION + "template", "incomplete"
_NO_TEXT = "A link cannot carry a chat template's text. Type it under Chat template, or name its file."
_NO_PARAMETERS = ("options", "batching", "views", "misplaced", "unconfirmed", "followed", "blend")
_BLEND, _OF_SOURCE = "blend.", re.compile(r"blend\.(\d{1,4})\.(.*)", re.DOTALL)
_MIX = ("temperature", "by", "total")
#: The settings that each source of a blend has for itself.
_READING = ("data", "kind", "options", "review", "followed")
_LONGEST_NAME = 100


@dataclass(frozen=True)
class BlendSource:
    """`data`, `kind`, `options`, `review`, `followed` and `unconfirmed` are as in `Settings`."""

    name: str
    data: str
    weight: float | None = None
    #: The split that is trained on, where that is not plain.
    split: str | None = None
    kind: str | None = None
    options: Mapping[str, Any] = field(default_factory=dict)
    review: bool | str = True
    followed: Recipe | None = field(default=None, compare=False)
    unconfirmed: Recipe | None = field(default=None, compare=False)


@dataclass(frozen=True)
class Blending:
    sources: tuple[BlendSource, ...]
    temperature: float | None = None
    by: Unit = "tokens"
    total: int | None = None

    @property
    def names(self) -> list[str]:
        return [each.name for each in self.sources]

    @property
    def usual_weight(self) -> float | None:
        """What a source without a weight gets: the mean of those above 0. None if no source has one."""
        given = [each.weight for each in self.sources if each.weight is not None]
        return float(f"{fmean([weight for weight in given if weight] or [1]):.3g}") if given else None

    def source(self, name: str) -> BlendSource:
        if name not in self.names:
            raise ValueError(f"The blend has no source {quote(name)} any more.")
        return self.sources[self.names.index(name)]

    def with_source(self, name: str, /, **changes: Any) -> Blending:
        new = replace(self.source(name), **changes)
        return replace(self, sources=tuple(new if each.name == name else each for each in self.sources))

    def mix(self) -> Mix:
        usual, weights = self.usual_weight, None
        if usual is not None:
            weights = {each.name: usual if each.weight is None else each.weight for each in self.sources}
        return Mix(weights, self.temperature, self.by, self.total)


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
    #: In a blend, `data` and how it is read are those of the source that `source` names.
    blend: Blending | None = None
    source: str | None = None
    #: Whether that source is on show also on the pages that can show the whole blend.
    alone: bool = False


def focused(settings: Settings, name: str | None) -> Settings:
    """With the data and the reading of this source of the blend, or else of its first."""
    if settings.blend is None:
        return replace(settings, source=None, alone=False)
    source = settings.blend.source(name) if name in settings.blend.names else settings.blend.sources[0]
    return replace(settings, source=source.name, **{key: getattr(source, key) for key in _READING})


def as_source(settings: Settings, source: BlendSource) -> BlendSource:
    """The reverse: `source` with the data and the reading of `settings`."""
    return replace(source, **{key: getattr(settings, key) for key in _READING})


def source_name_fault(name: str, taken: Collection[str]) -> str | None:
    if not name or len(name) > _LONGEST_NAME or visible(name) != name:
        return f"A source needs a name of 1 to {_LONGEST_NAME} visible characters."
    return f"There is a source called {quote(name)} already." if name in taken else None


def source_of(data: str) -> str:
    return "Demo" if data.startswith(DEMO) else "Upload" if data.startswith(UPLOAD) else "Path"


def sized(given: dict[str, Any]) -> dict[str, Any]:
    """Batch settings, with the default batch size if they say nothing of how large a batch is."""
    return given if given.get("max_tokens") else {"batch_size": DEFAULT_BATCHING.batch_size} | given


def option_value(name: str, value: Any) -> Any:
    """A reading option's value as the settings hold it."""
    return convert(value, _parameters()[_OPTION + name])


def to_query(settings: Settings, page: str = "") -> dict[str, str]:
    """The URL parameters that restore `settings` and the view of `page`, without defaults and secrets."""
    return {name: text for name, text in _whole_query(settings, page).items() if not holds_secret(text)}


def _whole_query(settings: Settings, page: str) -> dict[str, str]:
    values = {"data": settings.data, **_changed(settings)}
    values |= {_OPTION + name: value for name, value in settings.options.items()}
    if settings.batching != DEFAULT_BATCHING:
        values |= {name: getattr(settings.batching, name) for name in to_dict(settings.batching)}
    values |= _changed(settings.views.get(page, View()))
    if _typed_template(settings):
        del values[_TEMPLATE]
        values[_INCOMPLETE] = True
    types = _parameters()
    query = {name: show(value, types[name]) for name, value in values.items() if name in types}
    if settings.blend is None:
        return query
    if settings.source == settings.blend.names[0]:
        del query["source"]
    return _blend_query(settings.blend) | {
        name: text for name, text in query.items() if not _is_reading(name)
    }


def from_query(
    query: Mapping[str, str], data: str, page: str = "", earlier: Iterable[Settings] = ()
) -> tuple[Settings, list[str]]:
    """The settings in the URL of `page`, and what had to be ignored. `data` serves if it names none.

    The tab's `earlier` settings give back a template that was typed for the same data.
    """
    values: dict[str, Any] = {"data": data}
    earlier = list(earlier)
    blend, ignored = _blend_from({n: text for n, text in query.items() if n.startswith(_BLEND)}, earlier)
    for name, text in query.items():
        if name.startswith(_BLEND):
            continue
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
    if "source" in values and values["source"] not in (blend.names if blend else ()):
        ignored.append(f"There is no source {quote(str(values['source']))}.")
    found = Settings(**values, options=options, views={page: View(**view)} if view else {}, blend=blend)
    return focused(found, found.source), ignored


def _is_reading(parameter: str) -> bool:
    return parameter in (*_READING, _INCOMPLETE) or parameter.startswith(_OPTION)


def _blend_query(blend: Blending) -> dict[str, str]:
    query: dict[str, str] = {}
    for number, source in enumerate(blend.sources, 1):
        own = {
            "name": source.name,
            **to_query(Settings(source.data, source.kind, source.options, source.review)),
        }
        if source.weight is not None:
            own["weight"] = str(source.weight).removesuffix(".0")
        if source.split is not None:
            own["split"] = source.split
        query |= {f"{_BLEND}{number}.{name}": text for name, text in own.items()}
    changed = {name: getattr(blend, name) for name in _MIX if getattr(blend, name) != getattr(Mix(), name)}
    return query | {_BLEND + name: str(value).removesuffix(".0") for name, value in changed.items()}


def _blend_from(query: Mapping[str, str], earlier: list[Settings]) -> tuple[Blending | None, list[str]]:
    numbered = defaultdict[int, dict[str, str]](dict)
    mix, ignored = {}, []
    for parameter, text in query.items():
        name, own = parameter.removeprefix(_BLEND), _OF_SOURCE.fullmatch(parameter)
        if own and (own[2] in ("name", "weight", "split") or _is_reading(own[2])):
            numbered[int(own[1])][own[2]] = text
        elif name not in _MIX:
            ignored.append(f"There is no setting {quote(parameter)}.")
        else:
            try:
                mix[name] = getattr(Mix(**{name: parse(text, hints(Mix)[name])}), name)
            except ValueError as error:
                ignored.append(f"{parameter}: {str(error).rstrip('.')}.")
    sources: list[BlendSource] = []
    for _, texts in sorted(numbered.items()):
        source, faults = _source_from(texts, [each.name for each in sources], earlier)
        ignored += faults
        if source is not None:
            sources.append(source)
    return Blending(tuple(sources), **mix) if sources else None, ignored


def _source_from(
    texts: Mapping[str, str], taken: list[str], earlier: list[Settings]
) -> tuple[BlendSource | None, list[str]]:
    name = texts.get("name") or source_name(texts.get("data", ""))
    if fault := source_name_fault(name, taken):
        return None, [fault]
    # A typed template comes back from the source of the same name, or else from any of the same data.
    before = [focused(each, other) for each in earlier if each.blend for other in each.blend.names]
    before.sort(key=lambda each: each.source != name)
    own, ignored = from_query({n: text for n, text in texts.items() if _is_reading(n)}, "", earlier=before)
    if not own.data or own.data.startswith(UPLOAD):
        return None, [f"The source {quote(name)} has no path."]
    source = as_source(own, BlendSource(name, "", split=texts.get("split")))
    try:
        weight = parse(texts.get("weight", "null"), float | None)
        if weight is not None and weight < 0:
            raise ValueError(f"{weight:g} is not a valid value")
        source = replace(source, weight=weight)
    except ValueError as error:
        ignored.append(f"{error} for weight.")
    return source, [f"In the source {quote(name)}: " + each for each in ignored]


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
