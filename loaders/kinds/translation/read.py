"""Every translation format to the fields `source` and `target`, each ending in EOS."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace
from functools import partial

import pyarrow as pa
import pyarrow.compute as pc

from loaders.core import Corpus, Dataset, Field
from loaders.core.phrases import option
from loaders.core.spelling import quote
from loaders.formats.columns import as_text
from loaders.formats.rows import Rows
from loaders.formats.tfrecord import Records
from loaders.kinds.context import Encoded, ReadContext
from loaders.kinds.spec import Spec
from loaders.kinds.tokenizing import own_vocab, tokenizer_of
from loaders.kinds.translation.encoding import Side
from loaders.kinds.translation.options import SIDES, Options
from loaders.kinds.translation.prefix import OTHER, encode_prefixed, set_aside, swapped
from loaders.kinds.vocabs import attach_to_ids, open_vocab, refuse_cap, reject_unknown
from loaders.tokenizers.ids import as_ids, split_ids


def read(spec: Spec, context: ReadContext) -> Dataset:
    options: Options = spec.options
    tokenizers = {side: tokenizer_of(side, spec, context) for side in SIDES}
    tokenizers["target"] = tokenizers["target"].for_target()
    vocabs = {
        side: open_vocab(file, context)
        if (file := spec.vocabs.get(f"{side}_vocab"))
        else own_vocab(tokenizers[side], context)
        for side in SIDES
    }
    first = next(iter(spec.formats), None)
    has_text = not (first and first.select and first.select["source"].type == "ids")
    refuse_cap(options.vocab_size, *vocabs.values(), built=has_text and None in vocabs.values())
    if options.prefix and not has_text:
        raise ValueError(
            option("prefix")
            + " does not apply: the sources are token ids already. Remove it, or open the text."
        )
    if not has_text:
        splits = context.read(spec.splits, partial(_encode_ids, isinstance(first, Records)))
        for side, vocab in vocabs.items():
            bare = f"shown bare. Set {side}_vocab to read them as text"
            context.notes.append(f"The {side} ids are {f'decoded with {vocab.file}' if vocab else bare}.")
        return Dataset("translation", {s: attach_to_ids(c, vocabs, context) for s, c in splits.items()})
    sides = {name: Side.of(vocabs[name], tokenizers[name]) for name in SIDES}
    encode = partial(
        _encode_parallel if first and first.column_files else _encode_pairs, sides, options.prefix
    )
    splits = context.read(spec.splits, encode, any(side.tokenizer.slow for side in sides.values()))
    if options.prefix:
        splits = {split: swapped(corpus) for split, corpus in splits.items()}
        context.notes.append(f"The model gets {quote(options.prefix, 200)} before each source.")
    for name in SIDES:
        splits = sides[name].bind(splits, name, options.vocab_size, context)
    splits = {split: _sound(corpus, context) for split, corpus in splits.items()}
    if options.prefix:
        splits = {split: set_aside(corpus) for split, corpus in splits.items()}
    return Dataset("translation", splits)


def _encode_parallel(sides: dict[str, Side], prefix: str | None, rows: Rows) -> Encoded:
    """A pair with an empty side is rejected later: released vocabularies count its other side."""
    return _encode_sides(sides, prefix, rows.columns), {}


def _encode_pairs(sides: dict[str, Side], prefix: str | None, rows: Rows) -> Encoded:
    texts = {name: pc.ascii_trim_whitespace(as_text(rows.columns[name])) for name in sides}
    return _without_empty(rows, _encode_sides(sides, prefix, texts))


def _encode_sides(
    sides: dict[str, Side], prefix: str | None, texts: Mapping[str, pa.Array]
) -> dict[str, Field]:
    fields = {name: side.encode(texts[name]) for name, side in sides.items()}
    if prefix:
        fields[OTHER] = encode_prefixed(sides["source"], prefix, texts["source"], fields["source"])
    return fields


def _encode_ids(listed: bool, rows: Rows) -> Encoded:
    convert = as_ids if listed else split_ids
    fields = {name: convert(rows.columns[name], rows, f"the {name}") for name in SIDES}
    return _without_empty(rows, {name: replace(field, end_marks=1) for name, field in fields.items()})


def _without_empty(rows: Rows, fields: dict[str, Field]) -> Encoded:
    for side in SIDES:
        rows.reject(fields[side].lengths == 0, "empty-side", f"The {side} is empty.")
    return fields, {}


def _sound(corpus: Corpus, context: ReadContext) -> Corpus:
    for side in SIDES:
        corpus = context.reject(
            corpus, corpus.lengths(side) == 0, "empty-side", f"The {side} is empty.", side
        )
        corpus = reject_unknown(corpus, side, context)
    return corpus
