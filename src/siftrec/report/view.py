"""One data set's results under the report's main rule, as the sections use them."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property

import pandas as pd

from siftrec.evaluation.statistics import Estimate
from siftrec.report.section import Section
from siftrec.report.table import Column, Table
from siftrec.report.wording import LABELS_MARK, LABELS_NOTE, metric_name
from siftrec.study.comparisons import ComparisonSide, best_on_validation
from siftrec.study.results import Results
from siftrec.study.storage.manifest import CompetitorRecord, DatasetRecord

DEFAULT_RULE = "ndcg"
PAIR = ["model", "method"]


@dataclass(frozen=True, eq=False)
class View:
    study: Results
    dataset: DatasetRecord

    @property
    def rule(self) -> str:
        return DEFAULT_RULE if DEFAULT_RULE in self.dataset.rules else self.dataset.rules[0]

    @property
    def metric(self) -> str:
        """The study's main metric, as a heading."""
        return metric_name(self.study.metric)

    @cached_property
    def among_all_items(self) -> "View":
        return View(self.study.among_all_items, self.dataset)

    @cached_property
    def sides(self) -> list[ComparisonSide]:
        return self.study.sides(self.dataset, self.rule)

    @cached_property
    def choice(self) -> ComparisonSide:
        """The best competitor on validation data that does not read injected noise's labels."""
        has_labels = self.dataset.injected_noise is None
        usable = [side for side in self.sides if has_labels or not side.competitor.reads_labels]
        return best_on_validation(usable) or self.sides[0]

    @property
    def chosen(self) -> pd.Series:
        """The choice's row of `means`."""
        return self.means[self.means["is_choice"]].iloc[0]

    @cached_property
    def competitors(self) -> pd.DataFrame:
        """A row for each competitor. Text and charts show `label`, and tables `training`."""
        return pd.DataFrame(
            {
                "model": c.model,
                "method": c.method,
                "label": label(c),
                "training": _mark(c.method, c) if c.has_epochs else None,
                "has_epochs": c.has_epochs,
                "is_yardstick": c.is_yardstick,
                "reads_labels": c.reads_labels,
                "is_choice": c is self.choice.competitor,
            }
            for c in self.dataset.competitors
        )

    def own(self, frame: pd.DataFrame) -> pd.DataFrame:
        """Select this data set's rows of a study's frame, and add the columns of `competitors`."""
        return frame[frame["dataset"] == self.dataset.name].merge(self.competitors, on=PAIR)

    @cached_property
    def means(self) -> pd.DataFrame:
        """A row for each of `sides`: its results over seeds, with `score` and its `margin`."""
        results = self.study.results
        rows = results[(results["dataset"] == self.dataset.name) & (results["rule"] == self.rule)]
        means = rows.drop(columns="seed").groupby(PAIR, sort=False).mean(numeric_only=True)
        return (
            means.reset_index()
            .merge(self.competitors, on=PAIR)
            .assign(
                score=lambda frame: frame[self.study.metric],
                margin=[Estimate.of(side.table(), side.users).margin() for side in self.sides],
            )
        )

    @cached_property
    def comparisons(self) -> pd.DataFrame:
        """The comparisons under every rule, with the `baseline`'s label and a relative `change`."""
        rows = self.own(self.study.comparisons)
        labels = self.competitors.set_index(PAIR)["label"]
        pairs = zip(rows["baseline_model"], rows["baseline_method"], strict=True)
        base = rows["baseline_score"].astype(float).where(rows["baseline_score"] > 0)
        return rows.assign(
            baseline=[labels[pair] for pair in pairs],
            change=rows["difference"] / base,
            margin=rows["high"] - rows["difference"],
            detectable_change=rows["detectable"] / base,
        )

    def verdicts(self, against: str) -> pd.DataFrame:
        """Return the main rule's comparisons against `control` or `AGAINST_BASELINE`."""
        rows = self.comparisons
        return rows[(rows["rule"] == self.rule) & (rows["against"] == against)]

    @property
    def is_crowded(self) -> bool:
        """Whether there are too many competitors for each to have a colour."""
        return len(self.sides) > 7

    def table(
        self,
        name: str,
        caption: str,
        frame: pd.DataFrame,
        columns: list[Column],
        note: str = "",
        folded: bool = False,
    ) -> Table:
        """Build a table of competitors, whose names come before the given columns."""
        frame = frame.assign(model=frame["model"].where(frame["has_epochs"], frame["label"]))
        names = [Column("model", "Model", bold="is_choice")]
        if frame["has_epochs"].any():
            names.append(Column("training", "Method", bold="is_choice"))
        note = f"{note} {LABELS_NOTE}".strip() if frame["reads_labels"].any() else note
        caption = f"{caption}, on {self.dataset.name}"
        return Table(name, caption, frame, [*names, *columns], note, folded)


class Reportable(Results):
    """A study's results with a view of each data set. Sections are built from this."""

    @cached_property
    def views(self) -> list[View]:
        """A view of each data set on which a run finished."""
        views = [View(self, dataset) for dataset in self.manifest.datasets]
        return [view for view in views if view.sides]


Builder = Callable[[Reportable], Section | None]
"""A function that builds one section of a report, or returns None to leave it out."""


def label(competitor: CompetitorRecord) -> str:
    method = f" + {competitor.method}" if competitor.has_epochs else ""
    return _mark(competitor.model + method, competitor)


def _mark(name: str, competitor: CompetitorRecord) -> str:
    return name + LABELS_MARK if competitor.reads_labels else name


def for_each_dataset(build: Callable[[View], Section | None]) -> Builder:
    """Turn one data set's section into a study's, with a part for each if there are several."""

    def builder(study: Reportable) -> Section | None:
        built = [(view, section) for view in study.views if (section := build(view))]
        if not built:
            return None
        first = built[0][1]
        if len(study.manifest.datasets) == 1:
            return first
        parts = [replace(section, title=view.dataset.name, about="") for view, section in built]
        return Section(first.title, about=first.about, parts=parts)

    return builder
