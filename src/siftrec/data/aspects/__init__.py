"""Read aspect tuples that were extracted elsewhere, and attach them to the rows of a split."""
