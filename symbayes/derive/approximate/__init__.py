"""Approximations, beside their exact answers."""
