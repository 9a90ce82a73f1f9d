"""Each method's epoch as a multiple of plain training's, at equal batch size, and its memory.

    python benchmarks/methods.py DATA gmf erm,rce,tce,dcf,udt,deca,decap

Each has one thread and a process of its own. The first method is the measure of the rest.
"""

import sys
from concurrent.futures import ProcessPoolExecutor

from epochs import measure_ours

REPEATS = 4  # With these, most epochs come after every method's warm-up.
ROUNDS = 3  # The methods take turns, and each keeps its best, as a shared machine's speed drifts.


def measure(data, model, method):
    with ProcessPoolExecutor(1, max_tasks_per_child=1) as process:
        return process.submit(measure_ours, data, model, REPEATS, method=method).result()


if __name__ == "__main__":
    data, model, methods = *sys.argv[1:3], sys.argv[3].split(",")
    rounds = [{method: measure(data, model, method) for method in methods} for _ in range(ROUNDS)]
    epochs = {method: min(times[method]["epoch"] for times in rounds) for method in methods}
    for method, epoch in epochs.items():
        memory = max(times[method]["memory"] for times in rounds)
        ratio = epoch / epochs[methods[0]]
        print(f"{model} {method:6} epoch {epoch:6.3f} s  {ratio:4.2f}x  {memory / 1e9:4.2f} GB")
