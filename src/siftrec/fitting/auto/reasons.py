"""The search's choice, in words."""

from collections.abc import Iterator, Sequence
from math import ceil

import numpy as np

from siftrec.common.component import Spec
from siftrec.evaluation.validation import DEPTH
from siftrec.fitting.auto.baselines import Baselines
from siftrec.fitting.auto.choice import Choice, label_of
from siftrec.fitting.auto.mixing import Mix
from siftrec.fitting.auto.trials import Tried
from siftrec.fitting.auto.validation import Scores
from siftrec.models.trending import Lift


def reasons(
    baselines: Baselines, finalists: Sequence[Tried], mix: Mix, choice: Choice
) -> Iterator[str]:
    trials, judge, baseline = baselines.trials, baselines.judge, baselines.best
    is_graded = bool(np.ptp(judge.gains))

    def shown(scores: Scores) -> str:
        return f"{scores.plain.mean():.4f}" + (f" ({scores.merit:.4f})" if is_graded else "")

    yield (
        f"auto tried {len(trials.log)} candidates within a budget of {ceil(trials.budget):,} s. "
        f"The best of each kind, by NDCG@{DEPTH} on {len(judge.backtest):,} validation lists"
        + (" (and graded by the signal, which decides):" if is_graded else ":")
    )
    for tried in sorted(finalists, key=lambda tried: -tried.scores.merit):
        yield f"  {shown(tried.scores)} {tried.label}"
    yield from (f"Skipped: {reason}" for reason in trials.skipped.values() if reason)
    if mix.is_baseline:
        yield f"Chose {baseline.label}, the best baseline, as no blend was better."
    else:
        members = " + ".join(f"{p.share:.0%} {p.tried.label}" for p in mix.parts if p.share)
        yield (
            f"Chose {members}. On validation it scores {shown(mix.scores)}, "
            f"and the best baseline, {baseline.label}, {shown(baseline.scores)}."
        )
    if choice.lift:
        lift = label_of(Spec(Lift, choice.lift))
        yield f"Each item's trend multiplies the scores of taste, as {lift}."
    for part in mix.parts:
        if not part.share:
            yield f"Kept {part.tried.label} to break ties and to find similar items."
    yield f"Users with no history get {label_of(choice.newcomers.spec)}."
    if choice.periods:
        yield "For lack of times, recent takes each part of the split as a period."
