"""Giving ids their numbers. Only an id's text counts: not its type, nor where it first appears."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from hashlib import blake2b
from typing import Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from siftrec.data.interactions import Indices, Interactions
from siftrec.data.sorting import by_pair, inverse


@dataclass(frozen=True, eq=False)
class Ids:
    """The distinct ids of one kind, in the order of their text."""

    values: np.ndarray
    hashes: NDArray[np.uint64]

    @classmethod
    def of(cls, columns: Sequence[pa.ChunkedArray]) -> tuple[Self, list[Indices]]:
        """The ids in all these columns, and each column as places among them."""
        kind = pa.int64() if all(c.type == pa.int64() for c in columns) else pa.large_string()
        cells = pa.chunked_array(
            [chunk for column in columns for chunk in column.cast(kind).chunks]
        )
        encoded = cells.dictionary_encode().combine_chunks()
        order = pc.sort_indices(encoded.dictionary.cast(pa.large_string())).to_numpy()
        values = encoded.dictionary.to_numpy(zero_copy_only=False)[order]
        digests = (blake2b(str(v).encode(), digest_size=8).digest() for v in values.tolist())
        places = inverse(order)[encoded.indices.to_numpy()]
        ends = np.cumsum([len(column) for column in columns])
        return cls(values, np.frombuffer(b"".join(digests), "<u8")), np.split(places, ends[:-1])


def renumbered(
    parts: Sequence[Interactions], users: Ids, items: Ids
) -> tuple[list[Interactions], np.ndarray, np.ndarray]:
    """Train, validation and test under the numbers that `Split` describes, and the ids of those."""
    user_order = _known_first(np.arange(len(users.values)), [part.user_counts for part in parts])
    by_hash = np.argsort(items.hashes, kind="stable")
    item_order = _known_first(by_hash, [part.item_counts for part in parts])
    user_numbers = inverse(user_order, len(users.values))
    item_numbers = inverse(item_order, len(items.values))
    numbered = [
        replace(part, users=user_numbers[part.users], items=item_numbers[part.items])
        for part in parts
    ]
    numbered = [by_pair(part.resized(len(user_order), len(item_order))) for part in numbered]
    return numbered, users.values[user_order], items.values[item_order]


def _known_first(order: Indices, counts: list[Indices]) -> Indices:
    train, valid, test = (count[order] > 0 for count in counts)
    return np.concatenate([order[train | valid], order[test & ~(train | valid)]])
