"""One split in two containers, as train.conll beside train.json."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from pathlib import Path

from loaders.core import DataError
from loaders.detect.columns import as_cell
from loaders.detect.containers import open_table
from loaders.detect.splits import named_split
from loaders.formats.options import ColumnOptions
from loaders.formats.rows import Table
from loaders.io.access import plain_name
from loaders.io.shards import MANY

#: Both files are read to count their rows, at every open. For larger ones, a question costs less.
_COUNTED_BYTES = 1 << 23
#: The earlier ones keep more of their values' types.
_PREFERRED = (".parquet", ".arrow", ".feather", ".jsonl", ".ndjson", ".json", ".csv", ".tsv")


def bare_path(file: Path) -> Path:
    """Without the endings of its container and its compression."""
    return file.with_name(Path(plain_name(file)).stem if _container(file) else plain_name(file))


def spare_twins(files: Sequence[Path], encoding: str | None) -> list[Path]:
    """If all files in other containers repeat those in the commonest one, those others."""
    counts = Counter(map(_container, files))
    if len(counts) < 2 or len(files) >= 2 * MANY:
        return []
    kept = max(sorted(counts, key=_preference), key=counts.__getitem__)
    originals = {bare_path(file): file for file in files if _container(file) == kept}
    others = [file for file in files if _container(file) != kept]
    if not all(bare_path(file) in originals for file in others):
        return others if len(files) == 2 and is_renamed_twin(files[0], files[1], encoding) else []
    return others if all(are_twins(originals[bare_path(file)], file, encoding) for file in others) else []


def are_twins(one: Path, other: Path, encoding: str | None) -> bool:
    """Whether two tables have equally many rows, and the same cells in those that are sampled."""
    if _container(one) == _container(other) or max(f.stat().st_size for f in (one, other)) > _COUNTED_BYTES:
        return False
    try:
        first, second = (open_table(file, ColumnOptions(encoding=encoding)) for file in (one, other))
        if first is None or second is None:
            return False
        return _begin_alike(first, second) and _count_rows(first) == _count_rows(second)
    except DataError:
        return False


def is_renamed_twin(one: Path, other: Path, encoding: str | None) -> bool:
    """Under another name it may be another version, so every cell is compared. Two splits are no twins."""
    if named_split(one.name) != named_split(other.name) or not are_twins(one, other, encoding):
        return False
    try:
        return _all_cells(one, encoding) == _all_cells(other, encoding)
    except DataError:
        return False


def _all_cells(file: Path, encoding: str | None) -> list[list[str]]:
    if (table := open_table(file, ColumnOptions(encoding=encoding))) is None:
        return []
    columns = (
        [as_cell(value).strip() for _, part in table.column(name) for value in part.to_pylist()]
        for name in table.sample()
    )
    return sorted(filter(any, columns))


def _begin_alike(first: Table, second: Table) -> bool:
    """Columns may have other names, and another order."""
    ours, theirs = _cells(first), _cells(second)
    if not (ours and theirs):
        return False
    fewer, more = sorted(max(map(len, columns)) for columns in (ours, theirs))
    # A sample that ends early may end inside a row.
    if not (rows := fewer if fewer == more else fewer - 1):
        return False
    return sorted(column[:rows] for column in ours) == sorted(column[:rows] for column in theirs)


def _cells(table: Table) -> list[list[str]]:
    columns = ([as_cell(value).strip() for value in values] for values in table.sample().values())
    return list(filter(any, columns))


def _count_rows(table: Table) -> int:
    whole = table.whole()
    return sum(whole.values(chunk).ledger.used for chunk in whole.chunks())


def _container(file: Path) -> str:
    """Its ending, unless that names a split or numbers a shard, as in eng.testa and train.001."""
    ending = Path(plain_name(file)).suffix.lower()
    return ending if ending[1:].isalpha() and not named_split(ending) else ""


def _preference(container: str) -> tuple[int, str]:
    return _PREFERRED.index(container) if container in _PREFERRED else len(_PREFERRED), container
