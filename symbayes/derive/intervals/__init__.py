"""Credible intervals and sets."""
