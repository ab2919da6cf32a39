"""Entities that the knowledge base links to a topic just as it links the answers, but that are no answers."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Hashable, Iterable, Iterator, Set
from typing import NamedTuple

import pyarrow as pa

#: Relations, in the order that they are followed from the topic. One that is followed backward is `~id`.
Route = tuple[int, ...]

# A route through a hub, such as a genre, leads to so much that it explains nothing.
_SLACK, _FACTOR = 200, 10


class Question(NamedTuple):
    topic: int
    answers: frozenset[int]
    #: The lengths that its route may have.
    hops: range
    #: Equal for questions that differ only in their topic.
    wording: Hashable


class Routes:
    def __init__(self, kb: pa.Table) -> None:
        self._links: dict[int, dict[int, set[int]]] = defaultdict(lambda: defaultdict(set))
        columns = (kb[name].to_pylist() for name in ("subject", "relation", "object"))
        for subject, relation, other in zip(*columns, strict=True):
            self._links[subject][relation].add(other)
            self._links[other][~relation].add(subject)

    def missing(self, questions: Iterable[Question]) -> Iterator[tuple[int, Route, Set[int]]]:
        """Each question's number, its route and what that reaches besides its answers.

        A question is sound if any route gives just its answers. Otherwise its route is the one that
        questions of its wording mostly have, or else the one that reaches the least.
        """
        usual, doubts = defaultdict[Hashable, Counter[Route]](Counter), []
        for number, question in enumerate(questions):
            known = usual[question.wording]
            if route := next((r for r in known if self._follow(question.topic, r) == question.answers), None):
                known[route] += 1
                continue
            found = self._covering(question)
            exact = [route for route, reached in found.items() if reached == question.answers]
            known.update(exact)
            doubts += [(number, question, found)] if found and not exact else []
        for number, question, found in doubts:
            known = usual[question.wording]
            route = known.most_common(1)[0][0] if known else min(found, key=lambda route: len(found[route]))
            if route in found:
                yield number, route, found[route] - question.answers

    def _follow(self, topic: int, route: Route) -> Set[int]:
        reached: Set[int] = {topic}
        for relation in route:
            reached = self._step(reached, relation) - {topic}
        return reached

    def _step(self, entities: Set[int], relation: int) -> set[int]:
        return set[int]().union(*(self._links[entity].get(relation, ()) for entity in entities))

    def _covering(self, question: Question) -> dict[Route, set[int]]:
        """The shortest routes that reach every answer, with all that they reach."""
        ends: dict[Route, set[int]] = {(): {question.topic}}
        most = _SLACK + _FACTOR * len(question.answers)
        for hops in range(1, question.hops.stop):
            ends = {
                (*route, relation): self._step(entities, relation) - {question.topic}
                for route, entities in ends.items()
                if len(entities) <= most
                for relation in sorted(set[int]().union(*(self._links[entity] for entity in entities)))
            }
            found = {r: ends[r] for r in ends if question.answers <= ends[r] and len(ends[r]) <= most}
            if found and hops in question.hops:
                return found
        return {}
