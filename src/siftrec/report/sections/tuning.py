"""The tuning budget, and what it chose."""

import pandas as pd

from siftrec.data.wording import counted
from siftrec.report.calls import format_setting
from siftrec.report.section import Section
from siftrec.report.table import Column
from siftrec.report.view import PAIR, View, for_each_dataset
from siftrec.report.wording import SCORE


@for_each_dataset
def tuning(view: View) -> Section | None:
    rows = [
        {
            "model": c.model,
            "method": c.method,
            "trials": len(c.trials),
            "unfinished": sum(trial["state"] != "complete" for trial in c.trials),
            "default": c.trials[0]["score"],
            "tuned": max((t["score"] for t in c.trials if t["score"] is not None), default=None),
            "options": " ".join(
                format_setting(name, c.options[name]) for name in c.trials[0]["values"]
            ),
        }
        for c in view.dataset.competitors
        if c.trials
    ]
    if not rows:
        return None
    columns = [
        Column("trials", "Trials", ".0f"),
        Column("unfinished", "Pruned or failed", ".0f"),
        Column("default", "Default", SCORE),
        Column("tuned", "Tuned", SCORE),
        Column("options", "Chosen options"),
    ]
    frame = pd.DataFrame(rows).merge(view.competitors, on=PAIR)
    budget = counted(view.study.manifest.options["tune"], "trial")
    note = "Default and Tuned are validation NDCG@100."
    return Section(
        "Tuning",
        [f"Each competitor with options to search had {budget}, on validation data only."],
        tables=[view.table("tuning", "What tuning chose", frame, columns, note, view.is_crowded)],
    )
