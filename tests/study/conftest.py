import pytest

import siftrec
from siftrec.learned.training.loop import Loop


@pytest.fixture
def no_report(monkeypatch):
    monkeypatch.setattr(siftrec.Study, "write", lambda *_: None)


@pytest.fixture
def epochs(monkeypatch):
    """The method, seed, phase and number of every epoch that this process trains."""
    trained, run_epoch = [], Loop.run_epoch

    def noted(loop):
        trained.append((loop.method.name, loop.run.seed, loop.run.phase.name, loop.run.epoch))
        run_epoch(loop)

    monkeypatch.setattr(Loop, "run_epoch", noted)
    return trained
