"""Measures of information."""
