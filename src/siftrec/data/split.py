"""A data set divided into training, validation and test rows."""

import json
from dataclasses import dataclass
from functools import cached_property
from hashlib import sha256
from pathlib import Path
from typing import Literal

import numpy as np

from siftrec.data.interactions import ROW_FIELDS, Interactions

Protocol = Literal["strict", "published"]


@dataclass(frozen=True, eq=False)
class Parts:
    """A split as one protocol uses it. Test may name users and items that have no table row.

    Only training rows have reviews, so that a held-out one can reach no model.
    """

    train: Interactions
    valid: Interactions
    test: Interactions
    """Noisy rows too. The targets are those that `test.clean` does not rule out."""
    serves_popular: bool
    """Whether a user with no training row is given the most popular items."""
    hidden: Interactions | None = None
    """As in `Split`."""
    is_random: bool = False
    """Whether the parts are known not to follow one another in time."""


@dataclass(frozen=True, eq=False)
class Split:
    """The three parts, and the ids that their numbers stand for.

    Ids found in train or validation are numbered first, so test rows cannot change those numbers.
    Within each group users are in the order of their text, and items in the order of a fixed hash
    of it, which makes "the lower number wins" a fair way to break tied scores.

    Train and validation never repeat a pair. Only a ready-made split can have parts that overlap,
    or test rows that repeat; `under` says what becomes of those.
    """

    name: str
    train: Interactions
    valid: Interactions
    test: Interactions
    user_ids: np.ndarray
    item_ids: np.ndarray
    strategy: str
    notes: tuple[str, ...] = ()
    """How the data was read: the columns used, and every row dropped or merged."""
    files: tuple[Path, ...] = ()
    hidden: Interactions | None = None
    """Pairs that are left out of test lists, as those of train and validation are."""
    has_outside_aspects: bool = False
    """Whether the rows' mentions were given with `--aspects`."""

    def under(self, protocol: Protocol) -> Parts:
        """`strict` drops targets that cannot be hit; `published` counts them, as the paper does."""
        valid, test = self.valid.without_reviews(), self.test.without_reviews()
        is_random = self.strategy == "random"
        if protocol == "published":
            return Parts(self.train, valid, test, False, self.hidden, is_random)
        known = self.train.union(valid)
        size = int(known.users.max()) + 1, int(known.items.max()) + 1
        valid = valid.take(~valid.within(self.train))
        test = test.take(~test.within(known)).distinct()
        return Parts(
            self.train.resized(*size),
            valid.resized(*size),
            test,
            serves_popular=True,
            hidden=self.hidden,
            is_random=is_random,
        )

    @cached_property
    def fingerprint(self) -> str:
        """A hash of every row, which changes whenever a result could."""
        digest = sha256()
        for part in filter(None, (self.train, self.valid, self.test, self.hidden)):
            for name in ROW_FIELDS:
                if (column := getattr(part, name)) is not None:
                    digest.update(f"{name} {len(column)}".encode())
                    digest.update(_bytes(column))
        return digest.hexdigest()


def _bytes(column: np.ndarray) -> bytes | memoryview:
    if column.dtype == object:
        return json.dumps(column.tolist()).encode()
    return np.ascontiguousarray(column).data
