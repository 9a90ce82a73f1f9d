"""The studies that reproduce papers."""
