"""The Dirichlet-multinomial family: multinomial counts whose probabilities are Dirichlet."""

from symbayes.families.array_family import ArrayFamily, ArrayKernel, Rule
from symbayes.families.family import Parameters


class DirichletMultinomial(ArrayFamily):
    name, title, aliases, discrete = "DirichletMultinomial", "Dirichlet-multinomial", ("DirMult", "DM"), True
    parameters, conditions, limiting = "n, alpha", "n in 1..inf", "n in 0..inf"
    space, total, arrays = "counts", "n", {"alpha": "positive"}
    density = "(n! Gamma(sum(alpha))/Gamma(sum(alpha) + n)) prod(Gamma(alpha + x)/(x! Gamma(alpha)))"
    mean = "(n/sum(alpha)) alpha"
    variance = "(n (sum(alpha) + n)/(sum(alpha)^2 (sum(alpha) + 1))) (sum(alpha) diag(alpha) - alpha alpha')"
    marginal = Rule("BetaBinomial", "trials, part, whole - part")

    def recognise_array(self, kernel: ArrayKernel) -> Parameters:
        found = kernel.coefficients("log_gamma")
        return found and (kernel.x.total, found[0])
