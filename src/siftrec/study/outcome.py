"""What one run found, and its file."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import numpy as np

from siftrec.common.files import replacing
from siftrec.evaluation.metrics import Ranks


@dataclass(frozen=True, eq=False)
class Outcome:
    choices: dict[str, dict[str, float]]
    """For each rule: its `epoch`, and what was measured on that epoch's weights."""
    ranks: dict[str, Ranks]
    """For each rule, the rank of each test row. Every user's metrics follow from these."""
    curve: list[dict[str, float]]
    seconds: float
    memory: int
    """The most bytes that the process held at the end of an epoch."""

    def save(self, path: Path) -> None:
        facts = {name: value for name, value in vars(self).items() if name != "ranks"}
        ranks = np.stack([self.ranks[rule] for rule in self.choices])
        with replacing(path) as draft:
            np.savez_compressed(draft, facts=json.dumps(facts).encode(), ranks=ranks)

    @classmethod
    def open(cls, path: Path) -> Self:
        with np.load(path) as arrays:
            facts = json.loads(arrays["facts"].item())
            return cls(ranks=dict(zip(facts["choices"], arrays["ranks"], strict=True)), **facts)
