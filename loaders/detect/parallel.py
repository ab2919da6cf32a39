"""Pair line-parallel files by their names: train.en with train.de, src-val.txt with tgt-val.txt."""

from __future__ import annotations

import re
from collections.abc import Collection, Sequence
from dataclasses import replace
from itertools import islice
from pathlib import Path

from loaders.core import Question, spelling
from loaders.core.languages import ENGLISH, SOURCE_WORDS, TARGET_WORDS, WITH_SCRIPT, script_tag, words_of
from loaders.detect.cells import column_shape
from loaders.detect.containers import has_segments, open_table
from loaders.detect.file_questions import choose_files
from loaders.detect.file_roles import file_role
from loaders.detect.foreign import foreign_text
from loaders.detect.headers import SIDE_WORDS, direction_of
from loaders.detect.layout import Layout
from loaders.detect.samples import filter_files, first_lines
from loaders.detect.splits import named_split, split_of
from loaders.formats.columnar import Columnar
from loaders.formats.json_lines import JsonLines
from loaders.io.access import folder_of, option_path, plain_name
from loaders.io.listing import Listing
from loaders.io.shards import grouped
from loaders.kinds.translation.options import Options

_DIRECTION = re.compile(r"(?<![a-z])([a-z]{2,3})-([a-z]{2,3})(?![a-z])")
_OFFERED = 4

#: For each name that files share, those files by their side's tag.
Groups = dict[str, dict[str, Path]]


def parallel_layout(listing: Listing, options: Options, named: bool) -> Layout | None:
    """A layout whose splits list source and target files in turn."""
    path = listing.path
    unfit = ("aid",) if named else ("aid", "structured")
    files = [file for file in listing.files(folder_of(path)) if file_role(file) not in unfit]
    endings = _named_endings(options, listing)
    files = filter_files(files, lambda file: _key_and_tag(file, endings)[1])
    groups = _groups(files, listing, endings)
    tags = sorted({tag for group in groups.values() for tag in group})
    chosen = {"source": options.source, "target": options.target}
    listed = {
        side: _files(listing.root, names)
        for side, names in chosen.items()
        if names and not _tag_in(names, tags)
    }
    if len(listed) == 1 and path.is_file():
        listed = {side: listed.get(side, [path]) for side in chosen}
    if len(listed) == 2:
        if len(listed["source"]) != len(listed["target"]):
            raise ValueError("source and target must name equally many files, in the same order.")
        return _layout(list(zip(listed["source"], listed["target"], strict=True)))
    if path.is_file() and not named:
        return None
    wanted = {side: _tag_in(names, tags) if names else None for side, names in chosen.items()}
    wanted |= {side: _key_and_tag(given[0], endings)[1] for side, given in listed.items()}
    anchors = {file for given in listed.values() for file in given} or ({path} if path.is_file() else set())
    groups = {key: group for key, group in groups.items() if not anchors or anchors & set(group.values())}
    groups = {key: group for key, group in groups.items() if set(wanted.values()) <= {None, *group}} or groups
    if not groups:
        if listed:
            raise ValueError(
                "Only one side's files are named. Set both the option source and the option target."
            )
        return None
    source, target = _direction(path, groups, wanted["source"], wanted["target"])
    pairs = [(group[source], group[target]) for group in groups.values() if {source, target} <= set(group)]
    return _checked(_layout(pairs, endings), listing, options, named) if pairs else None


def _files(path: Path, names: Sequence[str]) -> list[Path]:
    return [option_path(path, name, "file or language") for name in names]


def _tag_in(names: Sequence[str], tags: Sequence[str]) -> str | None:
    tag = names[0].lower().replace("_", "-")
    return tag if len(names) == 1 and tag in tags else None


def _named_endings(options: Options, listing: Listing) -> set[str]:
    """Nearly any three letters are some language's code, so a rare one is a tag only if the user names it."""
    given = [names[0] for names in (options.source, options.target) if names and len(names) == 1]
    words = {name.lower() for name in given if name.isalpha() and not (listing.root / name).is_file()}
    return words - SIDE_WORDS


def _key_and_tag(file: Path, endings: Collection[str] = ()) -> tuple[str, str | None]:
    """What a file's name shares with its partner's, and its side's tag. That may be one of `endings`."""
    words = words_of(re.sub(r"\.(txt|xml|sgm)$", "", plain_name(file)))
    if tag := script_tag(file.name):
        shared = words_of(WITH_SCRIPT.sub("", re.sub(r"\.(txt|xml|sgm)$", "", plain_name(file))))
        return ".".join(shared), tag
    sides = [at for at, word in enumerate(words) if word in SIDE_WORDS]
    if len(words) > 1 and words[-1] in endings:
        sides.append(len(words) - 1)
    if not sides:
        return ".".join(words), None
    # A region belongs to its language: zho-CN, pt_BR.
    region = re.search(r"(?<![A-Za-z])([a-z]{2,3})[-_]([A-Z]{2})(?![A-Za-z])", file.name)
    tag = f"{region[1]}-{region[2].lower()}" if region else words[sides[-1]]
    return ".".join(w for w in words if w not in SIDE_WORDS and w not in (*endings, *tag.split("-"))), tag


def _groups(files: Sequence[Path], listing: Listing, endings: Collection[str]) -> Groups:
    groups: Groups = {}
    rivals = []
    for file in files:
        key, tag = _key_and_tag(file, endings)
        if tag is None:
            continue
        # train.de-en.en is no partner of train.fr-en.fr.
        pairs = sorted(direction_of(file.name) or ())
        group = groups.setdefault(f"{key} {pairs} {named_split(file.parent.name)}", {})
        if group.setdefault(tag, file) != file:
            rivals.append((group, tag, file))
    for group, tag, file in (rival for rival in rivals if len(rival[0]) > 1 and listing.is_folder):
        named = {listing.name(f) for each in groups.values() if len(each) > 1 for f in each.values()}
        choices = [named, named - {listing.name(group[tag])} | {listing.name(file)}]
        cause = f"{group[tag].name} and {file.name} seem to be the same side."
        raise choose_files(cause, listing.path, [",".join(sorted(each)) for each in choices])
    return {key: group for key, group in groups.items() if len(group) > 1}


def _checked(layout: Layout, listing: Listing, options: Options, named: bool) -> Layout | None:
    """Names alone do not make two files the sides of a translation."""
    for file in layout.files[:2]:
        if has_segments(file, options.encoding) or named:
            continue
        if foreign_text(file, options.encoding) or isinstance(
            open_table(file, options), JsonLines | Columnar
        ):
            return None
        role = column_shape([line.strip() for line in first_lines(file, options.encoding)[:200]])
        if role in ("path", "number") or Path(plain_name(file)).suffix in (".csv", ".tsv"):
            what = f"{role}s" if role in ("path", "number") else "a table"
            text = f"Is this one side of a translation, or a table? It looks like {what}."
            answers = [{"kind": "translation"}, {"kind": "table"}]
            return replace(
                layout, questions=(Question(text, answers, "ambiguous-kind", listing.name(file), 1),)
            )
    return layout


def _direction(path: Path, groups: Groups, source: str | None, target: str | None) -> tuple[str, str]:
    files = {tag: file for group in groups.values() for tag, file in group.items()}
    if source is not None and source == target:
        raise ValueError(f"source and target are both {source!r}. Choose two different sides.")

    def rank(tag: str) -> tuple[bool, ...]:
        name = files[tag].name.lower()
        words, direction = set(words_of(name)), _DIRECTION.search(name)
        leads = direction is not None and direction[1] == tag and direction[2] in files
        return (
            bool(words & TARGET_WORDS),
            not words & SOURCE_WORDS,
            not leads,
            tag.partition("-")[0] not in ENGLISH,
        )

    free = sorted(set(files) - {source, target}, key=lambda tag: (rank(tag), tag))
    # A lone file that calls itself the source is the source.
    marked = [tag for tag in free if not rank(tag)[1]]
    if source is None and len(marked) == 1:
        source = marked[0]
        free.remove(source)
    if len(free) > (source is None) + (target is None) and None in (source, target):
        names = spelling.listed(sorted(file.name for group in groups.values() for file in group.values()), 8)
        text = f"There is parallel text in {len(files)} languages here: {names}. Which two should be read?"
        sources = [source] if source else free
        targets = [target] if target else free if source else [*free[1:], free[0]]
        pairs = ((one, other) for one in sources for other in targets if one != other)
        answers = [{"source": one, "target": other} for one, other in islice(pairs, _OFFERED)]
        question = Question(text, answers, "choose-files", str(path))
        raise question.error({"source": sources, "target": targets})
    return source or free.pop(0), target or free.pop(0)


def _layout(pairs: Sequence[tuple[Path, Path]], endings: Collection[str] = ()) -> Layout:
    groups = grouped(
        (split_of(a, [*filter(str.isalpha, [a.parent.name])], _key_and_tag(a, endings)[0] or "train"), (a, b))
        for a, b in pairs
    )
    splits = {name: tuple(file for pair in group for file in pair) for name, group in groups.items()}
    source, target = next(iter(groups.values()))[0]
    note = f"This is line-parallel text, from {source.name} to {target.name}."
    return Layout(splits, form="parallel", notes=(note,))
