"""Rows that are the same or nearly so: within a split, across splits, and but for their label."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator, Mapping, Sequence

import numpy as np
import pyarrow as pa

from loaders.checks.copies import Copies, first_equal, where
from loaders.checks.folding import near_keys, spacing_keys
from loaders.checks.recordings import recording_hashes
from loaders.checks.recurring import recurring_lines
from loaders.checks.texts import as_field, content, has_text
from loaders.checks.timeline import AUDIO, Timeline, row_keys
from loaders.core import Corpus, Field, Finding
from loaders.core.arrays import TEXT, Array, BoolArray, HashArray, combined, mix
from loaders.core.field import hash_texts
from loaders.core.spelling import quote
from loaders.io.tasks import Runner
from loaders.kinds.conversations import is_chat, turns
from loaders.kinds.kind import Kind
from loaders.kinds.utterances import audio, transcript

_BUT_FOR = "but for case, spacing or punctuation"
# What touches this share of a split is how the corpus was made, if it touches this many rows too.
_DESIGN_SHARE, _DESIGN_ROWS, _DESIGN_TRANSCRIPTS = 1 / 3, 20, 5
# Anybody may say "Yes" or "Thank you". In bytes, so that a hanzi counts for more than a letter.
STOCK_PHRASE = 15
_TAGS = re.compile(r"(.*_)?(labels?|tags?)|[ux]?pos|ner", re.IGNORECASE)


def check_repeats(
    splits: Mapping[str, Corpus], kind: Kind, sides: Sequence[str], heard: Timeline | None, runner: Runner
) -> Iterator[Finding]:
    """`splits` come in the order train, dev, test. A row is reported by the closest match that it has.

    `heard` is the audio of all their rows, if they have any.
    """
    # A length with no id or path beside it says nothing of the content.
    corpora = [
        c
        for c in splits.values()
        if len(c) and (c.attributes or any(f.values is not None for f in c.fields.values()))
    ]
    if not corpora:
        return
    contents = [content(corpus) for corpus in corpora]
    labelled, keys = kind.labelled, [corpus.hashes for corpus in corpora]
    if heard is not None:
        corpora = heard.added_to(contents)
        labelled = next(((AUDIO, name) for name, f in contents[0].fields.items() if not f.seconds), None)
        keys = list(map(row_keys, corpora))
    recordings = _recordings(corpora) if heard is None else None
    if recordings is not None:
        keys = [mix(own * np.uint64(3) + named) for own, named in zip(keys, recordings, strict=True)]
    same = Copies(corpora, keys)
    recurring, remarks = recurring_lines(same, contents)
    yield from remarks
    exact = _with_labels(same, keys)
    for corpus, row, twins in exact.repeats(exact.repeated & ~recurring):
        message = f"This row repeats {where(twins[0], corpus, row)}."
        yield corpus.finding(row, "duplicate", "warning", message, twins=twins)
    for corpus, row, home, twins in same.leaks(same.leaked & ~recurring):
        message = f"This row is also in {home}, at {where(twins[0], corpus, row)}."
        yield corpus.finding(row, "split-overlap", "warning", message, twins=twins)
    reported = same.leaked | recurring
    for number, other, how, twins in heard.leaks(same) if heard else ():
        (corpus, row), reported[number] = same.row(number), True
        message = f"{how} also in {same.row(other)[0].split}, at {where(twins[0], corpus, row)}."
        yield corpus.finding(row, "split-overlap", "warning", message, twins=twins)
    yield from _near(contents, exact, recurring, reported, sides, recordings is not None, runner)
    for corpus, own in zip(corpora, keys, strict=True):
        if labelled:
            yield from _conflicts(corpus, *labelled, runner)
        elif recordings is None and (tagged := _tagged(corpus)):
            yield from _conflicts(corpus, *tagged, runner, ordered=True)
        is_text = heard is None and recordings is None and all(map(has_text, corpus.fields.values()))
        if is_text and corpus.label is not None:
            own = combined(*(spacing_keys(field, corpus.label, runner) for field in corpus.fields.values()))
        yield from _label_conflicts(corpus, own)


def _recordings(corpora: Sequence[Corpus]) -> list[HashArray] | None:
    """The audio that a table of transcripts names: one transcript with two recordings is two examples."""
    if any(audio(corpus) is not None for corpus in corpora):
        return None
    found = [hashes for hashes in map(recording_hashes, corpora) if hashes is not None]
    return found if len(found) == len(corpora) else None


def _with_labels(copies: Copies, keys: Sequence[HashArray]) -> Copies:
    """A row repeats another only with the same label. It leaks into another split with any."""
    if copies.corpora[0].label is None:
        return copies
    return Copies(copies.corpora, list(map(Corpus.with_label_hashes, copies.corpora, keys)))


def _near(
    corpora: Sequence[Corpus],
    same: Copies,
    recurring: BoolArray,
    reported: BoolArray,
    sides: Sequence[str],
    is_recorded: bool,
    runner: Runner,
) -> Iterator[Finding]:
    names = [name for name in corpora[0].fields if all(name in corpus.fields for corpus in corpora)]
    said = transcript(corpora[0])
    if is_recorded:
        said = next((name for name in names if corpora[0].fields[name].is_tokens), None)

    def keys_of(name: str) -> list[HashArray]:
        return near_keys([corpus.fields[name] for corpus in corpora], runner)

    if said in names:
        if len(corpora) > 1:
            yield from _shared_parts(Copies(corpora, keys_of(said)), reported, "transcript", said)
        return
    if not all(corpora[0].fields[name].is_tokens for name in names):
        return
    keys, whole = {name: keys_of(name) for name in names}, [np.zeros(len(c), np.uint64) for c in corpora]
    for column in keys.values():
        whole = [mix(before * np.uint64(3) + own) for before, own in zip(whole, column, strict=True)]
    near = Copies(corpora, whole)
    alike = _with_labels(near, whole)
    for corpus, row, twins in alike.repeats(alike.repeated & ~same.repeated & ~recurring):
        message = f"This row repeats {where(twins[0], corpus, row)}, {_BUT_FOR}."
        yield corpus.finding(row, "near-duplicate", "warning", message, twins=twins)
    for corpus, row, home, twins in near.leaks(near.leaked & ~reported):
        message = f"This row is also in {home}, at {where(twins[0], corpus, row)}, {_BUT_FOR}."
        yield corpus.finding(
            row, "near-overlap", "warning", message, twins=twins, pattern="nearly the same row"
        )
    if len(corpora) > 1 and is_chat(corpora[0]):
        prompts = near_keys([_prompts(corpus) for corpus in corpora], runner)
        yield from _shared_parts(Copies(corpora, prompts), reported | near.leaked, "prompt")
    elif len(corpora) > 1 and len(names) > 1:
        given = sides[0] if sides else _input(keys)
        yield from _shared_parts(Copies(corpora, keys[given]), reported | near.leaked, given)


def _input(keys: Mapping[str, Sequence[HashArray]]) -> str:
    """The first field, unless it has so few values that it must be a label."""
    counts = {name: len(pa.array(column[0]).unique()) for name, column in keys.items()}
    return next(name for name, count in counts.items() if 2 * count >= max(counts.values()))


def _prompts(corpus: Corpus) -> Field:
    said = ([text for role, text in turns(corpus, row) if role != "assistant"] for row in range(len(corpus)))
    return as_field(pa.array(map("\n".join, said), TEXT))


def _shared_parts(
    copies: Copies, reported: BoolArray, part: str, said: str | None = None
) -> Iterator[Finding]:
    """Rows of which one part is in an earlier split. `said` names the field, if it is a transcript."""
    chosen = copies.leaked & ~reported
    for corpus, own in zip(copies.corpora, copies.by_split(chosen), strict=True):
        field = corpus.fields.get(said or part)
        if field is not None:
            own &= field.lengths > 0
        if own.sum() >= max(_DESIGN_TRANSCRIPTS if said else _DESIGN_ROWS, _DESIGN_SHARE * len(corpus)):
            first = corpus.place(int(own.argmax()))
            message = (
                f"For {own.sum():,} rows of {corpus.split}, the first at line {first[1]}, an earlier split "
                f"has the same {part}. That seems to be the corpus's design, but a score on these rows says "
                f"little about a new {part}."
            )
            yield Finding("near-overlap", "warning", message, corpus.split, first[0])
            own[:] = False
    for corpus, row, home, twins in copies.leaks(chosen):
        if said is None or len(corpus.text(row, said).encode()) > STOCK_PHRASE:
            other = "other audio" if said else "another target" if part == "source" else "another answer"
            message = f"The {part} is also in {home}, at {where(twins[0], corpus, row)}, with {other}."
            yield corpus.finding(
                row, "near-overlap", "warning", message, twins=twins, pattern=f"the same {part}"
            )


def _conflicts(
    corpus: Corpus, given: str, label: str, runner: Runner, ordered: bool = False
) -> Iterator[Finding]:
    what = "audio has the transcript" if given == AUDIO else f"input has the {label}"
    labels = corpus.fields[label].hashes if ordered else _label_hashes(corpus.fields[label])
    # Tags go with their tokens, so those must be parted alike.
    inputs = corpus.fields[given].hashes if ordered else spacing_keys(corpus.fields[given], labels, runner)
    return _disagreements(corpus, inputs, labels, what, corpus.fields[label].text)


def _tagged(corpus: Corpus) -> tuple[str, str] | None:
    """A field of tokens, and another that has a label for each of them."""
    names = [name for name, field in corpus.fields.items() if field.is_tokens]
    tags = [name for name in names if _TAGS.fullmatch(name)]
    inputs = [name for name in names if name not in tags]
    if is_chat(corpus) or len(inputs) != 1 or not tags:
        return None
    is_aligned = np.array_equal(corpus.lengths(inputs[0]), corpus.lengths(tags[0]))
    return (inputs[0], tags[0]) if is_aligned else None


def _label_conflicts(corpus: Corpus, inputs: HashArray) -> Iterator[Finding]:
    if corpus.label is None:
        return
    rows = np.flatnonzero(~corpus.unlabelled)
    own = corpus.take(rows)
    yield from _disagreements(own, inputs[rows], corpus.label[rows], "input has the label", own.label_text)


def _disagreements(
    corpus: Corpus, inputs: HashArray, labels: Array, what: str, spell: Callable[[int], str]
) -> Iterator[Finding]:
    """Every row of a conflict is reported, since any of them may be the wrong one."""
    firsts = first_equal(inputs)
    differing = np.flatnonzero(labels != labels[firsts])
    rivals = dict(zip(firsts[differing].tolist(), differing.tolist(), strict=True))
    for row in np.flatnonzero(np.isin(firsts, firsts[differing])).tolist():
        first = firsts.item(row)
        other = rivals[first] if labels[row] == labels[first] else first
        twin = corpus.place(other)
        here, there = quote(spell(row)), quote(spell(other))
        message = f"The same {what} {here} here, but {there} at {where(twin, corpus, row)}."
        yield corpus.finding(row, "conflicting-labels", "warning", message, twins=(twin,))


def _label_hashes(field: Field) -> HashArray:
    if field.style != "list" or not field.is_text:
        return field.hashes
    # A list of answers is a set: its order means nothing.
    return field.row_sums(mix(hash_texts(field.token_table)).view(np.int64)).view(np.uint64)
