"""The command, in this process."""

import io
from contextlib import redirect_stderr, redirect_stdout

import pytest

from loaders.cli import main


def run(*arguments):
    """Its exit status, and all that it prints."""
    with redirect_stdout(io.StringIO()) as out, redirect_stderr(out), pytest.raises(SystemExit) as stopped:
        main([str(argument) for argument in arguments])
    return stopped.value.code, out.getvalue()
