"""What is searched, picked and paged on one page. Each field is a URL parameter of its own name."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Any

from loaders.analysis.examples import Order

#: These choose what a page lists, and so move it back to the start of the list.
_FILTERS = {"pattern", "search", "order", "line", "field", "bar", "dropped", "token", "group", "show"}
_FILTERS |= {"column", "value"}
_RULE = ["rule_code", "rule_column", "rule_test", "rule_value"]


@dataclass(frozen=True)
class View:
    search: str = ""
    order: Order = "file"
    line: int | None = None
    field: str | None = None
    #: A column that the model does not get, and what its value must be.
    column: str | None = None
    value: str = ""
    #: Where the rule that is being made differs from what the search or that value suggests.
    rule_code: str | None = None
    rule_column: str | None = None
    rule_test: str | None = None
    rule_value: str | None = None
    rule_action: str | None = None
    #: A bar of the histogram, by the length that it starts at.
    bar: int | None = None
    #: The setting whose dropped examples are listed.
    dropped: str | None = None
    #: An unknown token.
    token: str | None = None
    #: The tokenizers and vocabulary sizes that stand beside the one in use.
    compare: tuple[str, ...] = ()
    #: The length at which dropping and truncating are compared.
    cap: int | None = None
    #: A group of findings, as `code/severity`.
    group: str | None = None
    #: A grade of pinyin rows.
    show: str | None = None
    page: int | None = None
    #: An example, by the index that batches carry.
    row: int | None = None
    #: The pages of a long example: of a chat's turns, and of its tokens.
    turns_page: int | None = None
    tokens_page: int | None = None
    #: A finding and a decision, by their places.
    finding: str | None = None
    decision: str | None = None
    decisions_page: int | None = None
    #: What the decisions are searched for.
    decided: str = ""
    #: Whether the picked row's text is being edited.
    edit: bool = False
    #: What the findings on show have in common.
    pattern: str | None = None
    patterns_page: int | None = None
    #: The delivery that the data is compared with, whether that is the newer, and where one is being picked.
    other: str = ""
    swapped: bool = False
    folder: str | None = None
    #: What became of the decisions that are listed.
    fate: str | None = None
    findings_page: int | None = None
    grid: bool = False
    step: int | None = None
    #: One of the largest batches, by its place in their list.
    largest: int | None = None
    ranks: int | None = None
    #: Whether every way to batch is counted in full, however long it takes.
    exact: bool = False
    #: The framework that the code on the Export page is for.
    trainer: str | None = None
    #: The cards that are turned to their second tab, and the folds that are open.
    tabs: tuple[str, ...] = ()

    def changed(self, **changes: Any) -> View:
        """This view with `changes`, less the picks that they outdate."""
        stale = ["page", "row", "finding"] * bool(_FILTERS & set(changes))
        stale += ["bar", "token"] * ("field" in changes)
        stale += ["bar", "dropped"] * bool({"bar", "dropped"} & set(changes))
        stale += ["pattern"] * ("group" in changes) + ["decision", "decisions_page"] * ("decided" in changes)
        stale += ["findings_page"] * ("group" in changes) + ["decisions_page"] * ("fate" in changes)
        if {"search", "column", "value"} & set(changes):
            stale += _RULE
        if "row" in (*stale, *changes):
            stale += ["turns_page", "tokens_page"]
        cleared: dict[str, Any] = dict.fromkeys(stale)
        return replace(self, **cleared | changes)

    def unpicked(self) -> View:
        """What still applies in another split: the search, but no place in its results."""
        return self.changed(field=self.field, step=None, largest=None)
