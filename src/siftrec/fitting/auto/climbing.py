"""Improving a candidate by moving one option at a time along its ladder of values."""

from collections.abc import Callable
from typing import Any

import numpy as np

from siftrec.common.component import Spec
from siftrec.fitting.auto.families import BY_RATIO, SIZES, Ladders, move_along, value_on
from siftrec.fitting.auto.trials import Tried
from siftrec.fitting.auto.validation import CLEAR, STEP, Scores

PASSES = 2
SHARPNESS = 2

Attempt = Callable[[Spec[Any], Tried], Tried | None]
"""Tries a candidate against the best so far."""


def hill_climb(best: Tried, ladders: Ladders, attempt: Attempt, settles: bool = False) -> Tried:
    """Step for as long as that gains. A size makes a model larger, so it needs a clear gain.

    If it `settles`, each option ends between the values that validation cannot tell apart. A few
    more events then move it a little, where they could have moved it by a whole step.
    """
    seen, between = {best.spec.config.model_dump_json()}, {}
    for name, ladder in [*ladders.items()] * PASSES:
        nearby = {value_on(name, best.spec): best.scores}
        for direction in (1, -1):
            place = ladder.index(value_on(name, best.spec))
            for value in ladder[place::direction][1:]:
                spec = move_along(name, best.spec, value)
                if (options := spec.config.model_dump_json()) in seen:
                    break
                seen.add(options)
                if not (tried := attempt(spec, best)):
                    break
                nearby[value], by = tried.scores, CLEAR if name in SIZES and direction > 0 else STEP
                if not tried.scores.beats(best.scores, by):
                    break
                best = tried
        if len(nearby) > 1 and name not in SIZES and None not in nearby:
            between[name] = _weighted_value(nearby, best.scores, name in BY_RATIO)
    spec = best.spec
    for name, value in between.items():
        spec = move_along(name, spec, value)
    is_new = settles and spec.config.model_dump_json() not in seen
    settled = attempt(spec, best) if is_new else None
    return settled if settled and not best.scores.beats(settled.scores, CLEAR) else best


def _weighted_value(nearby: dict[float, Scores], best: Scores, is_by_ratio: bool) -> float:
    """A value's weight falls with the standard errors by which it loses."""
    gains = [scores.gain_over(best) for scores in nearby.values()]
    weights = np.exp([SHARPNESS * min(gain.mean / (gain.error or 1), CLEAR) for gain in gains])
    if is_by_ratio:
        return float(f"{np.exp(np.average(np.log([*nearby]), weights=weights)):.2g}")
    return round(float(np.average([*nearby], weights=weights)), 1)
