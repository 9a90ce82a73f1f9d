"""Random streams named by their purpose, so that no draw depends on what was drawn before."""

from zlib import crc32

import numpy as np


def stream(*keys: int | str) -> np.random.Generator:
    """The generator for these keys, such as `stream(seed, "train", epoch, "negatives")`."""
    return np.random.default_rng([crc32(repr(key).encode()) for key in keys])
