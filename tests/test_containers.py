"""What containers do to a process: nothing can be written, and memory has a limit."""

import proclimits
import pytest
from numba.core.caching import CacheImpl

from siftrec import SiftrecError
from siftrec.common import memory
from siftrec.common.compiled import compiled


def test_a_loop_compiles_with_nowhere_to_cache_it(monkeypatch):
    monkeypatch.setattr(CacheImpl, "_locator_classes", [])
    assert compiled(lambda number: number + 1)(2) == 3


def test_work_beyond_the_containers_limit_is_refused(monkeypatch):
    budget = proclimits.MemoryBudget(limit=10**9, used=4 * 10**8, available=6 * 10**8)
    monkeypatch.setattr(proclimits, "get_memory_budget", lambda: budget)
    with pytest.raises(SiftrecError, match=r"needs about 0\.7 GB of memory, and 0\.6 GB is free"):
        memory.require(7e8, "The job")
