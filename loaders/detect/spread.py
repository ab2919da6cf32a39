"""Files that are matched by name into rows: a folder a column, an ending a column, or a folder a row."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property, lru_cache
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from loaders.core import DataError
from loaders.core.languages import words_of
from loaders.core.spelling import count_of, listed
from loaders.core.splits import SPLIT_WORDS, parted
from loaders.detect.containers import is_binary, is_plain_text
from loaders.detect.file_roles import file_role, is_text_ending
from loaders.detect.foreign import MARKUP_ENDINGS
from loaders.detect.layout import Layout
from loaders.detect.samples import evenly, first_lines, sampled
from loaders.detect.splits import named_split
from loaders.formats.samples import is_audio
from loaders.formats.spread import FOLDER_NAME, ID, Spread
from loaders.io.access import plain_name, portable
from loaders.io.listing import Listing
from loaders.io.shards import MANY, grouped

#: The form of these layouts.
SPREAD = "files matched by name"

_DEPTH, _MOST_COLUMNS = 3, 20
_GLANCED_FOLDERS, _GLANCED_FILES = 30, 200
#: A corpus that is named as a split may lie here too, and is not to be read whole.
_LIST_BYTES, _KEY_BYTES = 1 << 20, 256
_ENDING = re.compile(r"(\.[^\W\d]\w*)*$")
_TAKE = re.compile(r"[-_.][A-Za-z]+[0-9]?$")
_NO_TEXT = (*MARKUP_ENDINGS, ".textgrid", ".eaf", ".trs", ".rttm", ".ctm", ".stm", ".srt", ".vtt")


class Column(NamedTuple):
    """What the names of its files have before and after a row's key."""

    start: str
    end: str


class Row(NamedTuple):
    #: The opened folder, and below it any split, as in data/train/.
    folder: str
    key: str


#: Each file in one folder, as its row's key and its column. The flags ask for audio too, and for a glance.
Shape = Callable[[Listing, Path, bool, bool], Iterator[tuple[str, Column, Path]]]
Files = Mapping[Column, Mapping[Row, Path]]


@dataclass(frozen=True)
class Matched:
    """Each column's files. The texts have names."""

    texts: Files
    audio: Files

    @cached_property
    def rows(self) -> list[Row]:
        every = {row for files in (*self.texts.values(), *self.audio.values()) for row in files}
        return sorted(every, key=lambda row: (re.sub("[0-9]+", lambda n: n[0].zfill(20), "".join(row)), row))

    @cached_property
    def names(self) -> dict[Column, str]:
        """By what tells the columns apart: their folder, their ending, or both."""
        starts = Counter(column.start for column in self.texts)
        names: dict[Column, str] = {}
        for column in self.texts:
            is_alone = column.start and starts[column.start] == 1
            words = words_of(column.start) + ([] if is_alone else words_of(column.end.removesuffix(".txt")))
            name = "_".join(words) or "txt"
            while name in (ID, FOLDER_NAME, *names.values()) or name.endswith("json") or is_audio(f".{name}"):
                name += "_text"
            names[column] = name
        return names

    @cached_property
    def has_folders(self) -> bool:
        """Whether the rows lie in several folders that are no splits, such as those of classes."""
        folders = {row.key.rpartition("/")[0].rpartition("/")[2] for row in self.rows}
        return len(folders) > 1 and not any(name.lower() in SPLIT_WORDS for name in folders)

    @property
    def files(self) -> list[Path]:
        return [file for own in (*self.texts.values(), *self.audio.values()) for file in own.values()]


def by_column(listing: Listing, place: Path, audio: bool, glance: bool) -> Iterator[tuple[str, Column, Path]]:
    """articles/001.txt with summaries/001.txt. Audio or its transcripts may also lie in `place` itself."""
    folders = [folder for folder in listing.folders(place) if _parted(folder.name)[1]]
    if not (1 if audio else 2) <= len(folders) <= _MOST_COLUMNS:
        return
    if audio:
        for key, end, file in _stems(listing, place, "", audio, glance):
            yield key, Column("", end), file
    for folder in folders:
        for inner, above in islice(walk_folders(listing, folder), _DEPTH + 2 if glance else None):
            for key, end, file in _stems(listing, inner, above, audio, glance):
                yield key, Column(f"{portable(folder.name)}/", end), file


def by_ending(listing: Listing, place: Path, audio: bool, glance: bool) -> Iterator[tuple[str, Column, Path]]:
    """001.src with 001.tgt."""
    for folder, above in islice(walk_folders(listing, place), _DEPTH if glance else None):
        for key, end, file in _stems(listing, folder, above, audio, glance):
            yield key, Column("", end), file


def by_row(listing: Listing, place: Path, audio: bool, glance: bool) -> Iterator[tuple[str, Column, Path]]:
    """paper_1/text.txt with paper_1/abstract.txt. A folder of numbered files is rather a class."""
    for folder, above in islice(walk_folders(listing, place), 1, _GLANCED_FOLDERS if glance else None):
        if len(listing.everything(folder)) > _GLANCED_FILES or len(listing.audio_in(folder)) > _MOST_COLUMNS:
            return
        texts = [file for file in texts_in(listing, folder, glance) if not named_split(file.name)]
        if len(texts) > _MOST_COLUMNS or any(re.match("[0-9]", file.name) for file in texts):
            continue
        for file in [*texts, *(_audio_in(listing, folder) if audio else ())]:
            yield above.removesuffix("/"), Column("", f"/{portable(file.name)}"), file


def match_files(listing: Listing, shape: Shape, audio: bool, encoding: str | None) -> Matched | None:
    """The columns that share their keys. The whole tree is listed only if its first folders have some."""
    if not listing.is_folder:
        return None
    folders = listing.folders()
    has_splits = len(folders) <= _MOST_COLUMNS and any(named_split(folder.name) for folder in folders)
    chosen = set(listing.files()) if listing.patterns else set()
    chosen_audio = set(listing.chosen_audio)

    def match(places: Sequence[Path], glance: bool) -> Matched | None:
        files: dict[Column, dict[Row, Path]] = {}
        for place in places:
            folder = "" if place == listing.root else f"{listing.name(place)}/"
            for key, column, file in shape(listing, place, audio, glance):
                wanted = chosen_audio if is_audio(column.end) else chosen
                if not wanted or file in wanted:
                    split, start = _parted(column.start)
                    files.setdefault(Column(start, column.end), {})[Row(folder + split, key)] = file
        return _with_audio(files, encoding) if audio else _of_texts(files, encoding)

    for places in [folders, [listing.path]] if has_splits else [[listing.path]]:
        with suppress(OSError, DataError):
            if match(places, True):
                return match(places, False)
    return None


def layout_of(matched: Matched, listing: Listing, encoding: str | None) -> Layout:
    """`extras` has the files that list the rows of a split."""
    endings = {column: f".{name}" for column, name in matched.names.items()}
    by_path = len({row.key.rpartition("/")[2] for row in matched.rows}) < len(matched.rows)
    lists = _split_lists(matched, listing, encoding)
    listed_as = {key: split for (split, _), keys in lists.items() for key in keys}
    rest = "other" if "train" in listed_as.values() else "train"
    formats, splits, absent = dict[Path, Spread](), list[tuple[str, Path]](), list[str]()
    every = {**matched.texts, **matched.audio}
    starts = starts_of(every, listing)
    for row in matched.rows:
        heard = [column for column, files in matched.audio.items() if row in files] or list(matched.audio)
        own = endings | {column: Path(f"x{column.end}").suffix for column in heard[:1]}
        start = {each: starts.get((row.folder, each), row.folder + each.start) for each in own}
        present = [column for column in own if row in every[column]]
        first = every[present[0]][row]
        formats[first] = Spread(
            sampled(first),
            encoding,
            endings=tuple(own[column] for column in present),
            by_path=by_path,
            id_prefix=row.folder if by_path else "",
            places={ending: (start[column], column.end) for column, ending in own.items()},
            names_folder=matched.has_folders,
        )
        absent += [f"{start[each]}{row.key}{each.end}" for each in own if each not in present]
        split = _named_split(row, listing) or listed_as.get(row.key.rpartition("/")[2], rest)
        splits.append((split, first))
    example = max(islice(formats.values(), MANY), key=lambda form: len(form.endings))
    notes = [f"A row is made of files such as {listed([example.beside(e).name for e in example.endings])}."]
    if absent:
        notes.append(f"The rows lack {count_of(len(absent), 'file')}: {listed(absent, 3)}.")
    extras = {f"rows of {split}:{listing.name(file)}": file for split, file in lists}
    return Layout(
        grouped(splits), extras, SPREAD, notes=tuple(notes), grouped=True, complete=True, formats=formats
    )


def starts_of(files: Files, listing: Listing) -> dict[tuple[str, Column], str]:
    """For each `Row.folder` and column, all that its files' names have before the key."""
    starts = {}
    for column, own in files.items():
        for row in {row.folder: row for row in own}.values():
            starts[row.folder, column] = listing.name(own[row]).removesuffix(row.key + column.end)
    return starts


@lru_cache(maxsize=256)
def _parted(start: str) -> tuple[str, str]:
    """A column's folder may name a split too: train_wav/ gives train/ and wav/."""
    if not (split := named_split(start)):
        return "", start
    words = [word for word in words_of(parted(start)) if word not in SPLIT_WORDS]
    return f"{split}/", f"{'_'.join(words)}/" if any(map(str.isalpha, words)) else ""


def _of_texts(files: Files, encoding: str | None) -> Matched | None:
    files = {column: own for column, own in files.items() if len(own) >= MANY}
    if len(files) < 2:
        return None
    counts = Counter(row for own in files.values() for row in own)
    lead = max(files.values(), key=lambda own: sum(counts[row] > 1 for row in own))
    alike = {
        column: own
        for column, own in files.items()
        if 2 * len(own.keys() & lead.keys()) > max(len(own), len(lead))
    }
    if not 1 < len(alike) <= _MOST_COLUMNS:
        return None
    texts = {column: own for column, own in alike.items() if _are_texts(list(own.values()), encoding)}
    return Matched(texts, {}) if len(texts) > 1 else None


def _with_audio(files: Files, encoding: str | None) -> Matched | None:
    audio = _by_take(files)
    heard = {row for own in audio.values() for row in own}
    texts = {
        column: own
        for column, own in files.items()
        if not is_audio(column.end) and 2 * len(heard & own.keys()) >= len(own)
    }
    most = max(map(len, texts.values()), default=0)
    texts = {c: own for c, own in texts.items() if MANY * len(own) >= most}
    texts = {c: own for c, own in texts.items() if _are_texts(list(own.values()), encoding)}
    if most < 2 or not texts:
        return None
    said = {row for own in texts.values() for row in own}
    audio = {column: own for column, own in audio.items() if not said.isdisjoint(own)}
    return Matched(texts, dict(sorted(audio.items(), key=lambda each: (-len(each[1]), each[0]))))


def _by_take(files: Files) -> Files:
    """The columns of audio. A word that only the audio's name has, as in p225_001_mic1, is the column's."""
    said = {row for column, own in files.items() if not is_audio(column.end) for row in own}
    audio: dict[Column, dict[Row, Path]] = {}
    for column in (column for column in files if said and is_audio(column.end)):
        is_exact = not said.isdisjoint(files[column])
        for row, file in files[column].items():
            take = "" if is_exact or not (found := _TAKE.search(row.key)) else found[0]
            own = audio.setdefault(Column(column.start, take + column.end), {})
            own[Row(row.folder, row.key.removesuffix(take))] = file
    return audio


def _are_texts(files: Sequence[Path], encoding: str | None) -> bool:
    """A sentence or two with commas can pass for a table."""

    def is_text(file: Path) -> bool:
        is_short = 0 < len(first_lines(file, encoding)) <= 2
        return not is_binary(file) and (is_short or is_plain_text(file, encoding))

    judged = evenly(files, 5)
    return 2 * sum(map(is_text, judged)) >= len(judged)


def walk_folders(listing: Listing, top: Path) -> Iterator[tuple[Path, str]]:
    """Depth first: each folder, with its path from `top` as the start of a key."""
    left, seen = [(top, "")], set[Path]()
    while left:
        folder, above = left.pop()
        if (real := folder.resolve()) not in seen:
            seen.add(real)
            inner = listing.folders(folder) if above.count("/") < _DEPTH else []
            left += [(each, f"{above}{portable(each.name)}/") for each in reversed(inner)]
            yield folder, above


def texts_in(listing: Listing, folder: Path, glance: bool) -> list[Path]:
    """A row may be called anything, such as config_1, so a name makes no aid here."""
    files = listing.everything(folder)[: _GLANCED_FILES if glance else None]
    plain = (file for file in files if plain_name(file) == file.name and not listing.is_backup(file))
    return [file for file in plain if _may_end_text(file.suffix.lower())]


def _may_end_text(suffix: str) -> bool:
    return suffix == ".pt" or (suffix not in _NO_TEXT and is_text_ending(suffix))


def _audio_in(listing: Listing, folder: Path) -> Iterator[Path]:
    return map(folder.joinpath, listing.audio_in(folder))


def _stems(
    listing: Listing, folder: Path, above: str, audio: bool, glance: bool
) -> Iterator[tuple[str, str, Path]]:
    """Each file's key and ending. One of several parts, as .words.unseg, counts only if many share it."""
    files = texts_in(listing, folder, glance)
    names = [portable(file.name) for file in files]
    endings = [found[0] if (found := _ENDING.search(name)) else "" for name in names]
    counts = Counter(endings)
    for file, name, ending in zip(files, names, endings, strict=True):
        if ending.count(".") > 1 and (counts[ending] < 2 or MANY * counts[ending] < len(files)):
            ending = ending[ending.rindex(".") :]
        yield above + name.removesuffix(ending), ending, file
    if not audio:
        return
    for file in _audio_in(listing, folder):
        stem, dot, suffix = portable(file.name).rpartition(".")
        yield above + stem, dot + suffix, file


def _named_split(row: Row, listing: Listing) -> str | None:
    """By the row's topmost folder that names one, or else by a key such as train_17."""
    opened = "" if listing.path == listing.root else f"{listing.name(listing.path)}/"
    place = row.folder.removeprefix(opened).partition("/")[0]
    *folders, name = row.key.split("/")
    if folder := place or next(filter(named_split, folders), None):
        return (named_split(folder) if folder.isalpha() else None) or folder
    return SPLIT_WORDS.get(re.sub("[-_.]?[0-9]+$", "", name).lower())


def _split_lists(
    matched: Matched, listing: Listing, encoding: str | None
) -> dict[tuple[str, Path], Collection[str]]:
    """The keys in each file that is named as a split and has a row's key on each line, as dev.ids does."""
    keys, lists = {row.key.rpartition("/")[2] for row in matched.rows}, {}
    own = set(matched.files)
    for file in listing.everything():
        if file not in own and (split := named_split(file.name)) and file_role(file) == "text":
            lines = first_lines(file, encoding, _LIST_BYTES + _KEY_BYTES * len(keys))
            ids = {line.strip() for line in lines if line.strip()}
            if not keys.isdisjoint(ids) and not any(" " in each for each in ids - keys):
                lists[split, file] = ids
    return dict(lists)
