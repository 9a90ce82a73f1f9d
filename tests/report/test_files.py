import subprocess
import sys
from types import SimpleNamespace

import pandas as pd
import psutil
import pytest

from siftrec.report import sections
from siftrec.report.formats.figures import can_draw
from siftrec.report.section import Section
from siftrec.report.table import Column, Table

TINY = {"models": [], "baselines": ["ease"]}


def section(title, name="mine"):
    table = Table(name, "Mine", pd.DataFrame({"x": [1 / 3]}), [Column("x", "X", ".1f")])
    return Section(title, tables=[table])


def contents(folder):
    """Without the figures, whose inner ids and order of fonts vary."""
    files = [*folder.glob("*.csv"), *folder.glob("tables/*"), folder / "report.html"]
    return {file: file.read_bytes() for file in files}


def test_the_csv_files_are_the_frames_and_a_second_report_is_the_same(invent, tmp_path):
    study = invent(methods=["erm"], rules=["ndcg"], baselines=[])
    study.write(tmp_path)
    for name in ("results", "curves", "comparisons", "runs"):
        assert (tmp_path / f"{name}.csv").read_text() == getattr(study, name).to_csv(index=False)
    first = contents(tmp_path)
    type(study).open(tmp_path).write(tmp_path)
    assert contents(tmp_path) == first


def test_stale_files_go_and_a_users_stay(invent, tmp_path):
    study, tables = invent(**TINY, users=1), tmp_path / "tables"
    study.write(tmp_path, [section("Old")])
    (tables / "mine.tex").write_text("edited")
    (tables / "mine.txt").write_text("added")
    study.write(tmp_path)
    assert sorted(file.name for file in tables.glob("mine.*")) == ["mine.tex", "mine.txt"]


def test_extra_sections_follow_the_verdict_and_plug_ins_come_last(invent, tmp_path, monkeypatch):
    point = SimpleNamespace(name="a", load=lambda: lambda study: section("Plugged", "../mine"))
    monkeypatch.setattr(sections, "entry_points", lambda group: [point])
    invent(**TINY, users=1).write(tmp_path, [section("Given"), lambda study: None])
    page = (tmp_path / "report.html").read_text()
    titles = ["Verdict", "Given", "Scores", "Time and memory", "Plugged", "Reproduce"]
    assert sorted(titles, key=lambda title: page.index(f"<h2>{title}</h2>")) == titles
    for stem in ("mine", "mine-2"):
        assert pd.read_csv(tmp_path / f"tables/{stem}.csv")["x"][0] == pytest.approx(1 / 3)


def test_each_data_set_has_its_own_files(invent, tmp_path):
    invent(**TINY, datasets=["a b", "A/B", "c"], users=1).write(tmp_path)
    names = {file.name for file in tmp_path.glob("tables/scores*.md")}
    assert names == {"scores-a-b.md", "scores-a-b-2.md", "scores-c.md"}


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux enforces ulimit -v")
def test_a_report_needs_no_torch_and_under_a_memory_cap_has_no_charts(invent, tmp_path):
    invent()
    code = """if True:
        import pathlib, resource, sys
        resource.setrlimit(resource.RLIMIT_AS, (2**35, 2**35))
        from siftrec.report.study import Study
        Study.open(pathlib.Path()).write(".")
        sys.exit("torch" in sys.modules)"""
    subprocess.run([sys.executable, "-c", code], cwd=tmp_path, check=True)
    page = (tmp_path / "report.html").read_text()
    assert "Best choice" in page
    assert "Charts cannot be drawn" in page


@pytest.mark.skipif(not psutil.LINUX, reason="only Linux is asked for the limit")
@pytest.mark.parametrize(("limit", "draws"), [(-1, True), (2**64 - 1, True), (2**35, False)])
def test_charts_are_drawn_however_python_writes_no_limit(monkeypatch, limit, draws):
    monkeypatch.setattr(psutil.Process, "rlimit", lambda *_: (limit, limit))
    assert can_draw() is draws
