"""A table with a document in each row. Its files and columns are found as a table's."""

from __future__ import annotations

from dataclasses import fields, replace
from pathlib import Path

from loaders.core import DataError, Question
from loaders.core.phrases import option
from loaders.core.spelling import listed
from loaders.detect import file_rows
from loaders.detect.columns import common, leftovers, roles_of, shown_columns, with_named
from loaders.detect.containers import JSON_SUFFIXES, is_binary, open_table
from loaders.detect.file_roles import file_role
from loaders.detect.layout import Layout, Resolved
from loaders.detect.object_files import object_layout, object_tables
from loaders.detect.samples import first_lines
from loaders.detect.sniffing import evidence
from loaders.detect.spread import SPREAD
from loaders.detect.table_content import content_columns, types_of
from loaders.detect.toolkits import locate_tables, open_files
from loaders.formats.captioned import Captioned
from loaders.formats.delimited import Delimited
from loaders.formats.json_lines import lacks_json
from loaders.formats.m2 import M2
from loaders.formats.options import ColumnOptions
from loaders.formats.rows import Format, Sample
from loaders.formats.tagged import Tagged
from loaders.io.access import plain_name
from loaders.io.listing import Listing
from loaders.io.workbooks import is_sheet
from loaders.kinds.lm.choice import TextColumn
from loaders.kinds.lm.options import Options
from loaders.kinds.spec import Spec
from loaders.kinds.table.options import NONE
from loaders.kinds.table.options import Options as TableOptions

_OFFERED = 6


def is_misnamed_text(file: Path, options: Options) -> bool:
    """Whether it is JSON only by its name."""
    if options.has_columns or not plain_name(file).lower().endswith(JSON_SUFFIXES):
        return False
    return not is_binary(file) and lacks_json(first_lines(file, options.encoding))


def is_table(file: Path, options: Options) -> bool:
    """Whether it has columns even for a user who says that it is text. Prose has commas and TABs too."""
    if is_misnamed_text(file, options):
        return False
    found = open_table(file, options, options.has_columns)
    if isinstance(found, Tagged | M2 | Captioned):
        return options.has_columns
    if not isinstance(found, Delimited):
        return found is not None
    if options.has_columns or is_sheet(found.file):
        return True
    dialect = evidence(found.dialect)
    if file_role(file) == "columns":
        return dialect.header is not None or not dialect.spaced
    return dialect.verdict == "header"


def locate_documents(listing: Listing, options: Options) -> Layout | None:
    if objects := object_tables(listing, options, True):
        return object_layout(objects, listing)
    if options.columns and (rows := file_rows.locate_columns(listing, options.encoding, options.columns)):
        return rows
    layout = locate_tables(listing, options, True)
    return layout if layout and any(is_table(file, options) for file in layout.data_files) else None


def specify_documents(layout: Layout, listing: Listing, options: Options) -> Resolved:
    column, questions = _choose_column(layout, listing, options)
    spec = _as_table(layout, listing, options, column)
    choice = spec.choices
    # A length would be a field of the table. Here it is a column like any other.
    lengths = set(choice.selected) - {column}
    own = spec.formats[0].own_names[column]
    of_documents = Spec(
        "lm",
        options,
        {split: tuple(_without(form, lengths) for form in forms) for split, forms in spec.splits.items()},
        roles_of(spec.columns, {own: "field"}),
        TextColumn(column, choice.fields[column] == "tokens"),
        {"targets": spec.splitting.get(column, "whitespace")},
        aids=spec.aids,
        toolkit=spec.toolkit,
        confirming={} if options.columns else {"columns": column},
    )
    return of_documents, questions


def _choose_column(layout: Layout, listing: Listing, options: Options) -> tuple[str, list[Question]]:
    sample, file = _first_sample(layout, listing, options)
    types = types_of(sample)
    texts = [name for name, kind in types.items() if kind in ("text", "tokens")]
    likely = [name for name in options.columns or _likely_columns(sample) if name in texts]
    unfit = [name for name in options.columns or () if name not in texts]
    if len(likely) == 1 and not unfit:
        return likely[0], []
    if not texts:
        cause = (
            f"No column holds text: there are {listed(list(types), 8)}. For token ids, set "
            + option("kind", '"table"')
            + "."
        )
        raise DataError(cause, file, code="choose-columns")
    offered = sorted(
        likely or _likely_columns(sample) or texts,
        key=lambda name: -sum(len(str(cell)) for cell in sample[name]),
    )[:_OFFERED]
    text = f"A document is the text of one column. Which is it: {listed(shown_columns(offered, sample), 8)}?"
    if unfit:
        text = f"The table has no column of text called {unfit[0]!r}. {text}"
    question = Question(text, [{"columns": name} for name in offered], "choose-columns", file)
    if options.columns:
        raise question.error()
    return offered[0], [question]


def _likely_columns(sample: Sample) -> list[str]:
    """The columns of text that a table would give the model, or would ask about."""
    texts = {name: kind for name, kind in types_of(sample).items() if kind in ("text", "tokens")}
    chosen = content_columns(common(sample), texts)
    return [*chosen, *(name for name in leftovers(sample, chosen) if name in texts)]


def _first_sample(layout: Layout, listing: Listing, options: Options) -> tuple[Sample, str]:
    """Of the first file that has rows, with its name."""
    if layout.form == SPREAD:
        layout = file_rows.as_one_table(layout)
    for files in layout.splits.values():
        for each in open_files(files, layout, options):
            if sample := with_named(each, each.sample(), options.column_names)[0]:
                return sample, each.file.name
    raise DataError("The table is empty.", listing.name(layout.files[0]))


def _as_table(layout: Layout, listing: Listing, options: Options, column: str) -> Spec:
    """As the table kind reads it under the same options, if that takes just this column.

    The rows then have the same hashes, so a review that was begun on the table holds.
    """
    shared = {each.name: getattr(options, each.name) for each in fields(ColumnOptions)}
    plain = TableOptions(**shared, columns=options.columns, label=NONE)
    try:
        spec, questions = file_rows.specify(layout, listing, plain, True)
        if options.columns or (list(spec.choices.fields) == [column] and not questions):
            return spec
    except DataError:
        if options.columns:
            raise
    return file_rows.specify(layout, listing, replace(plain, columns=(column,)), True)[0]


def _without(form: Format, columns: set[str]) -> Format:
    kept = {name: each for name, each in (form.select or {}).items() if name not in columns}
    return replace(form, select=kept)
