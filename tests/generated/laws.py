"""The families, written from their textbook densities."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy import inf, log, pi
from scipy.special import betaln, gammaln, xlog1py, xlogy

from tests.generated.terms import constant

LONGEST_COUNT = 90


@dataclass(frozen=True)
class Family:
    """Each function takes the parameters, and `log_density` the value before them."""

    pattern: str
    log_density: Callable
    support: Callable = lambda *parameters: (-inf, inf)
    bulk: Callable = lambda *parameters: (0, 1)  # a centre and a width, which only place the nodes
    values: Callable | None = None  # of a discrete family: all that it may take
    bends_at: int | None = None  # the parameter at whose value the density is not smooth


@dataclass(frozen=True)
class Law:
    """A family with its parameters. It is one part of a variable's mixture, most often the only one."""

    family: Family
    parameters: tuple = ()
    weight: object = constant(1)
    within: tuple | None = None  # it is cut to this range, and normalised
    bends: tuple = ()

    @property
    def text(self):
        return self.family.pattern.format(*(parameter.text for parameter in self.parameters))

    @property
    def discrete(self):
        return self.family.values is not None

    def arguments(self, point):
        return [np.asarray(parameter.at(point), float)[..., None] for parameter in self.parameters]


def positive(*parameters):
    return 0, inf


def endless(*parameters):
    return np.arange(LONGEST_COUNT + 1.0)


def up_to(n, *parameters):
    return np.arange(np.max(n) + 1.0)


def log_choose(n, k):
    return np.where(k <= n, gammaln(n + 1) - gammaln(k + 1) - gammaln(np.maximum(n - k, 0) + 1), -inf)


def log_binomial(x, n, p):
    return log_choose(n, x) + xlogy(x, p) + xlog1py(np.maximum(n - x, 0), -p)


def log_normal(x, mean, var):
    return -((x - mean) ** 2) / (2 * var) - log(2 * pi * var) / 2


def log_gamma(x, shape, rate):
    return shape * log(rate) - gammaln(shape) + xlogy(shape - 1, x) - rate * x


def log_beta(x, a, b):
    return xlogy(a - 1, x) + xlog1py(b - 1, -x) - betaln(a, b)


def log_student(x, df, location, scale):
    return -betaln(df / 2, 0.5) - log(df * scale**2) / 2 - (df + 1) / 2 * np.log1p(((x - location) / scale) ** 2 / df)


NORMAL = Family("Normal({}, var={})", log_normal, bulk=lambda m, v: (m, v**0.5))
NORMAL_SD = Family("Normal({}, sd={})", lambda x, m, s: log_normal(x, m, s**2), bulk=lambda m, s: (m, s))
NORMAL_PRECISION = Family(
    "Normal({}, precision={})", lambda x, m, t: log_normal(x, m, 1 / t), bulk=lambda m, t: (m, t**-0.5)
)
LAPLACE = Family("Laplace({}, {})", lambda x, m, s: -abs(x - m) / s - log(2 * s), bulk=lambda m, s: (m, s), bends_at=0)
CAUCHY = Family("Cauchy({}, {})", lambda x, m, s: log_student(x, 1, m, s), bulk=lambda m, s: (m, s))
STUDENT = Family("StudentT({}, location={}, scale={})", log_student, bulk=lambda df, m, s: (m, s))
GAMMA = Family("Gamma({}, rate={})", log_gamma, positive, lambda a, b: (a / b, a**0.5 / b))
EXPONENTIAL = Family("Exponential(rate={})", lambda x, b: log(b) - b * x, positive, lambda b: (0, 1 / b))
EXPONENTIAL_MEAN = Family("Exponential(mean={})", lambda x, m: -log(m) - x / m, positive, lambda m: (0, m))
INVERSE_GAMMA = Family(
    "InverseGamma({}, scale={})",
    lambda x, a, b: log_gamma(1 / x, a, b) - 2 * log(x),
    positive,
    lambda a, b: (b / a, b / a),
)
LOG_NORMAL = Family(
    "LogNormal({}, varlog={})", lambda x, m, v: log_normal(log(x), m, v) - log(x), positive, lambda m, v: (0, np.exp(m))
)
WEIBULL = Family(
    "Weibull(shape={}, scale={})",
    lambda x, k, s: log(k / s) + xlogy(k - 1, x / s) - (x / s) ** k,
    positive,
    lambda k, s: (s, s),
)
PARETO = Family(
    "Pareto(shape={}, minimum={})",
    lambda x, a, m: log(a) + a * log(m) - (a + 1) * log(x),
    lambda a, m: (m, inf),
    lambda a, m: (m, m),
    bends_at=1,
)
BETA = Family("Beta({}, {})", log_beta, lambda a, b: (0, 1))
UNIFORM = Family(
    "Uniform({}, {})", lambda x, a, b: 0 * x - log(b - a), lambda a, b: (a, b), lambda a, b: (a, 1), None, 1
)
SCALED_BETA = Family("", lambda x, a, b, top: log_beta(x / top, a, b) - log(top), lambda a, b, top: (0, top))

BERNOULLI = Family("Bernoulli({})", lambda x, p: log_binomial(x, 1, p), values=lambda p: np.arange(2.0))
BINOMIAL = Family("Binomial({}, {})", log_binomial, values=up_to)
POISSON = Family("Poisson({})", lambda x, m: xlogy(x, m) - m - gammaln(x + 1), values=endless)
GEOMETRIC = Family('Geometric({}, counts="failures")', lambda x, p: log(p) + xlog1py(x, -p), values=endless)
NEGATIVE_BINOMIAL = Family(
    'NegativeBinomial({}, {}, counts="failures")',
    lambda x, r, p: log_choose(x + r - 1, x) + r * log(p) + xlog1py(x, -p),
    values=endless,
)
DISCRETE_UNIFORM = Family("DiscreteUniform(1, {})", lambda x, n: log(((x >= 1) & (x <= n)) / n), values=up_to)


def table(values, pattern=""):
    """Its parameters are the weights."""
    values = np.array(values, float)

    def log_mass(x, *weights):
        return log(sum((x == value) * weight for value, weight in zip(values, weights, strict=True)) / sum(weights))

    return Family(pattern, log_mass, values=lambda *weights: values)


def point_mass(value, weight):
    return Law(table([value], f"Point({value:g})"), (constant(1),), weight)


def kernel(log_kernel, low, high):
    """A typed density. It is normalised only in a law that has `within`."""
    return Family("", log_kernel, lambda *parameters: (low, high), lambda *parameters: (max(low, 0), 1))
