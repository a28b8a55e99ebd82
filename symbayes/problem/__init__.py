"""Runs statements: the one way into the engine."""
