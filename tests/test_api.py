"""The Python interface: its signatures, types, docstring examples and logging."""

import doctest
import inspect
import logging
import os
import pydoc
import re
import runpy
import subprocess
import sys
from pathlib import Path
from typing import get_args, get_overloads

import pytest

import siftrec
from siftrec.api import studies
from siftrec.common.console import LOGGER, note, warn
from siftrec.common.errors import INSTALL_NEURAL

ROOT = Path(__file__).parents[1]
PUBLIC = {name: getattr(siftrec, name) for name in siftrec.__all__} | {
    f"{cls.__name__}.{name}": member
    for cls in (siftrec.Recommender, siftrec.Study)
    for name, member in vars(cls).items()
    if not name.startswith("_")
}
FUNCTIONS = {name: member for name, member in PUBLIC.items() if inspect.isfunction(member)}
WITH_OPTIONS = "aspects bench export_split fit inspect load reproduce score simulate"

ACCEPTED = """
import datetime, pathlib, siftrec
class Own(siftrec.Learned): ...
siftrec.fit("log.csv", model="gmf", k=10, clean="dwell > 1", settings="gmf.dim=8")
siftrec.fit("log.csv", model=Own, k=(5, 20), clean=["a > 1", "b > 1"], settings={"own.dim": 8})
siftrec.fit("log.csv", model=["ease", Own], k="5,20", settings=["own.dim=8"], device="auto")
siftrec.load("log.csv", weights={"view": 1, "purchase": 8.5}, split_at="2024-11-01,2024-12-01")
siftrec.load("log.csv", weights="view=1", split_at=[datetime.date(2024, 1, 1), "2024-12-01"])
siftrec.score("log.csv", "lists.csv", lists_user_col="who", protocol="published")
siftrec.bench("log.csv", noise=[0, 0.2], dry_run=True).attrs
siftrec.reproduce("counterfactual", aspects=pathlib.Path("tuples.csv"), out="study").show()
"""
REFUSED = """import siftrec
siftrec.fit("log.csv", modle="gmf")
siftrec.fit("log.csv", seed="a")
siftrec.load("log.csv", split="newest")
siftrec.bench("log.csv", model="gmf")
siftrec.bench("log.csv", seeds=[1, 2], dry_run=True)
siftrec.simulate(users=0.5)
"""


@pytest.fixture(scope="module")
def models():
    log = siftrec.simulate(reviews=True, users=60, items=40, interactions=700)
    return {
        "fitted": siftrec.fit(log, model="als"),
        "reviewed": siftrec.fit(log, model="cf2-p", epochs=1),
    }


@pytest.mark.parametrize("name", FUNCTIONS)
def test_the_docstring_has_an_example_that_runs(name, models, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(studies, "find_spec", lambda _: None)  # This keeps the demo short.
    text = inspect.getdoc(FUNCTIONS[name]) or ""
    test = doctest.DocTestParser().get_doctest(text, {"siftrec": siftrec} | models, name, None, 0)
    runner, report = doctest.DocTestRunner(verbose=False, optionflags=doctest.ELLIPSIS), []
    failed, attempted = runner.run(test, out=report.append)
    assert attempted, f"{name} has no example"
    assert not failed, "".join(report)


def test_the_keywords_are_up_to_date():
    script = runpy.run_path(str(ROOT / "docs" / "write_keywords.py"))
    is_fresh = script["MODULE"].read_text(encoding="utf-8") == script["format_module"]()
    assert is_fresh, "api/keywords.py is stale. Run: python docs/write_keywords.py"


@pytest.mark.parametrize("name", WITH_OPTIONS.split())
def test_type_checkers_and_help_see_the_same_keywords(name):
    function = FUNCTIONS[name]
    for typed in get_overloads(function) or [function]:
        annotations = dict(typed.__annotations__)
        (keywords,) = get_args(annotations.pop("options"))
        declared = {*annotations, *keywords.__annotations__} - {"return"}
        assert declared == set(inspect.signature(function).parameters)


def test_help_shows_each_default_and_description():
    parameters = inspect.signature(siftrec.fit).parameters
    assert (parameters["k"].default, parameters["settings"].default) == ((5, 20), {})
    assert re.search(r"seed=0\s+The random start", pydoc.plain(pydoc.render_doc(siftrec.fit)))
    assert "One of: 'drop', 'keep'." in siftrec.load.__doc__


def test_an_unknown_keyword_gets_a_suggestion():
    with pytest.raises(siftrec.SiftrecError, match="Did you mean 'model'"):
        siftrec.fit("log.csv", modle="gmf")


def test_mypy_accepts_the_documented_programs_and_refuses_mistakes(tmp_path):
    programs = {"accepted": ACCEPTED, "refused": REFUSED}
    for page in (ROOT / "README.md", *ROOT.glob("docs/*.md")):
        if blocks := re.findall(r"```python\n(.*?)```", page.read_text("utf-8"), re.DOTALL):
            programs[f"page_{page.stem.replace('-', '_')}"] = "\n".join(blocks)
    for name, program in programs.items():
        settings = "# mypy: allow-untyped-defs, disable-error-code=import-not-found\n"
        (tmp_path / f"{name}.py").write_text(settings + program, encoding="utf-8")
    checked = subprocess.run(
        [sys.executable, "-m", "mypy", *tmp_path.glob("*.py")],
        cwd=ROOT,
        env=os.environ | {"MYPYPATH": str(ROOT / "src")},
        capture_output=True,
        text=True,
    )
    errors = set(re.findall(rf"{tmp_path.name}/(\w+)\.py:(\d+): error", checked.stdout))
    mistakes = {("refused", str(line + 2)) for line in range(1, REFUSED.count("\n"))}
    assert errors == mistakes, checked.stdout + checked.stderr


def test_without_logging_set_up_python_prints_only_warnings():
    script = (
        "import siftrec\n"
        "log = siftrec.simulate(users=80, items=50, interactions=1200)\n"
        "siftrec.fit(log, model='popularity').recommend('u1')\n"
        "siftrec.bench(log, models='popularity', jobs=1)\n"
    )
    ran = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True)
    assert ran.stdout == ""
    is_from_fit = [line.startswith("warning: ") for line in ran.stderr.splitlines()]
    assert set(is_from_fit) == {True, False}
    assert all("warning: " in line for line in ran.stderr.splitlines())


def test_messages_are_logged_without_passwords(caplog, monkeypatch):
    monkeypatch.setattr(LOGGER, "handlers", [caplog.handler])
    note("Read 100% of postgresql://me:secret@host/shop")
    warn("A run\r failed.")
    assert caplog.record_tuples == [
        ("siftrec", logging.INFO, "Read 100% of postgresql://me:***@host/shop"),
        ("siftrec", logging.WARNING, "A run failed."),
    ]


def test_the_demo_without_pytorch_runs_closed_form_models(monkeypatch, capsys):
    monkeypatch.setattr(studies, "find_spec", lambda _: None)
    models = siftrec.demo().results.groupby("dataset")["model"].agg(set)
    assert models["clicks"] == models["reviews"] == {"popularity", "itemknn", "ease"}
    assert INSTALL_NEURAL in capsys.readouterr().err
