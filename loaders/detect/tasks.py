"""Small readings of a wide table: one input, perhaps with its passage, and one target."""

from __future__ import annotations

import re
from collections.abc import Collection, Sequence

from loaders.detect.cells import are_mostly_sentences, column_type
from loaders.detect.classes import is_count
from loaders.detect.columns import as_cell, could_be_data, name_words, numbered_choices
from loaders.detect.question_tasks import PASSAGES
from loaders.detect.table_content import is_target
from loaders.formats.rows import Sample

_CHOICES = frozenset(["choice", "choices", "options", "candidates", "endings", "distractor", "distractors"])
#: These would give the answer away.
REASONS = frozenset(["explanation", "rationale", "reasoning", "solution", "derivation", "comment"])
#: A text that is so named is made from the other, and is the thing to learn.
_REWRITTEN = re.compile(
    r"correct|simpl|normali[sz]|rewr|edit|revis|paraphr|translat|fixed|clean", re.IGNORECASE
)
_MOST_TASKS, _JUDGED_CHARACTERS = 3, 2000


def plain_tasks(names: Sequence[str], sample: Sample, gathered: Collection[str]) -> list[list[str]]:
    """The columns of each, the likeliest first. The `gathered` ones lie in lists of objects."""
    if choices := numbered_choices(names):
        return _multiple_choice(names, choices)
    if any(_CHOICES.intersection(name_words(name)) for name in names):
        return []
    if tasks := questions_with_answers(names, sample, gathered):
        return tasks[:_MOST_TASKS]
    if speakers := two_speakers({name: sample[name] for name in names}, gathered):
        return [speakers]
    copies = near_copies(names, sample)
    originals = [name for name in names if name not in copies]
    if not copies or len(originals) < 2:
        return []
    copy_of = {original: copy for copy, original in copies.items()}
    return [originals, [copy_of.get(name, name) for name in originals]]


def _multiple_choice(names: Sequence[str], choices: Sequence[str]) -> list[list[str]]:
    """With the column that says which choices are right, where that is no label."""
    others = [name for name in names if name not in choices and not is_count(name)]
    keys = [name for name in others if {"correct", "answer", "answers", "gold"} & set(name_words(name))]
    inputs = [name for name in others if name not in keys and REASONS.isdisjoint(name_words(name))]
    is_listed = len(keys) == 1 and keys[0].lower().endswith("s")
    return [[*inputs, *choices, *keys]] if inputs and is_listed else []


def questions_with_answers(
    names: Sequence[str], sample: Sample, gathered: Collection[str]
) -> list[list[str]]:
    """A question goes with the answer whose name is otherwise the same, as question_pt with answer_pt."""
    plain = [name for name in names if name not in gathered and _is_text(name, sample)]

    def by_qualifier(word: str) -> dict[tuple[str, ...], str]:
        named = (name for name in plain if word in name_words(name))
        return {tuple(each for each in name_words(name) if each != word): name for name in named}

    questions, answers = by_qualifier("question") or by_qualifier("query"), by_qualifier("answer")
    asked = {"question", "query", "answer", *REASONS}
    rest = [n for n in names if asked.isdisjoint(name_words(n.rpartition(".")[2])) and not is_target(n)]
    return [
        [*_passage(question, qualifier, rest, sample), question, answers[qualifier]]
        for qualifier, question in questions.items()
        if answers.get(qualifier, question) != question
    ]


def _passage(question: str, qualifier: Sequence[str], names: Sequence[str], sample: Sample) -> list[str]:
    """The one that is so named, in the question's language if it says so. Or else a far longer text."""
    texts = [n for n in names if column_type(n, sample[n]) == "text" and could_be_data(n, sample[n])]
    sizes = {name: sum(len(as_cell(value)) for value in sample[name]) for name in (*texts, question)}
    if named := [name for name in texts if PASSAGES.intersection(name_words(name))]:
        words = {name: set(name_words(name)) for name in named}
        long = [name for name in named if 2 * sizes[name] >= max(map(sizes.__getitem__, named))]
        return [max(long, key=lambda name: (len(words[name].intersection(qualifier)), -len(words[name])))]
    longest = sorted(texts, key=lambda name: -sizes[name])[:1]
    return [name for name in longest if sizes[name] > 2 * sizes[question]]


def two_speakers(sample: Sample, gathered: Collection[str]) -> list[str]:
    """The only two columns of sentences, if they are one key of two objects: user.text and system.text."""
    said = [
        name
        for name, values in sample.items()
        if name not in gathered
        and _is_text(name, sample)
        and are_mostly_sentences(list(map(as_cell, values)))
    ]
    keys = {name.partition(".")[2] for name in said}
    return said if len(said) == 2 and len(keys) == 1 and "" not in keys else []


def silent_speaker(sample: Sample, gathered: Collection[str]) -> tuple[str, ...]:
    """Of two speakers, one that some turns lack, as the first of each dialogue may. Those turns are sound."""
    speakers = two_speakers(sample, gathered)
    most = max((len(sample[name]) for name in speakers), default=0)
    return tuple(name for name in speakers if len(sample[name]) < most)


def plainly_named(names: Sequence[str]) -> list[str]:
    """Without those such as sentence_a_original, whose names extend another's."""
    words = {name: set(name_words(name)) for name in names}
    return [name for name in names if not any(other < words[name] for other in words.values())]


def near_copies(names: Sequence[str], sample: Sample) -> dict[str, str]:
    """Each column such as delex_text, with the one whose name it extends and whose words it largely has."""
    words = {name: set(name_words(name)) for name in names if _is_text(name, sample)}
    return {
        copy: original
        for copy in words
        if not (is_target(copy) or _REWRITTEN.search(copy))
        for original in words
        if words[original] < words[copy] and _share_words(sample[original], sample[copy])
    }


def _share_words(first: Sequence[object], second: Sequence[object]) -> bool:
    shared = total = 0
    for cells in zip(first, second, strict=False):
        own, other = (set(re.findall(r"\w+", as_cell(cell)[:_JUDGED_CHARACTERS].lower())) for cell in cells)
        shared, total = shared + len(own & other), total + max(len(own), len(other))
    return 5 * shared > 2 * total


def _is_text(name: str, sample: Sample) -> bool:
    values = sample[name]
    return all(isinstance(value, str | None) for value in values) and column_type(name, values) == "text"
