"""The geometric family, counting either the failures before a success or all the trials."""

from symbayes.algebra.kernel import Kernel
from symbayes.families.family import Family, Parameters


class GeometricFailures(Family):
    name, title, aliases, rank, discrete = "Geometric", "geometric", ("Geom", "Geo"), 15, True
    options = {"counts": "failures"}
    parameters, conditions, limiting, support = "p", "0 < p < 1", "0 < p <= 1", "0, inf"
    density = "p (1 - p)^x"
    mean, variance = "(1 - p)/p", "(1 - p)/p^2"
    survival = "(1 - p)^(x + 1)"

    def recognise(self, kernel: Kernel) -> Parameters:
        shape = kernel.gamma_shape()
        return (1 - shape.ratio,) if shape and not any(shape.counts) else None


class GeometricTrials(GeometricFailures):
    options = {"counts": "trials"}
    support = "1, inf"
    density = "p (1 - p)^(x - 1)"
    mean = "1/p"
    survival = "(1 - p)^x"
