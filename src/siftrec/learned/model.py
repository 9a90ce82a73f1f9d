"""The contract of a PyTorch model: it scores items for users, and does not know its method."""

from collections.abc import Callable
from math import ceil
from typing import Annotated, Any, ClassVar, Literal

import torch
from pydantic import Field, NonNegativeFloat, PositiveFloat, PositiveInt
from torch import Tensor, nn

from siftrec.common.component import Spec
from siftrec.common.options import Options, Search
from siftrec.data.interactions import Floats, Interactions
from siftrec.learned.batches import Batch
from siftrec.learned.kernels.dense import matmul
from siftrec.learned.scorer import Embeds, FoldsIn, Network, ScoreFunction
from siftrec.models.estimator import Estimator, Fitted, Job
from siftrec.scoring.scorers import Embeddings, Scorer

LossKind = Literal["pointwise", "pairwise"]
LearningRate = Annotated[PositiveFloat, Search(1e-4, 2e-2, log=True)]
Dim = Annotated[PositiveInt, Search(16, 128, log=True)]


class Model(Estimator, nn.Module):
    """A model is built from its config and training rows. All it learns is in `state_dict()`."""

    def __init__(self, config: Any, train: Interactions) -> None:
        super().__init__()
        self.config, self.history = config, train

    def ranker(self) -> ScoreFunction:
        """Return a function that scores all items. It is rebuilt when the weights change."""
        raise NotImplementedError

    def as_scorer(self) -> Scorer:
        """Return the scorer that is tested and served. If it is only arrays, it needs no torch."""
        return Network(self)

    def saved_rows(self) -> Interactions:
        """Return the rows from which a saved network is rebuilt."""
        return self.history

    @classmethod
    def fit_job(cls, config: Any, job: Job) -> Fitted:
        from siftrec.learned.training.loop import train  # The loop builds on these contracts.

        return train(Spec(cls, config), job)


class Solved(Model):
    """A PyTorch model that is computed in one go, without epochs."""

    def solve(self) -> None:
        raise NotImplementedError


class Learned(Model):
    """A model trained by a method, an epoch at a time."""

    class Config(Options):
        learning_rate: LearningRate = 0.001
        """Adam's step size."""
        weight_decay: NonNegativeFloat = 0
        """Adam's L2 penalty on every parameter."""
        loss: LossKind = "pointwise"
        """Cross-entropy on labelled pairs, or BPR on triples."""
        negatives: PositiveInt = 1
        """Negatives drawn for each positive."""
        batch_size: PositiveInt = 1024
        """Samples in a step; for a model that takes whole users, users."""
        epochs: PositiveInt | None = None
        """As --epochs, for this model alone."""
        eval_every: PositiveInt = 1
        """As --eval-every, for this model alone."""
        planned_epochs: PositiveInt = 50
        """The usual length of training. An early-stopped run may last up to ten times this."""
        warmup: float = Field(0.2, ge=0, le=1)
        """The share of the planned epochs over which methods ramp up. Patience starts after it."""
        patience: PositiveInt | None = None
        """Epochs without a better validation NDCG before stopping. By default 10 or more."""

    has_epochs = True
    unit: ClassVar[Literal["rows", "users"]] = "rows"
    """Whether a batch is made of single rows or of whole users."""
    patience_steps: ClassVar[int] = 1500
    """If epochs are short, the default patience is extended to cover this many steps."""
    epoch_cost: ClassVar[float] = 1
    """The time of an epoch, relative to GMF's. A study starts its longest runs first."""
    scores_per_row: ClassVar[int] = 200
    """Ranking this many scores takes half as long as training on one row."""

    def __init_subclass__(cls) -> None:
        super().__init_subclass__()
        if not issubclass(cls.Config, Learned.Config):
            raise TypeError(f"{cls.__name__}.Config must be a subclass of Learned.Config.")

    def forward(self, users: Tensor, items: Tensor) -> Tensor:
        """Return the logit of each pair."""
        raise NotImplementedError

    def margins(self, users: Tensor, items: Tensor, negatives: Tensor) -> Tensor:
        """Return each item's logit minus its negative's. A model may share work between them."""
        scores = self(users.repeat(2), torch.cat([items, negatives]))
        return scores[: len(users)] - scores[len(users) :]

    def penalty(self, batch: Batch) -> Tensor | None:
        """Return the model's regularisation term, which is added to the method's loss."""
        return None

    def begin_epoch(self) -> None:
        """Clear any cache that lasts one epoch, so that a resumed run gives the same result."""

    def ranker(self) -> ScoreFunction:
        """Rank by the embeddings if there are any, or else by `forward` on every pair."""
        if isinstance(self, Embeds):
            user_vectors, item_vectors = self.embeddings()
            by_column = item_vectors.T.contiguous()
            return lambda users: matmul(user_vectors[users], by_column)
        all_items = torch.arange(self.history.n_items, device=self.device)

        def score(users: Tensor, items: slice) -> Tensor:
            pairs = torch.cartesian_prod(users, all_items[items]).T.contiguous()
            return self(*pairs).view(len(users), -1)

        return self.rank_in_tiles(score)

    def as_scorer(self) -> Scorer:
        is_plain = type(self).ranker is Learned.ranker and not isinstance(self, FoldsIn)
        if is_plain and isinstance(self, Embeds):
            return Embeddings(*as_arrays(*self.embeddings()))
        return Network(self)

    def rank_in_tiles(self, score: Callable[[Tensor, slice], Tensor]) -> ScoreFunction:
        """Make a ranker that calls `score` on tiles of pairs small enough for the CPU cache."""
        n_items, pairs = self.history.n_items, 2**11 if self.device.type == "cpu" else 2**20
        spans = [slice(start, start + pairs) for start in range(0, n_items, pairs)]
        size = max(pairs // n_items, 1)

        def rank(users: Tensor) -> Tensor:
            scores = torch.empty(len(users), n_items, device=self.device)
            groups = users.to(self.device).split(size)
            for group, rows in zip(groups, scores.split(size), strict=True):
                for span in spans:
                    rows[:, span] = score(group, span)
            return scores

        return rank

    @property
    def device(self) -> torch.device:
        return next(self.parameters()).device

    @property
    def steps_per_epoch(self) -> int:
        config = self.config
        per_row = config.negatives + (config.loss == "pointwise")
        size = self.history.n_users if self.unit == "users" else len(self.history) * per_row
        return ceil(size / config.batch_size)

    @classmethod
    def memory(cls, config: Any, train: Interactions) -> float:
        # This counts the weights, Adam's two moments, a gradient and two checkpoints, and then two
        # copies of an epoch's samples.
        return 6 * 4 * cls.width(config) * (train.n_users + train.n_items) + (
            64 * (1 + config.negatives) * len(train)
        )

    @classmethod
    def seconds(cls, config: Any, train: Interactions) -> float:
        return 6e-7 * cls.epoch_cost * len(train) * (config.epochs or config.planned_epochs)

    @classmethod
    def width(cls, config: Any) -> int:
        """Return the number of parameters for each user or item."""
        return getattr(config, "dim", 0)


def as_arrays(*tensors: Tensor) -> list[Floats]:
    return [tensor.float().contiguous().numpy(force=True) for tensor in tensors]
