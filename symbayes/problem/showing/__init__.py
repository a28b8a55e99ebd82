"""Checks what a statement gives, and prints it."""
