"""Writes a document as pages."""
