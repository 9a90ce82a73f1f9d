"""The smallest changes of a few aspects that put a rival above an item.

CF2 (Xiong et al., CIKM 2021) changes the user's attention, and CountER (Tan et al., CIKM 2021)
weakens the item's quality. Both are solved by `changes.Problem`, subject to the reversal.
"""

from dataclasses import dataclass, replace
from typing import Any, ClassVar, Literal, NamedTuple, Self

import numpy as np
import torch
from torch import Tensor

from siftrec.learned.aspects import Attends, Entries
from siftrec.learned.batches import Batch
from siftrec.learned.changes import Problem, margins_with

MAX_ASPECTS = 5
"""The largest number of aspects in an explanation."""
MIN_MARGIN = 0.01
"""The rival must end ahead by this share of the item's lead: CountER's μ, free of any scale."""
ALPHA, HALVINGS, CELLS_AT_ONCE = 1e5, 12, 2**20

ChangedMatrix = Literal["attention", "quality"]


class Solutions(NamedTuple):
    """A change of aspects for each triple, and its effect."""

    changes: Tensor
    leads: Tensor
    """What is left of the item's lead. It is below 0 where the change works."""


@dataclass(frozen=True)
class ReversalSearch:
    """Searches for changes that reverse triples of a user, an unseen item and a lower rival."""

    model: Attends
    triples: Batch

    changes: ClassVar[ChangedMatrix]

    @classmethod
    def of(cls, model: Attends, users: Any, items: Any, rivals: Any) -> Self:
        users, items, rivals = (np.array(part, np.int64) for part in (users, items, rivals))
        return cls(model, Batch.of(users, items, np.full_like(users, -1), rivals))

    def take(self, rows: Tensor) -> Self:
        return replace(self, triples=self.triples.take(rows))

    def levels(self) -> Tensor:
        """Return the rows of A or B that may change, in dense form."""
        raise NotImplementedError

    def movable(self) -> Tensor:
        raise NotImplementedError

    def problem(self, movable: Tensor) -> Problem:
        raise NotImplementedError

    def leads(self, levels: Entries) -> Tensor:
        """Return each item's score minus its rival's, with `levels` in place of the real rows."""
        raise NotImplementedError

    def rescore(self, changes: Tensor) -> Tensor:
        levels = self.levels()
        return self.leads(Entries.of(levels + changes, (levels > 0) | (changes != 0)))

    def find_smallest(self, movable: Tensor) -> Solutions:
        """Find the change of these aspects with the least norm, or else the best attempt."""
        parts = torch.arange(len(movable)).split(max(CELLS_AT_ONCE // movable.shape[1], 1))
        found = (self.take(rows)._solve(movable[rows]) for rows in parts)
        return Solutions(*map(torch.cat, zip(*found, strict=True)))

    def find_simplest(self) -> Solutions:
        """Find the change of least complexity, which CountER defines as ‖Δ‖₂ + ‖Δ‖₀.

        It tries the 1 to `MAX_ASPECTS` most influential aspects. If none work, the change is 0.
        """
        movable, rows = self.movable(), torch.arange(self.triples.size)
        spread = self.find_smallest(movable).changes
        _, slopes = self.problem(movable).tangent(rows, spread / 2)
        places = (slopes * spread).argsort(dim=1, stable=True).argsort(1)
        best = Solutions(torch.zeros_like(spread), self.rescore(torch.zeros_like(spread)))
        costs = torch.full((len(rows),), torch.inf)
        for size in range(1, MAX_ASPECTS + 1):
            if not len(rows := rows[(costs[rows] > size) & ((spread[rows] != 0).sum(1) >= size)]):
                break
            changes, leads = self.take(rows).find_smallest(movable[rows] & (places[rows] < size))
            cost = changes.norm(dim=1) + (changes != 0).sum(1)
            better = (leads < 0) & changes.any(1) & (cost < costs[rows])
            for kept, new in zip((*best, costs), (changes, leads, cost), strict=True):
                kept[rows[better]] = new[better]
        return best

    def _solve(self, movable: Tensor) -> Solutions:
        problem, rows = self.problem(movable), torch.arange(len(movable))
        leads, slopes = problem.tangent(rows, torch.zeros_like(problem.low))
        # In a near tie, the floors keep the step above what the solver and rounding can resolve.
        units = leads.maximum((slopes * movable).abs().amax(1) / 10).clamp(min=1e-3)
        scaled = replace(problem, margin=lambda at, change: problem.margin(at, change) / units[at])
        changes, margins = scaled.solve(-MIN_MARGIN, ALPHA)
        # The solver stops at its first success, which on a curve can be far past the target.
        if len(rows := rows[margins < -MIN_MARGIN]):
            lower, upper = torch.zeros(len(rows)), torch.ones(len(rows))
            for _ in range(HALVINGS):
                middle = (lower + upper) / 2
                works = scaled.margin(rows, changes[rows] * middle[:, None]) <= -MIN_MARGIN
                lower, upper = lower.where(works, middle), middle.where(works, upper)
            changes[rows] *= upper[:, None]
        return Solutions(changes, self.rescore(changes))


class AttentionSearch(ReversalSearch):
    """The user may care more or less about any aspect."""

    changes = "attention"

    def levels(self) -> Tensor:
        return self.model.attention(self.triples.users).dense()

    def movable(self) -> Tensor:
        return torch.ones_like(self.levels(), dtype=torch.bool)

    def problem(self, movable: Tensor) -> Problem:
        return Problem.of_attention(self.model, self.triples, self.levels(), movable)

    def leads(self, levels: Entries) -> Tensor:
        return margins_with(self.model, self.triples, levels)


class QualitySearch(ReversalSearch):
    """The item may be worse on the aspects that the user mentions."""

    changes = "quality"

    def levels(self) -> Tensor:
        return self.model.quality(self.triples.items).dense()

    def movable(self) -> Tensor:
        # An imputed A has no empty cell, so ask the reviews.
        offsets, reviews = self.model.history.offsets, self.model.aspects.attention.without
        mentioned = torch.zeros(self.triples.size, reviews.shape[1], dtype=torch.bool)
        for row, user in zip(mentioned.numpy(), self.triples.users.tolist(), strict=True):
            row[reviews.indices[slice(*reviews.indptr[offsets[user : user + 2]])]] = True
        return mentioned & (self.levels() > 0)

    def problem(self, movable: Tensor) -> Problem:
        quality = self.levels()

        def margin(rows: Tensor, change: Tensor) -> Tensor:
            return self.take(rows).leads(Entries.of(quality[rows] + change, quality[rows] > 0))

        return Problem(margin, -quality * movable, torch.zeros_like(quality))

    def leads(self, levels: Entries) -> Tensor:
        model, (users, items, _, _, rivals) = self.model, self.triples
        assert rivals is not None
        attention = model.attention(users)
        own = model.score_with(users, attention, items, levels)
        return (own - model.score_with(users, attention, rivals, model.quality(rivals)))[0]
