"""The one look at the test rows: the chosen model beside popularity and the best baseline."""

from dataclasses import replace
from typing import Any

import numpy as np

from siftrec.common.component import Spec
from siftrec.data.interactions import Indices
from siftrec.data.split import Parts
from siftrec.evaluation.backtest import Backtest
from siftrec.evaluation.statistics import Estimate
from siftrec.evaluation.validation import affordable_lists
from siftrec.fitting.auto.choice import label_of
from siftrec.models.estimator import Fitted, Job
from siftrec.models.popularity import Popularity
from siftrec.scoring.card import Verdict


def score_on_test(
    chosen: Fitted, baseline: Spec[Any], parts: Parts, job: Job, ks: tuple[int, ...]
) -> dict[str, Any]:
    """The fields of the card. Each rival learns from the rows that the chosen model did."""
    rows = chosen.ranker.rows
    if not (test := Backtest.of_test(parts).only_clean().sample(affordable_lists(rows))):
        return {"test_users": 0, "test": {}, "test_popularity": {}}

    def lists_of(fitted: Fitted) -> Indices:
        return test.lists(fitted.rankers(test), max(ks), job.threads).items

    def scores_of(rival: Spec[Any]) -> dict[str, np.ndarray]:
        fitted = rival.cls.fit_job(rival.config, replace(job, rows=rows))
        return test.metrics(lists_of(fitted), ks)

    lists, metric, plain = lists_of(chosen), f"ndcg@{max(ks)}", Spec[Any].of(Popularity)
    baseline = plain if baseline.cls.obstacle(baseline.config, rows) else baseline
    ours, popular = test.metrics(lists, ks), scores_of(plain)
    theirs = (popular if label_of(baseline) == plain.name else scores_of(baseline))[metric]
    margins = [
        Estimate.of(v[None], test.users).margin() for v in (ours[metric], ours[metric] - theirs)
    ]
    margin, gain_margin = (float(m) if np.isfinite(m) else None for m in margins)
    timeline = parts.rolling.timeline if parts.rolling else None
    verdict = Verdict(
        metric=metric,
        score=ours[metric].mean(),
        margin=margin,
        baseline=label_of(baseline),
        baseline_score=theirs.mean(),
        gain_margin=gain_margin,
        coverage=len(np.unique(lists[lists >= 0])) / test.windows[-1].holdout.seen.n_items,
        period=timeline.describe() if timeline else None,
        horizon=timeline.horizon if timeline else None,
    )
    return {
        "test_users": len(np.unique(test.users)),
        "test": {name: float(values.mean()) for name, values in ours.items()},
        "test_popularity": {name: float(values.mean()) for name, values in popular.items()},
        "verdict": verdict,
    }
