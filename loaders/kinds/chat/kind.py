"""The chat kind: conversations, with loss on the answers."""

from __future__ import annotations

from itertools import chain

from loaders.core import Dataset
from loaders.kinds.chat.choices import Choices
from loaders.kinds.chat.exchanges import LOOSE_PAIRS, PAIRS
from loaders.kinds.chat.options import Options
from loaders.kinds.chat.turns import LISTS
from loaders.kinds.context import ReadContext
from loaders.kinds.kind import Kind
from loaders.kinds.spec import Spec


def _read(spec: Spec, context: ReadContext) -> Dataset:
    # Imported here, so that a job which reopens its corpus does not wait for Jinja.
    from loaders.kinds.chat.read import read

    return read(spec, context)


KIND = Kind(
    name="chat",
    options=Options,
    read=_read,
    choices=Choices | None,
    path_options=("tokenizer", "template"),
    sides="prompts and answers",
    text_name="messages",
    text_columns=frozenset([*LISTS, *chain(*PAIRS, *LOOSE_PAIRS), "context", "history", "system"]),
    trainer="Trainer",
)
