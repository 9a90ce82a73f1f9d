"""Keeping freed memory for the next step, so that the system need not clear it again."""

import numpy as np


def keep_freed_blocks() -> None:
    """glibc hands back a freed block that is larger than any before it, up to 32 MB: mallopt(3).

    So free one that large, which costs nothing as it was never written to. Otherwise a step's
    arrays are mapped afresh each time, and the page faults can take as long as the arithmetic.
    """
    np.empty(31 * 2**20, np.uint8)
