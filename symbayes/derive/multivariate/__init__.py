"""Derivations with vectors, matrices, or several unknowns at once."""
