"""The readings that keep the items of a list of objects apart: a row for each, or only the first."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from dataclasses import replace
from typing import Any

from loaders.core import DataError, Question
from loaders.core.spelling import listed
from loaders.detect.cells import are_mostly_sentences, column_type
from loaders.detect.classes import name_rank, names_classes
from loaders.detect.columns import numbered_choices
from loaders.detect.json_outline import names_rows
from loaders.detect.json_shapes import can_have_item_rows, rows_option, with_item_rows
from loaders.detect.table_content import likeliest_pair
from loaders.detect.table_offers import ALTERNATIVES, CHOICES, Offer, columns_of
from loaders.detect.table_questions import could_be_label
from loaders.detect.tasks import questions_with_answers, two_speakers
from loaders.formats.rows import Sample, Table
from loaders.formats.xml_rows import XmlRows
from loaders.kinds.chat.turns import chat_columns, pair_of

_TRIED_LISTS, _TASK_COLUMNS = 4, 3


def with_item_readings(
    question: Question,
    table: Table,
    sample: Sample,
    gathered: Collection[str],
    other_splits: Sequence[Sample],
) -> Question:
    """An offer that would join items gives way to those that do not. A chat that is first stays first."""
    # Items stand on a line each, or in a list, so a column with neither has one item a row.
    # Alternatives often have one in training and several elsewhere, so no sample can rule those out.
    joined = {
        name
        for name in gathered
        for each in (sample, *other_splits)
        if ALTERNATIVES.search(name)
        or any(isinstance(value, list) or "\n" in str(value) for value in each.get(name, ()))
    }
    offers = list(question.offers)
    if tasks := _with_item_tasks(question, table, gathered):
        return tasks
    if labelled := _with_labelled_items(question, table, sample, gathered):
        return labelled
    joining = [offer for offer in offers if "kind" not in offer and not joined.isdisjoint(columns_of(offer))]
    if not joining:
        return question
    names = [name for name in columns_of(joining[0]) if name in joined]
    if all(any(map(CHOICES.fullmatch, name.split("."))) for name in names):
        return question  # A question needs all its choices.
    of_sentences = [name for name in names if _holds_sentences(sample[name])]
    outer = _list_of((of_sentences or names)[0], table)
    apart = _item_rows(joining[0], table, outer)
    alone = {**joining[0], "first": ",".join(name for name in columns_of(joining[0]) if name in gathered)}
    if ALTERNATIVES.search(outer):
        apart = [alone, *apart]
    elif not apart or len(columns_of(alone)) <= 2:
        apart = [*apart, alone]
    others = [offer for offer in offers if offer not in joining]
    if offers[0] not in joining:
        readings = [offers[0], *apart, *offers[1:]]
    elif of_sentences or ALTERNATIVES.search(outer):
        readings = [*apart, *offers]
    else:
        # Notes on a text, such as its entities, are seldom examples themselves.
        plain = [offer for offer in others if "columns" in offer][:1]
        readings = [*plain, *apart, *(offer for offer in offers if offer not in plain)]
    text = question.text
    if can_have_item_rows(table) and "kind" not in readings[0]:
        text += f" With rows, each item of {outer} is a row of its own."
    return replace(question, text=text, readings=readings)


def _list_of(column: str, table: Table) -> str:
    """The list whose items hold the column. XML wraps most lists, as in `terms.term`."""
    keys = column.split(".")
    values: list[Any] = table.sample_objects() if keys[2:] and isinstance(table, XmlRows) else []
    for depth, key in enumerate(keys[:-1], 1):
        values = [value.get(key) for value in values if isinstance(value, dict)]
        if any(isinstance(value, list) for value in values):
            return ".".join(keys[:depth])
    return keys[0]


def _with_item_tasks(question: Question, table: Table, gathered: Collection[str]) -> Question | None:
    """For lists whose items each hold an input and its target. The list with the most items comes first."""
    # The items of a list such as examples are no turns of one conversation.
    is_chat = "kind" in question.offers[0] and not names_rows(question.offers[0].get("columns", ""))
    if is_chat or not can_have_item_rows(table):
        return None
    if (sample := table.sample()) and columns_of(question.offers[0]) == two_speakers(sample, gathered):
        return question  # These rows are the items already.
    keys: dict[str, list[str]] = {}
    for outer, _, key in (name.partition(".") for name in sample if name in gathered):
        keys.setdefault(outer, []).append(key)
    objects = table.sample_objects()
    sizes = {name: sum(len(row[name]) for row in objects if isinstance(row.get(name), list)) for name in keys}
    lists = sorted((name for name in keys if sizes[name] > 0 and keys[name][1:]), key=lambda n: -sizes[n])
    tasks = {outer: task for outer in lists[:_TRIED_LISTS] if (task := _item_task(table, outer, keys[outer]))}
    if not tasks:
        return None

    def is_of_one_list(offer: Offer) -> bool:
        return len({name.partition(".")[0] for name in columns_of(offer) if name in gathered}) <= 1

    others = list(filter(is_of_one_list, question.offers))
    others.sort(key=lambda offer: "kind" not in offer and len(columns_of(offer)) > _TASK_COLUMNS)
    text = (
        f"Each row has a list in {listed(list(tasks))}. With rows, each item is a row of its own. "
        "Which columns should the model get?"
    )
    return replace(question, text=text, readings=[*tasks.values(), *others[:_TASK_COLUMNS]])


def _item_task(table: Table, outer: str, keys: Sequence[str]) -> Offer | None:
    rows = rows_option(table, outer)
    try:
        items = with_item_rows(table, rows)
        sample, gathered = items.sample(), items.gathered_columns()
    except DataError:
        return None
    own = [key for key in keys if key in sample and key not in gathered]
    names = [*own, *(name for name in sample if name not in keys)]
    if (
        (exchange := chat_columns(names))
        and exchange[-1] in own
        and pair_of([n.lower() for n in exchange], False)
    ):
        return {"rows": rows, "kind": "chat", "columns": ",".join(exchange)}
    tasks = [task for task in questions_with_answers(names, sample, gathered) if task[-1] in own]
    tasks.append(two_speakers({name: sample[name] for name in own}, gathered))
    if not tasks[0] and names_rows(outer) and (pair := likeliest_pair(own)):
        listed_target = any(isinstance(value, list) for value in sample[pair[1]])
        return {"rows": rows, "columns": ",".join(pair)} | ({"first": pair[1]} if listed_target else {})
    if not tasks[0] or any(map(CHOICES.search, keys)) or numbered_choices(keys):
        return None
    return {"rows": rows, "columns": ",".join(tasks[0])}


def _item_rows(offer: Offer, table: Table, outer: str) -> list[Offer]:
    """With the offer's columns if it is a pair. Otherwise they are chosen anew, from the items."""
    if not can_have_item_rows(table):
        return []
    rows, columns = {"rows": rows_option(table, outer)}, columns_of(offer)
    inner = [name.removeprefix(f"{outer}.") for name in columns]
    is_pair = len(set(inner)) == len(inner) == 2 and sum(map(str.__ne__, inner, columns)) == 1
    return [{**rows, "columns": ",".join(inner)}] if is_pair else [rows]


def _with_labelled_items(
    question: Question, table: Table, sample: Sample, gathered: Collection[str]
) -> Question | None:
    if "columns" not in (first := question.offers[0]) or {"kind", "label"} & set(first):
        return None
    for outer in dict.fromkeys(_list_of(name, table) for name in sample if name in gathered):
        # Targets with a polarity each are no alternatives.
        keys = (name.rpartition(".")[2] for name in sample if name.startswith(f"{outer}."))
        are_alternatives = ALTERNATIVES.search(outer) and all(name_rank(key) is None for key in keys)
        if not are_alternatives and (offers := _labelled_items(first, table, sample, outer)):
            text = question.text
            if "rows" in offers[0]:
                text += f" With rows, each item of {outer} is a row of its own."
            return replace(question, text=text, readings=[*offers, *question.offers])
    return None


def _labelled_items(offer: Offer, table: Table, sample: Sample, outer: str) -> list[Offer]:
    """For pieces of a text with a class each, such as entities: a row for each, or lists beside the text."""
    inner = [name for name in sample if name.startswith(f"{outer}.")]
    gathered = table.gathered_columns()
    texts = [name for name in columns_of(offer) if name in sample and name not in (*inner, *gathered)]
    pieces = [name for name in inner if any(_are_pieces(sample[name], sample[text]) for text in texts)]
    kinds = [name for name in inner if name not in pieces and names_classes(name)]
    if not (pieces and kinds) or column_type(kinds[0], sample[kinds[0]]) not in ("text", "number"):
        return []
    whole = {"columns": ",".join([*texts, pieces[0], kinds[0]])}
    if not can_have_item_rows(table):
        return [whole]
    rows, (piece, kind) = rows_option(table, outer), (n[0].removeprefix(f"{outer}.") for n in (pieces, kinds))
    try:
        items = with_item_rows(table, rows).sample()
    except DataError:
        return [whole]
    if kind not in items or not could_be_label(kind, items):
        return [whole]
    # An outer key that the items have too is renamed.
    names = [
        next((n for n in items if n.endswith(f"_{t}")), t) if f"{outer}.{t}" in inner else t for t in texts
    ]
    return [{"rows": rows, "columns": ",".join([*names, piece]), "label": kind}, whole]


def _are_pieces(values: Sequence[object], texts: Sequence[object]) -> bool:
    """Whether the items stand in the texts. Rows without items have no value, so the two are not aligned."""
    items = [item for value in values if isinstance(value, str) for item in value.split("\n") if item]
    whole = "\n".join(text for text in texts if isinstance(text, str))
    return bool(items) and 10 * sum(item in whole for item in items) >= 9 * len(items)


def _holds_sentences(values: Sequence[object]) -> bool:
    items = [item for value in values if isinstance(value, str) for item in value.split("\n")]
    return are_mostly_sentences(items)
