"""What a second core gains in `fit`, and how long one list takes: for docs/performance.md.

python benchmarks/shipping.py cores DATA [MODEL...]
python benchmarks/shipping.py serving DATA [MODEL...]
"""

import subprocess
import sys
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

import numpy as np
from speed.stopwatch import seconds

import siftrec

ROUNDS = 2


def cores(split, name):
    """All of `fit` after loading. One thread and two take turns, and keep their best times."""
    siftrec.fit(siftrec.simulate(), model=name)  # Loads the compiled loops.
    turns = [
        [seconds(siftrec.fit, split, model=name, jobs=jobs) for jobs in (1, 2)]
        for _ in range(ROUNDS)
    ]
    one, two = np.min(turns, 0)
    return f"{one:.2f} s on one thread, {two:.2f} s on two: {one / two:.2f} times"


def serving(split, name):
    """The median over ten commands, and over a Python call for each of up to 1,000 users."""
    with TemporaryDirectory() as folder:
        siftrec.fit(split, model=name).save(path := Path(folder, "model"))
        model, size = siftrec.load_model(path), path.stat().st_size / 1e6
        users = model.users.ids[:1000].tolist()
        command = [Path(sys.executable).with_name("siftrec"), "recommend", path, "--user"]
        commands = [
            seconds(subprocess.run, [*command, str(user)], capture_output=True, check=True)
            for user in users[:10]
        ]
        calls = 1000 * np.array([seconds(model.recommend, user) for user in users])
    return (
        f"{size:,.0f} MB, command {median(commands):.2f} s, "
        f"call {median(calls):.2f} ms, and {np.quantile(calls, 0.9):.2f} ms at the 90th percentile"
    )


measure, split = {"cores": cores, "serving": serving}[sys.argv[1]], siftrec.load(sys.argv[2])
for name in sys.argv[3:] or ("ease", "itemknn", "als", "auto"):
    print(f"{split.name}, {name}: {measure(split, name)}", flush=True)
