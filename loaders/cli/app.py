"""`batchlens app`: start the Streamlit app from a checkout or an installed package."""

from __future__ import annotations

import os
from pathlib import Path
from typing import Annotated

import typer

from loaders.demo import DEMO, data_path

_LOOPBACK = ("127.0.0.1", "localhost", "::1")


def app(
    path: Annotated[
        str | None, typer.Argument(help="A corpus or a recipe to open. A demo by default.")
    ] = None,
    port: Annotated[
        int | None, typer.Option(help="The port to listen on. 8501, or the next free one.")
    ] = None,
    host: Annotated[str | None, typer.Option(help="The address to listen on. Loopback by default.")] = None,
    data_root: Annotated[
        Path | None,
        typer.Option(
            exists=True, file_okay=False, envvar="BATCHLENS_DATA_ROOT", help="Read only inside this folder."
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
    if host == "::1":
        # Streamlit would print, and open, the address without the brackets that a URL needs.
        flags.append("--browser.serverAddress=[::1]")
    if host is not None and host not in _LOOPBACK:
        if data_root is None:
            raise ValueError(
                "Others could read any of your files through the app. Confine it with --data-root."
            )
        flags.append("--server.allowedHosts=*")
    if path is not None:
        if not data_path(path).exists():
            raise ValueError(f"There is no file or folder {path}.")
        os.environ["BATCHLENS_OPEN"] = path if path.startswith(DEMO) else str(Path(path).absolute())
    if data_root is not None:
        os.environ["BATCHLENS_DATA_ROOT"] = str(data_root.absolute())
    # In this process: `python -m streamlit` would import any loaders/ folder of the working directory.
    cli.main(["run", str(_script()), *flags], prog_name="streamlit")


def _script() -> Path:
    package = Path(__file__).resolve().parents[1]
    installed = package / "_ui"
    return (installed if installed.is_dir() else package.parent) / "app" / "streamlit_app.py"
