"""Recording a run's curves, time and memory."""

import time
from typing import TYPE_CHECKING, Any

import psutil

from siftrec.evaluation.holdout import Holdout
from siftrec.learned.training.state import State

if TYPE_CHECKING:
    from siftrec.learned.training.evidence import Evidence


class CurveRecorder:
    """Scores test users at each evaluation, for the curves. Training never sees what it finds."""

    def __init__(self, test: Holdout, ks: tuple[int, ...], earlier: State | None) -> None:
        earlier = earlier or {"curve": [], "seconds": 0, "peak": 0}
        self.test, self.ks = test, ks
        self.curve: list[dict[str, Any]] = earlier["curve"]
        self.start, self.peak = time.perf_counter() - earlier["seconds"], earlier["peak"]

    def __call__(self, evidence: "Evidence", scores: dict[str, float]) -> None:
        self.test = self.test.sample(evidence.evaluator.most_users)
        self.curve.append(
            {"epoch": evidence.epoch}
            | {f"valid_{rule}": score for rule, score in scores.items()}
            | self.test.metrics(evidence.ranker, self.ks)
            | {"seconds": self.seconds()}
        )
        self.memory()

    def state(self) -> State:
        return {"curve": self.curve, "seconds": self.seconds(), "peak": self.memory()}

    def regret(self, epoch: float) -> float:
        scores = {point["epoch"]: point[f"ndcg@{max(self.ks)}"] for point in self.curve}
        best = max(scores.values(), default=0)
        return 1 - scores[epoch] / best if best else 0.0

    def seconds(self) -> float:
        return time.perf_counter() - self.start

    def memory(self) -> int:
        self.peak = max(self.peak, psutil.Process().memory_info().rss)
        return self.peak
