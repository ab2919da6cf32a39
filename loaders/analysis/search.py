"""Finding text in examples, and cutting a long text around a hit.

A search looks at what `examples.listing` shows and at nothing else: in a chat, the turns without the
template. It ignores case, the kind and number of spaces, and characters of no width.
Its patterns are written so that both `re` and Arrow take them.
"""

from __future__ import annotations

import json
import re
from itertools import groupby

import numpy as np

from loaders.analysis.examples import is_pinyin, listed_columns, listed_fields, own_field
from loaders.core import Corpus, Dataset
from loaders.core.arrays import TEXT, BoolArray, IntArray, matches, row_blocks
from loaders.core.blend import Blend
from loaders.core.spelling import PIECES, is_alphanumeric, visible
from loaders.io.tasks import Progress
from loaders.kinds.conversations import is_chat, turns
from loaders.kinds.fields import without_eos
from loaders.pinyin.readings import FILLER, plain

_SPACES = "".join(filter(str.isspace, map(chr, range(0x3001))))
_UNSEEN = "[\u00ad\u200b-\u200f\u2060\ufeff]*"
_BLOCK = 1 << 20  # tokens joined at a time

#: What to mark, by column.
Patterns = dict[str, re.Pattern[str]]


def search(corpus: Corpus, query: str, progress: Progress | None = None) -> IntArray:
    """The examples that hold `query`. Of a line pasted with its tabs, they hold every part."""
    if isinstance(corpus, Blend):
        hits = (search(source, query, progress) for source in corpus.sources.values())
        return np.concatenate([rows + first for rows, first in zip(hits, corpus.firsts, strict=False)])
    wanted = np.ones(len(corpus), bool)
    for part in _parts(query):
        found = np.zeros(len(corpus), bool)
        for name in listed_columns(corpus):
            found |= matches(corpus.attributes[name].cast(TEXT), _phrase(part), ignore_case=True)
        if is_chat(corpus):
            found |= _said(corpus, part)
        else:
            for name in listed_fields(corpus):
                found |= field_holds(corpus, name, part, progress)
        wanted &= found
    return np.flatnonzero(wanted)


def hits_by_split(dataset: Dataset, query: str, but: str, progress: Progress | None = None) -> dict[str, int]:
    """How many examples hold `query`, in each other split that has any."""
    counts = {
        split: len(search(corpus, query, progress)) for split, corpus in dataset.items() if split != but
    }
    return {split: count for split, count in counts.items() if count}


def field_holds(corpus: Corpus, name: str, query: str, progress: Progress | None = None) -> BoolArray:
    """Which examples hold `query` in one field."""
    field, found = corpus.fields[name], np.zeros(len(corpus), bool)
    pattern, words = _pattern(corpus, name, query)
    rows = np.arange(len(field))
    if not words:
        return found
    if field.raw is None and field.style == "subword":
        pattern = _subword_pattern(query)
    elif field.raw is None and field.token_table is not None and field.style not in PIECES:
        # Joining is the slow step, so first keep the rows that hold the rarest part in some token.
        parts = list("".join(words)) if field.style == "char" else words
        holders = [matches(field.token_table, _phrase(part), ignore_case=True) for part in parts[:8]]
        rarest = min(holders, key=lambda mask: int(field.counts[mask].sum()))
        rows = np.flatnonzero(field.row_sums(rarest))
        if parts == [query]:
            found[rows] = without_eos(field.take(rows)).row_sums(rarest) > 0
            return found
    text = without_eos(field.take(rows))
    for block in row_blocks(text.lengths, _BLOCK):
        found[rows[block]] = matches(text.joined(block), pattern, ignore_case=True)
        if progress is not None:
            progress(f"Searching {name}", block.stop, len(rows))
    return found


def patterns(corpus: Corpus, query: str) -> Patterns:
    """What `search` finds, in each column of a listing."""
    if isinstance(corpus, Blend):
        first = next(iter(corpus.sources.values()))
        found = patterns(first, query)
        return found | {name: found[own_field(first, name)] for name in listed_fields(corpus) if found}
    parts = _parts(query)
    by_column = {name: [_phrase(part) for part in parts] for name in listed_columns(corpus)}
    by_column |= {name: [_pattern(corpus, name, part)[0] for part in parts] for name in listed_fields(corpus)}
    return {name: re.compile("|".join(each), re.IGNORECASE) for name, each in by_column.items() if each}


def token_pattern(corpus: Corpus, name: str, spelling: str) -> Patterns:
    """What marks one token in a field's text: a word only where it stands whole."""
    field = corpus.fields[name]
    token = re.escape(spelling)
    whole = field.style == "word" and (field.raw is None or is_chat(corpus))
    return {name: re.compile(rf"(?<![^ \t\n]){token}(?![^ \t\n])" if whole else token)}


def excerpt(text: str, pattern: re.Pattern[str] | None, limit: int) -> list[tuple[str, bool]]:
    """At most `limit` characters around the first hit, as `visible` pieces, each with whether it is a hit."""
    hits = (match.span() for match in pattern.finditer(text) if match[0].strip()) if pattern else iter(())
    first = next(hits, (0, 0))
    start = max(min(first[0] - max(limit - (first[1] - first[0]), 0) // 2, len(text) - limit), 0)
    pieces, at, stop = [("…" * (start > 0), False)], start, start + limit
    while first[0] < stop and first[1]:
        pieces += [(text[at : first[0]], False), (text[first[0] : min(first[1], stop)], True)]
        at, first = first[1], next(hits, (0, 0))
    pieces += [(text[at:stop], False), ("…" * (stop < len(text)), False)]
    return [(visible(piece), hit) for piece, hit in pieces if piece]


def bare_pinyin(text: str) -> str:
    """Pinyin or hanzi as a corpus stores it, underscores aside: `Yín2 háng` gives `yinhang`."""
    return re.sub(rf"[\s{FILLER}']|(?<=[a-z])[1-5]", "", plain(text))


def _said(corpus: Corpus, query: str) -> BoolArray:
    """Which chats hold `query` in a turn. Turns are kept as JSON, which is searched as it is spelled."""
    messages = corpus.attributes["messages"]
    escaped = [re.escape(_in_json(space)) for space in _SPACES if _in_json(space) != space]
    words = (_UNSEEN.join(re.escape(_in_json(letter)) for letter in word) for word in query.split())
    phrase = f"(?:[{_SPACES}]|{'|'.join(escaped)})+".join(words)
    before = r'"(?:reasoning_)?content": ?"(?:[^"\\]|\\[^u]|\\u....)*'
    found = matches(messages, before + phrase, ignore_case=True).copy()
    # A call may hold any JSON, so those few are read.
    pattern = re.compile(_phrase(query), re.IGNORECASE)
    for row in np.flatnonzero(~found & matches(messages, '"tool_calls":')).tolist():
        found[row] = any(pattern.search(text) for _, text in turns(corpus, row))
    return found


def _in_json(text: str) -> str:
    return json.dumps(text, ensure_ascii=False)[1:-1]


def _parts(query: str) -> list[str]:
    # A page writes an unusual space as ⟨U+00A0⟩, and so does text that was copied from one.
    query = re.sub("⟨U\\+([0-9A-CEF][0-9A-F]{3})⟩", lambda match: chr(int(match[1], 16)), query)
    return [part.strip() for part in query.split("\t") if part.strip()]


def _pattern(corpus: Corpus, name: str, query: str) -> tuple[str, list[str]]:
    """The pattern of `query` in one field's text, and the words that such a text must hold."""
    if is_pinyin(corpus):
        letters = bare_pinyin(query)
        return f"[ {FILLER}']*".join(map(re.escape, letters)), letters.split()
    if "topic" in corpus.attributes:
        # The brackets round an entity, with a comma after them, and the bars between answers are not kept.
        runs = [run.strip() for run in re.split(r"\],|[][|]", query) if run.strip()]
        return f"[{_SPACES}\\[\\],|]*".join(map(_phrase, runs)), " ".join(runs).split()
    return _phrase(query), query.split()


def _phrase(text: str) -> str:
    return f"[{_SPACES}]+".join(_UNSEEN.join(map(re.escape, word)) for word in text.split())


def _subword_pattern(query: str) -> str:
    """Subwords end each run of letters or of marks with `_`, and write some characters as escapes."""
    space = rf"(?:[{_SPACES}]|\\(?:{'|'.join(str(ord(c)) for c in _SPACES)});)+"
    forms = {"_": r"\\u", "\\": r"\\\\", " ": space}
    runs = ["".join(run) for _, run in groupby(" ".join(query.split()), is_alphanumeric)]
    spelled = ["".join(forms.get(c, rf"(?:{re.escape(c)}|\\{ord(c)};)") for c in run) for run in runs]
    # One plain space between two words is left out.
    return "".join(f"(?:{run}_)?" if run == space else f"{run}_" for run in spelled).removesuffix("_")
