"""Text in formats that are not read. Taken line by line, it would pass for prose or for pairs."""

from __future__ import annotations

import json
import re
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from itertools import pairwise
from pathlib import Path

from loaders.core.phrases import option
from loaders.detect.samples import first_lines, json_start
from loaders.formats.conll import STOPS
from loaders.io.access import plain_name

MARKUP_ENDINGS = (".xml", ".xlf", ".xliff", ".sgm", ".html")
_CONVERT = "Convert it to JSON Lines or CSV, with a row for each example"
_AS_SEGMENTS = (
    "Convert it to JSON Lines or CSV, with a row for each segment and the columns audio, offset, duration "
    "and text"
)
_TAG = re.compile(r"O|[BIESLUM]-\S+")
_TOKEN_AND_TAG = re.compile(rf"\S+,({_TAG.pattern})")
_PART_OF_SPEECH = re.compile(r"[A-Z]{1,5}\$?|[.,:()`'$#]{1,2}")
_STM = re.compile(r"\S+ +\S+ +\S+ +[0-9]+\.[0-9]+ +[0-9]+\.[0-9]+(?P<label> +<[^ >]*>)?( .*)?")
_JUDGED_LINES = 500
_MARKUP = re.compile(r"<(\?xml|!doctype|html\b)", re.IGNORECASE)


def foreign_text(path: Path, encoding: str | None) -> str | None:
    """What the file is and what to do, to complete "The file is ...". None if it may be a corpus."""
    suffix, lines = (
        Path(plain_name(path)).suffix.lower(),
        [line.strip() for line in first_lines(path, encoding)[:100]],
    )
    first = next(filter(None, lines), "")
    if suffix == ".toml" or first.startswith("# A Batchlens recipe"):
        if "[batching]" in lines:
            return (
                "a recipe, not data. Train on it with Loader.from_recipe, or open it with: batchlens app FILE"
            )
        return "a TOML file of settings or decisions, not data. Open the corpus that it belongs to"
    if _MARKUP.match(first) or (first.startswith("<") and suffix in MARKUP_ENDINGS):
        return (
            "XML or HTML that does not show what its rows are. If it is XML, name their element in "
            + option("rows")
        )
    if holds_one_object(path, encoding):
        return (
            "one JSON object, and does not show what its rows are. If it is one row, name its "
            + option("kind")
            + " or "
            + option("columns")
            + ". If the objects in one of its lists are the rows, name that list in "
            + option("rows")
        )
    if suffix in (".srt", ".vtt") or sum(" --> " in line for line in lines[:12]) > 1:
        return f"subtitles with their times. {_CONVERT}"
    if "ooTextFile" in first:
        return f"a Praat TextGrid, which is not read. {_AS_SEGMENTS}"
    if _is_stm(suffix, lines):
        return f"a NIST STM transcript, which is not read. {_AS_SEGMENTS}"
    if is_conll(path, encoding):
        return (
            "like CoNLL, with a token on each line. That is read only as a table, and only if blank lines, "
            "a column of sentence numbers or tokens such as . ! ? part its sentences"
        )
    return None


def _is_stm(suffix: str, lines: Sequence[str]) -> bool:
    """Lines of `file channel speaker start end <label> text`, and comments after `;;`."""
    has_comments = any(line.startswith(";;") for line in lines)
    rows = [line for line in lines if line and not line.startswith(";;")]
    if suffix == ".stm":
        return has_comments or any(_STM.fullmatch(" ".join(row.split())) for row in rows)
    segments = list(filter(None, map(_STM.fullmatch, rows)))
    is_marked = has_comments or any(segment["label"] for segment in segments)
    return is_marked and 10 * len(segments) >= 9 * len(rows) > 0


def is_conll(path: Path, encoding: str | None) -> bool:
    if Path(plain_name(path)).suffix.lower() in (".conll", ".conllu", ".iob", ".iob2"):
        return True
    return is_token_a_line(first_lines(path, encoding))


def is_token_a_line(lines: Sequence[str]) -> bool:
    """Whether each has a token and its tags, between spaces or TABs."""
    start = [line.strip() for line in lines[:100]]
    has_no_entity_yet = all(line.split()[-1] == "O" for line in start if line)
    return _is_conll([line.strip() for line in lines] if has_no_entity_yet else start) or _has_stops(lines)


def _has_stops(lines: Sequence[str]) -> bool:
    """Whatever its tags are called: sentences that end in a stop, and few tags. A lexicon has a stop once."""
    if sum(line[:1] in STOPS and line[1:2] in (" ", "\t") for line in lines[:_JUDGED_LINES]) < 3:
        return False
    rows = [line.split() for line in lines[:_JUDGED_LINES] if line.strip()]
    even = [row for row in rows if len(row) == len(rows[0])]
    tokens, tags = {row[0] for row in even}, {row[-1] for row in even}
    is_tagged = (
        1 < len(tags) < len(tokens) and 5 * len(tags) <= len(even) and len(tags & tokens) < len(tags) / 2
    )
    return len(even) >= 0.9 * len(rows) and is_tagged


def are_span_tags(cells: Sequence[str]) -> bool:
    """Whether nearly all are such as B-PER or O."""
    return 20 * sum(bool(_TAG.fullmatch(cell)) for cell in cells) >= 19 * len(cells)


def holds_one_object(path: Path, encoding: str | None) -> bool:
    lines = [line.strip() for line in json_start(path, encoding)[:100]]
    return is_one_object(Path(plain_name(path)).suffix.lower(), next(filter(None, lines), ""), lines)


def is_one_object(suffix: str, first: str, lines: Sequence[str]) -> bool:
    if suffix in (".jsonl", ".ndjson") or not first.startswith("{"):
        return False
    if first == "{" or (suffix == ".json" and first.endswith(("[", "{"))):
        return True
    if suffix != ".json" or sum(map(bool, lines)) > 1:
        return False
    # On a single line, it may be the one row of a file of JSON Lines.
    with suppress(ValueError, RecursionError):
        values = json.loads(first).values()
        nested = [value for value in values if isinstance(value, list | dict)]
        holds_rows = any(len(v) > 1 and isinstance(v, list) and isinstance(v[0], dict) for v in nested)
        return holds_rows or len(nested) == len(values) or '"data":' in first
    return not first.endswith("}")


def _is_conll(lines: Sequence[str]) -> bool:
    tagged = [line for line in lines[1:] if _TOKEN_AND_TAG.fullmatch(line)]
    if "" in lines and len(tagged) >= max(5, 0.9 * sum(map(bool, lines[1:]))):
        return any(",B-" in line for line in tagged)
    rows = [line.split() for line in lines if line and not line.startswith(("# ", "#\t", "-DOCSTART-"))]
    width = Counter(map(len, rows)).most_common(1)[0][0] if rows else 0
    even = [row for row in rows if len(row) == width]
    if width < 2 or len(even) < max(2, 0.9 * len(rows)):
        return False
    columns, gaps = list(zip(*even, strict=True)), "" in lines
    tagged_columns = columns if gaps else columns[1:]
    if any(all(map(_TAG.fullmatch, column)) and len(set(column)) > 1 for column in tagged_columns):
        return True
    if gaps and any(are_span_tags(column[1:]) and len(set(column[1:])) > 1 for column in columns):
        return True  # Under a header, or with a few slips.
    if gaps and width == 10 and columns[0][:2] == ("1", "2"):
        return True
    # Whatever its tags are called: sentences between blank lines, and few values in the last column.
    sentences = sum(bool(line) and not after for line, after in pairwise(lines))
    tags = set(columns[-1])
    if (
        2 <= sentences <= len(even) / 4
        and 1 < len(tags) <= len(even) / 5
        and len(set(columns[0])) > len(tags)
    ):
        return True
    lower = any(map(str.islower, columns[0]))
    return gaps and lower and len(even) > 3 and all(map(_PART_OF_SPEECH.fullmatch, columns[1]))
