"""Tables that another kind would make more of. They stay tables unless the user says so."""

from __future__ import annotations

from collections.abc import Mapping
from typing import NamedTuple

from loaders.core import Corpus, Dataset
from loaders.corpora.chat.turns import pair_of
from loaders.io.listing import AUDIO_ENDINGS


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


def offer_for(dataset: Dataset) -> Offer | None:
    if dataset.kind != "table" or not dataset.rows:
        return None
    corpus = next(iter(dataset.rows.values()))
    fields = corpus.fields
    if _is_transcribed_audio(corpus):
        return Offer("As speech, batches would carry features of the audio, and labels.", "speech")
    texts = [name.strip().lower() for name, field in fields.items() if field.is_text]
    if pair_of(texts):
        return Offer("As chat, each row would be one sequence with loss on its answer alone.", "chat")
    if len(texts) == len(fields) == 2 and "tokenizer" in dataset.options and "columns" not in dataset.options:
        return Offer(
            "As translation, the two columns would end in EOS and be checked as a pair.", "translation"
        )
    return None


def _is_transcribed_audio(corpus: Corpus) -> bool:
    """LJSpeech names its audio by ids alone."""
    if not len(corpus) or not ("text" in corpus.meta or any(f.is_text for f in corpus.fields.values())):
        return False
    if "audio" not in corpus.meta:
        return "id" in corpus.meta and corpus.origin.files[0].endswith("metadata.csv")
    return (corpus.meta["audio"][0].as_py() or "").lower().rstrip().endswith((*AUDIO_ENDINGS, "|"))
