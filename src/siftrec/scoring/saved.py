"""All that a fitted model keeps, and how that is laid out as the named arrays of its file.

The array `outline` is a JSON tree of `Saved`. In it, {"$array": NAME} stands for another array of
the file, and an object with "$class" for one of the classes in `STORED`, with its fields.
"""

from dataclasses import dataclass, fields, replace
from typing import Any

import numpy as np

from siftrec.common.files import Access
from siftrec.data.interactions import Floats, Interactions, Mask, Visits
from siftrec.scoring import scorers
from siftrec.scoring.archive import Arrays, pack_json, unpack_json
from siftrec.scoring.card import Card
from siftrec.scoring.ids import IdMap
from siftrec.scoring.query import Query
from siftrec.scoring.ranking import Fallback, Ranker
from siftrec.scoring.weighting import Percentiles, SignalScale, Weighting


@dataclass(frozen=True, eq=False)
class Saved:
    card: Card
    users: IdMap
    items: IdMap
    ranker: Ranker
    negatives: Interactions
    """The pairs that count against their item."""
    excluded: Interactions
    """The pairs that are never offered."""
    unwanted: Mask | None
    """The items that only negative events name, which are offered to nobody."""
    repeats: bool
    """Whether a list may hold what the user has had."""
    latest_time: float
    suspicion: Floats | None
    """For each training row, where a method trained the model."""
    reading: str
    """How the log was read, as JSON, so that later events are read in the same way."""
    access: Access | None = None
    """Who could read the log, or the file that this was opened from. It is not stored."""

    @staticmethod
    def of(ranker: Ranker, negatives: Interactions, repeats: bool, **rest: Any) -> "Saved":
        rows, unwanted = ranker.rows, (negatives.item_counts > 0) & (ranker.rows.popularity == 0)
        return Saved(
            ranker=ranker,
            negatives=negatives,
            excluded=never_offered(rows, negatives, repeats),
            unwanted=unwanted if unwanted.any() else None,
            repeats=repeats,
            latest_time=0 if rows.latest_times is None else float(np.nanmax(rows.latest_times)),
            **rest,
        )

    def query(self, users: np.ndarray, allowed: np.ndarray | None = None) -> Query:
        barred = self.unwanted
        if allowed is not None:
            barred = np.ones(len(self.items), bool)
            barred[allowed] = False if self.unwanted is None else self.unwanted[allowed]
        return Query(users, self.ranker.rows, self.excluded, barred)

    def with_scorer(self, scorer: scorers.Scorer) -> "Saved":
        return replace(self, ranker=replace(self.ranker, scorer=scorer))


def never_offered(rows: Interactions, negatives: Interactions, repeats: bool) -> Interactions:
    if repeats or not len(negatives):
        return (negatives if repeats else rows).only_pairs()
    return rows.only_pairs().union(negatives.only_pairs())


STORED = {
    cls.__name__: cls
    for cls in (
        *(Saved, Ranker, Fallback, Interactions, Visits, Weighting, SignalScale, Percentiles),
        *(scorers.Popular, scorers.Repeats, scorers.ItemMatrix, scorers.Neighbours),
        *(scorers.LowRank, scorers.LeastSquares, scorers.Embeddings, scorers.Autoencoder),
        *(scorers.Blend, scorers.StoredNetwork),
    )
}


def to_arrays(saved: Saved) -> Arrays:
    """An array is named by its path in the tree, and one that is used twice is stored once."""
    arrays: Arrays = {"card": pack_json(saved.card.model_dump(mode="json"))}
    names: dict[int, str] = {}

    def outline(value: Any, path: str) -> Any:
        match value:
            case IdMap():
                return outline(pack_json(value.ids.tolist()), path)
            case np.ndarray():
                arrays[name := names.setdefault(id(value), path)] = value
                return {"$array": name}
            case _ if type(value) in STORED.values():
                return {"$class": type(value).__name__} | outline(_fields(value), path)
            case dict():
                return {k: outline(part, f"{path}.{k}".lstrip(".")) for k, part in value.items()}
            case tuple():
                return [outline(part, f"{path}.{place}") for place, part in enumerate(value)]
        return None if isinstance(value, Card | Access) else value

    tree = outline(saved.with_scorer(saved.ranker.scorer.for_saving()), "")
    return arrays | {"outline": pack_json(tree)}


def from_arrays(arrays: Arrays) -> Saved:
    def build(value: Any) -> Any:
        if not isinstance(value, dict):
            return tuple(map(build, value)) if isinstance(value, list) else value
        if "$array" in value:
            return arrays[value["$array"]]
        parts = {key: build(part) for key, part in value.items()}
        if (cls := STORED[parts.pop("$class")] if "$class" in parts else dict) is not Interactions:
            return cls(**parts)
        offsets, parts["by_rating"] = parts.pop("offsets"), frozenset(parts["by_rating"])
        rows = Interactions(**parts)
        vars(rows)["offsets"] = offsets
        return rows

    saved, card = build(unpack_json(arrays["outline"])), unpack_json(arrays["card"])
    users, items = (IdMap(unpack_json(ids)) for ids in (saved.users, saved.items))
    return replace(saved, card=Card.model_validate(card), users=users, items=items)


def _fields(value: Any) -> dict[str, Any]:
    if isinstance(value, Visits):
        return value._asdict()
    plain = {field.name: getattr(value, field.name) for field in fields(value)}
    if isinstance(value, Interactions):
        return plain | {"offsets": value.offsets, "by_rating": sorted(value.by_rating)}
    return plain
