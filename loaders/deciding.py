"""`decide`: the one way from findings or places to saved decisions, for the app, the command and Python."""

from __future__ import annotations

import os
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Literal

from loaders.checks.benchmarks import PathLike, full_paths
from loaders.checks.codes import MEANINGS
from loaders.checks.contamination import open_benchmark
from loaders.checks.remedies import REMEDIES
from loaders.checks.run import check
from loaders.checks.similar import ACROSS, SIMILAR
from loaders.core import DataError, Dataset, Finding
from loaders.core.decisions import ACTIONS, DONE, Action, Decision, Placed, RowName
from loaders.core.finding import WHOLE_ROW, Place, Remedy, Texts
from loaders.core.spelling import count_of, listed, quote
from loaders.io.addresses import as_path
from loaders.io.stores import store_faults_as_errors
from loaders.io.tasks import Runner, collector_paused
from loaders.kinds.correcting import for_file, for_reader, merged, refuse_unwritable
from loaders.kinds.registry import KINDS
from loaders.kinds.source import source_of
from loaders.kinds.source_rows import source_rows
from loaders.review import editing
from loaders.review.apply import accepts
from loaders.review.rejected import REJECTED, undecided_rows
from loaders.review.rows import PREVIEW, RowIndex
from loaders.review.stale import STALE, stale_findings

#: What excluding a leak removes: the copies in the earlier split, such as train, or the row itself.
Side = Literal["earlier", "later"]
Verb = Action | Literal["undo"]
_LEAKS = ("split-overlap", "near-overlap", "speaker-overlap")


@store_faults_as_errors()
def decide(
    dataset: Dataset,
    action: Verb,
    what: str | Finding | Iterable[Finding | Place],
    note: str = "",
    text: Texts | None = None,
    *,
    against: PathLike | Iterable[PathLike] = (),
    leaks: Side = "earlier",
    reviewer: str | None = None,
    within: str | os.PathLike[str] | None = None,
) -> int:
    """Save decisions in the dataset's review, and return how many. `load` again to see them obeyed.

    `what` is a code, for all its open findings; or findings; or places, each a file and a line;
    or "rejected", for all rows that cannot be read and are undecided.
    "correct" applies what each finding has `suggested`, or else gives the rows `text`, by column.
    Excluding a leak removes its copies from the earlier split, unless `leaks` is "later".
    The review remembers the benchmarks in `against`, and `what` may be the findings that they give.
    "undo" takes back the decisions of a code, or those on the rows.
    Each decision records the date, and `reviewer`, which by default is the variable BATCHLENS_REVIEWER.
    """
    if action not in (*ACTIONS, "undo") or leaks not in ("earlier", "later"):
        raise ValueError(f"action must be one of {listed([*ACTIONS, 'undo'])}, and leaks earlier or later.")
    if text is not None and action != "correct":
        raise ValueError(f"text is for the action correct, not for {action}.")
    if what == REJECTED:
        what = list(RowIndex(dataset).rejected) if action == "undo" else undecided_rows(dataset)
    if isinstance(what, str) and what not in (codes := known_codes(dataset)):
        raise ValueError(f"There is no finding code {what!r}. The codes are: {', '.join(sorted(codes))}.")
    index, limit = RowIndex(dataset), None if within is None else as_path(within)
    if against:
        dataset = remember_benchmarks(dataset, full_paths(against), limit)
    if action == "undo":
        return editing.undo(dataset, _to_undo(dataset, index, what), limit)
    findings = _findings(dataset, index, what)
    blank = editing.signed(Decision(action, "", 0, editing.UNNAMED, note=note.strip()), reviewer)
    if action == "correct":
        return _correct(dataset, index, findings, blank, text, limit)
    if action == "exclude":
        rows = rows_to_exclude(index, findings, leaks)
        made = [blank._replace(file=file, line=line, code=code) for (file, line), code in rows.items()]
        return editing.record(dataset, made, limit, _seen_rows(index, findings))
    if not all(finding.code for finding in findings):
        raise ValueError("Only findings can be accepted, not places. Give a code, or findings from check.")
    return editing.record(dataset, _acceptances(index, findings, blank), limit)


def remember_benchmarks(dataset: Dataset, paths: Sequence[Path], within: Path | None = None) -> Dataset:
    """Save them in the review, and give the dataset with them. Raises unless each can be looked for."""
    for path in paths:
        open_benchmark(dataset, path, path.name, Runner())
    editing.change_benchmarks(dataset, [], [path for path in paths if path not in dataset.benchmarks], within)
    return replace(dataset, benchmarks=tuple(dict.fromkeys([*dataset.benchmarks, *paths])))


def is_leak(finding: Finding) -> bool:
    """Whether its twins are in an earlier split."""
    return finding.code in _LEAKS or (finding.code, finding.pattern) == (SIMILAR, ACROSS)


def known_codes(dataset: Dataset) -> set[str]:
    """Ours, those of the review's rules, and those that its decisions were made for."""
    decided = {code for codes in {d.code for d, _ in dataset.decisions} for code in codes.split()}
    return {*MEANINGS, *(rule.code for rule in dataset.rules), *decided}


def done_sentence(action: Verb, count: int) -> str:
    if action == "undo":
        return f"Undid {count_of(count, 'decision')}"
    return f"{DONE[action].capitalize()} {count_of(count, 'finding' if action == 'accept' else 'row')}"


@collector_paused()
def rows_to_exclude(
    matcher: RowIndex, findings: Iterable[Finding], leaks: Side = "earlier"
) -> dict[Place, str]:
    """Each with the code that leads to it. A finding about no row gives none."""
    codes: dict[Place, str] = {}
    seen = set()
    for finding in findings:
        if not (leaks == "earlier" and is_leak(finding) and finding.twins):
            for file, line in finding.covers or [matcher.place(finding)]:
                codes.setdefault((matcher.main_file(file), line), finding.code)
        elif id(finding.twins) not in seen:  # Rows that are alike share them.
            seen.add(id(finding.twins))
            codes |= {(matcher.main_file(file), line): finding.code for file, line in finding.twins}
    return {
        place: code
        for (place, code), is_row in zip(codes.items(), matcher.are_rows(list(codes)), strict=True)
        if is_row
    }


def remedy_for(dataset: Dataset, finding: Finding) -> Remedy | None:
    remedies = {**REMEDIES, **KINDS[dataset.kind].remedies}
    return None if finding.suggested is None else remedies.get(finding.code)


def _findings(
    dataset: Dataset, index: RowIndex, what: str | Finding | Iterable[Finding | Place]
) -> list[Finding]:
    if isinstance(what, str):
        return [finding for finding in check(dataset).findings if finding.code == what]
    findings = _as_findings(what)
    _require_rows(index, [index.place(finding) for finding in findings if not finding.code])
    return findings


def _seen_rows(index: RowIndex, findings: Iterable[Finding]) -> set[Place]:
    """Those that are decided on as themselves, and not for some fault among many others."""
    return {index.place(finding) for finding in findings if finding.code in ("", STALE)}


def _as_findings(what: Finding | Iterable[Finding | Place]) -> list[Finding]:
    """A place is one without a code."""
    given = [what] if isinstance(what, Finding) else list(what)
    if given and isinstance(given[0], str):
        raise ValueError('Give places in a list, as in [("train.tsv", 12)].')
    return [f if isinstance(f, Finding) else Finding("", "warning", "", None, f[0], int(f[1])) for f in given]


def _require_rows(index: RowIndex, places: Sequence[Place]) -> None:
    for place, is_row in zip(places, index.are_rows(places), strict=True):
        if not is_row:
            raise DataError(
                f"There is no row here. The files are {listed(list(index.files))}.", *place, "not-found"
            )


def _acceptances(index: RowIndex, findings: Sequence[Finding], blank: Decision) -> list[Decision]:
    """A finding about no row is known by its own words."""
    places, made = list(map(index.place, findings)), []
    for finding, (file, line), is_row in zip(findings, places, index.are_rows(places), strict=True):
        d = blank._replace(file=file, line=line, code=finding.code)
        if is_row:
            made.append(d._replace(position=finding.position, pattern=finding.pattern or ""))
        else:
            made.append(d._replace(row=RowName(0, 0, index.words(finding)), text=finding.message[:PREVIEW]))
    return made


def _to_undo(
    dataset: Dataset, index: RowIndex, what: str | Finding | Iterable[Finding | Place]
) -> list[Placed]:
    """A place means all on its row; but where a lapsed decision stood, only that.

    A finding leaves the acceptances of the row's other findings.
    """
    lapsed = {(d, None): stale.finding for stale in stale_findings(dataset) for d in stale.decisions}
    if isinstance(what, str):
        return [
            (d, at)
            for d, at in dataset.decisions
            if what in d.code.split() or (what == STALE and (d, at) in lapsed)
        ]
    findings, at = _as_findings(what), defaultdict[Place, list[Finding]](list)
    found: list[Placed] = [each for each, finding in lapsed.items() if finding in findings]
    for finding in findings:
        if finding.code != STALE:
            for file, line in finding.covers or [index.place(finding)]:
                at[index.main_file(file), line].append(finding)
    stood = {old for d, _ in lapsed if (old := (d.file, d.line)) in at and not at[old][0].code}
    gone = {(d.file, d.line) for d, place in dataset.decisions if place is None}
    _require_rows(index, [place for place, own in at.items() if not own[0].code and place not in gone])
    for d, place in dataset.decisions:
        if place not in stood and any(
            not f.code
            or d.action != "accept"
            or (d.code == f.code and accepts(d, f, place in dataset.corrections))
            for f in at.get(place or (d.file, d.line), ())
            if place or not f.code or d.row.words
        ):
            found.append((d, place))
    return found


def _correct(
    dataset: Dataset,
    index: RowIndex,
    findings: Sequence[Finding],
    blank: Decision,
    text: Texts | None,
    within: Path | None,
) -> int:
    if text is not None and not (
        isinstance(text, Mapping) and all(isinstance(each, str) for each in text.values())
    ):
        raise ValueError(
            'text must give a text for each column that changes, as in {"target": "Guten Tag."}.'
        )
    by_row = defaultdict[Place, list[Finding]](list)
    for finding in sorted(findings, key=lambda finding: -(finding.position or 0)):
        if (text is not None or remedy_for(dataset, finding)) and index.can_exclude(finding):
            by_row[index.place(finding)].append(finding)
    formats, named = source_of(dataset).by_name, [*(text or ())]
    present = source_rows(dataset).texts(by_row, named)
    original = source_rows(dataset.uncorrected).texts(by_row, named) if dataset.uncorrected else present
    corrections: dict[Place, Texts] = {}
    if textless := set(by_row) - set(present):
        raise DataError("This row holds no text that can be corrected.", *min(textless), "unwritable")
    for place, own in by_row.items():
        # A column goes by the reader's name for it, or by the file's.
        given = {c: new for c, new in (text or {}).items() if c in present[place]}
        others = for_reader(formats[place[0]], {c: new for c, new in (text or {}).items() if c not in given})
        texts = {**present[place], **others, **given}
        for finding in own if text is None else ():
            if remedy := remedy_for(dataset, finding):
                try:
                    texts |= remedy(texts, finding)
                except ValueError as error:
                    raise DataError(str(error), *place) from error
        if texts != present[place]:
            changed = {column: new for column, new in texts.items() if new != present[place].get(column)}
            together = merged(dataset.corrections.get(place, {}), changed)
            corrections[place] = {
                column: new for column, new in together.items() if new != original.get(place, {}).get(column)
            }
            if empty := [c for c in {**others, **given} if c in corrections[place] and not texts[c].strip()]:
                what = "the row" if empty[0] == WHOLE_ROW else quote(empty[0])
                cause = f"A correction cannot leave {what} blank. Give it a text, or exclude the row."
                raise DataError(cause, *place, "unwritable")
    # A row that is given its own text back needs no correction any more.
    restored = {place for place, changes in corrections.items() if not changes}
    places = [place for place in corrections if place not in restored]
    refuse_unwritable(dataset, {place: corrections[place] for place in places})
    earlier = {place: d.code for d, place in dataset.decisions if d.action == "correct"}
    made = [
        blank._replace(
            file=file,
            line=line,
            code=" ".join(
                dict.fromkeys(f"{earlier.get((file, line), '')} {by_row[file, line][0].code}".split())
            ),
            changes=tuple(sorted(for_file(formats[file], corrections[file, line]).items())),
        )
        for file, line in places
    ]
    editing.record(dataset, made, within, set(by_row) if text else _seen_rows(index, findings))
    if restored:
        editing.undo(
            dataset, ((d, at) for d, at in dataset.decisions if d.changes and at in restored), within
        )
    return len(corrections)
