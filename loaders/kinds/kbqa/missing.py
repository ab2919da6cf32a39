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

        Its route is the one that most often gives just the answers to questions of its wording. If no
        route ever does, it is the one that reaches the least.
        """
        votes, seen = defaultdict[Hashable, Counter[Route]](Counter), []
        for question in questions:
            known = votes[question.wording]
            exact = [route for route in known if self._follow(question.topic, route) == question.answers]
            found = {} if exact else self._covering(question)
            exact += [route for route, reached in found.items() if reached == question.answers]
            known.update(exact)
            seen.append((question, exact, min(found, key=lambda route: len(found[route]), default=())))
        for number, (question, exact, narrowest) in enumerate(seen):
            known = votes[question.wording]
            route, count = known.most_common(1)[0] if known else (narrowest, 0)
            sound = any(known[own] == count for own in exact)
            if route and not sound and (reached := self._follow(question.topic, route)) > question.answers:
                yield number, route, reached - question.answers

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
