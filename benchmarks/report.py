"""Time the report of a 100-run study: `python benchmarks/report.py [--datasets N] [--out DIR]`.

The study is made up, not trained: 4 models × 8 methods × 3 seeds and 4 yardsticks on each data
set, with 3 rules, 500 evaluated epochs a run and 5,000 test users. The time is that of the whole
`siftrec report` command, in a new process.
"""

import argparse
import runpy
import subprocess
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

MODELS = ["gmf", "neumf", "cdae", "lightgcn"]
METHODS = ["erm", "rce", "tce", "deca", "dcf", "udt", "bod", "clean-only"]
invent_study = runpy.run_path(str(Path(__file__).parents[1] / "tests/report/invented.py"))[
    "invent_study"
]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--datasets", type=int, default=1)
    parser.add_argument("--out", type=Path, help="keep the study in this folder")
    arguments = parser.parse_args()
    with TemporaryDirectory() as scratch:
        folder = arguments.out or Path(scratch)
        study = invent_study(
            folder,
            datasets=[f"shop-{n + 1}" for n in range(arguments.datasets)],
            models=MODELS,
            methods=METHODS,
            yardsticks=["popularity", "recent", "itemknn", "ease"],
            rules=["ndcg", "loss", "trimmed"],
            epochs=500,
            users=5_000,
        )
        start = time.perf_counter()
        command = [sys.executable, "-m", "siftrec", "report", str(folder)]
        subprocess.run(command, check=True, capture_output=True)
        seconds, size = time.perf_counter() - start, (folder / "report.html").stat().st_size
    print(f"{len(study.runs)} runs: {seconds:.1f} s, and report.html has {size / 1e6:.1f} MB")


if __name__ == "__main__":
    main()
