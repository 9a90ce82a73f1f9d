"""Writing files without losing any."""

import os
import stat
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, Any, Self

from platformdirs import user_cache_path

from siftrec.common.errors import SiftrecError

if TYPE_CHECKING:
    import pandas as pd

CACHE_VARIABLE = "SIFTREC_CACHE"
DRAFT = ".siftrec-"
"""How the folder of an unfinished file is named. A kill can leave one behind."""


@dataclass(frozen=True)
class Access:
    """The most that others may do with a file that holds a log's content."""

    mode: int = 0o777
    group: int | None = None
    """The group that the mode's group bits are for, if they give more than everyone has."""

    @classmethod
    def private(cls) -> Self:
        return cls(0o700)

    @classmethod
    def of(cls, path: Path) -> Self:
        status = path.stat()
        if status.st_mode & stat.S_IROTH:
            return cls()
        return cls(0o770, status.st_gid) if status.st_mode & stat.S_IRGRP else cls.private()

    @classmethod
    def shared(cls, accesses: Iterable["Access"]) -> "Access":
        limited = {access for access in accesses if access != cls()}
        return cls.private() if len(limited) > 1 else limited.pop() if limited else cls()


@contextmanager
def replacing(path: Path, access: Access | None = None) -> Iterator[Path]:
    """A path to write to. It becomes `path` in one step, and only if the block succeeds.

    A symbolic link is followed, and an older file's permissions are kept. A new file is as open as
    usual, within `access`.
    """
    target, access = path.resolve(), access or Access()
    target.parent.mkdir(parents=True, exist_ok=True)
    with TemporaryDirectory(dir=target.parent, prefix=DRAFT) as folder:
        draft = Path(folder, path.name)
        draft.touch()
        owner, group, mode = -1, access.group, draft.stat().st_mode & access.mode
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
    folder = next(parent for parent in path.resolve().parents if parent.exists())
    if not (folder.is_dir() and os.access(folder, os.W_OK)):
        raise SiftrecError(f"Cannot write in {folder}: it is read-only, or not a folder.")


def for_spreadsheet(frame: "pd.DataFrame") -> "pd.DataFrame":
    """A copy with an apostrophe before any text, a heading too, that could start a formula."""

    def inert(cell: Any) -> Any:
        is_formula = isinstance(cell, str) and cell.lstrip().startswith(("=", "+", "-", "@"))
        return f"'{cell}" if is_formula else cell

    safe = frame.rename(columns=inert, index=inert)
    for place, kind in enumerate(safe.dtypes):
        if kind.kind in "OU":
            safe.isetitem(place, safe.iloc[:, place].map(inert))
    return safe


def cache_folder() -> Path:
    return Path(os.environ.get(CACHE_VARIABLE) or user_cache_path("siftrec")).expanduser()
