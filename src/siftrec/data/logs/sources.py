"""Find a log in files, globs, folders, standard input, a database or the catalogue."""

import glob
import os
import re
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, replace
from difflib import get_close_matches
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import IO, Any

from siftrec.common.errors import SiftrecError
from siftrec.common.files import Access
from siftrec.data import limits
from siftrec.data.catalogue import DATASETS, fetch
from siftrec.data.logs.database import DatabaseQuery, is_url
from siftrec.data.wording import listed

PART_WORDS = {
    "train": "train",
    "valid": r"valid|(?<![a-z])(val|dev)(?![a-z])",
    "test": "(?<!la)test",
}
# Hidden files, Office's locks, Spark's markers, notes, and models saved beside the log.
NOT_DATA = re.compile(r"[.~_].*|(readme|licen[cs]e).*|.*\.(md|crc|siftrec)|thumbs\.db", re.I)


@dataclass(frozen=True)
class File:
    path: Path
    name: str
    """The name that messages show."""


@dataclass(frozen=True)
class Source:
    name: str
    parts: dict[str, list[Any]]
    """The files, queries or frames of the `log`, or of each part of a ready-made split."""
    files: tuple[Path, ...] = ()
    access: Access = Access()
    is_published: bool = False


@contextmanager
def open_source(data: Any, query: str | None) -> Iterator[Source]:
    given = list(data) if isinstance(data, list | tuple) and data else [data]
    if not any(isinstance(one, str | os.PathLike) for one in given):
        given = given if all(hasattr(type(one), "columns") for one in given) else [data]
    if bool(query) != any(map(is_url, given)):
        raise SiftrecError(
            "A database needs both its URL as DATA and a --query, as in: postgresql://HOST/NAME "
            '--query "SELECT * FROM events".'
        )
    with ExitStack() as stack:
        sources = [_resolve(one, query, stack) for one in given]
        yield _join_sources(sources) if "log" in sources[0].parts or sources[1:] else sources[0]


def _join_sources(sources: list[Source]) -> Source:
    """A file that is named twice, or also through a link, is read once."""
    if split := next((source for source in sources if "log" not in source.parts), None):
        raise SiftrecError(f"{split.name} is a ready-made split. Give it alone.")
    logs: dict[Any, Any] = {}
    for log in (log for source in sources for log in source.parts["log"]):
        logs.setdefault(os.path.realpath(log.path) if isinstance(log, File) else id(log), log)
    files = tuple(file for source in sources for file in source.files)
    return replace(
        sources[0],
        name=_common_name(files) if files and sources[1:] else sources[0].name,
        parts={"log": [*logs.values()]},
        files=files,
        access=Access.shared(source.access for source in sources),
    )


def _resolve(data: Any, query: str | None, stack: ExitStack) -> Source:
    if not isinstance(data, str | os.PathLike):
        return Source("data", {"log": [data]})
    if is_url(data):
        database = DatabaseQuery(str(data), query or "")
        return Source(database.name, {"log": [database]}, access=Access.private())
    path = Path(data).expanduser()
    exists = data != "" and os.path.exists(path)  # noqa: PTH110 - `Path.exists` raises on a long name.
    if data == "-" or (exists and path.is_fifo()):
        if data == "-" and not sys.stdin:
            raise SiftrecError("Standard input is closed. Pipe a log into the command.")
        stream = sys.stdin.buffer if data == "-" else stack.enter_context(path.open("rb"))
        copy = _copy_stream(stream, Path(stack.enter_context(TemporaryDirectory()), "input"))
        name = "standard input" if data == "-" else str(path)
        return Source("input", {"log": [File(copy, name)]}, access=Access.private())
    if exists:
        return _source_from_paths([path], _common_name((path,)))
    if str(data) in DATASETS:
        return _source_from_paths([fetch(str(data))], str(data), is_published=True)
    if found := tuple(map(Path, sorted(glob.glob(str(path), recursive=True)))):  # noqa: PTH207 - `Path.glob` refuses an absolute pattern.
        fixed = next(n for n, part in enumerate(path.parts) if glob.escape(part) != part)
        data_files = [p for p in found if not any(map(NOT_DATA.fullmatch, p.parts[fixed:]))]
        return _source_from_paths(data_files, _common_name(found))
    nearest = get_close_matches(str(data), DATASETS, n=1, cutoff=0.7)
    hint = f"Did you mean {nearest[0]!r}?" if nearest else "`siftrec list` names the data sets."
    raise SiftrecError(f"No such file, folder or data set: {data}. {hint}")


def _copy_stream(stream: IO[bytes], path: Path) -> Path:
    """Copy a stream to a file, because detecting the format reads its start twice."""
    with path.open("wb") as file:
        while piece := stream.read(1 << 20):
            file.write(piece)
            limits.check_stream(file.tell())
    return path


def _source_from_paths(paths: list[Path], name: str, is_published: bool = False) -> Source:
    parts = _find_split_files(paths[0]) if len(paths) == 1 and paths[0].is_dir() else {}
    parts = parts or {"log": [file for path in paths for file in _walk_files(path)]}
    if not (files := tuple(file for part in parts.values() for file in part)):
        raise SiftrecError(f"{paths[0] if paths else name} holds no files.")
    named = {part: [File(path, str(path)) for path in own] for part, own in parts.items()}
    access = Access() if is_published else Access.shared(map(Access.of, filter(Path.exists, files)))
    return Source(name, named, files, access, is_published)


def _walk_files(path: Path) -> Iterator[Path]:
    if not path.is_dir():
        yield path
        return
    for entry in _list_folder(path):
        if not path.resolve().is_relative_to(os.path.realpath(entry)):  # A link may lead back up.
            yield from _walk_files(entry)


def _list_folder(folder: Path) -> list[Path]:
    try:
        return sorted(entry for entry in folder.iterdir() if not NOT_DATA.fullmatch(entry.name))
    except OSError as error:
        raise SiftrecError(f"Cannot read {folder}: {error.strerror}.") from None


def _find_split_files(folder: Path) -> dict[str, list[Path]]:
    """Return each part's files, if the folder is a ready-made split. Validation is optional."""
    entries = _list_folder(folder)
    parts = {
        part: [e for e in entries if e.is_file() and _part_of(e) == part]
        or [e for e in entries if _part_of(e) == part]
        for part in PART_WORDS
    }
    if not parts["train"] or (parts["train"][1:] and not parts["test"]):
        return {}
    if not parts["test"]:
        raise SiftrecError(
            f"{folder} is not a ready-made split: no file in it has 'test' in its name. To split a "
            f"log, name its files. The folder holds {listed(entry.name for entry in entries)}."
        )
    for part, found in parts.items():
        if len(found) > 1:
            raise SiftrecError(
                f"{folder} has several {part} files: {listed(path.name for path in found)}. "
                "Keep one file, or one folder, for each part."
            )
    return {part: [*_walk_files(found[0])] for part, found in parts.items() if found}


def _part_of(path: Path) -> str | None:
    """Return the last part that a file's name mentions, so `contest.train.csv` is for training."""
    name = path.name.lower()
    places = {m.start(): part for part, word in PART_WORDS.items() for m in re.finditer(word, name)}
    return places[max(places)] if places else None


def _common_name(paths: tuple[Path, ...]) -> str:
    path = Path(os.path.commonpath([path.absolute() for path in paths]))
    if path.is_dir():
        return path.resolve().name
    return Path(path.stem).stem if path.suffix.lower() in (".gz", ".zip") else path.stem
