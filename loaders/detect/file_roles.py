"""What a file can be, by its name alone. READMEs and backups never get this far: `Listing` knows those."""

from __future__ import annotations

import re
from pathlib import Path
from typing import Literal

from loaders.io.access import plain_name
from loaders.io.listing import Listing

#: An `aid` serves a corpus, as a vocabulary does, and may be larger. `structured` is never lines of text.
FileRole = Literal["aid", "structured", "columns", "text"]

_ROLES: dict[FileRole, str] = {
    "aid": (
        r"(vocabs?|alphabet|tokenizer|token2[a-z]+|dict|freq|merges|special_tokens|added_tokens|dataset_(infos?|dict)|"
        r"kb|config)(?![a-z]).*|cache-[0-9a-f]+.*|(state|stats)\.json|.*[._-]config\.json|.*\.vocab\b.*|"
        r".*\.(model|codes|subwords|pkl|pt|bin|ckpt|safetensors|jinja)"
    ),
    "structured": r".*\.(jsonl?|ndjson|parquet|arrow|feather|xlsx|tfrecords?|ya?ml|trans\.txt)",
    "columns": r".*\.[ct]sv",
}
_PATTERNS = {role: re.compile(pattern, re.IGNORECASE) for role, pattern in _ROLES.items()}


def file_role(file: Path) -> FileRole:
    name = plain_name(file)
    return next((role for role, pattern in _PATTERNS.items() if pattern.fullmatch(name)), "text")


def without_aids(files: list[Path], listing: Listing) -> list[Path]:
    """A file that the user has opened or named is data, whatever it is called."""
    named = {listing.path, *(listing.root / pattern for pattern in listing.patterns or ())}
    return [file for file in files if file in named or file_role(file) != "aid"]
