"""Saving a model, and opening one of any format."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from siftrec.common.console import note
from siftrec.common.errors import SiftrecError
from siftrec.common.files import Access, replacing
from siftrec.data.wording import counted, joined
from siftrec.scoring.archive import check_model_output, damaged, read_archive, write_archive
from siftrec.scoring.card import Card
from siftrec.scoring.saved import Saved, from_arrays, to_arrays
from siftrec.scoring.scorers import Scorer, StoredNetwork

CHECKED_USERS, CHECKED_ITEMS = 40, 20


def save_model(saved: Saved, path: Path) -> None:
    """The file takes its place only once it has been opened and has given the same lists."""
    check_model_output(path)
    with replacing(path, saved.access) as draft:
        write_archive(draft, arrays := to_arrays(saved))
        model = getattr(saved.ranker.scorer, "model", None)
        if not _same_lists(saved, open_model(draft, model and type(model))):
            raise SiftrecError(
                f"{path} was not written, because it would give other lists than the model does. "
                f"All that {saved.card.model} learns must be in its state_dict()."
            )
    contents = "; ".join(_contents(saved, set(arrays)))
    note(f"{path} ({path.stat().st_size / 1e6:,.1f} MB) holds: {contents}. Guard it like the log.")


def open_model(path: Path, own_class: type | None = None) -> Saved:
    version, arrays = read_archive(path)
    try:
        if version == 1:
            from siftrec.serving.format_1 import migrate

            saved = migrate(arrays)
        else:
            saved = from_arrays(arrays)
    except (KeyError, TypeError, ValueError):
        raise damaged(path) from None
    if own_class and (name := getattr(own_class, "name", own_class)) != saved.card.model:
        raise SiftrecError(f"{path} holds {saved.card.model!r}, not {name!r}.")
    if isinstance(stored := saved.ranker.scorer, StoredNetwork):
        saved = saved.with_scorer(_rebuild(stored, saved, own_class, path))
    return replace(saved, access=Access.of(path))


def _same_lists(saved: Saved, opened: Saved) -> bool:
    users = np.unique(np.linspace(0, len(saved.users), CHECKED_USERS).astype(np.int64))
    ours, theirs = (one.ranker.lists(one.query(users), CHECKED_ITEMS) for one in (saved, opened))
    # Scores that are equal but for rounding may change places.
    return (
        np.allclose(ours.scores, theirs.scores, 1e-4, 1e-6)
        and (ours.items == theirs.items).mean() > 0.9
    )


def _contents(saved: Saved, names: set[str]) -> Iterator[str]:
    rows = saved.ranker.rows
    columns = {"signals": rows.signal, "times": rows.times, "event types": rows.types}
    kept = ["ids", *(name for name, column in columns.items() if column is not None)]
    yield "the model"
    yield f"{counted(len(rows) + len(saved.negatives), 'user-item pair')} with their {joined(kept)}"
    if "ranker.scorer.reviews.mentions" in names:
        yield "the aspects that each review mentions"
    yield "the words of the reviews" if "ranker.scorer.reviews.texts" in names else "no review text"


def _rebuild(stored: StoredNetwork, saved: Saved, own_class: type | None, path: Path) -> Scorer:
    from siftrec.common.component import Spec
    from siftrec.models.registry import MODELS

    card = saved.card
    cls = MODELS.find(own_class) if own_class else _class_of(card, path)
    from siftrec.learned.scorer import Network

    try:
        return Network.rebuild(Spec.of(cls, **card.model_options), stored, saved.ranker.rows)
    except (RuntimeError, SiftrecError) as error:
        raise SiftrecError(
            f"{path}, from siftrec {card.siftrec}, does not fit the installed {cls.name}: "
            f"{' '.join(str(error).split())}"
        ) from None


def _class_of(card: Card, path: Path) -> Any:
    from siftrec.models.registry import MODELS

    # An entry point need not have its class's name.
    names = (
        MODELS.built_in.keys() & {card.model}
        if card.built_in
        else MODELS.names() - MODELS.built_in.keys()
    )
    for cls in map(MODELS.find, names):
        if cls.name == card.model:
            return cls
    if card.built_in:
        raise SiftrecError(
            f"{path} holds {card.model!r}, a model of siftrec {card.siftrec}. Upgrade."
        )
    raise SiftrecError(
        f"{path} holds {card.model!r}, a class that is not part of siftrec. Pass the class, as in "
        "siftrec.load_model(path, model=MyModel), or install it as a `siftrec.models` entry point."
    )
