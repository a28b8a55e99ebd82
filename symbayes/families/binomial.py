"""The binomial family."""

from symbayes.algebra.kernel import Kernel
from symbayes.families.family import Family, Parameters


class Binomial(Family):
    name, title, aliases, rank, discrete = "Binomial", "binomial", ("Bin", "Binom"), 10, True
    parameters, conditions, support = "n, p", "n in 1..inf, 0 < p < 1", "0, n"
    limiting = "n in 0..inf, 0 <= p <= 1"
    density = "binomial(n, x) p^x (1 - p)^(n - x)"
    mean, variance = "n p", "n p (1 - p)"
    cdf, survival = "incomplete_beta(1 - p, n - x, x + 1)", "incomplete_beta(p, x + 1, n - x)"

    def recognise(self, kernel: Kernel) -> Parameters:
        shape = kernel.gamma_shape(kernel.x)
        if not shape or shape.counts != (0, 0, 0, 1):
            return None
        return shape.falling_below[0] - 1, shape.ratio / (1 + shape.ratio)
