"""Tying a worker's life to its command's. It is a worker's first import, so it must be quick."""

import os
import signal
import time
from threading import Thread

import psutil


def follow(parent: int) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # On Ctrl-C, the parent ends the workers.
    Thread(target=_exit_after, args=[parent], daemon=True).start()


def _exit_after(parent: int) -> None:
    # An orphan gets another parent, except on Windows.
    while os.getppid() == parent if psutil.POSIX else psutil.pid_exists(parent):
        time.sleep(0.2)
    os._exit(1)
