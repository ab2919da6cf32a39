"""Tables that another kind would make more of. They stay tables unless the user says so."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from loaders.core import Dataset
from loaders.corpora.chat.turns import pair_of
from loaders.corpora.manifests import AUDIO_PATH, audio_column, meta_columns
from loaders.formats.roles import column_role


class Offer(NamedTuple):
    gain: str
    kind: str

    @property
    def note(self) -> str:
        return f"{self.gain} To read it so, set kind={self.kind}."

    def options(self, given: Mapping[str, object]) -> dict[str, object]:
        """Those of the table's options that still apply."""
        own = ("columns", "length", *(("pair", "truncate") if self.kind == "speech" else ()))
        return {name: value for name, value in given.items() if name not in own}


#: A table keeps too few columns to tell, so its reader leaves this one's note.
SPEECH = Offer("As speech, batches would carry features of the audio, and labels.", "speech")


def offer_for(dataset: Dataset) -> Offer | None:
    if dataset.kind != "table" or not dataset.rows:
        return None
    if SPEECH.note in dataset.notes:
        return SPEECH
    fields = next(iter(dataset.rows.values())).fields
    texts = [name.strip().lower() for name, field in fields.items() if field.is_text]
    if pair_of(texts):
        return Offer("As chat, each row would be one sequence with loss on its answer alone.", "chat")
    if len(texts) == len(fields) == 2 and "tokenizer" in dataset.options and "columns" not in dataset.options:
        return Offer(
            "As translation, the two columns would end in EOS and be checked as a pair.", "translation"
        )
    return None


def is_transcribed_audio(sample: Mapping[str, Sequence[Any]], file: str) -> bool:
    """LJSpeech names its audio by ids alone, and Kaldi may give commands."""
    cells = {name: [value for value in values if isinstance(value, str)] for name, values in sample.items()}
    named, audio = meta_columns(sample), audio_column(sample)
    if audio is None:
        return {"id", "text"} <= set(named) and file.endswith("metadata.csv")
    if not any(AUDIO_PATH.search(cell) or cell.endswith("|") for cell in cells.pop(audio)):
        return False
    return "text" in named or "text" in map(column_role, cells.values())
