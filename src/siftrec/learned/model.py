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

Loss = Literal["pointwise", "pairwise"]
LearningRate = Annotated[PositiveFloat, Search(1e-4, 2e-2, log=True)]
Dim = Annotated[PositiveInt, Search(16, 128, log=True)]


class Model(Estimator, nn.Module):
    """Built from its config and the training rows. What it learns must be in `state_dict()`."""

    def __init__(self, config: Any, train: Interactions) -> None:
        super().__init__()
        self.config, self.history = config, train

    def ranker(self) -> ScoreFunction:
        """A scorer of all items. It is made anew after any change of weights, so it may cache."""
        raise NotImplementedError

    def scorer(self) -> Scorer:
        """The model as it is tested and served. One that is arrays alone needs no PyTorch."""
        return Network(self)

    def saved_rows(self) -> Interactions:
        """The rows from which a saved network is built again."""
        return self.history

    @classmethod
    def fit(cls, config: Any, job: Job) -> Fitted:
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
        loss: Loss = "pointwise"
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
    """What a batch is made of."""
    patient_steps: ClassVar[int] = 1500
    """The default patience lasts this many steps, where epochs are short."""
    epoch_cost: ClassVar[float] = 1
    """An epoch's time, in GMF epochs. A study starts its longest runs first."""
    scores_per_row: ClassVar[int] = 200
    """How many scores take half as long to rank as one row takes to train on."""

    def __init_subclass__(cls) -> None:
        super().__init_subclass__()
        if not issubclass(cls.Config, Learned.Config):
            raise TypeError(f"{cls.__name__}.Config must be a subclass of Learned.Config.")

    def forward(self, users: Tensor, items: Tensor) -> Tensor:
        """The logit of each pair."""
        raise NotImplementedError

    def margins(self, users: Tensor, items: Tensor, negatives: Tensor) -> Tensor:
        """Each item's logit less its negative's. A model may share work between the two."""
        scores = self(users.repeat(2), torch.cat([items, negatives]))
        return scores[: len(users)] - scores[len(users) :]

    def penalty(self, batch: Batch) -> Tensor | None:
        """A term of the model's own, added to whatever loss the method computes."""
        return None

    def begin_epoch(self) -> None:
        """Drop whatever is cached for an epoch, since a resumed run would lack it."""

    def ranker(self) -> ScoreFunction:
        """By default, `forward` on every pair. Most models can do much better."""
        if isinstance(self, Embeds):
            user_vectors, item_vectors = self.embeddings()
            by_column = item_vectors.T.contiguous()
            return lambda users: matmul(user_vectors[users], by_column)
        all_items = torch.arange(self.history.n_items, device=self.device)

        def score(users: Tensor, items: slice) -> Tensor:
            pairs = torch.cartesian_prod(users, all_items[items]).T.contiguous()
            return self(*pairs).view(len(users), -1)

        return self.tiled(score)

    def scorer(self) -> Scorer:
        is_plain = type(self).ranker is Learned.ranker and not isinstance(self, FoldsIn)
        if is_plain and isinstance(self, Embeds):
            return Embeddings(*as_arrays(*self.embeddings()))
        return Network(self)

    def tiled(self, score: Callable[[Tensor, slice], Tensor]) -> ScoreFunction:
        """A ranker that calls `score` on few enough pairs for a network to stay in the cache."""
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
        # Weights, two moments, a gradient and a checkpoint or two; and an epoch's samples, twice.
        return 6 * 4 * cls.width(config) * (train.n_users + train.n_items) + (
            64 * (1 + config.negatives) * len(train)
        )

    @classmethod
    def seconds(cls, config: Any, train: Interactions) -> float:
        return 6e-7 * cls.epoch_cost * len(train) * (config.epochs or config.planned_epochs)

    @classmethod
    def width(cls, config: Any) -> int:
        """How many numbers are kept for a user or item."""
        return getattr(config, "dim", 0)


def as_arrays(*tensors: Tensor) -> list[Floats]:
    return [tensor.float().contiguous().numpy(force=True) for tensor in tensors]
