"""All that a fitted model keeps, and the arrays of its file.

    card                   JSON: see `Card`
    ids.users, ids.items   JSON lists, in the order of the numbers
    rows.*                 the training rows: users, items and any other column of `Interactions`
    rows.texts, .mentions  JSON lists, where the model learns from reviews
    rows.type_names        JSON: the event types that the bits of rows.types stand for
    anonymous.*            the items and any times of events without a user
    negative.*             the users and items of negative pairs, which are never offered
    repeats                whether a list may hold what the user has had
    weights.*              the model's `state_dict()`
    suspicion              for each row, where a method trained the model

A model is built from its options and the rows, as in training, and is then given its weights. One
that is made of others needs nothing more: its options name them, and its weights hold theirs.
"""

from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any, Self

import numpy as np
import torch

from siftrec.common.component import Spec
from siftrec.common.errors import SiftrecError
from siftrec.common.files import Access
from siftrec.data.interactions import NUMBER_FIELDS, REVIEW_FIELDS, Indices, Interactions, Visits
from siftrec.data.mentions import Mention, cells
from siftrec.fitting.auto.blend import Blend
from siftrec.learned.model import Model
from siftrec.learned.training.isolation import isolated
from siftrec.models import MODELS
from siftrec.models.auto import Auto
from siftrec.scoring.archive import Arrays, damaged, packed, read_archive, unpacked, write_archive
from siftrec.scoring.card import Card
from siftrec.scoring.ids import IdMap
from siftrec.scoring.ranking import Ranker


@dataclass(frozen=True, eq=False)
class Saved:
    card: Card
    model: Model
    users: IdMap
    items: IdMap
    suspicion: np.ndarray | None
    negatives: Interactions | None = None
    repeats: bool = False
    """Whether a list may hold what the user has had."""
    access: Access | None = None
    """Who could read the log, or the file that this was opened from."""

    @cached_property
    def masked(self) -> Interactions:
        """The pairs that are never offered."""
        rows = self.model.history
        had = rows.only_pairs().take(np.full(len(rows), not self.repeats))
        return had.union(self.negatives) if self.negatives else had

    @cached_property
    def unwanted(self) -> Indices:
        """The items that only negative events name, which are offered to nobody."""
        disliked = np.unique(self.negatives.items) if self.negatives else np.empty(0, np.int64)
        return disliked[self.model.history.popularity[disliked] == 0]

    def offering(self, ranker: Ranker, allowed: Indices | None = None) -> Ranker:
        """The ranker, ruling out unwanted items, and any that are not `allowed`."""
        if allowed is None and not len(self.unwanted):
            return ranker
        barred = np.full(len(self.items), allowed is not None)
        if allowed is not None:
            barred[allowed] = False
        barred[self.unwanted] = True
        return lambda users: ranker(users).masked_fill(torch.from_numpy(barred), -torch.inf)

    def write(self, path: Path) -> None:
        rows = self.model.history
        arrays: dict[str, Any] = {
            "card": packed(self.card.model_dump(mode="json")),
            "ids.users": packed(self.users.ids.tolist()),
            "ids.items": packed(self.items.ids.tolist()),
            "suspicion": self.suspicion,
            "repeats": np.array([self.repeats]),
        }
        arrays |= {f"rows.{name}": getattr(rows, name) for name in NUMBER_FIELDS}
        for group, pairs in (("rows", rows), ("negative", self.negatives)):
            for name in ("users", "items") if pairs else ():
                arrays[f"{group}.{name}"] = getattr(pairs, name).astype(np.int32)
        arrays |= {"rows.type_names": packed(rows.type_names)} if rows.type_names else {}
        if rows.anonymous:
            arrays |= {f"anonymous.{name}": a for name, a in rows.anonymous._asdict().items()}
        arrays |= {
            f"rows.{name}": packed(column.tolist())
            for name in REVIEW_FIELDS
            if (column := getattr(rows, name)) is not None
        }
        arrays |= {f"weights.{name}": w.numpy() for name, w in self.model.state_dict().items()}
        write_archive(
            path, {name: array for name, array in arrays.items() if array is not None}, self.access
        )

    @classmethod
    def read(cls, path: Path, own_class: type[Model] | None = None) -> Self:
        arrays = read_archive(path)
        try:
            card = Card.model_validate(unpacked(arrays["card"]))
            users, items = (IdMap(unpacked(arrays[f"ids.{kind}"])) for kind in ("users", "items"))
            columns: dict[str, Any] = {name: arrays.get(f"rows.{name}") for name in NUMBER_FIELDS}
            columns |= _pairs(arrays, "rows")
            if "rows.type_names" in arrays:
                columns["type_names"] = tuple(unpacked(arrays["rows.type_names"]))
            if "anonymous.items" in arrays:
                columns["anonymous"] = Visits(
                    arrays["anonymous.items"], arrays.get("anonymous.times")
                )
            negative = _pairs(arrays, "negative") if "negative.users" in arrays else None
            columns |= _reviews(arrays)
        except (KeyError, TypeError, ValueError):
            raise damaged(path) from None
        rows = Interactions(n_users=len(users), n_items=len(items), **columns)
        model_class = MODELS.find(own_class) if own_class else _class_of(card, path)
        model = _rebuilt(Blend if model_class is Auto else model_class, card, rows, arrays, path)
        negatives = replace(rows.only_pairs(), **negative) if negative else None
        suspicion, repeats = arrays.get("suspicion"), bool(np.any(arrays.get("repeats", False)))
        return cls(card, model, users, items, suspicion, negatives, repeats, Access.of(path))


def is_built_in(model: type[Model]) -> bool:
    return model in MODELS.built_in.values()


def _pairs(arrays: Arrays, group: str) -> dict[str, Any]:
    return {name: arrays[f"{group}.{name}"].astype(np.int64) for name in ("users", "items")}


def _reviews(arrays: Arrays) -> dict[str, np.ndarray]:
    columns = {}
    if "rows.texts" in arrays:
        columns["texts"] = cells(unpacked(arrays["rows.texts"]))
    if "rows.mentions" in arrays:
        reviews = unpacked(arrays["rows.mentions"])
        columns["mentions"] = cells(tuple(map(Mention._make, review)) for review in reviews)
    return columns


def _class_of(card: Card, path: Path) -> type[Model]:
    # An entry point need not have its class's name.
    for model in map(MODELS.find, MODELS.names()):
        if (model.name, is_built_in(model)) == (card.model, card.built_in):
            return model
    if card.built_in:
        raise SiftrecError(
            f"{path} holds {card.model!r}, a model of siftrec {card.siftrec}. Upgrade."
        )
    raise SiftrecError(
        f"{path} holds {card.model!r}, a class that is not part of siftrec. Pass the class, as in "
        "siftrec.load_model(path, model=MyModel), or install it as a `siftrec.models` entry point."
    )


def _rebuilt(cls: type[Model], card: Card, rows: Interactions, arrays: Arrays, path: Path) -> Model:
    if cls.name != card.model:
        raise SiftrecError(f"{path} holds {card.model!r}, not {cls.name!r}.")
    weights = {
        name.removeprefix("weights."): torch.from_numpy(array)
        for name, array in arrays.items()
        if name.startswith("weights.")
    }
    with isolated():
        try:
            model = Spec.of(cls, **card.model_options).build(rows)
            model.load_state_dict(weights)
        except (RuntimeError, SiftrecError) as error:
            raise SiftrecError(
                f"{path}, from siftrec {card.siftrec}, does not fit the installed {cls.name}: "
                f"{' '.join(str(error).split())}"
            ) from None
    return model.eval()
