"""Whether answers are whole, and whether the knowledge base leads to them."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Iterator
from itertools import starmap

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from loaders.core import Corpus, Dataset, Finding
from loaders.core.arrays import TEXT, positions, sum_rows, to_numpy
from loaders.core.spelling import count_of, listed, quote, visible
from loaders.io.tasks import Runner
from loaders.kinds.kbqa.knowledge import split_title, split_title_message
from loaders.kinds.kbqa.missing import Question, Routes
from loaders.kinds.kbqa.options import Options
from loaders.kinds.kbqa.read import PARTIAL_COUNT, PARTIAL_SHARE

_MOST_HOPS = 3


class _Graph:
    """The triples as edges that lead both ways, as MetaQA's questions follow them."""

    def __init__(self, kb: pa.Table) -> None:
        self._neighbours: dict[int, set[int]] = defaultdict(set)
        for subject, other in zip(kb["subject"].to_pylist(), kb["object"].to_pylist(), strict=True):
            self._neighbours[subject].add(other)
            self._neighbours[other].add(subject)

    def first_unreached(self, topic: int, answers: list[int], hops: int) -> int | None:
        """The index of the first answer that is over `hops` steps from the topic."""
        near = {topic}
        for _ in range(hops - 1):
            near = near.union(*(self._neighbours[entity] for entity in near))
        # The last step is taken from the answer's side: it is by far the widest from the topic's.
        reached = (answer in near or not near.isdisjoint(self._neighbours[answer]) for answer in answers)
        return next((at for at, found in enumerate(reached) if not found), None)


def check(dataset: Dataset, options: Options, runner: Runner) -> Iterator[Finding]:
    names = dataset.tables["entities"]["name"].combine_chunks()
    titles = set(names.filter(pc.match_substring(names, ",")).to_pylist())
    graph = _Graph(dataset.tables["kb"])
    unreached: list[tuple[Corpus, int, int, int]] = []
    reached: list[tuple[Corpus, int, range]] = []
    for corpus in dataset.rows.values():
        yield from _split_titles(corpus, titles)
        topics = to_numpy(corpus.attributes["topic"])
        for row in np.flatnonzero(topics < 0).tolist():
            yield corpus.finding(
                row, "no-topic", "warning", "The question names no entity in square brackets."
            )
        hops = [_hops(dataset, file) for file in corpus.origin.files]
        for row in np.flatnonzero(topics >= 0).tolist():
            steps = hops[corpus.origin.file_ids[row]]
            at = graph.first_unreached(int(topics[row]), corpus.fields["answers"][row].tolist(), steps[-1])
            if at is None:
                reached.append((corpus, row, steps))
            else:
                unreached.append((corpus, row, at, steps[-1]))
    total = sum(map(len, dataset.rows.values()))
    whole = len(unreached) < max(PARTIAL_COUNT, PARTIAL_SHARE * total)
    # Where a question's true route may be absent, a longer one reaches its answers by chance.
    judged = reached if whole else [(c, row, range(1, 2)) for c, row, steps in reached if 1 in steps]
    yield from _missing_answers(dataset.tables["kb"], judged)
    if whole:
        for corpus, row, at, steps in unreached:
            answer = quote(corpus.fields["answers"].spell(row)[at])
            message = (
                f"The knowledge base does not lead from the topic to {answer} in {count_of(steps, 'hop')}."
            )
            yield corpus.finding(row, "unreachable-answer", "warning", message, position=at)
    elif not any(finding.code == "partial-kb" for finding in dataset.findings):
        message = (
            f"For {len(unreached):,} of {total:,} questions, the {len(dataset.tables['kb']):,} triples do "
            "not lead from the topic to every answer. The knowledge base seems partial."
        )
        yield Finding("partial-kb", "warning", message)


def _missing_answers(kb: pa.Table, rows: list[tuple[Corpus, int, range]]) -> Iterator[Finding]:
    def question(corpus: Corpus, row: int, hops: range) -> Question:
        topic, example = corpus.attributes["topic"][row].as_py(), corpus[row]
        wording = tuple(token for token in example["question"].tolist() if token != topic)
        return Question(topic, frozenset(example["answers"].tolist()), hops, wording)

    found = list(Routes(kb).missing(starmap(question, rows)))
    if len(found) >= max(PARTIAL_COUNT, PARTIAL_SHARE * len(rows)):
        message = (
            f"For {len(found):,} questions, the knowledge base gives more answers than are listed. Either "
            "the lists are samples, or the questions ask for more than a chain of relations."
        )
        yield Finding("missing-answer", "warning", message)
        return
    for number, route, others in found:
        corpus, row, _ = rows[number]
        vocab = corpus.fields["answers"].vocab
        assert vocab is not None
        names = listed(sorted(quote(vocab.tokens[entity]) for entity in others), 3)
        way = visible(", then ".join(vocab.tokens[max(relation, ~relation)] for relation in route))
        message = f"The answers lack {names}, which the topic leads to in the same way: by {way}."
        yield corpus.finding(row, "missing-answer", "warning", message, field="answers")


def _hops(dataset: Dataset, file: str) -> range:
    """How many steps may lead to an answer: the number in the nearest folder that is called like 2-hop."""
    found = re.findall(r"(?<![0-9])([1-9])[-_ ]?hop", (dataset.root / file).as_posix(), re.IGNORECASE)
    return range(int(found[-1]), int(found[-1]) + 1) if found else range(1, _MOST_HOPS + 1)


def _split_titles(corpus: Corpus, titles: set[str]) -> Iterator[Finding]:
    answers = corpus.fields["answers"]
    pieces = [[piece.strip() for piece in title.split(",")] for title in titles]
    starts, seconds = (
        to_numpy(pc.is_in(answers.token_table, pa.array([p[at] for p in pieces], TEXT))) for at in (0, 1)
    )
    values = answers.flat()
    suspect = seconds[values] & np.roll(starts[values], 1) & (positions(answers.lengths) > 0)
    for row in np.flatnonzero(sum_rows(suspect, answers.lengths)).tolist():
        if found := split_title(answers.spell(row), titles):
            yield corpus.finding(
                row, "split-answer", "warning", split_title_message(found[1]), position=found[0]
            )
