"""Whether a manifest's audio is there, can be decoded, lasts as long as it says, and is worth hearing."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from loaders.audio.column import not_a_file, remedy_for
from loaders.audio.files import MISSING, MIXED, TOLERANCE_SECONDS, BadAudio
from loaders.checks.copies import first_equal
from loaders.checks.manifests import Manifest, manifest_of
from loaders.checks.measuring import DECODED, DIGESTED, Stamps, find_files, measure
from loaders.checks.timeline import TICKS, Timeline
from loaders.core import Dataset, Finding, Severity
from loaders.core.arrays import Array, BoolArray, HashArray, matches, mix
from loaders.core.phrases import option
from loaders.core.spelling import count_of, listed, quote
from loaders.io.tasks import Runner
from loaders.kinds.registry import KINDS

# In seconds. Manifests round their durations, and MP3 decoders differ by a few frames.
_ROUNDING, _MP3_ROUNDING = 0.1, 0.2
_SILENT, _CLIPPED = 10 ** (-66 / 20), 0.01
_NAME_CHARACTERS = 200
# Only decoding shows whether a longer clip is too long to be decoded.
_LONG_SECONDS = 600


class Heard(NamedTuple):
    findings: tuple[Finding, ...] = ()
    notes: tuple[str, ...] = ()
    #: Of the rows that the review keeps.
    timeline: Timeline | None = None


def check_audio(dataset: Dataset, runner: Runner) -> Heard:
    if (manifest := manifest_of(dataset)) is None:
        return Heard()
    stamps = find_files(manifest.recordings, runner)
    files, seconds = manifest.recordings.files, manifest.recordings.clips.seconds
    present, options = (stamps.hashes != 0)[files], KINDS[dataset.kind].make_options(dataset.options)
    decoded = present & _sample(seconds * present, options.decode_hours) if present.any() else present
    heard = _Measured(manifest, *_measure(dataset, manifest, stamps.hashes, decoded, runner), decoded)
    findings, notes = list[Finding](), []
    if present.any():
        for row in np.flatnonzero(~present).tolist():
            heard.faults[row] = BadAudio(MISSING, stamps.reason(files[row]))
        findings += [*heard.broken(), *heard.durations(), *heard.rates(), *heard.levels()]
    else:
        findings.append(Finding("missing-audio", "error", _all_absent(manifest, stamps)))
    if (decoded != present).any():
        needed = option("decode_hours", f"{seconds[present].sum() // 3600 + 1:.0f}")
        notes.append(
            f"Of {count_of(present.sum(), 'utterance')}, a sample of {decoded.sum():,} was decoded whole. "
            "The rest were checked by their headers and ends, and so not for silence, clipping or damage "
            "in between. To decode all, set " + needed + "."
        )
    timeline = heard.timeline()
    if any(map(len, dataset.excluded.values())):
        kept = [~np.isin(np.arange(len(c)), dataset.excluded.get(s, ())) for s, c in dataset.rows.items()]
        timeline = timeline.take(np.concatenate(kept))
    return Heard(tuple(findings), tuple(notes), timeline)


def _sample(seconds: Array, hours: float) -> BoolArray:
    """Rows from all over the corpus that last about so long, and the same at every call."""
    order, chosen = np.argsort(mix(np.arange(1, len(seconds) + 1, dtype=np.uint64))), seconds > _LONG_SECONDS
    chosen[order[np.cumsum(np.where(chosen, 0, seconds)[order]) <= hours * 3600]] = True
    return chosen


def _measure(
    dataset: Dataset, manifest: Manifest, stamps: HashArray, decoded: BoolArray, runner: Runner
) -> tuple[Array, dict[int, BadAudio]]:
    """Files with equal marks may be copies, and only those are hashed whole."""
    recordings, depths = manifest.recordings, decoded * np.uint8(DECODED)
    corpus = dataset.path if dataset.source and dataset.source.cache else None
    measures, faults = measure(recordings, stamps, depths, corpus, runner)
    marked = recordings.rows[(measures["mark"] != 0)[recordings.rows]]
    firsts = first_equal(measures["mark"][marked])
    alike = marked[np.bincount(firsts)[firsts] > 1]
    depths[alike] |= DIGESTED
    return measure(recordings, stamps, depths, corpus, runner) if len(alike) else (measures, faults)


def _all_absent(manifest: Manifest, stamps: Stamps) -> str:
    name, why = manifest.recordings.clips.paths[0].as_py(), stamps.reason(0)
    start = (
        "None of the audio files can be read, so the audio was not checked and no batch can be made. For "
        f"{quote(name, _NAME_CHARACTERS)}, " + why + "."
    )
    if not_a_file(name):
        return start + " " + remedy_for(name)
    return start + " If they lie in another folder, set " + option("audio_root") + "."


@dataclass(frozen=True, eq=False)
class _Measured:
    manifest: Manifest
    measures: Array
    faults: dict[int, BadAudio]
    decoded: BoolArray

    def broken(self) -> Iterator[Finding]:
        for row, fault in self.faults.items():
            code, why = "missing-audio" if fault.reason == MISSING else "bad-audio", fault.detail
            message = f"{self._name(row)} cannot be read: {(why or fault.reason).rstrip('.')}."
            yield self._finding(row, code, "error", message)

    def durations(self) -> Iterator[Finding]:
        manifest, clips = self.manifest, self.manifest.recordings.clips
        left = (self.measures["seconds"] - clips.offsets).clip(0)
        lacking = clips.seconds - left
        rounding = np.where(matches(clips.paths, r"\.mp3$", True), _MP3_ROUNDING, _ROUNDING)
        fatal = (lacking > TOLERANCE_SECONDS) | (left == 0)
        odd = (lacking > rounding) | (manifest.whole & (-lacking > rounding))
        for row in np.flatnonzero(self._sound() & (fatal | odd)).tolist():
            since = f" from {clips.offsets[row]:,.2f} s on" * bool(clips.offsets[row])
            severity: Severity = "error" if fatal[row] else "warning"
            effect = "The rest is not heard" if lacking[row] < 0 else "The rest is filled with silence"
            message = (
                f"{clips.seconds[row]:,.2f} s are listed, but {self._name(row)} has {left[row]:,.2f} s"
                f"{since}. {'Training would stop at it' if fatal[row] else effect}."
            )
            pattern = "longer than listed" if lacking[row] < 0 else "shorter than listed"
            yield self._finding(row, "duration-mismatch", severity, message, pattern)

    def rates(self) -> Iterator[Finding]:
        rows, paths = self.manifest.recordings.rows, self.manifest.recordings.clips.paths
        rates = self.measures["rate"][rows]
        found = Counter(rates[rates > 0].tolist()).most_common()
        if len(found) < 2:
            return
        (usual, count), odd = found[0], []
        for rate, _ in found[1:6]:
            odd.append(f"{rate:,} Hz: {listed(paths.take(rows[rates == rate]).to_pylist(), 8)}")
        others = count_of(sum(each for _, each in found[1:]), "has", "have")
        message = f"{count_of(count, 'file has', 'files have')} {usual:,} Hz, but {others} another rate."
        corpus, row = self.manifest.row(rows[rates == found[1][0]].item(0))
        message = f"{message} {'; '.join(odd)}."
        yield Finding("mixed-sample-rates", "warning", message, corpus.split, corpus.place(row)[0])

    def levels(self) -> Iterator[Finding]:
        level, clipped = self.measures["level"], self.measures["clipped"]
        heard = self._sound() & self.decoded
        heard &= self.measures["seconds"] > self.manifest.recordings.clips.offsets
        for row in np.flatnonzero(heard & (level < _SILENT)).tolist():
            how = f"nearly silent, at {20 * np.log10(level[row]):.0f} dBFS" if level[row] else "silent"
            yield self._finding(row, "silent-audio", "warning", f"Its audio in {self._name(row)} is {how}.")
        for row in np.flatnonzero(heard & (level >= _SILENT) & (clipped > _CLIPPED)).tolist():
            message = f"{clipped[row]:.1%} of its samples in {self._name(row)} are clipped."
            yield self._finding(row, "clipped-audio", "warning", message)

    def timeline(self) -> Timeline:
        manifest, recordings = self.manifest, self.manifest.recordings
        clips, files, digests = recordings.clips, recordings.files, self.measures["digest"][recordings.rows]
        sounds, digested = np.arange(len(digests), dtype=files.dtype), np.flatnonzero(digests)
        sounds[digested] = digested[first_equal(digests[digested])]
        sounds = sounds[files]
        ends = clips.offsets + clips.seconds
        # Two rows that each claim a whole file are the same audio, whatever durations they list.
        longest = np.zeros(len(digests))
        np.maximum.at(longest, sounds[manifest.whole], ends[manifest.whole])
        starts, ends = (
            np.round(each * TICKS).astype(np.int64)
            for each in (clips.offsets, np.where(manifest.whole, longest[sounds], ends))
        )
        channels = np.where(self.measures["channels"] == 1, MIXED, clips.channels)
        # A command that names no file, such as one that synthesises a tone, stands for no recording.
        recorded = ~matches(clips.paths, r"^[^./]*\|\s*$")
        return Timeline(recorded, files, sounds, starts, ends, channels)

    def _sound(self) -> BoolArray:
        return np.asarray(self.measures["key"] != 0)

    def _name(self, row: int) -> str:
        return quote(self.manifest.recordings.clips.paths[row].as_py(), _NAME_CHARACTERS)

    def _finding(
        self, number: int, code: str, severity: Severity, message: str, pattern: str | None = None
    ) -> Finding:
        corpus, row = self.manifest.row(number)
        return corpus.finding(row, code, severity, message, pattern=pattern)
