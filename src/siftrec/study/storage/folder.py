"""A study's folder, which has the manifest and, in store/, a file for each finished task."""

import json
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from shutil import rmtree

from filelock import FileLock, Timeout

from siftrec.common.errors import SiftrecError
from siftrec.common.files import DRAFT, check_output, replacing
from siftrec.study.storage.manifest import FORMAT, Manifest
from siftrec.study.storage.store import Store

MANIFEST, LOCK = "manifest.json", ".lock"


@dataclass(frozen=True)
class Folder:
    root: Path
    experiment: str = ""
    """The name of a further study within `root`, which shares the root's store."""

    @property
    def path(self) -> Path:
        return self.root / self.experiment

    @property
    def store(self) -> Store:
        return Store(self.root / "store")

    def check(self, inputs: Sequence[Path]) -> None:
        """Make sure that writing here can overwrite nothing but an earlier study's output."""
        for source in inputs:
            if source.resolve().is_relative_to(self.path.resolve()):
                raise SiftrecError(f"{self.path} holds the input {source}. Choose another --out.")
        names = {entry.name for entry in self.path.iterdir()} if self.path.is_dir() else set()
        if MANIFEST in names:
            self.read_manifest()
        elif self.path.is_file() or any(n != LOCK and not n.startswith(DRAFT) for n in names):
            raise SiftrecError(f"{self.path} exists and is not a study. Choose another --out.")
        check_output(self.path / MANIFEST)

    @contextmanager
    def lock(self) -> Iterator[None]:
        """Lock the folder and delete unfinished files. A killed command's lock is released."""
        self.path.mkdir(parents=True, exist_ok=True)
        try:
            lock = FileLock(self.path / LOCK).acquire(blocking=False)
        except Timeout:
            raise SiftrecError(
                f"Another siftrec command is using {self.path}. Wait for it to end, or choose "
                "another --out."
            ) from None
        with lock:
            for place in (".", "store", "tables", "figures"):
                for draft in (self.path / place).glob(f"{DRAFT}*"):
                    rmtree(draft, ignore_errors=True)
            if not (self.path / MANIFEST).exists():
                self.write_manifest(Manifest())
            yield

    def list_failures(self) -> Iterator[str]:
        """Yield a line for each competitor with a failed run, here or in an experiment."""
        manifest = self.read_manifest()
        for dataset in manifest.datasets:
            for each in dataset.competitors:
                if failed := [run for run in each.runs if run.failure]:
                    seeds = ", ".join(str(run.seed) for run in failed)
                    which = f"{dataset.name}: {each.model} with {each.method}"
                    yield f"{which} failed (seed {seeds}). {failed[0].failure}"
        for name in manifest.experiments:
            yield from (f"{name}: {line}" for line in Folder(self.path / name).list_failures())

    def route_to(self, name: str) -> str:
        """Return the path of one of the store's files, relative to this folder."""
        return f"../store/{name}" if self.experiment else f"store/{name}"

    def write_manifest(self, manifest: Manifest) -> None:
        with replacing(self.path / MANIFEST) as draft:
            draft.write_text(manifest.model_dump_json(indent=1), encoding="utf-8")

    def read_manifest(self) -> Manifest:
        try:
            stored = json.loads((self.path / MANIFEST).read_text(encoding="utf-8"))
            is_newer = stored["siftrec_study_format"] > FORMAT
            manifest = None if is_newer else Manifest.model_validate(stored)
        except (OSError, ValueError, KeyError, TypeError):
            raise SiftrecError(
                f"{self.path} is not a study's folder: its {MANIFEST} is missing, damaged or "
                "another program's."
            ) from None
        if manifest is None:
            raise SiftrecError(f"{self.path} was written by a newer siftrec. Upgrade to open it.")
        return manifest
