"""The Cauchy family: a Student t with one degree of freedom."""

from symbayes.algebra.kernel import Kernel
from symbayes.families.family import Family, Parameters
from symbayes.families.student_t import StudentT


class Cauchy(Family):
    name, title, rank = "Cauchy", "Cauchy", None
    parameters, conditions, support = "location, scale", "scale > 0", "-inf, inf"
    density = "1/(pi scale (1 + ((x - location)/scale)^2))"
    cdf, survival = "1/2 + atan((x - location)/scale)/pi", "1/2 - atan((x - location)/scale)/pi"
    quantile = "location + scale tan(pi (x - 1/2))"

    def recognise(self, kernel: Kernel) -> Parameters:
        found = StudentT().recognise(kernel)
        return found[1:] if found and found[0] == 1 else None
