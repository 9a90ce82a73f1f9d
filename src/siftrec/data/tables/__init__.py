"""Read the columns that a caller needs from any common table. Start at `reading.read_table`."""
