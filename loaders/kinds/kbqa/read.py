"""Questions and their knowledge base, under one dictionary whose ids depend on the files alone."""

from __future__ import annotations

import unicodedata
from dataclasses import replace
from functools import cache, partial

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from loaders.core import Corpus, DataError, Dataset, Field, Finding, Vocab
from loaders.core.arrays import TEXT, BoolArray, IntArray, positions, to_numpy
from loaders.core.phrases import option, the_option
from loaders.core.spelling import quote
from loaders.core.vocab import MISSING
from loaders.formats.lines import read_lines
from loaders.io.files import File
from loaders.kinds.context import ReadContext
from loaders.kinds.kbqa.knowledge import (
    COLUMNS,
    read_entities,
    read_triples,
    split_title,
    split_title_message,
)
from loaders.kinds.kbqa.options import Options
from loaders.kinds.kbqa.questions import encode_questions
from loaders.kinds.spec import Spec
from loaders.kinds.transforms import cut
from loaders.kinds.vocabs import (
    keep_ids,
    open_vocab,
    refuse_cap,
    reject_unknown,
    text_vocab,
    training_vocab,
)
from loaders.tokenizers.fields import first_token
from loaders.tokenizers.vocabs import Specials, bind, build_vocab

#: With this many questions affected, and this share of all, the fault is the knowledge base's.
PARTIAL_COUNT, PARTIAL_SHARE = 20, 0.2


def read(spec: Spec, context: ReadContext) -> Dataset:
    options: Options = spec.options
    subjects, relations, objects = triples = read_triples(spec.tables["kb"], context)
    table = spec.tables.get("entities")
    listed = [read_entities(table, context)] if table else []
    entities = _distinct([*listed, subjects, objects])
    tokenizer = None if options.tokenizer == "whitespace" else context.tokenizers.get("tokenizer")
    splits = context.read(
        spec.splits, partial(encode_questions, tokenizer), bool(tokenizer and tokenizer.slow)
    )
    if not listed and _is_partial(splits, entities, spec.tables["kb"].file.name, context):
        named = (_used(corpus.fields[name]) for corpus in splits.values() for name in ("_named", "answers"))
        entities = _distinct([entities, *named])
    splits = {split: _reject_strangers(corpus, entities, context) for split, corpus in splits.items()}
    size = None if tokenizer else options.vocab_size
    if spec.vocabs:
        vocab = open_vocab(spec.vocabs["vocab"], context)
        refuse_cap(size, vocab)
    elif size is not None:
        vocab = keep_ids(_capped(splits, _distinct([entities, relations]), size), "answers", size, context)
    else:
        words = [_used(corpus.fields["question"]) for corpus in splits.values()]
        origin = "built from the entities, the relations and the words of every split"
        built = build_vocab(_distinct([entities, relations, *words]), Specials(), origin=origin)
        vocab = keep_ids(built, "answers", None, context)
    ids = {name: vocab.lookup(column) for name, column in zip(COLUMNS, triples, strict=True)}
    for name, column in zip(COLUMNS, triples, strict=True):
        if (lacking := ids[name] == MISSING).any():
            first = quote(column[int(lacking.argmax())].as_py())
            cause = f"The knowledge base has {first}, but this vocabulary lacks it."
            raise DataError(cause, vocab.file, code="bad-vocab")
    context.notes.append(
        f"The knowledge base has {len(subjects):,} triples and there are {len(entities):,} entities. "
        f"The dictionary of {len(vocab):,} is {vocab.origin}."
    )
    asked = vocab
    if tokenizer is not None:
        splits = {
            s: replace(c, fields={**c.fields, "question": c.fields["_split"]}) for s, c in splits.items()
        }
        asked = text_vocab(splits, "question", tokenizer, options.vocab_size, context, "question")
    for split, corpus in splits.items():
        corpus = _with_types(corpus, spec.aids.get(f"question types:{split}"), options, context)
        splits[split] = _finish(corpus, asked, vocab, context)
    return Dataset("kbqa", splits, tables={"kb": pa.table(ids), "entities": pa.table({"name": entities})})


def per_answer(corpus: Corpus) -> Corpus:
    """One example for each answer. `meta["question"]` still gives its question's place in `dataset.rows`."""
    counts = corpus.lengths("answers")
    rows = np.repeat(np.arange(len(corpus)), counts)
    return cut(corpus, rows, positions(counts), np.ones_like(rows), ["answers"])


def _capped(splits: dict[str, Corpus], names: pa.Array, size: int) -> Vocab:
    """The `names` of the knowledge base, and as many of the most frequent words as there is room for."""
    if size <= len(names):
        raise ValueError(
            option("vocab_size")
            + f" must be more than the {len(names):,} entities and relations, not {size}."
        )
    words = training_vocab(splits, "question", Specials()).token_table
    origin = (
        f"built from the entities, the relations and the most frequent words, with at most {size:,} entries"
    )
    return build_vocab(
        _distinct([names, words]), Specials(unk="<unk>", last=("<unk>",)), size=size, origin=origin
    )


def _distinct(columns: list[pa.Array]) -> pa.Array:
    """In order of first appearance."""
    return pc.unique(pa.concat_arrays(columns))


def _used(field: Field) -> pa.Array:
    return field.token_table.take(pc.unique(pa.array(field.flat())))


def _strangers(field: Field, entities: pa.Array) -> BoolArray:
    return ~to_numpy(pc.is_in(field.token_table, entities))


def _rows_with(field: Field, marked: BoolArray) -> BoolArray:
    return field.row_sums(marked) > 0


def _is_partial(splits: dict[str, Corpus], entities: pa.Array, kb: str, context: ReadContext) -> bool:
    pairs = ([corpus.fields[name] for name in ("_named", "answers")] for corpus in splits.values())
    affected = sum(np.count_nonzero(sum(f.row_sums(_strangers(f, entities)) for f in pair)) for pair in pairs)
    total = sum(map(len, splits.values()))
    if affected < max(PARTIAL_COUNT, PARTIAL_SHARE * total):
        return False
    message = (
        f"{affected:,} of {total:,} questions name entities that the knowledge base lacks, so it seems "
        "partial. They were added to the dictionary. Give a list with "
        + the_option("entities")
        + " to check each one."
    )
    context.findings.append(Finding("partial-kb", "warning", message, file=kb))
    return True


def _reject_strangers(corpus: Corpus, entities: pa.Array, context: ReadContext) -> Corpus:
    """An answer must be an entity: that a question has the same word does not make it one."""
    answers = corpus.fields["answers"]
    suspects = np.flatnonzero(_rows_with(answers, _strangers(answers, entities))).tolist()
    names = set(entities.to_pylist()) if suspects else set()
    titles = {row: found[1] for row in suspects if (found := split_title(answers.spell(row), names))}
    broken = np.isin(np.arange(len(corpus)), list(titles))
    corpus = context.reject(corpus, broken, "split-answer", lambda row: split_title_message(titles[row]))
    lookalikes = cache(lambda: {_folded(name): name for name in entities.to_pylist()})
    for name, what in (("_named", "The question names"), ("answers", "An answer is")):
        field = corpus.fields[name]
        unknown = _strangers(field, entities)

        def explain(row: int, field: Field = field, unknown: BoolArray = unknown, what: str = what) -> str:
            stranger = first_token(field, row, unknown)
            like = lookalikes().get(_folded(stranger))
            hint = f" {quote(like)} is one: it differs in case, spacing or Unicode form." if like else ""
            return f"{what} {quote(stranger)}, which is not a known entity.{hint}"

        corpus = context.reject(corpus, _rows_with(field, unknown), "unknown-entity", explain)
    return corpus


def _folded(name: str) -> str:
    return "".join(unicodedata.normalize("NFKC", name).casefold().split())


def _with_types(corpus: Corpus, file: File | None, options: Options, context: ReadContext) -> Corpus:
    if file is None or not len(corpus):
        return corpus
    types = [line.strip() for line in read_lines(file, options.encoding) if line.strip()]
    rejected = [f.line for f in context.findings if f.split == corpus.split and f.severity == "error"]
    lines: IntArray = np.union1d(corpus.origin.lines, np.array(rejected, np.int64))
    if len(types) != len(lines):
        message = f"There are {len(types):,} types for {len(lines):,} questions, so they were not used."
        context.findings.append(Finding("line-count-mismatch", "warning", message, file=file.name))
        return corpus
    return replace(
        corpus, attributes={"type": pa.array(types, TEXT).take(lines.searchsorted(corpus.origin.lines))}
    )


def _finish(corpus: Corpus, asked: Vocab, vocab: Vocab, context: ReadContext) -> Corpus:
    named = corpus.fields["_named"]
    topics = np.full(len(corpus), MISSING, np.int32)
    has_topic = named.lengths > 0
    topics[has_topic] = vocab.lookup(named.token_table)[named.flat()[positions(named.lengths) == 0]]
    fields = {name: bind(corpus.fields[name], v) for name, v in (("question", asked), ("answers", vocab))}
    corpus = replace(corpus, fields=fields, attributes={**corpus.attributes, "topic": pa.array(topics)})
    for name in fields:
        corpus = reject_unknown(corpus, name, context)
    return replace(corpus, attributes={**corpus.attributes, "question": pa.array(np.arange(len(corpus)))})
