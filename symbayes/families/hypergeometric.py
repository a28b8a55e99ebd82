"""The hypergeometric family: successes among draws without replacement."""

from symbayes.algebra.kernel import Kernel
from symbayes.families.family import Family, Parameters


class Hypergeometric(Family):
    name, title, aliases, discrete = "Hypergeometric", "hypergeometric", ("HyperGeom", "Hyp"), True
    parameters = "population=, successes=, draws="
    conditions = "population in 1..inf, successes in 0..population, draws in 0..population"
    support = "max(0, draws + successes - population), min(draws, successes)"
    density = "binomial(successes, x) binomial(population - successes, draws - x)/binomial(population, draws)"
    mean = "draws successes/population"
    variance = "draws successes (population - successes) (population - draws)/(population^2 (population - 1))"

    def recognise(self, kernel: Kernel) -> Parameters:
        shape = kernel.gamma_shape(kernel.x)
        if not shape or shape.counts != (0, 1, 0, 2) or shape.ratio != 1:
            return None
        successes, draws = (offset - 1 for offset in shape.falling_below)
        return shape.rising_below[0] - 1 + successes + draws, successes, draws
