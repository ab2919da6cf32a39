"""The `batchlens` command. Exit status: 0 passed, 1 findings at or above --fail-on, 2 could not run."""

from __future__ import annotations

import io
import sys
import warnings
from collections.abc import Sequence

import typer

from loaders.cli.app import app
from loaders.cli.cache import cache
from loaders.cli.check import check
from loaders.cli.common import errors, literal
from loaders.cli.diff import diff
from loaders.cli.export import export
from loaders.cli.help import Commands
from loaders.cli.plan import plan
from loaders.cli.prepare import prepare
from loaders.cli.questions import explained
from loaders.cli.report import report
from loaders.cli.review import review
from loaders.io.stores import StoreFault

cli = typer.Typer(
    cls=Commands,
    help="Review a sequence dataset, then train on exactly the batches you reviewed.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)
cli.command()(app)
cli.command()(check)
cli.command()(review)
cli.command()(diff)
cli.command()(export)
cli.command()(plan)
cli.command()(report)
cli.add_typer(prepare, name="prepare")
cli.add_typer(cache, name="cache")


def main(arguments: Sequence[str] | None = None) -> None:
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            # Hanzi must not crash a terminal whose locale lacks them.
            stream.reconfigure(errors="backslashreplace")
    try:
        with warnings.catch_warnings():
            warnings.showwarning = lambda message, *_, **__: errors.print(
                literal(f"Warning: {message}", "yellow")
            )
            cli(arguments, prog_name="batchlens")
    except (ValueError, OSError, ImportError, StoreFault) as error:
        errors.print(literal("Error: ", "bold red") + literal(explained(error)))
        sys.exit(2)
    except Exception:
        # Python's own status for a crash is 1, which a CI job would take for findings.
        errors.print_exception()
        sys.exit(2)
