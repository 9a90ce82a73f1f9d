"""Extracting aspects from reviews."""

from collections.abc import Iterable
from dataclasses import replace
from itertools import chain
from typing import Any, Unpack

import numpy as np
import pandas as pd

from siftrec.api.data import load_and_report
from siftrec.api.keywords import AspectKeywords
from siftrec.common.console import note, progress_bars
from siftrec.common.errors import SiftrecError
from siftrec.common.options import document_options, share_out
from siftrec.data.interactions import Interactions
from siftrec.data.mentions import Mention, cells
from siftrec.data.merging import merged
from siftrec.data.options import DataOptions
from siftrec.data.split import Split
from siftrec.data.wording import counted
from siftrec.reviews.extraction import Extractor, parse_reviews
from siftrec.reviews.options import ExtractionOptions
from siftrec.reviews.transformer import Classifier

COLUMNS = ["user", "item", *Mention._fields]


@document_options(ExtractionOptions, DataOptions)
def aspects(data: Any, **options: Unpack[AspectKeywords]) -> pd.DataFrame:
    """Extract aspects from every review, with an extractor fitted on the training reviews only.

    Args:
        data: A split, or anything that `load` takes, with English review text.
    Returns:
        A row for each mention of an aspect.
    Example:
        >>> log = siftrec.simulate(reviews=True, interactions=4000)
        >>> list(siftrec.aspects(log).columns)
        ['user', 'item', 'aspect', 'opinion', 'sentiment']
    """
    data_options, extraction = share_out(options, DataOptions, ExtractionOptions)
    split = load_and_report(data, data_options)
    rows, is_training = _merge_parts(split)
    if rows.mentions is None:
        rows = replace(rows, mentions=cells(_extract_mentions(rows, is_training, extraction)))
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


def _merge_parts(split: Split) -> tuple[Interactions, np.ndarray]:
    """Join the parts. A repeated pair keeps its earlier review, so no held-out text is fitted."""
    rows = split.train
    for part in (split.valid, split.test):
        rows = merged(rows, part.take(~part.within(rows)))
    return rows, rows.within(split.train)


def _extract_mentions(
    rows: Interactions, is_training: np.ndarray, options: ExtractionOptions
) -> Iterable[tuple[Mention, ...]]:
    if rows.texts is None or not any(rows.texts):
        raise SiftrecError("The data has no review text. Name its column with --text-col.")
    classifier = Classifier(options.transformer) if options.transformer else None
    with progress_bars() as bars:
        reviews = cells(parse_reviews(bars.track(rows.texts, description="Reading")))
        extractor = Extractor.fit(reviews[is_training].tolist(), rows.take(is_training).signal)
        if classifier is None:
            return extractor.extract(reviews)
        texts = bars.track(rows.texts, description="Classifying")
        return [classifier.extract(extractor, text) for text in texts]
