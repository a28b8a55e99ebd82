"""The Pareto family."""

from symbayes.algebra.kernel import Kernel
from symbayes.algebra.written import Log
from symbayes.families.family import Family, Parameters


class Pareto(Family):
    name, title, aliases, rank = "Pareto", "Pareto", ("Pa",), 20
    parameters, conditions, support = "shape=, minimum=", "shape > 0, minimum > 0", "minimum, inf"
    density = "shape minimum^shape x^(-shape - 1)"
    mean = "shape minimum/(shape - 1), shape > 1"
    variance = "shape minimum^2/((shape - 1)^2 (shape - 2)), shape > 2"
    survival, quantile = "(minimum/x)^shape", "minimum (1 - x)^(-1/shape)"

    def recognise(self, kernel: Kernel) -> Parameters:
        found = kernel.coefficients(Log(kernel.x))
        return found and (-found[0] - 1, kernel.support.lower)
