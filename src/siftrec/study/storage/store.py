"""The files of a study's work, each named by a hash of all that decides its content."""

import json
from dataclasses import dataclass
from functools import cache
from hashlib import sha256
from importlib.metadata import version
from importlib.util import find_spec
from pathlib import Path
from typing import Any, Protocol

from siftrec.common.files import replacing

OUTCOME, TRIALS, TARGETS = ".npz", ".json", ".parquet"
CHECKPOINT, END = ".checkpoint", ".end"
DECISIVE_CODE = (
    *(f"{package}/**/*" for package in ("scoring", "evaluation", "reviews", "models", "learned")),
    *("fitting/**/*", "study/execution/tasks", "study/execution/curves"),
    *("common/compiled", "common/lanes", "common/randomness"),
    *("data/interactions", "data/merging", "data/sampling", "data/sorting", "data/split"),
)
"""The source files that decide a run's result, once the data is split."""
LIBRARIES = {"torch": "torch", "sklearn": "scikit-learn"} | {
    n: n for n in ("textblob", "vaderSentiment")
}
"""The libraries that do too, by their modules."""


class StoreError(OSError):
    """Most often, a full disk."""


class Files(Protocol):
    """What a task needs of the store, which may be on another machine."""

    def read(self, name: str) -> bytes | None: ...

    def write(self, name: str, content: bytes) -> None: ...

    def delete(self, name: str) -> None: ...


@dataclass(frozen=True)
class Store:
    path: Path

    def has(self, name: str) -> bool:
        return (self.path / name).exists()

    def read(self, name: str) -> bytes | None:
        return (self.path / name).read_bytes() if self.has(name) else None

    def write(self, name: str, content: bytes) -> None:
        try:
            with replacing(self.path / name) as draft:
                draft.write_bytes(content)
        except OSError as error:
            raise StoreError(f"Cannot write in {self.path}: {error.strerror}.") from None

    def delete(self, name: str) -> None:
        (self.path / name).unlink(missing_ok=True)


def key_of(*identity: Any) -> str:
    text = json.dumps(identity, sort_keys=True, default=repr)
    plain = json.loads(text, parse_int=float)  # A default of 1 is a setting of 1.0.
    return sha256(repr(plain).encode()).hexdigest()[:24]


@cache
def code_fingerprint() -> str:
    """Hash the code that decides a run's result. A version would miss edits to a checkout."""
    # A laptop's build of PyTorch, which follows the +, is not its cluster's.
    releases = [version(name).partition("+")[0] for m, name in LIBRARIES.items() if find_spec(m)]
    digest, root = sha256(" ".join(releases).encode()), Path(__file__).parents[2]
    for pattern in DECISIVE_CODE:
        for file in sorted(root.glob(f"{pattern}.py")):
            digest.update(file.read_bytes().replace(b"\r\n", b"\n"))
    return digest.hexdigest()
