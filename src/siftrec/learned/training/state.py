"""A run's state as bytes: JSON and arrays in a zip file, which has checksums and runs no code."""

import json
from functools import cache
from io import BytesIO
from typing import Any
from zipfile import BadZipFile

import numpy as np

State = dict[str, Any]
"""A nested structure of JSON values and tensors."""


def pack_state(state: State) -> bytes:
    """Serialise the state. A tensor that appears several times is stored once."""
    arrays: dict[str, Any] = {}

    def set_aside(tensor: Any) -> dict[str, str]:
        arrays[str(id(tensor))] = tensor.numpy(force=True)
        return {"$tensor": str(id(tensor))}

    outline, file = json.dumps(state, default=set_aside), BytesIO()
    np.savez(file, outline=outline.encode(), **arrays)
    return file.getvalue()


def unpack_state(content: bytes | None) -> State | None:
    """Read a packed state. Return None if it is missing or damaged, as the work can be redone."""
    if not content:
        return None
    import torch  # A study of closed-form models has no states, and may have no PyTorch.

    try:
        with np.load(BytesIO(content), allow_pickle=False) as arrays:
            tensor = cache(lambda name: torch.from_numpy(arrays[name]))
            return json.loads(
                arrays["outline"].item(),
                object_hook=lambda part: tensor(part["$tensor"]) if "$tensor" in part else part,
            )
    except (BadZipFile, EOFError, KeyError, OSError, RuntimeError, ValueError):
        return None
