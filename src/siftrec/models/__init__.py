"""The contract of an estimator, the names of all of them, and the closed-form models."""
