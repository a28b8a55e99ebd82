"""Runs a document and its variants, and writes the outputs."""

STYLES = ("handout", "exam", "slides", "fragment")
