import io
import os
import shutil
import sys
from pathlib import Path
from typing import NamedTuple

import pandas as pd
import pytest
from hypothesis import settings

from siftrec.cli.main import main
from siftrec.common.console import log_to_stderr

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("seeded")


@pytest.fixture(autouse=True)
def _print_notes():
    """Install the command line's log handler, so that tests can read notes through capsys."""
    log_to_stderr()


@pytest.fixture(scope="session")
def real_data():
    folder = os.environ.get("SIFTREC_TEST_DATA")
    if not folder:
        pytest.skip("SIFTREC_TEST_DATA does not name a folder of real data sets")
    return Path(folder)


@pytest.fixture(scope="session")
def program():
    """Find a program, or skip the test. In CI, none may be missing."""

    def find(name, folders=None):
        if path := shutil.which(name, path=folders):
            return path
        stop = pytest.fail if os.environ.get("SIFTREC_REQUIRE_PROGRAMS") else pytest.skip
        return stop(f"{name} is not on PATH")

    return find


class Result(NamedTuple):
    code: int
    out: str
    err: str

    @property
    def table(self):
        return pd.read_csv(io.StringIO(self.out), dtype=str, keep_default_na=False)


@pytest.fixture
def run(capsys, monkeypatch, tmp_path):
    """Runs a command in this process, in an empty folder."""
    monkeypatch.chdir(tmp_path)

    def run(*arguments):
        capsys.readouterr()
        monkeypatch.setattr(sys, "argv", ["siftrec", *map(str, arguments)])
        with pytest.raises(SystemExit) as ended:
            main()
        return Result(ended.value.code, *capsys.readouterr())

    return run
