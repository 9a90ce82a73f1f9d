"""A split as a folder of CSV files, for another system to train on."""

from pathlib import Path

import pandas as pd

from siftrec.common.console import note
from siftrec.common.files import for_spreadsheet
from siftrec.data.output import Output
from siftrec.data.split import Split


def export_split(split: Split, folder: Path, with_text: bool = False) -> None:
    """Test keeps only its clean rows, so that the folder has the same targets with no options."""
    split.check_testable()
    test = split.test if split.test.clean is None else split.test.take(split.test.clean)
    noisy = len(split.test) - len(test)
    test = test.positives() if split.drops_negatives else test
    for name, part in (("train", split.train), ("valid", split.valid), ("test", test)):
        columns = {
            "user": split.user_ids[part.users],
            "item": split.item_ids[part.items],
            "signal": part.signal,
            "time": part.times,
            "clean": None if part.clean is None else part.clean.astype(int),
            "events": part.counts,
            "last_time": part.last_times,
            "event_weight": part.weights,
            "negative": None if part.stances is None else part.is_negative.astype(int),
        }
        table = pd.DataFrame({key: cells for key, cells in columns.items() if cells is not None})
        if with_text and part.texts is not None:
            # Strangers wrote these. Loading takes the guard off again.
            table["text"] = for_spreadsheet(pd.DataFrame({"text": part.texts}))["text"]
        Output(folder / f"{name}.csv", access=split.access).write([table])
    if noisy:
        note(f"Left out the test rows that fail --clean, which are not targets: {noisy:,}.")
    if split.train.texts is not None and not with_text:
        note("Left out the review text, which may be private. Pass --text-col to export it.")
    if split.train.mentions is not None:
        note("Left out the aspect tuples. Give the same --aspects with the exported folder.")
