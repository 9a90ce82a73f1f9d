"""The options of `auto`. Its search needs the training loop, so it is in `training.auto`."""

from pydantic import PositiveFloat

from siftrec.common.errors import SiftrecError
from siftrec.common.options import Options
from siftrec.data.interactions import Interactions
from siftrec.learned.model import Solved


class Auto(Solved):
    """Searches simple and learned models within a time budget, and blends the best."""

    class Config(Options):
        budget: PositiveFloat | None = None
        """Estimated seconds of search on one core. By default 60 × (rows / 100,000)^0.75."""
        signal: bool = True
        """Whether to read the signal and --clean, in training and validation rows."""
        reviews: bool = True
        """Whether to read review text and aspects."""
        refit: bool | None = None
        """Whether to learn from validation rows too. By default `fit` does and `bench` does not."""

    def solve(self) -> None:
        raise SiftrecError("auto needs validation data. Run it with `fit` or `bench`.")

    @classmethod
    def prepared(cls, train: Interactions) -> Interactions:
        return train

    @classmethod
    def memory(cls, config: Config, train: Interactions) -> float:
        """The least that it needs. It leaves out any candidate that does not fit."""
        return 8 * train.n_items
