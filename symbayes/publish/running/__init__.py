"""Runs sources and their variants in worker processes."""
