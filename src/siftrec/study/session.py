"""What one command keeps through all its studies: locks, a connection, a dry run's list."""

from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from contextvars import ContextVar
from pathlib import Path
from typing import TYPE_CHECKING, Any

from siftrec.common.errors import SiftrecError
from siftrec.study.storage.folder import Folder

if TYPE_CHECKING:
    from siftrec.study.execution.pool import Site

_current: ContextVar["Session"] = ContextVar("session")


class Session:
    def __init__(self, stack: ExitStack) -> None:
        self.stack = stack
        self.held: set[Path] = set()
        self.clusters: dict[str, Site] = {}
        self.forecast: dict[str, dict[str, Any]] = {}
        """A dry run's rows, by task."""

    def hold(self, folder: Folder) -> None:
        """Keep other commands out of the folder, and out of the one whose store it uses."""
        for path in (folder.root, folder.path):
            if path.resolve() not in self.held:
                self.stack.enter_context(Folder(path).claimed())
                self.held.add(path.resolve())

    def cluster(self, address: str) -> "Site":
        try:
            from siftrec.study.execution.cluster import Cluster
        except ModuleNotFoundError as error:
            raise SiftrecError(
                f"--scheduler needs {error.name}. Install it with: pip install distributed"
            ) from None
        if address not in self.clusters:
            self.clusters[address] = self.stack.enter_context(closing(Cluster(address)))
        return self.clusters[address]


@contextmanager
def session() -> Iterator[Session]:
    """The one that is open, or else a new one."""
    with ExitStack() as stack:
        if not _current.get(None):
            stack.callback(_current.reset, _current.set(Session(stack)))
        yield _current.get()
