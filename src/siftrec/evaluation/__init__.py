"""Top-k ranking, metrics and the statistics that compare them."""
