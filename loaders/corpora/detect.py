"""Which kind of corpus a path holds."""

from __future__ import annotations

import os
import re
from collections.abc import Mapping
from dataclasses import replace
from itertools import islice
from pathlib import Path
from typing import Any

from loaders.core import DataError
from loaders.core.finding import assumed
from loaders.core.spelling import listed
from loaders.core.values import hints
from loaders.corpora.grouping import patterns_of, settle_files
from loaders.corpora.kind import Kind, Layout
from loaders.corpora.kinds import KINDS
from loaders.corpora.splits import named_split, role_of, without_split
from loaders.formats.foreign import foreign_text
from loaders.io.access import plain_name
from loaders.io.foreign import unsupported
from loaders.io.listing import AUDIO_ENDINGS, Listing
from loaders.io.text import require_text

_CHAPTER, _SPEECH = "trans.txt", KINDS["speech"]
#: What lies beside a corpus to serve it, and may well be larger.
_AIDS = re.compile(
    r"vocab|tokenizer|token2|dict\.|freq|merges|config|.*\.(model|vocab|codes|pt|bin|ckpt|safetensors)$"
)
_LOOKED_AT = 50
#: Several kinds take these, so they say nothing of which one this is.
_AFTER_READING = {"truncate", "vocab_size"}

Match = tuple[Kind, Any, Layout]


def detect(listing: Listing, kind: str | None, given: Mapping[str, Any]) -> Match:
    """The kind, its options and its files. Only kinds that take all the `given` options are considered."""
    if kind is not None and kind not in KINDS:
        raise ValueError(f"There is no kind {kind!r}. The kinds are: {', '.join(KINDS)}.")
    if kind is None and _AFTER_READING & set(given):
        chosen, _, layout = detect(listing, None, {n: v for n, v in given.items() if n not in _AFTER_READING})
        return chosen, chosen.make_options(given), layout
    fitting = [KINDS[kind]] if kind else [k for k in KINDS.values() if set(given) <= set(hints(k.options))]
    if not fitting:
        # Detect without them, so that the error can list the options that this corpus does take.
        (_SPEECH if "features" in given else detect(listing, None, {})[0]).make_options(given)
    if len(fitting) == 2 and _SPEECH in fitting and not _matches(listing, [_SPEECH], given, False):
        # Speech takes the options of most kinds. Where one other takes them too, they still name that one.
        rivals = [each for each in fitting if each is not _SPEECH]
    else:
        rivals = fitting
    try:
        return _choose(listing, rivals, given)
    except DataError as error:
        # Audio with its transcripts beside it is speech, if it is nothing else.
        if error.code != "raw-audio" or _SPEECH not in fitting or not _holds_audio(listing.path, _CHAPTER):
            raise
    return _choose(listing, [_SPEECH], given)


def _choose(listing: Listing, fitting: list[Kind], given: Mapping[str, Any]) -> Match:
    found, encoding = _matches(listing, fitting, given, len(fitting) == 1), given.get("encoding")
    if not found:
        raise _nothing_found(listing, fitting, encoding)
    chosen, options, layout = found[0]
    if listing.is_folder and not listing.patterns and len(fitting) > 1:
        layout = _doubt_the_rest(listing, found, encoding)
    if len(found) > 1:
        names = [candidate.name for candidate, _, _ in found]
        cause = f"This could be a corpus of the kinds {' or '.join(names)}. Name one with kind (--kind)."
        raise DataError(cause, str(listing.path), code="ambiguous-kind", choices={"kind": names})
    return chosen, options, settle_files(listing, layout) if listing.is_folder else layout


def _matches(listing: Listing, kinds: list[Kind], given: Mapping[str, Any], named: bool) -> list[Match]:
    """Those with the best evidence: a kind's own marks, and then files that are named as splits."""
    found = []
    for kind in kinds:
        options = kind.make_options(given)
        if (layout := kind.locate(listing, options, named)) is not None:
            found.append((kind, options, layout))
    if len(found) < 2:
        return found
    best = max(map(_evidence, found))
    return [match for match in found if _evidence(match) == best]


def _evidence(match: Match) -> int:
    layout = match[2]
    return 3 if layout.confident else _has_named_split(layout) + ("train" in map(role_of, layout.splits))


def _has_named_split(layout: Layout) -> bool:
    return any(map(named_split, layout.splits))


def _doubt_the_rest(listing: Listing, found: list[Match], encoding: str | None) -> Layout:
    """What was found may be a stray file, in a folder whose real data is something else."""
    layout, depth = found[0][2], len(listing.path.parts)
    used = {file.parts[depth] for *_, each in found for file in each.files if len(file.parts) > depth}
    unread = [file for file in listing.files() if file.name not in used and not _AIDS.match(file.name)]
    in_place = (listing.path / name for name in used)
    if not any(path.is_file() or path.name == "data" or named_split(path.name) for path in in_place):
        if any(name not in used for name in _corpora(listing)):
            raise _choose_corpus(listing)
        return layout
    if layout.files[0].name.lower().endswith(_CHAPTER) and _holds_audio(listing.path):
        raise _raw_audio(listing.path)
    if layout.confident:
        return layout
    if _has_named_split(layout):
        missed = [file for file in unread if named_split(file.name) not in (None, *layout.splits)]
        # Only a split in another format is missed. One in the same format is read, however broken.
        known = layout.files if missed else []
        names, stems = {without_split(file.name) for file in known}, set(map(_stem, known))
        rest = [
            file.name for file in missed if _stem(file) in stems and without_split(file.name) not in names
        ]
    else:
        if _holds_audio(listing.path, _CHAPTER):
            raise _raw_audio(listing.path)
        for file in (file for file in unread if named_split(file.name)):
            _refuse(file, encoding)
        size = sum(file.stat().st_size for file in layout.files) if unread else 0
        rest = [file.name for file in unread[:_LOOKED_AT] if file.stat().st_size > size]
        rest += [name for name in _corpora(listing) if name not in used]
    if not rest:
        return layout
    read = patterns_of(listing.name(file) for files in layout.splits.values() for file in files)
    statement = f"{listed(read)} was taken for the corpus, without {listed(rest)}."
    return replace(layout, doubts=(*layout.doubts, assumed(statement, None, None, {"files": ",".join(read)})))


def _stem(file: Path) -> str:
    return without_split(Path(plain_name(file)).stem)


def _corpora(listing: Listing) -> list[str]:
    """The subfolders that hold a corpus, or files that need a choice to be one."""

    def is_corpus(folder: Path) -> bool:
        try:
            return bool(_matches(Listing(folder), list(KINDS.values()), {}, False))
        except DataError as error:
            return bool(error.choices)
        except OSError:
            return False

    return [folder.name for folder in listing.folders()[:_LOOKED_AT] if is_corpus(folder)]


def _choose_corpus(listing: Listing) -> DataError:
    names = [path.name for path in (*listing.folders(), *listing.files())]
    cause = f"This folder is not one corpus. It holds {listed(names, 12)}. Open one of those."
    return DataError(cause, str(listing.path), code="choose-corpus", choices={"path": names})


def _holds_audio(folder: Path, ending: str | tuple[str, ...] = AUDIO_ENDINGS) -> bool:
    """A glance down the first subfolders, which need not list a large corpus."""
    walked = islice(os.walk(folder), 4 * _LOOKED_AT)
    return any(name.lower().endswith(ending) for _, _, names in walked for name in names)


def _raw_audio(path: Path) -> DataError:
    cause = (
        "This is raw audio for speech, but no transcripts were found. Open its manifest, with features=fbank."
    )
    return DataError(cause, str(path), code="raw-audio")


def _refuse(file: Path, encoding: str | None) -> None:
    """Raise if the file is in a format that is not read."""
    if what := foreign_text(file, encoding):
        raise unsupported(what, file.name)
    try:
        require_text(file, encoding)
    except DataError as error:
        if error.code == "unsupported-format":
            raise


def _nothing_found(listing: Listing, fitting: list[Kind], encoding: str | None) -> DataError:
    path, files = listing.path, listing.files()
    if len(_corpora(listing)) > 1 and not any(named_split(folder.name) for folder in listing.folders()):
        return _choose_corpus(listing)
    if path.suffix.lower() in AUDIO_ENDINGS or _holds_audio(path, (*AUDIO_ENDINGS, _CHAPTER)):
        return _raw_audio(path)
    files = files or listing.files(depth=3)
    for file in files[:_LOOKED_AT]:
        _refuse(file, encoding)
    if len(files) == 1:
        require_text(files[0], encoding)
    what = f"No {fitting[0].name} corpus" if len(fitting) == 1 else "No corpus"
    if not listing.is_folder and not path.stat().st_size:
        advice = "The file is empty."
    elif not listing.is_folder:
        advice = f"If it is one, name its kind (--kind): {', '.join(KINDS)}."
    elif not files:
        advice = "The folder holds no data files."
    else:
        names = list(dict.fromkeys(file.relative_to(path).parts[0] for file in listing.files(depth=3)))
        advice = f"It holds {listed(names, 8)}. Open one of those, or name the kind (--kind)."
    return DataError(f"{what} was recognised here. {advice}", str(path), code="no-corpus")
