"""The time and memory of `siftrec fit` on large simulated logs: the figures in docs/performance.md.

    python benchmarks/large_logs.py FOLDER EVENTS ITEMS [FIT OPTION...]

The log is written to FOLDER once, as CSV. It covers a year. Each user has three tastes, items and
users both have heavy tails, and each item is most popular in the weeks after it appears.
"""

import os
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.csv

DAYS, EVENTS_A_USER, ITEMS_A_TASTE, START = 365, 30, 250, 1_704_067_200


def write_log(path, events, n_items):
    rng, n_users = np.random.default_rng(0), events // EVENTS_A_USER
    activity = rng.lognormal(0, 1, n_users).cumsum()
    tastes = rng.integers(n_items // ITEMS_A_TASTE, size=(n_users, 3))
    appeal, births = rng.lognormal(0, 1.5, n_items), rng.integers(-3 * DAYS, DAYS, n_items)
    schema = pa.schema(dict.fromkeys(("user", "item", "time"), pa.int64()))
    with pyarrow.csv.CSVWriter(path, schema) as file:
        for day in range(DAYS):
            size, ages = -(-events // DAYS), day - births
            shares = np.append(0, (appeal * (ages >= 0) * (1 + 5 * 0.95 ** abs(ages))).cumsum())
            users = activity.searchsorted(rng.random(size) * activity[-1])
            first = tastes[users, rng.integers(3, size=size)] * ITEMS_A_TASTE
            low, high = shares[first], shares[first + ITEMS_A_TASTE]
            is_any = rng.random(size) < 0.3
            low[is_any], high[is_any] = 0, shares[-1]
            items = shares.searchsorted(rng.uniform(low, high)) - 1
            times = START + 86_400 * day + np.sort(rng.integers(86_400, size=size))
            file.write(pa.table([users, items, times], schema=schema))


if __name__ == "__main__":
    folder, events, n_items, *options = sys.argv[1:]
    log = Path(folder, f"{events}-{n_items}.csv")
    if not log.exists():
        write_log(log, int(float(events)), int(float(n_items)))
    model, start = log.with_suffix(".siftrec"), time.perf_counter()
    command = subprocess.Popen(
        [sys.executable, "-m", "siftrec", "fit", log, "--out", model, *options]
    )
    _, failed, usage = os.wait4(command.pid, 0)
    seconds, cpu = time.perf_counter() - start, usage.ru_utime + usage.ru_stime
    print(f"{seconds:.0f} s, {cpu:.0f} s of CPU, at most {usage.ru_maxrss * 1024 / 1e9:.1f} GB")
    sys.exit(bool(failed))
