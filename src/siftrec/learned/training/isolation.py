"""The process-wide settings that a run needs, which are restored when it ends."""

from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager

import numpy as np
import scipy.linalg  # noqa: F401  Loaded now, its BLAS is limited too if a run comes to use it.
import torch

from siftrec.common.errors import SiftrecError
from siftrec.common.threads import blas_threads, thread_pools


def check_device(
    device: str, has_cuda: Callable[[], bool] = torch.cuda.is_available, where: str = "here"
) -> str:
    """Resolve the device to cpu or cuda, and refuse cuda if there is none."""
    if device != "cpu" and has_cuda():
        return "cuda"
    if device == "cuda":
        raise SiftrecError(f"PyTorch finds no CUDA device {where}. Use --device cpu.")
    return "cpu"


@contextmanager
def isolated() -> Iterator[None]:
    """Run as in `on_one_thread`, and restore the random state. Runs in other threads wait.

    One thread gives the same sums on any number of cores, and runs side by side use the cores
    better than threads do.
    """
    with blas_threads(1):  # Its lock also guards the one random state.
        threads = torch.get_num_threads()
        gpus = range(torch.cuda.device_count()) if torch.cuda.is_initialized() else []
        with torch.random.fork_rng(gpus), on_one_thread():
            torch.set_num_threads(1)  # This also limits MKL, which threadpoolctl cannot reach.
            try:
                yield
            finally:
                torch.set_num_threads(threads)


@contextmanager
def on_one_thread() -> Iterator[None]:
    """Turn off helper threads, denormal floats and gradients. It never waits for a lock.

    Momentum that decays into denormal floats would slow Adam severalfold.
    """
    torch.get_num_threads()  # A thread's first call sets its count, and would undo the limit.
    with ExitStack() as stack:
        stack.enter_context(blas_threads(1, wait=False))
        stack.enter_context(thread_pools("openmp").limit(limits=1))
        stack.callback(torch.set_flush_denormal, bool(np.float32(1e-38) / 100 == 0))
        torch.set_flush_denormal(True)
        stack.enter_context(np.errstate(over="ignore", invalid="ignore"))  # Divergence is reported.
        stack.enter_context(torch.no_grad())
        yield
