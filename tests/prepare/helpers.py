import os
from pathlib import Path

import numpy as np
import pytest
import soundfile

import loaders
from loaders.cli import main


def contents(folder):
    """The bytes of every file that a reader can see below `folder`, by relative name."""
    paths = (Path(parent, name) for parent, _, names in os.walk(folder) for name in names)
    found = {path.relative_to(folder).as_posix(): path for path in paths if path.is_file()}
    return {name: path.read_bytes() for name, path in found.items() if "/." not in f"/{name}"}


def write_lines(path, lines):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes("".join(f"{line}\n" for line in lines).encode())
    return path


def lines_of(path):
    return path.read_bytes().decode().split("\n")[:-1]


def errors_in(path):
    """What `batchlens check` would call an error."""
    findings = loaders.check(loaders.load(path, on_error="skip")).findings
    return [str(finding) for finding in findings if finding.severity == "error"]


def run_command(*arguments):
    """The exit status of `batchlens`."""
    with pytest.raises(SystemExit) as stop:
        main(list(map(str, arguments)))
    return stop.value.code


def write_audio(path, seconds=0.5, rate=16_000, channels=1, **options):
    """Tones from 200 Hz to 7 kHz: the same sound at any rate."""
    time = np.arange(round(seconds * rate)) / rate
    samples = sum(np.sin(2 * np.pi * pitch * time + pitch) for pitch in range(200, 7000, 136)) / 60
    path.parent.mkdir(parents=True, exist_ok=True)
    soundfile.write(path, np.tile(samples[:, None], channels), rate, **options)
    return path


def write_chapter(folder, seconds):
    """A chapter with an utterance of each duration."""
    for at, duration in enumerate(seconds):
        write_audio(folder / f"1-2-{at:04}.flac", duration)
    return write_lines(
        folder / "1-2.trans.txt", [f"1-2-{at:04} A CAT'S {'Z' * at}Y" for at in range(len(seconds))]
    )
