"""The light install, in which PyTorch cannot be imported, and what serving imports."""

import subprocess
import sys

import pandas as pd
import pytest

import siftrec
from siftrec.common.errors import INSTALL_NEURAL

RUNNER = """
import shlex, sys
sys.modules["torch"] = sys.modules["sklearn"] = None
from siftrec.cli.main import main
for command in sys.argv[1:]:
    sys.argv = ["siftrec", *shlex.split(command)]
    try:
        main()
    except SystemExit as ended:
        if ended.code:
            raise
heavy = {"pandas", "scipy", "numba", "pyarrow", "rich"}
print("Imported:", sorted(heavy & sys.modules.keys()), file=sys.stderr)
"""


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("light")
    log = siftrec.simulate(reviews=True, users=100, items=60, interactions=1500)
    log.to_csv(folder / "log.csv", index=False)
    return folder


def light(folder, *commands):
    arguments = [sys.executable, "-c", RUNNER, *commands]
    return subprocess.run(arguments, cwd=folder, capture_output=True, text=True, check=False)


def test_the_closed_form_commands_work_and_auto_is_the_same(folder):
    ran = light(
        folder,
        "inspect log.csv",
        "fit log.csv --out auto",
        "recommend auto --out lists.csv",
        "recommend auto --history i3",
        "similar auto --item i3",
        "suspects auto --top 3",
        "score log.csv lists.csv",
        "bench log.csv --model ease,als --tune 2 --out study",
        "bench log.csv --dry-run --out plan",
        "aspects log.csv --out aspects.csv",
        "list",
    )
    assert ran.returncode == 0, ran.stderr
    assert f"skipped: The model gmf needs PyTorch. Install it with: {INSTALL_NEURAL}" in ran.stderr
    assert set(pd.read_csv(folder / "study" / "results.csv")["model"]) == {"ease", "als"}
    with_torch, without = siftrec.fit(folder / "log.csv"), siftrec.load_model(folder / "auto")
    assert with_torch.card == without.card
    assert with_torch.recommend().equals(without.recommend())


@pytest.mark.parametrize("name", ["gmf", "bpr", "lightgcn", "cdae", "auto"])
def test_one_list_imports_nothing_heavy(folder, name):
    model = siftrec.fit(folder / "log.csv", model=name, epochs=1)
    model.save(folder / f"{name}.siftrec")
    ran = light(folder, f"recommend {name}.siftrec --user u1")
    assert ran.stderr == "Imported: []\n"
    assert [line.split(",")[2] for line in ran.stdout.split()[1:]] == [
        *model.recommend("u1")["item"]
    ]


@pytest.mark.parametrize(
    "command",
    [
        "fit log.csv --model gmf --out m",
        "bench log.csv --model ease --method rce --out s",
        "recommend neumf --user u1",
    ],
)
def test_what_needs_pytorch_names_the_install_command(folder, command):
    siftrec.fit(folder / "log.csv", model="neumf", epochs=1).save(folder / "neumf")
    ran = light(folder, command)
    assert ran.returncode == 2
    assert ran.stderr.endswith(f"needs PyTorch. Install it with: {INSTALL_NEURAL}\n")


def test_help_passes_over_the_classes_that_need_pytorch():
    script = "import sys; sys.modules['torch'] = None; import siftrec; help(siftrec)"
    assert "load_model(" in subprocess.check_output([sys.executable, "-c", script], text=True)
