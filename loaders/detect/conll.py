"""The columns of a CoNLL file: which holds the tokens, and which the tags to learn."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace
from itertools import chain, islice
from pathlib import Path

from loaders.core import Question
from loaders.core.spelling import listed, quote
from loaders.detect.foreign import are_span_tags, is_conll, is_token_a_line
from loaders.detect.labels import either
from loaders.detect.samples import first_lines, sampled
from loaders.detect.word_rows import count_titles, find_word_rows, numbers_sentences
from loaders.formats.conll import COMMENTS, DOCUMENT_MARK, SENTENCE, Conll, cells_of
from loaders.formats.rows import Format, Sample
from loaders.formats.tagged import TAGS, TOKENS
from loaders.io.access import workbook_parts

_UNIVERSAL = ("position", TOKENS, "lemmas", "upos", "xpos", "feats", "head", "deprel", "deps", "misc")
_HEADING = re.compile(
    r"(word|token|form|text|tag|label|pos|ner|chunk|lemma|id|index)s?(_\w+)?", re.IGNORECASE
)
_CHUNKS = {"B-NP", "I-NP"}
_SHOWN, _LONGEST_SENTENCE = 4, 200


def conll_table(path: Path, encoding: str | None, wanted: Collection[str] = ()) -> Conll | None:
    """None also where nothing parts the sentences. The `wanted` columns of a CSV keep the header's names."""
    titles, lines = _below_titles(path, encoding)
    if not workbook_parts(path.name) and (found := find_word_rows(lines)):
        headings = found.headings or found.names
        names = tuple(
            heading if heading in wanted and name != SENTENCE else name
            for name, heading in zip(found.names, headings, strict=True)
        )
        table = Conll(
            sampled(path),
            encoding,
            names=names,
            tabs=False,
            titles=titles,
            header=bool(found.headings),
            delimiter=found.delimiter,
        )
        is_parted = found.has_blank_lines or SENTENCE in names
        return table if is_parted else replace(table, stop_column=found.names.index(TOKENS))
    is_tagged = is_conll(path, encoding) or (titles and is_token_a_line(lines))
    if not is_tagged or not (words := _word_lines(lines)):
        return None
    tabs, width = _shape(words)
    if width < 2:
        return None
    header = all(map(_HEADING.fullmatch, cells_of(lines[0], tabs))) and lines[0] == words[0]
    rows = [cells for line in words[header:] if len(cells := cells_of(line, tabs)) == width]
    if not rows:
        return None
    columns = list(zip(*rows, strict=True))
    numbered = all(re.fullmatch(r"[0-9]+([-.][0-9]+)?", cell) for cell in columns[0])
    names = _UNIVERSAL if numbered and width == len(_UNIVERSAL) else _names(columns, numbered)
    table = Conll(
        sampled(path), encoding, names=names, tabs=tabs, titles=titles, header=header, numbered=numbered
    )
    has_no_blank_line = all(map(str.strip, lines[:-1]))
    if has_no_blank_line and names[0] == "position" and numbers_sentences(columns[0]):
        return replace(table, names=(SENTENCE, *names[1:]), numbered=False)
    return _with_stops(table, lines)


def _below_titles(path: Path, encoding: str | None) -> tuple[int, list[str]]:
    """How many lines are titles, and the first lines below those."""
    lines = first_lines(path, encoding)
    titles = count_titles(lines)
    return titles, lines[titles:]


def _with_stops(table: Conll, lines: Sequence[str]) -> Conll | None:
    """If no blank line parts the sentences. None if no stop does either, and they are too long for one."""

    def count(own: Conll) -> int:
        runs = own.sentence_runs(lines, own.header)
        return len(list(islice((run for run in runs if _word_lines(lines[run.start : run.stop])), 2)))

    table = replace(table, stop_column=None)
    is_short = len(_word_lines(lines)) <= _LONGEST_SENTENCE
    if SENTENCE in table.names or count(table) > 1 or (is_short and not lines[-1].strip()):
        return table
    by_stops = replace(table, stop_column=table.names.index(TOKENS))
    if count(by_stops) > 1:
        return by_stops
    return table if is_short else None


def conll_notes(formats: Sequence[Format]) -> Iterator[str]:
    if cut := [
        form.file.name for form in formats if isinstance(form, Conll) and form.stop_column is not None
    ]:
        yield (
            f"Nothing marks the sentences in {listed(cut)}. So a row ends after a token such as . ! ? or 。, "
            "unless that is in an entity."
        )


def conll_like(table: Conll, path: Path) -> Conll | None:
    """A sibling's columns have the same names, whatever its own first lines would suggest."""
    titles, lines = _below_titles(path, table.encoding)
    sibling = replace(table, file=sampled(path), titles=titles)
    if table.delimiter:
        # Numbers part any sibling alike. Otherwise its own lines must show where its sentences end.
        heading = first_lines(table.file.path, table.encoding)[table.titles : table.skip]
        has_same_header = table.header and lines[:1] == heading
        return sibling if has_same_header and SENTENCE in table.names else None
    if not (words := _word_lines(lines)) or _shape(words) != (table.tabs, len(table.names)):
        return None
    header = table.header and all(map(_HEADING.fullmatch, cells_of(lines[0], table.tabs)))
    return _with_stops(replace(sibling, header=header), lines)


def conll_columns(sample: Sample, file: str) -> tuple[tuple[str, ...], list[Question]]:
    """The tokens with their tags, and a question if several columns could be those."""
    if TAGS in sample:
        return (TOKENS, TAGS), []
    values = {
        name: list(dict.fromkeys(chain(*sample[name]))) for name in sample if name not in (COMMENTS, SENTENCE)
    }
    others = [name for name in values if name not in (TOKENS, "position", "head")]
    offered = [name for name in others if len(values[name]) > 1] or others
    offered.sort(key=lambda name: (name != "upos", not are_span_tags(values[name])))
    # A treebank's other columns annotate the same words further.
    if offered[0] == "upos" and len(values["upos"]) > 1:
        return (TOKENS, "upos"), []
    if len(offered) == 2 and _is_nested(sample[offered[1]], sample[offered[0]]):
        return (TOKENS, offered[0]), []
    shown = [f"{name} ({quote(' '.join(values[name][:_SHOWN]), 30)})" for name in offered]
    answers = [{"columns": f"{TOKENS},{name}"} for name in offered]
    question = Question(f"Which tags should the model get: {either(shown)}?", answers, "choose-columns", file)
    return (TOKENS, offered[0]), [question]


def _is_nested(inner: Sequence[Sequence[str]], outer: Sequence[Sequence[str]]) -> bool:
    """Whether one column only tags a few entities inside those of another, as the town in a club's name."""
    pairs = list(zip(chain(*inner), chain(*outer), strict=False))
    if not pairs or not all(map(are_span_tags, zip(*pairs, strict=True))):
        return False
    own, others = ([tag[2:] for tag in tags if tag != "O"] for tags in zip(*pairs, strict=True))
    is_inside = all(around != "O" for tag, around in pairs if tag != "O")
    return is_inside and 0 < 4 * len(own) <= len(others) and set(own) <= set(others)


def _word_lines(lines: Sequence[str]) -> list[str]:
    return [line for line in lines if line.strip() and not line.startswith(("#", DOCUMENT_MARK))]


def _shape(words: Sequence[str]) -> tuple[bool, int]:
    """Whether TABs part the cells, and how many most lines have."""
    tabs = 2 * sum("\t" in line.strip() for line in words) > len(words)
    return tabs, Counter(len(cells_of(line, tabs)) for line in words).most_common(1)[0][0]


def _names(columns: Sequence[Sequence[str]], numbered: bool) -> tuple[str, ...]:
    """One is called tags only if there is no doubt: beside entities, parts of speech and chunks are aids."""
    names = [f"column_{at + 1}" for at in range(len(columns))]
    free = list(range(numbered and len(columns) > 2, len(columns)))
    if free[0]:
        names[0] = "position"
    # Some files have the tag first.
    tokens = next((at for at in free if not are_span_tags(columns[at])), free[0])
    names[tokens] = TOKENS
    others = [at for at in free if at != tokens]
    spans = [at for at in others if are_span_tags(columns[at])]
    entities = [at for at in spans if _CHUNKS.isdisjoint(columns[at])]
    last = [at for at in spans if at == others[-1]]
    if len(tags := entities or last or others) == 1:
        names[tags[0]] = TAGS
    return tuple(names)
