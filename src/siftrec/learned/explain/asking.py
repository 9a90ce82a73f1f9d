"""Answering a request for an explanation, which names the user and items by their ids."""

from dataclasses import replace
from typing import Any

import numpy as np
import torch

from siftrec.common.errors import SiftrecError
from siftrec.data.given import given_ids
from siftrec.data.wording import quoted
from siftrec.learned.aspects import Attends
from siftrec.learned.explain.evidence import ReviewEvidence
from siftrec.learned.explain.explanation import Explanation, Ranked, Reason, describe_shortfall
from siftrec.learned.explain.options import ExplainOptions
from siftrec.learned.explain.search import (
    CELLS_AT_ONCE,
    MAX_ASPECTS,
    AttentionSearch,
    QualitySearch,
    ReversalSearch,
)
from siftrec.learned.training.isolation import on_one_thread
from siftrec.scoring.abilities import unable
from siftrec.scoring.ids import IdMap
from siftrec.scoring.saved import Saved

Change = tuple[int, float, float]
"""An aspect, how far it moves, and the lead that is left."""


def explain(saved: Saved, user: Any, item: Any, versus: Any = None, **options: Any) -> Explanation:
    """Explain why `item` is or is not in the user's top `k`, or why it ranks above `versus`."""
    model, k = require_explainable(saved), ExplainOptions.parse(options).k
    who = _look_up(saved.users, user, "user")
    items = [item] if versus is None else [item, versus]
    asked = [_look_up_unseen(saved, who, wanted) for wanted in items]
    if len(set(asked)) < len(asked):
        raise SiftrecError(f"Item {quoted(item)} cannot be compared with itself.")
    lists = replace(saved.ranker, fallback=None).lists(
        saved.query(np.array([who])), len(saved.items)
    )
    order, scores = (column[lists.items >= 0] for column in (lists.items, lists.scores))
    places = [int(np.flatnonzero(order == number)[0]) for number in asked]
    kind = QualitySearch if versus is None and places[0] < k else AttentionSearch
    if versus is None:  # The rival is just outside the list, or else last in it.
        places.append(k if kind is QualitySearch else k - 1)

    def ranked(place: int) -> Ranked:
        return Ranked(_plain_id(saved.items, order[place]), place + 1, float(scores[place]))

    high, low = sorted(places)
    answer = Explanation(
        user=_plain_id(saved.users, who),
        item=_plain_id(saved.items, asked[0]),
        versus=None if versus is None else _plain_id(saved.items, asked[1]),
        k=k,
        candidates=len(order),
        leader=ranked(high),
        rival=ranked(low) if low < len(order) else None,
        changes=kind.changes,
    )
    if answer.rival is None:
        return replace(answer, why_none="No other item is left to take its place.")
    with on_one_thread():
        return _add_reasons(answer, kind.of(model, [who], [order[high]], [order[low]]))


def require_explainable(saved: Saved) -> Attends:
    if isinstance(model := getattr(saved.ranker.scorer, "model", None), Attends):
        return model
    raise unable(saved.card.model, "explain")


def ids_hint(model: Attends) -> str:
    if not getattr(model.config, "ids", False):
        return ""
    return (
        "The model also has id embeddings, which learn who chose what and often outweigh the "
        f"aspects. Fit with --set {model.name}.ids=false for a model that rests on aspects alone."
    )


def _add_reasons(answer: Explanation, search: ReversalSearch) -> Explanation:
    changes = _find_single_changes(search) if isinstance(search, AttentionSearch) else []
    together = not changes
    if not (changes := changes or _find_joint_change(search)):
        return replace(answer, why_none=_describe_failure(search))
    model, (user, leader, _, _, rival) = search.model, search.triples
    assert rival is not None
    rows, levels, names = model.history, search.levels()[0].tolist(), model.aspects.names
    own = rows.take(rows.users == int(user))
    reviews = [rows.take(rows.items == int(item)) for item in (leader, rival)]
    reasons = tuple(
        Reason(
            names[aspect],
            levels[aspect],
            levels[aspect] + step,
            lead,
            ReviewEvidence.of(own, names[aspect], takes_side=False),
            *(ReviewEvidence.of(some, names[aspect]) for some in reviews),
        )
        for aspect, step, lead in changes
    )
    return replace(answer, reasons=reasons, together=together and len(reasons) > 1)


def _find_single_changes(search: ReversalSearch) -> list[Change]:
    """Find the aspects that reverse the order alone, starting with the smallest change."""
    every, changes = torch.arange(len(search.model.aspects.names)), list[Change]()
    for some in every[search.movable()[0]].split(max(CELLS_AT_ONCE // len(every), 1)):
        steps, leads = search.take(torch.zeros_like(some)).find_smallest(some[:, None] == every)
        changes += zip(some.tolist(), steps.sum(1).tolist(), leads.tolist(), strict=True)
    working = [(aspect, step, lead) for aspect, step, lead in changes if step and lead < 0]
    return sorted(working, key=lambda change: abs(change[1]))[:MAX_ASPECTS]


def _find_joint_change(search: ReversalSearch) -> list[Change]:
    (steps,), (lead,) = (part.tolist() for part in search.find_simplest())
    changes = [(aspect, step, lead) for aspect, step in enumerate(steps) if step]
    return sorted(changes, key=lambda change: -abs(change[1]))


def _describe_failure(search: ReversalSearch) -> str:
    movable = search.movable()
    lead = float(search.rescore(torch.zeros(movable.shape)))
    closed = 1 - float(search.find_smallest(movable).leads) / lead if lead > 0 else 0
    why = describe_shortfall(int(movable.sum()), closed, search.changes)
    return f"{why} {ids_hint(search.model)}".strip()


def _look_up(known: IdMap, given: Any, role: str) -> int:
    if len(ids := given_ids(given, role)) != 1:
        raise SiftrecError(f"Give one {role} to explain, not {len(ids):,}.")
    if (number := int(known.numbers(ids)[0])) == len(known):
        raise SiftrecError(
            f"The model knows no {role} {quoted(ids[0])}. One of its ids is {quoted(known.ids[0])}."
        )
    return number


def _plain_id(known: IdMap, number: int) -> Any:
    """Return the id as a plain `int` or `str`, which can be written as JSON."""
    return known.ids[[number]].item()


def _look_up_unseen(saved: Saved, user: int, item: Any) -> int:
    number = _look_up(saved.items, item, "item")
    if saved.negatives.matrix[user, number] or (
        saved.unwanted is not None and saved.unwanted[number]
    ):
        raise SiftrecError(
            f"Item {quoted(item)} has negative events, so it is never recommended to user "
            f"{quoted(saved.users.ids[user])}. `siftrec recommend` lists those that are."
        )
    if saved.excluded.matrix[user, number]:
        raise SiftrecError(
            f"User {quoted(saved.users.ids[user])} already has item {quoted(item)}, so it is "
            "never recommended to them. `siftrec recommend` lists those that are."
        )
    return number
