"""Samples and draws figures."""
