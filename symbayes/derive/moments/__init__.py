"""Means, variances and probabilities."""
