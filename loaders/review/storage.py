"""The review file: TOML, with a table for each group of like decisions and a line for each row.

Formats 1 and 2 have a table for each decision, which is too slow to parse for a large review.
"""

from __future__ import annotations

import re
import tomllib
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any, NamedTuple

import tomli_w

from loaders.core import DataError
from loaders.core.decisions import ACTIONS, Action, Decision, RowId
from loaders.core.spelling import quote
from loaders.io.limits import MAX_REVIEW_BYTES, size_text

FORMAT = 3
#: The options that an answer may set. A review comes with its data, so it names no tokenizer or template.
ANSWERABLE = (
    *("kind", "files", "columns", "source", "target", "length", "label", "transcript", "header", "delimiter"),
    *("encoding", "sheet", "where", "separator", "source_vocab", "target_vocab", "vocab_format"),
)

_HEADER = "# Batchlens review decisions. Each row is given by its line, its hashes and its first words.\n"
_SHARED = ("file", "partner", "code", "pattern", "note")
_KEYS: dict[str, type] = dict.fromkeys((*_SHARED, "rows"), str)
_OLD_KEYS: dict[str, type] = dict.fromkeys(
    ("file", "code", "content", "letters", "source", "text", "note"), str
)
_OLD_KEYS |= dict.fromkeys(("line", "copy", "copies", "source_copy", "source_copies"), int)
_ROW = re.compile(
    r"[ \t]*N(?:@N)? H(?::N/N/N)? H(?::N/N)? H(?::H)?(?: (.*))?".replace("N", "([0-9]{1,12})").replace(
        "H", "([0-9a-f]{1,16})"
    )
)
_ANSWER = re.compile(rb"(?m)^(?:\xef\xbb\xbf)?[ \t]*(?:\[+[ \t]*)?answer\b")
_UNWRITABLE = re.compile(r"[\x00-\x1f\x7f]|(?<='')'")


class Answer(NamedTuple):
    """The options that settle a question about the file at `path`, or with "." about the review's folder."""

    path: str
    options: Mapping[str, str]


def read_answers(path: Path) -> list[Answer]:
    # Most reviews hold none, and a large one is slow to parse.
    if not path.exists() or (
        path.stat().st_size <= MAX_REVIEW_BYTES and not _ANSWER.search(path.read_bytes())
    ):
        return []
    tables = _document(path)[1].get("answer", [])
    for table in tables if isinstance(tables, list) else [{}]:
        types = {key: type(value) for key, value in table.items()} if isinstance(table, dict) else {}
        if types != {"path": str, "options": dict}:
            raise _bad(path, "Write each answer as a table [[answer]], with a path and its options.")
        if wrong := [
            key for key, value in table["options"].items() if key not in ANSWERABLE or type(value) is not str
        ]:
            raise _bad(path, f"An answer holds {', '.join(ANSWERABLE)} as text, and not this {wrong[0]!r}.")
    return [Answer(table["path"], table["options"]) for table in tables]


def _document(path: Path) -> tuple[int, dict[str, Any]]:
    """Its format, and its tables."""
    if path.stat().st_size > MAX_REVIEW_BYTES:
        raise _bad(path, f"A review file may be at most {size_text(MAX_REVIEW_BYTES)}.")
    try:
        document = tomllib.loads(path.read_text("utf-8-sig"))
    except (ValueError, RecursionError) as error:
        line = re.search(r"at line ([0-9]+)", str(error))
        raise _bad(path, f"This review file is not valid TOML: {error}.", line and int(line[1])) from error
    if (version := document.pop("format", None)) not in (1, 2, FORMAT):
        raise _bad(path, f"Expected format = {FORMAT}. This is no review file, or needs a newer Batchlens.")
    if unknown := set(document) - {"answer", *ACTIONS[: 3 if version == FORMAT else 2]}:
        tables = "[[exclude]], [[accept]], [[correct]] and [[answer]]"
        raise _bad(path, f"A review has {tables} tables, not {min(unknown)!r}.")
    return version, document


def read_review(path: Path) -> list[Decision]:
    """The decisions of a file of any format. One that does not exist yet has none."""
    if not path.exists():
        return []
    version, document = _document(path)
    decisions: list[Decision] = []
    for action in ACTIONS:
        tables = document.get(action, [])
        if not isinstance(tables, list) or not all(isinstance(table, dict) for table in tables):
            raise _bad(path, f"Write each decision as a table [[{action}]].")
        for number, table in enumerate(tables, 1):
            if wrong := _wrong_keys(action, table, version):
                where = f"In [[{action}]] number {number}"
                raise _bad(path, f"{where}, {wrong[0]!r} is unknown, missing or of the wrong type.")
            decisions += _group(path, action, table) if version == FORMAT else [_old(action, table)]
    return decisions


def review_text(decisions: Iterable[Decision], answers: Iterable[Answer] = ()) -> str:
    """Groups and their rows stand in a fixed order, so that a change is a small diff."""
    groups = defaultdict[tuple[Any, ...], list[Decision]](list)
    for d in decisions:
        groups[
            ACTIONS.index(d.action), d.file, d.partner, d.code, d.pattern, d.note, d.number, d.changes
        ].append(d)
    blocks = [f"{_HEADER}format = {FORMAT}\n"]
    for path, options in answers:
        blocks.append(
            f"[[answer]]\n{tomli_w.dumps({'path': path})}[answer.options]\n{tomli_w.dumps(options)}"
        )
    for (action, *shared, number, changes), group in sorted(groups.items()):
        table = tomli_w.dumps({key: value for key, value in zip(_SHARED, shared, strict=True) if value})
        table += f"number = {number}\n" * bool(number)
        rows = "".join(map(_line, sorted(group, key=lambda d: (d.line, d.position or 0, d.row))))
        texts = f"[correct.text]\n{tomli_w.dumps(dict(changes))}" if changes else ""
        blocks.append(f"[[{ACTIONS[action]}]]\n{table}rows = '''\n{rows}'''\n{texts}")
    return "\n".join(blocks)


def _line(d: Decision) -> str:
    source, source_copy, source_copies, split_copies, content, copy, copies, letters, neighbour = d.row
    position = "" if d.position is None else f"@{d.position}"
    by_source = f":{source_copy}/{source_copies}/{split_copies}" if split_copies > 1 else ""
    by_content = f":{copy}/{copies}" if copies > 1 else ""
    text = _UNWRITABLE.sub(" ", d.text) if "'" in d.text or not d.text.isprintable() else d.text
    hashes = f"{source:016x}{by_source} {content:016x}{by_content} {letters:016x}:{neighbour:016x}"
    return f"{d.line}{position} {hashes} {text}\n"


def _group(path: Path, action: Action, table: dict[str, Any]) -> Iterator[Decision]:
    file, partner, code, pattern, note = (table.get(key, "") for key in _SHARED)
    changes, number = tuple(sorted(table.get("text", {}).items())), table.get("number", 0)
    for written in filter(str.strip, table["rows"].split("\n")):
        if (match := _ROW.fullmatch(written)) is None:
            before = path.read_text("utf-8-sig").partition(f"\n{written}\n")
            cause = f"{quote(written)} is not a row's line, its hashes and its text."
            raise _bad(path, cause, before[0].count("\n") + 2 if before[1] else None)
        line, at, source, one, of, kin, content, copy, copies, letters, beside, text = match.groups()
        by_source = (int(one), int(of), int(kin)) if one else (1, 1, 1)
        by_content = (int(copy), int(copies)) if copy else (1, 1)
        row = RowId(
            int(source, 16),
            *by_source,
            int(content, 16),
            *by_content,
            int(letters, 16),
            int(beside or "0", 16),
        )
        position = int(at) if at else None
        yield Decision(
            action, file, int(line), row, text or "", code, note, partner, position, pattern, changes, number
        )


def _old(action: Action, table: dict[str, Any]) -> Decision:
    """Format 1 lacks `source` and its copy numbers."""
    source, content, letters = (int(table.get(key) or "0", 16) for key in ("source", "content", "letters"))
    one, of, copy, copies = (
        max(1, table.get(key, 1)) for key in ("source_copy", "source_copies", "copy", "copies")
    )
    file, text, code, note = (table.get(key, "") for key in ("file", "text", "code", "note"))
    row = RowId(source, one, of, of, content, copy, copies, letters)
    return Decision(action, file, max(0, table.get("line", 0)), row, text, code, note)


def _wrong_keys(action: Action, table: dict[str, Any], version: int) -> list[str]:
    types = (
        _OLD_KEYS
        if version < FORMAT
        else _KEYS | ({"text": dict, "number": int} if action == "correct" else {})
    )
    if wrong := [key for key, value in table.items() if type(value) is not types.get(key)]:
        return wrong
    if version < FORMAT:
        hashes = {"content": table.get("content", "")} | {
            k: table[k] for k in ("source", "letters") if table.get(k)
        }
        return [key for key, value in hashes.items() if not re.fullmatch("[0-9a-f]{16}", value)]
    texts = table.get("text", {}).values()
    lacks_text = action == "correct" and not (texts and all(isinstance(text, str) for text in texts))
    return ["rows"] * ("rows" not in table) + ["text"] * lacks_text


def _bad(path: Path, cause: str, line: int | None = None) -> DataError:
    return DataError(cause, str(path), line, "bad-review")
