"""The Rayleigh family: a Weibull of shape 2."""

from sympy import sqrt

from symbayes.algebra.kernel import Kernel
from symbayes.algebra.written import Log
from symbayes.families.family import Family, Parameters


class Rayleigh(Family):
    name, title, rank = "Rayleigh", "Rayleigh", None
    parameters, conditions, support = "sigma", "sigma > 0", "0, inf"
    density = "(x/sigma^2) exp(-x^2/(2 sigma^2))"
    mean, variance = "sigma sqrt(pi/2)", "(4 - pi) sigma^2/2"
    survival, quantile = "exp(-x^2/(2 sigma^2))", "sigma sqrt(-2 log(1 - x))"

    def recognise(self, kernel: Kernel) -> Parameters:
        found = kernel.coefficients(Log(kernel.x), kernel.x**2)
        return (sqrt(-1 / (2 * found[1])),) if found and found[0] == 1 and found[1] != 0 else None
