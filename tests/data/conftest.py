import pandas as pd
import pytest

from siftrec.data.loading import load
from siftrec.data.options import DataOptions


@pytest.fixture
def log():
    """Six users with five items each, on thirty different days."""
    return pd.DataFrame(
        {
            "user": [f"u{n // 5}" for n in range(30)],
            "item": [f"i{n % 7}" for n in range(30)],
            "rating": [1.5 + n % 4 for n in range(30)],
            "time": [1_704_067_200 + 86_400 * n for n in range(30)],
        }
    )


@pytest.fixture
def load_text(tmp_path):
    def load_text(text, **options):
        path = tmp_path / "log.csv"
        path.write_bytes(text if isinstance(text, bytes) else text.encode())
        return load(path, DataOptions(**options))

    return load_text


@pytest.fixture(scope="session")
def rows_of():
    """Every row of a split under its ids, as (part, user, item, signal, time, clean)."""

    def rows_of(split):
        rows = []
        for name in ("train", "valid", "test"):
            part = getattr(split, name)
            columns = [split.user_ids[part.users], split.item_ids[part.items]]
            columns += [part.signal, part.times, part.clean]
            values = [[None] * len(part) if c is None else c.tolist() for c in columns]
            rows += [(name, *row) for row in zip(*values, strict=True)]
        return rows

    return rows_of
