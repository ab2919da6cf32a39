"""`resolve`: from a path to a spec, and the questions that are left."""

from __future__ import annotations

from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from itertools import islice
from pathlib import Path
from typing import Any

from loaders.core import DataError, Question
from loaders.core.values import convert, hints
from loaders.detect.choosing import DETECTORS, Match, choose_corpus, corpora_in, detect
from loaders.detect.containers import line_notes, open_tables
from loaders.detect.json_shapes import ask_about_lists, require_item_rows, shape_notes
from loaders.detect.layout import Resolved
from loaders.detect.leftovers import account_for_files
from loaders.detect.object_files import with_every_file
from loaders.detect.offers import Outcome, later_question, outcome_of, with_readings
from loaders.detect.samples import sampled, sampling
from loaders.detect.sheets import account_for_sheets
from loaders.detect.split_column import with_split_column
from loaders.detect.splits import named_split
from loaders.detect.xml_tables import ask_about_elements
from loaders.formats.columnar import Columnar
from loaders.formats.json_lines import holding_samples
from loaders.formats.line_rows import LineFormat
from loaders.formats.lines import Lines, split_lines
from loaders.formats.options import FileOptions, TextOptions
from loaders.formats.samples import Samples
from loaders.formats.turn_rows import table_of
from loaders.formats.xml_rows import XmlRows
from loaders.io.access import file_in, folder_of
from loaders.io.listing import Listing
from loaders.io.text import text_chunks
from loaders.kinds.plain import from_plain, to_plain
from loaders.kinds.spec import Spec

_MOST_FAULTY = 5


@holding_samples()
def resolve(path: Path, kind: str | None = None, *, aside: Collection[Path] = (), **options: Any) -> Resolved:
    """The spec follows the first answer of each question. A question that has no likeliest answer is raised.

    The files and folders in `aside`, such as a tokenizer's, are no data.
    """

    faults: dict[frozenset[tuple[str, str]], DataError] = {}

    def refuse_dead_end(question: Question) -> None:
        """Where every offer leads to a fault in the data, that fault is the thing to tell."""
        if faults and all(frozenset(offer.items()) in faults for offer in question.offers):
            raise next(iter(faults.values())) from None

    def follow(answer: Mapping[str, str]) -> Outcome | None:
        given = {"kind": kind, **options, **answer}
        try:
            spec, questions = _past_faulty_files(path, given.pop("kind"), aside, given)
        except ValueError as error:
            if (outcome := outcome_of(error)) is None and isinstance(error, DataError):
                faults[frozenset(answer.items())] = error
            return outcome
        return Outcome(spec, questions[0] if questions else later_question(spec))

    try:
        spec, questions = _past_faulty_files(path, kind, aside, options)
    except DataError as error:
        if error.question is None:
            raise
        own = error.choices if error.choices != error.question.choices else None
        question = with_readings(error.question, follow, is_first_sure=False)
        refuse_dead_end(question)
        raise question.error(own) from None
    if questions:
        questions[0] = with_readings(questions[0], follow, is_first_sure=True)
    return spec, questions


def _past_faulty_files(
    path: Path, kind: str | None, aside: Collection[Path], options: Mapping[str, Any]
) -> Resolved:
    """A file that cannot be read does not block the corpus beside it, unless it is one of its splits."""
    faulty: list[Path] = []
    errors: list[DataError] = []
    while len(faulty) <= _MOST_FAULTY:
        try:
            return _resolve(path, kind, aside, options, faulty, errors)
        except DataError as error:
            if error.question:
                raise
            errors.append(error)
            file = file_in(path, error.file or ".")
            is_chosen = options.get("files") or not path.is_dir() or named_split(error.file or "")
            if is_chosen or error.choices or file in faulty or not file.is_file():
                break
            faulty.append(file)
    raise errors[0]


def _resolve(
    path: Path,
    kind: str | None,
    aside: Collection[Path],
    options: Mapping[str, Any],
    faulty: Collection[Path],
    errors: Sequence[DataError],
) -> Resolved:
    """The `faulty` files are left over, for the reasons in `errors`."""
    root = folder_of(path)
    with sampling(root, convert(options.get("sheet"), hints(TextOptions)["sheet"])):
        listing = Listing(path, convert(options.get("files"), hints(FileOptions)["files"]), aside)
        listing = listing.without(faulty)
        (found, settings, layout, named), place = _detect_here_or_below(listing, kind, options)
        rows = getattr(settings, "rows", None)
        try:
            spec, of_columns = DETECTORS[found.name].specify(layout, place, settings, named)
        except DataError:
            if rows:
                # The columns that are missed may be those of the items.
                require_item_rows([*(layout.formats.values() or open_tables(layout.files, settings))], rows)
            bare = {
                split: tuple(layout.formats.get(f) or Lines(sampled(f)) for f in files)
                for split, files in layout.splits.items()
            }
            _, of_files = account_for_files(
                with_every_file(Spec(found.name, settings, bare)), layout, listing
            )
            # The file at fault may not be one that is wanted.
            if not (earlier := [*of_files, *layout.questions]) or earlier[0].code != "choose-files":
                raise
            raise earlier[0].error() from None
        require_item_rows(spec.formats, rows)
        spec = with_every_file(spec)
        spec, of_files = account_for_files(replace(spec, notes=(*layout.notes, *spec.notes)), layout, listing)
        if errors:
            of_files = [replace(each, text=f"{errors[0]} {each.text}") for each in of_files]
        spec, of_sheets = account_for_sheets(spec, root)
        notes = (*spec.notes, *shape_notes(spec.formats), *line_notes(spec.formats))
        spec = _with_binary_columns(replace(spec, notes=notes))
        of_elements = ask_about_elements(spec.formats)
        if not (of_rows := ask_about_lists(spec)):
            spec, of_rows = with_split_column(spec, root)
        # So that what is read is just what a recipe would store.
        spec = from_plain(to_plain(spec), found.name, settings, root)
    questions = [*of_files, *of_sheets, *of_elements, *layout.questions, *of_columns, *of_rows]
    first = next(map(table_of, spec.formats), None)
    if (
        questions
        and not of_files
        and isinstance(first, LineFormat)
        and not isinstance(first, Samples | XmlRows)
    ):
        # In the wrong encoding, any text looks odd. That is raised in place of what follows from it.
        for chunk in islice(text_chunks(first.file, first.encoding, size=1 << 16), 1):
            split_lines(chunk)
    return spec, questions


def _detect_here_or_below(
    listing: Listing, kind: str | None, given: Mapping[str, Any]
) -> tuple[Match, Listing]:
    """A repository keeps its data some folders down. If it has just one corpus, that is the one."""
    try:
        return detect(listing, kind, given), listing
    except DataError as error:
        is_absent = error.code in ("no-corpus", "raw-audio", "unsupported-format", "not-found")
        if not is_absent or listing.patterns or not (below := corpora_in(listing.folders(), listing)):
            raise
        are_splits = kind and len(below) > 1 and all(named_split(folder.name) for folder in below)
        if are_splits or any(named_split(file.name) for file in listing.files()):
            raise
    if len(below) > 1:
        raise choose_corpus(listing, below)
    return detect(place := listing.inside(below[0]), kind, given), place


def _with_binary_columns(spec: Spec) -> Spec:
    """They are in no sample, since they may be huge."""
    first = next(iter(spec.formats), None)
    binary = first.binary_columns() if isinstance(first, Columnar) else []
    return replace(
        spec, columns={**spec.columns, **{name: spec.columns.get(name, "meta") for name in binary}}
    )
