"""Turn a log in any common format into an audited split of integer arrays."""
