"""The models that need PyTorch, one to a file."""
