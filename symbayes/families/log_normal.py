"""The log-normal family."""

from symbayes.algebra.kernel import Kernel
from symbayes.algebra.written import Log
from symbayes.families.family import Family, Form, Parameters


class LogNormal(Family):
    name, title, aliases = "LogNormal", "log-normal", ("LN", "LogN")
    parameters, conditions, support = "meanlog, varlog=", "varlog > 0", "0, inf"
    density = "(1/(x sqrt(2 pi varlog))) exp(-(log(x) - meanlog)^2/(2 varlog))"
    other_forms = (
        Form(
            "meanlog, sdlog=",
            "sdlog > 0",
            "(1/(x sdlog sqrt(2 pi))) exp(-(log(x) - meanlog)^2/(2 sdlog^2))",
            to_standard="meanlog, sdlog^2",
            from_standard="meanlog, sqrt(varlog)",
        ),
    )
    mean, variance = "exp(meanlog + varlog/2)", "(exp(varlog) - 1) exp(2 meanlog + varlog)"
    cdf, survival = "Phi((log(x) - meanlog)/sqrt(varlog))", "Phi((meanlog - log(x))/sqrt(varlog))"
    quantile = "exp(meanlog + sqrt(varlog) Phi_inverse(x))"

    def recognise(self, kernel: Kernel) -> Parameters:
        found = kernel.coefficients(Log(kernel.x), Log(kernel.x) ** 2)
        return (-(found[0] + 1) / (2 * found[1]), -1 / (2 * found[1])) if found and found[1] != 0 else None
