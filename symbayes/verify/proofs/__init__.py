"""Proofs, by a normal form."""
