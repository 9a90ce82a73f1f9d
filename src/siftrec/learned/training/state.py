"""A run's state as bytes: JSON and arrays in a zip file, which has checksums and runs no code."""

import json
from functools import cache
from io import BytesIO
from typing import Any
from zipfile import BadZipFile

import numpy as np
import torch
from torch import Tensor

State = dict[str, Any]
"""JSON values and tensors, nested."""


def packed(state: State) -> bytes:
    """A tensor that appears several times is stored once."""
    arrays: dict[str, Any] = {}

    def set_aside(tensor: Tensor) -> dict[str, str]:
        arrays[str(id(tensor))] = tensor.numpy(force=True)
        return {"$tensor": str(id(tensor))}

    outline, file = json.dumps(state, default=set_aside), BytesIO()
    np.savez(file, outline=outline.encode(), **arrays)
    return file.getvalue()


def unpacked(content: bytes | None) -> State | None:
    """None if it is missing or damaged, since the work can be done again."""
    try:
        with np.load(BytesIO(content or b""), allow_pickle=False) as arrays:
            tensor = cache(lambda name: torch.from_numpy(arrays[name]))
            return json.loads(
                arrays["outline"].item(),
                object_hook=lambda part: tensor(part["$tensor"]) if "$tensor" in part else part,
            )
    except (BadZipFile, EOFError, KeyError, OSError, RuntimeError, ValueError):
        return None
