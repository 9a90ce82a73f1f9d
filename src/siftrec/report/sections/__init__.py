"""The report's sections, one file each, and their order."""

from importlib.metadata import entry_points

from siftrec.report.sections.activity import activity
from siftrec.report.sections.audit import audit
from siftrec.report.sections.comparisons import comparisons
from siftrec.report.sections.cost import cost
from siftrec.report.sections.counterfactuals import counterfactuals
from siftrec.report.sections.coverage import coverage
from siftrec.report.sections.curves import curves
from siftrec.report.sections.missing import missing
from siftrec.report.sections.noise import noise
from siftrec.report.sections.order import order
from siftrec.report.sections.reasons import reasons
from siftrec.report.sections.regret import regret
from siftrec.report.sections.scores import scores
from siftrec.report.sections.sweep import sweep
from siftrec.report.sections.tuning import tuning
from siftrec.report.sections.validation import validation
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
