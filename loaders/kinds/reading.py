"""`read_spec`: a spec's files to a dataset. It asks about what the spec does not account for."""

from __future__ import annotations

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from fnmatch import fnmatchcase
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from loaders.core import Corpus, DataError, Dataset, Finding, Question
from loaders.core.phrases import option
from loaders.core.spelling import count_of, listed, quote, visible
from loaders.core.splits import in_order, is_held_out, unnamed_rivals
from loaders.formats.options import ALL, NO_COLUMN, ColumnOptions
from loaders.formats.parallel import Parallel
from loaders.formats.rows import LATER, Bookmark
from loaders.formats.samples import is_audio
from loaders.io.access import allowed, folder_of, option_path
from loaders.io.addresses import as_path
from loaders.io.cache import uncached
from loaders.io.files import File, StoredFile, file_name
from loaders.io.store import Store
from loaders.io.tasks import Runner
from loaders.io.text import head
from loaders.kinds.context import Correcting, Parsed, ReadContext
from loaders.kinds.holdout import marked, refuse_own_dev
from loaders.kinds.merging import Merged
from loaders.kinds.meta import rows_where, where_of
from loaders.kinds.registry import KINDS
from loaders.kinds.source import Source
from loaders.kinds.source_rows import SourceRows
from loaders.kinds.spec import DOCUMENT, UNASSIGNED, Spec, SplitColumn

_DIGITS = re.compile("[0-9]+")


class FirstReading(NamedTuple):
    """What the cache keeps: the dataset, and what is needed to lay corrections over it."""

    dataset: Dataset
    parsed: Mapping[str, Parsed]
    bookmarks: Mapping[str, Sequence[Bookmark]]


def first_reading(source: Source, runner: Runner) -> FirstReading:
    """If some files have changed since the cache's reading, the others are taken from that."""

    def read(store: Store) -> tuple[Any, ...]:
        KINDS[source.spec.kind].index(source.spec, runner, source.cache)
        earlier = _restored(stored)[2] if (stored := source.last_reading()) else {}
        context = replace(_context(source, runner, store), earlier=earlier, versions=source.file_versions)
        dataset = read_spec(source, context)
        # There may be a million findings, so they are stored once.
        numbers = {id(finding): at for at, finding in enumerate(dataset.findings)}
        merged = {
            split: own._replace(findings=np.array([numbers[id(f)] for f in own.findings], np.int64))  # type: ignore[arg-type]
            for split, own in context.merged.items()
        }
        changed = {s: c for s, (c, _) in context.parsed.items() if c is not context.merged[s].corpus}
        return dataset, changed, merged

    dataset, changed, merged = _restored(source.keep("", source.stamp, read))
    parsed = {split: Parsed(changed.get(split, own.corpus), own.findings) for split, own in merged.items()}
    return FirstReading(dataset, parsed, {n: b for own in merged.values() for n, b in own.bookmarks.items()})


def _restored(stored: Sequence[Any]) -> tuple[Dataset, Mapping[str, Corpus], dict[str, Merged]]:
    dataset, changed, splits = stored
    merged = {}
    for split, (corpus, numbers, *rest) in splits.items():
        merged[split] = Merged.restored([corpus, [dataset.findings[at] for at in numbers.tolist()], *rest])
    return dataset, changed, merged


def _context(source: Source, runner: Runner, store: Store) -> ReadContext:
    # A worker has another working directory. As text, an address brings no listing along.
    within = None if source.within is None else str(as_path(source.within).absolute())
    return ReadContext(source.root, runner, store, source.tokenizers, within=within)


def corrected_reading(
    first: FirstReading, rows: SourceRows, tokens: Mapping[str, Sequence[str]], runner: Runner
) -> Dataset:
    """Only the corrected rows are parsed. `tokens` is as in `Correcting`."""
    source = rows.source
    correcting = Correcting(rows, first.parsed, replace(first.dataset, rows=first.dataset.splits), tokens)
    return uncached(
        lambda store: read_spec(source, replace(_context(source, runner, store), correcting=correcting))
    )


def read_spec(source: Source, context: ReadContext) -> Dataset:
    spec = source.spec
    context = replace(context, split_by=spec.split_by)
    if where := where_of(spec):
        context = replace(context, narrowed=partial(rows_where, source, where))
    if spec.options.holdout:
        refuse_own_dev(spec)
        context = replace(context, marked=partial(marked, source, context.runner))
    dataset = KINDS[spec.kind].read(spec, context)
    files = tuple(dict.fromkeys(file.name for file in source.files))
    # A fault in a vocabulary comes first: it is the cause of those in the rows.
    own = {file.name for form in spec.formats for file in (form.file, *form.column_files.values())}
    order = {name: at if name in own else -1 for at, name in enumerate(files)}
    findings = [*context.findings, *dataset.findings]
    findings.sort(key=lambda finding: (order.get(finding.file or "", 0), finding.line or 0))
    notes = tuple(dict.fromkeys([*spec.notes, *context.notes, *dataset.notes]))
    splits = in_order(dataset.splits)
    return replace(
        dataset, splits=splits, findings=tuple(findings), notes=notes, root=context.root, files=files
    )


def with_later_columns(spec: Spec, findings: Sequence[Finding]) -> tuple[Spec, tuple[Finding, ...]]:
    """The spec with the columns that only later rows fill as meta, and the other findings.

    One that holds prose is asked about, unless the user has chosen the columns.
    """
    later = [finding for finding in findings if finding.code == LATER]
    if spec.confirming and (first := next((f for f in later if f.severity == "error"), None)):
        answers = [spec.confirming]
        outer, _, key = (first.field or "").partition(".")
        # A key inside a field, such as that of a turn, cannot be chosen by itself.
        if "columns" in spec.confirming and not (key and spec.columns.get(outer) == "field"):
            kept = [] if KINDS[spec.kind].reads_one_column else [spec.confirming["columns"]]
            # In a conversation, the last column is the answer.
            kept.insert(0 if any(form.nested for form in spec.formats) else 1, first.field or "")
            answers.append({**spec.confirming, "columns": ",".join(kept)})
        text = (
            f"The column {quote(first.field or '')} holds text from this row on, and could be data too. "
            "Which columns should the model get?"
        )
        raise Question(text, answers, "choose-columns", first.file, first.line).error()
    if _is_undivided(spec) and (
        first := next((f for f in later if (f.field or "").lower() == "split"), None)
    ):
        text = f"The column {first.field} is filled from this row on. Does it give the splits?"
        answers = [{"split_column": name} for name in (first.field or "", NO_COLUMN)]
        raise Question(text, answers, "choose-rows", first.file, first.line).error()
    columns = dict(spec.columns)
    for finding in later:
        columns.setdefault(finding.field or "", "meta")
    return replace(spec, columns=columns), tuple(finding for finding in findings if finding.code != LATER)


def _is_undivided(spec: Spec) -> bool:
    """Whether nothing has said yet which rows are held out."""
    options = spec.options
    is_open = isinstance(options, ColumnOptions) and not options.split_column and options.where != ALL
    return is_open and not spec.split_by and not any(map(is_held_out, spec.splits))


def with_option_files(spec: Spec, path: Path) -> Spec:
    """A file that an option names is where the option says today, as it need not move with the data."""

    def moved(role: str, file: File) -> File:
        if role not in KINDS[spec.kind].path_options or not (given := getattr(spec.options, role)):
            return file
        place = option_path(path, given, "file")
        return StoredFile(place, file_name(folder_of(path), place))

    return replace(
        spec,
        tables={role: replace(each, file=moved(role, each.file)) for role, each in spec.tables.items()},
        vocabs={role: replace(each, file=moved(role, each.file)) for role, each in spec.vocabs.items()},
        aids={role: moved(role, file) for role, file in spec.aids.items()},
    )


def refuse_other_files(spec: Spec, path: Path) -> None:
    """Raise if a file of a stored spec is gone, or a further shard has come that it would pass over."""
    root = folder_of(path)
    changes = [f"{file.name} is gone." for file in spec.files if not allowed(file.path).is_file()]
    if path == root and not changes:
        known = {*spec.ignored, *(file.name for file in spec.files)}
        shapes = {_DIGITS.sub("0", form.file.name) for form in spec.formats if not is_audio(form.file.name)}
        folders = dict.fromkeys(form.file.path.parent for form in spec.formats)
        # LibriSpeech has thousands of folders, each with one transcript among its audio.
        inside = (file for folder in (folders if len(folders) < 100 else ()) for file in folder.iterdir())
        names = (name for file in inside if (name := file_name(root, file)) not in known)
        changes += [f"{name} is new." for name in sorted(names) if _DIGITS.sub("0", name) in shapes]
        empty = (file for role, file in spec.aids.items() if role.startswith("empty:"))
        changes += [f"{file.name} was empty." for file in empty if "".join(head(file)).strip("[] \t")]
    if changes:
        raise DataError(" ".join(changes[:5]), code="data-changed")


def files_to_train_on(spec: Spec) -> str:
    """The value of `files` that joins all splits which are not held out, and reads no other file."""
    names = {s: [file.name for form in forms for file in form.files] for s, forms in spec.splits.items()}
    joined = [name for split, own in names.items() if not is_held_out(split) for name in own]
    held = [name for split, own in names.items() if is_held_out(split) for name in own]
    folders = {name[: name.rfind("/") + 1] for name in joined}
    suffixes = {Path(name).suffix for name in joined}
    ending = suffixes.pop() if len(suffixes) == 1 else ""
    globs = [f"{folder}*{ending}" for folder in sorted(folders)]
    others = [name for name, why in spec.ignored.items() if why != DOCUMENT and not name.endswith("/")]
    others += {file.name for file in spec.files} - {*joined, *held}
    if any(fnmatchcase(name, glob) for name in others for glob in globs):
        globs = joined
    return ",".join([*(f"train={glob}" for glob in globs), *held])


def model_gets(spec: Spec, fields: Iterable[str], rejected: int = 0) -> str:
    """In a line: what the model gets and what it does not. Rows without columns go by their `fields`."""
    given = [name for name, role in spec.columns.items() if role in ("field", "label")] or list(fields)
    if spec.kind == "speech" and spec.choices.rows != "records":
        audio, text = (spec.choices.columns.get(role) for role in ("audio", "text"))
        of_audio = f"the audio in {audio}" if audio in spec.columns else "the audio"
        given = [f"feats from {of_audio}", f"labels from {text}"]
    sides = spec.formats[0].own_names if spec.kind == "translation" and spec.columns else {}
    if any(side != name for side, name in sides.items()):
        given = [f"{'column ' if name.isdigit() else ''}{name} as the {side}" for side, name in sides.items()]
    labels = {name for name, role in spec.columns.items() if role == "label" and "label" not in name.lower()}
    inputs, apart = (
        [f"column {name}" if name.isdigit() else name for name in given if (name in labels) == is_label]
        for is_label in (False, True)
    )
    gets = listed(inputs, 8)
    if apart:
        gets = f"{gets}, with {listed(apart)} as the label" if inputs else f"{listed(apart)} as the label"
    kept = [name for name, role in spec.columns.items() if role in ("id", "meta")]
    lacks = []
    if kept:
        lacks.append(f"the column{'s' if kept[1:] else ''} {listed(kept, 8)}")
    if alternatives := getattr(spec.choices, "first", None):
        lacks.append(f"more than the first item of {listed(alternatives)}")
    lead = next(iter(spec.formats), None)
    if isinstance(lead, Parallel) and lead.cells:
        lacks += [f"more than cell {number} of the {side}'s lines" for side, number in lead.cells.items()]
    if spec.unread:
        lacks.append(f"what is in {listed(spec.unread)}")
    if where := where_of(spec):
        lacks.append(f"rows without {where}")
    if rejected:
        lacks.append(f"{count_of(rejected, 'row')} that could not be read")
    rest = f"It does not get {', or '.join(lacks)}." if lacks else "No file or column is left out."
    if lead and (target := lead.column_files.get("target")):
        rest = f"The direction is from {lead.file.name} to {target.name}. " + rest
    if spec.split_by:
        rest += _split_column_sentences(spec.split_by)
    elif rivals := unnamed_rivals(spec.splits):
        first = next(iter(spec.splits))
        rest += f" No file is named train, so training takes only {first}, and not {listed(rivals)}."
        rest += " To train on them all, set " + option("files", files_to_train_on(spec))
    return visible(f"The model gets {gets}. " + rest)


def _split_column_sentences(by: SplitColumn) -> str:
    text = f" The column {by.column} gives the split{'s' if by.names[1:] else ''} {listed(by.names, 8)}."
    if UNASSIGNED in by.blank.values():
        text += f" Rows in which it is blank are in {UNASSIGNED}."
    if unnamed_rivals(by.names):
        text += f" None is named train, so training takes only {by.names[0]}."
    return text
