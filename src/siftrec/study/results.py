"""A finished study, read from its folder, as tables."""

import json
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any, Self

import numpy as np
import pandas as pd

from siftrec.common.errors import SiftrecError
from siftrec.evaluation.metrics import METRICS, mean_metrics, user_metrics
from siftrec.study.comparisons import ComparisonSide, compare
from siftrec.study.storage.folder import Folder
from siftrec.study.storage.manifest import CompetitorRecord, DatasetRecord, Manifest, RunRecord
from siftrec.study.storage.outcome import UNREADABLE, Outcome

RUN = ["dataset", "model", "method", "seed"]


@dataclass(frozen=True, eq=False)
class Results:
    manifest: Manifest
    outcomes: dict[str, Outcome]
    """Each finished run's outcome, by the name of its file."""
    targets: dict[str, pd.DataFrame]
    """For each data set, each test row's `user`, their `history` in rows, and if it is `clean`.

    `number` names the row's list. In a rolling split, a user has one after each cut-off."""
    ids: dict[str, dict[str, list]] = field(default_factory=dict)
    """The ids of the `users` and `items` of each data set whose runs give examples."""
    experiments: dict[str, "Results"] = field(default_factory=dict)
    """A paper's further studies, by name."""

    @classmethod
    def open(cls, path: Path) -> Self:
        manifest = Folder(path).read_manifest()
        if not manifest.datasets:
            raise SiftrecError(f"The study in {path} did not finish. Repeat its command to go on.")
        runs = [run for d in manifest.datasets for c in d.competitors for run in c.runs]
        outcomes, targets, ids = {}, {}, {}
        try:
            for file in (run.file for run in runs if not run.failure):
                outcomes[file] = Outcome.open(path / file)
            for name, file in ((d.name, d.targets_file) for d in manifest.datasets):
                targets[name] = pd.read_parquet(path / file)
            for name, file in ((d.name, d.ids_file) for d in manifest.datasets if d.ids_file):
                ids[name] = json.loads((path / file).read_bytes())
        except UNREADABLE as error:
            raise SiftrecError(
                f"{path / file} is missing or damaged ({error}). Delete it if it is there, and "
                "repeat the study's command."
            ) from None
        experiments = {name: Results.open(path / name) for name in manifest.experiments}
        return cls(manifest, outcomes, targets, ids, experiments)

    @cached_property
    def among_all_items(self) -> Self:
        """The same runs ranked among all items. Curves and regret are still among candidates."""
        outcomes = {
            file: replace(outcome, ranks=outcome.ranks_among_all or outcome.ranks)
            for file, outcome in self.outcomes.items()
        }
        options = self.manifest.options | {"candidates": None}
        manifest = self.manifest.model_copy(update={"options": options})
        return replace(self, manifest=manifest, outcomes=outcomes)

    @property
    def ks(self) -> list[int]:
        return sorted(self.manifest.options["k"])

    @property
    def metric(self) -> str:
        """The metric that verdicts and regret use."""
        return f"ndcg@{self.ks[-1]}"

    @cached_property
    def results(self) -> pd.DataFrame:
        """A row for each run and rule."""
        rows = []
        for names, outcome in self._list_outcomes():
            targets = self.targets[names["dataset"]]
            users, clean = targets["number"].to_numpy(), targets["clean"].to_numpy()
            for rule, choice in outcome.choices.items():
                ranks = outcome.ranks[rule]
                row = names | {"rule": rule} | mean_metrics(users[clean], ranks[clean], self.ks)
                if not clean.all():
                    row["unfiltered"] = mean_metrics(users, ranks, self.ks[-1:])[self.metric]
                rows.append(row | choice)
        return _build_frame(rows, [*RUN[:3], "rule", "seed", "epoch", *self._metrics, "regret"])

    @cached_property
    def curves(self) -> pd.DataFrame:
        """A row for each run and evaluated epoch."""
        rows = [run | point for run, outcome in self._list_outcomes() for point in outcome.curve]
        scores = sorted({name for row in rows for name in row if name.startswith("valid_")})
        return _build_frame(rows, [*RUN, "epoch", *scores, *self._metrics, "seconds"])

    @cached_property
    def runs(self) -> pd.DataFrame:
        """A row for each run: its `epochs`, `seconds` and bytes of `memory`, or its `failure`."""
        rows = []
        for names, run in self._list_runs():
            row = names | {"failure": run.failure}
            if outcome := self.outcomes.get(run.file):
                epochs = outcome.curve[-1]["epoch"] if outcome.curve else 0
                row |= {"epochs": epochs, "seconds": outcome.seconds, "memory": outcome.memory}
            rows.append(row)
        return _build_frame(rows, [*RUN, "epochs", "seconds", "memory", "failure"])

    @cached_property
    def comparisons(self) -> pd.DataFrame:
        """Each method against its control, and each model against the best baseline."""
        families = [
            compare(self.sides(dataset, rule)).assign(dataset=dataset.name, rule=rule)
            for dataset in self.manifest.datasets
            for rule in dataset.rules
        ]
        table = pd.concat(families, ignore_index=True).assign(metric=self.metric)
        return _build_frame(table, ["dataset", "rule", *families[0].columns[:5], "metric"])

    def finished(self, competitor: CompetitorRecord) -> dict[int, Outcome]:
        """Return the outcomes of the competitor's runs that did not fail, by seed."""
        return {run.seed: self.outcomes[run.file] for run in competitor.runs if not run.failure}

    def sides(
        self, dataset: DatasetRecord, rule: str, metric: str | None = None
    ) -> list[ComparisonSide]:
        """Return the per-seed, per-user scores of every competitor that has a finished run."""
        metric, targets = metric or self.metric, self.targets[dataset.name]
        clean = targets["clean"].to_numpy()
        users, k = targets["number"].to_numpy()[clean], self._parse_cutoff(metric)
        sides, owners = [], pd.factorize(self.users(dataset.name)["user"])[0]
        for competitor in dataset.competitors:
            outcomes = self.finished(competitor)
            values = {
                seed: user_metrics(users, outcome.ranks[rule][clean], [k])[metric]
                for seed, outcome in outcomes.items()
            }
            if values:
                validation = np.mean([o.choices[rule]["validation"] for o in outcomes.values()])
                sides.append(ComparisonSide(competitor, values, float(validation), owners))
        return sides

    def users(self, dataset: str) -> pd.DataFrame:
        """Return each list's `user`, `history` and any `cutoff`, in the order of their scores."""
        targets = self.targets[dataset]
        scored = targets[targets["clean"]].drop_duplicates("number", ignore_index=True)
        return scored.filter(["user", "cutoff", "history"])

    def per_user(self, metric: str | None = None) -> pd.DataFrame:
        """Return a row for each run, rule and scored user, for any K up to the study's largest."""
        frames = [
            self.users(dataset.name).assign(
                dataset=dataset.name,
                model=side.competitor.model,
                method=side.competitor.method,
                rule=rule,
                seed=seed,
                **{metric or self.metric: values},
            )
            for dataset in self.manifest.datasets
            for rule in dataset.rules
            for side in self.sides(dataset, rule, metric)
            for seed, values in side.values.items()
        ]
        return _build_frame(pd.concat(frames, ignore_index=True), [*RUN[:3], "rule", "seed"])

    def _parse_cutoff(self, metric: str) -> int:
        name, _, k = metric.partition("@")
        if name not in METRICS or not k.isdigit() or not 1 <= int(k) <= self.ks[-1]:
            raise SiftrecError(
                f"A metric is one of {', '.join(METRICS)}, then @ and a K up to {self.ks[-1]}, "
                f"not {metric!r}."
            )
        return int(k)

    @property
    def _metrics(self) -> list[str]:
        return [f"{name}@{k}" for name in METRICS for k in self.ks]

    def _list_runs(self) -> Iterator[tuple[dict[str, Any], RunRecord]]:
        for dataset in self.manifest.datasets:
            for competitor in dataset.competitors:
                for run in competitor.runs:
                    names = dataset.name, competitor.model, competitor.method, run.seed
                    yield dict(zip(RUN, names, strict=True)), run

    def _list_outcomes(self) -> Iterator[tuple[dict[str, Any], Outcome]]:
        return ((n, self.outcomes[run.file]) for n, run in self._list_runs() if not run.failure)


def _build_frame(rows: Any, columns: list[str]) -> pd.DataFrame:
    """Return the rows as a data frame that starts with these columns."""
    table = pd.DataFrame(rows)
    return table.reindex(columns=list(dict.fromkeys([*columns, *table.columns])))
