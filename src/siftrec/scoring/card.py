"""A fitted model's account of itself: what it is, how it was chosen, and how well it did."""

from typing import Any

from pydantic import BaseModel


class Candidate(BaseModel, defer_build=True):
    model: str
    method: str | None
    """None for a model without epochs."""
    epoch: float
    validation: float | None
    """NDCG@100, by which the best candidate was chosen. None if nothing could validate."""

    @property
    def label(self) -> str:
        return (
            f"{self.model} with {self.method}, epoch {self.epoch:g}" if self.method else self.model
        )


class Verdict(BaseModel, defer_build=True):
    """The model beside the best simple baseline, on the test rows. Intervals are at 95%."""

    metric: str
    score: float
    margin: float | None
    """Half the width of the score's interval. None if there is only one user."""
    baseline: str
    baseline_score: float
    gain_margin: float | None
    coverage: float
    """The share of the items that are in some test list."""
    period: str | None
    """What a rolling split scored, such as "the day after each of 7 cut-offs"."""
    horizon: float | None
    """That period's length, in seconds."""


class Card(BaseModel, defer_build=True):
    """Part of the file format. A field added later needs a default, so that old files open."""

    siftrec: str
    """The release that fitted the model."""
    model: str
    built_in: bool
    """If not, the model is a user's class, even if it has the name of one of ours."""
    model_options: dict[str, Any]
    """Every option's value, since a later release may have other defaults."""
    method_options: dict[str, Any]
    fit_options: dict[str, Any]
    dataset: str
    strategy: str
    fingerprint: str
    candidates: list[Candidate]
    """Best first."""
    test_users: int
    test: dict[str, float]
    """The chosen candidate's metrics on the clean test rows, before it was trained on all rows."""
    test_popularity: dict[str, float]
    negative: str = ""
    """The condition that the negative events met."""
    reasons: list[str] = []
    """Why `auto` chose as it did."""
    trials: list[dict[str, Any]] = []
    """Each `candidate` of `auto`: its `ndcg` and `graded` score on so many `users`, and `cost`."""

    baseline: dict[str, Any] | None = None
    """The `model` and `options` of the best baseline in the search of `auto`."""
    is_refit: bool = False
    """Whether the tested model had learned from the validation rows too."""
    verdict: Verdict | None = None

    @property
    def chosen(self) -> Candidate:
        return self.candidates[0]
