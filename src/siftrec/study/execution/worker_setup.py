"""The start of a local worker process. It imports little, so that it takes effect at once."""

import gc
import os
import signal
import time
from threading import Thread

import psutil


def initialise(parent: int) -> None:
    """Initialise a worker process so that it exits when the parent does."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # On Ctrl-C, the parent stops the workers.
    Thread(target=_exit_with_parent, args=[parent], daemon=True).start()
    # Garbage collection slows the imports by a sixth. The worker's first task enables it again.
    gc.disable()


def _exit_with_parent(parent: int) -> None:
    # An orphaned process gets a new parent, except on Windows.
    while os.getppid() == parent if psutil.POSIX else psutil.pid_exists(parent):
        time.sleep(0.2)
    os._exit(1)
