"""Random variables, their laws, what is known about the symbols, and working as data."""
