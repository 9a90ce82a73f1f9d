"""The runs that failed, and the parts of the grid that were skipped."""

from siftrec.data.wording import joined
from siftrec.report.section import Claim, Section
from siftrec.report.view import Reportable, label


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
