"""Users' claims: proofs, counterexamples and diagnosis."""
