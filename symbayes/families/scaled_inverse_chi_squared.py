"""The scaled inverse chi-squared family: an inverse gamma in other parameters."""

from symbayes.algebra.kernel import Kernel
from symbayes.algebra.written import Log
from symbayes.families.family import Family, Parameters


class ScaledInverseChiSquared(Family):
    name, title, rank = "ScaledInverseChiSquared", "scaled inverse chi-squared", None
    aliases = ("InvChi2", "InvChiSq", "ScaledInvChiSq")
    parameters, conditions, support = "df, s2=", "df > 0, s2 > 0", "0, inf"
    density = "((df s2/2)^(df/2)/Gamma(df/2)) x^(-df/2 - 1) exp(-df s2/(2 x))"
    mean, variance = "df s2/(df - 2), df > 2", "2 df^2 s2^2/((df - 2)^2 (df - 4)), df > 4"
    cdf, survival = "upper_gamma(df/2, df s2/(2 x))", "lower_gamma(df/2, df s2/(2 x))"

    def recognise(self, kernel: Kernel) -> Parameters:
        found = kernel.coefficients(Log(kernel.x), 1 / kernel.x)
        return (-2 * found[0] - 2, found[1] / (found[0] + 1)) if found and found[0] != -1 else None
