"""Shipping one model: fitting it, its file, its lists, and judging the lists of other systems."""
