"""What a review says of raw files, as lines to leave out and lines to replace.

A decision names its row as `load` read it. So the files are opened in each way that a reviewer may have
opened them, until every decision has its place. Files without a decision are not opened at all.
"""

from __future__ import annotations

import glob
import os
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from loaders.core import DataError, Dataset, Finding
from loaders.core.decisions import DONE, Decision
from loaders.core.finding import Texts, raise_first_error
from loaders.core.phrases import warn
from loaders.core.spelling import count_of, quote, visible
from loaders.formats.joined import Joined
from loaders.formats.line_rows import LineFormat
from loaders.formats.lines import Lines
from loaders.formats.parallel import Parallel
from loaders.formats.rows import Format
from loaders.io.access import file_in, folder_of, restrict_to
from loaders.io.addresses import normal_path
from loaders.io.listing import Listing
from loaders.io.rewriting import Splice
from loaders.io.tasks import Runner
from loaders.kinds.source import source_of
from loaders.kinds.source_rows import SourceRows
from loaders.loading import locate
from loaders.prepare.raw import RawFile
from loaders.review.apply import ruled_places, with_exclusions
from loaders.review.places import ReviewFile, find_reviews
from loaders.review.placing import corrections_of, with_decisions
from loaders.review.rejected import open_lapses
from loaders.review.replaced import UNCORRECTED
from loaders.review.stale import stale_findings

#: A review file, True for the source's own, or False for none.
Review = str | os.PathLike[str] | bool
#: The path, the kind and the options of a `load`.
_Opening = tuple[Path, str | None, dict[str, Any]]
_Edits = dict[Path, dict[int, str | None]]

_LISTED = 5


@dataclass
class Reviews:
    """The reviews that one preparation obeys, and what has become of their decisions."""

    review: Review
    encoding: str | None
    runner: Runner
    within: Path | None = None
    _files: dict[Path, None] = field(default_factory=dict)
    _placed: dict[object, str] = field(default_factory=dict)
    _lost: dict[object, Decision] = field(default_factory=dict)
    #: Of those, the errors that nobody has settled.
    _errors: dict[object, Finding] = field(default_factory=dict)
    #: The rows that still hold a text which a correction removes.
    _copies: list[Finding] = field(default_factory=list)
    _remarks: dict[str, None] = field(default_factory=dict)

    def texts(self, path: Path, files: Sequence[Path]) -> list[RawFile]:
        """Some `files` of the folder at `path`, or that one file."""
        chosen = {"files": [glob.escape(file.name) for file in files]} if path.is_dir() else {}
        after_ids = {**chosen, "header": False, "columns": "2"}
        return self._edited(files, [(path, None, chosen), (path, "lm", chosen), (path, "table", after_ids)])

    def pair(self, source: Path, target: Path) -> tuple[RawFile, RawFile]:
        """A pair may have been reviewed in either direction, or one side at a time."""
        ways = ((source, target), (target, source))
        pairs: list[_Opening] = [
            (a, "translation", {"source": [str(a)], "target": [str(b)]}) for a, b in ways
        ]
        first, second = self._edited((source, target), [*pairs, (source, "lm", {}), (target, "lm", {})])
        return first, second

    def close(self) -> list[str]:
        """Notes for the account. What could not be obeyed is a `UserWarning` too."""
        lost = [decision for key, decision in self._lost.items() if key not in self._placed]
        problems = [
            f"The review {d.action}s {quote(d.text)}, once at {d.file}:{d.line}, but that row was not found. "
            f"Nothing was {DONE[d.action]} for it."
            for d in lost[:_LISTED]
        ]
        if len(lost) > _LISTED:
            problems.append(f"The same goes for {count_of(len(lost) - _LISTED, 'more decision')}.")
        problems += list(self._remarks)[:_LISTED]
        if problems:
            warn(visible(" ".join(problems)), stacklevel=3)
        excluded = count_of(len(self._placed) - self.corrected, "row")
        obeyed = f"The review in {' and '.join(map(str, self._files))} excludes {excluded}"
        return [f"{obeyed} and corrects {self.corrected:,}."] * bool(self._placed) + problems

    @property
    def corrected(self) -> int:
        return sum(action == "correct" for action in self._placed.values())

    def _edited(self, files: Sequence[Path], openings: Sequence[_Opening]) -> list[RawFile]:
        edits: _Edits = defaultdict(dict)
        # `load` takes ".." out of a path, but follows no link.
        plain = [normal_path(file) for file in files]
        failure, heard, folders = None, set[object](), set[Path]()
        for given, kind, options in openings:
            path = normal_path(given)
            if folder_of(path) in folders and heard <= set(self._placed):
                continue
            with restrict_to(self.within):
                found = find_reviews(path, self.review, plain, Listing(path).folders())
                reviews = [review for review in found if _speaks_of(review, plain)]
            try:
                heard |= self._obey(self._open(path, kind, options, reviews), edits) if reviews else set()
                folders.add(folder_of(path))
            except ValueError as error:
                failure = failure or error
        if failure and not heard:
            self._remarks[f"The review was not obeyed, since its rows cannot be read: {failure}"] = None
        for key in heard - set(self._placed):
            if lapse := self._errors.get(key):
                raise DataError(lapse.message, lapse.file, lapse.line, lapse.code)
        raise_first_error(self._copies, " Correct or exclude that row too, or accept this finding.")
        return [RawFile(file, edits.get(name, {})) for file, name in zip(files, plain, strict=True)]

    def _open(self, path: Path, kind: str | None, options: Any, reviews: Sequence[ReviewFile]) -> Dataset:
        found = locate(path, kind, review=False, within=self.within, encoding=self.encoding, **options)
        # Only its rows are wanted here, to place the decisions.
        dataset = replace(found, questions=()).load("skip", False, self.runner)
        return with_decisions(dataset, reviews, not isinstance(self.review, bool), self.runner)

    def _obey(self, dataset: Dataset, edits: _Edits) -> set[object]:
        """Add to `edits`, and return the decisions that speak of this dataset."""
        made = [(_key(d), d, at) for d, at in dataset.decisions if d.action != "accept"]
        rows = defaultdict[str, dict[int, Texts | None]](dict)
        corrections = corrections_of(dataset)
        obeying = with_exclusions(replace(dataset, corrections=corrections), self.runner)
        for (name, line), texts in corrections.items():
            rows[name][line] = texts
        # An exclusion outranks a correction of the same row.
        ruled = dict(ruled_places(obeying))
        for name, line in (*(at for _, d, at in made if at and not d.changes), *ruled):
            rows[name][line] = None
        source = SourceRows(source_of(dataset))
        with source.source.formats() as formats:
            writers = {
                n: source.writer(formats[n], {c for t in own.values() for c in t or ()})
                for n, own in rows.items()
            }
            splices = [each for name, own in rows.items() for each in _splices(writers[name], own)]
        for file, (first, length, text) in splices:
            # Here a line is a row, so a cell of several lines becomes one line, and the others stay blank.
            rest = dict.fromkeys(range(first + 1, first + length), text and "")
            edits[file].update(rest | {first: text and text.replace("\n", " ")})
        self._placed |= {key: d.action for key, d, place in made if place}
        self._placed |= {(dataset.root / name, line): "exclude" for name, line in ruled}
        self._lost |= {key: d for key, d, place in made if not place}
        errors = dict.fromkeys(finding for finding in open_lapses(obeying) if finding.severity == "error")
        self._copies += (finding for finding in errors if finding.code == UNCORRECTED)
        self._errors |= {
            _key(d): error for error, own in stale_findings(obeying) if error in errors for d in own
        }
        self._files |= dict.fromkeys(each.path for each in dataset.reviews)
        return {key for key, _, _ in made}


def _key(d: Decision) -> object:
    """The same from whichever folder its file is named."""
    return d.action, d.line, d.row


def _speaks_of(review: ReviewFile, files: Sequence[Path]) -> bool:
    """A file that it names and that is gone may have become one of these."""
    named = (file_in(review.root, name) for name in {d.file for d in review.read() if d.action != "accept"})
    excludes = any(rule.action == "exclude" for rule in review.rules())
    return excludes or any(normal_path(file) in files or not file.exists() for file in named)


def _splices(form: Format, rows: Mapping[int, Texts | None]) -> Iterator[tuple[Path, Splice]]:
    if isinstance(form, Parallel):
        for side, file in (("source", form.file), ("target", form.target)):
            own = {n: t and {"text": t[side]} for n, t in rows.items() if t is None or side in t}
            yield from _splices(Lines(file, form.encoding), own)
    elif isinstance(form, Joined):
        yield from _splices(form.main, rows)
    elif isinstance(form, LineFormat):
        path = normal_path(form.file.path)
        for chunk, own in form.chunks_with(rows):
            yield from ((path, splice) for splice in form.splices(chunk, own))
    else:
        raise ValueError(f"The rows of {visible(form.file.name)} are no lines of text.")
