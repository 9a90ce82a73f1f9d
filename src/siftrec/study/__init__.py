"""Grids of runs: planning, executing, storing and comparing them."""
