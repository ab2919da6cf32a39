"""Which kind of corpus a path holds."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from loaders.core import DataError
from loaders.core.values import hints
from loaders.corpora.kind import Kind, Layout
from loaders.corpora.kinds import KINDS
from loaders.corpora.splits import grouped, named_split, split_of, without_split
from loaders.io.access import Listing
from loaders.io.text import require_text

_AUDIO = {".flac", ".wav"}
_LISTED = 8


def detect(listing: Listing, kind: str | None, given: Mapping[str, Any]) -> tuple[Kind, Any, Layout]:
    """The kind, its options and its files. Only kinds that take all the `given` options are considered."""
    if kind is not None and kind not in KINDS:
        raise ValueError(f"There is no kind {kind!r}. The kinds are: {', '.join(KINDS)}.")
    fitting = [KINDS[kind]] if kind else [k for k in KINDS.values() if set(given) <= set(hints(k.options))]
    if not fitting:
        # Detect without them, so that the error can list the options that this corpus does take.
        detect(listing, None, {})[0].make_options(given)
    found = []
    for candidate in fitting:
        options = candidate.make_options(given)
        if (layout := candidate.locate(listing, options, len(fitting) == 1)) is not None:
            found.append((candidate, options, layout))
    found = [match for match in found if match[2].confident] or found
    if len(found) > 1:
        names = [candidate.name for candidate, _, _ in found]
        cause = f"This could be a corpus of the kinds {' or '.join(names)}. Name one with kind (--kind)."
        raise DataError(cause, str(listing.path), code="ambiguous-kind", choices={"kind": names})
    if not found:
        raise _nothing_found(listing, fitting, given.get("encoding"))
    chosen, options, layout = found[0]
    return chosen, options, _with_siblings(listing, layout) if listing.path.is_dir() else layout


def _with_siblings(listing: Listing, layout: Layout) -> Layout:
    """If train.tsv is read then so is dev.tsv, however broken: that is for its findings to say."""
    path, known = listing.path, set(layout.files)
    patterns = {
        without_split(file.name) for files in layout.splits.values() for file in files if file.parent == path
    }
    strays = [
        f
        for f in listing.files()
        if f not in known and named_split(f.name) and without_split(f.name) in patterns
    ]
    if layout.form == "parallel":
        return replace(layout, unpaired=tuple(strays))
    present = ((split, file) for split, files in layout.splits.items() for file in files)
    return replace(layout, splits=grouped([*present, *((split_of(file), file) for file in strays)]))


def _nothing_found(listing: Listing, fitting: list[Kind], encoding: str | None) -> DataError:
    path, files = listing.path, listing.files(depth=3)
    if any(file.suffix.lower() in _AUDIO for file in files):
        cause = "This is raw audio. Turn it into records first: batchlens prepare speech SOURCE --out DIR"
        return DataError(cause, str(path), code="raw-audio")
    if len(files) == 1:
        require_text(files[0], encoding)
    what = f"No {fitting[0].name} corpus" if len(fitting) == 1 else "No corpus"
    if not path.is_dir() and not path.stat().st_size:
        advice = "The file is empty."
    elif not path.is_dir():
        advice = f"If it is one, name its kind (--kind): {', '.join(KINDS)}."
    elif not files:
        advice = "The folder holds no data files."
    else:
        names = list(dict.fromkeys(file.relative_to(path).parts[0] for file in files))
        listed = ", ".join(names[:_LISTED]) + " and more" * (len(names) > _LISTED)
        advice = f"It holds {listed}. Open one of those, or name the kind (--kind)."
    return DataError(f"{what} was recognised here. {advice}", str(path), code="no-corpus")
