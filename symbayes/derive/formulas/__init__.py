"""Questions about a formula: integrals, limits and equations."""
