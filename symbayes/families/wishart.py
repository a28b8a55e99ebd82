"""The Wishart family: positive definite matrices with mean df times the scale."""

from sympy import S

from symbayes.algebra.written import power
from symbayes.families.array_family import ArrayFamily, ArrayKernel, Rule
from symbayes.families.family import Parameters


class Wishart(ArrayFamily):
    name, title, aliases = "Wishart", "Wishart", ("Wi", "Wish")
    parameters, conditions, space, arrays = "df, scale=", "df > k - 1", "definite", {"scale": "definite"}
    density = "(1/(2^(df k/2) det(scale)^(df/2) Gamma_k(df/2))) det(x)^((df - k - 1)/2) exp(-(1/2) trace(scale^-1 x))"
    mean, mode = "df scale", "(df - k - 1) scale, df > k + 1"
    variance = "df (scale[a, c] scale[b, d] + scale[a, d] scale[b, c])"  # the covariance of x[a, b] and x[c, d]
    mean_log = "log(det(x)), digamma_k(df/2) + k log(2) + log(det(scale))"
    marginal, inverse = Rule("Gamma", "df/2, 2 part", form=1), "InverseWishart"
    with_normal, is_precision = "NormalWishart", True

    def recognise_array(self, kernel: ArrayKernel) -> Parameters:
        found = kernel.coefficients("log_det", "linear")
        return found and (2 * found[0] + kernel.size + 1, power(found[1], S.NegativeOne))
