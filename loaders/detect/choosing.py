"""Which kind of corpus a path holds."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple

from loaders.core import DataError, Question
from loaders.core.phrases import option
from loaders.core.spelling import listed
from loaders.core.splits import role_of
from loaders.core.values import hints
from loaders.detect import chat, file_rows, kbqa, lm, pinyin, preference, speech, translation
from loaders.detect.containers import open_table
from loaders.detect.foreign import foreign_text
from loaders.detect.grouping import settle_files
from loaders.detect.json_outline import described_keys
from loaders.detect.layout import Layout, standing
from loaders.detect.object_files import object_layout
from loaders.detect.samples import sampled
from loaders.detect.sides import ask_about_endings, ask_about_sides, is_beside_splits
from loaders.detect.speech_shards import compressed_tar
from loaders.detect.splits import named_split, with_cv_as_dev
from loaders.detect.spread import SPREAD
from loaders.detect.variants import minor_variants
from loaders.detect.xml_tables import xml_fault
from loaders.formats.options import ColumnOptions
from loaders.io.addresses import walk
from loaders.io.foreign import unsupported
from loaders.io.listing import AUDIO_ENDINGS, Listing
from loaders.io.text import require_text
from loaders.kinds.kind import Kind
from loaders.kinds.registry import KINDS

_CHAPTER, _SPEECH, _TABLE = "trans.txt", KINDS["speech"], KINDS["table"]
_CHAT, _PREFERENCE = KINDS["chat"], KINDS["preference"]
_LOOKED_AT, _DEPTH, _LONG_SETTINGS = 50, 3, 10_000
_OF_TASKS = ("table", "translation", "lm")
#: Several kinds take these, so they say nothing of which one this is.
_AFTER_READING = {"truncate", "vocab_size"}
_OF_COLUMNS = {"columns", "header", "delimiter", "where", "split_column", "rows", "lines_per_row"}

#: Each module has `locate`, which finds the kind's files from names and first bytes, and `specify`. Their
#: flag says that the user named the kind, so doubtful files are taken and their faults reported by reading.
DETECTORS: dict[str, Any] = {
    module.__name__.rpartition(".")[2]: module
    for module in (speech, translation, pinyin, kbqa, lm, chat, preference)
} | {"table": file_rows}


class Match(NamedTuple):
    kind: Kind
    options: Any
    layout: Layout
    named: bool


def detect(listing: Listing, kind: str | None, given: Mapping[str, Any]) -> Match:
    """The kind, its options and its files. Only kinds that take all the `given` options are considered."""
    if kind is not None and kind not in KINDS:
        raise ValueError(f"There is no kind {kind!r}. The kinds are: {', '.join(KINDS)}.")
    if kind is None and _AFTER_READING & set(given):
        match = detect(listing, None, {n: v for n, v in given.items() if n not in _AFTER_READING})
        return match._replace(options=match.kind.make_options(given))
    fitting = [KINDS[kind]] if kind else [k for k in KINDS.values() if set(given) <= set(hints(k.options))]
    if kind is None and "columns" in given and _TABLE in fitting:
        fitting = [_TABLE]
    if len(fitting) > 1 and _OF_COLUMNS & set(given):
        # A table holds documents only if the kind, or an option that no other takes, says so.
        fitting = [each for each in fitting if each is not KINDS["lm"]]
    if not fitting and "first" in given and {"source", "target"} <= set(given):
        raise ValueError(
            option("first")
            + " does not go with "
            + option("source")
            + " and "
            + option("target")
            + ". To read only the first of each list, name the two columns in "
            + option("pair")
            + " instead. To make a pair of each object in a list, name that list in "
            + option("rows")
            + "."
        )
    if not fitting:
        # Detect without them, so that the error can list the options that this corpus does take.
        (_SPEECH if "features" in given else detect(listing, None, {}).kind).make_options(given)
    if _SPEECH in fitting and len(fitting) > 1 and _TABLE not in fitting and _is_speech(listing, given):
        fitting = [_SPEECH]
    if len(fitting) == 2 and _SPEECH in fitting and not _matches(listing, [_SPEECH], given, False):
        # Speech takes the options of most kinds. Where one other takes them too, they still name that one.
        rivals = [each for each in fitting if each is not _SPEECH]
    else:
        rivals = fitting
    if rivals == [_CHAT, _PREFERENCE]:
        # An option that only these take, such as template, says that the rows are conversations.
        rivals = [_PREFERENCE if _matches(listing, [_PREFERENCE], given, False) else _CHAT]
    try:
        match = _choose(listing, rivals, given)
    except DataError as error:
        # Audio with its transcripts beside it is speech, if it is nothing else.
        if error.code != "raw-audio" or _SPEECH not in fitting or not holds_audio(listing.path, _CHAPTER):
            raise
        return _choose(listing, [_SPEECH], given)
    is_pairs = match.kind is KINDS["translation"] and match.layout.form == "pairs"
    is_table = (match.kind is _TABLE and match.layout.form != SPREAD) or is_pairs
    return _as_speech(match, listing, given) if is_table and _SPEECH in fitting else match


def _is_speech(listing: Listing, given: Mapping[str, Any]) -> bool:
    """Whether it is speech without those of the `given` options that a table lacks."""
    try:
        shared = {name: value for name, value in given.items() if name in hints(_TABLE.options)}
        return detect(listing, None, shared).kind is _SPEECH
    except DataError:
        return False


def _as_speech(tables: Match, listing: Listing, given: Mapping[str, Any]) -> Match:
    """A manifest is speech. One whose audio speech cannot read stays a table, and says why."""
    options = _SPEECH.make_options(given)
    plain = tables.layout if tables.kind is _TABLE else replace(tables.layout, form="", questions=())
    try:
        layout = speech.of_tables(plain, listing, options)
    except DataError as error:
        if error.code == "choose-files":
            raise
        if error.code != "unsupported-format":
            return tables  # The table kind says what is wrong with it.
        note = "This is not read as speech, and its audio is not checked. " + error.finding.message
        return tables._replace(layout=replace(tables.layout, notes=(*tables.layout.notes, note)))
    return Match(_SPEECH, options, layout, False) if layout else tables


def _choose(listing: Listing, fitting: list[Kind], given: Mapping[str, Any]) -> Match:
    """Each round sets further files aside. Those that an option names stay in the layout all the same."""
    match, encoding, aside = _best_match(listing, fitting, given), given.get("encoding"), list[Path]()
    if not listing.is_folder:
        return match
    while further := [f for f in minor_variants(listing, match.layout, encoding) if f not in aside]:
        aside += further
        listing = listing.without(further)
        match = _best_match(listing, fitting, given)
    layout = settle_files(listing, match.layout, encoding, match.kind.name in _OF_TASKS)
    unread = (file for file in aside if file not in layout.files)
    return match._replace(layout=replace(layout, variants=(*layout.variants, *unread)))


def _best_match(listing: Listing, fitting: list[Kind], given: Mapping[str, Any]) -> Match:
    named, encoding = len(fitting) == 1, given.get("encoding")
    found = _matches(listing, fitting, given, named)
    if KINDS["translation"] in fitting and not named and not {"source", "target"} & set(given):
        _refuse_related(listing, found, encoding)
    if not found:
        raise _nothing_found(listing, fitting, encoding)
    if listing.is_folder and not listing.patterns and not named:
        _refuse_strays(listing, found)
    if len(found) > 1:
        text = f"This could be a corpus of the kinds {' or '.join(each.kind.name for each in found)}."
        answers = [{"kind": each.kind.name} for each in found]
        raise Question(text, answers, "ambiguous-kind", str(listing.path)).error()
    layout = found[0].layout
    return found[0]._replace(layout=replace(layout, splits=with_cv_as_dev(layout.splits)))


def _refuse_related(listing: Listing, found: list[Match], encoding: str | None) -> None:
    """Sides are no running text, and no shards or leftovers either."""
    read = found[0].layout.data_files if found and found[0].layout.form == "parallel" else []
    is_text = not found or (found[0].kind is KINDS["lm"] and not found[0].layout.confident)
    if (read or is_text) and (question := ask_about_sides(listing, encoding, read)):
        raise question.error()
    if found and is_beside_splits(found[0].layout, listing):
        rest = listing.without(found[0].layout.files)
        if question := ask_about_sides(rest, encoding) or ask_about_endings(rest, encoding):
            raise question.error()


def _matches(listing: Listing, kinds: list[Kind], given: Mapping[str, Any], named: bool) -> list[Match]:
    """The best, and any that has the same files and as much evidence."""
    if _TABLE in kinds:
        # Each of these files would pass for a text, or for one side of a translation.
        options = _TABLE.make_options(given)
        if (rows := file_rows.locate_rows(listing, options, named)) and rows.confident:
            return [Match(_TABLE, options, rows, named)]
    found = []
    for kind in kinds:
        options = kind.make_options(given)
        if (layout := DETECTORS[kind.name].locate(listing, options, named)) is not None:
            found.append(Match(kind, options, layout, named))
            if layout.form in speech.WITH_AUDIO:
                return found[-1:]
    if len(found) < 2:
        return found

    def rivals(match: Match) -> list[Match]:
        return [other for other in found if not set(other.layout.files).isdisjoint(match.layout.files)]

    # That `datasets` saved a folder does not make a mere table of its conversations.
    talks = [set(match.layout.files) for match in found if match.kind in (_CHAT, _PREFERENCE)]
    found = [
        m for m in found if not (m.kind is _TABLE and m.layout.complete and set(m.layout.files) in talks)
    ]
    found = [match for match in found if _evidence(match) == max(map(_evidence, rivals(match)))]
    best = max(found, key=lambda match: standing(match.layout))
    return [best, *(match for match in rivals(best) if match is not best)]


def _evidence(match: Match) -> int:
    """A kind's own marks, and then files that are named as splits."""
    layout = match.layout
    return 3 if layout.confident else _has_named_split(layout) + ("train" in map(role_of, layout.splits))


def _has_named_split(layout: Layout) -> bool:
    return any(map(named_split, layout.splits))


def _refuse_strays(listing: Listing, found: list[Match]) -> None:
    """What was found may be a stray file, in a folder whose real data is something else."""
    layout, depth = found[0].layout, len(listing.path.parts)
    if layout.classes or layout.form == SPREAD or object_layout(layout.formats, listing):
        return
    used = {file.parts[depth] for each in found for file in each.layout.files if len(file.parts) > depth}
    in_place = (listing.path / name for name in used)
    if not any(path.is_file() or path.name == "data" or named_split(path.name) for path in in_place):
        if any(_is_corpus(folder) for folder in listing.folders()[:_LOOKED_AT] if folder.name not in used):
            raise choose_corpus(listing)
    elif (layout.files[0].name.lower().endswith(_CHAPTER) and holds_audio(listing.path)) or (
        not layout.confident and not _has_named_split(layout) and holds_audio(listing.path, _CHAPTER)
    ):
        raise _raw_audio(listing.path)


def corpora_in(folders: Sequence[Path], listing: Listing) -> list[Path]:
    """Those of the folders that hold a corpus, and the topmost such folders below the others."""
    found: list[Path] = []
    for _ in range(_DEPTH):
        verdicts = {folder: _is_corpus(folder) for folder in folders[:_LOOKED_AT]}
        found += filter(verdicts.__getitem__, verdicts)
        folders = [inner for folder, own in verdicts.items() if not own for inner in listing.folders(folder)]
    return found


def _is_corpus(folder: Path) -> bool:
    """Whether it holds a corpus, or files that need a choice to be one."""
    try:
        return bool(_matches(Listing(folder), list(KINDS.values()), {}, False))
    except DataError as error:
        return bool(error.choices)
    except OSError:
        return False


def _corpora(listing: Listing) -> list[str]:
    return [folder.name for folder in listing.folders()[:_LOOKED_AT] if _is_corpus(folder)]


def choose_corpus(listing: Listing, corpora: Sequence[Path] = ()) -> DataError:
    corpora = [*corpora, *_unseen(listing, corpora)] if corpora else [*listing.folders(), *listing.files()]
    names = list(map(listing.name, corpora))
    cause = f"This folder is not one corpus. It holds {listed(names, 12)}. Open one of those."
    return DataError(cause, str(listing.path), code="choose-corpus", choices={"path": names})


def _unseen(listing: Listing, corpora: Sequence[Path]) -> list[Path]:
    """The folders that `corpora_in` did not look at, on the levels where it found these."""
    unseen, folders = list[Path](), listing.folders()
    for _ in range(_DEPTH):
        if not set(corpora).isdisjoint(folders):
            unseen += folders[_LOOKED_AT:]
        others = (folder for folder in folders[:_LOOKED_AT] if folder not in corpora)
        folders = [inner for folder in others for inner in listing.folders(folder)]
    return unseen


def holds_audio(folder: Path, ending: str | tuple[str, ...] = AUDIO_ENDINGS) -> bool:
    """A glance down the first subfolders, which need not list a large corpus."""
    walked = islice(walk(folder), 4 * _LOOKED_AT)
    return any(name.lower().endswith(ending) for _, _, names in walked for name in names)


def _raw_audio(path: Path) -> DataError:
    cause = "This is raw audio for speech, but no transcripts were found. Open its manifest."
    return DataError(cause, str(path), code="raw-audio")


def why_unsupported(file: Path, encoding: str | None) -> DataError | None:
    """If the file is in a format that is not read."""
    try:
        if error := compressed_tar(file):
            return error
        if open_table(file, ColumnOptions(encoding=encoding)):
            return None
        if what := foreign_text(file, encoding):
            if fault := xml_fault(file, encoding):
                return DataError(fault.cause, file.name, fault.line, "unsupported-format")
            keys = described_keys(file, encoding)
            return unsupported(what + f". It has {keys}" if keys else what, file.name)
        require_text(sampled(file), encoding)
    except DataError as error:
        return error if error.code == "unsupported-format" else None
    return None


def _nothing_found(listing: Listing, fitting: list[Kind], encoding: str | None) -> DataError:
    path, files = listing.path, listing.files()
    if len(_corpora(listing)) > 1 and not any(named_split(folder.name) for folder in listing.folders()):
        return choose_corpus(listing)
    if path.suffix.lower() in AUDIO_ENDINGS or holds_audio(path, (*AUDIO_ENDINGS, _CHAPTER)):
        return _raw_audio(path)
    files = files or listing.files(depth=3)
    for file in sorted(files, key=lambda file: (not named_split(file.name), -file.stat().st_size))[
        :_LOOKED_AT
    ]:
        if error := why_unsupported(file, encoding):
            return error
        if file.suffix in (".yaml", ".yml") and file.stat().st_size > _LONG_SETTINGS:
            return unsupported("YAML, which is not read. Save its rows as JSON Lines", file.name)
    if len(files) == 1:
        require_text(sampled(files[0]), encoding)
    if KINDS["translation"] in fitting and (question := ask_about_endings(listing, encoding)):
        return question.error()
    what = f"No {fitting[0].name} corpus" if len(fitting) == 1 else "No corpus"
    if not listing.is_folder and not path.stat().st_size:
        advice = "The file is empty."
    elif not listing.is_folder:
        advice = "If it is one, name its " + option("kind", text="kind (--kind)") + f": {', '.join(KINDS)}."
    elif not files:
        advice = "The folder holds no data files."
    else:
        names = list(dict.fromkeys(file.relative_to(path).parts[0] for file in listing.files(depth=3)))
        which = "change" if len(fitting) == 1 else "name"
        advice = (
            f"It holds {listed(names, 8)}. Open one of those, or {which} the "
            + option("kind", text="kind (--kind)")
            + "."
        )
    return DataError(f"{what} was recognised here. " + advice, str(path), code="no-corpus")
