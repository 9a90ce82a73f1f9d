"""What models, methods and rules share: a name, options, and being found by that name."""

from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property
from importlib.metadata import EntryPoint, entry_points
from typing import Any, ClassVar, Generic, Self, TypeVar

from siftrec.common.errors import SiftrecError, needing_torch, unknown
from siftrec.common.options import Options


class Component:
    """A subclass declares its options in a nested `Config`. Its docstring's first line is help."""

    name: ClassVar[str]
    """As users type it. By default, the class's name in lower case."""
    Config: ClassVar[type[Options]] = Options

    def __init_subclass__(cls) -> None:
        super().__init_subclass__()
        cls.name = vars(cls).get("name", cls.__name__.lower())

    @classmethod
    def is_built_in(cls) -> bool:
        return cls.__module__.startswith("siftrec.")


Kind = TypeVar("Kind", bound=Component)


@dataclass(frozen=True)
class Spec(Generic[Kind]):
    """A component that is not built yet."""

    cls: type[Kind]
    config: Any

    @classmethod
    def of(cls, component: type[Kind], **values: Any) -> Self:
        return cls(component, component.Config.parse(values, component.name))

    @property
    def name(self) -> str:
        return self.cls.name

    def changed(self, **values: Any) -> Self:
        return self.of(self.cls, **self.config.model_dump(exclude_unset=True) | values)

    def build(self, *arguments: Any) -> Kind:
        return self.cls(self.config, *arguments)  # type: ignore[call-arg]


class Registry(Generic[Kind]):
    """The built-in components of one kind, and those in the entry point group `siftrec.KINDs`.

    A class is given as `module:Class`, and is imported when it is asked for.
    """

    def __init__(self, kind: str, base: str, built_in: Mapping[str, str]) -> None:
        self.kind, self._base = kind, EntryPoint(kind, base, "")
        self.built_in = {name: EntryPoint(name, path, "") for name, path in built_in.items()}

    @cached_property
    def _plugins(self) -> dict[str, EntryPoint]:
        return {point.name: point for point in entry_points(group=f"siftrec.{self.kind}s")}

    def names(self) -> list[str]:
        return list(self.built_in | self._plugins)

    def find(self, wanted: str | type) -> type[Kind]:
        """The class with this name, or a user's own class once it has been checked."""
        if isinstance(wanted, str):
            if not (point := self.built_in.get(wanted.lower()) or self._plugins.get(wanted)):
                raise unknown(self.kind, wanted, self.names())
            with needing_torch(f"The {self.kind} {point.name}"):
                wanted = point.load()
        base = self._base.load()
        if not (isinstance(wanted, type) and issubclass(wanted, base)):
            raise SiftrecError(f"A {self.kind} is a name or a subclass of {base.__name__}.")
        return wanted

    def find_all(self, wanted: Iterable[str | type]) -> list[type[Kind]]:
        found = list(dict.fromkeys(map(self.find, wanted)))
        for name, count in Counter(cls.name for cls in found).items():
            if count > 1:
                raise SiftrecError(
                    f"Two {self.kind}s are called {name!r}. Give one another `name`."
                )
        return found


class Settings:
    """Values given by name, as in `--set gmf.dim=64`.

    `lightgcn/tce.drop_rate` is T-CE's option where it trains LightGCN, and `udt/gmf.batch_size` is
    GMF's where UDT trains it.
    """

    def __init__(self, values: Mapping[str, Any], components: Iterable[type[Component]]) -> None:
        classes = {cls.name: cls for cls in components}
        self.values: dict[str, dict[str, Any]] = {}
        for key, value in values.items():
            scope, dot, option = key.partition(".")
            if not dot:
                raise SiftrecError(f"A setting looks like gmf.dim=64, not {key}={value}.")
            *_, owner = names = scope.split("/", 1)
            for name in names:
                if name not in classes:
                    raise SiftrecError(
                        f"The setting {key} is for {name!r}, which is not among those "
                        f"being run: {', '.join(classes)}."
                    )
            if option not in (options := classes[owner].Config.model_fields):
                raise unknown(f"{owner} option", option, options)
            self.values.setdefault(scope, {})[option] = value

    def spec(self, cls: type[Kind], partner: type[Component] | None = None) -> Spec[Kind]:
        paired = self.values.get(f"{partner.name}/{cls.name}", {}) if partner else {}
        return Spec.of(cls, **self.values.get(cls.name, {}) | paired)
