"""The beta family."""

from symbayes.algebra.kernel import Kernel
from symbayes.algebra.written import Log
from symbayes.families.family import Family, Parameters


class Beta(Family):
    name, title, aliases, rank = "Beta", "beta", ("Be",), 10
    parameters, conditions, support = "a, b", "a > 0, b > 0", "0, 1"
    density = "x^(a - 1) (1 - x)^(b - 1)/B(a, b)"
    mean, variance = "a/(a + b)", "a b/((a + b)^2 (a + b + 1))"
    cdf, survival = "incomplete_beta(x, a, b)", "incomplete_beta(1 - x, b, a)"

    def recognise(self, kernel: Kernel) -> Parameters:
        found = kernel.coefficients(Log(kernel.x), Log(1 - kernel.x))
        return found and (found[0] + 1, found[1] + 1)
