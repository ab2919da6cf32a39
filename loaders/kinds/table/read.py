"""The chosen columns of tables to fields."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace
from functools import partial

from loaders.core import Corpus, Dataset, Field, Vocab
from loaders.core.arrays import is_empty, matches
from loaders.core.field import IGNORED, with_label_padding
from loaders.core.spelling import count_of
from loaders.formats.columns import MAX_ID, TABLE_BAR, as_numbers, as_text, as_tokens
from loaders.formats.lines import report_invisible
from loaders.formats.rows import Rows
from loaders.formats.written import first_texts, joined_texts
from loaders.kinds.context import Encoded, ReadContext
from loaders.kinds.manifests import length_field, length_note, longest, meta_columns, untranscribed
from loaders.kinds.spec import Spec
from loaders.kinds.table.choice import Choice
from loaders.kinds.table.labels import CELLS, label_cells, with_labels
from loaders.kinds.table.masks import unpadded
from loaders.kinds.table.options import Options
from loaders.kinds.tokenizing import own_vocab
from loaders.kinds.vocabs import attach_to_ids, refuse_cap, text_vocab, with_vocab
from loaders.tokenizers import BUILT_IN
from loaders.tokenizers.base import Listed, Tokenizer
from loaders.tokenizers.ids import as_ids
from loaders.tokenizers.pretrained import Pretrained

_TOTAL = "(?i)^(grand )?totals?$"


def read(spec: Spec, context: ReadContext) -> Dataset:
    options: Options = spec.options
    choice: Choice = spec.choices
    given = context.tokenizers.get("tokenizer")
    texts = {name: kind for name, kind in choice.fields.items() if kind != "ids"}
    tokenizers = {name: _tokenizer(name, kind, spec, given) for name, kind in texts.items()}
    slow = any(tokenizer.slow for tokenizer in tokenizers.values())
    splits = context.read(spec.splits, partial(_encode, choice, options, tokenizers), slow)
    if choice.label:
        splits = with_labels(splits, choice.label, options.unlabelled, context)
    if choice.length is not None:
        context.notes.append(length_note(choice.length, choice.rate, choice.seconds))
    context.notes.extend(
        f"Lengths come from {m}, and the padding is left out." for m in choice.masks.values()
    )
    context.notes.extend(f"Of each list in {name}, only the first is read." for name in choice.first or ())
    for name in choice.optional:
        if count := sum(int((corpus.fields[name].lengths == 0).sum()) for corpus in splits.values()):
            context.notes.append(
                f"The column {name} is empty in {count_of(count, 'row')}, which is no fault."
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
    context.findings.extend(untranscribed(spec, splits))
    return Dataset("table", splits)


def _tokenizer(name: str, kind: str, spec: Spec, given: Tokenizer | None) -> Tokenizer:
    if isinstance(given, Pretrained):
        return replace(given, pools_unknowns=True)
    return given or (Listed() if kind == "tokens" else BUILT_IN[spec.splitting.get(name, "whitespace")])


def _encode(choice: Choice, options: Options, tokenizers: Mapping[str, Tokenizer], rows: Rows) -> Encoded:
    columns, fields = rows.columns, dict[str, Field]()
    own = {*choice.selected, *choice.masks.values(), choice.label and choice.label.column}
    named = choice.length is not None or not set(columns) <= own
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
        column = columns[name]
        if name in (choice.first or ()):
            column = first_texts(column)
            if name not in choice.optional:
                rows.reject(is_empty(column), "malformed-row", f"The row has no text in {name}.")
        elif name in (choice.written or ()):
            column = joined_texts(column)
        tokens = as_tokens(column) if choice.fields[name] == "tokens" else None
        texts = as_text(column, inner=TABLE_BAR) if tokens is None else as_text(tokens, joiner=" ")
        report_invisible(rows, texts)
        fields[name] = tokenizers[name].encode(tokens if isinstance(tokenizers[name], Listed) else texts)
    for name, mask in choice.masks.items():
        fields |= unpadded(fields, name, columns[mask], rows)
    if choice.label:
        meta[CELLS] = label_cells(choice.label, options.unlabelled, rows)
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
