"""How sure a mean is, when both the seeds and the users could have been others.

Values form a table of seeds × users. In a two-way analysis of variance with mean squares S, U and R
(seeds, users, residual), the mean's variance has two independent parts,

    from seeds = S / cells,    from users = max(U − R, 0) / cells

and the interval is the mean ± √Σ t²·part, each part with the t quantile of its own degrees of
freedom (Banerjee, 1961). Pooled degrees of freedom (Satterthwaite) give narrower intervals, but
with two or three seeds they call equal methods different up to 12% of the time.

In a rolling backtest a user can have several lists, which are not independent. Each user's
deviations from the mean are then added up first, as for a ratio estimator (Cochran, 1977).
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.special import stdtrit

ALPHA = 0.05
POWER = 0.8
SMALLEST_P = 1e-12


@dataclass(frozen=True)
class Estimate:
    mean: float
    parts: tuple[tuple[float, int], ...]
    """Each source of chance: its share of the mean's variance, and its degrees of freedom."""

    @classmethod
    def of(cls, values: np.ndarray, users: np.ndarray | None = None) -> Self:
        """From seeds × lists. A single row leaves the seeds' part unmeasured.

        `users` has the user of each list, where one user may have several.
        """
        values = values if users is None else _by_user(values, users)
        n_seeds, n_users = values.shape
        mean, by_seed, by_user = float(values.mean()), values.mean(1), values.mean(0)
        if n_users < 2:
            return cls(mean, ((np.inf, 1),))
        from_users = by_user.var(ddof=1) / n_users
        if n_seeds < 2:
            return cls(mean, ((from_users, n_users - 1),))
        residuals = values - by_seed[:, None] - by_user + mean
        from_users -= (residuals**2).sum() / ((n_seeds - 1) * (n_users - 1) * values.size)
        from_seeds = by_seed.var(ddof=1) / n_seeds
        return cls(mean, ((from_seeds, n_seeds - 1), (max(from_users, 0), n_users - 1)))

    @property
    def error(self) -> float:
        """The standard error."""
        return float(sum(variance for variance, _ in self.parts) ** 0.5)

    def margin(self, alpha: float = ALPHA) -> float:
        """Half the width of the interval that misses the true mean at most `alpha` of the time."""
        return sum(stdtrit(df, alpha / 2) ** 2 * variance for variance, df in self.parts) ** 0.5

    def interval(self, alpha: float = ALPHA) -> tuple[float, float]:
        return self.mean - self.margin(alpha), self.mean + self.margin(alpha)

    def p_value(self) -> float:
        """The smallest `alpha` whose interval leaves out zero."""
        from scipy.optimize import brentq  # A slow import, which training has no use for.

        def excess(log_alpha: float) -> float:
            return self.margin(np.exp(log_alpha)) - abs(self.mean)

        bounds = np.log(SMALLEST_P), -1e-9
        if excess(bounds[1]) >= 0:
            return 1.0
        return SMALLEST_P if excess(bounds[0]) <= 0 else float(np.exp(brentq(excess, *bounds)))

    def detectable(self, alpha: float = ALPHA) -> float:
        """About the smallest true mean that would be told from zero four times in five."""
        return self.margin(alpha) + self.margin(2 * (1 - POWER))


def _by_user(values: np.ndarray, users: np.ndarray) -> np.ndarray:
    """One column for each user, with the same mean, and the variance of a clustered sample."""
    _, owners, counts = np.unique(users, return_inverse=True, return_counts=True)
    if len(counts) == len(users):
        return values
    sums = np.stack([np.bincount(owners, row) for row in values])
    means = values.mean(1, keepdims=True)
    return means + (sums - counts * means) / counts.mean()


def holm(p_values: Sequence[float]) -> np.ndarray:
    """P-values adjusted so that the chance of any false claim in the family stays within alpha."""
    order = np.argsort(p_values)
    scaled = np.asarray(p_values)[order] * np.arange(len(order), 0, -1)
    adjusted = np.empty(len(order))
    adjusted[order] = np.minimum(np.maximum.accumulate(scaled), 1)
    return adjusted
