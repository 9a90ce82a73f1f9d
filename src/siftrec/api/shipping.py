"""Fitting one model, opening it again, and judging another system's lists."""

from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import Any

import pandas as pd

from siftrec.api.data import introduced
from siftrec.common.console import note
from siftrec.common.files import check_new_folder
from siftrec.common.options import share_out
from siftrec.data.audit import audit, negatives
from siftrec.data.options import DataOptions
from siftrec.data.split import Split
from siftrec.evaluation import export
from siftrec.evaluation.lists import read_lists
from siftrec.evaluation.options import LISTS, ListFileOptions, PrefixedListOptions, ScoreOptions
from siftrec.evaluation.submission import Submission
from siftrec.evaluation.trec import write_trec
from siftrec.fitting import fit as fitting
from siftrec.fitting.options import FitOptions
from siftrec.serving.recommender import Recommender


def fit(data: Any, **options: Any) -> Recommender:
    """Choose a model and its epoch on validation data, test it, and then train it on all rows.

    `data` is a split, or anything that `load` takes. `model` and `method` are names or classes.
    """
    data_options, fit_options = share_out(options, DataOptions, FitOptions)
    split = replace(introduced(data, data_options), drops_negatives=True)
    for finding in audit(split):
        note(f"{finding.level}: {finding.message}")
    return Recommender(fitting.fit(split, fit_options), fit_options.jobs)


def score(
    data: Any, recommendations: Any, trec: str | PathLike | None = None, **options: Any
) -> pd.DataFrame:
    """The metrics of a file or frame of lists on the clean test rows, beside popularity's.

    With `trec`, the lists and targets are also written to that folder as TREC files.
    """
    data_options, scoring, prefixed = share_out(
        options, DataOptions, ScoreOptions, PrefixedListOptions
    )
    folder = None if trec is None else Path(trec).expanduser()
    if folder:
        check_new_folder(folder)
    reading = ListFileOptions(**{name.removeprefix(LISTS): value for name, value in prefixed})
    lists = read_lists(recommendations, reading)
    split = introduced(data, data_options)
    split.check_testable()
    _note_negatives(split)
    submission = Submission.of(lists, split, scoring.protocol)
    scores = submission.scores(scoring.k)
    if folder:
        write_trec(submission, split, folder)
    return scores


def export_split(data: Any, out: str | PathLike, **options: Any) -> None:
    """Write train.csv, valid.csv and test.csv to a new folder: a ready-made split."""
    check_new_folder(folder := Path(out).expanduser())
    reading = DataOptions.parse(options)
    _note_negatives(split := introduced(data, reading))
    export.export_split(split, folder, with_text=bool(reading.text_col))


def _note_negatives(split: Split) -> None:
    for finding in negatives(split):
        note(finding.message)
