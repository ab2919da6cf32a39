"""The knowledge-base question kind: its options, and finding its files."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from pathlib import Path

from loaders.core import DataError
from loaders.corpora.kbqa.check import check
from loaders.corpora.kbqa.options import Options
from loaders.corpora.kbqa.questions import open_questions
from loaders.corpora.kbqa.read import formats, per_answer, read
from loaders.corpora.kind import Kind, Layout
from loaders.corpora.splits import grouped, split_of
from loaders.formats.joined import SideFile
from loaders.formats.lines import Lines
from loaders.io.access import folder_of, option_path, plain_name
from loaders.io.listing import Listing
from loaders.io.text import head

_QUESTIONS = re.compile(r"qa_(?!.*qtype)\w+\.(txt|tsv|csv)", re.IGNORECASE)


def locate(listing: Listing, options: Options, named: bool) -> Layout | None:
    path = listing.path
    files = [file for file in listing.files(depth=2) if _QUESTIONS.fullmatch(plain_name(file))]
    near = files[0].parent if files else folder_of(path)
    kb = option_path(path, options.kb, "knowledge base") if options.kb else None
    kb = kb or _first(near, *near.parents[:2], name="kb")
    if not files and (named or kb is not None):
        files = [f for f in listing.files() if f != kb and ((named and f == path) or _has_topics(f, options))]
    if not files:
        return None
    if kb is None:
        cause = "There is no kb.txt in this folder or the two above it. Name the knowledge base with kb."
        raise DataError(cause, str(near), code="not-found")
    extras = {"kb": kb}
    if options.entities:
        extras["entities"] = option_path(path, options.entities, "entity list")
    elif entities := _first(kb.parent / "entity", kb.parent, name="kb_entity_dict"):
        extras["entities"] = entities
    if options.vocab:
        extras["vocab"] = option_path(path, options.vocab, "vocabulary file")
    splits = grouped((_prefix(file, files) + split_of(file), file) for file in files)
    for split, (file, *others) in splits.items():
        types = _first(file.parent, file.parent.parent, name=Path(plain_name(file)).stem + "_qtype")
        extras |= {f"types of {split}": types} if types and not others else {}
    return Layout(splits, extras, grouped=True)


def _side_files(file: Path, layout: Layout, options: Options) -> Iterator[SideFile]:
    for split, files in layout.splits.items():
        if file in files and (types := layout.extras.get(f"types of {split}")):
            yield SideFile(Lines(types, options.encoding))


def _first(*folders: Path, name: str) -> Path | None:
    paths = (
        folder / f"{name}{suffix}" for folder in folders for suffix in (".txt", ".txt.gz", ".tsv", ".csv")
    )
    return next((path for path in paths if path.is_file()), None)


def _has_topics(file: Path, options: Options) -> bool:
    rows = open_questions(file, options).dialect.rows(head(file, options.encoding))
    return 2 * sum(len(row) > 1 and "[" in row[0] and "]" in row[0] for row in rows) > len(rows)


def _prefix(file: Path, files: Sequence[Path]) -> str:
    """The folders that tell one set of questions from the others, as in `2-hop/`."""
    folders = {other.parent.parts for other in files}
    own = file.parent.parts
    return "".join(
        f"{part}/" for at, part in enumerate(own) if any(f[at : at + 1] != (part,) for f in folders)
    )


KIND = Kind(
    name="kbqa",
    options=Options,
    locate=locate,
    open=lambda files, layout, options: (open_questions(file, options) for file in files),
    read=read,
    formats=formats,
    side_files=_side_files,
    check=check,
    transforms=lambda options: [per_answer] if options.per_answer else [],
    uncached_options=("per_answer",),
    path_options=("kb", "entities", "vocab", "tokenizer"),
    labelled=("question", "answers"),
)
