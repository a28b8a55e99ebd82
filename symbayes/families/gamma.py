"""The gamma family."""

from symbayes.algebra.kernel import Kernel
from symbayes.algebra.written import Log
from symbayes.families.family import Family, Form, Parameters


class Gamma(Family):
    name, title, aliases, rank = "Gamma", "gamma", ("Ga", "Gam"), 10
    parameters, conditions, support = "shape, rate=", "shape > 0, rate > 0", "0, inf"
    density = "(rate^shape/Gamma(shape)) x^(shape - 1) exp(-rate x)"
    other_forms = (
        Form(
            "shape, scale=",
            "shape > 0, scale > 0",
            "(1/(Gamma(shape) scale^shape)) x^(shape - 1) exp(-x/scale)",
            to_standard="shape, 1/scale",
            from_standard="shape, 1/rate",
        ),
    )
    mean, variance = "shape/rate", "shape/rate^2"
    cdf, survival = "lower_gamma(shape, rate x)", "upper_gamma(shape, rate x)"
    with_normal, is_precision = "NormalGamma", True

    def recognise(self, kernel: Kernel) -> Parameters:
        found = kernel.coefficients(Log(kernel.x), kernel.x)
        return found and (found[0] + 1, -found[1])
