"""Ways to train a model, one to a file."""
