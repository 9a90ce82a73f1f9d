"""Choosing, tuning and fitting one model."""
