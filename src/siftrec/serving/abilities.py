"""What to say when a model is asked for something that only others can do."""

from collections.abc import Callable

from siftrec.common.errors import SiftrecError
from siftrec.fitting.auto.blend import Blend
from siftrec.learned.model import Model
from siftrec.models import MODELS


def unable(model: Model, problem: str, is_able: Callable[[type[Model]], bool]) -> SiftrecError:
    served = MODELS.built_in | {Blend.name: Blend}  # `auto` is served as the blend that it finds.
    able = ", ".join(name for name, cls in served.items() if is_able(cls))
    return SiftrecError(f"{model.name} {problem}. Fit with --model and one of: {able}.")
