"""Lists and their targets in the formats of trec_eval, which ranx and ir_measures also read."""

import re
from pathlib import Path
from urllib.parse import quote

from siftrec.common.console import note
from siftrec.common.files import replacing
from siftrec.data.split import Split
from siftrec.evaluation.submission import Submission

UNSAFE = re.compile(r"[\s%]")


def write_trec(submission: Submission, split: Split, folder: Path) -> None:
    rows, targets = submission.rows, submission.test.targets.distinct()
    ranked = zip(rows["user"], rows["item"], rows["rank"], strict=True)
    relevant = zip(split.user_ids[targets.users], split.item_ids[targets.items], strict=True)
    files = {
        # Evaluators sort by score and break ties in their own ways, so scores follow the ranks.
        "run.txt": (f"{_word(u)} Q0 {_word(i)} {rank} {-rank} siftrec\n" for u, i, rank in ranked),
        "qrels.txt": (f"{_word(user)} 0 {_word(item)} 1\n" for user, item in relevant),
    }
    for name, lines in files.items():
        with replacing(folder / name) as draft, draft.open("w", encoding="utf-8") as file:
            file.writelines(lines)
    note(f"Wrote {' and '.join(files)} to {folder}.")


def _word(value: object) -> str:
    """Spaces divide the fields, so those in an id are percent-encoded, as in a URL."""
    return UNSAFE.sub(lambda found: quote(found[0]), str(value))
