"""The errors that a user can act on."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from difflib import get_close_matches

from siftrec.common.text import without_passwords

INSTALL_NEURAL = 'pip install "siftrec[neural]"'


class SiftrecError(ValueError):
    """Bad input. The message names the cause and the cure; the command line prints only that."""

    def __init__(self, message: str) -> None:
        super().__init__(without_passwords(message))


class NoRowsError(SiftrecError):
    """An empty table, which is no fault where it is one of several."""

    def __init__(self, source: str) -> None:
        super().__init__(f"{source} has no rows.")


class NoTorchError(SiftrecError, AttributeError):
    """Something needs the extra `neural`, which is not installed.

    As an AttributeError, it lets `help(siftrec)` pass over the classes that cannot be imported.
    """


@contextmanager
def needing_torch(what: str) -> Iterator[None]:
    """Around an import from `siftrec.learned`: name the cure if PyTorch is missing."""
    try:
        yield
    except ModuleNotFoundError as error:
        if error.name != "torch":
            raise
        raise NoTorchError(f"{what} needs PyTorch. Install it with: {INSTALL_NEURAL}") from None


def unknown(kind: str, name: str, known: Iterable[str]) -> SiftrecError:
    """The error for a name that does not exist, with the nearest one that does."""
    known = list(known)
    nearest = get_close_matches(name.lower(), known, n=1)
    hint = f" Did you mean {nearest[0]!r}?" if nearest else ""
    return SiftrecError(
        f"Unknown {kind} {name!r}.{hint} Choose from: {', '.join(known) or 'none'}."
    )
