"""CountER's measures of explanations, beside those of random aspects.

    fidelity      the share of recommendations that weakening the aspects takes out of the top k
    necessity     of the explained, the share that leave it when no item has those aspects
    sufficiency   of the explained, the share that stay in it when items have only those aspects

A random set is as large as its explanation, and is drawn from the aspects that it could have named.
"""

from dataclasses import asdict, astuple, dataclass, replace
from html import escape
from statistics import harmonic_mean
from typing import Any, Self

import numpy as np
import pandas as pd
import torch
from torch import Tensor

from siftrec.common.console import progress_bars
from siftrec.common.errors import SiftrecError
from siftrec.common.randomness import stream
from siftrec.data.wording import counted
from siftrec.learned.aspects import Attends, Entries
from siftrec.learned.explain.asking import ids_hint, require_explainable
from siftrec.learned.explain.options import QualityOptions
from siftrec.learned.explain.search import CELLS_AT_ONCE, QualitySearch
from siftrec.learned.training.isolation import on_one_thread
from siftrec.scoring.ranking import top_k
from siftrec.scoring.saved import Saved


@dataclass(frozen=True)
class Counts:
    valid: int
    necessary: int
    sufficient: int


@dataclass(frozen=True, repr=False)
class Quality:
    k: int
    users: int
    recommendations: int
    aspects_named: int
    explanations: Counts
    random: Counts
    hint: str

    @property
    def table(self) -> pd.DataFrame:
        """The measures for explanations and for random aspects, or NaN if nothing is explained."""
        sides = {"explanations": self.explanations, "random": self.random}
        return pd.DataFrame({name: self._shares(counts) for name, counts in sides.items()})

    def to_dict(self) -> dict[str, Any]:
        found = asdict(self)
        for name, shares in self.table.replace(np.nan, None).to_dict().items():
            found[name] |= shares
        return found

    def __repr__(self) -> str:
        parts = [self._summary(), self._format_table().to_string(), self.hint]
        return "\n".join(filter(None, parts))

    def _repr_html_(self) -> str:
        table = self._format_table().to_html()
        return f"<p>{escape(self._summary())}</p>{table}<p>{escape(self.hint)}</p>"

    def _shares(self, counts: Counts) -> dict[str, float]:
        explained = self.explanations.valid or np.nan
        both = counts.necessary / explained, counts.sufficient / explained
        return {
            "fidelity": counts.valid / self.recommendations,
            "necessity": both[0],
            "sufficiency": both[1],
            "harmonic_mean": float(harmonic_mean(both)) if self.explanations.valid else np.nan,
        }

    def _format_table(self) -> pd.DataFrame:
        cells = self.table.map(lambda share: "-" if np.isnan(share) else f"{share:.1%}")
        totals = [self.recommendations, *[self.explanations.valid] * 2]
        for place, counts in ((1, self.explanations), (3, self.random)):
            behind = [
                f"{n:,} of {total:,}" for n, total in zip(astuple(counts), totals, strict=True)
            ]
            cells.insert(place, "count", [*behind, ""], allow_duplicates=True)
        return cells.rename(lambda name: name.replace("_", " "))

    def _summary(self) -> str:
        explained = self.explanations.valid
        each = f", with a mean of {self.aspects_named / explained:.1f} aspects" if explained else ""
        return (
            f"Explained {explained:,} of the {counted(self.recommendations, 'recommendation')} in "
            f"the top {self.k:,} of {counted(self.users, 'user')}{each}."
        )


def explanation_quality(saved: Saved, **options: Any) -> Quality:
    """Explain the top `k` of a `sample` of users, and measure those explanations."""
    model, chosen = require_explainable(saved), QualityOptions.parse(options)
    masked, k = saved.excluded, chosen.k
    unwanted = 0 if saved.unwanted is None else int(saved.unwanted.sum())
    has_rivals = masked.n_items - masked.user_counts - unwanted > k
    with_rivals = np.flatnonzero(has_rivals & (model.history.user_counts > 0))
    if not len(users := stream(chosen.seed, "explained").permutation(with_rivals)[: chosen.sample]):
        raise SiftrecError(f"No user has more than {k:,} items left to rank. Give a smaller k.")
    random, named, counts = stream(chosen.seed, "random aspects"), 0, np.zeros((2, 3), np.int64)
    with on_one_thread(), progress_bars() as bars:
        blocks = QualityBlocks.of(model, saved)
        lists = replace(saved.ranker, fallback=None).lists(saved.query(users), k + 1).items
        items, rivals = lists[:, :k].ravel(), lists[:, k].repeat(k)
        every = QualitySearch.of(model, users.repeat(k), items, rivals)
        task = bars.add_task("Explaining", total=every.triples.size)
        for part in torch.arange(every.triples.size).split(blocks.at_once):
            sets = every.take(part).find_simplest().changes != 0
            bars.advance(task, int((~sets.any(1)).sum()))
            if not sets.any():
                continue
            explained, sets = every.take(part[sets.any(1)]), sets[sets.any(1)]
            draws = torch.from_numpy(random.random(sets.shape)).where(explained.movable(), 2)
            by_chance = draws.argsort(1).argsort(1) < sets.sum(1, keepdim=True)
            named += int(sets.sum())
            counts[:, 0] += len(sets), int((explained.find_smallest(by_chance).leads < 0).sum())
            pairs = explained.triples.users.tolist(), explained.triples.items.tolist()
            for user, item, *both in zip(*pairs, sets, by_chance, strict=True):
                for tally, aspects in zip(counts, both, strict=True):
                    tally[1] += not blocks.stays_in_top(user, item, k, ~aspects)
                    tally[2] += blocks.stays_in_top(user, item, k, aspects)
                bars.advance(task)
    ours, theirs = (Counts(*tally) for tally in counts.tolist())
    hint = ids_hint(model) if ours.valid < len(users) * k / 2 else ""
    return Quality(k, len(users), len(users) * k, named, ours, theirs, hint)


@dataclass(frozen=True)
class QualityBlocks:
    """The rows of B for every item, in blocks that fit in the CPU cache."""

    model: Attends
    saved: Saved
    at_once: int
    blocks: list[tuple[Tensor, Entries]]

    @classmethod
    def of(cls, model: Attends, saved: Saved) -> Self:
        at_once = max(CELLS_AT_ONCE // len(model.aspects.names), 1)
        blocks = torch.arange(model.history.n_items).split(at_once)
        return cls(model, saved, at_once, [(items, model.quality(items)) for items in blocks])

    def stays_in_top(self, user: int, item: int, k: int, aspects: Tensor) -> bool:
        """Whether the item stays in the user's top k when every item has only these aspects."""
        model, users, parts = self.model, torch.tensor([user]), []
        attention = model.attention(users)
        for items, quality in self.blocks:
            kept = aspects[quality.columns].nonzero()[:, 0]
            rows, columns, values = (part[kept] for part in quality[:3])
            left = Entries(rows, columns, values, quality.shape)
            parts.append(model.score_with(users, attention, items, left))
        return item in top_k(torch.cat(parts).T.numpy(), self.saved.query(users.numpy()), k).items
