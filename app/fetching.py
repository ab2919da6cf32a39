"""Object storage in the app: nothing is asked of a bucket until the visitor has clicked for it.

A link or a recipe may name any address, and the request would carry the server's credentials.
"""

from __future__ import annotations

import time
from dataclasses import dataclass, field
from typing import cast

import streamlit as st

from app import internals, ui
from loaders.core import DataError
from loaders.io.addresses import LISTING_SOURCES, Listings
from loaders.io.stores import StoreFault

_AWAITS_CLICK = "awaits-click"
#: A listing serves the redraws of so many seconds.
_FRESH_SECONDS = 60


@dataclass
class _Visitor:
    #: Buckets. Detection looks beside and above what is opened.
    allowed: set[str] = field(default_factory=set)
    #: By bucket, the first address that was held back.
    wanted: dict[str, str] = field(default_factory=dict)
    listings: Listings | None = None
    listed_at: float = 0.0

    def permit(self, bucket: str, address: str) -> None:
        if bucket not in self.allowed:
            self.wanted.setdefault(bucket, address)
            raise StoreFault("This is not fetched until you press “Fetch”.", address, _AWAITS_CLICK)


def begin_redraw() -> None:
    visitor = _visitor()
    if time.monotonic() - visitor.listed_at > _FRESH_SECONDS:
        visitor.listings = None


def awaits_click(error: Exception | None) -> bool:
    error = error.error if isinstance(error, StoreFault) else error
    return isinstance(error, DataError) and error.code == _AWAITS_CLICK


def offer() -> None:
    """A button for each bucket that this redraw, or the click before it, has asked for."""
    visitor = _visitor()
    wanted, visitor.wanted = visitor.wanted, {}
    for bucket, address in wanted.items():
        detail = f"{address}\nThe machine that runs this app will read {bucket} with its own credentials."
        ui.notice("info", "Fetch this from object storage?", detail)
        st.button(
            "Fetch",
            f"fetch.{bucket}",
            type="primary",
            icon=":material/cloud_download:",
            on_click=visitor.allowed.add,
            args=(bucket,),
        )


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
