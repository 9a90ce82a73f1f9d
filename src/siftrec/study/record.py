"""Describe a data set and its finished runs for the study's manifest."""

import json
from dataclasses import asdict
from typing import Any

import numpy as np
import pandas as pd

from siftrec.common.component import Registry, Spec
from siftrec.data.audit import summary
from siftrec.data.split import Split
from siftrec.evaluation.backtest import Backtest, Window
from siftrec.evaluation.metrics import auc
from siftrec.learned.training.rules import RULES
from siftrec.models.registry import BASELINES, METHODS, MODELS
from siftrec.study.planning.grid import Competitor
from siftrec.study.planning.plan import Plan
from siftrec.study.storage.folder import Folder
from siftrec.study.storage.manifest import CompetitorRecord, DatasetRecord, RunRecord
from siftrec.study.storage.store import OUTCOME, TARGETS, key_of


def record(plan: Plan, folder: Folder, failures: dict[str, str]) -> DatasetRecord:
    split, train = plan.split, plan.data.parts.train
    rarity = -train.item_counts[train.items]
    has_examples = any(competitor.recipe.base for competitor in plan.competitors)
    return DatasetRecord(
        name=split.name,
        source=plan.arm.split.name,
        origin=plan.arm.origin,
        injected_noise=plan.arm.noise,
        fingerprint=split.fingerprint,
        summary=summary(split),
        notes=list(split.notes),
        findings=[asdict(finding) for finding in plan.data.findings],
        unpopularity_auc=None if train.clean is None else auc(rarity, ~train.clean),
        targets_file=folder.route_to(_write_targets(plan)),
        ids_file=folder.route_to(_write_ids(plan)) if has_examples else None,
        rules=[rule.name for rule in plan.grid.rules],
        own_classes=_name_own_classes(plan),
        skipped=plan.grid.skipped,
        competitors=[_record_competitor(plan, each, folder, failures) for each in plan.competitors],
    )


def _record_competitor(
    plan: Plan, competitor: Competitor, folder: Folder, failures: dict[str, str]
) -> CompetitorRecord:
    recipe = competitor.recipe
    tuning_failure = plan.tuning_failure(competitor.label, failures)
    return CompetitorRecord(
        model=competitor.model,
        method=competitor.method,
        control=competitor.control,
        is_yardstick=recipe.model.cls.is_built_in() and recipe.model.name in BASELINES,
        has_epochs=recipe.has_epochs,
        reads_labels=recipe.reads_labels(plan.data.parts.train, plan.data.parts.valid),
        options=recipe.options(),
        changed=[
            f"{spec.name}.{option}"
            for spec in recipe.specs
            for option in spec.config.model_dump(exclude_unset=True)
        ],
        trained_by=recipe.method_name,
        trials=_list_trials(plan, competitor),
        runs=[
            RunRecord(
                seed=task.seed,
                file=folder.route_to(task.key + OUTCOME),
                failure=tuning_failure or failures.get(task.key),
            )
            for task in plan.runs[competitor.label]
        ],
    )


def _name_own_classes(plan: Plan) -> dict[str, str]:
    """Return the class name of each model, method or rule that is not registered."""
    specs: list[tuple[Registry, Spec]] = [(RULES, rule) for rule in plan.grid.rules]
    for each in plan.competitors:
        specs += zip((MODELS, METHODS), each.recipe.specs, strict=False)
    return {
        f"{registry.kind} {spec.name}": spec.cls.__name__
        for registry, spec in specs
        if spec.name not in registry.names() or registry.find(spec.name) is not spec.cls
    }


def _list_trials(plan: Plan, competitor: Competitor) -> list[dict[str, Any]]:
    """Return the last search's trials. Each includes the values that an earlier search chose."""
    options, trials = competitor.recipe.options(), list[dict[str, Any]]()
    for search in plan.searches_for(competitor.label):
        chosen = {name: options[name] for name in trials[0]["values"]} if trials else {}
        trials = [
            {"values": chosen | trial.values, "score": trial.score, "state": trial.state}
            for trial in search.trials(plan.store)
        ]
    return trials


def _write_targets(plan: Plan) -> str:
    split, test = plan.split, Backtest.of_test(plan.data.parts)
    targets = pd.concat((_describe_targets(w, split) for w in test.windows), ignore_index=True)
    if split.rolling:
        cutoffs = np.split(split.rolling.timeline.cutoffs, 2)[1]
        seconds = cutoffs.repeat([len(window.holdout.targets) for window in test.windows])
        targets = targets.assign(number=test.owners, cutoff=pd.to_datetime(seconds, unit="s"))
    name = key_of(split.name, split.fingerprint, plan.options.protocol) + TARGETS
    plan.store.write(name, targets.to_parquet())
    return name


def _describe_targets(window: Window, split: Split) -> pd.DataFrame:
    test = window.holdout.targets
    is_first = np.diff(test.pairs, prepend=-1) > 0
    columns = {
        "user": split.user_ids[test.users],
        "number": test.users,
        "clean": True if test.clean is None else test.clean,
        "reachable": ~test.within(window.holdout.seen) & is_first,
        "history": (window.rows if split.rolling else split.train).user_counts[test.users],
    }
    return pd.DataFrame(columns)


def _write_ids(plan: Plan) -> str:
    ids = {"users": plan.split.user_ids.tolist(), "items": plan.split.item_ids.tolist()}
    plan.store.write(name := f"{key_of(ids)}.ids.json", json.dumps(ids).encode())
    return name
