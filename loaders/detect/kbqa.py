"""Questions beside their knowledge base."""

from __future__ import annotations

import re
from collections.abc import Sequence
from pathlib import Path

from loaders.core import DataError, Question
from loaders.core.phrases import option
from loaders.detect.columns import roles_by_place
from loaders.detect.headers import Schema
from loaders.detect.layout import Layout, Resolved
from loaders.detect.samples import first_lines, sampled
from loaders.detect.sniffing import sniff
from loaders.detect.splits import split_of
from loaders.detect.vocabs import find_vocab
from loaders.formats.delimited import Delimited
from loaders.formats.lines import Lines
from loaders.formats.options import ColumnOptions
from loaders.formats.rows import Format, Selected
from loaders.io.access import folder_of, option_path, plain_name, stored_names
from loaders.io.addresses import Address
from loaders.io.listing import Listing
from loaders.io.shards import grouped
from loaders.kinds.kbqa.knowledge import COLUMNS
from loaders.kinds.kbqa.options import Options
from loaders.kinds.spec import Spec

_SCHEMA = Schema(names=r"(?i)\A(questions?|query|q)(\t|\Z)", is_data=lambda cells: "[" in cells[0])
_HEADINGS = r"(?i)\A(subject|head|index|id|idx)(\t|\Z)"
_QUESTIONS = re.compile(r"qa_(?!.*qtype)\w+\.(txt|tsv|csv)", re.IGNORECASE)


def locate(listing: Listing, options: Options, named: bool) -> Layout | None:
    path = listing.path
    files = [file for file in listing.files(depth=2) if _QUESTIONS.fullmatch(plain_name(file))]
    near = files[0].parent if files else folder_of(path)
    kb = option_path(listing.root, options.kb, "knowledge base") if options.kb else None
    # In a bucket each folder above costs a request, which only a likely corpus is worth.
    above = near.parents[:2] if files or named or not isinstance(near, Address) else ()
    kb = kb or _first(near, *above, name="kb")
    if not files and (named or kb is not None):
        files = [f for f in listing.files() if f != kb and ((named and f == path) or _has_topics(f, options))]
    if not files:
        return None
    if kb is None:
        cause = (
            "There is no kb.txt in this folder or the two above it. Name the knowledge base with "
            + option("kb")
            + "."
        )
        raise DataError(cause, str(near), code="not-found")
    extras = {"kb": kb}
    if options.entities:
        extras["entities"] = option_path(listing.root, options.entities, "entity list")
    elif entities := _first(kb.parent / "entity", kb.parent, name="kb_entity_dict"):
        extras["entities"] = entities
    if options.vocab:
        extras["vocab"] = option_path(listing.root, options.vocab, "vocabulary file")
    splits = grouped((_prefix(file, files) + split_of(file), file) for file in files)
    for split, (file, *others) in splits.items():
        types = _first(file.parent, file.parent.parent, name=Path(plain_name(file)).stem + "_qtype")
        extras |= {f"question types:{split}": types} if types and not others else {}
    return Layout(splits, extras, grouped=True, complete=True)


def specify(layout: Layout, listing: Listing, options: Options, named: bool) -> Resolved:
    extras, encoding = dict(layout.extras), options.encoding
    splits = {s: tuple(open_questions(file, options) for file in files) for s, files in layout.splits.items()}
    tables = {"kb": open_triples(extras.pop("kb"), encoding)}
    if entities := extras.pop("entities", None):
        tables["entities"] = open_entities(entities, encoding)
    vocabs, questions = {}, list[Question]()
    if vocab := extras.pop("vocab", None):
        vocabs["vocab"], questions = find_vocab(sampled(vocab), encoding, options.vocab_format)
    aids = {role: sampled(file) for role, file in extras.items()}
    first = next(iter(splits.values()))[0]
    spec = Spec("kbqa", options, splits, roles_by_place(first), tables=tables, vocabs=vocabs, aids=aids)
    return spec, questions


def _first(*folders: Path, name: str) -> Path | None:
    paths = (
        folder / f"{name}{suffix}" for folder in folders for suffix in (*stored_names(".txt"), ".tsv", ".csv")
    )
    return next((path for path in paths if path.is_file()), None)


def _has_topics(file: Path, options: Options) -> bool:
    rows = open_questions(file, options).dialect.rows(first_lines(file, options.encoding))
    return 2 * sum(len(row) > 1 and "[" in row[0] and "]" in row[0] for row in rows) > len(rows)


def _prefix(file: Path, files: Sequence[Path]) -> str:
    """The folders that tell one set of questions from the others, as in `2-hop/`."""
    folders = {other.parent.parts for other in files}
    own = file.parent.parts
    return "".join(
        f"{part}/" for at, part in enumerate(own) if any(f[at : at + 1] != (part,) for f in folders)
    )


def open_questions(file: Path, options: ColumnOptions) -> Delimited:
    select, encoding = {"question": Selected(0), "answers": Selected(1)}, options.encoding
    dialect = sniff(first_lines(file, encoding), _SCHEMA.under(options))
    return Delimited(
        sampled(file), encoding, select, dialect=dialect, expected="a question and its answers", least=2
    )


def open_triples(path: Path, encoding: str | None) -> Format:
    dialect = sniff(first_lines(path, encoding), Schema("|\t;,", names=_HEADINGS))
    select = {name: Selected(at) for at, name in enumerate(COLUMNS)}
    expected = "a subject, a relation and an object"
    return Delimited(sampled(path), encoding, select, dialect=dialect, expected=expected, least=3, exact=True)


def open_entities(path: Path, encoding: str | None) -> Format:
    """A file of `index TAB name`, or of one name a line."""
    sample = first_lines(path, encoding)
    dialect = sniff(sample, Schema(names=_HEADINGS))
    rows = dialect.rows(sample)
    if 2 * sum(len(row) > 1 and row[0].isdigit() for row in rows) <= len(rows):
        return Lines(sampled(path), encoding)
    select = {"index": Selected(0), "name": Selected(1)}
    return Delimited(
        sampled(path), encoding, select, dialect=dialect, expected="an index and a name", least=2
    )
