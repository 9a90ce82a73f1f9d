"""The search's choice, in words."""

from collections.abc import Iterator, Sequence
from math import ceil

import numpy as np

from siftrec.evaluation.validation import DEPTH
from siftrec.fitting.auto.mixing import Mix
from siftrec.fitting.auto.trials import Trials, Tried
from siftrec.fitting.auto.validation import Scores, ValidationScorer


def reasons(
    trials: Trials, judge: ValidationScorer, finalists: Sequence[Tried], mix: Mix, newcomers: Tried
) -> Iterator[str]:
    is_graded, baseline = bool(np.ptp(judge.gains)), finalists[0]

    def shown(scores: Scores) -> str:
        return f"{scores.plain.mean():.4f}" + (f" ({scores.merit:.4f})" if is_graded else "")

    yield (
        f"auto tried {len(trials.log)} candidates within a budget of {ceil(trials.budget):,} s. "
        f"The best of each kind, by NDCG@{DEPTH} on {len(judge.users):,} validation users"
        + (" (and graded by the signal, which decides):" if is_graded else ":")
    )
    for tried in sorted(finalists, key=lambda tried: -tried.scores.merit):
        yield f"  {shown(tried.scores)} {tried.label}"
    yield from (f"Skipped: {reason}" for reason in trials.skipped.values() if reason)
    if mix.scores is baseline.scores:
        yield f"Chose {baseline.label}, the best baseline, as nothing was clearly better."
    else:
        members = " + ".join(f"{p.share:.0%} {p.tried.label}" for p in mix.parts if p.share)
        yield (
            f"Chose {members}. On validation it scores {shown(mix.scores)}, "
            f"and the best baseline, {baseline.label}, {shown(baseline.scores)}."
        )
    for part in mix.parts:
        if not part.share:
            yield f"Kept {part.tried.label} to break ties and to find similar items."
    yield f"Users with no history get {newcomers.label}."
