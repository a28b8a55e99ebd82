"""Prints formulas, working and plots."""
