"""Splits a product into statistics, recognises its family, and so integrates it."""
