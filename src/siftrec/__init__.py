"""Train recommenders on noisy or sparse feedback, and find out with evidence what helps."""

import lazy_loader

from siftrec.common.errors import needing_torch

# The public names are in __init__.pyi. Each is imported on first use, so that `siftrec --help`
# does not wait for PyTorch.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
__getattr__ = needing_torch("Writing a model or a method of your own")(__getattr__)
