"""A worker's start, which ties its life to its command's. This import must be quick."""

import gc
import os
import signal
import time
from importlib import import_module
from threading import Thread

import psutil


def start(parent: int) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # On Ctrl-C, the parent ends the workers.
    Thread(target=_exit_after, args=[parent], daemon=True).start()
    # PyTorch's objects are never garbage, and searching them for some takes a sixth of the start.
    gc.disable()
    import_module("siftrec.study.execution.local")
    gc.freeze()
    gc.enable()


def _exit_after(parent: int) -> None:
    # An orphan gets another parent, except on Windows.
    while os.getppid() == parent if psutil.POSIX else psutil.pid_exists(parent):
        time.sleep(0.2)
    os._exit(1)
