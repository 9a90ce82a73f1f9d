"""Everything that needs PyTorch (the extra `neural`). The base classes are at the top level."""
