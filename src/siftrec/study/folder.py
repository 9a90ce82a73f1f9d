"""A study's folder: the manifest, and under store/ one file for each finished piece of work."""

import json
from collections.abc import Iterable
from dataclasses import dataclass
from hashlib import sha256
from pathlib import Path
from typing import Any

from siftrec.common.errors import SiftrecError
from siftrec.common.files import check_new_folder, replacing
from siftrec.study.manifest import FORMAT, Manifest

MANIFEST = "manifest.json"


@dataclass(frozen=True)
class Folder:
    path: Path

    def claim(self, inputs: Iterable[Path]) -> None:
        """Make sure that writing here can overwrite nothing but an earlier study's output."""
        for source in inputs:
            if source.resolve().is_relative_to(self.path.resolve()):
                raise SiftrecError(f"{self.path} holds the input {source}. Choose another --out.")
        if (self.path / MANIFEST).exists():
            self.read_manifest()
        elif self.path.is_file() or (self.path.exists() and any(self.path.iterdir())):
            raise SiftrecError(f"{self.path} exists and is not a study. Choose another --out.")
        else:
            check_new_folder(self.path)
            self.write_manifest(Manifest())

    def file_for(self, suffix: str, *identity: Any) -> Path:
        """The file for the work that `identity` describes. Change any of it, and it is another."""
        text = json.dumps(identity, sort_keys=True, default=repr)
        return self.path / "store" / (sha256(text.encode()).hexdigest()[:24] + suffix)

    def name_of(self, file: Path) -> str:
        return file.relative_to(self.path).as_posix()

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
