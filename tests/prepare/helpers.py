import os
from pathlib import Path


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
