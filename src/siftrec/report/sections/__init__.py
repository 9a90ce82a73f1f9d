"""The report's sections, and their order."""

from importlib.metadata import entry_points

from siftrec.report.sections.breakdowns import activity, coverage, noise
from siftrec.report.sections.counterfactuals import counterfactuals
from siftrec.report.sections.epochs import curves, regret
from siftrec.report.sections.provenance import audit, cost, missing, reasons, tuning
from siftrec.report.sections.scores import comparisons, scores
from siftrec.report.sections.stability import order, sweep, validation
from siftrec.report.sections.verdict import verdict
from siftrec.report.view import Builder

DETAILS: list[Builder] = [
    *(sweep, audit, missing, scores, comparisons, reasons, counterfactuals, curves),
    *(validation, regret, order, activity, noise, coverage, cost, tuning),
]
"""The sections between the verdict and the command that reproduces the study."""
SUMMARY: list[Builder] = [verdict, scores, counterfactuals]
"""The sections that a terminal and a notebook show."""


def load_plug_ins() -> list[Builder]:
    points = sorted(entry_points(group="siftrec.sections"), key=lambda point: point.name)
    return [point.load() for point in points]
