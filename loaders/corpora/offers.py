"""Tables that another kind would make more of. They stay tables unless the user says so."""

from __future__ import annotations

from collections.abc import Mapping
from typing import NamedTuple

from loaders.core import Dataset
from loaders.corpora.chat.turns import pair_of


class Offer(NamedTuple):
    gain: str
    kind: str

    @property
    def note(self) -> str:
        return f"{self.gain} To read it so, set kind={self.kind}."

    def options(self, given: Mapping[str, object]) -> dict[str, object]:
        """Those of the table's options that still apply."""
        return {name: value for name, value in given.items() if name not in ("columns", "length")}


def offer_for(dataset: Dataset) -> Offer | None:
    if dataset.kind != "table" or not dataset.rows:
        return None
    fields = next(iter(dataset.rows.values())).fields
    texts = [name.strip().lower() for name, field in fields.items() if field.is_text]
    if pair_of(texts):
        return Offer("As chat, each row would be one sequence with loss on its answer alone.", "chat")
    if len(texts) == len(fields) == 2 and "tokenizer" in dataset.options and "columns" not in dataset.options:
        return Offer(
            "As translation, the two columns would end in EOS and be checked as a pair.", "translation"
        )
    return None
