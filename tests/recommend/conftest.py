from functools import cache

import pandas as pd
import pytest

import siftrec
from siftrec.models.registry import MODELS

REVIEW_MODELS = ("efm", "a2cf", "mpcn", "cf2", "profiles")


@pytest.fixture(scope="session")
def log():
    return siftrec.simulate(users=120, items=80, interactions=2400, noise=0.25)


@pytest.fixture(scope="session")
def split(log):
    return siftrec.load(log, clean="liked == true")


@pytest.fixture(scope="session")
def with_texts(log):
    texts = ["The battery is good.", "The cable is bad.", "The screen is great."]
    return siftrec.load(log.assign(text=texts * 800), clean="liked == true")


@pytest.fixture(scope="session")
def fitted(with_texts, split):
    @cache
    def fitted(name):
        quick = {"epochs": 2} if issubclass(MODELS.find(name), siftrec.Learned) else {}
        data = with_texts if name.startswith(REVIEW_MODELS) else split
        return siftrec.fit(data, model=name, **quick)

    return fitted


@pytest.fixture(scope="session")
def log_of():
    """A log in which each user has four of the items, in a ring."""

    def log_of(users, items):
        rows = [(u, items[(n + j) % len(items)]) for n, u in enumerate(users) for j in range(4)]
        return pd.DataFrame(rows, columns=["user", "item"])

    return log_of


@pytest.fixture
def shop(fitted, tmp_path):
    fitted("ease").save(tmp_path / "shop.siftrec")
    return tmp_path / "shop.siftrec"
