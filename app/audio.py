"""Audio in the app: one utterance to hear and to see, and the hours of all."""

from __future__ import annotations

import streamlit as st

from app import state, ui
from app.memo import cached
from loaders.analysis import examples, listening
from loaders.audio.column import AudioColumn
from loaders.audio.files import MIXED, BadAudio
from loaders.charts.examples import features_chart, waveform_chart
from loaders.charts.overview import hours_chart
from loaders.core import Corpus, DataError, Dataset, Field, Finding
from loaders.core.spelling import count_of, shorten, visible
from loaders.kinds.utterances import audio
from loaders.review.rows import RowIndex

_SPEAKERS, _TEXT_CHARACTERS = 12, 1000


def show(
    dataset: Dataset,
    corpus: Corpus,
    row: int,
    *,
    pictures: bool = True,
    said: bool = False,
    source: str | None = None,
) -> None:
    """A player for just this row's segment and channel, over its waveform and its features.

    With `said`, a table's transcript is given too, if it is none of its fields.
    `source` is the dataset's name in the blend that is on show.
    """
    said = said and not any(field.is_text for field in corpus.fields.values())
    if said and "text" in corpus.attributes:
        text = corpus.attributes["text"][row].as_py() or ""
        ui.facts({"transcript": visible(shorten(text, _TEXT_CHARACTERS))})
    clip, field, sound = listening.clip_of(dataset, corpus, row, state.within(source)), audio(corpus), None
    try:
        sound = clip and listening.sound_of(clip)
    except BadAudio as error:
        ui.note(f"The audio cannot be played: {(error.detail or error.reason).rstrip('.')}.")
    except DataError as error:
        if error.code == "outside-data-folder":
            ui.note("The audio cannot be played: it lies outside the data folder.")
        else:
            ui.note(f"The audio cannot be played. {visible(str(error))}")
    if sound:
        st.audio(sound.wav(), "audio/wav")
    if not pictures:
        return
    drawn = field is not None and field.values is not None and field.blank.ndim and field.lengths[row]
    if field is not None and isinstance(field.values, AudioColumn):
        drawn = drawn and sound and sound.seconds < listening.LONGEST_SECONDS
    left, right = ui.side_by_side(True) if sound and drawn else (st.container(),) * 2
    if sound:
        with left:
            _waveform(sound)
    if field is not None and drawn:
        with right:
            frames(field, row)


def frames(field: Field, row: int) -> None:
    try:
        cells, step = examples.feature_cells(field, row)
    except DataError as error:
        ui.note(f"It has no features. {error.finding.message.partition(' batchlens check')[0]}")
        return
    ui.chart(features_chart(cells))
    averaged = f" Each cell is the mean of {step:,} frames." if step > 1 else ""
    broken = " Red cells are not finite." if cells["value"].isna().any() else ""
    ui.note(f"Colours are standardised within each feature.{averaged}{broken}")


def of_finding(dataset: Dataset, finding: Finding) -> None:
    """Its row, and the first row that it repeats."""
    matcher = cached(RowIndex, dataset)
    for at, place in enumerate([matcher.place(finding), *(finding.twins or ())[:1]]):
        found = matcher.row(place)
        if found and (audio(corpus := dataset.rows[found[0]]) or (not at and "audio" in corpus.attributes)):
            if at:
                ui.note("The other row, at {}:{}:".format(*place))
            show(dataset, corpus, found[1], pictures=not at, said=True)


def show_hours(dataset: Dataset) -> None:
    splits, speakers = (cached(listening.hours, dataset, by) for by in (None, "speaker"))
    if splits.empty:
        return
    left, right = ui.side_by_side(not speakers.empty)
    with left, ui.card("Hours by split", "The audio that the review leaves."):
        ui.chart(hours_chart(splits, list(dataset)))
    if not speakers.empty:
        count, shared = speakers["name"].nunique(), speakers["name"][speakers["name"].duplicated()].nunique()
        caption = f"{count_of(count, 'speaker')}, {shared or 'none'} of them in more than one split."
        caption += f" These {_SPEAKERS} have the most." * (count > _SPEAKERS)
        caption += " Colours are splits." * (len(dataset) > 1)
        with right, ui.card("Hours by speaker", caption):
            ui.chart(hours_chart(listening.most_heard(speakers, _SPEAKERS), list(dataset)))


def _waveform(sound: listening.Sound) -> None:
    ui.chart(waveform_chart(sound.outline()))
    start = "The first " * (sound.seconds >= listening.LONGEST_SECONDS)
    since = f", from {sound.offset:,.2f} s into the file" * bool(sound.offset)
    channel = f", channel {sound.channel}" * (sound.channel != MIXED)
    ui.note(f"{start}{sound.seconds:,.2f} s at {sound.rate:,} Hz{since}{channel}.")
