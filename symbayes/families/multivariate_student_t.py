"""The multivariate Student t family. Its shape matrix is to it what the covariance is to the normal."""

from sympy import S

from symbayes.algebra.written import power
from symbayes.families.array_family import ArrayFamily, ArrayKernel, Rule
from symbayes.families.family import Parameters


class MVStudentT(ArrayFamily):
    name, title, aliases = "MVStudentT", "multivariate Student t", ("MVT", "MultivariateStudentT")
    parameters, conditions = "df, location=, shape=", "df > 0"
    space, arrays = "real", {"location": "real", "shape": "definite"}
    density = (
        "(Gamma((df + k)/2)/(Gamma(df/2) (df pi)^(k/2) det(shape)^(1/2)))"
        " (1 + (1/df) (x - location)' shape^-1 (x - location))^(-(df + k)/2)"
    )
    mean, variance, mode = "location, df > 1", "(df/(df - 2)) shape, df > 2", "location"
    mean_log = "log(1 + (1/df) (x - location)' shape^-1 (x - location)), digamma((df + k)/2) - digamma(df/2)"
    marginal, distance = Rule("StudentT", "df, centre, sqrt(spread)"), Rule("BetaPrime", "k/2, df/2, df")

    def recognise_array(self, kernel: ArrayKernel) -> Parameters:
        found = kernel.coefficients("centre", "form", "power")
        if found is None or (df := -2 * found[2] - kernel.size) == 0:
            return None
        return df, found[0], power(found[1], S.NegativeOne) / df
