"""Reads a question, and holds its answer."""
