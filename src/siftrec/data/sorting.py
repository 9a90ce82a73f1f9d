"""Fast sorting for tens of millions of rows."""

import numpy as np
from numpy.typing import NDArray

from siftrec.data.interactions import Indices, Interactions, Mask


def argsort(keys: np.ndarray) -> Indices:
    """A stable argsort of 64-bit integers or floats that are not negative.

    NumPy sorts values many times faster than it sorts indices. So each pass sorts as many bits of
    the keys as fit in one number beside the row's place, from the lowest bits that vary upwards.
    """
    bits = keys.view(np.uint64)
    used = int(np.bitwise_or.reduce(bits))
    place_bits = len(keys).bit_length()
    order = None
    for shift in range(max((used & -used).bit_length() - 1, 0), used.bit_length(), 64 - place_bits):
        packed = (bits if order is None else bits[order]) >> shift
        packed <<= place_bits
        packed |= np.arange(len(keys), dtype=np.uint32)
        packed.sort()
        packed &= (1 << place_bits) - 1
        order = packed.view(np.int64) if order is None else order[packed.view(np.int64)]
    return np.arange(len(keys)) if order is None else order


def inverse(order: np.ndarray, size: int | None = None) -> Indices:
    """Invert a permutation: for each number below `size`, return its index in `order`."""
    places = np.zeros(size or len(order), np.int64)
    places[order] = np.arange(len(order))
    return places


def order_of_events(events: Interactions, wanted: Mask) -> NDArray[np.int32]:
    """Return the wanted events' indices by user, item and time. Undated events come last."""
    order = np.flatnonzero(wanted).astype(np.int32)
    if (times := events.times) is not None and not (times[1:] >= times[:-1]).all():
        order = order[
            argsort(np.nan_to_num(times[order] - np.nanmin(times), copy=False, nan=np.inf))
        ]
    pairs = events.users[order].astype(np.int64)
    pairs *= events.n_items
    pairs += events.items[order]
    return order[argsort(pairs)]
