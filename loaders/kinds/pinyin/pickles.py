"""Pickles of a few plain dicts, opened without running code or spending unbounded memory."""

from __future__ import annotations

import io
import pickle
import pickletools
from collections import Counter

_OPCODES = {opcode.code.encode("latin-1"): opcode for opcode in pickletools.opcodes}
_TUPLES = {"TUPLE", "TUPLE1", "TUPLE2", "TUPLE3", "EMPTY_TUPLE"}
_CONTAINERS = {"DICT", "EMPTY_DICT", "LIST", "EMPTY_LIST", *_TUPLES}
_NUMBERED = {"INT", "BININT", "BININT1", "BININT2", "LONG", "LONG1", "PUT", "BINPUT", "LONG_BINPUT"}
_ALLOWED = {
    *_CONTAINERS, *_NUMBERED, "PROTO", "FRAME", "MARK", "STOP", "MEMOIZE", "GET", "BINGET", "LONG_BINGET",
    "SETITEM", "SETITEMS", "APPEND", "APPENDS", "STRING", "BINSTRING", "SHORT_BINSTRING", "BINBYTES",
    "SHORT_BINBYTES", "UNICODE", "BINUNICODE", "SHORT_BINUNICODE",
}  # fmt: skip
# The unpickler sizes its memo by the largest index it is given, and hashes nested tuples without limit.
_MAX_NUMBER, _MAX_STEPS, _MAX_CONTAINERS = 1 << 21, 1 << 21, 16


def load_plain(data: bytes) -> object:
    """The value of a pickle that holds only text, small integers, dicts, lists and one tuple.

    Every instruction is read before any is run. Python 2 strings come back as bytes. Anything
    else is a ValueError that says why.
    """
    if data.startswith(b"(") and b"\r\n" in data[:16]:
        data = data.replace(b"\r\n", b"\n")  # Python 2 on Windows wrote protocol 0 as text.
    try:
        _inspect(io.BytesIO(data))
        return pickle.loads(data, encoding="bytes")
    except (pickle.UnpicklingError, EOFError, TypeError, LookupError, AttributeError, OverflowError) as error:
        raise ValueError(f"it is damaged ({error})") from error


def _inspect(stream: io.BytesIO) -> None:
    seen: Counter[str] = Counter()
    for _ in range(_MAX_STEPS):
        opcode = _OPCODES.get(stream.read(1))
        if opcode is None:
            raise ValueError("it is cut short, or is no pickle")
        if opcode.name not in _ALLOWED:
            raise ValueError(
                f"it holds more than plain data (the instruction {opcode.name}), so none of it was run"
            )
        if opcode.name == "STOP":
            break
        seen[opcode.name] += 1
        if opcode.name == "STRING":
            stream.readline()  # pickletools takes it for ASCII.
        elif opcode.arg is not None:
            value = opcode.arg.reader(stream)
            if opcode.name in _NUMBERED and abs(value) > _MAX_NUMBER:
                raise ValueError(f"it holds a number above {_MAX_NUMBER:,}")
    else:
        raise ValueError("it holds too many entries")
    if sum(seen[name] for name in _TUPLES) > 1 or sum(seen[name] for name in _CONTAINERS) > _MAX_CONTAINERS:
        raise ValueError("it is nested too deeply")
