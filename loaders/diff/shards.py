"""The columns that reading adds to the rows of audio shards, in a user's words."""

from __future__ import annotations

from collections.abc import Mapping

import pyarrow as pa
import pyarrow.compute as pc

from loaders.core.arrays import TEXT, is_empty
from loaders.formats.rows import Format
from loaders.formats.samples import AUDIO, HASH, KEY, Samples

SAMPLE_NAME, AUDIO_FILE, AUDIO_DATA = "sample name", "audio file", "audio data"


def plain_names(form: Format) -> dict[str, str]:
    """By their internal names. In a table, a column `__key__` is the file's own."""
    if isinstance(form, Samples):
        return {KEY: SAMPLE_NAME, AUDIO: AUDIO_FILE, HASH: AUDIO_DATA}
    return {AUDIO: AUDIO_FILE, HASH: AUDIO_DATA} if HASH in form.own_names else {}


def with_plain_audio(columns: Mapping[str, pa.Array]) -> dict[str, pa.Array]:
    """A hash is called a checksum, and does not stand in for the name of audio that has none."""
    if AUDIO_DATA not in columns:
        return dict(columns)
    hashes, nothing = columns[AUDIO_DATA].fill_null(""), pa.scalar("", TEXT)
    checksums = pc.binary_join_element_wise(pa.scalar("checksum", TEXT), hashes, pa.scalar(" ", TEXT))
    plain = {AUDIO_DATA: pc.if_else(is_empty(hashes), nothing, checksums)}
    if AUDIO_FILE in columns:
        plain[AUDIO_FILE] = pc.if_else(pc.equal(columns[AUDIO_FILE], hashes), nothing, columns[AUDIO_FILE])
    return {**columns, **plain}
