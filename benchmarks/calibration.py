"""How often the verdict is wrong, and how often it finds a real gain, on simulated scores.

python benchmarks/calibration.py
"""

import runpy
from itertools import product
from pathlib import Path

import numpy as np

from siftrec.evaluation.statistics import Estimate

SIMULATION = runpy.run_path(str(Path(__file__).parents[1] / "tests/evaluation/test_statistics.py"))
REPEATS, GAIN = 4000, 0.1


def intervals(seeds, seed_noise, gain):
    rng = np.random.default_rng(1)
    tables = (SIMULATION["differences"](rng, seeds, seed_noise, gain) for _ in range(REPEATS))
    return np.array([Estimate.of(table).interval() for table in tables]).T


if __name__ == "__main__":
    truth = GAIN * SIMULATION["BASE"]
    print(
        "| Seeds | Seed noise | Equal methods called different | A 10% gain covered | And found |"
    )
    print("|---|---|---|---|---|")
    for seeds, seed_noise in product([2, 3, 5], [0.005, 0.02, 0.1]):
        low, high = intervals(seeds, seed_noise, 0)
        false = np.mean((low > 0) | (high < 0))
        low, high = intervals(seeds, seed_noise, GAIN)
        covered, found = np.mean((low < truth) & (truth < high)), np.mean(low > 0)
        print(f"| {seeds} | {seed_noise:.1%} | {false:.1%} | {covered:.1%} | {found:.0%} |")
