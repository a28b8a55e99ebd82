"""The negative binomial family, counting either the failures before success `r` or all the trials."""

from symbayes.algebra.kernel import Kernel
from symbayes.families.family import Family, Parameters


class NegativeBinomialFailures(Family):
    name, title, aliases = "NegativeBinomial", "negative binomial", ("NB", "NegBin", "NBin", "NegBinom")
    options, rank, discrete = {"counts": "failures"}, 20, True
    parameters, conditions, limiting, support = "r, p", "r > 0, 0 < p < 1", "r > 0, 0 < p <= 1", "0, inf"
    density = "binomial(x + r - 1, x) p^r (1 - p)^x"
    mean, variance = "r (1 - p)/p", "r (1 - p)/p^2"
    cdf, survival = "incomplete_beta(p, r, x + 1)", "incomplete_beta(1 - p, x + 1, r)"

    def recognise(self, kernel: Kernel) -> Parameters:
        shape = kernel.gamma_shape(kernel.x)
        return (shape.rising_above[0], 1 - shape.ratio) if shape and shape.counts == (1, 0, 0, 0) else None


class NegativeBinomialTrials(NegativeBinomialFailures):
    options = {"counts": "trials"}
    conditions, limiting, support = "r in 1..inf, 0 < p < 1", "r in 1..inf, 0 < p <= 1", "r, inf"
    density = "binomial(x - 1, r - 1) p^r (1 - p)^(x - r)"
    mean = "r/p"
    cdf, survival = "incomplete_beta(p, r, x - r + 1)", "incomplete_beta(1 - p, x - r + 1, r)"

    def recognise(self, kernel: Kernel) -> Parameters:
        r = kernel.support.lower
        shape = kernel.gamma_shape(kernel.x - r)
        return (r, 1 - shape.ratio) if shape and shape[1:] == ([0], [], [], []) else None
