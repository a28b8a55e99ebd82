"""The normal family."""

from sympy import S

from symbayes.algebra.kernel import Kernel
from symbayes.algebra.written import quotient
from symbayes.families.family import Family, Form, Parameters


class Normal(Family):
    name, title, aliases, rank = "Normal", "normal", ("N", "Norm", "Gaussian"), 10
    parameters, conditions, support = "mean, var=", "var > 0", "-inf, inf"
    density = "(1/sqrt(2 pi var)) exp(-(x - mean)^2/(2 var))"
    other_forms = (
        Form(
            "mean, sd=",
            "sd > 0",
            "(1/(sd sqrt(2 pi))) exp(-(x - mean)^2/(2 sd^2))",
            to_standard="mean, sd^2",
            from_standard="mean, sqrt(var)",
        ),
        Form(
            "mean, precision=",
            "precision > 0",
            "sqrt(precision/(2 pi)) exp(-precision (x - mean)^2/2)",
            to_standard="mean, 1/precision",
            from_standard="mean, 1/var",
        ),
    )
    mean, variance = "mean", "var"
    cdf, survival = "Phi((x - mean)/sqrt(var))", "Phi((mean - x)/sqrt(var))"
    quantile = "mean + sqrt(var) Phi_inverse(x)"
    is_gaussian = True

    def recognise(self, kernel: Kernel) -> Parameters:
        found = kernel.coefficients(kernel.x, kernel.x**2)
        if not found or found[1] == 0:
            return None
        return quotient(-found[0], 2 * found[1]), quotient(S.NegativeOne, 2 * found[1])
