"""Estimates, actions and risks under a loss."""
