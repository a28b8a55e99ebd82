"""The Laplace, or double exponential, family."""

from symbayes.algebra.kernel import Kernel
from symbayes.algebra.nodes import symbols_of
from symbayes.algebra.written import Absolute
from symbayes.families.family import Family, Parameters


class Laplace(Family):
    name, title, aliases = "Laplace", "Laplace", ("DoubleExponential",)
    parameters, conditions, support = "location, scale", "scale > 0", "-inf, inf"
    density = "(1/(2 scale)) exp(-abs(x - location)/scale)"
    mean, variance = "location", "2 scale^2"
    cdf = "exp((x - location)/scale)/2 if x < location else 1 - exp((location - x)/scale)/2"
    survival = "1 - exp((x - location)/scale)/2 if x < location else exp((location - x)/scale)/2"
    quantile = "location + scale log(2 x) if x < 1/2 else location - scale log(2 - 2 x)"

    def recognise(self, kernel: Kernel) -> Parameters:
        statistic = kernel.other_than()
        if not isinstance(statistic, Absolute) or kernel.x in symbols_of(location := kernel.x - statistic.args[0]):
            return None
        return location, -1 / kernel.statistics[statistic]
