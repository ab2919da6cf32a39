"""`blend`: one corpus of several, whose batches have the same keys and whose ids mean the same."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial, reduce
from operator import add

import numpy as np
import pyarrow as pa

from loaders.core import Corpus, Dataset, Origin, Vocab
from loaders.core.arrays import TEXT, Array, IntArray
from loaders.core.blend import Blend, Mix, Unit
from loaders.core.field import IGNORED
from loaders.core.joining import Rows, joined_fields, joined_rows
from loaders.core.phrases import option
from loaders.core.sharing import Work, if_large, joined_shelf, shared
from loaders.core.spelling import listed, quote, visible
from loaders.core.tokens import counted_fields, is_shifted
from loaders.kinds.fields import loss_fields, spelled_fields


class DifferentVocabularies(ValueError):
    """One tokenizer for all sources would settle it."""


def blend(
    corpora: Mapping[str, Corpus],
    weights: Mapping[str, float] | None = None,
    *,
    temperature: float | None = None,
    by: Unit = "tokens",
    total: int | None = None,
) -> Blend:
    """One stream from several corpora, for a `Loader`. A batch's `index` counts through them in their order.

    `weights` are each source's share of an epoch, counted in `by`: "tokens", "examples" or "loss_tokens".
    A `temperature` above 1 evens out the weights, or without them the sources' sizes. `total` is an epoch's
    size in the same unit, and by default that of the sources together. With none of the three, an epoch
    holds every example once.
    """
    return blend_of(corpora, Mix(weights, temperature, by, total))


def blend_of(corpora: Mapping[str, Corpus], mix: Mix) -> Blend:
    _check_sources(corpora, mix)
    alike = _with_same_fields(corpora)
    _check_labels(alike)
    first, parts = next(iter(alike.values())), list(alike.values())
    for name in first.fields:
        _check_field(alike, name)
    shelf = joined_shelf(corpus.shelf for corpus in parts)
    work = Work("blend", parts, list(alike), passed=parts)
    rows, origin, truncated, label, names = shared(
        if_large(shelf, sum(map(len, parts))), work, partial(_per_row, alike)
    )
    joined = Corpus(
        joined_fields([corpus.fields for corpus in parts], rows),
        origin,
        reduce(add, (corpus.ledger for corpus in parts)),
        {**_attributes(parts), "source": names},
    )
    result = Blend(
        joined.fields,
        joined.origin,
        joined.ledger,
        joined.attributes,
        split=first.split if len({corpus.split for corpus in parts}) == 1 else None,
        truncated=truncated,
        label=label,
        shelf=shelf,
        leftovers=tuple(error for corpus in parts for error in corpus.leftovers),
        classes=max((corpus.classes for corpus in parts), key=len),
        sources=dict(corpora),
        mix=mix,
        counted=_counted(joined),
        learned=tuple(loss_fields(joined)),
    )
    if mix.by == "loss_tokens":
        result.require_loss()
    return result


def _per_row(
    corpora: Mapping[str, Corpus],
) -> tuple[dict[str, Rows], Origin, dict[str, IntArray], Array | None, pa.Array]:
    """All that a blend has for each example: its rows, origin, lost tokens, label and source's name."""
    parts = list(corpora.values())
    truncated = {
        name: np.concatenate([c.truncated.get(name, np.zeros(len(c), np.int64)) for c in parts])
        for name in parts[0].fields
        if any(name in corpus.truncated for corpus in parts)
    }
    labels = [corpus.label for corpus in parts if corpus.label is not None]
    numbers = np.repeat(np.arange(len(parts), dtype=np.int32), [len(corpus) for corpus in parts])
    names = pa.DictionaryArray.from_arrays(numbers, pa.array(list(corpora), TEXT))
    rows = joined_rows([corpus.fields for corpus in parts])
    return rows, _origin(parts), truncated, np.concatenate(labels) if labels else None, names


def _check_sources(corpora: Mapping[str, Corpus], mix: Mix) -> None:
    if isinstance(corpora, Dataset) or not isinstance(corpora, Mapping) or not corpora:
        raise TypeError(
            'blend takes corpora by name, as in {"chats": chats["train"], "text": text["train"]}.'
        )
    for name, corpus in corpora.items():
        if not isinstance(name, str):
            raise TypeError(f"The name of a source must be a string, not {name!r}.")
        if isinstance(corpus, Blend):
            raise TypeError(f"{quote(name)} is a blend itself. Give all sources to one call of blend.")
        if not isinstance(corpus, Corpus):
            raise TypeError(
                f'{quote(name)} must be one split, as in dataset["train"], not a {type(corpus).__name__}.'
            )
    if mix.weights is None:
        return
    if strangers := [quote(str(name)) for name in mix.weights if name not in corpora]:
        known = listed(list(map(quote, corpora)))
        raise ValueError(f"There is a weight for {listed(strangers)}, but the sources are {known}.")
    if lacking := [quote(name) for name in corpora if name not in mix.weights]:
        raise ValueError(f"There is no weight for {listed(lacking)}. Give each source one; 0 leaves it out.")


def _with_same_fields(corpora: Mapping[str, Corpus]) -> Mapping[str, Corpus]:
    """Beside chats, plain text gives what they give."""
    if any({"input_ids", "labels"} == set(corpus.fields) for corpus in corpora.values()):
        corpora = {name: _unshifted(corpus) for name, corpus in corpora.items()}
    (first, own), *others = corpora.items()
    for name, corpus in others:
        if set(corpus.fields) != set(own.fields):
            is_text = any(len(each.fields) == 1 and each.label is None for each in (own, corpus))
            advice = " Read a table of documents with " + option("kind", '"lm"') + "." if is_text else ""
            raise ValueError(
                f"The sources of a blend must give a model the same inputs. But {quote(first)} has "
                f"{visible(listed(list(own.fields)))}, and {quote(name)} has "
                f"{visible(listed(list(corpus.fields)))}." + advice
            )
    return corpora


def _unshifted(corpus: Corpus) -> Corpus:
    """Running text as `input_ids`, each of which is its own label. A model shifts those itself."""
    if not is_shifted(corpus.fields) and list(corpus.fields) != ["input_ids"]:
        return corpus
    name = spelled_fields(corpus)[0]
    text, names = corpus.fields[name], ("input_ids", "labels")
    return replace(
        corpus,
        fields={"input_ids": text, "labels": replace(text, pad_value=IGNORED)},
        truncated=dict.fromkeys(names, corpus.truncated[name]) if name in corpus.truncated else {},
    )


def _check_labels(corpora: Mapping[str, Corpus]) -> None:
    def described(corpus: Corpus) -> str:
        if corpus.label is None:
            return "no label"
        if corpus.label.dtype.kind == "f":
            return "scores"
        return f"the classes {listed(list(map(quote, corpus.classes)), 8)}" if corpus.classes else "classes"

    def sort(corpus: Corpus) -> object:
        if corpus.label is None:
            return None
        # Numbers keep their values, so they mean the same although a source may lack some.
        names = () if all(name.lstrip("-").isdecimal() for name in corpus.classes) else corpus.classes
        return corpus.label.dtype.kind, names

    (first, own), *others = corpora.items()
    for name, corpus in others:
        if sort(corpus) != sort(own):
            raise ValueError(
                f"The labels of a blend must mean the same in all sources. But {quote(first)} has "
                f"{described(own)}, and {quote(name)} has {described(corpus)}."
            )


def _check_field(corpora: Mapping[str, Corpus], name: str) -> None:
    fields = {source: corpus.fields[name] for source, corpus in corpora.items()}
    sorts = {
        source: (field.is_tokens, field.settings, field.seconds, field.values is None or field.blank.shape)
        for source, field in fields.items()
    }
    first = next(iter(fields))
    if other := next((source for source in sorts if sorts[source] != sorts[first]), None):
        raise ValueError(
            f"{quote(first)} and {quote(other)} hold different things in {visible(name)}. Read both with "
            "the same options, such as " + option("features") + " and " + option("sample_rate") + "."
        )
    if any(field.ignores for field in fields.values()):
        return  # Labels have the ids of their inputs.
    # Whoever makes a corpus in memory answers for its ids.
    vocabs = {s: f.vocab for s, f in fields.items() if f.vocab or corpora[s].origin.hashes is not None}
    for (one, own), (other, theirs) in zip(vocabs.items(), list(vocabs.items())[1:], strict=False):
        if not _is_same(own, theirs):
            raise DifferentVocabularies(
                f"The sources of a blend must share one tokenizer or vocabulary, or an id would mean two "
                f"things. In {visible(name)}, {quote(one)} has {_described(own)}, and {quote(other)} has "
                f"{_described(theirs)}. Give each source the same tokenizer, or the same vocabulary file."
            )


def _is_same(one: Vocab | None, other: Vocab | None) -> bool:
    if one is None or other is None:
        return one is other
    return bool(one.token_table.equals(other.token_table)) and one.aliases == other.aliases


def _described(vocab: Vocab | None) -> str:
    return "bare ids" if vocab is None else visible(f"a vocabulary of {len(vocab):,} tokens {vocab.origin}")


def _counted(corpus: Corpus) -> tuple[str, ...]:
    """Speech counts by its frames. Labels that lie over their inputs are no further tokens."""
    if timed := [name for name, field in corpus.fields.items() if not field.is_tokens]:
        return tuple(timed)
    counted = counted_fields(corpus.fields)
    return tuple(name for name, field in corpus.fields.items() if field in counted)


def _origin(parts: Sequence[Corpus]) -> Origin:
    origins, file_ids, spans = [corpus.origin for corpus in parts], [], []
    files = rows = 0
    for origin in origins:
        file_ids.append(origin.file_ids + np.int32(files))
        files += len(origin.files)
    is_regrouped = any(origin.spans is not None for origin in origins)
    if is_regrouped:
        for origin in origins:
            own = np.arange(len(origin.lines))[:, None] + [0, 1] if origin.spans is None else origin.spans
            spans.append(own + rows)
            rows += int(own.max(initial=0))
    return Origin(
        tuple(file for origin in origins for file in origin.files),
        np.concatenate(file_ids),
        np.concatenate([origin.lines for origin in origins]),
        {
            name: tuple(file for each in origins for file in each.field_files.get(name, each.files))
            for origin in origins
            for name in origin.field_files
        },
        spans=np.concatenate(spans) if is_regrouped else None,
    )


def _attributes(parts: Sequence[Corpus]) -> dict[str, pa.Array]:
    """Those that all sources have."""
    return {
        name: pa.chunked_array([corpus.attributes[name] for corpus in parts])
        for name, column in parts[0].attributes.items()
        if all(name in corpus.attributes and corpus.attributes[name].type == column.type for corpus in parts)
    }
