"""The report's sections, one file each, and their order."""

from importlib.metadata import entry_points

from siftrec.report.sections.scores import scores
from siftrec.report.view import Builder

OPENING: list[Builder] = []
DETAILS: list[Builder] = [scores]
CLOSING: list[Builder] = []
SUMMARY: list[Builder] = [scores]
"""What a terminal and a notebook show."""


def plug_ins() -> list[Builder]:
    points = sorted(entry_points(group="siftrec.sections"), key=lambda point: point.name)
    return [point.load() for point in points]
