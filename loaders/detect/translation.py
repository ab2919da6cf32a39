"""Which of the translation formats a path holds, and its vocabularies."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

from loaders.core import DataError, Question
from loaders.core.phrases import option
from loaders.core.spelling import listed
from loaders.detect.columns import roles_of, splitting_for
from loaders.detect.containers import has_segments, markup_encoding
from loaders.detect.file_questions import choose_files
from loaders.detect.file_roles import file_role
from loaders.detect.file_rows import as_one_table, locate_pairs
from loaders.detect.keys import shared_ids
from loaders.detect.layout import Layout, Resolved, first_of_training, standing
from loaders.detect.m2 import spelled_out_targets
from loaders.detect.object_files import object_tables
from loaders.detect.pair_columns import columns_layout, open_pairs, pairs_in_objects, with_columns
from loaders.detect.parallel import parallel_layout
from loaders.detect.samples import filter_files, sampled
from loaders.detect.side_cells import ask_about_cells
from loaders.detect.sides import ask_about_sides
from loaders.detect.splits import group_splits, named_split
from loaders.detect.spread import SPREAD
from loaders.detect.sure_pairs import sure_layout
from loaders.detect.vocabs import find_vocab
from loaders.formats.delimited import Delimited
from loaders.formats.marked import match_line
from loaders.formats.markup import Segments
from loaders.formats.parallel import Parallel
from loaders.formats.rows import Format, RejectedFile, Selected, Table
from loaders.formats.tfrecord import Records, first_keys, is_tfrecord
from loaders.io.access import folder_of, option_path, plain_name
from loaders.io.listing import Listing
from loaders.io.text import head
from loaders.kinds.spec import Spec
from loaders.kinds.translation.options import SIDES, Options
from loaders.tokenizers import BUILT_IN

_SHARD = re.compile(r"(.+)-(?:train|dev|test)-[0-9]+-of[-_](?:([0-9]+)|(?:un)?shuffle)")


def locate(listing: Listing, options: Options, named: bool) -> Layout | None:
    path, files = listing.path, listing.files()
    if listing.is_folder or not named:
        files = [file for file in files if file_role(file) != "aid"]
    shards = [] if options.column_names else _one_problem(listing, files)
    layout = _records(path, shards or files) if not options.column_names else None
    if objects := object_tables(listing, options, named):
        if (layout := pairs_in_objects(objects, listing, options, named)) is None:
            return None
    elif len(options.column_names) == 2:
        layout = locate_pairs(listing, options.encoding, options.column_names)
    # A name that fits both a file and a column means the file.
    if layout is None and options.column_names and not all(map(str.isdecimal, options.column_names)):
        with suppress(ValueError):
            layout = parallel_layout(listing, options, named)
    if layout is None:
        columns = columns_layout(listing, shards or files, shards, options, named)
        is_sure = columns and (columns.form == "ids" or (columns.confident and options.column_names))
        parallel = None if is_sure else _parallel_beside(columns, listing, options, named)
        layout = max(filter(None, [parallel, columns]), key=standing, default=None)
        if parallel and columns and set(parallel.files) & set(columns.files):
            layout = columns if columns.confident else parallel
    if layout is None:
        if named and len(files) > 1:
            if question := ask_about_sides(listing, options.encoding):
                raise question.error()
            names = [file.name for file in files]
            cause = "No file here shows by its name which side it is."
            choices = {"source": names, "target": names[::-1]}
            raise DataError(
                cause,
                str(path),
                code="choose-files",
                choices=choices,
                advice="Set " + option("source") + " and " + option("target") + ".",
            )
        return None
    if layout.form == "pairs" and listing.is_folder:
        targets = spelled_out_targets(layout.data_files, files, options.encoding)
        layout = replace(layout, variants=(*layout.variants, *targets))
    extras = {side: vocab for side in SIDES if (vocab := _vocab(listing, side, options, layout.files[0]))}
    vocabs = set(extras.values())
    extras |= layout.extras
    splits = {split: tuple(f for f in group if f not in vocabs) for split, group in layout.splits.items()}
    return replace(layout, splits={split: group for split, group in splits.items() if group}, extras=extras)


def _parallel_beside(
    columns: Layout | None, listing: Listing, options: Options, named: bool
) -> Layout | None:
    try:
        layout = parallel_layout(listing, options, named)
    except ValueError:
        if columns and columns.confident and any(map(named_split, columns.splits)):
            return None  # The files that it stumbles over are accounted for as leftovers.
        raise
    if layout or options.column_names:
        return layout
    return sure_layout(listing, options.encoding)


def specify(layout: Layout, listing: Listing, options: Options, named: bool) -> Resolved:
    splits = {split: tuple(_open(files, layout, options)) for split, files in layout.splits.items()}
    spec, questions = Spec("translation", options, splits), list[Question]()
    if options.cells and not all(isinstance(form, Parallel) for form in spec.formats):
        raise ValueError(
            option(f"{next(iter(options.cells))}_cell")
            + " applies only where each side is a file of lines. Remove it."
        )
    questions += ask_about_cells(spec.formats, options)
    has_text = layout.form not in ("ids", "records")
    vocabs, aids, splitting = {}, {}, {}
    for side in SIDES:
        role, file = f"{side}_vocab", layout.extras.get(side)
        brings_own = (getattr(options, f"{side}_tokenizer") or options.tokenizer) not in (None, *BUILT_IN)
        # A file that only lies beside the text gives way to the user's own choice.
        if file and not brings_own and (options.vocab_size is None or getattr(options, role) or not has_text):
            vocabs[role], asked = find_vocab(sampled(file), options.encoding, options.vocab_format)
            questions += asked
            continue
        if file:
            aids[f"unused vocab:{side}"] = sampled(file)
        if has_text and spec.formats:
            splitting[side] = splitting_for(*(_sentences(form, side) for form in first_of_training(splits)))
    spec = replace(spec, splitting=splitting, vocabs=vocabs, aids=aids)
    if layout.form == SPREAD:
        lists = {role: sampled(file) for role, file in layout.extras.items() if role not in SIDES}
        sample = as_one_table(layout).formats[layout.files[0]].sample()
        columns = roles_of(sample, dict.fromkeys(options.column_names, "field"))
        spec = replace(spec, columns=columns, aids=aids | lists)
    if layout.form == "pairs" and spec.formats:
        spec, asked = with_columns(spec)
        questions += asked
    return spec, questions


def _open(files: Sequence[Path], layout: Layout, options: Options) -> Iterator[Format]:
    encoding = options.encoding
    if layout.form == "parallel":
        for source, target in zip(files[::2], files[1::2], strict=True):
            if has_segments(source, encoding):
                yield Segments(sampled(source), markup_encoding(source, encoding), target=sampled(target))
            else:
                marking, cells = shared_ids(source, target, encoding), options.cells or None
                yield Parallel(
                    sampled(source), encoding, target=sampled(target), marking=marking, cells=cells
                )
    elif layout.form == SPREAD:
        select = dict(zip(SIDES, map(Selected, options.column_names), strict=True))
        yield from (replace(layout.formats[file], select=select) for file in files)
    elif layout.form == "records":
        select = {"source": Selected("inputs", "ids"), "target": Selected("targets", "ids")}
        yield from (Records(sampled(file), select=select) for file in files)
    else:
        yield from open_pairs(files, layout, options, "ids" if layout.form == "ids" else "text")


def _sentences(form: Format, side: str) -> Sequence[Any]:
    """The first of one side."""
    if not isinstance(form, Table):
        lines = head(form.column_files.get(side, form.file), form.encoding)
        if isinstance(form, Parallel) and form.marking:
            lines = [found["text"] for line in lines if (found := match_line(line, form.marking))]
        if isinstance(form, Parallel) and form.cells and (number := form.cells.get(side)):
            lines = [cell for line in lines for cell in line.split("\t")[number - 1 : number]]
        return lines
    column = form.select[side].column if form.select else side
    if isinstance(form, Delimited):
        return [row[int(column)] for row in form.first_rows if int(column) < len(row)]
    with suppress(RejectedFile):
        return form.sample().get(str(column), ())
    return []


def _one_problem(listing: Listing, files: Sequence[Path]) -> list[Path]:
    """The shards among the files. Those of two problems have different vocabularies, and must not mix."""
    shards = {file: match[1] for file in files if (match := _SHARD.fullmatch(plain_name(file)))}
    if len(problems := sorted(set(shards.values()))) > 1:
        cause = f"This folder holds the shards of {listed(problems)}."
        raise choose_files(cause, listing.path, [f"{problem}-[tde]*-of*" for problem in problems])
    return list(shards)


def _records(path: Path, files: Sequence[Path]) -> Layout | None:
    records = filter_files(files, lambda file: is_tfrecord(sampled(file)))
    if not records or not {"inputs", "targets"} <= first_keys(sampled(records[0])):
        return None
    # A shard whose first bytes are damaged is still a shard.
    sound = set(records)
    shards = [f for f in files if f in sound or _SHARD.fullmatch(plain_name(f)) or ".tfrecord" in f.name]
    splits = group_splits(shards, path)
    notes = [
        f"{len(group):,} of the {int(match[2]):,} shards of {split} are here."
        for split, group in splits.items()
        if (match := _SHARD.fullmatch(plain_name(group[0]))) and match[2] and int(match[2]) != len(group)
    ]
    return Layout(
        splits, form="records", notes=("These are tensor2tensor TFRecord shards.", *notes), complete=True
    )


def _vocab(listing: Listing, side: str, options: Options, first: Path) -> Path | None:
    path, option = listing.path, f"{side}_vocab"
    if (given := getattr(options, option)) is not None:
        return option_path(listing.root, given, "vocabulary file")
    beside = [
        file for file in listing.everything(folder_of(path)) if re.fullmatch(r"vocab\..*[^~]", file.name)
    ]
    found = [file for file in beside if re.fullmatch(rf"vocab\.{side}(\.[0-9]+)?(\.txt)?", plain_name(file))]
    if not found and (shard := _SHARD.fullmatch(plain_name(first))):
        shared = [file for file in beside if re.match(r"vocab\.(?!.*(source|target))", file.name)]
        found = [file for file in shared if file.name.startswith(f"vocab.{shard[1]}.")] or shared
    if len(found) > 1:
        names = [file.name for file in found]
        text = f"Which is the {side} vocabulary?"
        raise Question(text, [{option: name} for name in names], "choose-files", str(path)).error()
    return found[0] if found else None
