"""A Hugging Face dataset card, for a copy whose rows differ from those that the card counted.

`datasets` refuses files that do not have the card's number of rows. It also knows a folder by its name and
its card, so under the same card it would serve the source's rows from its cache.
"""

from __future__ import annotations

import re

CARD = "README.md"

_HEADER = re.compile(rb"(?:\xef\xbb\xbf)?\s*---[ \t]*\r?\n.*?^---[ \t]*\r?$", re.DOTALL | re.MULTILINE)
_INFO = re.compile(rb"^dataset_info:[ \t]*\r?\n(?:(?:[ #].*|- .*|\r?)\n)*", re.MULTILINE)

#: A key with its value, which goes on in the lines that are indented further or are items of its list.
_SIZE = re.compile(
    rb"^( +)(?:splits|download_size|dataset_size|download_checksums):.*\n(?:\1(?: |- ).*\n)*", re.MULTILINE
)


def without_sizes(card: bytes) -> bytes:
    """The card without the rows and bytes that its header gives under `dataset_info`."""
    if not (header := _HEADER.match(card)):
        return card
    return _INFO.sub(lambda info: _SIZE.sub(b"", info[0]), header[0]) + card[header.end() :]
