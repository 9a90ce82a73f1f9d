"""What there is to choose from."""

from collections.abc import Iterator
from inspect import getdoc
from typing import Any

import pandas as pd

from siftrec.common.options import Search
from siftrec.core.component import Component
from siftrec.data.catalogue import DATASETS
from siftrec.methods import METHODS
from siftrec.models import MODELS
from siftrec.training.rules import RULES


def available() -> pd.DataFrame:
    """Every model, method, rule and data set: its `kind`, `name`, `description` and `options`."""
    rows: list[tuple[str, str, str, list]] = []
    for registry in (MODELS, METHODS, RULES):
        for name in registry.names():
            cls = registry.find(name)
            description = (getdoc(cls) or "").partition("\n")[0]
            rows.append((registry.kind, name, description, list(_options(cls))))
    rows += [("data set", name, dataset.description, []) for name, dataset in DATASETS.items()]
    return pd.DataFrame(rows, columns=["kind", "name", "description", "options"])


def _options(cls: type[Component]) -> Iterator[dict[str, Any]]:
    for name, field in cls.Config.model_fields.items():
        # A field that only changes an inherited default keeps the inherited help.
        declared = (getattr(base, "model_fields", {}).get(name) for base in cls.Config.__mro__)
        description = next((f.description for f in declared if f and f.description), "")
        search = next((m for m in field.metadata if isinstance(m, Search)), None)
        yield {
            "name": name,
            "default": field.default,
            "description": description,
            "tuned": search and (search.low, search.high),
        }
