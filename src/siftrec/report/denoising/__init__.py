"""The tables and figures of Zeng, Lu and Zhang (RecSys 2025), from our runs beside theirs."""
