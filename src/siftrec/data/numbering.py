"""Number the ids. Only an id's text decides its number, not its type or where it first appears."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from hashlib import blake2b
from typing import Any, NamedTuple, Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from siftrec.data.interactions import Indices, Interactions
from siftrec.data.sorting import argsort, inverse
from siftrec.data.tables.table import as_text


class EncodedIds(NamedTuple):
    """A column as its distinct values, and each row's index among them."""

    values: pa.ChunkedArray
    codes: np.ndarray


@dataclass(frozen=True, eq=False)
class Ids:
    """The distinct ids of one kind, in the order of their text."""

    values: np.ndarray
    hashes: NDArray[np.uint64]

    @classmethod
    def of(cls, columns: Sequence[EncodedIds]) -> tuple[Self, list[np.ndarray]]:
        """Collect the ids of all these columns, and return each column as indices among them."""
        are_integers = all(column.values.type == pa.int64() for column in columns)
        typed = [pc.fill_null(c.values, 0) if are_integers else as_text(c.values) for c in columns]
        cells = pa.chunked_array([chunk for values in typed for chunk in values.chunks])
        encoded = cells.dictionary_encode().combine_chunks()
        order = pc.sort_indices(as_text(encoded.dictionary)).to_numpy()
        values = encoded.dictionary.to_numpy(zero_copy_only=False)[order]
        digests = (blake2b(str(v).encode(), digest_size=8).digest() for v in values.tolist())
        numbers = inverse(order).astype(np.int32)[encoded.indices.to_numpy()]
        by_column = np.split(numbers, np.cumsum([len(values) for values in typed])[:-1])
        codes = [own[column.codes] for own, column in zip(by_column, columns, strict=True)]
        return cls(values, np.frombuffer(b"".join(digests), "<u8")), codes


def renumber(
    parts: list[Interactions],
    revisits: list[Interactions],
    users: Ids,
    items: Ids,
    *others: list[Interactions],
) -> tuple[np.ndarray, np.ndarray]:
    """Renumber the rows in place, as `Split` describes, and return the user and item ids."""
    earlier, later = [*parts[:2], *revisits[:1]], [parts[2], *revisits[1:]]
    by_hash = np.argsort(items.hashes, kind="stable")
    user_order = _known_first(
        np.arange(len(users.values)),
        *(sum(r.user_counts for r in some) for some in (earlier, later)),
    )
    item_order = _known_first(
        by_hash, *(sum(map(_events_of_items, some)) for some in (earlier, later))
    )
    del earlier, later
    user_numbers = inverse(user_order, len(users.values))
    item_numbers = inverse(item_order, len(items.values))
    for group in (parts, revisits, *others):
        for n, rows in enumerate(group):  # In place, so that no part is held twice for long.
            visits = rows.anonymous and rows.anonymous._replace(
                items=item_numbers[rows.anonymous.items]
            )
            rows = replace(
                rows,
                users=user_numbers[rows.users],
                items=item_numbers[rows.items],
                anonymous=visits,
                undone=None if rows.undone is None else rows.undone[item_order],
            )
            group[n] = rows = rows.resized(len(user_order), len(item_order))
            group[n] = rows.take(argsort(rows.users * rows.n_items + rows.items))
    return users.values[user_order], items.values[item_order]


def _events_of_items(rows: Interactions) -> np.ndarray:
    return replace(rows, weights=None).popularity


def _known_first(order: Indices, earlier: Any, later: Any) -> Indices:
    is_known = earlier[order] > 0
    return np.concatenate([order[is_known], order[(later[order] > 0) & ~is_known]])
