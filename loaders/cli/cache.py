"""`batchlens cache`: list and clear the parsed corpora."""

from __future__ import annotations

from datetime import datetime

import typer

from loaders.cli.common import console, literal
from loaders.core.spelling import count_of
from loaders.io import cache as store
from loaders.io.cache_folder import cache_folder
from loaders.io.limits import size_text
from loaders.io.spool import spool_size, sweep

cache = typer.Typer(help="List or clear the cache of parsed corpora.", no_args_is_help=True)


@cache.command("list")
def list_entries() -> None:
    """Show what is cached, newest first."""
    entries = store.entries()
    for entry in entries:
        built = datetime.fromtimestamp(entry.built).strftime("%Y-%m-%d %H:%M")
        console.print(literal(f"{size_text(entry.size):>12}  {built}  {entry.label}"))
    console.print(literal(f"{_total(entries)} in {cache_folder()}"))
    if size := spool_size():
        console.print(literal(f"The spool holds {size_text(size)} of fetched or unpacked bytes."))


@cache.command()
def clear() -> None:
    """Remove what is cached. Each corpus is parsed again when it is next opened."""
    console.print(literal(f"Removed {_total(store.clear())}."))
    if size := spool_size():
        sweep(0)
        console.print(literal(f"Removed {size_text(size)} from the spool."))


def _total(entries: list[store.Entry]) -> str:
    return f"{count_of(len(entries), 'entry', 'entries')}, {size_text(sum(entry.size for entry in entries))}"
