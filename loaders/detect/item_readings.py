"""The readings that keep the items of a list of objects apart: a row for each, or only the first."""

from __future__ import annotations

from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace

from loaders.core import Question
from loaders.detect.cells import is_sentence
from loaders.detect.json_shapes import can_have_item_rows, rows_option
from loaders.detect.table_questions import ALTERNATIVES
from loaders.formats.rows import Sample, Table

Offer = Mapping[str, str]


def with_item_readings(
    question: Question, table: Table, sample: Sample, gathered: Collection[str]
) -> Question:
    """An offer that would join items gives way to those that do not. A chat that is first stays first."""
    # Items stand on a line each, or in a list, so a column with neither has one item a row.
    joined = {
        name
        for name in gathered
        if any(isinstance(value, list) or "\n" in str(value) for value in sample.get(name, ()))
    }
    offers = list(question.offers)
    joining = [offer for offer in offers if "kind" not in offer and not joined.isdisjoint(_columns(offer))]
    if not joining:
        return question
    names = [name for name in _columns(joining[0]) if name in joined]
    of_sentences = [name for name in names if _holds_sentences(sample[name])]
    outer = (of_sentences or names)[0].partition(".")[0]
    apart = _item_rows(joining[0], table, outer)
    alone = {**joining[0], "first": ",".join(name for name in _columns(joining[0]) if name in gathered)}
    if ALTERNATIVES.search(outer):
        apart = [alone, *apart]
    elif not apart or len(_columns(alone)) <= 2:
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
    if can_have_item_rows(table):
        text += f" With rows, each item of {outer} is a row of its own."
    return replace(question, text=text, readings=readings)


def _item_rows(offer: Offer, table: Table, outer: str) -> list[Offer]:
    """With the offer's columns if it is a pair. Otherwise they are chosen anew, from the items."""
    if not can_have_item_rows(table):
        return []
    rows, columns = {"rows": rows_option(table, outer)}, _columns(offer)
    inner = [name.removeprefix(f"{outer}.") for name in columns]
    is_pair = len(set(inner)) == len(inner) == 2 and sum(map(str.__ne__, inner, columns)) == 1
    return [{**rows, "columns": ",".join(inner)}] if is_pair else [rows]


def _columns(offer: Offer) -> list[str]:
    return offer.get("columns", "").split(",")


def _holds_sentences(values: Sequence[object]) -> bool:
    items = [item for value in values if isinstance(value, str) for item in value.split("\n")]
    return 2 * sum(map(is_sentence, items)) > len(items)
