import subprocess
import sys

import pytest

SCRIPT = """
import numpy as np
from siftrec.data.interactions import Interactions
from siftrec.scoring.query import Query
from helpers import ranker_of, trained

def peak():
    return int(open("/proc/self/status").read().split("VmHWM:")[1].split()[0])

imports, size = peak(), 100_000
users, items = np.arange(2 * size) // 2, np.random.default_rng(0).integers(size // 2, size=2 * size)
rows = Interactions(users, items + np.arange(2 * size) % 2 * size // 2, size, size)
model = trained(("lightgcn", {"batch_size": 100_000}), rows=rows, epochs=1).model
ranker_of(model).lists(Query(np.arange(500), rows, rows), 10)
print(peak() - imports)
"""


@pytest.mark.skipif(sys.platform != "linux", reason="it reads the peak from /proc")
def test_lightgcn_on_100_000_users_and_items_needs_under_a_gigabyte(pytestconfig):
    kilobytes = subprocess.check_output(
        [sys.executable, "-c", SCRIPT], cwd=pytestconfig.rootpath / "tests"
    )
    assert int(kilobytes) < 6e5  # Imports take 0.4 GB with PyTorch for a CPU, and more for CUDA.
