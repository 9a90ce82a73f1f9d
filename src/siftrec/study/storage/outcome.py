"""The results of one run, and the file that stores them."""

import json
from dataclasses import dataclass, field
from io import BytesIO
from pathlib import Path
from typing import Any, Self
from zipfile import BadZipFile

import numpy as np

from siftrec.evaluation.metrics import Ranks

ARRAYS = ("ranks", "ranks_among_all")
UNREADABLE = OSError, ValueError, EOFError, BadZipFile


@dataclass(frozen=True, eq=False)
class Outcome:
    choices: dict[str, dict[str, float]]
    """For each rule: its `epoch`, and what was measured on that epoch's weights."""
    ranks: dict[str, Ranks]
    """For each rule, the rank of each test row. Every user's metrics follow from these."""
    curve: list[dict[str, float]]
    seconds: float
    memory: int
    """The process's peak memory in bytes, sampled at the end of each epoch."""
    findings: dict[str, Any] = field(default_factory=dict)
    """What the method or model reports about its own training."""
    ranks_among_all: dict[str, Ranks] = field(default_factory=dict)
    """The ranks among all items, if `ranks` are among sampled candidates."""

    def packed(self) -> bytes:
        facts = {name: value for name, value in vars(self).items() if name not in ARRAYS}
        arrays: dict[str, Any] = {
            name: np.stack([ranks[rule] for rule in self.choices])
            for name in ARRAYS
            if (ranks := getattr(self, name))
        }
        np.savez_compressed(file := BytesIO(), facts=json.dumps(facts).encode(), **arrays)
        return file.getvalue()

    @classmethod
    def open(cls, path: Path) -> Self:
        with np.load(path) as arrays:
            facts = json.loads(arrays["facts"].item())
            for name in set(ARRAYS) & set(arrays):
                facts[name] = dict(zip(facts["choices"], arrays[name], strict=True))
            return cls(**facts)
