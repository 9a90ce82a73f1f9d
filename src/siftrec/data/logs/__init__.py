"""Find a log, read its events, and decide what each event counts for."""
