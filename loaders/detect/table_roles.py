"""The fields and the label of a table, by its first file, with all that is asked about them."""

from __future__ import annotations

from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import NamedTuple

from loaders.core import DataError, Question
from loaders.core.spelling import listed
from loaders.detect.classes import other_labels
from loaders.detect.item_readings import with_item_readings
from loaders.detect.labels import ClassNames, find_label
from loaders.detect.lengths import audio_column
from loaders.detect.question_tasks import QuestionTask, question_task
from loaders.detect.table_columns import choose
from loaders.detect.table_offers import preference_offer
from loaders.detect.turn_rows import find_turn_columns, with_chat_first
from loaders.detect.turns import dialogues_in
from loaders.formats.rows import Sample, Table
from loaders.formats.written import written_texts
from loaders.kinds.table.choice import Choice, LabelColumn
from loaders.kinds.table.options import Options


class Roles(NamedTuple):
    choice: Choice
    questions: list[Question]
    #: The options that would make the same choice.
    confirming: Mapping[str, str]
    notes: tuple[str, ...]


def find_roles(
    table: Table,
    sample: Sample,
    others: Sequence[Sample],
    options: Options,
    name: str,
    *,
    usual: tuple[str, ...] | None,
    stated: ClassNames,
    may_have_label: bool,
    may_be_chat: bool,
) -> Roles:
    """`others` are the samples of the other splits. The table's form may have `usual` fields."""
    label, of_label = find_label(sample, table, options, stated, by_default=may_have_label)
    gathered = table.gathered_columns() if any("." in column for column in sample) else ()
    is_open = not (options.columns or options.length or usual)
    task = _task_of(sample, gathered, label) if is_open else None
    may_be_chat = may_be_chat and is_open and not (label or options.label or options.rows)
    turns = find_turn_columns(table) if may_be_chat and not audio_column(sample) else None
    taken = options
    if task and task.is_whole:
        taken = replace(options, columns=task.columns, first=task.first or None)
        of_label = [] if task.has_answer and not label else of_label

    def with_offers(question: Question) -> Question:
        if gathered and not options.columns:
            question = with_item_readings(question, table, sample, gathered, others)
        question = replace(question, readings=[*task.offers, *question.offers]) if task else question
        if may_be_chat and (judged := preference_offer(sample, gathered)):
            text = "Is this a table, or a prompt with a better and a worse answer?"
            question = replace(question, text=text, readings=[judged, *question.offers])
        return with_chat_first(question, turns) if turns else question

    dialogues = partial(dialogues_in, table)
    try:
        choice, questions = choose(sample, taken, name, usual, label, gathered, dialogues, others)
    except DataError as error:
        if not error.question:
            raise
        raise with_offers(error.question).error() from None
    if not label and questions and "label" in questions[0].choices and "columns" in questions[0].answers[0]:
        # That question offers the labels. Another is needed only if it would outlast the answer.
        answered = replace(options, columns=tuple(questions[0].answers[0]["columns"].split(",")))
        of_label = find_label(sample, table, answered, stated, by_default=may_have_label)[1]
    confirming = task.offers[0] if task else {"columns": ",".join(choice.fields)}
    if turns and not questions:
        questions = [Question("Is each row an example?", [confirming], "choose-columns", name)]
    questions = list(map(with_offers, questions))
    # A chat has no label.
    is_chat = bool(questions) and "kind" in questions[0].offers[0]
    questions = [*questions, *of_label] if is_chat else [*of_label, *questions]
    return Roles(choice, questions, confirming, _notes_on_lists(choice, sample, gathered))


def _task_of(sample: Sample, gathered: Collection[str], label: LabelColumn | None) -> QuestionTask | None:
    aside = {label.column, *other_labels(sample, label.column)} if label else set()
    return question_task({n: values for n, values in sample.items() if n not in aside}, gathered, bool(label))


def _notes_on_lists(choice: Choice, sample: Sample, gathered: Collection[str]) -> tuple[str, ...]:
    texts = (
        name for name, kind in choice.fields.items() if kind == "text" and name not in (choice.first or ())
    )
    lists = {*gathered, *(choice.written or ())}
    joined = [name for name in texts if name in lists or _lists_texts(sample[name])]
    return (f"The items of {listed(joined)} are read as one text, each on a line.",) if joined else ()


def _lists_texts(values: Sequence[object]) -> bool:
    return any(isinstance(value, list) and written_texts(value) is not None for value in values)
