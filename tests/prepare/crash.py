"""Replaces one output set by another again and again, stopping each time one file operation later.

Run as a script, since it forks. It prints what a reader saw after each stop, and after the next run.
"""

import errno
import itertools
import json
import os
import signal
import sys
from pathlib import Path

from loaders.io import switch
from loaders.io.output import open_output
from tests.prepare.helpers import contents

OLD = {"part-0": "old 0", "part-1": "old 1", "dev/part-0": "old dev"}
NEW = {"part-0": "new 0", "test/part-0": "new test"}
WRITES = {"os.mkdir", "os.rename", "os.link", "os.symlink"}
REMOVALS = {"os.remove", "os.rmdir"}


def write(folder, files):
    with open_output(folder, "demo", pattern=r"(\w+/)?part-\d") as output:
        for name, text in files.items():
            output.append(name, text.encode())


def stop_at(step, how):
    steps = itertools.count()

    def hook(event, arguments):
        writes = event in WRITES or (event == "open" and arguments[2] & os.O_CREAT)
        if how == "kill" and (writes or event in REMOVALS) and next(steps) == step:
            os.kill(os.getpid(), signal.SIGKILL)
        if how == "full" and writes and next(steps) == step:
            raise OSError(errno.ENOSPC, "No space left on device")

    sys.addaudithook(hook)
    return lambda: next(steps) <= step


def seen(folder):
    return {name: data.decode() for name, data in contents(folder).items()}


def main(root, way, how):
    os.fsync = lambda _: None  # a kill loses nothing that the kernel holds
    if way != "exchange":
        switch._may_swap = lambda *_: False
    if way == "moves":
        switch._has_links = lambda _: False
    results = []
    for step in itertools.count():
        folder = Path(root, str(step), "out")
        write(folder, OLD)
        (folder / "notes").write_text("mine")
        if (child := os.fork()) == 0:
            unharmed = stop_at(step, how)
            try:
                write(folder, NEW)
            finally:
                os._exit(0 if unharmed() else 1)
        finished = os.waitpid(child, 0)[1] == 0
        after_stop = seen(folder)
        dangling = any(
            not path.exists() for path in folder.glob("**/part-*") if ".batchlens" not in str(path)
        )
        write(folder, NEW)
        everything = sorted(path.relative_to(folder.parent).as_posix() for path in folder.parent.rglob("*"))
        results.append({"stop": after_stop, "dangling": dangling, "rerun": seen(folder), "all": everything})
        if finished:
            return results


if __name__ == "__main__":
    print(json.dumps(main(*sys.argv[1:])))
