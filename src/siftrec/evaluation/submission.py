"""Judging another system's lists as our own models are judged."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd

from siftrec.common.console import note
from siftrec.common.errors import SiftrecError
from siftrec.data.interactions import Interactions
from siftrec.data.split import Parts, Protocol, Split
from siftrec.data.wording import counted, quoted
from siftrec.evaluation.holdout import Holdout
from siftrec.evaluation.metrics import mean_metrics
from siftrec.scoring.ids import IdMap


@dataclass(frozen=True, eq=False)
class Submission:
    """The lists of the test users, without the rows that a model of ours could not have given."""

    parts: Parts
    test: Holdout
    rows: pd.DataFrame
    """`user` and `item`, their `user_number` and `item_number`, and `rank`."""

    @classmethod
    def of(cls, lists: pd.DataFrame, split: Split, protocol: Protocol) -> Self:
        parts = split.under(protocol)
        test = Holdout.of_test(parts).only_clean()
        users = IdMap(split.user_ids.tolist()).numbers(lists["user"].tolist())
        items = IdMap(split.item_ids.tolist()).numbers(lists["item"].tolist())
        if not (is_tested := np.isin(users, test.users)).any():
            raise SiftrecError(
                f"No list is for a test user of {split.name}. Their ids look like "
                f"{quoted(split.user_ids[test.users[0]])}. Check the lists' user column."
            )
        is_seen = Interactions(users, items, 0, 0).within(test.seen)
        rows = lists.assign(user_number=users, item_number=items, is_seen=is_seen)
        rows = _without(rows, ~is_tested, "of users with no test target")
        rows = _without(
            rows, rows["is_seen"], "with an item that the user has in train or validation"
        )
        # Tied items go in the same fixed order as for our models, whatever the file's order.
        rows = rows.sort_values(["user_number", "order", "item_number"])
        rows = _without(rows, rows.duplicated(["user", "item"]), "repeating an item in a list")
        if unknown := int((rows["item_number"] == len(split.item_ids)).sum()):
            note(f"Kept {counted(unknown, 'row')} with an item that is not in the data, as misses.")
        return cls(parts, test, rows.assign(rank=rows.groupby("user_number").cumcount() + 1))

    def scores(self, ks: Sequence[int]) -> pd.DataFrame:
        test, top = self.test, self.rows[self.rows["rank"] <= max(ks)]
        lists = np.full((len(test.users), max(ks)), -1)
        lists[test.users.searchsorted(top["user_number"]), top["rank"] - 1] = top["item_number"]
        ranks = test.ranks(lists)
        self._note_gaps(lists)
        if not ranks.any():
            note("No list has a hit. A system that trained on the test rows would leave them out.")
        popular = test.popularity_metrics(self.parts.train, ks)
        return beside_popularity("lists", mean_metrics(test.targets.users, ranks, ks), popular)

    def _note_gaps(self, lists: np.ndarray) -> None:
        note(f"Scored {counted(len(lists), 'test user')}.")
        missing = lists[:, 0] < 0
        if missing.any():
            new = (~self.parts.train.has_history(self.test.users[missing])).sum()
            note(
                f"Gave zero to {counted(missing.sum(), 'test user')} with no list, "
                f"{new:,} of them with no training row."
            )
        if short := (~missing & (lists[:, -1] < 0)).sum():
            note(f"Found {counted(short, 'list')} shorter than {lists.shape[1]}, the largest -k.")


def beside_popularity(name: str, own: dict[str, float], popular: dict[str, float]) -> pd.DataFrame:
    return pd.DataFrame({name: own, "popularity": popular}).rename_axis("metric")


def _without(rows: pd.DataFrame, dropped: np.ndarray, what: str) -> pd.DataFrame:
    if dropped.any():
        note(f"Dropped {counted(int(dropped.sum()), 'row')} {what}.")
    return rows[~dropped]
