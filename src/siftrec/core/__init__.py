"""The contracts of models and methods, and the fast operations that they are built from."""
