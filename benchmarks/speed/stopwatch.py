"""What every library's side shares. It runs in their environments, so it needs no package.

A side is a process that has imported its library. For each job it forks a copy of itself, so that
no job inherits another's memory or caches, and none pays for imports.
"""

import json
import os
import sys
import time
import traceback
from multiprocessing import get_context
from pathlib import Path

SHORT = 0.5  # Seconds. A ranking this short is repeated, as the first fills caches.


def seconds(action, *arguments, **options):
    start = time.perf_counter()
    action(*arguments, **options)
    return time.perf_counter() - start


def peak_memory():
    """This process's most resident bytes. `ru_maxrss` would also count those of its parent."""
    return 1024 * int(Path("/proc/self/status").read_text().split("VmHWM:")[1].split()[0])


def serve(*tasks):
    """Run a job for each line of input. A task yields figures as it gets them, which go to output.

    So a job that is stopped at its time limit still reports what it had measured.
    """
    replies = os.fdopen(os.dup(1), "w", buffering=1)
    os.dup2(2, 1)  # Libraries print.

    def work(task, arguments):
        try:
            for figures in task(**arguments):
                print(json.dumps({"memory": peak_memory()} | figures), file=replies)
        except Exception as error:
            traceback.print_exc()
            print(json.dumps({"note": f"failed: {error!r}"[:200]}), file=replies)

    for line in sys.stdin:
        name, arguments, limit = json.loads(line)
        task = next(task for task in tasks if task.__name__ == name)
        job = get_context("fork").Process(target=work, args=(task, arguments))
        job.start()
        job.join(limit)
        if job.exitcode != 0:
            note = f"stopped after {limit:g} s" if job.is_alive() else f"exit {job.exitcode}"
            job.kill()
            job.join()
            print(json.dumps({"note": note}), file=replies)
        print(file=replies)
