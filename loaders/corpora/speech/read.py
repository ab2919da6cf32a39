"""`SequenceExample` records to frames and labels."""

from __future__ import annotations

import posixpath
from collections import Counter
from dataclasses import dataclass, replace
from functools import lru_cache, partial
from itertools import pairwise
from typing import Any

import numpy as np
import pyarrow as pa
from google.protobuf.message import DecodeError

from loaders.core import Corpus, DataError, Dataset, Field, Finding, Vocab
from loaders.core.arrays import TEXT, Array, clipped_ids, offsets_of
from loaders.core.field import hash_bytes
from loaders.core.spelling import count_of, visible
from loaders.corpora.context import Encoded, ReadContext, Sources
from loaders.corpora.kind import Layout
from loaders.corpora.speech.options import Options
from loaders.corpora.vocabs import attach_to_ids
from loaders.formats.protos import FeatureList, RawSequenceExample
from loaders.formats.rows import Rows
from loaders.formats.tfrecord import keys_of, payloads, record_chunks
from loaders.tokenizers.fields import rows_outside

#: Label 0 is "A", not padding. The CTC blank is the id after the last.
ALPHABET = "ABCDEFGHIJKLMNOPQRSTUVWXYZ' "
FRAME_SECONDS = 0.01

_META = {"id": "utterance_id", "audio": "audio_path"}
_SAMPLE_BYTES = 1 << 18


@dataclass(frozen=True)
class _Utterance:
    frames: Array
    labels: Array
    seq_len: int
    context: Any


def read(sources: Sources, layout: Layout, options: Options, context: ReadContext) -> Dataset:
    # Protobuf and the CRC hold the interpreter's lock, so a second local thread would only fight for it.
    context = replace(context, runner=replace(context.runner, workers=1))
    width = _usual_width(layout, context)
    splits = context.read(sources, partial(_encode, width))
    context.notes.append(
        f"Frames have {width} features, and are taken to be {FRAME_SECONDS * 1000:g} ms apart."
    )
    alphabet = _alphabet(splits, context)
    return Dataset("speech", {s: attach_to_ids(c, {"labels": alphabet}, context) for s, c in splits.items()})


def _alphabet(splits: dict[str, Corpus], context: ReadContext) -> Vocab | None:
    """The recipe's alphabet, unless most records plainly use a larger one."""
    beyond = sum(int(rows_outside(c.fields["labels"], len(ALPHABET) + 1).sum()) for c in splits.values())
    if beyond >= 5 and 2 * beyond > sum(map(len, splits.values())):
        message = (
            "Most records have labels past A to Z, apostrophe and space, so labels are shown as bare ids."
        )
        context.findings.append(Finding("other-alphabet", "warning", message))
        return None
    return Vocab.from_tokens(ALPHABET, style="char", origin="the LibriSpeech alphabet")


def _usual_width(layout: Layout, context: ReadContext) -> int:
    """The commonest frame width among the first records that are speech."""
    foreign = None
    for path in layout.files:
        widths: Counter[int] = Counter()
        for chunk in record_chunks(path, context.name(path), _SAMPLE_BYTES):
            for number, payload in enumerate(payloads(chunk)[1], chunk.first_record):
                try:
                    widths.update([] if payload is None else _decode(payload).frames.shape[1:])
                except DataError as error:
                    if error.code == "other-schema" and foreign is None:
                        foreign = DataError(error.finding.message, chunk.name, number, "malformed-row")
                    widths[0] += error.code != "other-schema"
            if widths.total() >= 9 or chunk.first_record > 100:
                break
        if usable := [width for width, _ in widths.most_common() if width]:
            return usable[0]
        foreign = None if widths.total() else foreign
    if foreign is not None:
        raise foreign
    return 0


def _encode(width: int, rows: Rows) -> Encoded:
    records = rows.columns["record"]
    nothing = _Utterance(np.zeros((0, width), np.float32), np.zeros(0, np.int32), 0, {})
    utterances = [nothing] * len(records)
    for row, payload in enumerate(records):
        if payload is None:
            continue
        try:
            utterances[row] = _validated(_decode(payload), width)
        except DataError as error:
            code = "malformed-row" if error.code == "other-schema" else error.code
            rows.reject_row(row, code, error.finding.message)
    fields = _fields(utterances, width)
    feats = fields["feats"]
    if not np.isfinite(feats.flat()).all():
        for row in range(len(feats)):
            if len(bad := np.flatnonzero(~np.isfinite(feats.stored(row)).all(axis=1))):
                message = f"NaN or infinity stands in {count_of(len(bad), 'frame')}, from frame {bad[0]} on."
                rows.reject_row(row, "non-finite", _named(utterances[row], message), int(bad[0]))
    meta = {name: [_text(u.context, key) for u in utterances] for name, key in _META.items()}
    # A record gives its audio relative to its own folder; ours is relative to the dataset's root.
    folder = posixpath.dirname(rows.file)
    meta["audio"] = [path and posixpath.normpath(posixpath.join(folder, path)) for path in meta["audio"]]
    return fields, {name: pa.array(column, TEXT) for name, column in meta.items() if any(column)}


def _fields(utterances: list[_Utterance], width: int) -> dict[str, Field]:
    lengths = np.array([len(u.frames) for u in utterances], np.int64)
    frames = np.empty((int(lengths.sum()), width), np.float32)
    row_hashes = np.zeros(len(utterances), np.uint64)
    for row, (start, stop) in enumerate(pairwise(offsets_of(lengths).tolist())):
        if stop > start:
            # Copied a frame at a time rather than a float at a time, which is several times quicker.
            frames[start:stop].view(f"V{4 * width}")[:] = utterances[row].frames.view(f"V{4 * width}")
            row_hashes[row] = hash_bytes(frames[start:stop].data)
    labels = np.concatenate([np.zeros(0, np.int32), *(utterance.labels for utterance in utterances)])
    return {
        "feats": Field.from_lengths(
            frames, lengths, unit="frames", seconds=FRAME_SECONDS, row_hashes=row_hashes
        ),
        "labels": Field.from_lengths(
            labels, np.array([len(u.labels) for u in utterances]), unit="characters"
        ),
    }


def _decode(payload: bytes) -> _Utterance:
    try:
        record = RawSequenceExample.FromString(payload)
        context = record.context.feature
        lists = {entry.key: entry.value for entry in record.feature_lists.feature_list}
        if "feats" not in lists or "seq_len" not in context or "labels" not in context:
            found = visible(", ".join(keys_of(payload))[:300]) or "none"
            cause = f"A speech record has the keys feats, labels and seq_len, but this one has: {found}."
            raise DataError(cause, code="other-schema")
        frames = _frames(lists["feats"])
    except DecodeError as error:
        raise DataError(
            "The record is intact, but it is not a SequenceExample.", code="other-schema"
        ) from error
    seq_len = context["seq_len"].int64_list.value
    if len(seq_len) != 1 or context["labels"].WhichOneof("kind") not in ("int64_list", None):
        raise DataError("seq_len must be one int64, and labels a list of int64.", code="malformed-row")
    return _Utterance(frames, _labels(context["labels"].int64_list), seq_len[0], context)


def _labels(stored: Any) -> Array:
    """Labels under 128 are serialised a byte each, which spares making Python integers of them."""
    count, data = len(stored.value), stored.SerializeToString()
    if count and len(data) == 1 + (count.bit_length() + 6) // 7 + count:
        return np.frombuffer(data, np.uint8)[-count:]
    return clipped_ids(stored.value[:])


def _validated(utterance: _Utterance, width: int) -> _Utterance:
    count, own_width = utterance.frames.shape
    if utterance.seq_len != count:
        code, cause = "length-mismatch", f"seq_len is {utterance.seq_len}, but {count} frames are stored."
    elif not count:
        code, cause = "empty-example", "The record has no frames."
    elif own_width != width:
        code, cause = (
            "malformed-row",
            f"Its frames have {own_width} features, but those of others have {width}.",
        )
    else:
        return utterance
    raise DataError(_named(utterance, cause), code=code)


def _frames(data: bytes) -> Array:
    """A serialised feature list as [frames, width]: a strided view if it is packed as TensorFlow packs it."""
    if len(data) > 3:
        # A frame's size follows its tag, as a varint. Sizes past two bytes take the general path.
        stride = 2 + data[1] if data[1] < 128 else 3 + (data[1] & 127 | data[2] << 7)
        prefix = _packed_prefix(stride) if data[1] < 128 or data[2] < 128 else b""
        count, rest = divmod(len(data), stride)
        if prefix and not rest and _each_begins(data, count, stride, prefix):
            return np.ndarray((count, (stride - len(prefix)) // 4), "<f4", data, len(prefix), (stride, 4))
    frames = [feature.float_list.value[:] for feature in FeatureList.FromString(data).feature]
    widths = sorted({len(frame) for frame in frames})
    if len(widths) > 1 or widths == [0]:
        cause = (
            f"Each frame must hold equally many floats, but these hold {' or '.join(map(str, widths[:5]))}."
        )
        raise DataError(cause, code="malformed-row")
    return np.array(frames, np.float32).reshape(len(frames), widths[0] if widths else 0)


def _each_begins(data: bytes, count: int, stride: int, prefix: bytes) -> bool:
    return np.ndarray(count, f"V{len(prefix)}", data, 0, stride).tobytes() == prefix * count


@lru_cache(maxsize=64)
def _packed_prefix(stride: int) -> bytes:
    """The bytes before the floats of a packed frame that takes `stride` bytes; none if no width fits."""
    for width in range(max(1, (stride - 12) // 4), stride // 4 + 1):
        one = FeatureList()
        one.feature.add().float_list.value.extend([0.0] * width)
        if len(packed := one.SerializeToString()) == stride:
            return bytes(packed[: -4 * width])
    return b""


def _text(context: Any, key: str) -> str | None:
    values = context[key].bytes_list.value if key in context else ()
    return str(values[0].decode(errors="replace")) if values else None


def _named(utterance: _Utterance, message: str) -> str:
    name = _text(utterance.context, _META["id"])
    return f"{message} Utterance {visible(name)}." if name else message
