"""Time every model, method, rule and command, with RecBole and Cornac beside us.

    python benchmarks/run.py --data ML100K --recbole PYTHON --cornac PYTHON
    python benchmarks/run.py peers --only gmf,ease --shape many-items --recbole PYTHON
    python benchmarks/run.py --tables

Each row is added to a file when it is measured, and replaces an earlier one of its name in the
tables, which are printed at the end. It needs Linux.
"""

import argparse
import json
import os
import sys
import time
from importlib.metadata import version
from pathlib import Path
from tempfile import TemporaryDirectory

from speed.groups import GROUPS, SHAPES, Groups
from speed.tables import fill_page, tables


def parsed():
    def listed(text):
        return text.split(",")

    def path(text):
        return Path(text).absolute()  # Resolving a link to Python would leave its environment.

    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    add = parser.add_argument
    add("groups", nargs="*", metavar="GROUP", help=f"by default all: {', '.join(GROUPS)}")
    add("--data", type=path, action="append", default=[], help="a real log, for peers and bpr")
    add("--recbole", type=path, help="a Python that has recbole.txt installed")
    add("--cornac", type=path, help="a Python that has cornac.txt installed")
    add("--only", type=listed, help="these models, methods, rules or commands")
    add("--shape", type=listed, default=list(SHAPES), help=f"of {', '.join(SHAPES)}; or none")
    add("--limit", type=float, default=10, help="seconds for a peer's job on a simulated input")
    add("--rounds", type=int, default=3, help="times that a job is run beside its peers")
    add("--tiny", action="store_true", help="tiny inputs, to see that it all runs")
    add("--rows", type=path, default=path("runs/speed.jsonl"), help="the file of rows")
    add("--tables", action="store_true", help="measure nothing: print the file's tables")
    add("--page", type=path, help="put the tables in this page's marked places")
    arguments = parser.parse_args()
    if unknown := {*arguments.groups, *arguments.shape} - {*GROUPS, *SHAPES, "none"}:
        parser.error(f"there is no group or shape named {unknown.pop()}")
    arguments.shape = [shape for shape in arguments.shape if shape != "none"]
    return arguments


def machine():
    processor = Path("/proc/cpuinfo").read_text().split("model name")[-1].split("\n")[0][3:]
    versions = ", ".join(f"{name} {version(name)}" for name in ("torch", "numba", "numpy"))
    kernels = os.environ.get("OPENBLAS_CORETYPE", "its own choice of")
    return (
        f"{os.cpu_count()} cores ({processor}), with {versions}, and OpenBLAS "
        f"using {kernels} kernels"
    )


def measure(arguments):
    arguments.rows.parent.mkdir(parents=True, exist_ok=True)
    with (
        TemporaryDirectory() as folder,
        arguments.rows.open("a", buffering=1) as rows,
        arguments.rows.with_suffix(".log").open("a") as log,
    ):
        print(json.dumps({"group": "machine", "name": machine()}), file=rows)
        groups, start = Groups(arguments, Path(folder), log), time.perf_counter()
        for group in arguments.groups or GROUPS:
            for row in getattr(groups, group)():
                print(json.dumps({"group": group} | row), file=rows)
                told = filter(None, map(row.get, ("input", "name", "side", "note")))
                print(
                    f"{time.perf_counter() - start:5.0f} s", group, *told, sep="  ", file=sys.stderr
                )


def main():
    arguments = parsed()
    if not arguments.tables:
        measure(arguments)
    made = tables([json.loads(line) for line in arguments.rows.read_text().splitlines()])
    if arguments.page:
        arguments.page.write_text(fill_page(arguments.page.read_text(), made))
    else:
        print(*(f"## {name}\n\n{text}" for name, text in made.items()), sep="\n\n")


if __name__ == "__main__":
    main()
