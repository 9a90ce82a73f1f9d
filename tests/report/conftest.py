import runpy
from pathlib import Path

import pytest

from siftrec.report.study import Study
from siftrec.study.storage.folder import Folder

invent_study = runpy.run_path(str(Path(__file__).with_name("invented.py")))["invent_study"]

HOSTILE = (
    "</script><img src=x onerror=window.ran=1><!-- [red]|*a*_b_ \\input{x}$&%#~^\"' é中😀\x1b[31m"
)


@pytest.fixture(scope="session")
def hostile():
    """Text that means something in every format."""
    return HOSTILE


@pytest.fixture
def invent(tmp_path):
    return lambda **plan: invent_study(tmp_path, **plan)


@pytest.fixture(scope="session")
def written(tmp_path_factory):
    """The folder of a report with every section, and with odd text wherever a user's can be."""
    folder = tmp_path_factory.mktemp("study")
    manifest = invent_study(
        folder,
        datasets=[f"={HOSTILE}"],
        models=["gmf", f"={HOSTILE}"],
        methods=["erm", "tce", "rce", "clean-only", f"[{HOSTILE}"],
        rules=["ndcg", HOSTILE],
        command=f"siftrec bench {HOSTILE}",
    ).manifest
    dataset = manifest.datasets[0]
    dataset.notes = dataset.skipped = [HOSTILE]
    dataset.findings = [{"level": "warning", "message": HOSTILE}]
    dataset.competitors[2].runs[0].failure = HOSTILE
    dataset.competitors[1].options = {"tce.drop_rate": 0.25, "tce.name": HOSTILE}
    trial = {"values": dataset.competitors[1].options, "score": 0.3, "state": "complete"}
    dataset.competitors[1].trials = [trial]
    manifest.options["tune"] = 1
    Folder(folder).write_manifest(manifest)
    Study.open(folder).write(folder)
    return folder
