"""`SequenceExample` records to frames and labels."""

from __future__ import annotations

import posixpath
from collections.abc import Iterator
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
from google.protobuf.message import DecodeError

from loaders.core import Corpus, DataError, Dataset, Field, Finding, Vocab
from loaders.core.arrays import TEXT, Array, BoolArray, IntArray, clipped_ids, offsets_of, row_blocks
from loaders.core.field import hash_bytes
from loaders.core.spelling import count_of, visible
from loaders.formats.protos import FeatureList, RawSequenceExample
from loaders.formats.rows import Rows
from loaders.formats.tfrecord import NOT_IN_FILE, Payloads, first_keys, keys_of
from loaders.formats.wire import FIRST, SECOND, fields_at
from loaders.kinds.context import Encoded, ReadContext
from loaders.kinds.spec import Spec
from loaders.kinds.speech.description import NAME, Description, read_description
from loaders.kinds.speech.frames import prefix_of, stride_of, unpack, unpack_all
from loaders.kinds.speech.models import blank_note
from loaders.kinds.vocabs import attach_to_ids
from loaders.tokenizers.fields import rows_outside

#: Label 0 is "A", not padding. The CTC blank is the id after the last.
ALPHABET = "ABCDEFGHIJKLMNOPQRSTUVWXYZ' "
FRAME_SECONDS = 0.01

#: The column of `attributes` that holds each row's offset in its file, until `attach` makes a column of it.
OFFSET = "_offset"
#: Described records say which stretch of their audio they are, in microseconds, and which channel.
STRETCH = ("audio_start_us", "audio_duration_us", "audio_channel")

_NO_EXAMPLE = "The record is intact, but it is not a SequenceExample."
_FEATS = np.frombuffer(b"\x0a\x05feats", np.uint8)  # the key of a map's entry
_BLOCK_BYTES = 1 << 20  # checked at a time, so that the copies stay in the processor's cache


class _Utterance(NamedTuple):
    #: The feature list, still serialised, and where it begins in the record.
    packed: bytes | memoryview
    at: int
    labels: Array
    #: None if it or the labels are of another type.
    seq_len: int | None
    id: str | None
    audio: str | None
    speaker: str | None = None
    stretch: tuple[int, ...] | None = None


def read(spec: Spec, context: ReadContext) -> Dataset:
    vocab: Vocab | None
    if described := _described(spec):
        features, vocab = described.features, described.vocab
        encode = partial(_encode, features.step_shape, features.step_seconds, described.unit)
        splits = context.read(spec.splits, encode)
        context.notes.append(
            f"The records hold {features.title} of audio at {features.sample_rate:,} Hz, and labels of the "
            f"{len(vocab):,} tokens in {NAME}. {blank_note(vocab)}"
        )
    else:
        width = spec.choices.width
        splits = context.read(spec.splits, partial(_encode, (width,), FRAME_SECONDS, "characters"))
        context.notes.append(
            f"Frames have {width} features, and are taken to be {FRAME_SECONDS * 1000:g} ms apart."
        )
        vocab = _alphabet(splits, context)
    return Dataset("speech", {s: attach_to_ids(c, {"labels": vocab}, context) for s, c in splits.items()})


def _described(spec: Spec) -> Description | None:
    """The one description of all the records. None if they are the original loader's, which need none."""
    for form in spec.formats:
        try:
            keys = first_keys(form.file)
        except DataError:  # Reading raises it again.
            continue
        # Under another's description, or none, the ids would spell other text and nothing would show it.
        is_described = STRETCH[0] in keys
        if is_described and not getattr(form, "description", None):
            cause = f"These records need the {NAME} that was written beside them. Put it back."
            raise DataError(cause, form.file.name, code="not-found")
        if spec.aids and keys and not is_described:
            other = next(iter(spec.aids.values())).name
            cause = f"{other} does not describe these records. Open them from a folder of their own."
            raise DataError(cause, form.file.name, code="mixed-records")
    found = {file.name: read_description(file) for file in spec.aids.values()}
    distinct = list({each.to_bytes(): name for name, each in found.items()}.values())
    if distinct[1:]:
        cause = f"Its features or tokens differ from those of {distinct[0]}. Prepare all splits in one run."
        raise DataError(cause, distinct[1], code="mixed-records")
    return next(iter(found.values()), None)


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


def frame_width(payload: memoryview) -> tuple[int, ...]:
    """Raises `DataError` for a record that is no speech, or is broken."""
    return _frames(_decode(payload))[0].shape[1:]


def _encode(shape: tuple[int, ...], seconds: float, unit: str, rows: Rows) -> Encoded:
    """Every step is checked and hashed, but only those that cannot be read in place are kept."""
    starts, utterances = rows.columns["start"], _utterances(rows) if len(rows) else []
    lengths, hashes, offsets = np.zeros(len(rows), np.int64), [0] * len(rows), np.full(len(rows), NOT_IN_FILE)
    kept = [np.zeros((0, *shape), np.float32)]
    sound = _sound_frames(utterances, shape[0], rows) if shape else _sound_samples(utterances, rows)
    for row, frames, packed in sound:
        lengths[row], hashes[row] = len(frames), hash_bytes(frames.data)
        if packed and starts[row] != NOT_IN_FILE:
            offsets[row] = starts[row] + utterances[row].at + (0 if shape else len(prefix_of(len(frames))))
        else:
            kept.append(frames)
    firsts = offsets_of(lengths * (offsets == NOT_IN_FILE))[:-1]
    details: dict[str, Any] = {"seconds": seconds, "row_hashes": np.array(hashes, np.uint64)}
    feats = Field(np.concatenate(kept), firsts, lengths, "frames" if shape else "samples", **details)
    ids = np.concatenate([np.zeros(0, np.int32), *(u.labels for u in utterances)])
    labels = Field.from_lengths(ids, np.array([len(u.labels) for u in utterances]), unit=unit)
    return {"feats": feats, "labels": labels}, {**_meta(utterances, rows.file), OFFSET: pa.array(offsets)}


def _sound_frames(utterances: list[_Utterance], width: int, rows: Rows) -> Iterator[tuple[int, Array, bool]]:
    """Each sound row, its frames, and whether they are packed. Other rows are rejected."""
    stride = stride_of(width)
    for block in row_blocks(np.array([len(u.packed) for u in utterances], np.int64), _BLOCK_BYTES):
        own = {row: utterances[row] for row in range(block.start, block.stop) if rows.alive[row]}
        # As a rule nothing is amiss, and one pass over many records shows it.
        if all(u.seq_len and len(u.packed) == u.seq_len * stride for u in own.values()):
            frames, stop = unpack_all([u.packed for u in own.values()], width), 0
            if frames is not None and np.isfinite(frames).all():
                for row, utterance in own.items():
                    yield row, frames[stop : (stop := stop + len(utterance.packed) // stride)], True
                continue
        for row, utterance in own.items():
            try:
                frames, packed = _frames(utterance)
                _validate(utterance, frames, width)
            except DataError as error:
                _reject(rows, row, error)
                continue
            if len(bad := np.flatnonzero(~np.isfinite(frames).all(axis=1))):
                message = f"NaN or infinity stands in {count_of(len(bad), 'frame')}, from frame {bad[0]} on."
                rows.reject_row(row, "non-finite", _named(utterance, message), int(bad[0]))
            else:
                yield row, frames, packed


def _sound_samples(utterances: list[_Utterance], rows: Rows) -> Iterator[tuple[int, Array, bool]]:
    """The same for waveforms."""
    for row in np.flatnonzero(rows.alive).tolist():
        utterance = utterances[row]
        frames = unpack(utterance.packed, max(utterance.seq_len or 0, 0))
        if frames is None or len(frames) > 1:
            message = f"A waveform is one list of seq_len floats, but this is no list of {utterance.seq_len}."
            rows.reject_row(row, "length-mismatch", _named(utterance, message))
        elif not np.isfinite(frames).all():
            rows.reject_row(row, "non-finite", _named(utterance, "NaN or infinity stands among its samples."))
        else:
            yield row, frames[0], True


def _meta(utterances: list[_Utterance], file: str) -> dict[str, pa.Array]:
    # A record gives its audio relative to its own folder; ours is relative to the dataset's root.
    folder = posixpath.dirname(file)
    audio = [u.audio and posixpath.normpath(posixpath.join(folder, u.audio)) for u in utterances]
    texts = {"id": [u.id for u in utterances], "audio": audio, "speaker": [u.speaker for u in utterances]}
    meta = {name: pa.array(column, TEXT) for name, column in texts.items() if any(column)}
    if any(u.stretch for u in utterances):
        starts, durations, channels = np.array([u.stretch or (0, 0, 0) for u in utterances]).T
        numbers = {"offset": starts / 1e6, "seconds": durations / 1e6, "channel": channels}
        meta |= {name: pa.array(column) for name, column in numbers.items()}
    return meta


def _reject(rows: Rows, row: int, error: DataError) -> None:
    rows.reject_row(
        row, "malformed-row" if error.code == "other-schema" else error.code, error.finding.message
    )


def _utterances(rows: Rows) -> list[_Utterance]:
    """Most records are a plain context and then just the frames, and are taken apart all at once."""
    records: Payloads = rows.columns["record"]
    context = records.features()
    firsts, only_frames = _frames_after(context.ends, records)
    ids, counts, has_labels = context.ints("labels")
    seq_lens, given, _ = context.ints("seq_len")
    ids, bounds, data = clipped_ids(ids), offsets_of(counts).tolist(), records.data.data
    speakers: list[Any] = [None] * len(rows)
    stretches = speakers.copy()
    if (described := context.has(STRETCH[0])).any():
        numbers = zip(*(_firsts(*context.ints(key)[:2]) for key in STRETCH), strict=True)
        stretches = [own if has else None for own, has in zip(numbers, described, strict=True)]
        speakers = [
            own if has else None for own, has in zip(context.texts("speaker"), described, strict=True)
        ]
    utterances = list(
        map(
            _Utterance,
            map(data.__getitem__, map(slice, firsts.tolist(), records.stops.tolist())),
            (firsts - records.starts).tolist(),
            map(ids.__getitem__, map(slice, bounds, bounds[1:])),
            _firsts(seq_lens, given),
            context.texts("utterance_id"),
            context.texts("audio_path"),
            speakers,
            stretches,
        )
    )
    for row in np.flatnonzero(~(only_frames & has_labels & (given == 1))).tolist():
        utterances[row] = _Utterance(b"", 0, ids[:0], 0, None, None)
        try:
            if (payload := records[row]) is not None:
                utterances[row] = _decode(payload)
        except DataError as error:
            _reject(rows, row, error)
    return utterances


def _frames_after(contexts: IntArray, records: Payloads) -> tuple[IntArray, BoolArray]:
    """Where the list `feats` begins, and in which records it is all that follows the end of their context."""
    data, stops = records.data, records.stops
    lists = fields_at(data, contexts)
    entry = fields_at(data, lists.starts)
    key = data.take(entry.starts[:, None] + np.arange(len(_FEATS)), mode="clip")
    frames = fields_at(data, entry.starts + len(_FEATS))
    whole = lists.fill(SECOND, stops) & entry.fill(FIRST, stops) & frames.fill(SECOND, stops)
    return frames.starts, whole & (key == _FEATS).all(axis=1)


def _firsts(values: IntArray, counts: IntArray) -> list[int]:
    """The first of each list, or 0."""
    return list((np.append(values, 0)[offsets_of(counts)[:-1]] * (counts > 0)).tolist())


def _decode(payload: memoryview) -> _Utterance:
    try:
        record = RawSequenceExample.FromString(payload)
    except DecodeError as error:
        raise DataError(_NO_EXAMPLE, code="other-schema") from error
    context = record.context.feature
    lists = {entry.key: entry.value for entry in record.feature_lists.feature_list}
    if "feats" not in lists or "seq_len" not in context or "labels" not in context:
        found = visible(", ".join(keys_of(payload))[:300]) or "none"
        cause = f"A speech record has the keys feats, labels and seq_len, but this one has: {found}."
        raise DataError(cause, code="other-schema")
    seq_len, labels, packed = context["seq_len"].int64_list.value, context["labels"], lists["feats"]
    count = seq_len[0] if len(seq_len) == 1 and labels.WhichOneof("kind") in ("int64_list", None) else None
    ids, names = (
        clipped_ids(labels.int64_list.value[:]),
        (_text(context, "utterance_id"), _text(context, "audio_path")),
    )
    utterance = _Utterance(packed, bytes(payload).index(packed), ids, count, *names)
    if STRETCH[0] not in context:
        return utterance
    stretch = tuple(next(iter(context[key].int64_list.value), 0) for key in STRETCH)
    return utterance._replace(speaker=_text(context, "speaker"), stretch=stretch)


def _validate(utterance: _Utterance, frames: Array, width: int) -> None:
    count, own_width = frames.shape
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
        return
    raise DataError(_named(utterance, cause), code=code)


def _frames(utterance: _Utterance) -> tuple[Array, bool]:
    """[frames, width], whatever the width, and whether they are packed as TensorFlow packs them."""
    data, count = utterance.packed, utterance.seq_len
    stride = len(data) // count if count else 0
    # A prefix takes from 6 to 15 bytes, by the width.
    for width in range(max(1, (stride - 15) // 4), stride // 4):
        if stride_of(width) == stride and (frames := unpack(data, width)) is not None:
            return frames, True
    try:
        lists = [feature.float_list.value[:] for feature in FeatureList.FromString(data).feature]
    except DecodeError as error:
        raise DataError(_NO_EXAMPLE, code="other-schema") from error
    found = sorted(set(map(len, lists)))
    if len(found) > 1 or found == [0]:
        cause = (
            f"Each frame must hold equally many floats, but these hold {' or '.join(map(str, found[:5]))}."
        )
        raise DataError(cause, code="malformed-row")
    if count is None:
        raise DataError("seq_len must be one int64, and labels a list of int64.", code="malformed-row")
    return np.array(lists, np.float32).reshape(len(lists), found[0] if found else 0), False


def _text(context: Any, key: str) -> str | None:
    values = context[key].bytes_list.value if key in context else ()
    return str(values[0].decode(errors="replace")) if values else None


def _named(utterance: _Utterance, message: str) -> str:
    return f"{message} Utterance {visible(utterance.id)}." if utterance.id else message
