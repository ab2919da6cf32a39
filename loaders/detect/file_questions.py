"""How a question names files, and the values of the option files that answer it."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from contextlib import suppress
from glob import escape
from pathlib import Path, PurePosixPath

from loaders.core import DataError, Question
from loaders.core.spelling import listed
from loaders.detect.splits import named_split
from loaders.io.listing import Listing
from loaders.io.shards import families, shared_start

_SIZED, _DEPTH = 8, 5


def size_of(files: Iterable[Path]) -> int:
    return sum(file.stat().st_size for file in files)


def size_below(path: Path, listing: Listing) -> int:
    """Of a file, or of the files in a folder and its folders, as far down as those may be listed."""
    if not path.is_dir():
        return size_of([path])
    for depth in range(_DEPTH, 0, -1):
        with suppress(OSError, DataError):
            return size_of(listing.everything(path, depth))
    return size_of(listing.everything(path))


def listed_with_sizes(patterns: Sequence[str], listing: Listing) -> str:
    """As a question names files: train.csv (1.2 MB) and test.csv (90.0 kB)."""
    sized = [f"{name} ({_spelled(size_matching(name, listing))})" for name in patterns[: _SIZED + 1]]
    return listed([*sized, *patterns[len(sized) :]], _SIZED)


def files_question(text: str, choices: Iterable[str], file: str | None = None) -> Question:
    answers = [{"files": choice} for choice in choices]
    return Question(f"{text} Which files should be read?", answers, "choose-files", file)


def choose_files(cause: str, folder: Path, choices: Sequence[str]) -> DataError:
    """A question that has no likeliest answer."""
    return files_question(cause, choices, str(folder)).error()


def not_beside(others: Sequence[Path], read: Sequence[Path], listing: Listing) -> list[Path]:
    """Those of `others` that cannot be passed over.

    Beside files that are named as splits, a smaller file or folder that is not named so can be.
    """

    def is_split(path: Path) -> bool:
        return any(map(named_split, listing.name(path).split("/")))

    if not others or listing.patterns or not any(map(is_split, read)):
        return list(others)
    size = size_of(read)
    return [path for path in others if is_split(path) or size_below(path, listing) >= size]


def patterns_of(names: Iterable[str]) -> list[str]:
    """The files as the option `files` takes them."""
    return list(map(pattern_of, families(names)))


def pattern_of(names: Sequence[str]) -> str:
    """One file's name, or a glob for shards. A comma would end it."""
    if len(names) == 1:
        return escape(names[0]).replace(",", "?") if "," in names[0] else names[0]
    start, end = shared_start(names), shared_start([name[::-1] for name in names])[::-1]
    return f"{start}[0-9]*{end}".replace(",", "?")


def by_folder(patterns: Sequence[str], listing: Listing) -> Sequence[str]:
    """A glob for each folder and ending, if those match just the same files."""
    paths = map(PurePosixPath, patterns)
    globs = list(dict.fromkeys(str(path.with_name(f"*{path.suffix}")) for path in paths))
    matched = {listing.name(file) for glob in globs for file in listing.matching(glob)}
    return (
        globs if set(patterns_of(sorted(matched))) == set(patterns) or matched == set(patterns) else patterns
    )


def size_matching(pattern: str, listing: Listing) -> int:
    file = listing.root / pattern
    return size_below(file, listing) if file.exists() else size_of(listing.matching(pattern))


def _spelled(size: int) -> str:
    for unit, scale in (("GB", 10**9), ("MB", 10**6), ("kB", 10**3)):
        if size >= scale:
            return f"{size / scale:.1f} {unit}"
    return f"{size} B"
