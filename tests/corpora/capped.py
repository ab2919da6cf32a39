"""Run code in a process that has little memory and processor time, where a limit that fails harms nothing."""

import json
import subprocess
import sys

import pytest

needs_caps = pytest.mark.skipif(sys.platform != "linux", reason="The caps are those of Linux.")

_SCRIPT = """
import json, re, resource, sys
resource.setrlimit(resource.RLIMIT_DATA, (3 << 30, 3 << 30))
resource.setrlimit(resource.RLIMIT_CPU, (120, 120))
import loaders

from loaders.io.files import StoredFile
outcomes = {}
for name, code in json.load(sys.stdin).items():
    print(name, file=sys.stderr)
    try:
        exec(code)
        outcomes[name] = "done"
    except loaders.DataError as error:
        outcomes[name] = f"{error.code}: {error}"
print(json.dumps([outcomes, int(re.search(r"VmHWM:\\s*(\\d+)", open("/proc/self/status").read())[1]) >> 10]))
"""


def capped(programs):
    """How each of `{name: code}` ends, "done" or a DataError's code and text, and the peak memory in MiB."""
    command = [sys.executable, "-c", _SCRIPT]
    done = subprocess.run(command, input=json.dumps(programs), capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stderr[-2000:]
    return json.loads(done.stdout)
