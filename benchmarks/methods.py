"""Each method's epoch as a multiple of plain training's, at equal batch size, and its memory.

    python benchmarks/methods.py DATA gmf erm,rce,tce,dcf,udt,deca,decap

Each has one thread and a process of its own. The first method is the measure of the rest.
"""

import sys
from concurrent.futures import ProcessPoolExecutor

from epochs import measure_ours

REPEATS = 4  # With these, most epochs come after every method's warm-up.

if __name__ == "__main__":
    data, model, methods = sys.argv[1:]
    plain = None
    for method in methods.split(","):
        with ProcessPoolExecutor(1, max_tasks_per_child=1) as process:
            times = process.submit(measure_ours, data, model, REPEATS, method=method).result()
        plain = plain or times["epoch"]
        print(
            f"{model} {method:6} epoch {times['epoch']:6.3f} s  {times['epoch'] / plain:4.2f}x  "
            f"{times['memory'] / 1e9:4.2f} GB",
            flush=True,
        )
