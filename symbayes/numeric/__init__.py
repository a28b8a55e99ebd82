"""Turns expressions into numbers."""
