"""A data set divided into training, validation and test rows."""

import json
from dataclasses import dataclass, replace
from functools import cached_property, reduce
from hashlib import sha256
from pathlib import Path
from typing import Literal

import numpy as np

from siftrec.common.errors import SiftrecError
from siftrec.common.files import Access
from siftrec.data.interactions import ROW_FIELDS, Interactions
from siftrec.data.merging import merged
from siftrec.data.rolling import Rolling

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
    """Pairs that test lists leave out, beside any that the user has had."""
    is_random: bool = False
    """Whether the validation rows were drawn at random, and so are no later than the training's."""
    repeats: bool = False
    """Whether a list may hold what the user has had."""
    rejected: Interactions | None = None
    """The negative rows of the training period."""
    aside: Interactions | None = None
    """The rows of the training and validation periods that are neither learned nor targets."""
    rolling: Rolling | None = None
    """The validation and test events by cut-off. The fields above treat each part as one period."""

    @cached_property
    def masked_in_valid(self) -> Interactions:
        return self._masked([self.train], self.rejected)

    @cached_property
    def masked_in_test(self) -> Interactions:
        return self._masked([self.train, self.valid], self.hidden)

    def _masked(self, had: list[Interactions], others: Interactions | None) -> Interactions:
        masks = [self.train.take(np.arange(0))] if self.repeats else had
        return _all_pairs(*masks, others)


@dataclass(frozen=True, eq=False)
class Split:
    """The three parts, and the ids that their numbers stand for.

    Ids found in train or validation are numbered first, so test rows cannot change those numbers.
    Within each group users are in the order of their text, and items in the order of a fixed hash
    of it, which makes "the lower number wins" a fair way to break tied scores.

    Train and validation never repeat a pair. Parts overlap only under `repeats` or in a ready-made
    split, whose test rows can also repeat; `under` says what becomes of those.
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
    revisits: tuple[Interactions, ...] = ()
    """The events of the validation and of the test period whose pair is in an earlier part."""
    repeats: bool = False
    """Whether lists may hold what the user has had, so that repeats are targets."""
    negative: str = ""
    """The condition that the negative events meet, if there are any."""
    drops_negatives: bool = False
    """If not, negative rows count as any others do."""
    access: Access = Access()
    """Who can read the log."""
    reading: str = ""
    """How the log was read, as JSON, so that later events can be read in the same way."""
    rolling: Rolling | None = None
    is_random: bool = False
    """Whether the validation rows were drawn at random."""

    def under(self, protocol: Protocol) -> Parts:
        """`strict` drops targets that cannot be hit; `published` counts them, as the paper does."""
        train, valid, test, *revisits = self._periods()
        valid, test = valid.without_reviews(), test.without_reviews()
        rejected = train.without_reviews().negatives() or None
        others = [*filter(None, (rejected, valid.negatives(), *revisits[:1]))]
        aside = hidden = merged(*others).without_reviews() if others else None
        if self.repeats and aside:
            hidden = merged(train.without_reviews(), valid).negatives()
        if protocol == "strict":
            size = _extent(*filter(None, (train, valid, aside)))
            train, valid, test = train.resized(*size), valid.resized(*size), test.distinct()
        rolling = (
            self.rolling if self.drops_negatives else self.rolling and self.rolling.as_positives()
        )
        parts = Parts(
            train.positives(),
            valid.positives(),
            test.positives(),
            serves_popular=protocol == "strict",
            hidden=_all_pairs(hidden, self.hidden) if hidden else self.hidden,
            is_random=self.is_random,
            repeats=self.repeats,
            rejected=rejected and rejected.resized(train.n_users, train.n_items),
            aside=aside and aside.resized(train.n_users, train.n_items),
            rolling=rolling and rolling.resized(train.n_users, train.n_items),
        )
        # Only a ready-made split, or one with repeats, can have a target that is masked.
        if protocol == "published" or not (self.repeats or self.strategy == "ready-made"):
            return parts
        return replace(
            parts,
            valid=parts.valid.take(~parts.valid.within(parts.masked_in_valid)),
            test=parts.test.take(~parts.test.within(parts.masked_in_test)),
        )

    def with_one_cutoff(self) -> "Split":
        """The same parts, with each scored as one period."""
        return replace(self, rolling=None, strategy="global-time") if self.rolling else self

    def everything(self, periods: bool = False) -> Interactions:
        """A row for every pair, from all its events. `periods` is as in `merged`."""
        return merged(*self._periods(), periods=periods)

    def _periods(self) -> list[Interactions]:
        rows = [self.train, self.valid, self.test, *self.revisits]
        return rows if self.drops_negatives else [some.as_positives() for some in rows]

    def check_testable(self) -> None:
        """Raise unless there is something to learn, to choose by and to test on."""
        parts = self.under("strict")
        for name, rows, usable in (
            ("training", self.train, parts.train),
            ("validation", self.valid, parts.valid),
            ("test", self.test, parts.test),
        ):
            if not len(rows):
                raise SiftrecError(
                    f"The {name} part of {self.name} is empty: rows are held out only from a user "
                    "with three or more different items, or after a date of --split-at."
                )
            if not len(usable):
                raise SiftrecError(
                    f"The {name} part of {self.name} is empty once negative rows, and pairs that "
                    "are also in an earlier part, are dropped. Give each part its own rows."
                )

    @cached_property
    def fingerprint(self) -> str:
        """A hash of every row, which changes whenever a result could."""
        digest = sha256(b"repeats" if self.repeats else b"")
        by_cutoff = self.rolling.events if self.rolling else ()
        for part in filter(None, (*self._periods(), self.hidden, *by_cutoff)):
            columns = {name: getattr(part, name) for name in (*ROW_FIELDS, "undone")}
            columns |= {"type names": np.array(part.type_names)} if part.type_names else {}
            columns |= {f"anonymous {n}": c for n, c in enumerate(part.anonymous or ())}
            for name, column in columns.items():
                if column is not None:
                    digest.update(f"{name} {len(column)}".encode())
                    digest.update(_bytes(column))
        return digest.hexdigest()


def _extent(*parts: Interactions) -> tuple[int, int]:
    """How many users and items a table needs to hold all of theirs."""
    items = [rows.items for rows in parts] + [r.anonymous.items for r in parts if r.anonymous]
    users = max(int(rows.users.max()) for rows in parts)
    return users + 1, max(int(some.max(initial=0)) for some in items) + 1


def _all_pairs(first: Interactions, *others: Interactions | None) -> Interactions:
    return reduce(
        Interactions.union, (rows.only_pairs() for rows in others if rows), first.only_pairs()
    )


def _bytes(column: np.ndarray) -> bytes | memoryview:
    if column.dtype == object:
        return json.dumps(column.tolist()).encode()
    return np.ascontiguousarray(column).data
