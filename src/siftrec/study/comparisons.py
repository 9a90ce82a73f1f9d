"""Choose the pairs of competitors to compare, and give a verdict on each pair."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from siftrec.evaluation.statistics import ALPHA, Estimate, holm
from siftrec.study.storage.manifest import CompetitorRecord

AGAINST_BASELINE = "yardstick"  # the value in the column `against`, which format 1 fixes
COLUMNS = (
    *("model", "method", "against", "baseline_model", "baseline_method", "seeds"),
    *("score", "baseline_score", "difference", "low", "high"),
    *("p", "p_adjusted", "verdict", "detectable"),
)


@dataclass(frozen=True, eq=False)
class ComparisonSide:
    """One side of a comparison: a competitor's results under one rule."""

    competitor: CompetitorRecord
    values: dict[int, np.ndarray]
    """For each seed, each list's test score."""
    validation: float
    users: np.ndarray | None = None
    """A number for the user of each list. In a rolling split, a user can have several lists."""

    def table(self, seeds: Sequence[int] | None = None) -> np.ndarray:
        """Return the seeds × users scores. A model without epochs has one row for all seeds."""
        chosen = seeds if seeds and self.competitor.has_epochs else self.values
        return np.stack([self.values[seed] for seed in chosen])


def best_on_validation(sides: Sequence[ComparisonSide]) -> ComparisonSide | None:
    return max(sides, key=lambda side: side.validation, default=None)


def compare(sides: Sequence[ComparisonSide]) -> pd.DataFrame:
    """Make the paired comparisons, and apply Holm's correction to them as one family."""
    pairs = list(_list_pairs(sides))
    rows = []
    for side, against, baseline, seeds in pairs:
        ours, theirs = side.table(seeds), baseline.table(seeds)
        estimate = Estimate.of(ours - theirs, side.users)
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
                # A single true gain has to pass Holm's strictest threshold.
                "detectable": estimate.detectable(ALPHA / len(pairs)),
            }
        )
    for row, adjusted in zip(rows, holm([row["p"] for row in rows]), strict=True):
        direction = "better" if row["difference"] > 0 else "worse"
        row |= {"p_adjusted": adjusted, "verdict": direction if adjusted < ALPHA else "no evidence"}
    return pd.DataFrame(rows, columns=COLUMNS)


def _list_pairs(
    sides: Sequence[ComparisonSide],
) -> Iterator[tuple[ComparisonSide, str, ComparisonSide, list[int]]]:
    by_name = {(side.competitor.model, side.competitor.method): side for side in sides}
    for side in sides:
        control = by_name.get((side.competitor.model, side.competitor.control or ""))
        if control and (seeds := [seed for seed in side.values if seed in control.values]):
            yield side, "control", control, seeds
    # Both sides are picked on validation data: picking by test score would bias the result.
    if baseline := best_on_validation([side for side in sides if side.competitor.is_yardstick]):
        # A method that reads the noise labels never represents its model against a baseline.
        fair = [s for s in sides if not (s.competitor.reads_labels and s.competitor.has_epochs)]
        fair = [side for side in fair if not side.competitor.is_yardstick]
        for model in dict.fromkeys(side.competitor.model for side in fair):
            if best := best_on_validation([s for s in fair if s.competitor.model == model]):
                yield best, AGAINST_BASELINE, baseline, list(best.values)
