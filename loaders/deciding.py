"""`decide`: the one way from findings or places to saved decisions, for the app, the command and Python."""

from __future__ import annotations

import os
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Literal

from loaders.checks.codes import MEANINGS
from loaders.checks.remedies import REMEDIES
from loaders.checks.run import check
from loaders.core import DataError, Dataset, Finding
from loaders.core.decisions import ACTIONS, DONE, Action, Decision, RowId
from loaders.core.finding import WHOLE_ROW, Place, Remedy, Texts
from loaders.core.spelling import count_of, listed, quote
from loaders.io.tasks import collector_paused
from loaders.kinds.correcting import column_names, merged, refuse_unwritable, row_texts
from loaders.kinds.registry import KINDS
from loaders.review import editing
from loaders.review.apply import accepts
from loaders.review.matching import Matcher
from loaders.review.rejected import REJECTED, undecided_rows

#: What excluding a leak removes: the copies in the earlier split, such as train, or the row itself.
Side = Literal["earlier", "later"]
Verb = Action | Literal["undo"]
LEAKS = ("split-overlap", "near-overlap", "speaker-overlap")


def decide(
    dataset: Dataset,
    action: Verb,
    what: str | Finding | Iterable[Finding | Place],
    note: str = "",
    text: Texts | None = None,
    *,
    leaks: Side = "earlier",
    within: str | os.PathLike[str] | None = None,
) -> int:
    """Save decisions in the dataset's review, and return how many. `load` again to see them obeyed.

    `what` is a code, for all its open findings; or findings; or places, each a file and a line;
    or "rejected", for all rows that cannot be read and are undecided.
    "correct" applies what each finding has `suggested`, or else gives the rows `text`, by column.
    Excluding a leak removes its copies from the earlier split, unless `leaks` is "later".
    "undo" takes back the decisions of a code, or those on the rows.
    """
    if action not in (*ACTIONS, "undo") or leaks not in ("earlier", "later"):
        raise ValueError(f"action must be one of {listed([*ACTIONS, 'undo'])}, and leaks earlier or later.")
    if text is not None and action != "correct":
        raise ValueError(f"text is for the action correct, not for {action}.")
    if what == REJECTED:
        what = list(Matcher(dataset).rejected) if action == "undo" else undecided_rows(dataset)
    if isinstance(what, str) and what not in MEANINGS:
        raise ValueError(f"There is no finding code {what!r}. The codes are: {', '.join(sorted(MEANINGS))}.")
    matcher, limit, note = Matcher(dataset), None if within is None else Path(within), note.strip()
    if action == "undo" and isinstance(what, str):
        return editing.undo(dataset, (d for d, _ in dataset.decisions if what in d.code.split()), limit)
    findings = _findings(dataset, matcher, what)
    if action == "undo":
        return editing.undo(dataset, _decisions_on(dataset, matcher, findings), limit)
    if action == "correct":
        return _correct(dataset, matcher, findings, note, text, limit)
    if action == "exclude":
        codes = rows_to_exclude(matcher, findings, leaks)
        return editing.record(
            dataset, _named(matcher, action, list(codes), list(codes.values()), note), limit
        )
    if not all(finding.code for finding in findings):
        raise ValueError("Only findings can be accepted, not places. Give a code, or findings from check.")
    return editing.record(dataset, _acceptances(matcher, findings, note), limit)


def done_sentence(action: Verb, count: int) -> str:
    if action == "undo":
        return f"Undid {count_of(count, 'decision')}"
    return f"{DONE[action].capitalize()} {count_of(count, 'finding' if action == 'accept' else 'row')}"


@collector_paused()
def rows_to_exclude(
    matcher: Matcher, findings: Iterable[Finding], leaks: Side = "earlier"
) -> dict[Place, str]:
    """Each with the code that leads to it. A finding about no row gives none."""
    codes: dict[Place, str] = {}
    seen = set()
    for finding in findings:
        if not (leaks == "earlier" and finding.code in LEAKS and finding.twins):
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
    dataset: Dataset, matcher: Matcher, what: str | Finding | Iterable[Finding | Place]
) -> list[Finding]:
    if isinstance(what, str):
        return [finding for finding in check(dataset).findings if finding.code == what]
    given = [what] if isinstance(what, Finding) else list(what)
    if given and isinstance(given[0], str):
        raise ValueError('Give places in a list, as in [("train.tsv", 12)].')
    findings = [
        f if isinstance(f, Finding) else Finding("", "warning", "", None, f[0], int(f[1])) for f in given
    ]
    places = [matcher.place(finding) for finding in findings if not finding.code]
    for place, is_row in zip(places, matcher.are_rows(places), strict=True):
        if not is_row:
            raise DataError(
                f"There is no row here. The files are {listed(list(matcher.files))}.", *place, "not-found"
            )
    return findings


@collector_paused()
def _named(
    matcher: Matcher, action: Action, places: list[Place], codes: list[str], note: str
) -> list[Decision]:
    partners = {file: matcher.partner(file) for file in {file for file, _ in places}}
    return [
        Decision(action, file, line, row, text, code, note, partners[file])
        for (file, line), (row, text), code in zip(places, matcher.identify(places), codes, strict=True)
    ]


def _acceptances(matcher: Matcher, findings: Sequence[Finding], note: str) -> list[Decision]:
    """A finding about no row is known by its own words."""
    are_rows = matcher.are_rows(list(map(matcher.place, findings)))
    on_rows, others = (
        [f for f, is_row in zip(findings, are_rows, strict=True) if is_row is wanted]
        for wanted in (True, False)
    )
    named = _named(matcher, "accept", list(map(matcher.place, on_rows)), [f.code for f in on_rows], note)
    return [
        *(
            d._replace(position=f.position, pattern=f.pattern or "")
            for d, f in zip(named, on_rows, strict=True)
        ),
        *(
            Decision(
                "accept",
                *matcher.place(f),
                RowId(0, 1, 1, 1, matcher.content(f), 1, 1, 0),
                f.message[:80],
                f.code,
                note,
            )
            for f in others
        ),
    ]


def _decisions_on(dataset: Dataset, matcher: Matcher, findings: Sequence[Finding]) -> Iterable[Decision]:
    """A place means all on its row. A finding leaves the acceptances of the row's other findings."""
    at = defaultdict[Place, list[Finding]](list)
    for finding in findings:
        at[matcher.place(finding)].append(finding)
    for d, found in dataset.decisions:
        for f in at.get(place := found or (d.file, d.line), ()):
            if (
                not f.code
                or d.action != "accept"
                or (d.code == f.code and accepts(d, f, place in dataset.corrections))
            ):
                yield d


def _correct(
    dataset: Dataset,
    matcher: Matcher,
    findings: Sequence[Finding],
    note: str,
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
        if (text is not None or remedy_for(dataset, finding)) and matcher.can_exclude(finding):
            by_row[matcher.place(finding)].append(finding)
    present = row_texts(dataset, list(by_row))
    original = present if dataset.uncorrected is None else row_texts(dataset.uncorrected, list(by_row))
    corrections: dict[Place, Texts] = {}
    if textless := set(by_row) - set(present):
        raise DataError("This row holds no text that can be corrected.", *min(textless), "unwritable")
    for place, own in by_row.items():
        texts = {**present[place], **(text or {})}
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
    for place, changes in corrections.items():
        if blank := [column for column in text or () if column in changes and not changes[column].strip()]:
            what = "the row" if blank[0] == WHOLE_ROW else quote(blank[0])
            cause = f"A correction cannot leave {what} blank. Give it a text, or exclude the row."
            raise DataError(cause, *place, "unwritable")
    # A row that is given its own text back needs no correction any more.
    restored = {place for place, changes in corrections.items() if not changes}
    places = [place for place in corrections if place not in restored]
    refuse_unwritable(dataset.uncorrected or dataset, {place: corrections[place] for place in places})
    named = _named(matcher, "correct", places, [by_row[place][0].code for place in places], note)
    columns = column_names(dataset, {file for file, _ in places})
    earlier = {place: d for d, place in dataset.decisions if d.action == "correct"}

    def stored(d: Decision) -> Decision:
        """By the file's own names for the columns, and with what was corrected in those that are not read."""
        old, own = earlier.get((d.file, d.line)), columns.get(d.file, {})
        changes = {
            c: t for c, t in (old.changes if old and own else ()) if c not in (WHOLE_ROW, *own.values())
        }
        changes |= {own.get(key, key): new for key, new in corrections[d.file, d.line].items()}
        codes = dict.fromkeys(f"{old.code if old else ''} {d.code}".split())
        return d._replace(changes=tuple(sorted(changes.items())), code=" ".join(codes))

    editing.record(dataset, list(map(stored, named)), within)
    if restored:
        editing.undo(
            dataset,
            (d for d, place in dataset.decisions if d.action == "correct" and place in restored),
            within,
        )
    return len(corrections)
