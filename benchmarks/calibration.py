"""How often the verdict is wrong, and how often it finds a real gain, on simulated scores.

python benchmarks/calibration.py
"""

import runpy
from itertools import product
from pathlib import Path

import numpy as np

from siftrec.evaluation.statistics import ALPHA, Estimate

SIMULATION = runpy.run_path(str(Path(__file__).parents[1] / "tests/evaluation/test_statistics.py"))
REPEATS, GAIN, FAMILY = 4000, 0.1, 12
HEADINGS = "Seeds", "Seed noise", "Equal, called different", "Gain covered", "Found", "Among 12"


def estimates(seeds, seed_noise, gain):
    rng = np.random.default_rng(1)
    tables = (SIMULATION["differences"](rng, seeds, seed_noise, gain) for _ in range(REPEATS))
    return [Estimate.of(table) for table in tables]


def share_beyond(estimates, value, alpha=ALPHA):
    return np.mean([abs(estimate.mean - value) > estimate.margin(alpha) for estimate in estimates])


if __name__ == "__main__":
    print(f"| {' | '.join(HEADINGS)} |\n{'|---' * len(HEADINGS)}|")
    for seeds, seed_noise in product([3, 5, 10], [0.005, 0.02, 0.1]):
        equal, gaining = (estimates(seeds, seed_noise, gain) for gain in (0, GAIN))
        shares = [
            share_beyond(equal, 0),
            1 - share_beyond(gaining, GAIN * SIMULATION["BASE"]),
            share_beyond(gaining, 0),
            share_beyond(gaining, 0, ALPHA / FAMILY),
        ]
        print(f"| {seeds} | {' | '.join(f'{share:.1%}' for share in [seed_noise, *shares])} |")
