"""The table of test scores."""

from dataclasses import replace

import numpy as np
import pandas as pd

from siftrec.report.section import Section
from siftrec.report.table import Column, Table
from siftrec.report.view import PAIR, View, for_each_dataset
from siftrec.report.wording import CHANGE, MISSING, SCORE, metric_name


@for_each_dataset
def scores(view: View) -> Section:
    verdicts, ks = view.verdicts("control"), view.study.ks
    frame = view.means.merge(verdicts[[*PAIR, "change", "verdict"]], how="left", on=PAIR)
    frame["epoch"] = frame["epoch"].where(frame["has_epochs"])
    is_control = frame["label"].isin(verdicts["baseline"])
    roles = pd.Series(
        np.select([is_control, frame["is_yardstick"]], ["(control)", "(baseline)"], MISSING)
    )
    frame["verdict"] = frame["verdict"].fillna(roles)
    columns = [Column("score", view.metric, SCORE, margin="margin", bold="is_choice")]
    note = "Means over seeds ± 95% intervals over seeds and users. Bold: best on validation data."
    if len(verdicts):
        columns += [Column("change", "vs control", CHANGE), Column("verdict", "Verdict")]
        note += " Verdicts pair each user and seed, so they can tell apart intervals that overlap."
    others = [f"recall@{ks[-1]}", *(f"{name}@{k}" for k in ks[:-1] for name in ("ndcg", "recall"))]
    columns += [Column(m, metric_name(m), SCORE, in_terminal=m == others[0]) for m in others]
    caption = "Test scores"
    if size := view.study.manifest.options.get("candidates"):
        frame["all_items"] = view.among_all_items.means["score"]
        columns.insert(1, Column("all_items", "Of all items", SCORE))
        columns[-len(others)] = replace(columns[-len(others)], in_terminal=False)
        caption += f" among {size:,} candidates"
    if frame["has_epochs"].any():
        columns.append(Column("epoch", "Epoch", ".1f", in_terminal=False))
        caption += f" at the epoch chosen by the rule {view.rule}"
    table = view.table("scores", caption, frame, columns, note)
    return Section("Scores", tables=[table, *_tabulate_rules(view)])


def _tabulate_rules(view: View) -> list[Table]:
    rules, runs = view.dataset.rules, view.own(view.study.results).query("has_epochs")
    if len(rules) < 2 or runs.empty:
        return []
    means = runs.pivot_table(view.study.metric, "label", "rule").add_prefix("rule_")
    frame = view.competitors.merge(means.reset_index())
    columns = [Column(f"rule_{rule}", rule, SCORE) for rule in rules]
    return [view.table("rules", f"Test {view.metric} under each rule", frame, columns)]
