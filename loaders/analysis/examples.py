"""Single examples: listing them, and what the model gets for one."""

from __future__ import annotations

import codecs
import math
from collections.abc import Iterator, Sequence
from typing import Literal

import numpy as np
import pandas as pd

from loaders.core import Corpus, Dataset, Field
from loaders.core.arrays import TEXT, IntArray, to_numpy
from loaders.core.blend import Blend
from loaders.core.field import IGNORED, LABEL
from loaders.core.sides import SIDES, is_paired
from loaders.core.spelling import JOINERS, piece_bytes, visible
from loaders.core.vocab import MISSING
from loaders.formats.values import trimmed_text
from loaders.kinds.conversations import is_chat, one_line
from loaders.kinds.fields import spelled_fields
from loaders.pinyin.alignment import cells_of
from loaders.pinyin.readings import FILLER

Order = Literal["file", "longest", "shortest", "lowest", "highest"]

#: The column of an example's source in a blend. A field may be called "source" itself.
FROM = "from"

_TOKEN_CHARACTERS = 300
_SHORTEST_TURN = 200  # characters whose room any turn takes on a page
# Wide frames get more cells, so that time is not blurred.
_HEAT_MAP_CELLS, _HEAT_MAP_STEPS, _MOST_CELLS = 4000, 150, 12_000


def is_pinyin(corpus: Corpus) -> bool:
    """Whether it holds letters over a grid of hanzi, rather than two columns that go by those names."""
    return "hanzi" in corpus.fields and corpus.fields["hanzi"].unit == "letters"


def has_chats(corpus: Corpus) -> bool:
    """Whether it holds chats, or is a blend that gives their fields."""
    return any(map(is_chat, corpus.sources.values() if isinstance(corpus, Blend) else [corpus]))


def readable(corpus: Corpus, row: int, name: str) -> str:
    """One field's text. `nihao` over 你_好__ reads as `ni hao` and 你好."""
    if isinstance(corpus, Blend):
        source, own = corpus.source_of(row)
        return readable(corpus.sources[source], own, own_field(corpus.sources[source], name))
    text = one_line(corpus, row, name) if is_chat(corpus) else corpus.text(row, name)
    if not is_pinyin(corpus):
        return text
    if name == "hanzi":
        return text.replace(FILLER, "")
    return " ".join(letters for _, letters in cells_of(text, corpus.text(row, "hanzi")))


def listed_fields(corpus: Corpus) -> list[str]:
    """The fields of text."""
    if has_chats(corpus):
        return [name for name, field in corpus.fields.items() if not field.ignores]
    return [name for name in spelled_fields(corpus) if corpus.fields[name].is_tokens]


def own_field(source: Corpus, name: str) -> str:
    """A source's name for a field of its blend. Beside chats, plain text gives its targets as `input_ids`."""
    return name if name in source.fields else listed_fields(source)[0]


def listed_columns(corpus: Corpus) -> list[str]:
    """The columns that name an example: beside text its id or else its audio, and without text all."""
    if listed_fields(corpus):
        return [name for name in ("id", "audio") if name in corpus.attributes][:1]
    return [name for name in corpus.attributes if not (name == "source" and isinstance(corpus, Blend))]


def label_of(corpus: Corpus, row: int) -> str:
    """One example's label, with the number that the model gets if that is not plain."""
    assert corpus.label is not None
    text, number = corpus.label_text(row), str(corpus.label[row])
    return text if text == number else f"{visible(text) or 'None'} ({number})"


def arrange(corpus: Corpus, rows: IntArray, order: Order, line: int | None = None) -> IntArray:
    """`rows` in the given order, and only those from one line or record number if it is given.

    The orders by a column's values leave them as they are.
    """
    if line is not None:
        rows = rows[corpus.origin.lines[rows] == line]
    if order not in ("longest", "shortest"):
        return rows
    lengths = corpus.lengths()[rows].astype(np.int64)
    return rows[np.argsort(-lengths if order == "longest" else lengths, kind="stable")]


def after_excluding(corpus: Corpus, rows: IntArray, row: int) -> int | None:
    """The example after `row` among `rows`, by the index that it has once the line of `row` is excluded."""
    place = corpus.place(row)
    gone = [
        each
        for each in np.flatnonzero(corpus.origin.lines == place[1]).tolist()
        if corpus.place(each) == place
    ]
    later = rows[int(np.argmax(rows == row)) :]
    left = later[~np.isin(later, gone)]
    return int(left[0] - np.searchsorted(gone, left[0])) if len(left) else None


def listing(
    corpus: Corpus, rows: Sequence[int] | IntArray, only: str | None = None, meta: str | None = None
) -> pd.DataFrame:
    """A few examples: the index that batches carry, text and lengths or `only` one text, and their places.

    `meta` names a further column.
    """
    picked = np.asarray(rows, np.int64)
    places = {"file:line": ["{}:{}".format(*corpus.place(row, only)) for row in picked]}
    if isinstance(corpus, Blend):
        places = {FROM: [corpus.source_of(row)[0] for row in picked.tolist()], **places}
    if only is not None:
        return pd.DataFrame({"#": picked, only: [readable(corpus, row, only) for row in picked], **places})
    details = {
        name: corpus.attributes[name].take(picked).cast(TEXT).fill_null("").to_pylist()
        for name in listed_columns(corpus)
    }
    if meta is not None and not (meta == "source" and FROM in places):
        details[meta] = trimmed_text(corpus.take(picked).meta_for_review[meta]).to_pylist()
    texts = {name: [readable(corpus, row, name) for row in picked] for name in listed_fields(corpus)}
    if corpus.label is not None:
        texts[LABEL] = list(map(corpus.label_text, picked.tolist()))
    measured = [name for name, field in corpus.fields.items() if name in texts or not field.is_tokens]
    lengths = {f"{name} length": corpus.lengths(name)[picked] for name in measured}
    if is_pinyin(corpus):
        lengths = {"letters": lengths["pinyin length"]}
    elif has_chats(corpus) and is_paired(corpus.fields):
        lengths = {f"{side} tokens": corpus.lengths(f"{side}_input_ids")[picked] for side in SIDES}
    elif has_chats(corpus):
        losses = corpus.fields["labels"].take(picked).loss_counts
        lengths = {"tokens": lengths["input_ids length"], "with loss": losses}
    return pd.DataFrame({"#": picked, **details, **texts, **lengths, **places})


def tokens(field: Field, row: int, part: slice = slice(600)) -> pd.DataFrame:
    """Some tokens of one example: `token` as spelled, the model's `id`, and whether it is `unknown`."""
    stored = field.stored(row)[part]
    spelled = [""] * len(stored) if field.token_table is None else field.token_table.take(stored).to_pylist()
    return pd.DataFrame(
        {
            "token": [visible(token[:_TOKEN_CHARACTERS]) for token in spelled],
            "id": field[row][part],
            "unknown": False if field.lookup is None else field.lookup[stored] == MISSING,
        }
    )


def loss_labels(corpus: Corpus, row: int, name: str) -> Field | None:
    """The labels that say which tokens of a field carry loss, if there is one for each of them."""
    field = corpus.fields[name]
    found = (f for f in corpus.fields.values() if f.ignores and f.lengths[row] == field.lengths[row])
    return None if field.ignores or field.token_table is None else next(found, None)


def stream(field: Field, labels: Field, row: int, part: slice = slice(4000)) -> pd.DataFrame:
    """`tokens`, with the `text` that each adds and whether it carries `loss`.

    A character that is spread over several tokens goes to the last of them.
    """
    frame = tokens(field, row, part)
    spelled = field.token_table.take(field.stored(row)[part]).to_pylist()
    decoder = codecs.getincrementaldecoder("utf-8")("replace")
    texts = [decoder.decode(piece_bytes(JOINERS[field.style] + token, field.style)) for token in spelled]
    return frame.assign(text=texts, loss=labels[row][part] != IGNORED)


def turn_pages(said: Sequence[tuple[str, str]], characters: int = 20_000) -> list[list[tuple[str, str]]]:
    """A chat's roles and texts in pages of about so many characters. A longer turn goes on under its role."""
    pages: list[list[tuple[str, str]]] = [[]]
    room = characters
    for role, text in said:
        for number, piece in enumerate(_pieces(text, characters)):
            if room <= 0 or number:
                pages.append([])
                room = characters
            pages[-1].append((role, piece))
            room -= max(len(piece), _SHORTEST_TURN)
    return pages


def _pieces(text: str, characters: int) -> Iterator[str]:
    """Pieces of at most so many characters. Each ends after a space or a line, if its second half has one."""
    start = 0
    while len(text) - start > characters:
        stop = start + characters
        gap = max(text.rfind(space, start + characters // 2, stop) for space in " \n")
        stop = stop if gap < 0 else gap + 1
        yield text[start:stop]
        start = stop
    yield text[start:]


def feature_cells(field: Field, row: int) -> tuple[pd.DataFrame, int]:
    """One example's frames for a heat map, and how many frames each cell averages.

    A cell has `start` and `stop` frames, a `feature`, its `value`, and a `score`: the value standardised
    within that feature, as one of them usually dwarfs the rest. Both are missing where not finite.
    """
    frames = field.stored(row).astype(np.float64)
    width = math.prod(frames.shape[1:])
    step = max(math.ceil(frames.size / np.clip(_HEAT_MAP_STEPS * width, _HEAT_MAP_CELLS, _MOST_CELLS)), 1)
    starts = np.arange(0, len(frames), step)
    stops = np.minimum(starts + step, len(frames))
    with np.errstate(invalid="ignore"):
        sums = np.add.reduceat(frames.reshape(len(frames), width), starts)
    means = pd.DataFrame(np.where(np.isfinite(sums), sums, np.nan) / (stops - starts)[:, None])
    scores = (means - means.mean()) / means.std(ddof=0).replace(0, 1)
    cells = {
        "start": np.repeat(starts, width),
        "stop": np.repeat(stops, width),
        "feature": np.tile(np.arange(width), len(starts)),
        "value": means.to_numpy().ravel(),
        "score": scores.to_numpy().ravel(),
    }
    return pd.DataFrame(cells), step


def topic_triples(dataset: Dataset, corpus: Corpus, row: int, limit: int = 200) -> tuple[int, pd.DataFrame]:
    """How many triples hold a question's topic entity, and the first of them, those with an answer on top."""
    vocab = corpus.fields["answers"].vocab
    if vocab is None:
        raise ValueError("These questions have no vocabulary to spell their triples with.")
    kb = {name: to_numpy(dataset.tables["kb"][name]) for name in ("subject", "relation", "object")}
    topic = corpus.attributes["topic"][row].as_py()
    rows = np.flatnonzero((kb["subject"] == topic) | (kb["object"] == topic))
    others = np.where(kb["subject"][rows] == topic, kb["object"][rows], kb["subject"][rows])
    answers = np.isin(others, corpus[row]["answers"])
    shown = np.argsort(~answers, kind="stable")[:limit]
    spelled = {name: vocab.token_table.take(ids[rows[shown]]).to_pylist() for name, ids in kb.items()}
    return len(rows), pd.DataFrame({**spelled, "gives an answer": answers[shown]})
