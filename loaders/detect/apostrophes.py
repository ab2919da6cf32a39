"""Whether a table quotes its cells with apostrophes. In most files they are text, so that needs proof."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Sequence
from itertools import islice

from loaders.formats.dialect import IN_QUOTES, Quote, ends_in_quotes, spelled_cells, whole_rows

_NUMBER = re.compile(r"[-+.\d]*")
#: So many cells are not all quotations by chance.
_SEVERAL = 10
#: One row in so many may be broken.
_SOUND_ROWS = 20
_JUDGED_ROWS = 200


def shown_quote(lines: Sequence[str], delimiter: str) -> Quote | None:
    """None where the lines would read the same with either.

    A writer that quotes with apostrophes leaves none in a bare cell, and has no use for double quotes.
    """
    text = "\n" + "\n".join(lines)
    if len(delimiter) > 1 or delimiter in " '" or delimiter not in text:
        return '"'
    if not any(f"{before}'" in text for before in ("\n", delimiter, f"{delimiter} ")):
        return '"' if "'" in text or '\n"' in text or f'{delimiter}"' in text else None
    # Weka writes \' for an apostrophe. Such a row is rejected, and says nothing against the quotes.
    rows = _sampled_rows([line.replace("\\'", "") for line in lines if line.strip()], delimiter)

    def cells_of(row: str) -> list[str]:
        return [cell.strip(" ") for cell in spelled_cells(row, delimiter, True, "'") or ()]

    cells = list(map(cells_of, rows[:_JUDGED_ROWS]))
    width = Counter(map(len, cells)).most_common(1)[0][0] if cells else 0
    proofs = faults = 0
    for row in islice((row for row in rows if "'" in row or '"' in row), _JUDGED_ROWS):
        own = cells_of(row)
        bare = [cell for cell in own if not _is_quoted(cell)]
        if not own or any("'" in cell for cell in bare):
            faults += 1
        elif len(own) != width:
            faults += any(cell.startswith('"') for cell in bare) or len(bare) < len(own)
        else:
            proofs += any(_needs_quotes(cell, delimiter, row) for cell in own if _is_quoted(cell))
    if width < 2 or faults * _SOUND_ROWS > proofs:
        return '"'
    return "'" if proofs or (delimiter in ",;" and _quotes_all_text(cells[1:])) else None


def _sampled_rows(lines: Sequence[str], delimiter: str) -> list[str]:
    """Without a last row that is still inside its quotes."""
    rows = list(whole_rows(lines, delimiter, True, "'"))
    for at in range(1, len(rows)):
        if ends_in_quotes(rows[at], delimiter, "'") and ends_in_quotes("\n".join(rows[at:]), delimiter, "'"):
            return rows[:at]
    return rows


def _is_quoted(cell: str) -> bool:
    return re.fullmatch(IN_QUOTES["'"], cell) is not None


def _needs_quotes(cell: str, delimiter: str, row: str) -> bool:
    """Lines that each have the delimiter may be rows between two apostrophes, and '''x''' is wiki markup."""
    if "\n" in cell:
        return not all(delimiter in line for line in row.split("\n"))
    return delimiter in cell or "''" in cell.strip("'")


def _quotes_all_text(rows: Sequence[Sequence[str]]) -> bool:
    texts = [cell for row in rows for cell in row if not _NUMBER.fullmatch(cell)]
    return len(texts) >= _SEVERAL and all(map(_is_quoted, texts))
