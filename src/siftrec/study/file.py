"""Read a study's options from a TOML file."""

import tomllib
from glob import glob
from pathlib import Path
from typing import Any

from siftrec.common.errors import SiftrecError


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
