"""The chosen columns of tables to fields."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from loaders.core import Corpus, Dataset, Field, Vocab
from loaders.core.arrays import matches
from loaders.core.field import IGNORED, with_label_padding
from loaders.core.spelling import listed
from loaders.corpora.context import Encoded, ReadContext, Sources, file_name
from loaders.corpora.grouping import choose_files, patterns_of
from loaders.corpora.kind import Layout, as_opened
from loaders.corpora.manifests import length_field, length_note, longest, meta_columns
from loaders.corpora.offers import SPEECH, is_transcribed_audio
from loaders.corpora.shards import judged
from loaders.corpora.table.columns import Choice, Sample, choose, types_of
from loaders.corpora.table.masks import unpadded
from loaders.corpora.table.options import Options
from loaders.corpora.tokenizing import own_vocab
from loaders.corpora.transcripts import text_column, untranscribed
from loaders.corpora.vocabs import attach_to_ids, refuse_cap, text_vocab, with_vocab
from loaders.formats.columns import MAX_ID, as_numbers, as_text, as_tokens
from loaders.formats.lines import report_invisible
from loaders.formats.rows import Format, Rows, Selected, Table
from loaders.tokenizers import usual_tokenizer
from loaders.tokenizers.base import Listed, Tokenizer
from loaders.tokenizers.ids import as_ids
from loaders.tokenizers.pretrained import Pretrained

_TOTAL = "(?i)^(grand )?totals?$"


def read(sources: Sources, layout: Layout, options: Options, context: ReadContext) -> Dataset:
    selected, choice, sample = _select(sources, layout, options, context.root)
    context.findings.extend(filter(None, [choice.doubt]))
    given = layout.tokenizers.get("tokenizer")
    texts = {name: kind for name, kind in choice.fields.items() if kind != "ids"}
    tokenizers = {name: _tokenizer(given, kind, sample[name]) for name, kind in texts.items()}
    slow = any(tokenizer.slow for tokenizer in tokenizers.values())
    splits = context.read(selected, partial(_encode, choice, tokenizers), slow)
    if choice.length is not None:
        context.notes.append(length_note(choice.length, choice.rate, choice.seconds))
    context.notes.extend(
        f"Lengths come from {m}, and the padding is left out." for m in choice.masks.values()
    )
    vocab = own_vocab(given, context)
    refuse_cap(options.vocab_size, vocab, built=bool(texts))
    for name in choice.fields:
        if name not in tokenizers:
            context.notes.append(f"The column {name} holds token ids.")
            splits = _with_ids(splits, name, vocab, context)
        else:
            words = text_vocab(splits, name, tokenizers[name], options.vocab_size, context, f"column {name}")
            splits = with_vocab(splits, name, words)
    splits = {split: replace(each, fields=with_label_padding(each.fields)) for split, each in splits.items()}
    for split, corpus in splits.items():
        context.findings.extend(untranscribed(selected[split], corpus, context))
    if is_transcribed_audio(sample, layout.files[0].name):
        context.notes.append(SPEECH.note)
    return Dataset("table", splits)


def formats(sources: Sources, layout: Layout, options: Options, root: Path) -> Iterable[Format]:
    return as_opened(_select(sources, layout, options, root)[0], layout, options, root)


def _select(sources: Sources, layout: Layout, options: Options, root: Path) -> tuple[Sources, Choice, Sample]:
    """Choose the columns by the first table's sample, and select them in every file that has rows."""
    tables = {form.path: form for formats in sources.values() for form in formats if isinstance(form, Table)}
    samples = judged(list(tables), lambda file: tables[file].sample())
    files = [file for file, sample in samples.items() if sample]
    first = (files or layout.files)[0]
    sample, name = samples.get(first, {}), file_name(root, first)
    usual = text_column(tables.get(first), layout, sample)
    choice = choose(sample, options, name, usual)
    selections = judged(files, lambda file: _selection(samples[file], choice, usual is not None))
    if lacking := [file for file in files if not selections[file]]:
        groups = [file for file in files if selections[file]], lacking
        choices = [",".join(patterns_of(file_name(root, file) for file in group)) for group in groups]
        other = file_name(root, lacking[0])
        cause = f"{other} lacks the columns that {name} has: {listed(list(choice.selected))}."
        raise choose_files(cause, root, choices)
    selected = {
        split: [replace(form, select=selections[form.path]) for form in formats if form.path in selections]
        for split, formats in sources.items()
    }
    return selected, choice, sample


def _tokenizer(given: Tokenizer | None, kind: str, values: Sequence[Any]) -> Tokenizer:
    if isinstance(given, Pretrained):
        return replace(given, pools_unknowns=True)
    if given or kind == "tokens":
        return given or Listed()
    return usual_tokenizer([" ".join(map(str, v)) if isinstance(v, list) else str(v or "") for v in values])


def _selection(sample: Sample, choice: Choice, transcripts: bool) -> dict[str, Selected] | None:
    """None if the file lacks a chosen column."""
    usable = [name for name, kind in types_of(sample).items() if kind != "other"]
    if not set(choice.selected) <= set(usable) or not set(choice.masks.values()) <= set(sample):
        return None
    named = meta_columns(usable).values() if transcripts or choice.length is not None else ()
    kinds: dict[str, Any] = dict.fromkeys([*named, *choice.masks.values()], "other") | choice.selected
    return {name: Selected(name, kind) for name, kind in kinds.items()}


def _encode(choice: Choice, tokenizers: Mapping[str, Tokenizer], rows: Rows) -> Encoded:
    columns, fields = rows.columns, dict[str, Field]()
    named = choice.length is not None or not set(columns) <= {*choice.selected, *choice.masks.values()}
    meta = (
        {role: as_text(columns[name], True) for role, name in meta_columns(columns).items()} if named else {}
    )
    if choice.length is not None:
        if "id" in meta:
            rows.drop(matches(meta["id"], _TOTAL), "row of totals")
        rates = (
            None if choice.rate is None else as_numbers(columns[choice.rate], rows, choice.rate, choice.whole)
        )
        numbers = as_numbers(
            columns[choice.length], rows, choice.length, choice.whole, longest(choice.length)
        )
        fields[choice.length_field] = lengths = length_field(choice.length, numbers, rates, choice.seconds)
        rows.reject(lengths.lengths > MAX_ID, "malformed-row", f"The length is over the limit of {MAX_ID:,}.")
    for name in choice.fields:
        if name not in tokenizers:
            fields[name] = as_ids(columns[name], rows, name)
            continue
        tokens = as_tokens(columns[name]) if choice.fields[name] == "tokens" else None
        texts = as_text(columns[name]) if tokens is None else as_text(tokens, joiner=" ")
        report_invisible(rows, texts)
        fields[name] = tokenizers[name].encode(tokens if isinstance(tokenizers[name], Listed) else texts)
    for name, mask in choice.masks.items():
        fields |= unpadded(fields, name, columns[mask], rows)
    return fields, meta


def _with_ids(
    splits: dict[str, Corpus], name: str, vocab: Vocab | None, context: ReadContext
) -> dict[str, Corpus]:
    """Labels often mark ignored steps with -100. Such a column is no text, and gets no vocabulary."""
    if not any(
        (values == IGNORED).any() for corpus in splits.values() for _, values in corpus.fields[name].blocks()
    ):
        return {split: attach_to_ids(corpus, {name: vocab}, context) for split, corpus in splits.items()}
    return {
        split: replace(
            corpus, fields={**corpus.fields, name: replace(corpus.fields[name], pad_value=IGNORED)}
        )
        for split, corpus in splits.items()
    }
