"""CF2's counterfactual training (Xiong et al., CIKM 2021).

1. Train the scorer plainly.
2. Draw triples "u prefers i to j". For each, find the smallest change τ of u's attention that
   brings the margin δ down to κ ≤ 0 (see `cf_generators`).
3. Go on training on the real triples and, where τ was found, on "u with A + τ prefers j to i".

A well-regularised scorer leaves almost nothing to flip under the paper's settings. So j is one of
u's best unseen items, and the mask is padded to its size with the commonest aspects. A generated
triple trains only the effect of its change: otherwise the id embeddings learn that the real u
prefers j. It joins the real triples' steps and adds none.
"""

from collections.abc import Callable, Iterator
from typing import Annotated, Any, Literal, cast

import numpy as np
import torch
from pydantic import Field, NonNegativeInt, PositiveFloat, PositiveInt
from scipy.sparse import csr_array, vstack
from torch import Tensor

from siftrec.common.component import Spec
from siftrec.common.options import Search
from siftrec.data.sampling import unseen_items
from siftrec.learned.aspects import Attends, Entries
from siftrec.learned.batches import Batch
from siftrec.learned.changes import Problem, margins_with
from siftrec.learned.losses import cross_entropy
from siftrec.learned.method import Method
from siftrec.learned.methods.cf_none import CFNone
from siftrec.learned.methods.generated import Generated
from siftrec.learned.run import Phase
from siftrec.learned.scorer import Network
from siftrec.learned.table import dense_gradients
from siftrec.scoring.query import Query
from siftrec.scoring.ranking import Ranker

ChangeGenerator = Callable[[Batch], tuple[Tensor, Tensor]]
"""Maps triples to changes of attention, and to the margins that those changes give."""


class Counterfactual(CFNone):
    class Config(CFNone.Config):
        kappa: Annotated[float, Field(le=0), Search(-0.5, 0)] = -0.2
        """A generated triple is kept if its margin is this or less. 0 is the ablation -kappa."""
        sampling: Literal["inverse", "uniform", "none"] = "inverse"
        """Draw users by 1 / their rows, or alike. `none`, the ablation -samp, draws rows."""
        draws: Annotated[PositiveFloat, Search(0.05, 1, log=True)] = 0.25
        """M, the triples tried, as a multiple of the training rows."""
        rivals: NonNegativeInt = 50
        """A triple's negative is one of this many best unseen items. 0, the paper's, is any."""
        credit: Literal["change", "all"] = "change"
        """What a generated triple trains: the effect of its change, or, as in the paper, all."""
        keep_unchanged: bool = False
        """Also keep the triples that need no change, which merely contradict a real row."""
        at_once: PositiveInt = 2048
        """Triples solved together. Results do not depend on it."""

    generated: Generated | None = None

    @property
    def model(self) -> Attends:
        return cast(Attends, self.run.model)

    @classmethod
    def control(cls, config: Any) -> Spec[Method]:
        shared = set(CFNone.Config.model_fields) & config.model_fields_set
        return Spec.of(CFNone, **config.model_dump(include=shared))

    def begin(self, phase: Phase) -> None:
        if phase != Phase():
            self.model.eval()  # Dropout would make a triple's margin differ between calls.
            self.generated = self.generate(self.draw())
            self.model.train()
        super().begin(phase)

    @torch.no_grad()
    def draw(self) -> Batch:
        """Draw real triples, each with a negative that the scorer rates highly."""
        model, train, rng = self.model, self.run.train, self.run.random("triples")
        size = round(self.config.draws * len(train)) or 1
        counts = train.user_counts[train.users]
        with_rivals = np.flatnonzero(counts < train.n_items)
        if power := {"inverse": 2, "uniform": 1, "none": 0}[self.config.sampling]:
            chances = counts[with_rivals] ** -float(power)
            rows = rng.choice(with_rivals, size, p=chances / chances.sum())
        else:
            rows = np.resize(rng.permutation(with_rivals), size)
        users = train.users[rows]
        if count := self.config.rivals:
            everyone = Query(np.arange(train.n_users), train, train)
            best = Ranker(Network(model), train).lists(everyone, count).items
            rivals = best[users, rng.integers((best >= 0).sum(1)[users])]
        else:
            rivals = unseen_items(users, train, rng)
        return Batch.of(users, train.items[rows], rows, rivals).to(model.device)

    @torch.no_grad()
    def generate(self, triples: Batch) -> Generated:
        kept_triples, kept_changes, unchanged = [], [], 0
        with dense_gradients(self.model):
            change = self.make_generator(triples)
            for part in triples.split(self.config.at_once):
                changes, margins = change(part)
                is_unchanged = ~changes.any(1) & (margins <= self.config.kappa)
                is_kept = self.accepts(margins) & (self.config.keep_unchanged | ~is_unchanged)
                rows = is_kept.nonzero()[:, 0]
                kept_triples.append(part._replace(labels=(margins > 0).float()).take(rows))
                kept_changes.append(csr_array(changes[rows].cpu()))
                unchanged += int(is_unchanged.sum())
        kept = Batch.concatenate(kept_triples), vstack(kept_changes, "csr")
        return Generated(*kept, tried=triples.size, unchanged=unchanged)

    def make_generator(self, triples: Batch) -> ChangeGenerator:
        raise NotImplementedError

    def accepts(self, margins: Tensor) -> Tensor:
        return margins <= self.config.kappa

    def problem(self, triples: Batch) -> Problem:
        attention = self.model.attention(triples.users, triples.rows).dense()
        return Problem.of_attention(self.model, triples, attention, self.movable(attention))

    def movable(self, attention: Tensor) -> Tensor:
        return most_attended(attention, None)

    def batches(self) -> Iterator[Batch]:
        batches = list(super().batches())
        if self.generated:
            order = self.run.random("generated").permutation(len(self.generated))
            self.shares = iter(np.array_split(order, len(batches)))
        yield from batches

    def loss(self, batch: Batch) -> Tensor:
        real, model = super().loss(batch), self.model
        if not self.generated or not len(share := next(self.shares)):
            return real
        triples, changes = self.generated.take(share)
        factual = model.attention(triples.users, triples.rows)
        before = factual.dense()
        changed = Entries.of(before + changes, present=before + changes.abs())
        margins = margins_with(model, triples, changed)
        if self.config.credit == "change":
            unchanged = margins_with(model, triples, factual)
            margins = margins - unchanged + unchanged.detach()
        losses = cross_entropy(margins, triples.labels)
        return (real * batch.size + losses.sum()) / (batch.size + triples.size)

    def findings(self) -> dict[str, Any]:
        if self.generated is None:
            return {}
        return {"counterfactuals": self.generated.summary(self.model)}


def most_attended(attention: Tensor, count: int | None) -> Tensor:
    """Mask each row's `count` largest values. A tie goes to the more common aspect."""
    n_aspects = attention.shape[1]
    if count is None or count >= n_aspects:
        return torch.ones_like(attention, dtype=torch.bool)
    ties = torch.arange(n_aspects, device=attention.device, dtype=torch.float64) * 1e-12
    best = (attention - ties).topk(count, sorted=False).indices
    return torch.zeros_like(attention, dtype=torch.bool).scatter_(1, best, True)
