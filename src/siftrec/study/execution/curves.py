"""Record a run's test curves, its time and its peak memory."""

import time
from typing import TYPE_CHECKING, Any

import psutil

from siftrec.evaluation.holdout import Holdout
from siftrec.learned.training.state import State

if TYPE_CHECKING:
    from siftrec.learned.training.evidence import Evidence


class CurveRecorder:
    """Scores the test users at each evaluation. Training never sees these scores."""

    def __init__(self, test: Holdout, ks: tuple[int, ...], resumed: State | None) -> None:
        resumed = resumed or {"curve": [], "seconds": 0, "peak": 0}
        self.test, self.ks = test, ks
        self.curve: list[dict[str, Any]] = resumed["curve"]
        self.start = time.perf_counter() - resumed["seconds"]
        self.peak_memory = resumed["peak"]

    def __call__(self, evidence: "Evidence", scores: dict[str, float]) -> None:
        self.test = self.test.sample(evidence.evaluator.most_users)
        self.curve.append(
            {"epoch": evidence.epoch}
            | {f"valid_{rule}": score for rule, score in scores.items()}
            | self.test.metrics(evidence.ranker, self.ks)
            | {"seconds": self.seconds()}
        )
        self.sample_memory()

    def state(self) -> State:
        return {"curve": self.curve, "seconds": self.seconds(), "peak": self.sample_memory()}

    def regret(self, epoch: float) -> float:
        """Return the share of the best epoch's test NDCG that choosing this epoch loses."""
        scores = {point["epoch"]: point[f"ndcg@{max(self.ks)}"] for point in self.curve}
        best = max(scores.values(), default=0)
        return 1 - scores[epoch] / best if best else 0.0

    def seconds(self) -> float:
        return time.perf_counter() - self.start

    def sample_memory(self) -> int:
        """Measure the process's memory now, and return the highest measurement so far."""
        self.peak_memory = max(self.peak_memory, psutil.Process().memory_info().rss)
        return self.peak_memory
