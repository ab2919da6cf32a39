"""Bounds on input, far above real use. Each is checked before the memory is spent."""

from loaders.core import DataError

MIB = 1 << 20

MAX_LINE_BYTES = 16 * MIB
MAX_RECORD_BYTES = 256 * MIB
MAX_VOCAB_BYTES = 256 * MIB
MAX_REVIEW_BYTES = 256 * MIB
MAX_TEMPLATE_CHARACTERS = 250_000
MAX_NESTING = 64
#: A compressed file may grow to this many times its size, or to `MIN_INFLATED_BYTES` if that is more.
#: Text grows about fourfold, and a decompression bomb a thousandfold.
MAX_INFLATION = 100
MIN_INFLATED_BYTES = 256 * MIB


def max_inflated_bytes(stored: int) -> int:
    return max(MIN_INFLATED_BYTES, MAX_INFLATION * stored)


def size_text(size: int) -> str:
    return f"{size / MIB:,.0f} MiB" if size >= 10 * MIB else f"{size / MIB:,.1f} MiB"


def refuse_large(size: int, name: str, what: str, limit: int) -> None:
    """For a file that is read whole."""
    if size > limit:
        cause = f"{what} may be at most {size_text(limit)}. Is this the right file?"
        raise DataError(cause, name, code="too-large")
