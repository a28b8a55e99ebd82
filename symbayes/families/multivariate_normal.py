"""The multivariate normal family."""

from sympy import S

from symbayes.algebra.written import power
from symbayes.families.array_family import ArrayFamily, ArrayKernel, Rule
from symbayes.families.family import Form, Parameters


class MVNormal(ArrayFamily):
    name, title, aliases = "MVNormal", "multivariate normal", ("MVN", "MultivariateNormal")
    parameters, space = "mean, cov=", "real"
    arrays = {"mean": "real", "cov": "definite", "precision": "definite"}
    density = "(2 pi)^(-k/2) det(cov)^(-1/2) exp(-(1/2) (x - mean)' cov^-1 (x - mean))"
    other_forms = (
        Form(
            "mean, precision=",
            "",
            "(2 pi)^(-k/2) det(precision)^(1/2) exp(-(1/2) (x - mean)' precision (x - mean))",
            to_standard="mean, precision^-1",
            from_standard="mean, cov^-1",
        ),
    )
    mean, variance, mode = "mean", "cov", "mean"
    is_gaussian = True
    marginal, distance = Rule("Normal", "centre, spread"), Rule("ChiSquared", "k")

    def recognise_array(self, kernel: ArrayKernel) -> Parameters:
        found = kernel.coefficients("centre", "square")
        return found and (found[0], power(found[1], S.NegativeOne))
