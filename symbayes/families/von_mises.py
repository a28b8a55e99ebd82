"""The von Mises family, for angles."""

from sympy import atan2, cos, sin, sqrt

from symbayes.algebra.kernel import Kernel
from symbayes.families.family import Family, Parameters


class VonMises(Family):
    name, title = "VonMises", "von Mises"
    parameters, conditions, support = "location, concentration", "concentration > 0", "-pi, pi"
    limiting = "concentration >= 0"
    density = "exp(concentration cos(x - location))/(2 pi besseli(0, concentration))"

    def recognise(self, kernel: Kernel) -> Parameters:
        found = kernel.statistics and kernel.coefficients(cos(kernel.x), sin(kernel.x))
        return (atan2(found[1], found[0]), sqrt(found[0] ** 2 + found[1] ** 2)) if found else None
