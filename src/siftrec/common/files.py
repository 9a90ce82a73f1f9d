"""Writing files without losing any."""

import os
import stat
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, Any, Self

from siftrec.common.errors import SiftrecError

if TYPE_CHECKING:
    import pandas as pd

CACHE_VARIABLE = "SIFTREC_CACHE"
DRAFT = ".siftrec-"
"""How the folder of an unfinished file is named. A kill can leave one behind."""


@dataclass(frozen=True)
class Access:
    """Who can read a log, and so may read a new file that holds its content."""

    limits: frozenset[tuple[Path | None, int | None]] = frozenset()
    """Each file or folder on the way to the log that is closed to others, with the group that it
    is open to, if any."""

    @classmethod
    def private(cls) -> Self:
        return cls(frozenset({(None, None)}))

    @classmethod
    def of(cls, path: Path) -> Self:
        limits = set()
        for step in (path.resolve(), *path.resolve().parents):
            status = step.stat()
            bit = stat.S_IXOTH if stat.S_ISDIR(status.st_mode) else stat.S_IROTH
            if not status.st_mode & bit:
                limits.add((step, status.st_gid if status.st_mode & bit << 3 else None))
        return cls(frozenset(limits))

    @classmethod
    def shared(cls, accesses: Iterable["Access"]) -> Self:
        return cls(frozenset(limit for access in accesses for limit in access.limits))

    def at(self, target: Path) -> tuple[int, int | None]:
        """The most open mode for a file there, and its group. Folders above it guard it already."""
        groups = {group for step, group in self.limits if step not in target.parents}
        if len(groups) == 1 and None not in groups:
            return 0o770, groups.pop()
        return 0o700 if groups else 0o777, None


@contextmanager
def replacing(path: Path, access: Access | None = None) -> Iterator[Path]:
    """A path to write to. It becomes `path` in one step, and only if the block succeeds.

    A symbolic link is followed, and an older file's permissions are kept. A new file is as open as
    usual, within `access`.
    """
    target = Path(os.path.realpath(path))
    most, group = (access or Access()).at(target)
    target.parent.mkdir(parents=True, exist_ok=True)
    with TemporaryDirectory(dir=target.parent, prefix=DRAFT) as folder:
        draft = Path(folder, path.name)
        draft.touch()
        owner, mode = -1, draft.stat().st_mode & most
        yield draft
        with draft.open("rb+") as written:
            os.fsync(written.fileno())
        if target.exists():
            older = target.stat()
            owner, group, mode = older.st_uid, older.st_gid, stat.S_IMODE(older.st_mode)
        if group is not None:
            for ids in ((-1, group), (owner, -1)):
                with suppress(PermissionError):
                    os.chown(draft, *ids)
            if draft.stat().st_gid != group:  # Then its group gets what everyone does.
                mode = mode & ~0o070 | (mode & 0o007) << 3
        draft.chmod(mode)
        draft.replace(target)


def check_output(path: Path, *inputs: Path) -> None:
    """Refuse an output file that is a folder or one of the command's own inputs."""
    if path.is_dir():
        raise SiftrecError(f"{path} is a folder. Name a file to write.")
    if path.exists() and any(os.path.exists(source) and path.samefile(source) for source in inputs):  # noqa: PTH110
        raise SiftrecError(f"{path} is an input of this command. Write to another file.")
    _check_writable(path)


def check_replaceable(path: Path, kind: str, is_that_kind: Callable[[Path], bool]) -> None:
    """Refuse to replace any file but an empty one, or an earlier output of the same kind."""
    check_output(path)
    if path.exists() and not (path.is_file() and (not path.stat().st_size or is_that_kind(path))):
        raise SiftrecError(f"{path} exists and is not {kind}. Delete it, or write to another file.")


def check_new_folder(path: Path) -> None:
    if path.exists() and (not path.is_dir() or any(path.iterdir())):
        raise SiftrecError(f"{path} exists and is not an empty folder. Name a new one.")
    _check_writable(path / "file")


def _check_writable(path: Path) -> None:
    folder = next(parent for parent in Path(os.path.realpath(path)).parents if parent.exists())
    if not (folder.is_dir() and os.access(folder, os.W_OK)):
        raise SiftrecError(f"Cannot write in {folder}: it is read-only, or not a folder.")


def for_spreadsheet(frame: "pd.DataFrame") -> "pd.DataFrame":
    """Put an apostrophe before any text that a spreadsheet could run as a formula.

    Args:
        frame: Any data frame. Its headings and index are escaped too.
    Returns:
        An escaped copy.
    Example:
        >>> import pandas as pd
        >>> list(siftrec.for_spreadsheet(pd.DataFrame({"item": ["=1+1", "i3"]}))["item"])
        ["'=1+1", 'i3']
    """

    def inert(cell: Any) -> Any:
        is_formula = isinstance(cell, str) and cell.lstrip().startswith(("=", "+", "-", "@"))
        return f"'{cell}" if is_formula else cell

    safe = frame.rename(columns=inert, index=inert)
    for place, kind in enumerate(safe.dtypes):
        if kind.kind in "OU":
            safe.isetitem(place, safe.iloc[:, place].map(inert))
    return safe


def cache_folder() -> Path:
    from platformdirs import user_cache_path

    return Path(os.environ.get(CACHE_VARIABLE) or user_cache_path("siftrec")).expanduser()
