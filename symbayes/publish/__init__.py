"""Runs a document and its variants, and writes the outputs."""
