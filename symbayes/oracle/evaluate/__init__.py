"""The checker's own arithmetic, and formulas compiled to it."""
