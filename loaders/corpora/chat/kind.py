"""The chat kind: finding its files."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from loaders.core import DataError, Dataset
from loaders.core.spelling import listed
from loaders.corpora.chat.options import Options, is_inline
from loaders.corpora.chat.turns import LISTS, WRITTEN_TURNS, pair_of
from loaders.corpora.context import ReadContext, Sources
from loaders.corpora.kind import Kind, Layout
from loaders.corpora.shards import judged
from loaders.corpora.splits import named_split
from loaders.corpora.tables import BOOKKEEPING, find_tables, layout_of
from loaders.formats import open_tables
from loaders.formats.arrow import Arrow
from loaders.formats.columns import column_type
from loaders.formats.json_array import JsonArray
from loaders.formats.rows import Format, Table
from loaders.io.access import option_path
from loaders.io.listing import Listing

_TURNS = re.compile(rf"({'|'.join(LISTS)}|prompt)\.(role|from)")


def locate(listing: Listing, options: Options, named: bool) -> Layout | None:
    tables = find_tables(listing, options, named, lambda table: True)
    chats = judged(list(tables), lambda file: _is_chat(tables[file], named))
    if not any(chats.values()):
        if named and tables:
            file, table = next(iter(tables.items()))
            cause = (
                "A chat needs the column messages or conversations, instruction and output, or prompt and "
                f"completion. This has {listed(list(table.sample()), 12) or 'none'}."
            )
            raise DataError(cause, listing.name(file), code="no-corpus")
        return None
    if not named and not chats[max(tables, key=lambda file: file.stat().st_size)]:
        return None
    # A split is read whatever it holds, so that its faults are reported.
    layout = layout_of(listing, {f: t for f, t in tables.items() if chats[f] or named_split(f.name)}, options)
    given = options.template
    extras = (
        {"template": option_path(listing.path, given, "template file")}
        if given and not is_inline(given)
        else {}
    )
    return replace(layout, extras=extras, confident=True)


def _is_chat(table: Table, named: bool) -> bool:
    try:
        sample = {name.strip().lower(): values for name, values in table.sample().items()}
    except DataError:
        return False  # The table kind says what is wrong with it.
    if not named and "input_ids" in sample:
        return False
    cells = (str(cell) for name in (*LISTS, "prompt") for cell in sample.get(name, ())[:5])
    if any(map(_TURNS.fullmatch, sample)) or any(map(WRITTEN_TURNS.match, cells)):
        return True
    if named:
        return pair_of(sample) is not None or any(name in LISTS for name in sample)
    # Two texts in one of these containers open as a table, and programs rely on the names of its fields.
    texts = [
        n for n, values in sample.items() if column_type(n, values) == "text" and not BOOKKEEPING.fullmatch(n)
    ]
    return pair_of(sample, False) is not None and (len(texts) > 2 or isinstance(table, JsonArray | Arrow))


def _open(files: Sequence[Path], layout: Layout, options: Options) -> Iterator[Format]:
    return (replace(table, nested=True) for table in open_tables(files, options))


def _read(sources: Sources, layout: Layout, options: Options, context: ReadContext) -> Dataset:
    # Imported here, so that a job which reopens its corpus does not wait for Jinja.
    from loaders.corpora.chat.read import read

    return read(sources, layout, options, context)


KIND = Kind(
    name="chat",
    options=Options,
    locate=locate,
    open=_open,
    read=_read,
    path_options=("tokenizer", "template"),
)
