"""A model to ship: fitting it, saving it and asking it."""
