"""Real ranks on loopback."""

import os
import socket
import subprocess
import sys
import tempfile
from contextlib import ExitStack
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]


def free_ports(count):
    with ExitStack() as stack:
        return [
            stack.enter_context(socket.create_server(("127.0.0.1", 0))).getsockname()[1] for _ in range(count)
        ]


def run_together(environments, *arguments):
    """Each process's output. None is left running, whatever happens."""
    with ExitStack() as stack:
        started = []
        for environment in environments:
            log = stack.enter_context(tempfile.TemporaryFile("w+"))
            process = subprocess.Popen(
                [sys.executable, *map(str, arguments)],
                env=os.environ | {"CUDA_VISIBLE_DEVICES": "", "OMP_NUM_THREADS": "1"} | environment,
                cwd=ROOT,
                stdout=log,
                stderr=log,
            )
            stack.callback(process.wait)
            stack.callback(process.kill)
            started.append((process, log))
        outputs = []
        for process, log in started:
            status = process.wait(240)
            log.seek(0)
            outputs.append(log.read())
            assert status == 0, outputs[-1]
        return outputs


def torch_ranks(count, *arguments):
    """What `torchrun` would start."""
    shared = {
        "MASTER_ADDR": "127.0.0.1",
        "MASTER_PORT": str(free_ports(1)[0]),
        "WORLD_SIZE": str(count),
        "LOCAL_WORLD_SIZE": str(count),
        "GLOO_SOCKET_IFNAME": "lo0" if sys.platform == "darwin" else "lo",
    }
    return run_together(
        [shared | {"RANK": str(at), "LOCAL_RANK": str(at)} for at in range(count)], *arguments
    )
