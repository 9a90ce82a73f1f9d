"""The paper's three tables and its two discussion experiments, as sections of the report."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from siftrec.papers.denoising.figures import paper_figures
from siftrec.papers.denoising.paper import (
    BY_STEPS,
    KEYS,
    METHODS,
    METRICS,
    MODELS,
    SHORT,
    SIZES,
    published,
    select_usual_rules,
    usual_rule,
)
from siftrec.report.section import Section
from siftrec.report.study import Study
from siftrec.report.table import Column, Table
from siftrec.report.wording import CHANGE, SCORE
from siftrec.study.results import Results
from siftrec.study.storage.manifest import DatasetRecord

TABLE_2_ROWS = [("erm", "loss"), ("erm", "trimmed")] + [(m, usual_rule(m)) for m in [*METHODS][1:]]
NOT_RUN = "not run"
LARGE_BATCHES = (
    "CDAE, DeCA and DeCAp take about 200 steps or fewer in an epoch, so their rows contrast little."
)


def paper_tables(study: Results) -> Section:
    means = study.results.groupby(KEYS)[[*METRICS]].mean()
    tables = [_table_1(study)]
    for dataset in study.manifest.datasets:
        tables.append(_table_2(means, dataset.name))
        if any(finding["kind"].startswith("test-in") for finding in dataset.findings):
            tables.append(_reachable_table(study, dataset))
    if "ml100k" in study.targets:
        tables.append(_table_3(means))
    return Section(
        "The paper's tables",
        about="Each of our means is followed by that of Zeng, Lu and Zhang (RecSys 2025). As in "
        "the paper, R-CE and T-CE choose the epoch by their own loss, RE by the trimmed loss, and "
        "the rest by validation loss.",
        tables=tables,
    )


def _table_1(study: Results) -> Table:
    rows: list[dict[str, Any]] = []
    for dataset in study.manifest.datasets:
        facts = dataset.summary
        size, share = facts["rows"]["train"], facts["noise_rate"]["train"]
        ours = {"users": facts["users"], "items": facts["items"], "rows": size, "share": share}
        for source, counts in (("ours", ours), ("paper", SIZES[dataset.name])):
            rows.append({"dataset": dataset.name, "source": source} | counts)
        rows[-2]["false"] = None if share is None else round(share * size)
    columns = [Column("dataset", "Data"), Column("source", "From")]
    columns += [Column(key, key.capitalize(), ",.0f") for key in ("users", "items", "rows")]
    columns += [Column("false", "False positives", ",.0f"), Column("share", "Share", ".1%")]
    note = "Rows are those of train. The paper counts up to the largest id, and we the ids in use."
    return Table("table-1", "Table 1: the data", pd.DataFrame(rows), columns, note)


def _table_2(means: pd.DataFrame, dataset: str) -> Table:
    blocks = []
    for model in MODELS:
        block = _join_published(means, [(dataset, model, *row) for row in TABLE_2_ROWS])
        scores = block.select_dtypes("number")
        improvement = (scores.iloc[[1]] / scores.iloc[0] - 1).assign(model=MODELS[model])
        blocks += [block, improvement.assign(method="Imprv", status=block["status"].iloc[0])]
    table = pd.concat(blocks, ignore_index=True)
    note = "Imprv is ERM-RE / ERM − 1. Our best is in bold, and – under Paper is a cell it lacks."
    return _scores_table(f"table-2-{dataset}", f"Table 2: {dataset}", table, note)


def _table_3(means: pd.DataFrame) -> Table:
    keys = [
        ("ml100k", "gmf", method, rule)
        for method in METHODS
        for rule in (usual_rule(method), "trimmed")
    ]
    caption = "Table 3: each method with and without RE, on ml100k"
    return _scores_table("table-3", caption, _join_published(means, keys))


def _join_published(means: pd.DataFrame, keys: Sequence[tuple[str, ...]]) -> pd.DataFrame:
    ours, theirs = (table.reindex(keys).reset_index(drop=True) for table in (means, published()))
    return pd.concat(
        [ours, theirs.add_prefix("paper_"), (ours == ours.max()).add_prefix("best_")], axis=1
    ).assign(
        model=[MODELS[key[1]] for key in keys],
        method=[_row_name(*key[2:]) for key in keys],
        status=np.where(ours.isna().any(axis=1), NOT_RUN, ""),
    )


def _scores_table(name: str, caption: str, frame: pd.DataFrame, note: str = "") -> Table:
    frame = frame.fillna({f"best_{metric}": False for metric in METRICS})
    frame["format"] = np.where(frame["method"] == "Imprv", CHANGE, SCORE)
    columns = [Column("model", "Model"), Column("method", "Method")]
    for metric, heading in METRICS.items():
        shown = metric.endswith("@20")
        columns += [
            Column(metric, heading, SCORE, bold=f"best_{metric}", in_terminal=shown),
            Column(f"paper_{metric}", "Paper", SCORE, in_terminal=shown),
        ]
    if frame["status"].any():
        columns.append(Column("status", "Ours"))
    return Table(name, caption, frame, columns, note)


def _reachable_table(study: Results, dataset: DatasetRecord) -> Table:
    """Score the same runs without the targets that can never be hit."""
    targets = {n: t.assign(clean=t["clean"] & t["reachable"]) for n, t in study.targets.items()}
    runs = replace(study, targets=targets).results.query("dataset == @dataset.name")
    means = runs.groupby(KEYS[1:])["ndcg@20"].mean().unstack("model")
    frame = means.reindex(index=TABLE_2_ROWS, columns=[*MODELS]).reset_index(drop=True)
    frame["method"] = [_row_name(*row) for row in TABLE_2_ROWS]
    columns = [Column("method", "Method"), *(Column(*model, SCORE) for model in MODELS.items())]
    caption = f"Table 2's N@20 on {dataset.name}, without the targets that can never be hit"
    note = f"These cannot be set beside the paper's figures. – is {NOT_RUN}."
    return Table(f"table-2-reachable-{dataset.name}", caption, frame, columns, note)


def _row_name(method: str, rule: str) -> str:
    return f"{METHODS[method]}-RE" if rule == "trimmed" else METHODS[method]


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
