"""Roots, maxima and least whole numbers."""
