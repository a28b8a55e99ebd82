"""The uniform distribution on an interval."""

from symbayes.algebra.kernel import Kernel
from symbayes.families.family import Family, Parameters


class Uniform(Family):
    name, title, aliases, rank = "Uniform", "uniform", ("Unif", "U"), 5
    parameters, conditions, support = "lower, upper", "lower < upper", "lower, upper"
    density = "1/(upper - lower)"
    mean, variance = "(lower + upper)/2", "(upper - lower)^2/12"
    cdf, survival = "(x - lower)/(upper - lower)", "(upper - x)/(upper - lower)"
    quantile = "lower + x (upper - lower)"

    def recognise(self, kernel: Kernel) -> Parameters:
        return None if kernel.statistics or not kernel.support.is_bounded else kernel.support[:2]
