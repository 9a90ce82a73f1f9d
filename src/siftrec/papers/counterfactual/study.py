"""A study that reproduces Xiong et al. (CIKM 2021)."""

from siftrec.papers.counterfactual.experiments import ablations, sweeps
from siftrec.papers.counterfactual.tables import data_table, main_table
from siftrec.report.study import Study


class CounterfactualReproduction(Study):
    written_sections = (data_table, main_table, ablations, sweeps)
    shown_sections = (main_table, ablations)
