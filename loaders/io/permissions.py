"""What is made of a user's files is open to nobody who may not read those."""

from __future__ import annotations

import os
import stat
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

PRIVATE_FOLDER = stat.S_IRWXU


@dataclass(frozen=True)
class Readers:
    """Who may read some files, beside their owner: everyone, or one group, or nobody."""

    everyone: bool = True
    group: int | None = None

    @classmethod
    def of(cls, sources: Iterable[Path]) -> Readers:
        """Those who may read every one of these files, and enter every one of these folders."""
        groups: set[int | None] = set()
        for status in (source.stat() for source in sources if source.exists()):
            others = stat.S_IXOTH if stat.S_ISDIR(status.st_mode) else stat.S_IROTH
            if not status.st_mode & others:
                groups.add(status.st_gid if status.st_mode & others << 3 else None)
        if not groups:
            return cls()
        return cls(everyone=False, group=groups.pop() if len(groups) == 1 else None)

    def restrict(self, path: Path) -> None:
        """Take from a file or folder the permissions of all others. Some file systems have none to take."""
        if self.everyone:
            return
        closed = (
            stat.S_IRWXO
            if self.group is not None and _give_to(path, self.group)
            else stat.S_IRWXO | stat.S_IRWXG
        )
        with suppress(OSError):
            path.chmod(stat.S_IMODE(path.stat().st_mode) & ~closed)


EVERYONE = Readers()


def copy_permissions(source: Path, copy: Path) -> None:
    with suppress(OSError):
        copy.chmod(source.stat().st_mode & 0o777)
    Readers.of([source]).restrict(copy)


def _give_to(path: Path, group: int) -> bool:
    with suppress(OSError, AttributeError):  # Windows has no groups.
        os.chown(path, -1, group)
    return path.stat().st_gid == group
