"""A request for lists. Validation, testing and serving all ask in this one way."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from siftrec.common.threads import cached
from siftrec.data.interactions import Indices, Interactions, Mask


@dataclass(frozen=True, eq=False)
class Query:
    """Several users with their training rows, or one user with a history that was given."""

    users: Indices
    """The model's numbers for them. A number beyond the last stands for a visitor."""
    rows: Interactions
    excluded: Interactions
    """The pairs that must not be listed."""
    barred: Mask | None = None
    """The items that must not be listed for anyone."""
    is_history: bool = False
    """Whether `rows` and `excluded` are the given history, under the user number 0."""

    def take(self, places: np.ndarray) -> Self:
        is_whole = len(places) == len(self.users)
        return self if is_whole else replace(self, users=self.users[places])

    @cached
    def history(self) -> Interactions:
        """The rows of `users`, who are numbered in their order."""
        return self.rows if self.is_history else self.rows.of_users(self.users)

    @property
    def owners(self) -> Indices:
        """The numbers that `users` have in `rows` and `excluded`."""
        return np.zeros(1, np.int64) if self.is_history else self.users
