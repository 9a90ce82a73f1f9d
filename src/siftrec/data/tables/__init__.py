"""Any usual table, as the few columns that a job needs. `reading.read_table` is the way in."""
