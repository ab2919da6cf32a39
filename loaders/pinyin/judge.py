"""Reading a sentence in context: how likely each reading of each polyphone is.

Three witnesses vote. Phrase dictionaries know words, a small network knows encyclopedic prose, and
rules of grammar know the particles and verbs of everyday speech, on which the other two fail.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from functools import cache, lru_cache

import numpy as np

from loaders.pinyin.grammar import by_grammar
from loaders.pinyin.lexicon import LONGEST_PHRASE, phrases, simplify, tagged_words
from loaders.pinyin.network import network
from loaders.pinyin.readings import readings

#: The probability of each reading.
Odds = dict[str, float]

# Votes are log odds. The network's is bounded by its floor at about 6, so a dictionary word outvotes it,
# while a phrase that runs across two words only tips a close call.
_USUAL, _STRADDLING, _WORD, _RULE = 0.5, 2.0, 8.0, 20.0
_FLOOR = 0.002
# A rule can overrule a network that is firm, but the network's reading keeps these odds: rules err too.
_FIRM, _OVERRULED = 0.99, 0.01
# The network gets pieces of so many characters, and so many polyphones at a time, which bounds its memory.
_WINDOW, _BATCH = 400, 4096


def weigh(sentences: Sequence[str]) -> list[dict[int, Odds]]:
    """For each sentence, the odds at those places where a reading other than the usual one is in question."""
    model = network()
    texts = [simplify(sentence) for sentence in sentences]
    votes = [_votes(text) for text in texts]
    pieces: list[str] = []
    asked: list[tuple[int, int, Odds]] = []
    for text, found in zip(texts, votes, strict=True):
        wanted = [at for at in found if text[at] in model.polyphones]
        asked += [(len(pieces) + at // _WINDOW, at % _WINDOW, found[at]) for at in wanted]
        pieces += [text[at : at + _WINDOW] for at in range(0, len(text) * bool(wanted), _WINDOW)]
    for start in range(0, len(asked), _BATCH):
        rows, places, scores = zip(*asked[start : start + _BATCH], strict=True)
        batch = model.predict(pieces[rows[0] : rows[-1] + 1], np.array(rows) - rows[0], np.array(places))
        for predicted, score in zip(batch, scores, strict=True):
            _add_network(score, {r: predicted.item(model.columns[r]) for r in score if r in model.columns})
    return [_settle(*parts) for parts in zip(sentences, texts, votes, strict=True)]


def read_aloud(sentences: Sequence[str]) -> list[list[str]]:
    """The likeliest reading of every character. Anything else stands for itself."""
    return [
        [likeliest(odds[at]) if at in odds else usual(character) for at, character in enumerate(sentence)]
        for sentence, odds in zip(sentences, weigh(sentences), strict=True)
    ]


def likeliest(odds: Odds) -> str:
    return max(odds, key=odds.__getitem__)


@cache
def usual(character: str) -> str:
    """The reading where nothing speaks for another."""
    known = readings(character)
    current = network().current.get(simplify(character), ())
    return next((reading for reading in known if reading in current), known[0] if known else character)


def _add_network(score: Odds, predicted: Odds) -> None:
    for reading in score:
        score[reading] += math.log(_FLOOR + predicted.get(reading, 0))
    winner, own = likeliest(score), likeliest(predicted or score)
    if predicted.get(own, 0) > _FIRM:
        score[own] = max(score[own], score[winner] + math.log(_OVERRULED))


def _votes(text: str) -> dict[int, Odds]:
    """Log odds from the dictionaries and the rules."""
    polyphones, words = network().polyphones, tagged_words(text)
    votes: dict[int, Odds] = {}
    start = 0
    for index, (word, _) in enumerate(words):
        for offset, listed in _open_places(word):
            at = start + offset
            first = usual(text[at])
            score = votes[at] = dict.fromkeys(polyphones.get(text[at], ()), 0.0) | {first: _USUAL}
            size, phrased = (0, listed) if listed else _longest_phrase(text, at)
            gains = [(reading, _STRADDLING if size == 2 else _WORD) for reading in phrased]
            if ruled := by_grammar(text, at, words, index, in_word=bool(listed)):
                gains.append((ruled, _RULE))
            for reading, gain in gains:
                score[reading] = score.get(reading, 0.0) + gain
        start += len(word)
    return votes


@lru_cache(1 << 16)
def _open_places(word: str) -> tuple[tuple[int, tuple[str, ...]], ...]:
    """The places of a word whose reading is in question, each with what the dictionaries list there."""
    listed = ((at, _longest_phrase(word, at)[1]) for at in range(len(word)))
    polyphones = network().polyphones
    return tuple(
        (at, found) for at, found in listed if word[at] in polyphones or set(found) - {usual(word[at])}
    )


def _longest_phrase(text: str, at: int) -> tuple[int, tuple[str, ...]]:
    """The size of the longest known phrase over a place, and its readings there."""
    table = phrases()
    for size in range(min(LONGEST_PHRASE, len(text)), 1, -1):
        starts = range(max(0, at - size + 1), min(at, len(text) - size) + 1)
        # A long word is mostly made of pairs: 价格调整 holds 调整, not 格调.
        for start in sorted(starts, key=lambda start: start % 2):
            if phrase := table.get(text[start : start + size]):
                return size, tuple(phrase[at - start].split("/"))
    return 0, ()


def _settle(sentence: str, text: str, votes: dict[int, Odds]) -> dict[int, Odds]:
    if text != sentence:
        # Simplifying settles some readings: the 藉 of 藉口 becomes 借, which is always `jie`.
        for at, (written, simple) in enumerate(zip(sentence, text, strict=True)):
            if written != simple and usual(written) != usual(simple):
                votes.setdefault(at, {usual(simple): 0.0})
    return {at: odds for at, score in votes.items() if (odds := _odds(score, sentence[at]))}


def _odds(scores: Odds, character: str) -> Odds:
    """Only the written character's own readings count: 乾 is `qian` or `gan` though 干 is always `gan`."""
    weights = {
        reading: math.exp(score) for reading, score in scores.items() if reading in readings(character)
    }
    total = sum(weights.values())
    return {reading: weight / total for reading, weight in weights.items()}
