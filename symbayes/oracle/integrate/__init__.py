"""Densities and averages by brute force."""
