"""The Python calls. Each takes what its command takes, with options as keyword arguments."""
