"""The chi-squared family: a gamma of rate 1/2."""

from sympy import S

from symbayes.algebra.kernel import Kernel
from symbayes.algebra.written import Log
from symbayes.families.family import Family, Parameters


class ChiSquared(Family):
    name, title, aliases, rank = "ChiSquared", "chi-squared", ("ChiSq", "Chi2", "ChiSquare"), None
    parameters, conditions, support = "df", "df > 0", "0, inf"
    density = "(1/(2^(df/2) Gamma(df/2))) x^(df/2 - 1) exp(-x/2)"
    mean, variance = "df", "2 df"
    cdf, survival = "lower_gamma(df/2, x/2)", "upper_gamma(df/2, x/2)"

    def recognise(self, kernel: Kernel) -> Parameters:
        found = kernel.coefficients(Log(kernel.x), kernel.x)
        return (2 * found[0] + 2,) if found and found[1] == -S.Half else None
