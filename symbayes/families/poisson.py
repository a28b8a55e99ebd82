"""The Poisson family."""

from symbayes.algebra.kernel import Kernel
from symbayes.families.family import Family, Parameters


class Poisson(Family):
    name, title, aliases, rank, discrete = "Poisson", "Poisson", ("Po", "Pois", "Poi"), 10, True
    parameters, conditions, limiting, support = "mean", "mean > 0", "mean >= 0", "0, inf"
    density = "mean^x exp(-mean)/x!"
    mean, variance = "mean", "mean"
    cdf, survival = "upper_gamma(x + 1, mean)", "lower_gamma(x + 1, mean)"

    def recognise(self, kernel: Kernel) -> Parameters:
        shape = kernel.gamma_shape(kernel.x)
        return (shape.ratio,) if shape and not any(shape.counts) else None
