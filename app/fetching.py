"""Object storage in the app: nothing is asked of a bucket until the visitor has clicked for it.

A link or a recipe may name any address, and the request would carry the server's credentials.
"""

from __future__ import annotations

import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import cast

import streamlit as st
from streamlit.delta_generator import DeltaGenerator

from app import internals, sources, ui
from loaders.core import DataError
from loaders.io.addresses import LISTING_SOURCES, Listings
from loaders.io.buckets import refuse_outside
from loaders.io.stores import StoreFault

_AWAITS_CLICK = "awaits-click"
#: A listing serves the redraws of so many seconds.
_FRESH_SECONDS = 60


@dataclass
class _Visitor:
    #: Buckets. Detection looks beside and above what is opened.
    allowed: set[str] = field(default_factory=set)
    #: Those that were held back in this redraw, or in the callback before it.
    wanted: list[str] = field(default_factory=list)
    #: Where the buttons go, while a page is drawn.
    place: DeltaGenerator | None = None
    listings: Listings | None = None
    listed_at: float = 0.0

    def permit(self, bucket: str, address: str) -> None:
        refuse_outside(address, sources.data_root())
        if bucket in self.allowed:
            return
        if bucket not in self.wanted:
            self.wanted.append(bucket)
            # At once, since a page that is refused its data may stop the script.
            self.offer(bucket)
        raise StoreFault("This is not fetched until you press “Fetch”.", address, _AWAITS_CLICK)

    def offer(self, bucket: str) -> None:
        if self.place is None or not internals.is_drawing():
            return
        detail = f"The machine that runs this app will read from {bucket}, with its own credentials."
        with self.place:
            ui.notice("info", "Fetch this from object storage?", detail)
            st.button(
                "Fetch",
                f"fetch.{bucket}",
                type="primary",
                icon=":material/cloud_download:",
                on_click=self.allowed.add,
                args=(bucket,),
            )


@contextmanager
def asking() -> Iterator[None]:
    """For a redraw. A button appears here for each bucket that it asks for."""
    visitor = _visitor()
    if time.monotonic() - visitor.listed_at > _FRESH_SECONDS:
        visitor.listings = None
    visitor.place = st.container()
    try:
        for bucket in visitor.wanted:
            visitor.offer(bucket)
        yield
    finally:
        visitor.place, visitor.wanted = None, []


def awaits_click(error: Exception | None) -> bool:
    error = error.error if isinstance(error, StoreFault) else error
    return isinstance(error, DataError) and error.code == _AWAITS_CLICK


def _visitor() -> _Visitor:
    return cast(_Visitor, st.session_state.setdefault("fetching", _Visitor()))


def _listings() -> Listings | None:
    """A download is made outside any page, of data that is open already. It lists afresh."""
    if not internals.is_drawing():
        return None
    visitor = _visitor()
    if visitor.listings is None:
        visitor.listings, visitor.listed_at = Listings(visitor.permit), time.monotonic()
    return visitor.listings


LISTING_SOURCES.append(_listings)
