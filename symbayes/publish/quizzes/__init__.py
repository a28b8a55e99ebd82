"""Writes variants as quizzes, with their key."""
