"""`batchlens app`: start the Streamlit app from a checkout or an installed package."""

from __future__ import annotations

import os
import signal
import sys
from pathlib import Path
from typing import Annotated

import typer

from loaders.demo import DEMO, data_path
from loaders.io.access import LOOPBACK
from loaders.io.addresses import as_path, is_address


def app(
    path: Annotated[
        str | None, typer.Argument(help="A corpus or a recipe to open. A demo by default.")
    ] = None,
    port: Annotated[
        int | None, typer.Option(help="The port to listen on. 8501, or the next free one.")
    ] = None,
    host: Annotated[
        str | None, typer.Option(help="The address to listen on. Beyond loopback, the app wants a token.")
    ] = None,
    data_root: Annotated[
        str | None,
        typer.Option(
            metavar="DIR", envvar="BATCHLENS_DATA_ROOT", help="Read only inside this folder or address."
        ),
    ] = None,
    headless: Annotated[bool, typer.Option("--headless", help="Do not open a browser.")] = False,
) -> None:
    """Review a corpus in the browser."""
    from streamlit.web import cli

    flags = [f"--server.port={port}"] if port is not None else []
    flags += ["--server.headless=true"] if headless else []
    if host is not None:
        flags.append(f"--server.address={host}")
        if host not in LOOPBACK and data_root is None:
            raise ValueError(
                "Others could read any of your files through the app. Confine it with --data-root."
            )
    if path is not None:
        if not (is_address(data_path(path)) or data_path(path).exists()):
            raise ValueError(f"There is no file or folder {path}.")
        os.environ["BATCHLENS_OPEN"] = path if path.startswith(DEMO) else str(as_path(path).absolute())
    if data_root is not None:
        if not (is_address(root := as_path(data_root)) or root.is_dir()):
            raise ValueError(f"There is no folder {data_root}. Correct --data-root.")
        os.environ["BATCHLENS_DATA_ROOT"] = str(root.absolute())
    for stop in (signal.SIGINT, signal.SIGTERM):
        # The server stops, and then raises the signal again. That is the app's ordinary end.
        signal.signal(stop, lambda *_: sys.exit(0))
    # In this process: `python -m streamlit` would import any loaders/ folder of the working directory.
    cli.main(["run", str(_script()), *flags], prog_name="streamlit")


def _script() -> Path:
    package = Path(__file__).resolve().parents[1]
    installed = package / "_ui"
    return (installed if installed.is_dir() else package.parent) / "app" / "streamlit_app.py"
