"""Whether lines look like running text. Almost anything can be read as lines, so that needs evidence too."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Sequence

from loaders.formats.roles import cell_role

_LINES = 200
_LETTER = re.compile(r"[^\W\d_]")
_CODE = re.compile(r"[{}\\=]|\w[/_]\w+[/_.]|\w\(|</\w\w")
#: What a line may begin or consist of, and how many of the lines must for it to count.
_SIGNS = (
    (r"[^\t]*\S\t+\S.*", 0.2, "many lines hold a TAB"),
    (r".* (\|{1,3}|\+\+\+\$\+\+\+|::|=>|->|<sep>|\[SEP\]) .*", 0.9, "every line has a separator"),
    (r"__label__\S+ .*", 0.9, "the lines begin with labels"),
    (r"</?[a-z]{2,}( [^>]*)?>(?<!<unk>)(?<!<eos>)(.*</[a-z]+>)?", 0.05, "some lines are markup"),
    (r"(- )?[\w.-]+ ?[:=]( .*|\S*)", 0.9, "the lines are keys and values"),
    (
        r"\[?[0-9]{2,4}[-/:.][0-9]{2}[-/:.][0-9]{2}.*|[0-9]+[.):]? +\D.*",
        0.9,
        "the lines begin with numbers or times",
    ),
    (r"\S+ [-+]?[0-9.]+", 0.9, "each line is a word and a number"),
    (r"[^,\s][^,]*(,[!-+\--~][^,]*)+", 0.9, "every line has commas without a space"),
)


def unlike_prose(sample: Sequence[str]) -> str | None:
    """Completes "This was read as running text, but ...", or is None."""
    lines = [line.strip()[:1000] for line in sample[:_LINES] if line.strip()]
    tokens = [token for line in lines[:50] for token in line.split()[:50]]
    if len(lines) < 2:
        return None
    for pattern, share, why in _SIGNS:
        if sum(re.fullmatch(pattern, line) is not None for line in lines) >= max(2, share * len(lines)):
            return why
    if 5 * sum(cell_role(line) == "path" for line in lines) >= 4 * len(lines):
        return "the lines are paths"
    keys = [key for key, _, rest in (line.partition(" ") for line in lines) if rest and _is_key(key)]
    if len(set(keys)) >= 0.9 * len(lines) and 2 * sum(map(_is_key, tokens)) <= len(tokens):
        return "the lines begin with ids"
    words = Counter(bool(_LETTER.search(token)) and not _CODE.search(token) for token in tokens)
    return "few of its tokens are words" if words[True] < 0.4 * len(tokens) else None


def _is_key(token: str) -> bool:
    return cell_role(token) == "path" or (cell_role(token) == "key" and (len(token) > 4 or "-" in token))
