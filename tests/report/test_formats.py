import io
import subprocess
import sys
from xml.etree import ElementTree

import altair as alt
import pandas as pd
import pytest

from siftrec.report.formats import figures, terminal
from siftrec.report.formats.latex import latex
from siftrec.report.formats.markdown import markdown
from siftrec.report.section import Chart, Section
from siftrec.report.study import Study
from siftrec.report.table import Column, Table

COLUMNS = [Column("name", "Name"), Column("score", "Score", "+.3f", "margin", bold="best")]


def table_of(*names):
    frame = pd.DataFrame({"name": names, "score": -0.5, "margin": 0.25, "best": True})
    return Table("t", "A & B", frame, COLUMNS)


def test_markdown_escapes_what_would_be_markup():
    lines = markdown(table_of("a|<b>*c*\n[d](e)", None)).splitlines()
    assert lines[2:] == [
        "| Name | Score |",
        "| :--- | ---: |",
        r"| a\|\<b\>\*c\* \[d\](e) | **−0.500 ± 0.250** |",
        "| – | **−0.500 ± 0.250** |",
    ]


def test_latex_is_ascii_and_keeps_accents():
    source = latex(table_of("café_中"), "t")
    assert r"caf\'{e}\_{[}U+4E2D{]} & \textbf{$-$0.500} {\scriptsize $\pm$ 0.250} \\" in source
    assert source.isascii()


def test_every_table_and_figure_compiles_and_fits_a_page(written, program, tmp_path):
    every_character = "".join(map(chr, range(0x180)))
    names = [every_character[start : start + 4] for start in range(0, 0x180, 4)]
    tables = [file.read_text() for file in written.glob("tables/*.tex")]
    tables.append(latex(table_of(*names, "[a]", "*b"), "long"))
    figures = [
        rf"\noindent\includegraphics[width=\linewidth]{{{file}}}"
        for file in written.glob("figures/*.pdf")
    ]
    (tmp_path / "paper.tex").write_text(
        r"\documentclass{article}\usepackage{booktabs,graphicx}\begin{document}"
        + "\n\\clearpage\n".join(tables + figures)
        + r"\end{document}"
    )
    command = [program("pdflatex"), "-halt-on-error", "-interaction=nonstopmode", "paper.tex"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, errors="replace")
    assert done.returncode == 0, done.stdout[-2000:]
    assert "Float too large" not in done.stdout


def test_figures_are_valid_svg_without_a_users_elements(written):
    drawings = [ElementTree.parse(file) for file in written.glob("figures/*.svg")]
    tags = {element.tag.partition("}")[2] for drawing in drawings for element in drawing.iter()}
    assert {"svg", "path", "text"} <= tags
    assert not {"script", "img"} & tags


def test_a_label_that_is_cut_short_still_draws():
    names = ["😀" * 60, "a" + "😀" * 60, "constructor", "__proto__", ""]
    drawing = alt.Chart(pd.DataFrame({"name": names})).mark_point().encode(y="name:N")
    assert "…" in figures.svg(figures.specification(Chart("c", "C", drawing)))


def test_no_csv_cell_starts_a_formula(written):
    for file in [*written.glob("*.csv"), *written.glob("tables/*.csv")]:
        cells = pd.read_csv(file, dtype=str).stack().dropna()
        assert not cells.str.startswith("=").any(), file


@pytest.mark.parametrize("width", [20, 45, 80])
def test_the_terminal_never_cuts_a_number(written, capsys, monkeypatch, width):
    monkeypatch.setenv("COLUMNS", str(width))
    study = Study.open(written)
    study.show()
    shown = capsys.readouterr().out
    for score, margin in study.views[0].means[["score", "margin"]].to_numpy():
        assert f"{score:.4f} ± {margin:.4f}" in shown
    assert "\x1b" not in shown


def test_the_terminal_fits_eighty_columns(invent, capsys, monkeypatch):
    monkeypatch.setenv("COLUMNS", "80")
    methods = ["erm", "tce", "clean-only", "sgdl-control"]
    invent(models=["lightgcn"], methods=methods, baselines=["popularity"]).show()
    lines = [line for line in capsys.readouterr().out.splitlines() if "siftrec fit" not in line]
    assert max(map(len, lines)) <= 80


def test_the_terminal_reads_no_markup_and_copes_with_ascii(monkeypatch):
    monkeypatch.setattr(sys, "stdout", io.TextIOWrapper(stream := io.BytesIO(), "ascii"))
    terminal.show([Section("[/]", ["[red]:smile:"], [table_of("[b]中")])])
    shown = stream.getvalue().decode()
    for text in ("[/]", "[red]:smile:", "[b]?", "-0.500 +- 0.250"):
        assert text in shown


def test_a_notebook_shows_the_verdict_and_scores_as_text(written):
    html = Study.open(written)._repr_html_()
    assert "Best choice" in html
    assert html.count("<table>") == 2
    assert "&lt;img" in html
    assert "<img" not in html
