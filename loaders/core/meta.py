"""The columns that are no field. One that still holds a text which the review has replaced is refused."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from typing import Protocol

import numpy as np
import pyarrow as pa

from loaders.core.finding import DataError, Finding
from loaders.core.origin import Origin


class OtherColumns(Protocol):
    @property
    def names(self) -> Sequence[str]: ...

    def read(self, name: str, origin: Origin) -> pa.Array: ...


class Meta(Mapping[str, pa.Array]):
    def __init__(
        self,
        origin: Origin,
        attributes: Mapping[str, pa.Array],
        others: OtherColumns | None,
        leftovers: Sequence[Finding] = (),
    ) -> None:
        self._origin, self._attributes, self._others, self._leftovers = origin, attributes, others, leftovers
        self._names = list(dict.fromkeys([*attributes, *(others.names if others else ())]))

    def __getitem__(self, name: str) -> pa.Array:
        if name not in self._names:
            raise KeyError(f"There is no meta {name!r}. There is: {', '.join(self._names) or 'none'}.")
        refuse_rows(self._origin, [error for error in self._leftovers if _is_about(error, name)])
        if name in self._attributes or self._others is None:
            return self._attributes[name]
        return self._others.read(name, self._origin)

    def __contains__(self, name: object) -> bool:
        return name in self._names

    def __iter__(self) -> Iterator[str]:
        return iter(self._names)

    def __len__(self) -> int:
        return len(self._names)

    def __repr__(self) -> str:
        return f"Meta({', '.join(self._names)})"


def refuse_rows(rows: Origin, errors: Sequence[Finding]) -> None:
    """Raise the first of the errors that is on one of these rows."""
    if not errors:
        return
    suspects = rows.take(np.flatnonzero(np.isin(rows.lines, [error.line or 0 for error in errors])))
    files = (rows.files[at] for at in suspects.file_ids.tolist())
    places = set(zip(files, suspects.lines.tolist(), strict=True))
    for error in errors:
        if (error.file, error.line) in places:
            raise DataError(error.message, error.file, error.line, error.code)


def _is_about(finding: Finding, column: str) -> bool:
    """Also if one column is nested in the other."""
    return any(
        f"{own}.".startswith(f"{column}.") or column.startswith(f"{own}.") for own in finding.columns or ()
    )
