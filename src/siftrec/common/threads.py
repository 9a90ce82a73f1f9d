"""Sharing one job among threads. The work must release the GIL, as NumPy and our loops do."""

import os
import sys
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from functools import cache, cached_property
from itertools import pairwise
from threading import RLock
from typing import TYPE_CHECKING, Any, TypeVar

import numpy as np
from threadpoolctl import ThreadpoolController

Part = TypeVar("Part")
Result = TypeVar("Result")

PARTS_PER_THREAD = 4
_blas_lock = RLock()


def _renew_lock() -> None:
    """A forked child would otherwise wait for a thread that exists only in its parent."""
    global _blas_lock
    _blas_lock = RLock()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_renew_lock)


class CachedProperty(cached_property):
    """It lacks Python 3.11's one lock for all instances, which stalls threads and forks."""

    def __get__(self, instance: Any, owner: Any = None) -> Any:
        if instance is None:
            return self
        return vars(instance).setdefault(self.attrname, self.func(instance))


if TYPE_CHECKING:
    cached = cached_property
else:
    cached = CachedProperty


def cores() -> int:
    """The cores that this process may use, within any container's quota and OMP_NUM_THREADS."""
    import loky

    limit = os.environ.get("OMP_NUM_THREADS", "")
    return max(min(loky.cpu_count(), int(limit)), 1) if limit.isdecimal() else loky.cpu_count()


@contextmanager
def blas_threads(count: int, wait: bool = True) -> Iterator[None]:
    """BLAS has one setting for the whole process, so only one thread at a time may change it.

    A thread that does not `wait`, such as one that is serving, runs under the other's setting.
    """
    with ExitStack() as stack:
        if (lock := _blas_lock).acquire(blocking=wait):
            stack.callback(lock.release)
            stack.enter_context(thread_pools("blas").limit(limits=count))
        yield


def in_parallel(
    work: Callable[[Part], Result], parts: Sequence[Part], threads: int
) -> list[Result]:
    """Do the work on each part. BLAS gets no threads of its own, which would compete with these."""
    with blas_threads(1, wait=False):
        if min(threads, len(parts)) < 2:
            return [work(part) for part in parts]
        with ThreadPoolExecutor(threads) as pool:
            return list(pool.map(work, parts))


def even_spans(costs: np.ndarray, threads: int) -> list[slice]:
    """Divide rows into spans of about equal cost, a few for each thread."""
    totals = np.cumsum(costs)
    shares = np.linspace(0, totals[-1], 1 if threads == 1 else PARTS_PER_THREAD * threads, False)
    cuts = sorted({*totals.searchsorted(shares).tolist(), len(costs)})
    return [slice(start, stop) for start, stop in pairwise(cuts)]


def thread_pools(kind: str) -> Any:
    # SciPy has a BLAS of its own, which can be found only once it is loaded.
    return _find_thread_pools(kind, "scipy.linalg" in sys.modules)


@cache
def _find_thread_pools(kind: str, has_scipy: bool) -> Any:
    """Cached, because finding the libraries takes longer than serving a user."""
    return ThreadpoolController().select(user_api=kind)
