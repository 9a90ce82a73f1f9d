"""Time and peak memory of loading and splitting a simulated CSV log, at several sizes.

    python benchmarks/loading.py [ROWS...]

Each size is loaded in a new process, and its time includes importing the library.
"""

import resource
import sys
import time
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path
from tempfile import TemporaryDirectory

SIZES = (1_000_000, 3_000_000, 10_000_000)


def write_log(path: Path, rows: int) -> None:
    import pyarrow as pa
    import pyarrow.csv

    from siftrec.data.options import SimulationOptions
    from siftrec.data.simulation import simulate

    log = simulate(SimulationOptions(users=rows // 20, items=rows // 100, interactions=rows))
    options = pyarrow.csv.WriteOptions(quoting_style="none")
    pyarrow.csv.write_csv(pa.table(log), path, options)


def measure(path: Path) -> tuple[float, float]:
    """Seconds, and the process's peak memory in GB."""
    start = time.perf_counter()
    from siftrec.data.loading import load
    from siftrec.data.options import DataOptions

    load(path, DataOptions(clean="dwell >= 10"))
    seconds = time.perf_counter() - start
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    return seconds, peak * (1 if sys.platform == "darwin" else 1024) / 1e9


def main() -> None:
    print(f"{'rows':>12} {'file MB':>8} {'seconds':>8} {'s/million':>10} {'peak GB':>8}")
    with (
        TemporaryDirectory() as folder,
        ProcessPoolExecutor(1, get_context("spawn"), max_tasks_per_child=1) as processes,
    ):
        path = Path(folder, "log.csv")
        for rows in map(int, sys.argv[1:] or SIZES):
            processes.submit(write_log, path, rows).result()
            seconds, peak = processes.submit(measure, path).result()
            megabytes, rate = path.stat().st_size / 1e6, seconds / rows * 1e6
            print(f"{rows:12,} {megabytes:8.0f} {seconds:8.1f} {rate:10.2f} {peak:8.2f}")


if __name__ == "__main__":
    main()
