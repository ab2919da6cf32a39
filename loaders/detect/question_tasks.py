"""Tables whose columns are named as the parts of a question: its passage, choices, working and answer."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from typing import Any, NamedTuple

from loaders.detect.cells import are_written_lists, column_shape, column_type, is_sentence
from loaders.detect.columns import as_cell, is_offset, leftovers, name_words, numbered_choices
from loaders.formats.rows import Sample
from loaders.formats.written import written_texts

PASSAGES = frozenset(["context", "passage", "paragraph", "story", "abstract", "article", "document", "body"])
#: How an answer is reached.
_WORKINGS = "solution rationale explanation analysis reasoning derivation equation formula code program"
_PARTS = {
    **dict.fromkeys(PASSAGES, "passage"),
    **dict.fromkeys(["question", "query", "problem"], "question"),
    **dict.fromkeys(["choice", "choices", "options", "candidates", "endings"], "choices"),
    **dict.fromkeys(["answer", "answers", "ans"], "answer"),
    **dict.fromkeys(_WORKINGS.split(), "working"),
}
#: These may stand beside a part's name: context_text, question.stem, correct_answer.
_QUALIFIERS = frozenset(["text", "texts", "stem", "gold", "correct", "final"])


class QuestionTask(NamedTuple):
    columns: tuple[str, ...]
    #: The answers' column, if it lists alternatives.
    first: tuple[str, ...]
    has_answer: bool
    #: Whether nothing else could be data, and it is plain what a list of answers means.
    is_whole: bool

    @property
    def offers(self) -> list[dict[str, str]]:
        columns = {"columns": ",".join(self.columns)}
        return [{**columns, "first": ",".join(self.first)}, columns] if self.first else [columns]


def question_task(sample: Sample, gathered: Collection[str], has_label: bool) -> QuestionTask | None:
    """None unless one column has each part. The `gathered` columns lie in lists of objects."""
    parts = _parts(sample)
    choices = numbered_choices(sample) or parts.get("choices", [])
    passage, question, answer = (parts.get(part, []) for part in ("passage", "question", "answer"))
    if choices and has_label and not question:
        # What the choices continue or reply to has many names.
        question, passage = passage or leftovers(sample, choices), []
    # Beside a label, the working would give it away.
    working = [] if has_label or choices else parts.get("working", [])
    if len(question) != 1 or any(len(own) > 1 for own in (passage, answer, parts.get("choices", []))):
        return None
    if not (answer or has_label) or not (passage or choices or working or _are_numbers(answer, sample)):
        return None
    if any(
        name in gathered or _longest_list(name, sample, gathered) for name in (*passage, *question, *working)
    ):
        return None
    columns = (*passage, *question, *choices, *working, *answer)
    # Beside choices, a list names all that are right. Spans of a passage are each right by themselves.
    count = max((_longest_list(name, sample, gathered) for name in answer if not choices), default=0)
    are_spans = any(is_offset(name, sample[name]) or name.endswith("_start") for name in sample)
    rest = [name for name in leftovers(sample, columns) if not _describes(name, columns, sample)]
    is_whole = not rest and (count <= 1 or are_spans)
    if rest and not passage:
        return None  # The passage may be among those, under any name.
    return QuestionTask(columns, tuple(answer) if count else (), bool(answer), is_whole)


def _are_numbers(answer: Sequence[str], sample: Sample) -> bool:
    """A question with an answer in words is any pair of texts."""
    return any(column_shape(list(map(as_cell, sample[name]))) != "text" for name in answer)


def _parts(sample: Sample) -> dict[str, list[str]]:
    parts: dict[str, list[str]] = {}
    for name, values in sample.items():
        words = [word for word in name_words(name) if word not in _QUALIFIERS]
        if words[:1] == ["question"] and words[1:] == ["choices"]:
            words = words[1:]
        part = "passage" if name.lower() == "text" else _PARTS.get(" ".join(words))
        kinds = ("text", "tokens", "number") if part == "answer" else ("text", "tokens")
        if part and column_type(name, values) in kinds and any(v not in (None, "", []) for v in values):
            parts.setdefault(part, []).append(name)
    return parts


def _longest_list(name: str, sample: Sample, gathered: Collection[str]) -> int:
    """The most different items in a cell, or 0 without lists. Among numbers, a list is one vector."""
    if name not in gathered and column_type(name, sample[name]) == "number":
        return 0
    if name not in gathered and not are_written_lists(sample[name]):
        return max((len(set(map(str, v))) for v in sample[name] if isinstance(v, list)), default=0)

    def items(value: Any) -> Sequence[str]:
        return (
            str(value).split("\n")
            if name in gathered and isinstance(value, str)
            else written_texts(value) or ()
        )

    return max((len(set(items(value))) for value in sample[name]), default=0)


def _describes(name: str, columns: Sequence[str], sample: Sample) -> bool:
    """As a passage's title does, a question_concept, the letters of the choices, or the places of answers."""
    if name.lower() == "title":
        return not PASSAGES.isdisjoint(name_words(columns[0]))
    outers = {column.rpartition(".")[0] for column in columns} - {""}
    is_inner = name in outers or name.rpartition(".")[0] in outers
    is_tag = is_inner or any(name.lower().startswith(f"{column.lower()}_") for column in columns)
    cells = [line for value in sample[name] for line in as_cell(value).split("\n")]
    return is_offset(name, sample[name]) or (is_tag and 10 * sum(map(is_sentence, cells)) < len(cells))
