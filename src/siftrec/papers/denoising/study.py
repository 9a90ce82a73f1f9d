"""A study that reproduces the paper, and its two discussion experiments."""

from dataclasses import replace

import pandas as pd

from siftrec.papers.denoising.figures import paper_figures
from siftrec.papers.denoising.paper import BY_STEPS, METHODS, MODELS, SHORT, select_usual_rules
from siftrec.papers.denoising.tables import paper_tables
from siftrec.report.section import Section
from siftrec.report.study import Study
from siftrec.report.table import Column, Table
from siftrec.report.wording import CHANGE, SCORE
from siftrec.study.results import Results

LARGE_BATCHES = (
    "CDAE, DeCA and DeCAp take about 200 steps or fewer in an epoch, so their rows contrast little."
)


def _discussion(study: Results) -> Section | None:
    if not (short := study.experiments.get(SHORT)):
        return None
    caption = f"A budget of {short.manifest.options['epochs']} epochs against the full one"
    tables = [_contrast(SHORT, caption, {"Full": study, "Short": short})]
    if by_steps := study.experiments.get(BY_STEPS):
        steps = by_steps.manifest.options["eval_steps"]
        caption = f"Within that budget, choosing every {steps} steps against once an epoch"
        contrast = _contrast(BY_STEPS, caption, {"By epoch": short, "By steps": by_steps})
        tables.append(replace(contrast, note=LARGE_BATCHES))
    about = "Test NDCG@20 at the epoch that the paper's rule chose, and that choice's regret."
    return Section("The paper's discussion", about=about, tables=tables)


def _contrast(name: str, caption: str, studies: dict[str, Results]) -> Table:
    keys, sides = ["dataset", "model", "method"], []
    for heading, study in studies.items():
        runs = select_usual_rules(study.results)
        means = runs.groupby(keys, sort=False)[["ndcg@20", "regret"]].mean()
        sides.append(means.set_axis([heading, f"{heading}: regret"], axis=1))
    frame = pd.concat(sides, axis=1, join="inner").reset_index()
    usual, changed = studies
    frame = frame.assign(
        model=frame["model"].map(MODELS),
        method=frame["method"].map(METHODS),
        change=frame[changed] / frame[usual] - 1,
    )
    names = [Column("dataset", "Data"), Column("model", "Model"), Column("method", "Method")]
    scores = [*(Column(h, h, SCORE) for h in studies), Column("change", "Change", CHANGE)]
    regrets = [Column(f"{h}: regret", f"{h}: regret", ".1%", in_terminal=False) for h in studies]
    return Table(name, caption, frame, [*names, *scores, *regrets])


class DenoisingReproduction(Study):
    written_sections = (paper_tables, paper_figures, _discussion)
    shown_sections = (paper_tables, _discussion)
