"""`export`: the reviewed data in its source's format and names, all or nothing."""

from __future__ import annotations

import os
import re
import shutil
from collections import defaultdict
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from loaders.core import DataError, Dataset
from loaders.core.phrases import warn
from loaders.core.spelling import listed, visible
from loaders.export.accepted import acceptances_for_copy
from loaders.export.cards import CARD, without_sizes
from loaders.export.changes import (
    CHANGELOG,
    Change,
    RowCounts,
    changelog_bytes,
    changes_of,
    is_changelog,
    row_counts,
)
from loaders.export.comparing import differences
from loaders.export.sides import keyed_edits, paired_edits
from loaders.formats.joined import SideFile
from loaders.formats.rows import Edits, Format
from loaders.formats.tfrecord import Records
from loaders.io.access import allowed, file_in, option_place, without_compression, workbook_parts
from loaders.io.addresses import local_path
from loaders.io.atomic import write_atomic
from loaders.io.files import File, file_name
from loaders.io.listing import Listing
from loaders.io.output import Output, open_output
from loaders.io.permissions import Readers
from loaders.io.stores import store_faults_as_errors
from loaders.io.switch import STAGING
from loaders.io.tasks import Progress, Runner
from loaders.kinds.registry import KINDS
from loaders.kinds.source import Source, source_of
from loaders.kinds.source_rows import SourceRows, by_file
from loaders.review.answers import answer_path, stored_answers
from loaders.review.places import NAME
from loaders.review.rejected import open_lapses
from loaders.review.storage import Answer, Contents, review_text

#: Never read as rows, but needed by whoever gets the data, or by the tool that wrote it.
_COMPANIONS = re.compile(
    r"(dataset_dict|dataset_info|state)\.json|dict\..*|(readme|licen[cs]e|copying|notice)\b.*", re.IGNORECASE
)


@dataclass(frozen=True)
class Exported:
    """What `export` wrote. `files` are relative to `folder`."""

    folder: Path
    files: tuple[str, ...]
    #: The list of changes. It holds the old texts, and so lies beside the folder.
    changelog: Path
    rows: RowCounts
    #: The files beside the corpus that were not copied.
    left_behind: tuple[str, ...]
    #: Where the copy may not be what was reviewed, in sentences.
    warnings: tuple[str, ...]


def export(
    dataset: Dataset,
    out: str | os.PathLike[str],
    *,
    workers: int | None = None,
    scheduler: Any = None,
    progress: Progress | None = None,
) -> Exported:
    """Write the dataset's files into the new or empty folder `out`, as its review has them.

    Excluded rows are removed and corrections are made. `<out>.changelog.csv`, beside the folder, lists each.
    Rejected rows that nobody has decided on raise `DataError`. The copy is then opened, and any way in which
    it reads differently gives a `UserWarning`.
    """
    result = write_copy(dataset, out, Runner(workers, scheduler, progress))
    for message in result.warnings:
        warn(visible(message), stacklevel=2)
    return result


@store_faults_as_errors()
def write_copy(dataset: Dataset, out: str | os.PathLike[str], runner: Runner) -> Exported:
    source, folder, changes = source_of(dataset), local_path(out).expanduser().resolve(), changes_of(dataset)
    changelog = folder.parent / f"{folder.name}{CHANGELOG}"
    _refuse_folder(folder, changelog, dataset)
    with open_output(folder, "export", pattern="[^.].*", sources=source.paths) as output:
        copy = _Copy(dataset, source, output, by_file(changes))
        with source.formats() as formats:
            copy.write_rows(formats, runner)
            copy.carry_others()
            source.require_unchanged()
            unread = tuple(
                file_name(source.root, f) for f in Listing(dataset.path).everything() if f not in copy.written
            )
        answers = [
            Answer(answer_path(dataset.path), own) for own in stored_answers(dataset.path, dataset.reviews)
        ]
        if (accepted := acceptances_for_copy(dataset)) or answers:
            output.append(NAME, review_text(Contents(accepted, answers)).encode())
        inner = [each for file in copy.written for each in file.parents if each.is_relative_to(source.root)]
        folders = dict.fromkeys([source.root, *inner])
        Readers.of(folders).restrict(folder)
        write_atomic(changelog, changelog_bytes(dataset), Readers.of([*folders, *source.paths]))
        files = output.names
    found = lapsed_decisions(dataset)
    # Nothing is guessed about records, and their frames would take as much room again.
    if not all(isinstance(form, Records) for form in formats.values()):
        opened = folder / file_name(source.root, dataset.path) if dataset.path != dataset.root else folder
        if workbook_parts(opened.name):
            opened = folder if len(formats) > 1 else folder / copy.written[dataset.path]
        options = {name: value for name, value in copy.options().items() if name != "sheet"}
        if audio := copy.kind.audio_root(dataset, source.spec):
            options["audio_root"] = str(audio)
            found.append(f"The audio was not copied. Open the copy with audio_root={audio}")
        found += differences(dataset, opened, options, runner)
    return Exported(folder, files, changelog, row_counts(dataset, changes), unread, (*copy.warnings, *found))


def lapsed_decisions(dataset: Dataset) -> list[str]:
    """The warnings of decisions whose rows are gone. They quote that row."""
    return list(map(str, open_lapses(dataset)))


def _refuse_folder(folder: Path, changelog: Path, dataset: Dataset) -> None:
    # Beside a single file there is room. Inside a folder, the copy could be taken for more of its data.
    if folder.is_relative_to(dataset.path.resolve()):
        cause = "A copy is never written over or inside its source. Choose a folder outside it."
        raise DataError(cause, str(folder), code="output-in-the-way")
    if folder.is_dir() and (names := sorted(each.name for each in folder.iterdir() if each.name != STAGING)):
        cause = f"This folder holds {listed(names, 3)}. Choose a new or an empty one."
        raise DataError(cause, str(folder), code="output-in-the-way")
    if os.path.lexists(changelog) and not is_changelog(changelog):
        cause = "The list of changes would replace this. Move it away, or choose another name for the copy."
        raise DataError(cause, str(changelog), code="output-in-the-way")


class _Copy:
    """The files of one copy, while they are being written."""

    def __init__(
        self, dataset: Dataset, source: Source, output: Output, changes: Mapping[str, Mapping[int, Change]]
    ) -> None:
        self.dataset, self.source, self.output, self.changes = dataset, source, output, changes
        self.kind = KINDS[dataset.kind]
        #: Each source file's name in the copy.
        self.written: dict[Path, str] = {}
        #: Side files that would bring back text which the review took out.
        self.withheld: set[Path] = set()
        self.warnings: list[str] = []
        given = filter(None, map(dataset.options.get, self.kind.path_options))
        values = (each for value in given for each in (value if isinstance(value, tuple) else [value]))
        #: The files and folders that options name, by the option's text. Others name columns.
        self.named: dict[str, Path] = {}
        for value in values:
            with suppress(OSError):
                self.named |= {value: place} if (place := option_place(dataset.path, value)).exists() else {}

    def target(self, file: File) -> Path:
        if not workbook_parts(file.name):
            return self._target(file.path)
        name = without_compression(file.name)
        self.warnings.append(
            f"{file.name} was copied as {name}: CSV, without formats, formulas or other sheets."
        )
        return self._target(file.path, name)

    def _target(self, file: Path, name: str | None = None) -> Path:
        """A file that was found above the opened folder, as a knowledge base may be, moves down into it."""
        self.written[file] = re.sub(r"^(\.\./)+", "", name or file_name(self.source.root, file))
        return self.output.path(file_in(Path(), self.written[file]).as_posix(), file)

    def write_rows(self, formats: Mapping[str, Format], runner: Runner) -> None:
        # Imported here, so that a job which only trains never runs any detection.
        from loaders.detect.side_files import side_files

        sides = defaultdict[Path, list[tuple[SideFile, Format, Edits]]](list)
        kept = set[Path]()
        for at, (file, form) in enumerate(formats.items()):
            runner.report(f"Writing {file}", at, len(formats))
            edits = {number: change.texts for number, change in self.changes.get(file, {}).items()}
            # A workbook may hold old texts where no row is read from, so it is never copied as it is.
            if edits or workbook_parts(file):
                names = {name for texts in edits.values() for name in texts or ()}
                SourceRows(self.source).writer(form, names).copy(edits, self.target)
            kept.update(each.path for each in form.kept_files(edits))
            for side in side_files(form, self.source.spec):
                sides[side.form.file.path].append((side, form, edits))
        self.withheld |= {each.path for form in formats.values() for each in form.files} - kept
        for path, served in sides.items():
            side, form, own = served[0]
            if side.by is None:
                kept_in_step = paired_edits(side, self.dataset, form.file.name, own)
                if why := _out_of_step(side, own, kept_in_step):
                    self.withheld.add(path)
                    self.warnings.append(
                        f"{file_name(self.source.root, path)} was not copied, since it {why}. Make it again."
                    )
                    continue
            else:
                kept_in_step = keyed_edits(side, [each[1:] for each in served])
            if kept_in_step:
                side.form.copy(kept_in_step, self.target)
            else:
                self._carry(path)
        removed = {(f, n) for f, own in self.changes.items() for n, c in own.items() if c.texts is None}
        self.kind.copy_audio(self.source.spec, removed, self.target)
        runner.report("Writing", len(formats), len(formats))

    def carry_others(self) -> None:
        """Files that have not changed. One that an option names outside the folder stays where it is."""
        source, root = self.source, self.source.root
        tokenizers = [f for each in source.tokenizers.values() for f in each.files if f.is_relative_to(root)]
        rows = {file.path for form in source.spec.formats for file in form.files}
        outside = {f for f in source.paths if f not in rows and not f.is_relative_to(root)}
        stay = {f for f in outside if any(map(f.is_relative_to, self.named.values()))}
        files = [file for file in (*source.paths, *tokenizers) if file not in stay]
        folders = {root, *(file.parent for file in files if file.is_relative_to(root))}
        beside = (
            (file for folder in folders for file in folder.iterdir()) if self.dataset.path == root else ()
        )
        companions = [f for f in beside if _COMPANIONS.fullmatch(f.name) and f.is_file()]
        for file in (*files, *filter(_may_read, companions)):
            if file == root / CARD and file not in (*files, *self.written) and self.changes:
                self._target(file).write_bytes(without_sizes(allowed(file).read_bytes()))
            self._carry(file)

    def options(self) -> dict[str, Any]:
        """The dataset's, with those that name a file leading to its copy, if it has one."""
        inside = (file.parent for file in self.written if file.is_relative_to(self.source.root))
        names = {folder: file_name(self.source.root, folder) for folder in inside} | self.written

        def moved(value: Any) -> Any:
            if isinstance(value, tuple):
                return tuple(map(moved, value))
            if (place := self.named.get(value)) is None:
                return value
            return str(file_in(self.output.folder, names[place]) if place in names else place)

        return {n: moved(v) if n in self.kind.path_options else v for n, v in self.dataset.options.items()}

    def _carry(self, file: Path) -> None:
        if file not in self.written and file not in self.withheld:
            with allowed(file).open("rb") as old, self._target(file).open("xb") as new:
                shutil.copyfileobj(old, new)


def _may_read(file: Path) -> bool:
    """A link may lead out of the folder that reading is confined to."""
    try:
        return bool(allowed(file))
    except DataError:
        return False


def _out_of_step(side: SideFile, main: Edits, own: Edits | None) -> str | None:
    if own is None and None in main.values():
        return "has not one line for each row, and would keep those of the removed rows"
    if side.blanks and any("text" in texts for texts in main.values() if texts):
        return "spells the transcripts as they were before their correction"
    return None
