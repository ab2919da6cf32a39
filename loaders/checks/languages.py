"""Rows, and whole files, in another language than the rest of their field."""

from __future__ import annotations

import re
from collections import Counter, defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import islice
from typing import Any

import numpy as np

from loaders.checks.borrowed import asks_for_another_language, frames, is_name
from loaders.checks.identifying import chances, prose, spelling_model, surprise
from loaders.checks.language_names import claimed_language, language_name
from loaders.checks.texts import has_text, text_sums, texts_of
from loaders.core import Corpus, Finding
from loaders.core.arrays import Array, IntArray, offsets_of
from loaders.core.languages import UNSPACED
from loaders.core.spelling import listed, quote
from loaders.io.tasks import Runner
from loaders.kinds.conversations import is_chat, turns

CODE = "wrong-language"

# The rows of all files that tell a field's language: a share of them, within bounds. And the least of a file.
_SAMPLE_SHARE, _SAMPLE, _FILE_SAMPLE = 0.001, (200, 2000), 6
# With fewer rows a file has no language. With a few more, one odd row can cost it its language.
_LEAST_ROWS, _FEW_ROWS = 3, 20
# The share of its sample that gives a file its language. Without a second side, more is asked.
_SIDE_SHARE, _ALONE_SHARE = 0.5, 0.8
# The most unusual rows are identified in batches: this share, then until one is clean, or up to the limit.
_BATCH, _LEAST_SHARE, _LIMIT = 400, 0.002, 20_000
_SURE, _LIKELY, _POSSIBLE = 0.9, 0.5, 0.15
# How much likelier than its own a row's language must be: any other, the other side's, or that on both sides.
_ODDS, _SIDE_ODDS, _SWAP_ODDS = 50, 10, 5
# And how much likelier its own must be, for the words around a name or a quotation.
_FRAME_ODDS = 2
_PUNCTUATION = ' .!?"“”„«»'
# Names and titles are capitalised, and rightly foreign. Other words, or hanzi and kana, make a sentence.
_WORD = re.compile(r"[\u0e00-\u0eff\u3040-\u9fff]{2}|[^\s\u0e00-\u0eff\u3040-\u9fff]{2,}")
_LEAST_WORDS, _MANY_WORDS = 2, 100


@dataclass(frozen=True)
class _File:
    corpus: Corpus
    rows: IntArray
    sample: list[int]
    #: By field. None where the sample shows no one language.
    languages: tuple[str | None, ...]

    def name(self, field: str) -> str:
        return self.corpus.place(self.rows[0], field)[0]


def check_languages(
    splits: Mapping[str, Corpus], sides: Sequence[str], options: Mapping[str, Any], runner: Runner
) -> Iterator[Finding]:
    """`sides` are the fields of a translation pair. Two fields in two languages are taken for one."""
    corpora = [corpus for corpus in splits.values() if len(corpus)]
    fields = [n for n, f in corpora[0].fields.items() if has_text(f) and f.style != "list"] if corpora else []
    fields = [name for name in fields if all(name in corpus.fields for corpus in corpora)]
    if any(map(is_chat, corpora)):
        del fields[1:]  # The wrong language may be why an answer was rejected.
    if not fields or sum(map(len, corpora)) < _LEAST_ROWS:
        return
    files = _files(corpora, fields, sides)
    votes = Counter[tuple[str | None, ...]]()
    for file in (file for file in files if any(file.languages)):
        votes[file.languages] += len(file.rows)
    if not votes:
        return
    usual = dict(zip(fields, votes.most_common(1)[0][0], strict=True))
    pair = [name for name in sides or fields if name in usual]
    partners = dict(zip(pair, pair[::-1], strict=True)) if len(pair) == 2 else {}
    # A file with another language throughout is a fault in a pair. Elsewhere it is a part of a mixture.
    alike = [
        f for f in files if all(own in (None, usual[n]) for n, own in zip(fields, f.languages, strict=True))
    ]
    if partners:
        yield from _whole_files(files, fields, pair, usual, options)
    alike = [f for f in alike if partners or any(f.languages) or len(f.sample) < _FEW_ROWS]
    found = {
        (finding.split, finding.file, finding.line, finding.field): finding
        for name in fields
        if usual[name] is not None
        for finding in _rows(alike, name, partners.get(name), usual, runner)
    }
    yield from found.values()


def _files(corpora: Sequence[Corpus], fields: Sequence[str], sides: Sequence[str]) -> list[_File]:
    runs = [
        (corpus, rows)
        for corpus in corpora
        for rows in np.split(np.arange(len(corpus)), np.flatnonzero(np.diff(corpus.origin.file_ids)) + 1)
    ]
    wanted = np.clip(_SAMPLE_SHARE * sum(map(len, corpora)), *_SAMPLE)
    files, size = [], int(np.clip(_SAMPLE[1] // len(runs), _FILE_SAMPLE, wanted))
    for corpus, rows in runs:
        sample = _spread(rows, size)
        languages = (
            _language(
                [_text(corpus, row, name) for row in sample], _SIDE_SHARE if name in sides else _ALONE_SHARE
            )
            for name in fields
        )
        files.append(_File(corpus, rows, sample, tuple(languages)))
    return files


def _spread(rows: IntArray, count: int) -> list[int]:
    """Some of the rows, the same each time. Even steps could fall in with a pattern in the file."""
    return list(np.sort(np.random.default_rng(0).choice(rows, min(count, len(rows)), replace=False)).tolist())


def _text(corpus: Corpus, row: int, field: str) -> str:
    if is_chat(corpus):
        return prose("\n".join(text for role, text in turns(corpus, row) if role in ("user", "assistant")))
    return prose(corpus.text(row, field))


def _language(texts: Sequence[str], share: float) -> str | None:
    worded = [text for text in texts if _words(text.lower()) >= _LEAST_WORDS]
    if len(worded) < max(_LEAST_ROWS, len(texts) / 4):
        return None
    language, count = Counter(next(iter(chances(text))) for text in worded).most_common(1)[0]
    sure = chances(prose(" ".join(t for t in worded if next(iter(chances(t))) == language))).get(language, 0)
    return language if count >= share * len(worded) and sure >= _SURE and language != "zxx" else None


def _words(text: str) -> int:
    letters = (
        "".join(filter(str.isalpha, word)) for word in _WORD.findall(text) if not re.search(r"\d", word)
    )
    return sum(bool(word) and word == word.lower() for word in letters)


def _whole_files(
    files: Sequence[_File],
    fields: Sequence[str],
    pair: Sequence[str],
    usual: Mapping[str, str | None],
    options: Mapping[str, Any],
) -> Iterator[Finding]:
    """Each side should be in the language that its name gives, or else in that of most other files."""
    faults = defaultdict[str, list[tuple[_File, str]]](list)
    for file in files:
        found = [file.languages[fields.index(name)] for name in pair]
        claimed = [
            claimed_language(
                file.name(n) if file.name(pair[0]) != file.name(pair[1]) else str(options.get(n) or n)
            )
            for n in pair
        ]
        named = None not in claimed and claimed[0] != claimed[1]
        wanted = claimed if named else [usual[name] for name in pair]
        wrong = [at for at in (0, 1) if wanted[at] and found[at] not in (None, wanted[at])]
        names = [language_name(language or "") for language in (*found, *wanted)]
        reason = "its name says" if named else "other files have"
        if len(wrong) == 2 and found == wanted[::-1]:
            fault = f"The sides are swapped: the {pair[0]} is {names[0]}, where {reason} {names[2]}."
            faults[fault].append((file, pair[0]))
        # Files may rightly hold different pairs of languages, but not one language on both sides.
        for at in wrong if len(wrong) == 1 and found[0] == found[1] else ():
            words = {
                word
                for row in file.sample
                for word in _WORD.findall(_text(file.corpus, row, pair[at]))
                if word.isalpha()
            }
            # Made-up text of a few words is often in one language, whatever its files are called.
            if found[at] != usual[pair[at]] or len(words) >= _MANY_WORDS:
                faults[f"The {pair[at]} is {names[at]}, where {reason} {names[2 + at]}."].append(
                    (file, pair[at])
                )
    for fault, each in faults.items():
        paths, sampled = [file.name(name) for file, name in each], sum(len(file.sample) for file, _ in each)
        message = f"{fault} This holds throughout {listed(paths)}, judged by a sample of {sampled:,} rows."
        yield Finding(CODE, "warning", message, each[0][0].corpus.split, paths[0])


def _rows(
    files: Sequence[_File], name: str, partner: str | None, usual: Mapping[str, str | None], runner: Runner
) -> Iterator[Finding]:
    starts = offsets_of(np.array([len(file.rows) for file in files]))
    total, seen = int(starts[-1]), set[int]()
    for order in _rankings(files, name, partner, usual, runner) if total > _BATCH else [np.arange(total)]:
        fresh = [number for number in order.tolist() if number not in seen]
        for start in range(0, len(fresh), _BATCH):
            if len(seen) >= _LIMIT:
                message = (
                    f"Only the {len(seen):,} most unusual rows of {name} were identified, of {total:,}. So "
                    "many were in other languages that the rest may hold more."
                )
                yield Finding(CODE, "warning", message, field=name)
                return
            runner.report(f"Identifying the language of {name}", len(seen), 0)
            batch, found = fresh[start : start + _BATCH], list[Finding]()
            seen.update(batch)
            for number, at in zip(batch, starts.searchsorted(batch, "right") - 1, strict=True):
                row = files[at].rows.item(number - starts[at])
                found += filter(None, [_judge(files[at].corpus, row, name, partner, usual)])
            yield from found
            if not found and start + _BATCH >= min(_LEAST_SHARE * total, _LIMIT / 4):
                break


def _rankings(
    files: Sequence[_File], name: str, partner: str | None, usual: Mapping[str, str | None], runner: Runner
) -> Iterator[IntArray]:
    """The rows that are most like the other side, and then those that are least like their own.

    A row is given by its number in the files laid end to end.
    """
    models = [_model(files, name, usual[name])]
    if partner is not None and usual[partner] not in (None, usual[name]):
        models.insert(0, models[0] - _model(files, partner, usual[partner]))
    for model in models:
        scores = {}
        for corpus in dict.fromkeys(file.corpus for file in files):
            field, label = corpus.fields[name], f"Comparing the spelling of {name} in {corpus.split}"
            # Between the sum and the mean: a short row is often odd by chance, and a long one by its names.
            scores[corpus] = (
                text_sums(field, partial(surprise, model), runner, label) / (field.lengths + 1) ** 0.75
            )
        every = -np.concatenate([scores[file.corpus][file.rows] for file in files])
        top = np.argpartition(every, min(2 * _LIMIT, len(every) - 1))[: 2 * _LIMIT]
        yield top[np.argsort(every[top], kind="stable")]


def _model(files: Sequence[_File], name: str, language: str | None) -> Array:
    sample = (_text(file.corpus, row, name) for file in files for row in file.sample)
    return spelling_model(
        [text for text in islice(sample, _SAMPLE[1]) if next(iter(chances(text))) == language]
    )


def _judge(
    corpus: Corpus, row: int, name: str, partner: str | None, usual: Mapping[str, str | None]
) -> Finding | None:
    text, own, theirs = _text(corpus, row, name), usual[name] or "", usual.get(partner or "") or ""
    language, chance = next(iter(chances(text).items()))
    if language in (own, "zxx"):
        return None
    other = "" if partner is None else _text(corpus, row, partner)
    if text.split() == other.split():
        return None  # That is `untranslated`.
    if (
        partner is not None
        and _leans(text, theirs, own, _SWAP_ODDS)
        and _leans(other, own, theirs, _SWAP_ODDS)
    ):
        first, second = (each for each in corpus.fields if each in (name, partner))
        names = [language_name(usual[each] or "") for each in (second, first)]
        message = f"The sides are swapped: the {first} is {names[0]}, and the {second} {names[1]}."
        suggested = corpus.text(row, second)
        return corpus.finding(
            row, CODE, "warning", message, field=first, suggested=suggested, pattern="sides swapped"
        )
    # The other side's language is the likeliest fault, so it needs less proof. A name would be on both sides.
    unshared = set(_WORD.findall(text.lower())) - set(_WORD.findall(other.lower()))
    is_phrase = _words(text) > _LEAST_WORDS or _words(" ".join(unshared)) > _LEAST_WORDS
    if is_phrase and chances(text).get(theirs, 0) >= _POSSIBLE and _leans(text, theirs, own, _SIDE_ODDS):
        language = theirs
    elif chance < _SURE or not _leans(text, language, own, _ODDS) or _words(text) < _LEAST_WORDS:
        return None
    if _is_borrowed(text, other, language, own, theirs):
        return None
    if not theirs and asks_for_another_language(_requests(corpus, row), own):
        return None
    what = "chat" if is_chat(corpus) else "line" if len(corpus.fields) == 1 else name
    found, wanted = language_name(language), language_name(own)
    message = f"This {what} is in {found}, where most are in {wanted}: {quote(text)}."
    return corpus.finding(row, CODE, "warning", message, field=name, pattern=f"{found} in place of {wanted}")


def _is_borrowed(text: str, other: str, language: str, own: str, theirs: str) -> bool:
    """Whether only a name or a quotation is in `language`. `other` is the row's other side, if it has one."""
    # In the other side's language, it is a name only if that side has it too.
    if is_name(text) and (language != theirs or set(_WORD.findall(text)) <= set(_WORD.findall(other))):
        return True
    odds = _SIDE_ODDS if language == theirs else _FRAME_ODDS
    for frame in frames(text, introduced=language != theirs):
        is_worded = _words(frame.lower()) >= (1 if UNSPACED.search(frame) else _LEAST_WORDS)
        if is_worded and _leans(frame, own, language, odds):
            return True
    # A translator keeps a phrase of a third language, and may add its meaning.
    phrase = text.strip(_PUNCTUATION)
    return (
        language != theirs and phrase in other and _leans(other.replace(phrase, ""), theirs, language, _ODDS)
    )


def _requests(corpus: Corpus, row: int) -> list[str]:
    """What a chat's user says, or what else a row says."""
    if is_chat(corpus):
        return [text for role, text in turns(corpus, row) if role != "assistant"]
    return [text for _, text in texts_of(corpus, row)] if len(corpus.fields) > 1 else []


def is_third_language(text: str, languages: Collection[str | None]) -> bool:
    """Whether a text is surely in none of `languages`, all of which are known."""
    language, chance = next(iter(chances(text := prose(text)).items()))
    if language == "zxx" or chance < _LIKELY:
        return False
    return all(each is not None and _leans(text, language, each, _ODDS) for each in languages)


def side_languages(corpus: Corpus, sides: Sequence[str]) -> list[str | None]:
    sample = _spread(np.arange(len(corpus)), _SAMPLE[0])
    return [_language([_text(corpus, row, side) for row in sample], _SIDE_SHARE) for side in sides]


def _leans(text: str, toward: str, against: str, odds: int) -> bool:
    found = chances(text)
    return found.get(toward, 0) > odds * found.get(against, 0)
