"""The private parts of Streamlit that the app needs. They are checked at import, so none fails in silence."""

from __future__ import annotations

from collections.abc import Iterable
from importlib import import_module
from typing import Any

import streamlit as st
from streamlit.config import set_option


def _private(module: str, name: str, attribute: str | None = None) -> Any:
    try:
        found = getattr(import_module(f"streamlit.runtime.{module}"), name)
        if attribute is not None and attribute not in getattr(found, "__dataclass_fields__", ()):
            getattr(found, attribute)
    except (ImportError, AttributeError) as error:
        raise ImportError(
            f"Batchlens does not work with Streamlit {st.__version__}, which lacks {attribute or name}. "
            "Run `pip install batchlens` again, to get a version of Streamlit that it was tested with."
        ) from error
    return found


_context = _private("scriptrunner", "get_script_run_ctx")
_MemoryFiles = _private("memory_uploaded_file_manager", "MemoryUploadedFileManager", "remove_file")
for _attribute in ("is_history_navigation", "uploaded_file_mgr", "session_id"):
    _private("scriptrunner", "ScriptRunContext", _attribute)


def is_drawing() -> bool:
    """Whether this thread runs a visitor's page, or a callback of it."""
    return _context(suppress_warning=True) is not None


def is_back_or_forward() -> bool:
    """Whether the browser's history asked for this redraw."""
    context = _context()
    return context is not None and bool(context.is_history_navigation)


def release_uploads(file_ids: Iterable[str]) -> None:
    """Streamlit would hold them in memory until the tab's session ends."""
    context = _context()
    if context is not None and isinstance(context.uploaded_file_mgr, _MemoryFiles):
        for file_id in file_ids:
            context.uploaded_file_mgr.remove_file(context.session_id, file_id)


def allow_any_host() -> None:
    """Accept the websocket under any name of this machine. `st.set_option` refuses the server's options."""
    set_option("server.allowedHosts", ["*"])
