"""Gives the lines of a model their meaning."""
