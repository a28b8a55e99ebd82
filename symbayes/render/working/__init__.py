"""Lays out working as paragraphs and displays."""
