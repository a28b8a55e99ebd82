"""The inverse Wishart family: the inverse of a Wishart matrix."""

from symbayes.families.array_family import ArrayFamily, ArrayKernel, Rule
from symbayes.families.family import Parameters


class InverseWishart(ArrayFamily):
    name, title, aliases = "InverseWishart", "inverse Wishart", ("IW", "InvWishart")
    parameters, conditions, space, arrays = "df, scale=", "df > k - 1", "definite", {"scale": "definite"}
    density = "(det(scale)^(df/2)/(2^(df k/2) Gamma_k(df/2))) det(x)^(-(df + k + 1)/2) exp(-(1/2) trace(scale x^-1))"
    mean, mode = "scale/(df - k - 1), df > k + 1", "scale/(df + k + 1)"
    variance = (  # the covariance of x[a, b] and x[c, d]
        "(2 scale[a, b] scale[c, d] + (df - k - 1) (scale[a, c] scale[b, d] + scale[a, d] scale[b, c]))"
        "/((df - k) (df - k - 1)^2 (df - k - 3)), df > k + 3"
    )
    mean_log = "log(det(x)), log(det(scale)) - k log(2) - digamma_k(df/2)"
    marginal, inverse = Rule("InverseGamma", "(df - k + 1)/2, part/2"), "Wishart"
    with_normal = "NormalInverseWishart"

    def recognise_array(self, kernel: ArrayKernel) -> Parameters:
        found = kernel.coefficients("log_det", "inverse")
        return found and (-2 * found[0] - kernel.size - 1, found[1])
