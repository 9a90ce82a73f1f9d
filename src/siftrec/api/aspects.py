"""Extracting what reviews say."""

from collections.abc import Iterable
from dataclasses import replace
from itertools import chain
from typing import Any

import numpy as np
import pandas as pd

from siftrec.api.data import introduced
from siftrec.common.console import note, progress_bars
from siftrec.common.errors import SiftrecError
from siftrec.common.options import share_out
from siftrec.data.interactions import Interactions
from siftrec.data.mentions import Mention, cells
from siftrec.data.merging import merged
from siftrec.data.options import DataOptions
from siftrec.data.split import Split
from siftrec.data.wording import counted
from siftrec.reviews.extraction import Extractor, read
from siftrec.reviews.options import ExtractionOptions
from siftrec.reviews.transformer import Classifier

COLUMNS = ["user", "item", *Mention._fields]


def aspects(data: Any, **options: Any) -> pd.DataFrame:
    """A row for each mention of an aspect in any review. Only training reviews are learned from.

    `data` is a split, or anything that `load` takes.
    """
    data_options, extraction = share_out(options, DataOptions, ExtractionOptions)
    split = introduced(data, data_options)
    rows, is_training = _every_pair(split)
    if rows.mentions is None:
        rows = replace(rows, mentions=cells(_extracted(rows, is_training, extraction)))
    elif extraction.transformer:
        raise SiftrecError("--transformer reads text, but aspects are given. Pass --aspects none.")
    assert rows.mentions is not None
    counts = np.array([len(mentions) for mentions in rows.mentions])
    table = pd.DataFrame(list(chain.from_iterable(rows.mentions)), columns=Mention._fields)
    if table.empty:
        raise SiftrecError(
            "No aspect was found in the training reviews. They must be in English, and name an "
            "aspect three times or more. Check --text-col."
        )
    table.insert(0, "user", split.user_ids[rows.users.repeat(counts)])
    table.insert(1, "item", split.item_ids[rows.items.repeat(counts)])
    note(
        f"Found {counted(len(table), 'mention')} of {counted(table['aspect'].nunique(), 'aspect')} "
        f"in {np.count_nonzero(counts):,} of {counted(len(rows), 'review')}. "
        f"Commonest: {', '.join(table['aspect'].value_counts().index[:8])}."
    )
    return table


def _every_pair(split: Split) -> tuple[Interactions, np.ndarray]:
    """A pair in two parts keeps its earlier review, or a held-out one would be trained on."""
    rows = split.train
    for part in (split.valid, split.test):
        rows = merged(rows, part.take(~part.within(rows)))
    return rows, rows.within(split.train)


def _extracted(
    rows: Interactions, is_training: np.ndarray, options: ExtractionOptions
) -> Iterable[tuple[Mention, ...]]:
    if rows.texts is None or not any(rows.texts):
        raise SiftrecError("The data has no review text. Name its column with --text-col.")
    classifier = Classifier(options.transformer) if options.transformer else None
    with progress_bars() as bars:
        readings = cells(read(bars.track(rows.texts, description="Reading")))
        extractor = Extractor.fit(readings[is_training].tolist(), rows.take(is_training).signal)
        if classifier is None:
            return extractor.mentions(readings)
        texts = bars.track(rows.texts, description="Classifying")
        return [classifier.mentions(extractor, text) for text in texts]
