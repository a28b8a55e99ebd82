"""Distributions in numbers."""
