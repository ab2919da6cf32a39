"""The profile of the user's training step, by its path or uploaded.

An upload would go with the tab. A profile is small, so the link carries an uploaded one whole.
"""

from __future__ import annotations

import base64
import zlib

import streamlit as st
from streamlit.typing import UploadedFile

from app import controls, sources, state, ui
from app.state import Selection
from loaders.profiling import result
from loaders.profiling.result import Profile

_CARRIED = "upload:"
_MOST_BYTES = 1 << 14  # `loaders.profile` writes a quarter of this at most


def in_use(chosen: Selection) -> Profile | None:
    """A profile that cannot be used is explained, and passed over."""
    given = state.settings().profile
    if not given:
        return None
    try:
        profile = _unpacked(given) if given.startswith(_CARRIED) else Profile.load(sources.local(given))
        result.check_fields(profile, chosen.corpus.fields)
    except (ValueError, OSError) as error:
        ui.notice("warning", "The profile cannot be used", str(error))
        return None
    return profile


def show_controls() -> None:
    given = state.settings().profile
    ui.note("Time your own training step where it will run, and give the file here.")
    st.code('loaders.profile(loader, step).save("profile.json")', "python")
    typed, uploaded = st.columns(2)
    path = controls.bind("padding.profile", "" if given.startswith(_CARRIED) else given, _use_path)
    typed.text_input("Profile", placeholder="The path of profile.json", **path)
    # The key holds the profile, so that the uploader is emptied once its file has been taken in.
    inbox = controls.watch(f"padding.profile file.{hash(given)}", _use_upload)
    uploaded.file_uploader("Or upload it", max_upload_size=1, **inbox)
    if given:
        st.button("Remove the profile", "padding.no profile", on_click=_use_path, args=("",))


def _use_path(text: str) -> None:
    state.update(profile=sources.unquoted(text))


def _use_upload(file: UploadedFile | None) -> None:
    if file is None:
        return
    data = result.to_json(result.parse(file.getvalue(), file.name)).encode()
    if len(data) > _MOST_BYTES:
        raise ValueError(f"{file.name} is too large for a link to carry. Give its path instead.")
    state.update(profile=_CARRIED + base64.urlsafe_b64encode(zlib.compress(data, 9)).decode())


def _unpacked(given: str) -> Profile:
    try:
        packed = base64.urlsafe_b64decode(given.removeprefix(_CARRIED))
        return result.parse(zlib.decompressobj().decompress(packed, _MOST_BYTES), "The link")
    except (ValueError, zlib.error):
        raise ValueError("The profile in this link is damaged or cut short. Upload it again.") from None
