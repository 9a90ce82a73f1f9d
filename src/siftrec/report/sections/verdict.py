"""The best competitor and how to train it, the methods that help, and any reasons for doubt."""

import shlex
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from siftrec.data.wording import counted, joined
from siftrec.report.section import Claim, Section, Tone
from siftrec.report.view import DEFAULT_RULE, Reportable, View, for_each_dataset
from siftrec.report.wording import (
    CHANGE,
    LABELS_MARK,
    LABELS_NOTE,
    Variable,
    format_setting,
    number,
    python_call,
)
from siftrec.study.comparisons import AGAINST_BASELINE

TONES: tuple[Tone, ...] = ("better", "worse", "no evidence")
ENOUGH_SEEDS, NOTABLE_GAIN = 5, 0.1
SPELLED_OUT = 3
"""With more comparisons of methods than this, those with the same verdict share a sentence."""
UNKNOWN_DATA = "DATA"
MODEL_FILE = "model.siftrec"
SCHEDULE = ("epochs", "eval_every", "eval_steps")
"""The study's options that change the trained model."""


def verdict(study: Reportable) -> Section:
    section = _dataset_verdict(study) or Section("Verdict")
    scored = {view.dataset.name for view in study.views}
    names = [dataset.name for dataset in study.manifest.datasets if dataset.name not in scored]
    lost = [Claim(f"No run finished on {name}.", "warning") for name in names]
    headline = section.headline or _write_headline(study.views)
    return replace(section, headline=headline, sentences=[*section.sentences, *lost])


def _write_headline(views: list[View]) -> str:
    """Write a headline for a study of several data sets."""
    if len(views) < 2:
        return ""
    name, wins = Counter(view.chosen["label"] for view in views).most_common(1)[0]
    sources = {view.dataset.source for view in views}
    noun = {len(views): "data set", 1: "noise rate"}.get(len(sources), "setting")
    if wins <= len(views) / 2:
        return f"The best choice depends on the {noun}"
    return f"Best choice on {wins} of {len(views)} {noun}s: {name}"


@for_each_dataset
def _dataset_verdict(view: View) -> Section:
    name, score, margin = view.chosen[["label", "score", "margin"]]
    reason = "It leads on validation data" if len(view.sides) > 1 else "Nothing else was scored"
    claims = [*_judge_methods(view), *_judge_models(view), *_list_doubts(view)]
    command, place = _suggest_fit(view)
    is_marked = LABELS_MARK in "".join([name, *(claim.text for claim in claims)])
    return Section(
        "Verdict",
        headline=f"Best choice: {name}",
        sentences=[
            f"{reason}. Its test {view.metric} is {score:.4f} ± {number(margin, '.4f')}.",
            *claims,
            f"To train {name} for use{place}:",
        ],
        commands=[command],
        note=LABELS_NOTE if is_marked else "",
    )


def _judge_methods(view: View) -> Iterator[Claim]:
    rows = view.verdicts("control")
    for tone, group in _group_by_verdict(rows):
        if len(rows) > SPELLED_OUT:
            yield Claim(_summarise_methods(tone, group, len(rows)), tone)
            continue
        for _, one in group.groupby("label", sort=False):
            method, model = one.iloc[0][["training", "model"]]
            effect = (
                f"{method} {'hurts' if tone == 'worse' else 'helps'} {model} ({_changes(one)})."
            )
            doubted = f"No evidence that {effect}{_reach(one)}"
            yield Claim(doubted if tone == "no evidence" else effect, tone)


def _summarise_methods(tone: Tone, rows: pd.DataFrame, total: int) -> str:
    if tone == "no evidence":
        pairs = f"{len(rows)} of {total} pairs of model and method"
        return f"No evidence of an effect in {pairs}.{_reach(rows)}"
    effects = []
    for method, group in rows.groupby("training", sort=False):
        models = joined(group["model"]) if len(group) < 3 else f"{len(group)} models"
        effects.append(f"{method} on {models} ({_changes(group)})")
    return f"{'Helps' if tone == 'better' else 'Hurts'}: {'; '.join(effects)}."


def _judge_models(view: View) -> Iterator[Claim]:
    for tone, group in _group_by_verdict(view.verdicts(AGAINST_BASELINE)):
        names, is_one = joined(group["label"]), len(group) == 1
        rival = f"the simple baseline {group['baseline'].iloc[0]} ({_changes(group)})."
        if tone == "no evidence":
            names = joined(group["label"], "or")
            yield Claim(f"No evidence that {names} beats {rival}{_reach(group)}", tone)
        else:
            yield Claim(f"{names} {'is' if is_one else 'are'} {tone} than {rival}", tone)


def _group_by_verdict(rows: pd.DataFrame) -> Iterator[tuple[Tone, pd.DataFrame]]:
    """Group the rows by verdict, with the largest difference first in each group."""
    for tone in TONES:
        if len(group := rows[rows["verdict"] == tone]):
            yield tone, group.sort_values("difference", key=abs, ascending=False, kind="stable")


def _changes(rows: pd.DataFrame) -> str:
    """Format the range of relative changes, or of differences if a baseline scores zero."""
    if rows["change"].isna().any():
        return _format_range(rows["difference"], "+.4f")
    return _format_range(rows["change"], CHANGE)


def _reach(rows: pd.DataFrame) -> str:
    shares = [share for share in rows["detectable_change"] if 0 < share < np.inf]
    return f" Smallest detectable gain: {_format_range(shares, '.1%')}." if shares else ""


def _format_range(values: Iterable[float], style: str) -> str:
    ordered = sorted(values)
    return " to ".join(dict.fromkeys(number(end, style) for end in (ordered[0], ordered[-1])))


def _list_doubts(view: View) -> Iterator[Claim]:
    dataset, advice = view.dataset, f"Use --seeds {ENOUGH_SEEDS} or more."
    seeds = [len(side.values) for side in view.sides if side.competitor.has_epochs]
    fewest = min([*seeds, *view.verdicts("control")["seeds"]], default=0)
    if fewest == 1:
        yield Claim(f"With one seed, seed noise is unmeasured. {advice}", "warning")
    if fewest == 2:
        yield Claim(f"With two seeds, the intervals are very wide. {advice}", "warning")
    open_questions = view.comparisons.query("verdict == 'no evidence' and rule == @view.rule")
    if 2 < fewest < ENOUGH_SEEDS and (open_questions["detectable_change"] > NOTABLE_GAIN).any():
        yield Claim(f"With {fewest} seeds, even a large gain can be missed. {advice}", "warning")
    if size := view.study.manifest.options.get("candidates"):
        text = f"Test scores are among {size:,} candidates, and far above those among all items."
        yield Claim(text, "warning")
    if not view.means["is_yardstick"].any():
        text = "No simple baseline was run, and one may do better. Add ease or itemknn to --model."
        yield Claim(text, "warning")
    if failed := sum(bool(run.failure) for c in dataset.competitors for run in c.runs):
        yield Claim(f"The scores leave out {counted(failed, 'failed run')}.", "warning")
    if warnings := sum(finding["level"] == "warning" for finding in dataset.findings):
        yield Claim(f"The audit of the data gave {counted(warnings, 'warning')}.", "warning")
    if dataset.skipped:
        yield Claim(f"{counted(len(dataset.skipped), 'part')} of the grid could not run.", "info")


def _suggest_fit(view: View) -> tuple[str, str]:
    """Return the command that trains the best competitor, and words to introduce it with."""
    origin = {name: Variable(name) if v is None else v for name, v in view.dataset.origin.items()}
    options = origin | _get_training_options(view)
    data, settings = options.pop("data", None), _get_settings(view)
    if any(isinstance(value, Variable) for value in (data, *options.values())):
        options |= {"settings": settings} if settings else {}
        call = python_call("fit", [data or Variable("data")], options)
        return f"{call}.save({MODEL_FILE!r})", ", in Python"
    words = ["siftrec", "fit", data or UNKNOWN_DATA]
    for name, value in options.items():
        flag = f"--{name.replace('_', '-')}"
        words += [flag] if value is True else [] if value is False else [flag, str(value)]
    for name, value in settings.items():
        words += ["--set", format_setting(name, value)]
    place = "" if data else f", with your data and its flags in place of {UNKNOWN_DATA}"
    return shlex.join([*words, "--out", MODEL_FILE]), place


def _get_training_options(view: View) -> dict[str, Any]:
    chosen, study = view.choice.competitor, view.study.manifest.options
    names = {"model": chosen.model}
    if chosen.has_epochs:
        names["method"] = chosen.trained_by or chosen.method
        if view.rule != DEFAULT_RULE:
            names["rule"] = view.rule
    options: dict[str, Any] = {}
    for kind, name in names.items():
        own = view.dataset.own_classes.get(f"{kind} {name}")
        options[kind] = Variable(own) if own else name
    schedule = SCHEDULE if chosen.has_epochs else ()
    return options | {name: study[name] for name in schedule if study.get(name)}


def _get_settings(view: View) -> dict[str, Any]:
    chosen, given = view.choice.competitor, view.study.manifest.options.get("settings", {})
    of_rule = {name: value for name, value in given.items() if name.startswith(f"{view.rule}.")}
    changed = {name: chosen.options[name] for name in chosen.changed}
    settings = (of_rule if chosen.has_epochs else {}) | changed
    return {name: value for name, value in settings.items() if value is not None}
