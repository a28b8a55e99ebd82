"""Student's t family, with a location and a scale."""

from sympy import sqrt

from symbayes.algebra.kernel import Kernel
from symbayes.families.family import Family, Parameters


class StudentT(Family):
    name, title, aliases, rank = "StudentT", "Student t", ("t", "Student"), 20
    parameters, conditions, support = "df, location=0, scale=1", "df > 0, scale > 0", "-inf, inf"
    density = "(Gamma((df + 1)/2)/(Gamma(df/2) sqrt(df pi) scale)) (1 + (x - location)^2/(df scale^2))^(-(df + 1)/2)"
    mean, variance = "location, df > 1", "df scale^2/(df - 2), df > 2"
    cdf, survival = "student_cdf((x - location)/scale, df)", "student_cdf((location - x)/scale, df)"

    def recognise(self, kernel: Kernel) -> Parameters:
        statistic = kernel.other_than()
        square = kernel.square_in(statistic)
        if square is None or (df := -2 * kernel.statistics[statistic] - 1) == 0:
            return None
        return df, square[0], sqrt(square[1] / df)
