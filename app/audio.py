"""Raw audio in the app: preparing a folder of it, and playing one utterance."""

from __future__ import annotations

from pathlib import Path

import streamlit as st

from app import sources, state, ui, wording
from app.settings import UPLOAD
from loaders import prepare
from loaders.io.access import confine, folder_of

_TYPES = {".flac": "audio/flac", ".wav": "audio/wav", ".mp3": "audio/mpeg", ".ogg": "audio/ogg"}
_LARGEST = 50 << 20  # bytes


def offer_to_prepare(source: Path) -> None:
    """Turn a folder of audio and transcripts into records at the user's word, and open those."""
    ui.notice(
        "info",
        "This is raw audio",
        "Batchlens can turn it into MFCC records and open those. Your own files are only read.",
    )
    source = folder_of(source)
    uploaded = state.settings().data.startswith(UPLOAD)
    beside = (source if uploaded else sources.writable(source.parent)) / f"{source.name}-records"
    with st.container(border=True, width=640):
        out = (
            ""
            if uploaded
            else st.text_input("Write the records to", sources.name_of(beside), key=f"out.{source}")
        )
        if not st.button("Prepare and open", type="primary"):
            return
        try:
            with ui.progress() as progress:
                folder = sources.local(out.strip()) if out.strip() else beside
                account = prepare.speech(source, folder, within=state.within(), progress=progress)
        except (ValueError, OSError) as error:
            ui.notice("error", "The audio was not prepared", wording.of_reading(error))
            return
    state.open_data(sources.name_of(Path(account.folder)))
    state.announce("success", "The audio is prepared", wording.of_reading(account))
    st.rerun()


def play(path: Path) -> None:
    """A player for the audio file that a record or a manifest names."""
    try:
        playable = confine(path, state.within()).suffix.lower() in _TYPES and path.is_file()
        content = path.read_bytes() if playable and path.stat().st_size <= _LARGEST else None
    except (ValueError, OSError):
        content = None
    if content:
        st.audio(content, _TYPES[path.suffix.lower()])
    else:
        ui.note("The audio cannot be played: it is missing, too large, or outside the data folder.")
