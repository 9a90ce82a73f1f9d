"""The container of a saved model: named arrays in a safetensors file, a version and a checksum.

A safetensors file holds only numbers and text, so opening one runs no code.
"""

import json
from hashlib import sha256
from pathlib import Path
from typing import Any

import numpy as np
from safetensors import SafetensorError, safe_open
from safetensors.numpy import save_file

from siftrec.common import memory
from siftrec.common.errors import SiftrecError
from siftrec.common.files import Access, check_replaceable, replacing

FORMAT = 2
"""Raise it when older releases would misread a file. Every earlier format must still open."""
MARK = "siftrec_format"

Arrays = dict[str, np.ndarray]


def write_archive(path: Path, arrays: Arrays, access: Access | None = None) -> None:
    check_model_output(path)
    arrays = {name: np.asarray(array, order="C") for name, array in arrays.items()}
    with replacing(path, access) as draft:
        try:
            save_file(arrays | {"checksum": _checksum(arrays)}, draft, {MARK: str(FORMAT)})
        except SafetensorError as error:
            raise SiftrecError(f"Cannot write {path}: {error}.") from None


def read_archive(path: Path) -> Arrays:
    if not path.is_file():
        raise SiftrecError(f"No such model file: {path}. `siftrec fit` writes one.")
    if not _is_marked(path):
        raise SiftrecError(
            f"{path} is not a siftrec model, or is damaged. `siftrec fit` writes one."
        )
    memory.require(2 * path.stat().st_size, f"Opening {path}")
    try:
        with safe_open(path, "np") as file:
            version = int(file.metadata()[MARK])
            arrays = {name: file.get_tensor(name) for name in file.offset_keys()}
    except (SafetensorError, KeyError, TypeError, ValueError):
        raise damaged(path) from None
    if version > FORMAT:
        raise SiftrecError(
            f"{path} has format {version}, from a newer siftrec. This one opens up to format "
            f"{FORMAT}. Upgrade siftrec."
        )
    stored = arrays.pop("checksum", np.empty(0))
    if version < 1 or stored.tobytes() != _checksum(arrays).tobytes():
        raise damaged(path)
    return arrays


def check_model_output(path: Path) -> None:
    check_replaceable(path, "a siftrec model", _is_marked)


def damaged(path: Path) -> SiftrecError:
    return SiftrecError(f"{path} is damaged or cut short. Copy it again, or fit the model again.")


def packed(value: Any) -> np.ndarray:
    """JSON as an array of bytes, so that the checksum covers it, and its size has no limit."""
    return np.frombuffer(json.dumps(value).encode(), np.uint8)


def unpacked(array: np.ndarray) -> Any:
    return json.loads(array.tobytes())


def _is_marked(path: Path) -> bool:
    with path.open("rb") as file:
        return f'{{"{MARK}":'.encode() in file.read(64)


def _checksum(arrays: Arrays) -> np.ndarray:
    digest = sha256()
    for name, array in sorted(arrays.items()):
        digest.update(f"{name} {array.dtype.name} {list(array.shape)}".encode())
        digest.update(array.data)
    return np.frombuffer(digest.digest(), np.uint8)
