"""The `plot` statement."""
