"""Write src/siftrec/api/keywords.py from the Options classes: python docs/write_keywords.py

Editors and type checkers cannot follow a Pydantic class into `**options`, so each function's
keywords are written out as a TypedDict. The types are what a caller may pass, before parsing.
"""

from datetime import datetime
from json import dumps
from pathlib import Path
from types import NoneType, UnionType
from typing import Annotated, Any, Literal, Union, get_args, get_origin

from siftrec.common.options import Flag
from siftrec.data.options import DataOptions, SimulationOptions
from siftrec.evaluation.options import PrefixedListOptions, ScoreOptions
from siftrec.fitting.options import FitOptions
from siftrec.reviews.options import ExtractionOptions
from siftrec.study.options import CounterfactualOptions, StudyOptions

MODULE = Path(__file__).parents[1] / "src" / "siftrec" / "api" / "keywords.py"
OPENING = '''"""The types of keywords. Do not edit: docs/write_keywords.py writes this file."""

from collections.abc import Iterable, Mapping, Sequence
from datetime import date
from pathlib import Path
from typing import Any, Literal, TypedDict'''
KEYWORDS = {
    "DataKeywords": ("TypedDict", DataOptions),
    "SimulationKeywords": ("TypedDict", SimulationOptions),
    "AspectKeywords": ("DataKeywords", ExtractionOptions),
    "FitKeywords": ("DataKeywords", FitOptions),
    "ScoreKeywords": ("DataKeywords", ScoreOptions, PrefixedListOptions),
    "StudyKeywords": ("DataKeywords", StudyOptions),
    "ReproductionKeywords": ("TypedDict", CounterfactualOptions),
}
"""Each TypedDict's base, and the Options classes whose fields it adds."""
OVERLOADED = {"dry_run"}
"""These change the type of the result, so a function's overloads declare them."""


def accepted_types(annotation, flag):
    """Return the members of the union that may be passed for a field of this type."""
    origin, arguments = get_origin(annotation), get_args(annotation)
    if origin is Annotated:
        return accepted_types(arguments[0], flag)
    if origin in (Union, UnionType):
        return [name for argument in arguments for name in accepted_types(argument, flag)]
    if origin is Literal:
        return [f"Literal{dumps(arguments)}"]
    if origin is tuple:  # `Several` takes one value, text with commas, or a collection.
        one = accepted_types(arguments[0], flag)
        return [*one, "str", f"Iterable[{' | '.join(one)}]"]
    if origin is dict:  # Weights may be keyed by ratings, and both dicts may be given as text.
        value = "Any" if arguments[1] is Any else " | ".join(accepted_types(arguments[1], flag))
        return [f"Mapping[Any, {value}]", "str", "Sequence[str]"]
    if annotation is str and flag.repeatable:
        return ["str", "Sequence[str]"]
    if annotation is Any and (flag.metavar or "").startswith("NAME"):
        return ["str", "type"]
    return {NoneType: ["None"], datetime: ["date", "str"]}.get(annotation, [annotation.__name__])


def format_field(name, field):
    flag = next((m for m in field.metadata if isinstance(m, Flag)), Flag())
    return f"    {name}: {' | '.join(dict.fromkeys(accepted_types(field.annotation, flag)))}"


def format_module():
    blocks = [OPENING]
    for name, (base, *kinds) in KEYWORDS.items():
        fields = (pair for kind in kinds for pair in kind.model_fields.items())
        lines = [format_field(key, field) for key, field in fields if key not in OVERLOADED]
        blocks.append("\n".join([f"class {name}({base}, total=False):", *lines]))
    return "\n\n\n".join(blocks) + "\n"


if __name__ == "__main__":
    MODULE.write_text(format_module(), encoding="utf-8")
