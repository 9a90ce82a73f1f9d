"""What there is to choose from."""

from collections.abc import Iterator
from inspect import getdoc
from typing import Any, Literal, get_args, get_origin

import pandas as pd

from siftrec.common.component import Component
from siftrec.common.errors import NoTorchError
from siftrec.common.options import Search
from siftrec.data.catalogue import DATASETS
from siftrec.learned.training.rules import RULES
from siftrec.models.registry import METHODS, MODELS


def available() -> pd.DataFrame:
    """Every model, method, rule and data set: its `kind`, `name`, `description` and `options`.

    Example:
        >>> siftrec.available().set_index("name").loc["ease", "kind"]
        'model'
    """
    rows: list[tuple[str, str, str, list]] = []
    for registry in (MODELS, METHODS, RULES):
        for name in registry.names():
            try:
                cls = registry.find(name)
            except NoTorchError as error:
                rows.append((registry.kind, name, str(error), []))
                continue
            description = (getdoc(cls) or "").partition("\n")[0]
            rows.append((registry.kind, name, description, list(options_of(cls))))
    rows += [("data set", name, dataset.description, []) for name, dataset in DATASETS.items()]
    return pd.DataFrame(rows, columns=["kind", "name", "description", "options"])


def options_of(cls: type[Component]) -> Iterator[dict[str, Any]]:
    for name, field in cls.Config.model_fields.items():
        # A field that only changes an inherited default keeps the inherited help.
        declared = (getattr(base, "model_fields", {}).get(name) for base in cls.Config.__mro__)
        description = next((f.description for f in declared if f and f.description), "")
        search = next((m for m in field.metadata if isinstance(m, Search)), None)
        is_choice = get_origin(field.annotation) is Literal
        yield {
            "name": name,
            "default": field.default,
            "description": description,
            "choices": get_args(field.annotation) if is_choice else (),
            "tuned": search and (search.low, search.high),
        }


def help_of(option: dict[str, Any]) -> str:
    """An option's description, with its choices or its range for tuning."""
    parts = option["description"].split()
    if option["choices"]:
        parts.append(f"One of: {', '.join(map(str, option['choices']))}.")
    if option["tuned"]:
        parts.append("Tuned from {:g} to {:g}.".format(*option["tuned"]))
    return " ".join(parts)
