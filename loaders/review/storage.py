"""The review file: TOML, with a table for each group of like decisions and a line for each row.

Formats 1 and 2 have a table for each decision, which is too slow to parse for a large review.
"""

from __future__ import annotations

import datetime
import re
import tomllib
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from functools import lru_cache
from pathlib import Path
from typing import Any, NamedTuple

import tomli_w

from loaders.core import DataError
from loaders.core.decisions import ACTIONS, Action, Decision, FormerName, RowName, Rule
from loaders.core.spelling import listed, quote
from loaders.io.limits import MAX_REVIEW_BYTES, size_text
from loaders.io.tasks import collector_paused
from loaders.review.rules import fault_of

FORMAT = 4
#: The options that an answer may set. A review comes with its data, so it names no tokenizer or template.
ANSWERABLE = (
    *("kind", "files", "columns", "source", "target", "length", "label", "transcript", "header", "delimiter"),
    *("encoding", "sheet", "where", "separator", "source_vocab", "target_vocab", "vocab_format"),
    *("first", "rows", "assistant", "lines_per_row", "turn_columns", "split_column"),
)

_HEADER = "# Batchlens review decisions. Each row is given by its line, its hashes and its first words.\n"
_SHARED = ("file", "partner", "code", "pattern", "note", "reviewer")
_KEYS: dict[str, type] = dict.fromkeys((*_SHARED, "delivery", "splits", "rows"), str)
_KEYS |= {"date": datetime.date, "columns": list}
_OLD_KEYS: dict[str, type] = dict.fromkeys(
    ("file", "code", "content", "letters", "source", "text", "note"), str
)
_OLD_KEYS |= dict.fromkeys(("line", "copy", "copies", "source_copy", "source_copies"), int)
_UNWRITABLE = re.compile(r"[\x00-\x1f\x7f]|(?<='')'")


def _pattern(shape: str) -> re.Pattern[str]:
    """N stands for a number, and H for a hash."""
    return re.compile(shape.replace("N", "([0-9]{1,12})").replace("H", "([0-9a-f]{1,16})"))


_ROW = _pattern(r"[ \t]*N(?:@N)? H\.H\.H\.H\.H\.H\.H\.H(?::N/N/N/N)?(?:>H\.H)?(?: (.*))?")
_FORMER_ROW = _pattern(r"[ \t]*N(?:@N)? H(?::N/N/N)? H(?::N/N)? H(?::H)?(?: (.*))?")
_DELIVERY, _SPLITS = _pattern(r"H\.H"), _pattern(r"H(?:\.H)*")


class Answer(NamedTuple):
    """The options that settle a question about the file at `path`, or with "." about the review's folder."""

    path: str
    options: Mapping[str, str]


class Contents(NamedTuple):
    decisions: Sequence[Decision] = ()
    answers: Sequence[Answer] = ()
    rules: Sequence[Rule] = ()
    #: For each vocabulary, the tokens that corrections had added when one of those was last taken back.
    tokens: Mapping[str, Sequence[str]] = {}
    #: The paths of the benchmarks to look for, relative to the review.
    benchmarks: Sequence[str] = ()


def read_review(path: Path) -> Contents:
    """A file of any format. One that does not exist yet is empty."""
    if not path.exists():
        return Contents()
    if path.stat().st_size > MAX_REVIEW_BYTES:
        raise _bad(path, f"A review file may be at most {size_text(MAX_REVIEW_BYTES)}.")
    return _parsed(path, path.read_bytes())


@lru_cache(maxsize=2)
@collector_paused()
def _parsed(path: Path, content: bytes) -> Contents:
    try:
        document = tomllib.loads(content.decode("utf-8-sig"))
    except (ValueError, RecursionError) as error:
        line = re.search(r"at line ([0-9]+)", str(error))
        raise _bad(path, f"This review file is not valid TOML: {error}.", line and int(line[1])) from error
    if (version := document.pop("format", None)) not in (1, 2, 3, FORMAT):
        raise _bad(path, f"Expected format = {FORMAT}. This is no review file, or needs a newer Batchlens.")
    if unknown := set(document) - {
        "answer",
        "rule",
        "tokens",
        "benchmarks",
        *ACTIONS[: 3 if version >= 3 else 2],
    }:
        tables = "[[exclude]], [[accept]], [[correct]], [[rule]] and [[answer]]"
        raise _bad(path, f"A review has {tables} tables, not {min(unknown)!r}.")
    decisions: list[Decision] = []
    for action in ACTIONS:
        for number, table in enumerate(_tables(path, document, action, "decision"), 1):
            if wrong := _wrong_keys(action, table, version):
                where = f"In [[{action}]] number {number}"
                raise _bad(path, f"{where}, {wrong[0]!r} is unknown, missing or of the wrong type.")
            decisions += _group(path, action, table) if version >= 3 else [_old(action, table)]
    answers = [_answer(path, table) for table in _tables(path, document, "answer", "answer")]
    rules = [_rule(path, at, table) for at, table in enumerate(_tables(path, document, "rule", "rule"))]
    tokens = document.get("tokens", {})
    if not isinstance(tokens, dict) or not all(map(_are_texts, tokens.values())):
        raise _bad(path, "[tokens] holds a list of texts for each vocabulary.")
    benchmarks = document.get("benchmarks", [])
    if not _are_texts(benchmarks) or not all(name and "\0" not in name for name in benchmarks):
        raise _bad(path, 'Write benchmarks as a list of paths, as in benchmarks = ["../gsm8k"].')
    return Contents(tuple(decisions), tuple(answers), tuple(rules), tokens, tuple(benchmarks))


def _tables(path: Path, document: Mapping[str, Any], name: str, what: str) -> list[dict[str, Any]]:
    tables = document.get(name, [])
    if not isinstance(tables, list) or not all(isinstance(table, dict) for table in tables):
        raise _bad(path, f"Write each {what} as a table [[{name}]].")
    return tables


def _are_texts(values: Any) -> bool:
    return isinstance(values, list) and all(isinstance(value, str) for value in values)


def _answer(path: Path, table: dict[str, Any]) -> Answer:
    if {key: type(value) for key, value in table.items()} != {"path": str, "options": dict}:
        raise _bad(path, "Write each answer as a table [[answer]], with a path and its options.")
    if wrong := [
        key for key, value in table["options"].items() if key not in ANSWERABLE or type(value) is not str
    ]:
        raise _bad(path, f"An answer holds {', '.join(ANSWERABLE)} as text, and not this {wrong[0]!r}.")
    return Answer(table["path"], table["options"])


def _rule(path: Path, at: int, table: dict[str, Any]) -> Rule:
    """A column is named by its number where there is no header."""
    table = {**table, "column": str(table["column"])} if type(table.get("column")) is int else table
    numbers = ("below", "above")
    if unknown := [key for key in table if key not in Rule._fields]:
        fault: str | None = f"{quote(unknown[0])} is unknown. A rule has {listed(Rule._fields, 8)}"
    elif lacking := [key for key in ("code", "column", "action") if key not in table]:
        fault = f"{lacking[0]} is missing"
    elif wrong := [k for k, v in table.items() if type(v) not in ((int, float) if k in numbers else (str,))]:
        fault = (
            f"{wrong[0]} must be {'a number, without quotes' if wrong[0] in numbers else 'text in quotes'}"
        )
    elif not (fault := fault_of(rule := Rule(**{**table, "action": table["action"].lower()}))):
        return rule
    text = path.read_text("utf-8-sig")
    starts = [found.start() for found in re.finditer(r"(?m)^[ \t]*\[\[[ \t]*rule[ \t]*\]\]", text)]
    line = text.count("\n", 0, starts[at]) + 1 if at < len(starts) else None
    raise _bad(path, f"In [[rule]] number {at + 1}, {fault}.", line)


def review_text(contents: Contents) -> str:
    """Groups and their rows stand in a fixed order, so that a change is a small diff."""
    groups = defaultdict[tuple[Any, ...], list[Decision]](list)
    for d in dict.fromkeys(contents.decisions):
        basis = (
            (d.row.columns, d.row.delivery, d.row.splits) if isinstance(d.row, RowName) else ((), (0, 0), ())
        )
        shared = d.file, d.partner, d.code, d.pattern, d.note, d.reviewer
        groups[ACTIONS.index(d.action), shared, d.number, d.changes, d.date, *basis].append(d)
    blocks = [f"{_HEADER}format = {FORMAT}\n"]
    if contents.benchmarks:
        blocks.append(tomli_w.dumps({"benchmarks": list(contents.benchmarks)}))
    for path, options in contents.answers:
        blocks.append(
            f"[[answer]]\n{tomli_w.dumps({'path': path})}[answer.options]\n{tomli_w.dumps(options)}"
        )
    for rule in contents.rules:
        keys = {key: value for key, value in rule._asdict().items() if value not in (None, "")}
        blocks.append(f"[[rule]]\n{tomli_w.dumps(keys)}")
    for (action, shared, number, changes, date, columns, delivery, splits), group in sorted(groups.items()):
        table = tomli_w.dumps({key: value for key, value in zip(_SHARED, shared, strict=True) if value})
        if date:
            table += f"date = {date}\n"
        if number:
            table += f"number = {number}\n"
        if columns:
            names = ", ".join(tomli_w.dumps({"_": name}).removeprefix("_ = ").strip() for name in columns)
            table += f'columns = [{names}]\ndelivery = "{delivery[0]:x}.{delivery[1]:x}"\n'
        if splits:
            table += tomli_w.dumps({"splits": ".".join(f"{each:x}" for each in splits)})
        rows = "".join(line for *_, line in sorted((d.line, d.position or 0, _line(d)) for d in group))
        texts = f"[correct.text]\n{tomli_w.dumps(dict(changes))}" if changes else ""
        blocks.append(f"[[{ACTIONS[action]}]]\n{table}rows = '''\n{rows}'''\n{texts}")
    if contents.tokens:
        blocks.append(tomli_w.dumps({"tokens": contents.tokens}))
    return "\n".join(blocks)


def _line(d: Decision) -> str:
    position = "" if d.position is None else f"@{d.position}"
    text = _UNWRITABLE.sub(" ", d.text) if "'" in d.text or not d.text.isprintable() else d.text
    return f"{d.line}{position} {name_text(d.row)} {text}\n"


def name_text(row: RowName | FormerName) -> str:
    """Without its columns and its delivery."""
    if isinstance(row, FormerName):
        by_source = (
            f":{row.source_copy}/{row.source_copies}/{row.split_copies}" if row.split_copies > 1 else ""
        )
        by_content = f":{row.copy}/{row.copies}" if row.copies > 1 else ""
        rest = f"{row.letters:016x}:{row.neighbour:016x}"
        return f"{row.source:016x}{by_source} {row.content:016x}{by_content} {rest}"
    text = "%x.%x.%x.%x.%x.%x.%x.%x" % row[:8]  # noqa: UP031 - Twice as fast, for a million rows.
    if row.copies[2] > 1:
        text += ":{}/{}/{}/{}".format(row.copy, *row.copies)
    return f"{text}>{row.was:x}.{row.becomes:x}" if row.becomes else text


def parse_name(text: str, columns: Sequence[str] = (), delivery: tuple[int, int] = (0, 0)) -> RowName | None:
    """The reverse of `name_text`, for today's names."""
    return (found := _ROW.fullmatch(f"0 {text}")) and _name(found.groups(), tuple(columns), delivery, ())


def _name(
    parts: Sequence[str], columns: tuple[str, ...], delivery: tuple[int, int], splits: tuple[int, ...]
) -> RowName:
    hashes = [int(part, 16) for part in parts[2:10]]
    copy, *copies = map(int, parts[10:14]) if parts[10] else (1, 1, 1, 1)
    change = (int(parts[14], 16), int(parts[15], 16)) if parts[14] else (0, 0)
    return RowName._make((*hashes, tuple(copies), copy, *change, columns, delivery, splits))


def _former_name(parts: Sequence[str]) -> FormerName:
    source, one, of, kin, content, copy, copies, letters, beside = parts[2:11]
    by_source = (int(one), int(of), int(kin)) if one else (1, 1, 1)
    by_content = (int(copy), int(copies)) if copy else (1, 1)
    return FormerName(
        int(source, 16), *by_source, int(content, 16), *by_content, int(letters, 16), int(beside or "0", 16)
    )


def _group(path: Path, action: Action, table: dict[str, Any]) -> Iterator[Decision]:
    file, partner, code, pattern, note, reviewer = (table.get(key, "") for key in _SHARED)
    changes, number = tuple(sorted(table.get("text", {}).items())), table.get("number", 0)
    columns, date = tuple(table.get("columns", ())), str(table.get("date", ""))
    digest, total = (int(part, 16) for part in table.get("delivery", "0.0").split("."))
    splits = tuple(int(part, 16) for part in table.get("splits", "").split(".") if part)
    for written in filter(str.strip, table["rows"].split("\n")):
        row: RowName | FormerName
        if found := _ROW.fullmatch(written):
            row = _name(found.groups(), columns, (digest, total), splits)
        elif found := _FORMER_ROW.fullmatch(written):
            row = _former_name(found.groups())
        else:
            before = path.read_text("utf-8-sig").partition(f"\n{written}\n")
            cause = f"{quote(written)} is not a row's line, its hashes and its text."
            raise _bad(path, cause, before[0].count("\n") + 2 if before[1] else None)
        line, at, *_, text = found.groups()
        about = code, note, partner, int(at) if at else None, pattern
        yield Decision(action, file, int(line), row, text or "", *about, changes, number, date, reviewer)


def _old(action: Action, table: dict[str, Any]) -> Decision:
    """Format 1 lacks `source` and its copy numbers."""
    source, content, letters = (int(table.get(key) or "0", 16) for key in ("source", "content", "letters"))
    one, of, copy, copies = (
        max(1, table.get(key, 1)) for key in ("source_copy", "source_copies", "copy", "copies")
    )
    file, text, code, note = (table.get(key, "") for key in ("file", "text", "code", "note"))
    row = FormerName(source, one, of, of, content, copy, copies, letters)
    return Decision(action, file, max(0, table.get("line", 0)), row, text, code, note)


def _wrong_keys(action: Action, table: dict[str, Any], version: int) -> list[str]:
    types = (
        _OLD_KEYS if version < 3 else _KEYS | ({"text": dict, "number": int} if action == "correct" else {})
    )
    if wrong := [key for key, value in table.items() if type(value) is not types.get(key)]:
        return wrong
    if version < 3:
        hashes = {"content": table.get("content", "")} | {
            k: table[k] for k in ("source", "letters") if table.get(k)
        }
        return [key for key, value in hashes.items() if not re.fullmatch("[0-9a-f]{16}", value)]
    texts = list(table.get("text", {}).values())
    sound = {
        "rows": "rows" in table,
        "text": action != "correct" or (texts and _are_texts(texts)),
        "columns": _are_texts(table.get("columns", [])),
        "delivery": _DELIVERY.fullmatch(table.get("delivery", "0.0")),
        "splits": _SPLITS.fullmatch(table.get("splits", "0")),
    }
    return [key for key, is_sound in sound.items() if not is_sound]


def _bad(path: Path, cause: str, line: int | None = None) -> DataError:
    return DataError(cause, str(path), line, "bad-review")
