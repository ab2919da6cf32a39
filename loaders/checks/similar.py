"""`similar-text`: longer rows that are nearly copies, as after an added footer or a changed word."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import chain
from typing import NamedTuple

import numpy as np
from rapidfuzz.distance import Levenshtein

from loaders.checks import minhash
from loaders.checks.copies import first_equal, where
from loaders.checks.recordings import recording_hashes
from loaders.checks.row_texts import STEP_BYTES, CorpusTexts, RowTexts
from loaders.checks.word_hashes import WordHashes, hashing_tasks
from loaders.checks.words import WORD, Words
from loaders.core import Corpus, Finding
from loaders.core.arrays import Array, HashArray, IntArray, mix, offsets_of, row_blocks, sum_rows
from loaders.core.finding import Place
from loaders.io.tasks import Runner
from loaders.kinds.utterances import audio

SIMILAR = "similar-text"
#: The patterns of its findings.
WITHIN, ACROSS = "within a split", "across splits"
#: Of all the five-word runs that either row has, the share that both have.
THRESHOLD = 0.8
LEAST_WORDS = 25

# A prompt or an answer says something else if a replacement in it takes out or puts in so many words.
_REPLACED_WORDS = 3
_TASK_BYTES = 1 << 20
# While pairs are compared, a run's hash gives its highest bits to the number of its pair.
_PAIR_BITS = 16


class Signed(NamedTuple):
    """The rows that are long enough, each with a hash of all its words and its signature."""

    rows: IntArray
    keys: HashArray
    signatures: Array


class _Rows:
    """The long rows of all splits, numbered end to end."""

    def __init__(self, corpora: Sequence[Corpus], runner: Runner) -> None:
        self.texts = [CorpusTexts(corpus) for corpus in corpora]
        by_split = [texts.blocks(_TASK_BYTES) for texts in self.texts]
        blocks = [(split, rows) for split, own in enumerate(by_split) for rows in own]
        # Room for all rows. What short rows leave unused is never touched, and so takes no memory.
        room = sum(len(rows) for _, rows in blocks)
        splits, rows, keys = np.empty(room, np.int32), np.empty(room, np.int32), np.empty(room, np.uint64)
        signatures, count = np.empty((room, minhash.SLOTS), np.uint8), 0
        tasks = chain.from_iterable(map(hashing_tasks, self.texts, by_split))
        results = runner.map(sign, tasks, "Looking for similar texts", total=len(blocks))
        for (split, own), signed in zip(blocks, results, strict=True):
            new = slice(count, count := count + len(signed.rows))
            splits[new], rows[new], keys[new] = split, own[signed.rows], signed.keys
            signatures[new] = signed.signatures
        self.splits, self.rows, self.signatures = splits[:count], rows[:count], signatures[:count]
        #: For each, the first with the same words.
        self.origins = first_equal(keys[:count])

    def row(self, number: int) -> tuple[Corpus, int]:
        return self.texts[self.splits.item(number)].corpus, self.rows.item(number)

    def place(self, number: int) -> Place:
        corpus, row = self.row(number)
        return corpus.place(row)


def check_similar(
    splits: Mapping[str, Corpus], repeats: Iterable[Finding], runner: Runner
) -> Iterator[Finding]:
    """`splits` come in the order train, dev, test. A row among the `repeats` is not reported again."""
    corpora = [corpus for corpus in splits.values() if len(corpus)]
    # One text in two recordings is two examples.
    if any(audio(corpus) is not None or recording_hashes(corpus) is not None for corpus in corpora):
        return
    rows = _Rows(corpora, runner)
    twins = defaultdict[int, dict[int, float]](dict)
    for later, earlier, share in _similar_pairs(rows, runner):
        twins[later][earlier] = share
    if not twins:
        return
    copies = defaultdict[int, list[int]](list)
    for number in np.flatnonzero(rows.origins != np.arange(len(rows.origins))).tolist():
        if rows.splits[number] == rows.splits[rows.origins[number]]:
            copies[rows.origins.item(number)].append(number)
    reported = {(f.file, f.line) for f in repeats if f.code != "conflicting-labels"}
    places: dict[tuple[int, ...], tuple[Place, ...]] = {}
    for number, shares in sorted(twins.items()):
        corpus, row = rows.row(number)
        if corpus.place(row) in reported:
            continue
        home = rows.splits[min(shares)]
        own = tuple(sorted((n for n in shares if rows.splits[n] == home), key=lambda n: (-shares[n], n)))
        is_leak = home != rows.splits[number]
        if is_leak and own not in places:
            places[own] = tuple(map(rows.place, [*own, *(copy for n in own for copy in copies.get(n, ()))]))
        twin = rows.place(own[0])
        other = f"a row of {rows.row(own[0])[0].split}, at " if is_leak else ""
        message = (
            f"This row shares {int(100 * shares[own[0]] + 1e-9)}% of its five-word runs with "
            f"{other}{where(twin, corpus, row)}."
        )
        found, pattern = (places[own], ACROSS) if is_leak else ((twin,), WITHIN)
        yield corpus.finding(row, SIMILAR, "warning", message, twins=found, pattern=pattern)


def sign(task: RowTexts | WordHashes) -> Signed:
    if isinstance(task, WordHashes):
        return _signed(task, 0)
    steps = [_signed(WordHashes.of(step), first) for first, step in task.steps()]
    return Signed(*map(np.concatenate, zip(*steps, strict=True)))


def _signed(words: WordHashes, first: int) -> Signed:
    runs, counts = minhash.shingles(words.hashes, words.counts)
    # System prompts go to one more row, which nobody reads.
    rows, room = np.where(words.is_system, words.row_count, words.rows), words.row_count + 1
    is_long = (np.bincount(rows, words.weights, room) >= LEAST_WORDS * WORD) & (
        np.bincount(rows, counts, room) > 0
    )
    long = np.flatnonzero(is_long[:-1])
    keys = np.zeros(words.row_count, np.uint64)
    np.add.at(keys, words.rows, mix(sum_rows(runs, counts) + sum_rows(words.hashes, words.counts)))
    return Signed(
        first + long, keys[long], minhash.signatures(minhash.least_hashes(runs, counts, rows, room)[long])
    )


def _similar_pairs(rows: _Rows, runner: Runner) -> Iterator[tuple[int, int, float]]:
    """The later row, the earlier one, and their share. A row tries its candidates until one is confirmed."""
    distinct = np.flatnonzero(rows.origins == np.arange(len(rows.origins)))
    own, candidates = minhash.candidates(rows.signatures, rows.splits, distinct)
    own, candidates = np.repeat(own, minhash.SIDES), candidates.reshape(-1, minhash.KEPT)
    unmatched = np.ones(len(own), bool)
    for others in candidates.T:
        tried = np.flatnonzero(unmatched & (others >= 0))
        later, earlier = np.maximum(own, others)[tried], np.minimum(own, others)[tried]
        shares = _shares(rows, later, earlier, runner)
        found = shares >= THRESHOLD
        unmatched[tried[found]] = False
        yield from zip(later[found].tolist(), earlier[found].tolist(), shares[found].tolist(), strict=True)


def _shares(rows: _Rows, later: IntArray, earlier: IntArray, runner: Runner) -> Array:
    shares, blocks = np.zeros(len(later)), list[tuple[CorpusTexts, CorpusTexts, IntArray]]()
    homes = rows.splits[later].astype(np.int64) * len(rows.texts) + rows.splits[earlier]
    order = np.argsort(homes, kind="stable")
    for pairs in filter(len, np.split(order, np.flatnonzero(np.diff(homes[order])) + 1)):
        one, other = (rows.texts[split] for split in divmod(int(homes[pairs[0]]), len(rows.texts)))
        if one.corpus.label is not None and other.corpus.label is not None:
            labels = one.corpus.label[rows.rows[later[pairs]]], other.corpus.label[rows.rows[earlier[pairs]]]
            # As for exact repeats: a row leaks with any label, but repeats another only with the same.
            pairs = pairs[(labels[0] == labels[1]) | (one is not other)]
        sizes = np.maximum(one.sizes[rows.rows[later[pairs]]], STEP_BYTES >> _PAIR_BITS)
        blocks += [(one, other, pairs[block]) for block in row_blocks(sizes, STEP_BYTES)]
    tasks = (
        (one.take(rows.rows[later[own]]), other.take(rows.rows[earlier[own]]), one.corpus.label is not None)
        for one, other, own in blocks
    )
    results = runner.map(_compare, tasks, "Comparing similar texts", total=len(blocks))
    for (_, _, done), own_shares in zip(blocks, results, strict=True):
        shares[done] = own_shares
    return shares


class _Side:
    """One row of each pair."""

    def __init__(self, texts: RowTexts) -> None:
        parts = texts.parts()
        order = np.flatnonzero(~parts.is_system)
        order = order[np.argsort(parts.rows[order], kind="stable")]
        words = Words.of(parts.texts.take(order))
        self._hashes, self._firsts = words.hashes(), words.firsts.tolist()
        self._parts = offsets_of(np.bincount(parts.rows[order], minlength=len(texts))).tolist()
        runs, counts = minhash.shingles(self._hashes, words.counts)
        pairs = np.repeat(parts.rows[order], counts).astype(np.uint64)
        runs = np.sort(pairs << np.uint64(64 - _PAIR_BITS) | runs >> np.uint64(_PAIR_BITS))
        #: The distinct ones, each under the number of its pair.
        self.runs = np.delete(runs, np.flatnonzero(runs[1:] == runs[:-1]))

    def parts(self, pair: int) -> Iterator[HashArray]:
        for part in range(self._parts[pair], self._parts[pair + 1]):
            yield self._hashes[self._firsts[part] : self._firsts[part + 1]]


def _compare(task: tuple[RowTexts, RowTexts, bool]) -> Array:
    """The Jaccard similarity of each pair's runs. It is 0 for rows that ask or answer something else."""
    ones, others, is_labelled = task
    one, other = _Side(ones), _Side(others)

    def count(runs: HashArray) -> IntArray:
        return np.bincount((runs >> np.uint64(64 - _PAIR_BITS)).view(np.int64), minlength=len(ones))

    runs = np.sort(np.concatenate([one.runs, other.runs]))
    both = count(runs[1:][runs[1:] == runs[:-1]])
    shares = both / (count(runs) - both)
    if is_labelled or ones.are_chats or len(ones.columns) > 1:
        for pair in np.flatnonzero(shares >= THRESHOLD).tolist():
            if any(map(_says_something_else, one.parts(pair), other.parts(pair))):
                shares[pair] = 0
    return shares


def _says_something_else(one: HashArray, other: HashArray) -> bool:
    """Whether a passage of a field or a turn is replaced, or most of it. Added words replace none."""
    if one.tobytes() == other.tobytes():
        return False
    shorter, ours, theirs, kept = min(len(one), len(other)), 0, 0, 0
    # In a short question, another name is another question.
    most = _REPLACED_WORDS if shorter >= LEAST_WORDS else 2
    for edit in Levenshtein.opcodes(one.tolist(), other.tolist()):
        size = edit.src_end - edit.src_start
        if edit.tag == "equal":
            kept += size
            if size >= minhash.SHINGLE:
                ours = theirs = 0
            continue
        ours, theirs = ours + size, theirs + edit.dest_end - edit.dest_start
        if ours and theirs and max(ours, theirs) >= most:
            return True
    return 2 * kept <= shorter and kept < shorter
