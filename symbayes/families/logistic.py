"""The logistic family."""

from sympy import Abs, S, exp

from symbayes.algebra.kernel import Kernel
from symbayes.algebra.rational import linear_in, same
from symbayes.algebra.written import Log
from symbayes.families.family import Family, Parameters


class Logistic(Family):
    name, title = "Logistic", "logistic"
    parameters, conditions, support = "location, scale", "scale > 0", "-inf, inf"
    density = "exp(-(x - location)/scale)/(scale (1 + exp(-(x - location)/scale))^2)"
    mean, variance = "location", "pi^2 scale^2/3"
    cdf, survival = "1/(1 + exp(-(x - location)/scale))", "1/(1 + exp((x - location)/scale))"
    quantile = "location + scale log(x/(1 - x))"

    def recognise(self, kernel: Kernel) -> Parameters:
        """The kernel is `u/(1 + u)^2`, with `u = exp(±(x - location)/scale)`."""
        statistic = kernel.other_than(kernel.x)
        if not isinstance(statistic, Log) or kernel.statistics[statistic] != -2:
            return None
        u = statistic.args[0] - 1
        line = linear_in(u.args[0], kernel.x) if isinstance(u, exp) else None
        if line is None or not same(line[0], kernel.statistics.get(kernel.x, S.Zero)):
            return None
        return -line[1] / line[0], 1 / Abs(line[0])
