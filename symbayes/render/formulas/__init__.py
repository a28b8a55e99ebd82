"""Prints one formula."""
