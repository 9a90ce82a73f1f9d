"""What `auto` returns: models whose scores are added, each with a weight."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from typing import Any, Self

import torch
from pydantic import BaseModel
from scipy.sparse import csr_array
from torch import Tensor, nn

from siftrec.common.component import Spec
from siftrec.data.interactions import Interactions
from siftrec.evaluation.holdout import Holdout
from siftrec.fitting.recipe import Recipe
from siftrec.learned.method import ERM
from siftrec.learned.methods import METHODS
from siftrec.learned.model import FoldsIn, Learned, Model
from siftrec.learned.training.loop import train
from siftrec.models import MODELS
from siftrec.models.auto import Auto
from siftrec.models.options import TrainingOptions
from siftrec.models.weighting import ItemToItem
from siftrec.scoring.ranking import Ranker, has_history


class Member(BaseModel, frozen=True):
    """Part of the file format. It has every option's value, as defaults may change."""

    model: str
    options: dict[str, Any]
    method: str = ERM.name
    method_options: dict[str, Any] = {}
    lengths: tuple[float, ...] = ()
    """The epochs of each phase, for a model that has them."""
    weight: float = 1
    share: float = 1
    """Its part in the spread of the scores: 0 if it is there only to relate items."""

    @classmethod
    def of(cls, recipe: Recipe, lengths: tuple[float, ...] = ()) -> Self:
        return cls(
            model=recipe.model.name,
            options=recipe.model.config.model_dump(mode="json"),
            method=recipe.method.name,
            method_options=recipe.method.config.model_dump(mode="json"),
            lengths=lengths,
        )

    @property
    def spec(self) -> Spec[Any]:
        return Spec.of(MODELS.find(self.model), **self.options)

    def trained(self, rows: Interactions, seed: int = 0) -> Model:
        recipe = Recipe(self.spec, Spec.of(METHODS.find(self.method), **self.method_options))
        return train(recipe, rows, TrainingOptions(), seed, lengths=self.lengths).model


class Blend(Auto):
    """A weighted sum of models, and a list for users who have no history."""

    name = Auto.name

    class Config(Auto.Config):
        members: tuple[Member, ...]
        newcomers: Member
        """The list for a user with no history."""
        yardstick: Member
        """The best simple model with its defaults, which the blend had to beat."""
        periods: bool
        """Whether each part of the split counts as later than the one before, for lack of times."""
        seed: int

    def __init__(self, config: Config, train: Interactions) -> None:
        super().__init__(config, train)
        rows = train.without_reviews()
        self.members = nn.ModuleList(member.spec.build(rows) for member in config.members)
        self.newcomers = config.newcomers.spec.build(rows)

    def solve(self) -> None:
        config, rows = self.config, self.history
        models = [member.trained(rows, config.seed) for member in config.members]
        self.adopt(models, config.newcomers.trained(rows))

    def adopt(self, members: Sequence[Model], newcomers: Model) -> None:
        """Take these trained models. Serving needs no review, so none is kept."""
        self.members, self.newcomers = nn.ModuleList(members), newcomers
        self.history = self.history.without_reviews()
        for model in (*members, newcomers):
            model.history = self.history

    def weighted(self, kind: type = Model) -> list[tuple[float, Any]]:
        """The members of this kind, each after its weight."""
        pairs = zip(self.config.members, self.members, strict=True)
        return [(member.weight, model) for member, model in pairs if isinstance(model, kind)]

    def ranker(self) -> Ranker:
        """It takes any user's number, even one beyond those that it was trained on."""
        personal = summed((weight, model.ranker()) for weight, model in self.weighted())
        return with_newcomers(personal, self.newcomers.ranker(), self.history)

    def score_histories(self, histories: csr_array) -> Tensor:
        """By the members that can score a visitor. Learned ones cannot."""
        pairs = zip(self.config.members, self.members, strict=True)
        has_say = any(member.share and isinstance(model, ItemToItem) for member, model in pairs)
        if self.weighted(Learned) and not has_say:
            return self.likeness(histories)
        return summed((w, model.score_histories) for w, model in self.weighted(FoldsIn))(histories)

    def likeness(self, histories: csr_array) -> Tensor:
        """As `score_histories`, without the members that give everyone the same list."""
        relating = self.weighted(ItemToItem)
        return summed((w / relating[0][0], m.score_histories) for w, m in relating)(histories)


def holdout_for(model: Model, holdout: Holdout) -> Holdout:
    """A blend has its own list for users with no history, which is the one that it would serve."""
    return replace(holdout, popular_in=None) if isinstance(model, Blend) else holdout


def summed(scorers: Iterable[tuple[float, Callable[[Any], Tensor]]]) -> Callable[[Any], Tensor]:
    (first_weight, first), *others = scorers

    def score(given: Any) -> Tensor:
        total = first(given) * first_weight
        for weight, scorer in others:
            total.add_(scorer(given), alpha=weight)
        return total

    return score


def with_newcomers(personal: Ranker, popular: Ranker, rows: Interactions) -> Ranker:
    def rank(users: Tensor) -> Tensor:
        is_known = torch.from_numpy(has_history(users.numpy(), rows))
        if is_known.all():
            return personal(users)
        scores = popular(users).clone()
        if is_known.any():
            scores[is_known] = personal(users[is_known])
        return scores

    return rank
