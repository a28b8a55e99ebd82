"""The beta-binomial family."""

from symbayes.algebra.kernel import Kernel
from symbayes.families.family import Family, Parameters


class BetaBinomial(Family):
    name, title, aliases, rank, discrete = "BetaBinomial", "beta-binomial", ("BetaBin", "BB"), 30, True
    parameters, conditions, support = "n, a, b", "n in 1..inf, a > 0, b > 0", "0, n"
    limiting = "n in 0..inf, a > 0, b > 0"
    density = "binomial(n, x) B(a + x, b + n - x)/B(a, b)"
    mean, variance = "n a/(a + b)", "n a b (a + b + n)/((a + b)^2 (a + b + 1))"

    def recognise(self, kernel: Kernel) -> Parameters:
        n = kernel.support.upper
        shape = kernel.gamma_shape(kernel.x, n - kernel.x) if kernel.support.is_bounded else None
        if not shape or shape.counts != (1, 0, 1, 0) or shape.ratio != 1:
            return None
        return n, shape.rising_above[0], shape.falling_above[0] - n
