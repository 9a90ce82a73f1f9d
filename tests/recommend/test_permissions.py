import os
from pathlib import Path

import pytest

import siftrec


@pytest.fixture(autouse=True)
def usual_mask():
    earlier = os.umask(0o022)
    yield
    os.umask(earlier)


def mode(path):
    return Path(path).stat().st_mode & 0o777


@pytest.mark.parametrize("of_log", [0o600, 0o640, 0o644])
def test_a_new_model_is_no_more_readable_than_its_log(of_log, log, run):
    log[:1200].to_csv("a.csv")
    log[1200:].to_csv("b.csv")
    Path("b.csv").chmod(of_log)
    run("fit", "a.csv", "b.csv", "--model", "popularity", "--out", "model")
    siftrec.load_model("model").save("copy")
    run("export-split", "a.csv", "b.csv", "--out", "split")
    assert mode("model") == mode("copy") == mode("split/train.csv") == of_log


def test_a_closed_folder_around_the_log_counts_too(log, run):
    Path("closed").mkdir(0o700)
    log.to_csv("closed/log.csv")
    for out in ("closed/model", "model"):
        run("fit", "closed/log.csv", "--model", "popularity", "--out", out)
    run("suspects", "model", "--out", "suspects.csv")
    assert (mode("closed/model"), mode("model"), mode("suspects.csv")) == (0o644, 0o600, 0o600)


@pytest.mark.parametrize("older", [0o600, 0o664])
def test_a_replaced_file_keeps_its_permissions_and_its_link(older, log, run):
    log.to_csv("log.csv")
    for command, out in (
        (("fit", "log.csv", "--model", "popularity"), "model"),
        (("recommend", "model"), "lists.csv"),
    ):
        (real := Path(f"real-{out}")).touch()
        real.chmod(older)
        Path(out).symlink_to(real)
        assert run(*command, "--out", out).code == 0
        assert (Path(out).is_symlink(), mode(real), real.stat().st_size > 0) == (True, older, True)
