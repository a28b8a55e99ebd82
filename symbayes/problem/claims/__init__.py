"""Reads, judges and words `check` and `refute`."""
