"""The multinomial family: how many of n trials fall into each category."""

from symbayes.families.array_family import ArrayFamily, ArrayKernel, Rule
from symbayes.families.family import Parameters


class Multinomial(ArrayFamily):
    name, title, aliases, discrete = "Multinomial", "multinomial", ("Mult", "Multin", "Multi"), True
    parameters, conditions, limiting = "n, p", "n in 1..inf", "n in 0..inf"
    space, total, arrays = "counts", "n", {"p": "simplex"}
    density = "(n!/prod(x!)) prod(p^x)"
    mean, variance = "n p", "n (diag(p) - p p')"
    is_of_trials, marginal = True, Rule("Binomial", "trials, part/whole")

    def recognise_array(self, kernel: ArrayKernel) -> Parameters:
        from symbayes.algebra.matrices.entries import sum_of_entries

        found = kernel.coefficients("ratio")
        return found and (kernel.x.total, found[0] / sum_of_entries(found[0]))
