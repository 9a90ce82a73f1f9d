"""From wherever a log lives to its events, and what each of them counts for."""
