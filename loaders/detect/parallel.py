"""Pair line-parallel files by their names: train.en with train.de, src-val.txt with tgt-val.txt."""

from __future__ import annotations

import re
from collections.abc import Collection, Sequence
from dataclasses import replace
from itertools import islice
from pathlib import Path
from typing import TypeVar

from loaders.core import DataError, Question, spelling
from loaders.core.languages import (
    ENGLISH,
    SOURCE_WORDS,
    TARGET_WORDS,
    WITH_SCRIPT,
    is_language,
    script_tag,
    words_of,
)
from loaders.core.phrases import the_option
from loaders.detect.cells import column_shape, column_shapes
from loaders.detect.comparing import are_translations
from loaders.detect.containers import has_segments, is_plain_text, open_table
from loaders.detect.file_questions import choose_files
from loaders.detect.file_roles import file_role
from loaders.detect.foreign import foreign_text
from loaders.detect.headers import LANGUAGES, SIDE_WORDS, direction_of
from loaders.detect.layout import Layout
from loaders.detect.samples import filter_files, first_lines
from loaders.detect.splits import named_split, split_of
from loaders.detect.variants import content_words
from loaders.formats.columnar import Columnar
from loaders.formats.delimited import Delimited
from loaders.formats.json_lines import JsonLines
from loaders.io.access import folder_of, option_path, option_place, plain_name
from loaders.io.listing import Listing
from loaders.io.shards import grouped
from loaders.kinds.translation.options import Options

_DIRECTION = re.compile(r"(?<![a-z])([a-z]{2,3})-([a-z]{2,3})(?![a-z])")
_WILDCARD = re.compile(r"\*\*/|\*+|\?|\[[^]]+\]")
_OFFERED = 4
#: As a source's and a target's, these mark sides. Otherwise they name a set, as out_dev is out of domain.
_OPPOSITES = {"in": "out", "from": "to"}
_VAGUE = {*_OPPOSITES, *_OPPOSITES.values()}

Named = TypeVar("Named", str, Path)
#: Words of a name, each with the number of plain words before it.
Qualifiers = tuple[tuple[str, int], ...]
#: For each name, folder's split and qualifiers that files share, those files by their side's tag.
Groups = dict[tuple[str, str | None, Qualifiers], dict[str, Path]]


def parallel_layout(listing: Listing, options: Options, named: bool) -> Layout | None:
    """A layout whose splits list source and target files in turn."""
    path = listing.path
    unfit = ("aid",) if named else ("aid", "structured")
    files = [file for file in listing.files(folder_of(path)) if file_role(file) not in unfit]
    endings = _named_endings(options, listing)
    if filter_files(files, lambda file: _key_and_tag(file)[1]):
        endings |= _rare_language(files, options)
        files = _without_rare_languages(files, endings)
    files = filter_files(
        files, lambda f: _key_and_tag(f, endings)[1] and (options.source or not _is_table(f, options))
    )
    groups = _groups(files, listing, endings)
    tags = sorted({tag for group in groups.values() for tag in group})
    chosen = {"source": options.source, "target": options.target}
    listed = {
        side: _files(listing, names) for side, names in chosen.items() if names and not _tag_in(names, tags)
    }
    if len(listed) == 1 and path.is_file():
        listed = {side: listed.get(side, [path]) for side in chosen}
    if len(listed) == 2:
        if options.source and options.target and _is_glob(listing, *options.source, *options.target):
            pairs, secret = matched_files(listing, options.source, options.target)
        else:
            pairs, secret = _in_turn(listed["source"], listed["target"]), []
        _refuse_json(pairs[0], listing, options)
        if listing.patterns:
            pairs = [pair for pair in pairs if set(pair) <= set(listing.files())] or pairs
        return replace(layout_of_pairs(pairs, secret, listing), is_chosen=True)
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
                "Only one side's files are named. Set both "
                + the_option("source")
                + " and "
                + the_option("target")
                + "."
            )
        return None
    source, target = _direction(path, groups, wanted["source"], wanted["target"])
    pairs = [(group[source], group[target]) for group in groups.values() if {source, target} <= set(group)]
    if not pairs:
        return None
    paired = {file for pair in pairs for file in pair}
    lone = [file for file in files if file not in paired and _key_and_tag(file, endings)[1] == source]
    return _checked(layout_of_pairs(pairs, lone, listing, endings), listing, options, named)


def matched_files(
    listing: Listing, sources: Sequence[str], targets: Sequence[str]
) -> tuple[list[tuple[Path, Path]], list[Path]]:
    """The pairs that names and globs give, and the test sets without targets.

    Two files are partners if their wildcards stand for the same text, so a missing file shifts no others.
    """
    pairs, secret = list[tuple[Path, Path]](), list[Path]()
    for patterns in _in_turn(sources, targets):
        ours, theirs = (_by_wildcards(listing, pattern) for pattern in patterns)
        pairs += [(file, theirs[key]) for key, file in ours.items() if key in theirs]
        secret += [file for key, file in ours.items() if key not in theirs and _is_test(file, listing)]
        for own, other, pattern in ((ours, theirs, patterns[1]), (theirs, ours, patterns[0])):
            for file in (file for key, file in own.items() if key not in other):
                if file not in secret or not pairs:
                    cause = f"This file has no partner among {spelling.quote(pattern)}. Add the missing file."
                    raise DataError(cause, listing.name(file), code="choose-files")
    if twice := {source for source, _ in pairs} & {target for _, target in pairs}:
        raise ValueError(f"{listing.name(min(twice))} would be both a source and a target. Narrow the globs.")
    return pairs, secret


def _in_turn(sources: Sequence[Named], targets: Sequence[Named]) -> list[tuple[Named, Named]]:
    if len(sources) != len(targets):
        raise ValueError("source and target must name equally many files or globs, in the same order.")
    return list(zip(sources, targets, strict=True))


def _is_glob(listing: Listing, *names: str) -> bool:
    """Whether any is. A file may have brackets in its name."""
    return any(_WILDCARD.search(name) and not option_place(listing.root, name).is_file() for name in names)


def _by_wildcards(listing: Listing, pattern: str) -> dict[tuple[str, ...], Path]:
    """The files that a name or a glob gives, by what its wildcards stand for."""
    if not _is_glob(listing, pattern):
        return {(): option_path(listing.root, pattern, "file or language")}
    if not (files := listing.matching(pattern)):
        cause = f"No file in this folder matches {spelling.quote(pattern)}."
        raise DataError(cause, str(listing.path), code="choose-files")
    pieces = _WILDCARD.split(pattern.removeprefix("./").removeprefix(f"{listing.path}/"))
    shape = re.compile("(.*)".join(map(re.escape, pieces)))
    names = {listing.name(file): file for file in files}
    return {found.groups(): file for name, file in names.items() if (found := shape.fullmatch(name))}


def _is_test(file: Path, listing: Listing) -> bool:
    return split_of(file, listing.name(file).split("/")[:-1]) == "test"


def _refuse_json(sides: Sequence[Path], listing: Listing, options: Options) -> None:
    for file in (file for file in sides if file_role(file) == "structured"):
        if "".join(first_lines(file, options.encoding)[:5]).lstrip().startswith(("{", "[")):
            cause = "This is JSON, whose lines are no sentences. Save both sides as the columns of one table."
            raise DataError(cause, listing.name(file), code="unsupported-format")


def _files(listing: Listing, names: Sequence[str]) -> list[Path]:
    return [file for name in names for file in _by_wildcards(listing, name).values()]


def _tag_in(names: Sequence[str], tags: Sequence[str]) -> str | None:
    tag = names[0].lower().replace("_", "-")
    return tag if len(names) == 1 and tag in tags else None


def _named_endings(options: Options, listing: Listing) -> set[str]:
    """Those that the user gives as tags, and that are no common ones."""
    given = [names[0] for names in (options.source, options.target) if names and len(names) == 1]
    words = {name.lower() for name in given if name.isalpha() and not (listing.root / name).is_file()}
    return words - SIDE_WORDS


def _name_words(file: Path) -> list[str]:
    return words_of(re.sub(r"\.(txt|xml|sgm)$", "", plain_name(file)))


def _is_table(file: Path, options: Options) -> bool:
    """Tables that are named for languages are editions of one table, unless they are just texts with ids."""
    table = open_table(file, options) if file_role(file) == "columns" else None
    if not isinstance(table, Delimited) or table.dialect.columns < 2:
        return False
    shapes = column_shapes(table.first_rows, table.dialect.columns)
    return shapes not in (("key", "text"), ("number", "text"))


def _rare_partners(files: Sequence[Path]) -> dict[str, tuple[Path, Path]]:
    """By its ending: a file such as train.chr, and the one beside it that ends in a common language."""
    names = {file: _name_words(file) or [""] for file in files}
    tagged = {tuple(words[:-1]): file for file, words in names.items() if words[-1] in LANGUAGES}
    return {
        word: (file, tagged[tuple(stem)])
        for file, (*stem, word) in names.items()
        if stem and tuple(stem) in tagged and word not in SIDE_WORDS and re.fullmatch("[a-z]{3}", word)
        if content_words(word) and not named_split(word)
    }


def _rare_language(files: Sequence[Path], options: Options) -> set[str]:
    """Nearly any three letters are some language's code, so the files must show a translation too."""
    if options.source or options.target or len(partners := _rare_partners(files)) != 1:
        return set()
    if len({words[-1] for words in map(_name_words, files) if words} & LANGUAGES) != 1:
        return set()
    ((tag, pair),) = partners.items()
    are_texts = all(is_plain_text(file, options.encoding) for file in pair)
    return {tag} if is_language(tag) and are_texts and are_translations(*pair, options.encoding) else set()


def _without_rare_languages(files: Sequence[Path], endings: Collection[str]) -> list[Path]:
    """Beside it_test.en, the side of it_test.chr is its ending, not Italian. It is asked about."""
    rare = set(_rare_partners(files)) - set(endings)
    return [file for file in files if rare.isdisjoint(_name_words(file)[-1:])]


def _key_and_tag(file: Path, endings: Collection[str] = ()) -> tuple[str, str | None]:
    """What a file's name shares with its partner's, and its side's tag. That may be one of `endings`."""
    words = _name_words(file)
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


def _qualifiers(file: Path, tag: str, endings: Collection[str]) -> Qualifiers:
    """The words that could mark a side, but stand beside the tag that does. A partner has them too.

    So train.de-en.en is no partner of train.fr-en.fr, nor out_dev.en of dev.de, nor it_dev.en of dev_it.de.
    """
    if script_tag(file.name):
        return tuple((word, 0) for word in sorted(direction_of(file.name) or ()))
    words = words_of(plain_name(file))
    short = {word for word in words if word in endings or (word in LANGUAGES and len(word) <= 3)}
    vague = {word for word in words if word in _VAGUE}
    own = set(tag.split("-"))
    # The tag may be there twice, as in train.de-en.en.
    again = {word for word in own & short if words.count(word) > 1}
    return tuple(
        (word, sum(before not in SIDE_WORDS for before in words[: words.index(word)]))
        for word in sorted((short | vague) - own | again)
    )


def _join_marked_twice(groups: Groups) -> None:
    """Join lone files whose qualifiers only mark their sides again.

    Such are en_train.en and de_train.de, train_fr.source and train_en.target, train.in.en and train.out.de.
    """
    lone = {name: group for name, group in groups.items() if len(group) == 1}
    joined: dict[tuple[str, str | None], dict[str, Path]] = {}
    for (key, split, qualifiers), group in lone.items():
        tag, words = next(iter(group)), {word for word, _ in qualifiers}
        opposite = tuple((_OPPOSITES.get(word, word), at) for word, at in qualifiers)
        names_language = tag in SOURCE_WORDS | TARGET_WORDS and len(words) == 1 and words.isdisjoint(_VAGUE)
        if words <= {tag} or names_language:
            first = joined.setdefault((key, split), group)
            first.setdefault(tag, group[tag])
        elif opposite != qualifiers:
            group |= lone.get((key, split, opposite), {})


def _groups(files: Sequence[Path], listing: Listing, endings: Collection[str]) -> Groups:
    groups: Groups = {}
    rivals = []
    for file in files:
        key, tag = _key_and_tag(file, endings)
        if tag is None:
            continue
        group = groups.setdefault((key, named_split(file.parent.name), _qualifiers(file, tag, endings)), {})
        if group.setdefault(tag, file) != file:
            rivals.append((group, tag, file))
    _join_marked_twice(groups)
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
            tag not in SIDE_WORDS and "-" not in tag,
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


def layout_of_pairs(
    pairs: Sequence[tuple[Path, Path]], lone: Sequence[Path], listing: Listing, endings: Collection[str] = ()
) -> Layout:
    """Of the `lone` sources, a test set is only listed: its targets are kept secret."""

    def stem(source: Path, target: Path) -> str:
        key, tag = _key_and_tag(source, endings)
        # What both names have is no side's tag, and the rest of such a name means nothing.
        is_garbled = len(pairs) == 1 and tag is not None and tag == _key_and_tag(target, endings)[1]
        return key if key and not is_garbled else "train"

    # A lone folder may be called anything, such as test_17, without being a split.
    are_apart = len({source.parent for source, _ in pairs}) > 1
    folders = {a: [a.parent.name] if are_apart or a.parent.name.isalpha() else [] for a, _ in pairs}
    groups = grouped((split_of(a, folders[a], stem(a, b)), (a, b)) for a, b in pairs)
    splits = {name: tuple(file for pair in group for file in pair) for name, group in groups.items()}
    source, target = next(iter(groups.values()))[0]
    note = f"This is line-parallel text, from {source.name} to {target.name}."
    tested = {file.parent for file in splits.get("test", ())}
    secret = tuple(file for file in lone if _is_test(file, listing) and file.parent not in tested)
    notes = (f"{listing.name(file)} has no target, so it is not read." for file in secret)
    return Layout(splits, form="parallel", notes=(note, *notes), variants=secret)
