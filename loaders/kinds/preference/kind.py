"""The preference kind: conversations whose last answers were judged."""

from __future__ import annotations

from itertools import chain

from loaders.core import Dataset
from loaders.kinds.chat.choices import Choices
from loaders.kinds.chat.judged import PROMPTS, SIDE_COLUMNS
from loaders.kinds.chat.kind import KIND as CHAT
from loaders.kinds.context import ReadContext
from loaders.kinds.kind import Kind
from loaders.kinds.preference.check import check
from loaders.kinds.preference.options import Options
from loaders.kinds.spec import Spec


def _read(spec: Spec, context: ReadContext) -> Dataset:
    # Imported here, so that a job which reopens its corpus does not wait for Jinja.
    from loaders.kinds.preference.read import read

    return read(spec, context)


KIND = Kind(
    name="preference",
    options=Options,
    read=_read,
    choices=Choices,
    check=check,
    path_options=CHAT.path_options,
    sides=CHAT.sides,
    text_name=CHAT.text_name,
    text_columns=CHAT.text_columns | {*PROMPTS, *chain(*SIDE_COLUMNS)},
    answer="It is preference data",
)
