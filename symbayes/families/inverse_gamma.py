"""The inverse gamma family: the reciprocal of a gamma variable."""

from symbayes.algebra.kernel import Kernel
from symbayes.algebra.written import Log
from symbayes.families.family import Family, Parameters


class InverseGamma(Family):
    name, title, aliases, rank = "InverseGamma", "inverse gamma", ("IG", "InvGamma", "IGa"), 11
    parameters, conditions, support = "shape, scale=", "shape > 0, scale > 0", "0, inf"
    density = "(scale^shape/Gamma(shape)) x^(-shape - 1) exp(-scale/x)"
    mean, variance = "scale/(shape - 1), shape > 1", "scale^2/((shape - 1)^2 (shape - 2)), shape > 2"
    cdf, survival = "upper_gamma(shape, scale/x)", "lower_gamma(shape, scale/x)"
    with_normal = "NormalInverseGamma"

    def recognise(self, kernel: Kernel) -> Parameters:
        found = kernel.coefficients(Log(kernel.x), 1 / kernel.x)
        return found and (-found[0] - 1, -found[1])
