"""All that needs PyTorch, which is the extra `neural`. The contracts are at the top level."""
