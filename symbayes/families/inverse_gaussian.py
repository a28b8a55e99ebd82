"""The inverse Gaussian family."""

from sympy import Rational, sqrt

from symbayes.algebra.kernel import Kernel
from symbayes.algebra.written import Log
from symbayes.families.family import Family, Parameters


class InverseGaussian(Family):
    name, title, aliases, rank = "InverseGaussian", "inverse Gaussian", ("Wald",), None
    parameters, conditions, support = "mean=, shape=", "mean > 0, shape > 0", "0, inf"
    density = "sqrt(shape/(2 pi x^3)) exp(-shape (x - mean)^2/(2 mean^2 x))"
    mean, variance = "mean", "mean^3/shape"
    cdf = "Phi(sqrt(shape/x) (x/mean - 1)) + exp(2 shape/mean) Phi(-sqrt(shape/x) (x/mean + 1))"

    def recognise(self, kernel: Kernel) -> Parameters:
        found = kernel.coefficients(Log(kernel.x), kernel.x, 1 / kernel.x)
        if not found or found[0] != Rational(-3, 2) or 0 in found:
            return None
        return sqrt(found[2] / found[1]), -2 * found[2]
