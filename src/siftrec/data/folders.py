"""Finding the parts of a ready-made split in a folder."""

import re
from pathlib import Path

from siftrec.common.errors import SiftrecError
from siftrec.data.wording import listed

WORDS = {"train": "train", "valid": r"valid|(?<![a-z])(val|dev)(?![a-z])", "test": "(?<!la)test"}


def part_files(folder: Path) -> dict[str, Path]:
    """The file of each part. Validation may have none."""
    try:
        # Office keeps a lock file, `~$name`, beside one that is open.
        files = sorted(p for p in folder.iterdir() if p.is_file() and p.name[0] not in ".~")
    except OSError as error:
        raise SiftrecError(f"Cannot read {folder}: {error.strerror}.") from None
    parts = {}
    for part in WORDS:
        found = [path for path in files if _part_of(path) == part]
        if len(found) > 1:
            raise SiftrecError(
                f"{folder} has several {part} files: {listed(path.name for path in found)}. "
                "Keep one file for each part in the folder."
            )
        if found:
            parts[part] = found[0]
        elif part != "valid":
            raise SiftrecError(
                f"{folder} is not a ready-made split: no file in it has {part!r} in its name. "
                f"To split a log, name its file. The folder holds "
                f"{listed(path.name for path in files) or 'no files'}."
            )
    return parts


def _part_of(path: Path) -> str | None:
    """The part named last, since a data set's own name comes first, as in `contest.train.csv`."""
    name = path.name.lower()
    places = {
        found.start(): part for part, word in WORDS.items() for found in re.finditer(word, name)
    }
    return places[max(places)] if places else None
