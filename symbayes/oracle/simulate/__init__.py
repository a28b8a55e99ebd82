"""A seeded simulation of the model, for what quadrature cannot reach."""
