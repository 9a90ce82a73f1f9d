"""What a study is asked to run: data sets with their options, which a TOML file may give."""

import tomllib
from dataclasses import dataclass, field
from glob import glob
from os import PathLike, fspath
from pathlib import Path
from typing import Any

from siftrec.common.errors import SiftrecError
from siftrec.common.text import without_passwords
from siftrec.data.options import DataOptions
from siftrec.data.split import Split
from siftrec.study.options import StudyOptions


@dataclass(frozen=True)
class Arm:
    """One data set of a study, with the options of what is run on it."""

    split: Split
    options: StudyOptions
    noise: float | None = None
    """The rate at which false pairs are injected first."""
    origin: dict[str, Any] = field(default_factory=dict)
    """Where the split came from, for the command that the report suggests."""


def origin_of(source: Any, reading: DataOptions) -> dict[str, Any]:
    """Return the data's name and reading options, in the form that the manifest stores."""

    def plain(value: Any) -> str | int | None:
        match value:
            case str() | PathLike():
                return without_passwords(fspath(value))
            case tuple() if value:
                return ",".join(moment.isoformat() for moment in value)
            case dict():
                return ",".join(f"{name}={weight:g}" for name, weight in value.items())
        return value if isinstance(value, int) else None

    given = {name: value for name, value in reading if name in reading.model_fields_set}
    origin = {name: plain(value) for name, value in given.items() if value is not None}
    return {"data": plain(source) if isinstance(source, str | PathLike) else None} | origin


def read_study_file(path: Path) -> tuple[list[str | Path], dict[str, Any]]:
    """Return the file's `data` and its options for `bench`. Paths are relative to the file."""
    try:
        values = tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except (OSError, ValueError) as error:
        raise SiftrecError(f"Cannot read the study file {path}: {error}.") from None
    data = values.pop("data", None)
    names = [data] if isinstance(data, str) else data
    if not (isinstance(names, list) and names and all(isinstance(name, str) for name in names)):
        raise SiftrecError(f'{path} must name its data, as in: data = "clicks.csv"')
    if isinstance(aspects := values.get("aspects"), str):
        values["aspects"] = _resolve(path, aspects)
    return [_resolve(path, name) for name in names], values


def _resolve(path: Path, name: str) -> str | Path:
    is_there = (beside := path.parent / name).exists() or glob(str(beside))  # noqa: PTH207
    return beside if is_there else name
