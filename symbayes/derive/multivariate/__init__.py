"""Derivations with vectors, matrices, or several unknowns at once. The scalar engine imports this only when needed."""

from symbayes.derive.laws.of_arrays import multivariate_law
from symbayes.derive.multivariate.averages import multivariate_average
from symbayes.derive.multivariate.decisions import vector_bayes_risk, vector_estimate, vector_expected_loss
from symbayes.derive.multivariate.regions import contours, region

__all__ = [
    "contours",
    "multivariate_average",
    "multivariate_law",
    "region",
    "vector_bayes_risk",
    "vector_estimate",
    "vector_expected_loss",
]
