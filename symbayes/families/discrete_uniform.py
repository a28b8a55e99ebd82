"""The uniform distribution on a range of whole numbers."""

from symbayes.algebra.kernel import Kernel
from symbayes.families.family import Family, Parameters


class DiscreteUniform(Family):
    name, title, aliases, rank, discrete = "DiscreteUniform", "discrete uniform", ("DU",), 5, True
    parameters, conditions, support = "lower, upper", "lower in -inf..inf, upper in lower..inf", "lower, upper"
    density = "1/(upper - lower + 1)"
    mean, variance = "(lower + upper)/2", "((upper - lower + 1)^2 - 1)/12"
    cdf = "(x - lower + 1)/(upper - lower + 1)"

    def recognise(self, kernel: Kernel) -> Parameters:
        return None if kernel.statistics or not kernel.support.is_bounded else kernel.support[:2]
