"""The Dirichlet family: probabilities that add up to one."""

from symbayes.families.array_family import ArrayFamily, ArrayKernel, Rule
from symbayes.families.family import Parameters


class Dirichlet(ArrayFamily):
    name, title, aliases = "Dirichlet", "Dirichlet", ("Dir",)
    parameters, space, arrays = "alpha", "simplex", {"alpha": "positive"}
    density = "(Gamma(sum(alpha))/prod(Gamma(alpha))) prod(x^(alpha - 1))"
    mean = "alpha/sum(alpha)"
    variance = "(1/(sum(alpha)^2 (sum(alpha) + 1))) (sum(alpha) diag(alpha) - alpha alpha')"
    mode = "(alpha - 1)/(sum(alpha) - k)"
    mean_log = "log(x[j]), digamma(alpha[j]) - digamma(sum(alpha))"
    marginal = Rule("Beta", "part, whole - part")

    def recognise_array(self, kernel: ArrayKernel) -> Parameters:
        return kernel.coefficients("exponents")
