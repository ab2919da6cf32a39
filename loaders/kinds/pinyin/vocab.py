"""The two keyboards, the table of hanzi, and the files that hold both."""

from __future__ import annotations

import json
import string
from collections.abc import Mapping
from dataclasses import replace

import numpy as np
import pyarrow as pa

from loaders.core import Corpus, DataError, Finding, Vocab
from loaders.core.arrays import TEXT, IntArray
from loaders.core.spelling import quote
from loaders.formats.lines import read_lines
from loaders.io.files import File
from loaders.io.limits import MIB, refuse_large
from loaders.io.streams import first_bytes
from loaders.kinds.context import ReadContext
from loaders.kinds.pinyin.options import Keyboard
from loaders.kinds.pinyin.pickles import load_plain
from loaders.kinds.vocabs import keep_ids, training_vocab
from loaders.pinyin.readings import FILLER, MARKS, plain
from loaders.tokenizers.vocabs import Specials

PAD, UNKNOWN = "E", "U"
NINE_KEYS = ("abc", "def", "ghi", "jkl", "mno", "pqrs", "tuv", "wxyz")
#: A character joins a built vocabulary once it has been seen so often.
MIN_COUNT = 6
#: Every Han character there is would fill half of this.
MAX_BYTES = 16 * MIB

HANZI = Specials(pad=PAD, unk=UNKNOWN, first=(PAD, UNKNOWN, FILLER))

_MAX_GAP = 100_000
_EXPECTED = "four maps: pinyin to id, id to pinyin, hanzi to id, id to hanzi"


def keyboard_vocab(keyboard: Keyboard) -> Vocab:
    """On nine keys a token is a key, such as `abc`, and its letters are aliases."""
    keys = NINE_KEYS if keyboard == "nine" else tuple(string.ascii_lowercase)
    tokens = [PAD, UNKNOWN, *keys, *string.digits, *MARKS]
    aliases = {letter: at for at, key in enumerate(keys, 2) for letter in key if len(key) > 1}
    vocab = Vocab.from_tokens(tokens, pad=PAD, unk=UNKNOWN, style="char", origin=f"the {keyboard} keyboard")
    return replace(vocab, aliases=aliases)


def vocab_json(pinyin: Vocab, hanzi: Vocab) -> bytes:
    """The file of four maps. As in the original, nine keys have no map from id to pinyin."""
    letters = {token: at for at, token in enumerate(pinyin.tokens) if len(token) == 1} | dict(pinyin.aliases)
    maps = [
        dict(sorted(letters.items(), key=lambda item: item[1])),
        {} if pinyin.aliases else dict(enumerate(pinyin.tokens)),
        {token: at for at, token in enumerate(hanzi.tokens)},
        dict(enumerate(hanzi.tokens)),
    ]
    # Escaped, so that code which opens it in the locale's encoding reads it too.
    return json.dumps(maps).encode("ascii") + b"\n"


def encode_typed(text: str, vocab: Vocab) -> IntArray:
    """The ids of one typed string, as the reader would give them: `Nǐ hǎo` is `nihao`."""
    letters = "".join(plain(text).split()).replace("'", "")
    return np.array([vocab[letter if letter in vocab else UNKNOWN] for letter in letters], np.int32)


def choose_vocabs(
    file: File | None, splits: Mapping[str, Corpus], keyboard: Keyboard, context: ReadContext
) -> dict[str, Vocab]:
    """The vocabulary of each field: from the file if there is one, or else built."""
    if file is None:
        pinyin, hanzi = keyboard_vocab(keyboard), training_vocab(splits, "hanzi", HANZI, min_count=MIN_COUNT)
        hanzi = replace(hanzi, origin=f"{hanzi.origin}: characters seen more than {MIN_COUNT - 1} times")
        hanzi = keep_ids(hanzi, "hanzi", None, context)
    else:
        pinyin, hanzi, findings = read_vocabs(file)
        context.findings.extend(findings)
        if keyboard == "nine" and not pinyin.aliases:
            pinyin = keyboard_vocab(keyboard)
    context.notes.append(f"Letters get the ids of {pinyin.origin}.")
    context.notes.append(f"The hanzi vocabulary of {len(hanzi):,} tokens is {hanzi.origin}.")
    return {"pinyin": pinyin, "hanzi": hanzi}


def read_vocabs(file: File) -> tuple[Vocab, Vocab, list[Finding]]:
    """The pinyin and hanzi vocabularies of a `.pkl` or `.json` file, and their faults."""
    name = file.name
    refuse_large(file.size, file.name, "A pinyin vocabulary", MAX_BYTES)
    is_json = name.lower().endswith(".json")
    text = "\n".join(read_lines(file)) if is_json else ""
    faults: list[str] = []
    try:
        maps = json.loads(text) if is_json else load_plain(first_bytes(file, MAX_BYTES))
        if not (isinstance(maps, list | tuple) and len(maps) == 4 and all(isinstance(m, dict) for m in maps)):
            raise ValueError("it holds something else")
        pinyin = _from_maps(maps[0], maps[1], "pinyin", faults)
        hanzi = _from_maps(maps[2], maps[3], "hanzi", faults)
    except (ValueError, RecursionError) as error:
        cause = f"This vocabulary is refused: {str(error)[:200]}. It should hold {_EXPECTED}."
        raise DataError(cause, name, code="bad-vocab") from error
    if FILLER not in hanzi:
        faults.append("The hanzi map lacks the underscore, so most places would be unknown.")
    keys = "the nine keys in" if pinyin.aliases else "the keys in"
    return (
        replace(pinyin, origin=f"{keys} {name}", file=name),
        replace(hanzi, origin=f"read from {name}", file=name),
        [Finding("bad-vocab", "error", fault, file=name) for fault in faults],
    )


def _from_maps(
    forward: Mapping[object, object], back: Mapping[object, object], side: str, faults: list[str]
) -> Vocab:
    """Every token keeps the id that the file gives it, since a trained model depends on that."""
    ids = {_text(token): _id(at, len(forward) + _MAX_GAP) for token, at in forward.items()}
    if PAD not in ids or UNKNOWN not in ids:
        raise ValueError(f"its {side} map lacks {PAD} (padding) or {UNKNOWN} (unknown)")
    sharing: list[list[str]] = [[] for _ in range(max(ids.values()) + 1)]
    for token in sorted(ids):
        sharing[ids[token]].append(token)
    if gaps := [at for at, tokens in enumerate(sharing) if not tokens]:
        faults.append(f"The {side} map skips {len(gaps):,} of its ids, first {gaps[0]}.")
    shared = [tokens for tokens in sharing if len(tokens) > 1]
    for tokens in shared:
        if side == "hanzi" or not set(tokens) <= set(string.ascii_lowercase):
            faults.append(f"{quote(tokens[0])} and {quote(tokens[1])} share the {side} id {ids[tokens[0]]}.")
    decoded = {_id(at, len(back) + _MAX_GAP): _text(token) for at, token in back.items()}
    if wrong := [at for at, token in decoded.items() if ids.get(token) != at]:
        faults.append(f"The two {side} maps disagree on the id {wrong[0]}, so decoding would garble text.")
    join = "".join if side == "pinyin" else min
    spellings = pa.array(
        [join(tokens) if tokens else f"<unused {at}>" for at, tokens in enumerate(sharing)], TEXT
    )
    aliases = {token: ids[token] for tokens in shared for token in tokens}
    return Vocab(spellings, ids[PAD], ids[UNKNOWN], style="char", aliases=aliases)


def _text(token: object) -> str:
    if not isinstance(token, str | bytes):
        raise ValueError(f"it has a token that is no text but {type(token).__name__}")
    return (token if isinstance(token, bytes) else token.encode()).decode()


def _id(value: object, limit: int) -> int:
    at = int(value) if isinstance(value, str) and value.isdecimal() else value
    if not isinstance(at, int) or not 0 <= at <= limit:
        raise ValueError(f"its ids are not all whole numbers from 0 to {limit:,}")
    return at
