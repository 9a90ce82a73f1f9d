"""Adding the events that come with a request to what the model has of its user."""

from dataclasses import replace
from typing import Any

import numpy as np

from siftrec.common.errors import SiftrecError
from siftrec.data.given import is_table, typed_ids
from siftrec.data.interactions import Interactions, Stance
from siftrec.data.merging import merged
from siftrec.scoring.abilities import unable
from siftrec.scoring.query import Query
from siftrec.scoring.saved import Saved, never_offered

MOMENT = 1e-3  # The seconds between events that have only an order.


def history_query(saved: Saved, query: Query, history: Any, options: dict[str, Any]) -> Query:
    """The query's one user, known or not, with these items or this table of events too."""
    if not saved.ranker.scorer.takes_history:
        raise unable(saved.card.model, "history")
    if len(query.users) != 1:
        raise SiftrecError(f"A history is one user's, and {len(query.users):,} users were given.")
    tables = saved.ranker.rows, saved.negatives
    own = merged(*(_with_stances(rows.of_users(query.users)) for rows in tables))
    rows = merged(own, _new_events(_events(saved, history, options), own, saved.latest_time))
    positives = rows.positives()
    excluded = never_offered(positives, rows.negatives(), saved.repeats)
    return replace(query, rows=positives, excluded=excluded, is_history=True)


def _events(saved: Saved, history: Any, options: dict[str, Any]) -> Interactions:
    """In the order given, without the items that the model does not know."""
    columns: dict[str, Any] = {}
    if is_table(history):
        from siftrec.data.history import read_history

        ids, columns = read_history(history, saved.reading, options)
    else:
        ids = typed_ids(history)
    items = saved.items.numbers(ids)
    saved.items.warn_of_unknown(ids, items, "history item", "Left out")
    events = Interactions(np.zeros_like(items), items, 1, len(saved.items), **columns)
    return events.take(items < len(saved.items))


def _new_events(events: Interactions, own: Interactions, now: float) -> Interactions:
    """An event of a pair that the model has counts only if it is later, so none counts twice.

    Events without times are the latest, but of a known pair only a negative one is news.
    """
    is_had = events.within(own)
    if events.times is None or own.latest_times is None:
        in_order = now + MOMENT * np.arange(1, len(events) + 1)
        return replace(events, times=in_order).take(~is_had | events.is_negative)
    latest = np.full(len(events), -np.inf)
    latest[is_had] = own.latest_times[own.items.searchsorted(events.items[is_had])]
    return events.take(events.times > latest)


def _with_stances(rows: Interactions) -> Interactions:
    """A history can have negative events, even if the log had none."""
    stances = np.full(len(rows), Stance.CHOSEN, np.int8) if rows.stances is None else rows.stances
    return replace(rows, stances=stances, anonymous=None, undone=None)
