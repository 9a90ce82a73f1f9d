"""A fitted model as arrays: queries, scorers, the top k and the model file.

Listing one user's items imports NumPy, and not pandas, SciPy or Numba.
"""
