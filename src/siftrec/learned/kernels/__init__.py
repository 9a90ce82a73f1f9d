"""The fast operations that learned models are built from."""
