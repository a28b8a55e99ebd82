"""The Bernoulli family: a binomial of one trial."""

from symbayes.algebra.kernel import Kernel
from symbayes.families.family import Family, Parameters


class Bernoulli(Family):
    name, title, aliases, rank, discrete = "Bernoulli", "Bernoulli", ("Bern", "Ber"), None, True
    parameters, conditions, limiting, support = "p", "0 < p < 1", "0 <= p <= 1", "0, 1"
    density = "p^x (1 - p)^(1 - x)"
    mean, variance = "p", "p (1 - p)"
    is_its_probabilities = is_binary = True

    def recognise(self, kernel: Kernel) -> Parameters:
        shape = kernel.gamma_shape()
        return (shape.ratio / (1 + shape.ratio),) if shape and not any(shape.counts) else None
