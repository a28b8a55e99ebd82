"""The Weibull family."""

from sympy import S

from symbayes.algebra.kernel import Kernel
from symbayes.algebra.rational import same
from symbayes.families.family import Family, Parameters
from symbayes.families.generalized_gamma import GeneralizedGamma


class Weibull(Family):
    name, title, aliases, rank = "Weibull", "Weibull", ("Weib",), 30
    parameters, conditions, support = "shape=, scale=", "shape > 0, scale > 0", "0, inf"
    density = "(shape/scale^shape) x^(shape - 1) exp(-(x/scale)^shape)"
    mean, variance = "scale Gamma(1 + 1/shape)", "scale^2 (Gamma(1 + 2/shape) - Gamma(1 + 1/shape)^2)"
    survival, quantile = "exp(-(x/scale)^shape)", "scale (-log(1 - x))^(1/shape)"

    def recognise(self, kernel: Kernel) -> Parameters:
        found = GeneralizedGamma().recognise(kernel)
        return (found[2], found[1]) if found and same(found[0], S.One) else None
