"""Find each decision's row again, after the files have changed."""

from __future__ import annotations

import posixpath
from bisect import bisect
from collections import defaultdict
from collections.abc import Callable, Sequence

from loaders.core.decisions import Decision
from loaders.core.finding import Place
from loaders.io.access import without_compression
from loaders.review.matching import Matcher, Twins


def locate(matcher: Matcher, decisions: Sequence[Decision]) -> list[Place | None]:
    """Where the row of each decision stands now: None if it is gone, or cannot be told from its twins."""
    files = {d.file: d.file for d in decisions} | successors(matcher, {d.file for d in decisions if d.line})
    by_source, none = matcher.twins((d.row.source for d in decisions), "source"), dict[str, list[int]]()
    places: list[Place | None] = [None] * len(decisions)
    recounted, edited = defaultdict[tuple[object, ...], list[int]](list), []
    for at, d in enumerate(decisions):
        lines = by_source.get(d.row.source, none).get(file := files[d.file])
        if not lines:
            edited.append(at)
        elif 1 <= d.row.source_copy <= d.row.source_copies == len(lines):
            places[at] = file, lines[d.row.source_copy - 1]
        else:
            recounted[file, d.row.source, *_topic(d)].append(at)
    for group in recounted.values():
        own = [decisions[at] for at in group]
        file = files[own[0].file]
        for at, line in zip(group, _share_out(own, by_source[own[0].row.source][file]), strict=False):
            places[at] = (file, line) if line else None
    _follow_to_other_files(matcher, decisions, by_source, places)
    # An edit that the model would not see, such as a tone, may be the very thing that a correction was for.
    edited = [at for at in edited if places[at] is None and decisions[at].action != "correct"]
    for at, line in zip(edited, _follow_edits(matcher, [decisions[at] for at in edited], files), strict=True):
        places[at] = (files[decisions[at].file], line) if line else None
    return places


def successors(matcher: Matcher, names: set[str]) -> dict[str, str]:
    """For each file that a review names, the one that now stands for it, under whatever name."""
    plain = {without_compression(name): matcher.main_file(name) for name in matcher.files}
    found = {name: matcher.main_file(name) for name in names}
    gone = sorted(names - set(matcher.files) - {""})
    found |= {name: plain.get(without_compression(name), name) for name in gone}
    gone = [name for name in gone if found[name] not in matcher.files]
    fresh = set(plain.values()) - set(found.values()) if gone else set()
    traits: list[Callable[[str], str]] = [
        _stem,
        lambda name: posixpath.basename(_stem(name)),
        lambda name: "",
    ]
    for trait in traits:
        heirs, claims = defaultdict[object, list[str]](list), defaultdict[object, list[str]](list)
        for group, members in ((heirs, fresh), (claims, gone)):
            for name in members:
                group[matcher.role(name), trait(name)].append(name)
        for value, (name, *rivals) in claims.items():
            if len(heirs[value]) == 1 and not rivals:
                found[name] = heirs[value][0]
                gone.remove(name)
                fresh.remove(found[name])
    return found


def _stem(name: str) -> str:
    return posixpath.splitext(without_compression(name))[0]


def _topic(d: Decision) -> tuple[object, ...]:
    """Two decisions of one topic are never about the same row."""
    return (d.code, d.position) if d.action == "accept" else (d.action,)


def _share_out(decisions: list[Decision], lines: list[int]) -> list[int | None]:
    """Copies have come or gone. As many stay undecided as before. An unmoved one keeps its decision."""
    undecided = max(d.row.source_copies for d in decisions) - len(decisions)
    quota, free = len(lines) - max(undecided, 0), dict.fromkeys(lines)
    chosen: list[int | None] = [None] * len(decisions)
    wishes: tuple[Callable[[Decision], int], ...] = (
        lambda d: d.line,
        lambda d: lines[min(d.row.source_copy, len(lines)) - 1],
        lambda d: next(reversed(free), 0),
    )
    for wish in wishes:
        for at, d in enumerate(decisions):
            if chosen[at] is None and len(lines) - len(free) < quota and (line := wish(d)) in free:
                chosen[at] = line
                del free[line]
    return chosen


def _follow_to_other_files(
    matcher: Matcher, decisions: Sequence[Decision], by_source: Twins, places: list[Place | None]
) -> None:
    """A split may have been sharded anew. If it has lost a copy, that may be the one that was meant."""
    lost = [at for at, d in enumerate(decisions) if places[at] is None and d.row.source in by_source]
    taken = {(_topic(d), place) for d, place in zip(decisions, places, strict=True)} if lost else set()
    for at in lost:
        d = decisions[at]
        copies = in_split(matcher, by_source, d.row.source, d.file)
        free = (place for place in reversed(copies) if (_topic(d), place) not in taken)
        places[at] = next(free, None) if len(copies) >= d.row.split_copies else None
        taken.add((_topic(d), places[at]))


def in_split(matcher: Matcher, by_source: Twins, source: int, file: str) -> list[Place]:
    """The copies of a row in the files of the same split as `file`."""
    homes = (
        home for home in by_source.get(source, {}).items() if matcher.role(home[0]) == matcher.role(file)
    )
    return [(name, line) for name, lines in homes for line in lines]


def _follow_edits(matcher: Matcher, decisions: list[Decision], files: dict[str, str]) -> list[int | None]:
    """By its tokens, or on its old line by its bare text."""
    by_content = matcher.twins((d.row.content for d in decisions), "content")
    neighbours = matcher.twins((d.row.neighbour for d in decisions), "source")
    found: list[int | None] = []
    for d, letters in zip(
        decisions, matcher.letters([(files[d.file], d.line) for d in decisions]), strict=True
    ):
        row, lines = d.row, by_content.get(d.row.content, {}).get(files[d.file], [])
        in_place = 1 <= row.copy == bisect(lines, d.line) and lines[row.copy - 1] == d.line
        if row.neighbour in neighbours and matcher.has_ids(files[d.file]):
            found.append(None)  # The rows around it have kept their ids, so one with another is another row.
        elif not lines:
            found.append(d.line if 0 != row.letters == letters else None)
        elif row.source and row.source_copies < row.copies:
            # Its twins had other ids. They can only be counted off if none has come, gone or moved.
            found.append(d.line if in_place and len(lines) == row.copies else None)
        elif len(lines) == row.copies and 1 <= row.copy <= row.copies:
            found.append(lines[row.copy - 1])
        else:
            found.append(d.line if in_place and len(lines) > row.copies else None)
    return found
