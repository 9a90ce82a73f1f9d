"""Opening a model file of format 1, which holds the training rows and a PyTorch `state_dict()`."""

from typing import Any

import numpy as np
from scipy.sparse import block_array

from siftrec.common.component import Spec
from siftrec.data.interactions import REVIEW_FIELDS, Interactions
from siftrec.models.registry import MODELS
from siftrec.scoring import scorers
from siftrec.scoring.archive import Arrays, unpack_json
from siftrec.scoring.card import Card
from siftrec.scoring.ids import IdMap
from siftrec.scoring.ranking import Fallback, Ranker
from siftrec.scoring.saved import Saved
from siftrec.scoring.weighting import Weighting


def migrate(arrays: Arrays) -> Saved:
    card = Card.model_validate(unpack_json(arrays["card"]))
    users, items = (IdMap(unpack_json(arrays[f"ids.{kind}"])) for kind in ("users", "items"))
    columns: dict[str, Any] = _within("rows", arrays)
    reviews = {name: columns.pop(name) for name in REVIEW_FIELDS if name in columns}
    columns |= {name: columns[name].astype(np.int64) for name in ("users", "items")}
    rows = Interactions(n_users=len(users), n_items=len(items), **columns)
    weights, options, newcomers = _within("weights", arrays), card.model_options, None
    scorer: scorers.Scorer | None = None
    if card.built_in and card.model == "auto":
        members = [
            _scorer(member["model"], member["options"], _within(f"members.{place}", weights), rows)
            for place, member in enumerate(options["members"])
        ]
        scorer = scorers.Blend(
            tuple(filter(None, members)), tuple(m["weight"] for m in options["members"])
        )
        newcomers = scorers.Popular(weights["newcomers.counts"])
        card = card.model_copy(
            update={"baseline": options["yardstick"], "is_refit": options["refit"]}
        )
    elif card.built_in:
        scorer = _scorer(card.model, options, weights, rows)
    return Saved.of(
        Ranker(
            scorer or scorers.StoredNetwork(weights, reviews),
            rows,
            Fallback.of(rows, popular=newcomers),
        ),
        rows.take(np.arange(0)),
        repeats=False,
        card=card,
        users=users,
        items=items,
        suspicion=arrays.get("suspicion"),
        reading="",
    )


def _scorer(
    name: str, options: dict[str, Any], weights: Arrays, rows: Interactions
) -> scorers.Scorer | None:
    """None for a network, which PyTorch must build."""

    def weighting() -> Weighting:
        spec: Spec[Any] = Spec.of(MODELS.find(name), **options)
        return spec.build(rows).weighting

    match name:
        case "popularity" | "recent":
            return scorers.Popular(weights["counts"])
        case "ease":
            return scorers.ItemMatrix(weighting(), weights["weights"])
        case "itemknn":
            return scorers.Neighbours(weighting(), weights["nearest"], weights["similarities"])
        case "svd" | "profiles":
            return scorers.LowRank(weighting(), weights["encoder"], weights["decoder"])
        case "gmf" | "bpr":
            users = weights["users.weight"] * weights.get("weights", np.float32(1))
            return scorers.Embeddings(users, weights["items.weight"])
        case "lightgcn":
            degrees = rows.user_counts[rows.users] * rows.item_counts[rows.items]
            edges = rows.matrix_of((degrees**-0.5).astype(np.float32))
            graph = block_array([[None, edges], [edges.T, None]])
            sums: Any = weights["nodes"]
            for _ in range(options["layers"]):
                sums = weights["nodes"] + graph @ sums
            sums /= options["layers"] + 1
            return scorers.Embeddings(sums[: rows.n_users], sums[rows.n_users :])
        case "cdae":
            rest = (weights[part] for part in ("hidden_bias", "item_bias", "users.weight"))
            return scorers.Autoencoder(Weighting(), weights["encoder"], weights["decoder"].T, *rest)
    return None


def _within(group: str, arrays: Arrays) -> Arrays:
    prefix = f"{group}."
    return {n.removeprefix(prefix): array for n, array in arrays.items() if n.startswith(prefix)}
