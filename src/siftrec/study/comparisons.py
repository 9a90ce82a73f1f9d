"""Verdicts: which competitor is compared with which, and what the evidence says."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from siftrec.evaluation.statistics import ALPHA, Estimate, holm
from siftrec.study.storage.manifest import CompetitorRecord

COLUMNS = (
    *("model", "method", "against", "baseline_model", "baseline_method", "seeds"),
    *("score", "baseline_score", "difference", "low", "high"),
    *("p", "p_adjusted", "verdict", "detectable"),
)


@dataclass(frozen=True, eq=False)
class Side:
    """A competitor's results under one rule."""

    competitor: CompetitorRecord
    values: dict[int, np.ndarray]
    """For each seed, each user's test score."""
    validation: float

    def table(self, seeds: Sequence[int] | None = None) -> np.ndarray:
        """Seeds × users. A model without epochs has one row, which stands for every seed."""
        chosen = seeds if seeds and self.competitor.has_epochs else self.values
        return np.stack([self.values[seed] for seed in chosen])


def best_on_validation(sides: Sequence[Side]) -> Side | None:
    return max(sides, key=lambda side: side.validation, default=None)


def compare(sides: Sequence[Side]) -> pd.DataFrame:
    """One family of paired comparisons, corrected together."""
    pairs = list(_pairs(sides))
    rows = []
    for side, against, baseline, seeds in pairs:
        ours, theirs = side.table(seeds), baseline.table(seeds)
        estimate = Estimate.of(ours - theirs)
        low, high = estimate.interval()
        rows.append(
            {
                "model": side.competitor.model,
                "method": side.competitor.method,
                "against": against,
                "baseline_model": baseline.competitor.model,
                "baseline_method": baseline.competitor.method,
                "seeds": len(seeds),
                "score": ours.mean(),
                "baseline_score": theirs.mean(),
                "difference": estimate.mean,
                "low": low,
                "high": high,
                "p": estimate.p_value(),
                # Holm's strictest threshold, which a lone true gain has to pass.
                "detectable": estimate.detectable(ALPHA / len(pairs)),
            }
        )
    for row, adjusted in zip(rows, holm([row["p"] for row in rows]), strict=True):
        direction = "better" if row["difference"] > 0 else "worse"
        row |= {"p_adjusted": adjusted, "verdict": direction if adjusted < ALPHA else "no evidence"}
    return pd.DataFrame(rows, columns=COLUMNS)


def _pairs(sides: Sequence[Side]) -> Iterator[tuple[Side, str, Side, list[int]]]:
    by_name = {(side.competitor.model, side.competitor.method): side for side in sides}
    for side in sides:
        control = by_name.get((side.competitor.model, side.competitor.control or ""))
        if control and (seeds := [seed for seed in side.values if seed in control.values]):
            yield side, "control", control, seeds
    # Both sides are picked on validation data: a pick by test score would favour itself.
    if yardstick := best_on_validation([side for side in sides if side.competitor.is_yardstick]):
        fair = [s for s in sides if not (s.competitor.is_yardstick or _is_reference(s.competitor))]
        for model in dict.fromkeys(side.competitor.model for side in fair):
            if best := best_on_validation([s for s in fair if s.competitor.model == model]):
                yield best, "yardstick", yardstick, list(best.values)


def _is_reference(competitor: CompetitorRecord) -> bool:
    """A method that is given labels does not speak for its model."""
    return competitor.reads_labels and competitor.has_epochs
