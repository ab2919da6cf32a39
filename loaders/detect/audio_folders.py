"""Audio whose transcripts lie in other folders, a file each: wav/100.wav with txt/100.txt."""

from __future__ import annotations

from dataclasses import replace
from itertools import islice
from pathlib import Path

from loaders.core import Question
from loaders.core.spelling import listed
from loaders.detect.columns import shown_columns
from loaders.detect.file_questions import files_question
from loaders.detect.layout import Layout
from loaders.detect.manifest_columns import named_transcript
from loaders.detect.samples import once
from loaders.detect.speech_sidecars import is_outweighed
from loaders.detect.spread import Column, Matched, by_column, by_row, layout_of, match_files, starts_of
from loaders.formats.rows import Sample
from loaders.formats.samples import is_audio
from loaders.formats.spread import Spread
from loaders.io.listing import Listing
from loaders.kinds.speech.options import Options

#: A lone column with another ending may be an aligner's output, or a translation.
_OF_TRANSCRIPTS = (".txt", ".lab")


def locate_audio_folders(listing: Listing, options: Options) -> Layout | None:
    """Or a folder for each utterance, as in 100/audio.wav with 100/text.txt."""
    if not listing.is_folder or not any(listing.audio()):
        return None
    found = (once(match_files, listing, shape, True, options.encoding) for shape in (by_column, by_row))
    if (matched := next(filter(None, found), None)) is None:
        return None
    others = listing.without(matched.files)
    matched, questions = _with_one_recording(matched, listing)
    matched, untranscribed = _without_untranscribed(matched)
    layout = layout_of(matched, listing, options.encoding)
    heard = (file.stat().st_size for files in matched.audio.values() for file in files.values())
    if is_outweighed(others.without(layout.extras.values()), heard):
        return None
    return replace(layout, questions=questions, unread=untranscribed)


def choose_transcript(form: Spread, sample: Sample, file: str) -> tuple[str, list[Question]]:
    """The likeliest column, and a question unless it is the only one and ends as a transcript does."""
    ends = {ending[1:]: end for ending, (_, end) in form.places.items() if not is_audio(ending)}
    usual = named_transcript(dict.fromkeys(ends, ()))
    names = sorted(ends, key=lambda name: name != usual)
    if len(names) == 1 and (usual or ends[names[0]].lower().endswith(_OF_TRANSCRIPTS)):
        return names[0], []
    shown = listed(shown_columns([name for name in names if name in sample], sample), 8)
    if names[1:]:
        text = f"Each recording has several texts: {shown}. Which is the transcript?"
    else:
        text = f"Each recording has a text: {shown}. Is that its transcript?"
    return names[0], [Question(text, [{"transcript": name} for name in names], "choose-columns", file)]


def _with_one_recording(matched: Matched, listing: Listing) -> tuple[Matched, tuple[Question, ...]]:
    """wav16 and wav48 may hold the same utterances. Columns that hold different ones are all read."""
    heard = [row for files in matched.audio.values() for row in files]
    if len(heard) == len(set(heard)):
        return matched, ()
    folders = [column.start for column in matched.audio]
    patterns: dict[Column, list[str]] = {}
    for (_, column), start in starts_of(matched.audio, listing).items():
        is_alone = column.start and folders.count(column.start) == 1
        patterns.setdefault(column, []).append(start.rstrip("/") if is_alone else f"{start}*{column.end}")
    choices = [",".join(own) for own in patterns.values()]
    question = files_question(f"{listed(choices)} hold audio of the same utterances.", choices)
    return Matched(matched.texts, dict(islice(matched.audio.items(), 1))), (question,)


def _without_untranscribed(matched: Matched) -> tuple[Matched, tuple[Path, ...]]:
    """A folder of several recordings that have no transcript at all is not read, and is listed as such."""
    said = {row for files in matched.texts.values() for row in files}
    folders: dict[Path, list[bool]] = {}
    for files in matched.audio.values():
        for row, file in files.items():
            folders.setdefault(file.parent, []).append(row in said)
    unread = {folder for folder, own in folders.items() if len(own) > 1 and not any(own)}
    audio = {
        column: {row: file for row, file in files.items() if file.parent not in unread}
        for column, files in matched.audio.items()
    }
    return Matched(matched.texts, audio), tuple(sorted(unread))
