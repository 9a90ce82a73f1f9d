"""The reproduction of Zeng, Lu and Zhang (RecSys 2025)."""
