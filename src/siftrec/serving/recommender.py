"""A fitted model as its user meets it in Python: ids in, data frames out."""

from collections.abc import Iterator
from html import escape
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

import pandas as pd

from siftrec.common.errors import unknown
from siftrec.data.output import Columns, as_frame
from siftrec.scoring.abilities import unable
from siftrec.scoring.saved import Saved
from siftrec.serving.lister import Lister
from siftrec.serving.model_file import open_model, save_model
from siftrec.serving.verdict import verdict_in_words

if TYPE_CHECKING:
    from siftrec.learned.explain.explanation import Explanation
    from siftrec.learned.explain.quality import Quality


def load_model(
    path: str | PathLike, model: type | None = None, *, jobs: int | None = None
) -> "Recommender":
    """Open a saved model.

    Args:
        path: A file from `siftrec fit` or `Recommender.save`, of this or any earlier release.
        model: Its class, if that is your own and has no entry point.
        jobs: The threads that rank many users. By default, one for each core.

    Example:
        >>> fitted.save("shop.siftrec")
        >>> siftrec.load_model("shop.siftrec").card.model
        'als'
    """
    return Recommender(open_model(Path(path).expanduser(), model), jobs)


class Recommender:
    """What `fit` and `load_model` return.

    Users or items may be given as one id, several, a `Path` to a file, or a data frame. In the
    examples, `fitted` was fitted with `model="als"`, and `reviewed` with `model="cf2-p"`.
    """

    def __init__(self, saved: Saved, jobs: int | None = None) -> None:
        self._saved, self._lister = saved, Lister(saved, jobs)
        self.card, self.users, self.items = saved.card, saved.users, saved.items

    def recommend(
        self, users: Any = None, k: int = 10, *, history: Any = None, allowed: Any = None
    ) -> pd.DataFrame:
        """The best unseen items for these users, as `user`, `rank`, `item`, `score` and `source`.

        Args:
            users: Whom to serve. By default everyone, or with `history` a new visitor.
            k: The length of a list.
            history: One user's items, oldest first, or their events as a table like the log.
            allowed: The only items to offer.

        Example:
            >>> fitted.recommend(history=["i3", "i7"], k=2)["source"].tolist()
            ['history', 'history']
        """
        return _joined(self._lister.recommend(users, k, history, allowed))

    def stream(
        self, users: Any = None, k: int = 10, *, history: Any = None, allowed: Any = None
    ) -> Iterator[pd.DataFrame]:
        """The rows of `recommend`, with the same arguments, a bounded number at a time.

        Example:
            >>> sum(len(part) for part in fitted.stream(["u1", "u2"], k=3))
            6
        """
        return map(as_frame, self._lister.recommend(users, k, history, allowed))

    def similar(self, items: Any = None, k: int = 10, *, allowed: Any = None) -> pd.DataFrame:
        """The items most like these items, as `item`, `rank`, `similar` and `score`.

        Args:
            items: Whose neighbours to list. By default, every item's.
            k: The length of a list.
            allowed: The only items to offer.

        Example:
            >>> fitted.similar("i3", k=2)["rank"].tolist()
            [1, 2]
        """
        return _joined(self._lister.similar(items, k, allowed))

    def stream_similar(
        self, items: Any = None, k: int = 10, *, allowed: Any = None
    ) -> Iterator[pd.DataFrame]:
        """The rows of `similar`, with the same arguments, a bounded number at a time.

        Example:
            >>> len(next(fitted.stream_similar("i3", k=2)))
            2
        """
        return map(as_frame, self._lister.similar(items, k, allowed))

    def embeddings(self, of: Literal["users", "items"] | str = "items") -> pd.DataFrame:
        """A vector for each id. The dot product of a user's and an item's is the model's score.

        Args:
            of: `users` or `items`.

        Example:
            >>> fitted.embeddings("users").loc["u1"].size
            256
        """
        if of not in ("users", "items"):
            raise unknown("kind of embedding", of, ["users", "items"])
        if not (vectors := self._saved.ranker.scorer.vectors):
            raise unable(self.card.model, "embeddings")
        table, ids = (
            getattr(vectors, of),
            pd.Index(getattr(self, of).ids, name=of.removesuffix("s")),
        )
        return pd.DataFrame(table, ids, [f"x{n + 1}" for n in range(table.shape[1])], copy=True)

    def suspects(self) -> pd.DataFrame:
        """Every row, likeliest noise first. `attrs` has `auc` and `unpopularity_auc`, if known.

        Example:
            >>> list(fitted.suspects())
            ['user', 'item', 'suspicion']
        """
        from siftrec.serving.suspects import suspects

        return suspects(self._saved)

    def explain(self, user: Any, item: Any, versus: Any = None, k: int = 5) -> "Explanation":
        """Why a model of aspects has the item in the user's list, or does not.

        Args:
            user: Whose list.
            item: The item to explain.
            versus: If given, explain why the item ranks above this one.
            k: The length of the list.

        Example:
            >>> best = reviewed.recommend("u1", k=1)["item"][0]
            >>> reviewed.explain("u1", best).leader.rank
            1
        """
        self._check_explainable()
        from siftrec.learned.explain.asking import explain

        return explain(self._saved, user, item, versus, k=k)

    def explanation_quality(self, *, k: int = 5, sample: int = 100, seed: int = 0) -> "Quality":
        """The fidelity, necessity and sufficiency of explanations, beside those of random aspects.

        Args:
            k: The length of a list.
            sample: How many users' lists are explained.
            seed: The draw of those users, and of the random aspects.

        Example:
            >>> reviewed.explanation_quality(k=2, sample=3).recommendations
            6
        """
        self._check_explainable()
        from siftrec.learned.explain.quality import explanation_quality

        return explanation_quality(self._saved, k=k, sample=sample, seed=seed)

    def save(self, path: str | PathLike) -> None:
        """Write one file, which needs no other, after checking that it gives the same lists.

        Args:
            path: A new file, or an earlier model to replace.

        Example:
            >>> fitted.save("shop.siftrec")
        """
        save_model(self._saved, Path(path).expanduser())

    @property
    def scores(self) -> pd.DataFrame:
        """Metrics on the clean test rows, measured before the model was trained on them."""
        sides = {"model": self.card.test, "popularity": self.card.test_popularity}
        return pd.DataFrame(sides).rename_axis("metric")

    def __repr__(self) -> str:
        scores = self.scores.rename_axis(None).to_string(float_format="{:.4f}".format)
        table = [scores] if self.card.test else []
        return "\n".join([*self._summary(), *table, *verdict_in_words(self.card)])

    def _repr_html_(self) -> str:
        summary, verdict = (
            "".join(f"<p>{escape(line)}</p>" for line in lines)
            for lines in (self._summary(), verdict_in_words(self.card))
        )
        table = self.scores.to_html(float_format="{:.4f}".format) if self.card.test else ""
        return summary + table + verdict

    def _summary(self) -> list[str]:
        card, count = self.card, len(self.card.candidates)
        choice = f", the best of {count} on validation" if count > 1 else ""
        learned = ", having learned from validation rows too," if card.is_refit else ""
        return [
            f"Model: {card.chosen.label}{choice}",
            *(line for line in card.reasons if line.startswith(("Chose", "Each item", "Users"))),
            f"Trained on all of {card.dataset}: {len(self.users):,} users, "
            f"{len(self.items):,} items, {len(self._saved.ranker.rows):,} interactions",
            f"Tested before that{learned} on {card.test_users:,} users of a {card.strategy} split:"
            if card.test_users
            else "Nothing could be tested, as the log has too few rows to hold any out.",
        ]

    def _check_explainable(self) -> None:
        """Before PyTorch is imported, since it may not be installed."""
        if not hasattr(self._saved.ranker.scorer, "model"):
            raise unable(self.card.model, "explain")


def _joined(parts: Iterator[Columns]) -> pd.DataFrame:
    frames = list(map(as_frame, parts))
    return pd.concat(frames, ignore_index=True) if frames[1:] else frames[0]
