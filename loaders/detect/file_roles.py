"""What a file can be, by its name. READMEs and backups never get this far: `Listing` knows those."""

from __future__ import annotations

import re
from functools import lru_cache
from pathlib import Path
from typing import Literal

from loaders.detect.cells import cell_shape, word_count
from loaders.detect.samples import first_lines
from loaders.io.access import plain_name
from loaders.io.listing import Listing

#: An `aid` serves a corpus, as a vocabulary does, and may be larger. `structured` is never lines of text.
FileRole = Literal["aid", "structured", "columns", "text"]

#: Only tools give these names.
_OF_TOOL = re.compile(r"cache-[0-9a-f]{8,}.*|.*\.jinja|tokenizer\.json", re.IGNORECASE)
_AID = re.compile(
    r"(vocabs?|alphabet|tokenizer|token2[a-z]+|dict|freq|merges|special_tokens|added_tokens|dataset_(infos?|dict)|"
    r"kb|config)(?![a-z]).*|cache-[0-9a-f]+.*|(state|stats)\.json|.*[._-]config\.json|.*\.vocab\b.*|"
    r"(classes|labels|(class|label)_?(names|map|list)|label2id|id2label)\.json|"
    r".*\.stats|(.*[-_.])?(stats|statistics|stop[-_]?(words?|list))(\.[a-z]+)?|stop[-_]?words.*|"
    r"sbom\..*|(package(-lock)?|datapackage|codemeta|croissant)\.json|.*\.(model|codes|subwords|pkl|pt|bin|ckpt|safetensors)",
    re.IGNORECASE,
)
_STRUCTURED = re.compile(r".*\.(jsonl?|ndjson|parquet|arrow|feather|xlsx|tfrecords?|ya?ml|trans\.txt)", re.I)
#: The suffix .pl may as well mean Polish.
_PERL = re.compile(r"^(#!|use (strict|warnings);)", re.MULTILINE)
_SENTENCE_WORDS = 5


def file_role(file: Path) -> FileRole:
    """A name makes a file an aid only if it holds no examples: train.pt may be Portuguese."""
    name, role, may_be_aid = _role_by_name(file.name)
    if may_be_aid and not _holds_examples(file, name):
        return "aid"
    if name.endswith(".pl") and _PERL.search("\n".join(first_lines(file)[:20])):
        return "aid"
    return role


def is_text_ending(suffix: str) -> bool:
    """It opens no file."""
    return _role_by_name(f"x{suffix}")[1:] == ("text", False)


@lru_cache(maxsize=1 << 16)  # Every kind asks about the same files.
def _role_by_name(file_name: str) -> tuple[str, FileRole, bool]:
    """The plain name in lower case, its role, and whether the content could still make it an aid."""
    name = plain_name(file_name).lower()
    if _OF_TOOL.fullmatch(name):
        return name, "aid", False
    role: FileRole = "columns" if name.endswith((".csv", ".tsv")) else "text"
    return name, "structured" if _STRUCTURED.fullmatch(name) else role, bool(_AID.fullmatch(name))


def without_aids(files: list[Path], listing: Listing) -> list[Path]:
    """A file that the user has opened or named is data, whatever it is called."""
    named = {listing.path, *(listing.root / pattern for pattern in listing.patterns or ())}
    return [file for file in files if file in named or file_role(file) != "aid"]


def _holds_examples(file: Path, name: str) -> bool:
    """Whether it has rows of JSON, several columns of words, or sentences."""
    if name.endswith((".parquet", ".xlsx")):
        return True
    lines = [line.strip() for line in first_lines(file)[:200] if line.strip()]
    start = "".join(lines[:3])
    if not lines or any("\0" in line for line in lines) or start.startswith("\ufffd"):
        return False
    if name.endswith(".pt"):
        return True
    if start.startswith("{") or name.endswith(".json"):
        are_lines = len(lines) > 1 and all(line[0] + line[-1] == "{}" for line in lines[:2])
        return are_lines or re.match(r"\[\s*\{", start) is not None
    marks = ",\t" if name.endswith(".csv") else "\t|"
    rows = [[cell for cell in re.split(f"[{marks}]", line) if cell_shape(cell) == "text"] for line in lines]
    if name.endswith((".csv", ".tsv")) and 2 * sum(len(row) > 1 for row in rows) > len(rows):
        return True
    return 2 * sum(max(map(word_count, row), default=0) >= _SENTENCE_WORDS for row in rows) > len(rows)
