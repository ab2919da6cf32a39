"""Telling how a vocabulary file is written, and whose ids it has."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise
from typing import cast

from loaders.core import DataError, Question
from loaders.core.phrases import option
from loaders.core.spelling import quote
from loaders.detect.headers import Schema
from loaders.detect.sniffing import sniff
from loaders.formats.dialect import Dialect
from loaders.io.access import plain_name
from loaders.io.files import File
from loaders.io.text import head
from loaders.tokenizers.vocab_files import VocabFile, read_vocab
from loaders.tokenizers.vocab_formats import (
    BY_NUMBER,
    EOS_TOKENS,
    FAIRSEQ_SPECIALS,
    PAD_TOKENS,
    READINGS,
    UNKNOWN_TOKENS,
    VocabFormat,
)
from loaders.tokenizers.vocab_rows import (
    FLAT_JSON,
    NUMBER,
    OVERWRITE,
    SPACE,
    Row,
    VocabShape,
    is_json,
    parse_rows,
    unquoted,
)

_JUDGED_LINES = 2000
_SPACED = re.compile(rf"[^ \t]+ +{NUMBER.pattern}( +{OVERWRITE})?")
_SPREADSHEET = re.compile(r'.*[^0-9][;,] *"?[0-9]+"?[;,]*')
_SPECIALS = frozenset([*PAD_TOKENS, *UNKNOWN_TOKENS, *EOS_TOKENS, "<s>", "<eps>", "<blk>", "<blank>"])
_FAIRSEQ_NAME = re.compile(r"dict(\..+)?\.txt")
_OPENNMT_NAME = re.compile(r"(.*\.)?vocab\.(src|tgt)(\.txt)?|.*(onmt|opennmt).*")


def find_vocab(
    file: File, encoding: str | None, given: VocabFormat | None
) -> tuple[VocabFile, list[Question]]:
    """Only where neither the first lines nor the user tell whose ids it has, the whole file is looked at."""
    named_ids = plain_name(file.name).lower().startswith("token2id")
    shape, dialect = _shape(head(file, encoding)[:_JUDGED_LINES], file.name, named_ids)
    found = VocabFile(file, encoding, shape, "ids" if shape == "json" else "lines", dialect)
    if shape in ("json", "subwords"):
        return found, []
    if given in BY_NUMBER and shape == "list":
        cause = f'There are no ids after these tokens, as the format "{given}" needs.'
        others = [format for format in READINGS if format not in BY_NUMBER]
        advice = "Set another " + option("vocab_format") + "."
        raise DataError(cause, file.name, code="bad-vocab", choices={"vocab_format": others}, advice=advice)
    if given or (named_ids and shape == "columns"):
        return replace(found, format=given or "ids"), []
    rows = parse_rows(found.lines(), file.name, shape, dialect)
    formats = _likely_formats(rows, shape, plain_name(file.name))
    found = replace(found, format=formats[0])
    if _has_other_fields(rows):
        text = f"These lines hold more than a token and a number. Is {quote(rows[0].token)} one token?"
    elif len(formats) > 1:
        text = "Tools give a vocabulary like this one different ids. Which tool is it for?"
    else:
        return found, []
    return found, [Question(text, [{"vocab_format": format} for format in formats], file=file.name)]


def with_separators(question: Question, file: VocabFile, given: str | None, usual: str) -> Question:
    """Each format whose vocabulary can end a line, with its own EOS where it lacks the `usual` separator."""
    answers = []
    for answer in question.answers:
        vocab, _ = read_vocab(replace(file, format=cast(VocabFormat, answer["vocab_format"])))
        if (given or usual) in vocab:
            answers.append(answer)
        elif vocab.eos_id is not None and not given:
            answers.append({**answer, "separator": vocab.tokens[vocab.eos_id]})
    if not answers:
        cause = (
            f"The vocabulary lacks the separator {quote(given or usual)}. Add it, or set "
            + option("separator")
            + "."
        )
        raise DataError(cause, file.file.name, code="bad-vocab")
    question = replace(question, answers=answers)
    if answers[0] != {"vocab_format": file.format}:
        raise question.error()
    return question


def _shape(lines: list[str], name: str, named_ids: bool) -> tuple[VocabShape, Dialect]:
    """`named_ids` says that the file's name promises a column of ids."""
    trimmed = [line.strip(SPACE) for line in lines]
    while trimmed and not trimmed[-1]:
        trimmed.pop()
    if not trimmed:
        return "list", Dialect()  # Reading says what is wrong with it.
    if is_json("\n".join(lines)):
        return "json", Dialect()
    if re.match(r"#version: [0-9]", lines[0]):
        cause = (
            "This is a list of BPE merges, not a vocabulary. GPT-2 has that in vocab.json or encoder.json."
        )
        raise DataError(cause, name, code="unsupported-format")
    # Subwords end words with an underscore. Without any, the quotes are a spreadsheet's.
    if sum(len(line) > 1 and unquoted(line) != line for line in trimmed) > 0.9 * len(trimmed) and (
        any(unquoted(line).endswith("_") for line in trimmed) or trimmed[0].startswith("'")
    ):
        return "subwords", Dialect()
    if not named_ids and _most_match(_SPACED, trimmed):
        return "spaced", Dialect()
    several = len(trimmed) > 1
    delimiters = "\t;, " if named_ids else "\t;," if several and _most_match(_SPREADSHEET, trimmed) else "\t"
    # A header has a word where the rows have their number.
    dialect = sniff(lines, Schema(delimiters, None if several else False, r"(\A|\t)[^\W\d_]+\Z"))
    if dialect.fit >= 0.5:
        return "columns", dialect
    if name.lower().endswith(".json"):
        raise DataError(f"This is not the JSON that its name says. {FLAT_JSON}", name, code="bad-vocab")
    return "list", Dialect()


def _most_match(pattern: re.Pattern[str], lines: Sequence[str]) -> bool:
    filled = list(filter(None, lines))
    return 2 * sum(pattern.fullmatch(line) is not None for line in filled) > len(filled)


def _likely_formats(rows: Sequence[Row], shape: VocabShape, file: str) -> tuple[VocabFormat, ...]:
    """The formats that a file of this name could be in, likeliest first. One alone is no guess."""
    file = file.lower()
    if shape == "list":
        return _of_list([row.token for row in rows], file)
    if any(row.overwrites for row in rows):
        return ("fairseq",)
    numbers = [number for row in rows if (number := row.integer) is not None]
    if len(rows) > 1 and numbers == list(range(1, len(rows) + 1)):
        if rows[0].token == "<unk>" and not any(row.token in EOS_TOKENS for row in rows):
            return ("espnet",)
        return ("kaldi", "espnet", "fairseq", "lines")
    if 2 * len(numbers) <= len(rows) and not _are_ids(numbers, len(rows)):
        # Scores, as in SentencePiece's files, unless they are counts that were saved as 90.0.
        whole = all(NUMBER.fullmatch(row.number) and float(row.number).is_integer() for row in rows)
        counts = whole and not any(row.number.startswith("-") for row in rows)
        return ("lines", "opennmt", "fairseq") if counts else ("lines",)
    return (_of_spaced if shape == "spaced" else _of_columns)(rows, numbers, file)


def _has_other_fields(rows: Sequence[Row]) -> bool:
    """Whether nearly every line holds more than a token and a number, as in a lexicon or a corpus."""
    odd = sum(
        "\t" in token or not NUMBER.fullmatch(number) if number else " " in token
        for _, token, number, _ in rows
    )
    return odd > 0.9 * len(rows)


def _of_list(tokens: Sequence[str], file: str) -> tuple[VocabFormat, ...]:
    if tokens[:3] == ["<blank>", "<s>", "</s>"]:
        return ("lines", "opennmt-tf") if "<unk>" in tokens else ("opennmt-tf",)
    if _OPENNMT_NAME.fullmatch(file) and set(tokens).isdisjoint([*PAD_TOKENS, *EOS_TOKENS]):
        return ("lines", "opennmt", "opennmt-tf")
    return ("lines",)


def _of_spaced(rows: Sequence[Row], numbers: list[int], file: str) -> tuple[VocabFormat, ...]:
    named = _FAIRSEQ_NAME.fullmatch(file) is not None
    zeros = [row.token for row in rows if row.integer == 0]
    if len(zeros) == 1 and zeros[0] in _SPECIALS and (_are_ids(numbers, len(rows)) or _rise(numbers)):
        return ("ids",)
    if any(re.fullmatch(r"madeupword[0-9]{4}", token) for token in zeros):
        return ("fairseq",)
    # fairseq refuses a dictionary that lists its specials.
    own = any(row.token in FAIRSEQ_SPECIALS for row in rows)
    if _are_ids(numbers, len(rows)) or (zeros and _rise(numbers)):
        if _fall(numbers) and not own:
            return ("fairseq", "ids") if named else ("ids", "fairseq")
        return ("ids", "fairseq") if named and not own else ("ids",)
    if named:
        return ("fairseq",)
    return ("lines", "opennmt", "ids") if own else ("fairseq", "opennmt", "lines", "ids")


def _of_columns(rows: Sequence[Row], numbers: list[int], file: str) -> tuple[VocabFormat, ...]:
    if _are_ids(numbers, len(rows)):
        return ("ids",)
    if _rise(numbers):
        return ("lines", "ids")
    if _OPENNMT_NAME.fullmatch(file):
        return ("opennmt",) if _fall(numbers) else ("lines", "opennmt")
    # OpenNMT-py lists what it saw in the text, most frequent first. That may be <unk>, but no other special.
    own = any(row.token in _SPECIALS and row.token not in UNKNOWN_TOKENS for row in rows)
    plain = own or file.startswith("token2freq") or 0 in numbers or not _fall(numbers)
    return ("lines",) if plain else ("lines", "opennmt", "fairseq")


def _are_ids(numbers: list[int], count: int) -> bool:
    """Ids start at 0, are distinct and stay near the number of lines. Counts and scores do not."""
    counted = len(numbers) > 1 and _fall(numbers) and numbers[0] != count - 1
    return 2 * len(set(numbers)) > count and 0 in numbers and max(numbers) <= 1.1 * count + 2 and not counted


def _fall(numbers: list[int]) -> bool:
    return all(a >= b for a, b in pairwise(numbers))


def _rise(numbers: list[int]) -> bool:
    return len(numbers) > 2 and all(a < b for a, b in pairwise(numbers))
