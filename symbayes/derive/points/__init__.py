"""Modes and quantiles of a law."""
