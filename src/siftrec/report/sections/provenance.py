"""How the study was made: its data, failures, tuning, cost and command."""

import pandas as pd

from siftrec.common.console import duration
from siftrec.data.wording import counted, joined
from siftrec.report.section import Claim, Section
from siftrec.report.table import Column
from siftrec.report.view import PAIR, Reportable, View, for_each_dataset, label
from siftrec.report.wording import SCORE, format_setting


@for_each_dataset
def audit(view: View) -> Section:
    dataset, summary = view.dataset, view.dataset.summary
    users = view.study.users(dataset.name)["user"]
    lists = "" if users.is_unique else f"{len(users):,} lists of "
    size = (
        f"{counted(summary['interactions'], 'interaction')} of {counted(summary['users'], 'user')} "
        f"with {counted(summary['items'], 'item')}. The split is {summary['strategy']}, and "
        f"scores are means over {lists}{counted(users.nunique(), 'test user')}."
    )
    findings = [Claim(finding["message"], finding["level"]) for finding in dataset.findings]
    return Section("The data", [size, *findings], note=" ".join(dataset.notes))


def missing(study: Reportable) -> Section | None:
    claims = []
    for dataset in study.manifest.datasets:
        place = f"{dataset.name}: " if len(study.manifest.datasets) > 1 else ""
        for competitor in dataset.competitors:
            for failure in dict.fromkeys(run.failure for run in competitor.runs if run.failure):
                seeds = [str(run.seed) for run in competitor.runs if run.failure == failure]
                which = f"{'seeds' if len(seeds) > 1 else 'seed'} {joined(seeds)}"
                text = f"{place}{label(competitor)} failed ({which}). {failure}"
                claims.append(Claim(text, "warning"))
        claims += [Claim(f"{place}Skipped: {reason}", "info") for reason in dataset.skipped]
    return Section("Failed and skipped", claims) if claims else None


@for_each_dataset
def reasons(view: View) -> Section | None:
    runs = (run for c in view.dataset.competitors for run in view.study.finished(c).values())
    accounts = (run.findings.get("reasons") for run in runs)
    if not (lines := next(filter(None, accounts), None)):
        return None
    return Section("What auto chose", lines, about="In its first run. Other seeds may differ.")


@for_each_dataset
def cost(view: View) -> Section:
    runs = view.own(view.study.runs).dropna(subset="seconds")
    costs = runs.groupby(PAIR, sort=False, as_index=False).agg(
        epochs=("epochs", "mean"), seconds=("seconds", "mean"), memory=("memory", "max")
    )
    frame = view.means.merge(costs, on=PAIR)
    frame["epochs"] = frame["epochs"].where(frame["has_epochs"])
    chosen = frame[frame["is_choice"]].iloc[0]
    columns = [
        Column("epochs", "Epochs", ".0f"),
        Column("seconds", "Time", duration),
        Column("memory", "Memory", _format_megabytes),
    ]
    return Section(
        "Time and memory",
        [
            f"A run of {chosen['label']} takes {duration(chosen['seconds'])} and "
            f"{_format_megabytes(chosen['memory'])}. The {counted(len(runs), 'run')} took "
            f"{duration(runs['seconds'].sum())} in all."
        ],
        about="Times include evaluation, and depend on what else was running. Memory is the whole "
        "process's, with its libraries.",
        tables=[view.table("cost", "The cost of a run", frame, columns, folded=view.is_crowded)],
    )


def _format_megabytes(size: float) -> str:
    return f"{size / 1e6:,.0f} MB"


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


def reproduce(study: Reportable) -> Section:
    manifest = study.manifest
    versions = ", ".join(f"{name} {version}" for name, version in manifest.versions.items())
    hashes = ", ".join(f"{d.name} {d.fingerprint[:12]}" for d in manifest.datasets)
    return Section(
        "Reproduce",
        commands=[manifest.command] if manifest.command else [],
        note=f"Protocol: {manifest.options['protocol']}. Hash of the data: {hashes}. "
        f"Versions: {versions}. manifest.json has every option.",
    )
