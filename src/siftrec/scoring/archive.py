"""The container of a saved model: named arrays in a safetensors file, a version and a checksum.

A safetensors file holds only numbers and text, so opening one runs no code. The library copies
every array that it reads, so its header is read here and the arrays are mapped where they lie.
"""

import json
import mmap
from hashlib import sha256
from pathlib import Path
from typing import Any

import numpy as np
from xxhash import xxh3_128

from siftrec.common.errors import SiftrecError
from siftrec.common.files import check_replaceable

FORMAT = 2
"""Raise it when older releases would misread a file. Every earlier format must still open."""
MARK = "siftrec_format"
KINDS = {"F": "float", "I": "int", "U": "uint"}

Arrays = dict[str, np.ndarray]


def write_archive(path: Path, arrays: Arrays) -> None:
    from safetensors import SafetensorError
    from safetensors.numpy import save_file

    arrays = {name: np.asarray(array, order="C") for name, array in arrays.items()}
    try:
        save_file(arrays | {"checksum": _checksum(arrays, FORMAT)}, path, {MARK: str(FORMAT)})
    except SafetensorError as error:
        raise SiftrecError(f"Cannot write {path.name}: {error}.") from None


def read_archive(path: Path) -> tuple[int, Arrays]:
    """The format's version, and the arrays. Processes that open one file share its memory."""
    if not path.is_file():
        raise SiftrecError(f"No such model file: {path}. `siftrec fit` writes one.")
    if not _is_marked(path):
        raise SiftrecError(
            f"{path} is not a siftrec model, or is damaged. `siftrec fit` writes one."
        )
    with path.open(
        "rb"
    ) as file:  # Copy-on-write, because Numba compiles again for read-only arrays.
        content = np.frombuffer(mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_COPY), np.uint8)
    try:
        start = 8 + int.from_bytes(content[:8].tobytes(), "little")
        header = unpack_json(content[8:start])
        if (version := int(header.pop("__metadata__")[MARK])) <= FORMAT:
            arrays = {name: _array(content[start:], **entry) for name, entry in header.items()}
            stored = arrays.pop("checksum")
    except (KeyError, TypeError, ValueError):
        raise damaged(path) from None
    if version > FORMAT:
        raise SiftrecError(
            f"{path} has format {version}, from a newer siftrec. This one opens up to format "
            f"{FORMAT}. Upgrade siftrec."
        )
    if version < 1 or stored.tobytes() != _checksum(arrays, version).tobytes():
        raise damaged(path)
    return version, arrays


def check_model_output(path: Path) -> None:
    check_replaceable(path, "a siftrec model", _is_marked)


def damaged(path: Path) -> SiftrecError:
    return SiftrecError(f"{path} is damaged or cut short. Copy it again, or fit the model again.")


def pack_json(value: Any) -> np.ndarray:
    """JSON as an array of bytes, so that the checksum covers it and its size has no limit."""
    return np.frombuffer(json.dumps(value).encode(), np.uint8)


def unpack_json(array: np.ndarray) -> Any:
    return json.loads(array.tobytes())


def _array(data: np.ndarray, dtype: str, shape: list[int], data_offsets: list[int]) -> np.ndarray:
    start, stop = data_offsets
    kind = "bool" if dtype == "BOOL" else KINDS[dtype[0]] + dtype[1:]
    if not 0 <= start <= stop <= len(data) or min(shape, default=0) < 0:
        raise ValueError
    return data[start:stop].view(kind).reshape(shape)


def _is_marked(path: Path) -> bool:
    with path.open("rb") as file:
        return f'{{"{MARK}":'.encode() in file.read(64)


def _checksum(arrays: Arrays, version: int) -> np.ndarray:
    digest = sha256() if version == 1 else xxh3_128()
    for name, array in sorted(arrays.items()):
        digest.update(f"{name} {array.dtype.name} {list(array.shape)}".encode())
        digest.update(array.reshape(-1).view(np.uint8).data)
    return np.frombuffer(digest.digest(), np.uint8)
