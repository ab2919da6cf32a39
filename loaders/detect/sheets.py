"""The sheets of a workbook that has several: they are splits, or listed as not read, or asked about."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from loaders.core import Question
from loaders.core.spelling import listed
from loaders.core.splits import role_of
from loaders.detect.containers import open_table
from loaders.detect.layout import Resolved
from loaders.detect.samples import sampled, sampling
from loaders.formats.delimited import Delimited
from loaders.formats.options import ColumnOptions
from loaders.formats.rows import Format
from loaders.io.access import sheet_name, workbook_parts
from loaders.io.shards import grouped
from loaders.io.workbooks import sheets_of
from loaders.kinds.spec import UNREAD, Spec


def account_for_sheets(spec: Spec, root: Path) -> Resolved:
    """So far, the spec reads one sheet of each workbook."""
    parts, ignored, questions = list[tuple[str, Format]](), dict(spec.ignored), list[Question]()
    for split, form in ((split, form) for split, forms in spec.splits.items() for form in forms):
        book, first = workbook_parts(form.file.name) or ("", None)
        if first is None:
            parts.append((split, form))
            continue
        sheets, chosen = sheets_of(form.file), spec.options.sheet is not None
        named = [] if chosen else list(filter(role_of, sheets))
        others = [sheet for sheet in sheets if sheet not in (first, *named)]
        ignored |= {sheet_name(book, sheet): UNREAD for sheet in others}
        parts += _splits(form, first, named, spec, root) if named else [(role_of(first) or split, form)]
        size = sum(len(sheets[sheet]) for sheet in named)
        if not chosen and any(len(sheets[sheet]) >= size for sheet in others):
            text = f"The sheets {listed(list(sheets), 8)} could each be data."
            questions.append(_question(text, list(dict.fromkeys([first, *sheets])), book))
    if not any((workbook_parts(form.file.name) or ("", None))[1] for _, form in parts):
        return spec, []
    empty = {split: forms for split, forms in spec.splits.items() if not forms}
    return replace(spec, splits=empty | grouped(parts), ignored=ignored), questions[:1]


def _splits(
    form: Format, first: str, named: list[str], spec: Spec, root: Path
) -> Iterator[tuple[str, Format]]:
    """Each sheet is read as the `first` is, from its own first row."""
    path, options = form.file.path, ColumnOptions(header=getattr(spec.options, "header", None))
    lead = open_table(path, options, True)
    for sheet in named:
        with sampling(root, sheet):
            file, table = sampled(path), open_table(path, options, True)
        own = replace(form, file=file)
        if isinstance(own, Delimited):
            assert isinstance(lead, Delimited)
            if not isinstance(table, Delimited) or table.places() != lead.places():
                raise _question(
                    f"The sheet {sheet} has other columns than {first}.", named, path.name
                ).error()
            dialect = replace(own.dialect, skip=table.dialect.skip, doubtful=table.dialect.doubtful)
            own = replace(own, dialect=dialect)
        yield role_of(sheet) or sheet, own


def _question(text: str, sheets: list[str], file: str) -> Question:
    return Question(
        f"{text} Which should be read?", [{"sheet": sheet} for sheet in sheets], "choose-sheet", file
    )
