"""Reads scripts, handouts, LaTeX files and data."""
