"""The exponential family: a gamma of shape 1."""

from symbayes.algebra.kernel import Kernel
from symbayes.families.family import Family, Form, Parameters


class Exponential(Family):
    name, title, aliases, rank = "Exponential", "exponential", ("Exp", "Expon"), None
    parameters, conditions, support = "rate=", "rate > 0", "0, inf"
    density = "rate exp(-rate x)"
    other_forms = (
        Form("mean=", "mean > 0", "(1/mean) exp(-x/mean)", to_standard="1/mean", from_standard="1/rate"),
        Form("scale=", "scale > 0", "(1/scale) exp(-x/scale)", to_standard="1/scale", from_standard="1/rate"),
    )
    mean, variance = "1/rate", "1/rate^2"
    survival, quantile = "exp(-rate x)", "-log(1 - x)/rate"

    def recognise(self, kernel: Kernel) -> Parameters:
        found = kernel.coefficients(kernel.x)
        return found and (-found[0],)
