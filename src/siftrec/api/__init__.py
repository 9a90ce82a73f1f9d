"""The Python interface. Each function mirrors a command, and takes its flags as keywords."""
