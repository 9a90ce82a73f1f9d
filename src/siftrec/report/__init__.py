"""A study as sentences, tables, charts and one HTML page."""
