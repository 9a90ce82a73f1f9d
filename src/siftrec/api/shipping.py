"""Fitting one model, and scoring another system's lists."""

from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import Any, Unpack

import pandas as pd

from siftrec.api.data import load_and_report
from siftrec.api.keywords import DataKeywords, FitKeywords, ScoreKeywords
from siftrec.common.console import heartbeat, note, warn
from siftrec.common.errors import SiftrecError
from siftrec.common.files import check_new_folder
from siftrec.common.options import document_options, share_out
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


@document_options(FitOptions, DataOptions)
def fit(data: Any, **options: Unpack[FitKeywords]) -> Recommender:
    """Choose a model on validation data, test it, and then train it on all rows.

    Args:
        data: A split, or anything that `load` takes.
    Returns:
        The fitted model, with its test metrics in `scores`.
    Example:
        >>> model = siftrec.fit(siftrec.simulate(), model="ease", clean="dwell >= 10")
        >>> len(model.recommend("u17", k=3))
        3
    """
    data_options, fit_options = share_out(options, DataOptions, FitOptions)
    with heartbeat(lambda: "Reading the log"):
        split = replace(load_and_report(data, data_options, "rolling"), drops_negatives=True)
        findings = audit(split)
    for finding in findings:
        log = warn if finding.level == "warning" else note
        log(f"{finding.level}: {finding.message}")
    return Recommender(fitting.fit(split, fit_options), fit_options.jobs)


@document_options(ScoreOptions, DataOptions, PrefixedListOptions)
def score(
    data: Any,
    recommendations: Any,
    trec: str | PathLike | None = None,
    **options: Unpack[ScoreKeywords],
) -> pd.DataFrame:
    """Score another system's lists on the clean test rows.

    Args:
        data: A split, or anything that `load` takes.
        recommendations: A file or data frame of user, item, and rank or score.
        trec: A new folder to write the lists and targets to, as TREC files.
    Returns:
        The metrics of the lists, beside those of the popularity baseline.
    Example:
        >>> log = siftrec.simulate()
        >>> lists = log[["user"]].drop_duplicates().assign(item="i3", rank=1)
        >>> list(siftrec.score(log, lists, k=1).columns)
        ['lists', 'popularity']
    """
    data_options, scoring, prefixed = share_out(
        options, DataOptions, ScoreOptions, PrefixedListOptions
    )
    folder = None if trec is None else Path(trec).expanduser()
    if folder:
        check_new_folder(folder)
    reading = ListFileOptions(**{name.removeprefix(LISTS): value for name, value in prefixed})
    lists = read_lists(recommendations, reading)
    split = _load_with_one_cutoff(data, data_options)
    split.check_testable()
    _note_negatives(split)
    submission = Submission.of(lists, split, scoring.protocol)
    scores = submission.scores(scoring.k)
    if folder:
        write_trec(submission, split, folder)
    return scores


@document_options(DataOptions)
def export_split(data: Any, out: str | PathLike, **options: Unpack[DataKeywords]) -> None:
    """Write train.csv, valid.csv and test.csv, for another system to use.

    Args:
        data: A split, or anything that `load` takes.
        out: A new folder, which `load` can read back as a ready-made split.
    Example:
        >>> siftrec.export_split(siftrec.simulate(), "split")
        >>> siftrec.load("split").strategy
        'ready-made'
    """
    check_new_folder(folder := Path(out).expanduser())
    reading = DataOptions.parse(options)
    _note_negatives(split := _load_with_one_cutoff(data, reading))
    export.export_split(split, folder, with_text=bool(reading.text_col))


def _load_with_one_cutoff(data: Any, options: DataOptions) -> Split:
    if options.horizon or options.split == "rolling":
        raise SiftrecError(
            "Another system gives each user one list, so it cannot follow a rolling split. To "
            "test a short period, name its dates with --split-at."
        )
    split = load_and_report(data, options, "one cut-off")
    if split.rolling:
        note("The rolling split's validation and test parts are each taken as one period.")
    return split.with_one_cutoff()


def _note_negatives(split: Split) -> None:
    for finding in negatives(split):
        note(finding.message)
