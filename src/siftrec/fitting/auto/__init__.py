"""The model `auto`: a search within a budget, and the blend that it returns."""
