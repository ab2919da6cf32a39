"""The review file: rows that are excluded and findings that are accepted, one TOML table each."""

from __future__ import annotations

import re
import tomllib
from collections.abc import Iterable
from dataclasses import MISSING, dataclass, fields
from pathlib import Path
from typing import Any, Literal

import tomli_w

from loaders.core import DataError
from loaders.io.atomic import write_atomic
from loaders.io.limits import MAX_REVIEW_BYTES, size_text

#: Format 1 lacks `source`, `source_copy` and `source_copies`.
FORMAT = 2

Action = Literal["exclude", "accept"]
_ACTIONS: tuple[Action, ...] = ("exclude", "accept")


@dataclass(frozen=True, order=True, kw_only=True)
class Decision:
    """One decision about one row, wherever in `file` that row now stands.

    `source` hashes the row as the file has it, id and all. `content` hashes its tokens, and finds it after
    an edit that the model would not see. By each, it is one numbered copy among identical rows.
    `letters` hashes its bare text. `code` is the finding that was accepted, or that led to the exclusion.
    `text` is only for people who read the file.
    """

    action: Action
    file: str = ""
    line: int = 0
    code: str = ""
    content: str
    letters: str = ""
    copy: int = 1
    copies: int = 1
    source: str = ""
    source_copy: int = 1
    source_copies: int = 1
    text: str = ""
    note: str = ""

    @property
    def key(self) -> tuple[object, ...]:
        row = (self.source, self.source_copy) if self.source else (self.content, self.copy)
        return self.action, self.file, row, self.code if self.action == "accept" else ""


@dataclass(frozen=True)
class Review:
    decisions: tuple[Decision, ...] = ()

    @classmethod
    def open(cls, path: Path) -> Review:
        """Read a review file. One that does not exist yet is an empty review."""
        if not path.exists():
            return cls()
        if path.stat().st_size > MAX_REVIEW_BYTES:
            raise _bad(path, f"A review file may be at most {size_text(MAX_REVIEW_BYTES)}.")
        try:
            document = tomllib.loads(path.read_text("utf-8-sig"))
        except (ValueError, RecursionError) as error:
            line = re.search(r"at line ([0-9]+)", str(error))
            raise _bad(
                path, f"This review file is not valid TOML: {error}.", line and int(line[1])
            ) from error
        if document.pop("format", None) not in (1, FORMAT):
            raise _bad(
                path, f"Expected format = {FORMAT}. This is no review file, or needs a newer Batchlens."
            )
        if unknown := set(document) - set(_ACTIONS):
            raise _bad(path, f"A review has [[exclude]] and [[accept]] tables, not {min(unknown)!r}.")
        return cls(
            tuple(d for action in _ACTIONS for d in _decisions(path, action, document.get(action, [])))
        )

    def save(self, path: Path) -> None:
        """Write the decisions in order of place, so that a change is a small diff."""
        defaults = {field.name: field.default for field in fields(Decision)}
        blocks = [f"# Batchlens review decisions. Rows are found by their content.\nformat = {FORMAT}\n"]
        for decision in sorted(self.decisions):
            table = {k: v for k, v in vars(decision).items() if k != "action" and v != defaults[k]}
            blocks.append(f"[[{decision.action}]]\n{tomli_w.dumps(table)}")
        write_atomic(path, "\n".join(blocks))

    def plus(self, decisions: Iterable[Decision]) -> Review:
        """With more decisions. A second decision on the same thing replaces the first."""
        return Review(tuple({d.key: d for d in (*self.decisions, *decisions)}.values()))

    def minus(self, decisions: Iterable[Decision]) -> Review:
        undone = {decision.key for decision in decisions}
        return Review(tuple(decision for decision in self.decisions if decision.key not in undone))


def _decisions(path: Path, action: Action, tables: Any) -> list[Decision]:
    if not isinstance(tables, list) or not all(isinstance(table, dict) for table in tables):
        raise _bad(path, f"Write each decision as a table [[{action}]].")
    types = {f.name: str if f.default is MISSING else type(f.default) for f in fields(Decision)[1:]}
    for number, table in enumerate(tables, 1):
        wrong = [key for key, value in table.items() if type(value) is not types.get(key)]
        hashes = {"content": table.get("content"), "source": table.get("source", "0" * 16)}
        if wrong := wrong or [k for k, v in hashes.items() if not re.fullmatch("[0-9a-f]{16}", v or "")]:
            where = f"In [[{action}]] number {number}"
            raise _bad(path, f"{where}, {wrong[0]!r} is unknown, missing or of the wrong type.")
    return [Decision(action=action, **table) for table in tables]


def _bad(path: Path, cause: str, line: int | None = None) -> DataError:
    return DataError(cause, str(path), line, "bad-review")
