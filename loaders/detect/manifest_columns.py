"""The columns of a speech manifest: its audio, its transcript, and which stretch each row is."""

from __future__ import annotations

import re
from collections.abc import Collection, Sequence
from typing import Any

from loaders.core import DataError, Question
from loaders.core.phrases import option, the_option
from loaders.core.spelling import listed, visible
from loaders.detect.cells import column_shape, column_type
from loaders.detect.columns import BOOKKEEPING, leftovers
from loaders.detect.lengths import audio_column, rate_column
from loaders.formats.rows import Sample
from loaders.kinds.manifests import meta_columns, plain_column, unit_of
from loaders.kinds.speech.stretches import CHANNEL, SKIP, unsupported

#: The first name of each is NeMo's. A JSON row may have it although the first rows do not.
_NAMES = {
    "offset": ("offset", "start", "start_time", "begin", "begin_time"),
    "end": ("end_time", "end", "stop"),
    "channel": ("channel_selector", "channel"),
    "speaker": ("speaker", "speaker_id", "spk_id", "spk", "client_id"),
    "skip": (SKIP,),
}
_TEXTS = ("normalized_text", "normalised_text", "wrd", "words", "txt")
_IN_SECONDS = re.compile(r"_(s|secs?|seconds)$")
_OTHER_START = re.compile(r"(offset|start|begin)(_time)?_?(ms|millis|milliseconds|samples?|frames?)")
#: What manifests say of a speaker or a recording, in words. In a list without a header, a second column of
#: text is the transcript before it was normalised.
ORDINARY = re.compile(
    r"(.*\.)?(speaker|accents?|variant|dialect|gender|sex|age|segment|sentence_domain|emotion|type)|"
    r"(recording|features|tracks|sources|(supervisions\.)?alignment)(\..*)?|column [0-9]+",
    re.IGNORECASE,
)


def choose_columns(sample: Sample, transcript: str | None, file: str, sparse: bool) -> dict[str, str]:
    """The source's column for each role. Rows that are `sparse` may have columns that the sample lacks."""
    types = {name: column_type(name, values) for name, values in sample.items()}
    plain = _by_plain_name(sample)
    if not set(_NAMES["offset"]) & set(plain) and (other := list(filter(_OTHER_START.fullmatch, plain))):
        raise unsupported(f"A start in the column {plain[other[0]]}", "List offset, in seconds.", file)
    columns = {
        role: found
        for role, names in _NAMES.items()
        if (found := next((plain[n] for n in names if n in plain), names[0] if sparse else None))
    }
    if not all(re.fullmatch(CHANNEL, str(v or "")) for v in sample.get("channel", ())):
        columns = {role: name for role, name in columns.items() if name != "channel"}  # A broadcaster's name.
    lengths = (n for unit in ("seconds", "milliseconds", "samples") for n in sample if unit_of(n) == unit)
    length = next((name for name in lengths if "." not in name), "duration" if sparse else None)
    others = {
        "id": meta_columns(sample).get("id"),
        "audio": audio_column(sample),
        "length": length,
        "rate": rate_column(types, length),
        "limit": plain.get("recording_duration"),
    }
    if not others["audio"] and columns.get("offset") in sample:
        others["recording"] = plain.get("recording") or plain.get("recording_id")
    columns |= {role: name for role, name in others.items() if name}
    return _with_text(columns, sample, transcript, file)


def clip_columns(sample: Sample, transcript: str | None, file: str) -> dict[str, str]:
    """The same for rows that are all of their own audio. A `length` is only compared with that."""
    plain = _by_plain_name(sample)
    found = {role: next((plain[n] for n in _NAMES[role] if n in plain), None) for role in ("speaker", "skip")}
    found["id"] = meta_columns(sample).get("id")
    found["length"] = next((name for name in sample if unit_of(name) == "seconds" and "." not in name), None)
    return _with_text({role: name for role, name in found.items() if name}, sample, transcript, file)


def _with_text(columns: dict[str, str], sample: Sample, transcript: str | None, file: str) -> dict[str, str]:
    others = (name for name in sample if name not in columns.values())
    texts = [name for name in others if column_type(name, sample[name]) in ("text", "number")]
    prose = (n for n in texts if not BOOKKEEPING.fullmatch(n) and column_shape(_cells(sample[n])) == "text")
    text = transcript or named_transcript(sample) or next(prose, None)
    if text is None or text not in sample:
        raise no_transcript(text, texts, sample, file)
    return columns | {"text": text}


def named_transcript(sample: Sample) -> str | None:
    """The column whose name says that it is the transcript."""
    plain = _by_plain_name(sample)
    # With both of these, fairseq's manifest is one of speech translation.
    names = _TEXTS if "src_text" in plain else (*_TEXTS, "tgt_text")
    return meta_columns(sample).get("text") or next((plain[name] for name in names if name in plain), None)


def no_transcript(wanted: str | None, texts: Sequence[str], sample: Sample, file: str) -> DataError:
    cause = f"The table has no column {wanted!r}." if wanted else "No column is plainly the transcript."
    remedy = (
        "Name one with " + the_option("transcript") + "."
        if texts
        else "As " + option("kind", "table") + ", it gives lengths alone."
    )
    shown = f"Its columns are: {visible(', '.join(sample)[:600]) or 'none'}."
    return DataError(f"{cause} " + remedy + f" {shown}", file, None, "choose-columns", {"transcript": texts})


def transcript_questions(
    sample: Sample, text: str, used: Collection[str], file: str, named: bool
) -> list[Question]:
    """Whether another column is the transcript; or, unless the kind is `named`, whether any is."""
    open_columns = {
        name: values
        for name, values in sample.items()
        if name == text or not (name in used or ORDINARY.fullmatch(name))
    }
    rest = leftovers(open_columns, [text])
    answers = [{"transcript": name} for name in (text, *rest)]
    if rest:
        asked = f"{listed(rest, 8)} could be data too, beside {text}. Which column is the transcript?"
    elif not named and text != named_transcript(sample):
        asked = f"This lists audio. Is the column {text} its transcript?"
        answers.append({"kind": "table"})
    else:
        return []
    return [Question(asked, answers, "choose-columns", file)]


def _by_plain_name(sample: Sample) -> dict[str, str]:
    return {_IN_SECONDS.sub("", plain_column(name)): name for name in sample}


def _cells(values: Sequence[Any]) -> list[str]:
    return [value for value in values if isinstance(value, str)]
