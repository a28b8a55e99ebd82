"""True claims, changed in one token at a time. SciPy says which mutants are false; the claims also read as Python."""

import re
from collections import Counter
from random import Random
from typing import Any, NamedTuple

import numpy as np
import pytest
from scipy import integrate, special, stats

from symbayes.errors import SymbayesError
from symbayes.problem.claims.running import judge
from symbayes.problem.workspace import Workspace

FUNCTIONS = {
    **{"exp": np.exp, "log": np.log, "sqrt": np.sqrt, "pi": np.pi, "abs": np.abs, "sum": np.sum, "mean": np.mean},
    **{"Gamma": special.gamma, "B": special.beta, "binomial": special.binom, "digamma": special.digamma},
    **{"Phi": special.ndtr, "prod": np.prod},
}
FAMILIES = {
    "Beta": stats.beta,
    "Gamma": lambda shape, rate: stats.gamma(shape, scale=1 / rate),
    "InverseGamma": lambda shape, scale: stats.invgamma(shape, scale=scale),
    "Normal": lambda mean, var: stats.norm(mean, np.sqrt(var)),
}
CONFUSED = [["+", "-", "*"], ["*", "/", "+"], ["exp", "log", "sqrt"], ["Gamma", "digamma"], ["sum", "mean"]]
TOKEN = re.compile(r"\w+=|\w+|\*\*|\S")


class Setting(NamedTuple):
    """A model, points in it, and its prior and likelihood as functions of theta at a point."""

    lines: str
    points: list[dict[str, Any]]
    support: tuple[float, float]
    prior: Any
    likelihood: Any

    def integral(self, point, g=lambda theta: 1.0, upper=None):
        def integrand(theta):
            return g(theta) * self.prior(theta, **point) * self.likelihood(theta, **point)

        return integrate.quad(integrand, self.support[0], self.support[1] if upper is None else upper, epsabs=0)[0]

    def evidence(self, point):
        return self.integral(point)

    def density(self, point):
        theta, others = point["theta"], {name: value for name, value in point.items() if name != "theta"}
        return self.prior(theta, **others) * self.likelihood(theta, **others) / self.integral(others)

    def mean(self, g):
        return lambda point: self.integral(point, g) / self.integral(point)

    def variance(self, point):
        return self.mean(lambda theta: theta**2)(point) - self.mean(lambda theta: theta)(point) ** 2


def normal(x, mean, var):
    return np.exp(-((x - mean) ** 2) / (2 * var)) / np.sqrt(2 * np.pi * var)


def gamma(x, shape, rate):
    return np.exp(special.xlogy(shape - 1, x) - rate * x + shape * np.log(rate) - special.gammaln(shape))


BINOMIAL = Setting(
    "theta ~ Beta(a, b); y ~ Binomial(n, theta)",
    [{"a": 2.3, "b": 3.7, "n": 9, "y": 4}, {"a": 4.1, "b": 1.6, "n": 13, "y": 7}],
    (0, 1),
    lambda t, a, b, **_: t ** (a - 1) * (1 - t) ** (b - 1) / special.beta(a, b),
    lambda t, n, y, **_: special.binom(n, y) * t**y * (1 - t) ** (n - y),
)
POISSON = Setting(
    "theta ~ Gamma(shape=a, rate=b); y ~ Poisson(c theta); assume c > 0",
    [{"a": 2.3, "b": 1.7, "c": 0.6, "y": 4}, {"a": 4.1, "b": 0.8, "c": 2.9, "y": 7}],
    (0, np.inf),
    lambda t, a, b, **_: gamma(t, a, b),
    lambda t, c, y, **_: gamma(c * t, y + 1, 1),
)
EXPONENTIAL = Setting(
    "theta ~ Gamma(shape=a, rate=b); x[i] ~ Exponential(rate=theta) for i in 1..n",
    [
        {"a": 2.3, "b": 1.7, "n": 3, "x": np.array([0.4, 1.9, 0.7])},
        {"a": 4.1, "b": 0.8, "n": 5, "x": np.array([2.2, 0.3, 1.3, 0.6, 0.9])},
    ],
    (0, np.inf),
    lambda t, a, b, **_: gamma(t, a, b),
    lambda t, x, **_: np.prod(t * np.exp(-t * x)),
)
MEAN = Setting(
    "theta ~ Normal(m, var=v); x[i] ~ Normal(theta, var=s) for i in 1..n",
    [
        {"m": 0.7, "v": 2.3, "s": 1.6, "n": 3, "x": np.array([0.4, 1.9, -0.7])},
        {"m": -1.2, "v": 0.6, "s": 3.1, "n": 5, "x": np.array([2.2, -0.3, 1.3, 0.6, 0.9])},
    ],
    (-np.inf, np.inf),
    lambda t, m, v, **_: normal(t, m, v),
    lambda t, x, s, **_: np.prod(normal(x, t, s)),
)
VARIANCE = Setting(
    "theta ~ InverseGamma(a, scale=b); x[i] ~ Normal(m, var=theta) for i in 1..n",
    [
        {"a": 3.3, "b": 1.7, "m": 0.8, "n": 3, "x": np.array([0.4, 1.9, -0.7])},
        {"a": 4.1, "b": 2.8, "m": -0.4, "n": 5, "x": np.array([2.2, -0.3, 1.3, 0.6, 0.9])},
    ],
    (0, np.inf),
    lambda t, a, b, **_: gamma(1 / t, a, b) / t**2,
    lambda t, x, m, **_: np.prod(normal(x, m, t)),
)
CLAIMS = [
    (BINOMIAL, "theta | y ~", "Beta(a + y, b + n - y)", BINOMIAL.density),
    (BINOMIAL, "E[theta | y] =", "(a + y)/(a + b + n)", BINOMIAL.mean(lambda t: t)),
    (BINOMIAL, "Var[theta | y] =", "(a + y)*(b + n - y)/((a + b + n)**2*(a + b + n + 1))", BINOMIAL.variance),
    (BINOMIAL, "p(y) =", "binomial(n, y)*B(a + y, b + n - y)/B(a, b)", BINOMIAL.evidence),
    (BINOMIAL, "p(theta | y) ∝", "theta**(a + y - 1)*(1 - theta)**(b + n - y - 1)", BINOMIAL.density),
    (BINOMIAL, "E[log(theta) | y] =", "digamma(a + y) - digamma(a + b + n)", BINOMIAL.mean(np.log)),
    (
        BINOMIAL,
        "p(theta | y) =",
        "theta**(a + y - 1)*(1 - theta)**(b + n - y - 1)*Gamma(a + b + n)/(Gamma(a + y)*Gamma(b + n - y))",
        BINOMIAL.density,
    ),
    (POISSON, "theta | y ~", "Gamma(shape=a + y, rate=b + c)", POISSON.density),
    (POISSON, "Var[theta | y] =", "(a + y)/(b + c)**2", POISSON.variance),
    (POISSON, "p(y) =", "(b/(b + c))**a*(c/(b + c))**y*Gamma(a + y)/(Gamma(a)*Gamma(y + 1))", POISSON.evidence),
    (POISSON, "E[exp(-theta) | y] =", "((b + c)/(b + c + 1))**(a + y)", POISSON.mean(lambda t: np.exp(-t))),
    (POISSON, "E[sqrt(theta) | y] =", "Gamma(a + y + 1/2)/(Gamma(a + y)*sqrt(b + c))", POISSON.mean(np.sqrt)),
    (
        POISSON,
        "p(theta | y) =",
        "(b + c)**(a + y)*theta**(a + y - 1)*exp(-(b + c)*theta)/Gamma(a + y)",
        POISSON.density,
    ),
    (EXPONENTIAL, "theta | x ~", "Gamma(shape=a + n, rate=b + n*mean(x))", EXPONENTIAL.density),
    (EXPONENTIAL, "E[1/theta | x] =", "(b + sum(x))/(a + n - 1)", EXPONENTIAL.mean(lambda t: 1 / t)),
    (EXPONENTIAL, "p(x) =", "b**a*Gamma(a + n)/(Gamma(a)*(b + sum(x))**(a + n))", EXPONENTIAL.evidence),
    (EXPONENTIAL, "p(theta | x) ∝", "theta**(a + n - 1)*exp(-theta*(b + sum(x)))", EXPONENTIAL.density),
    (MEAN, "theta | x ~", "Normal((m/v + sum(x)/s)/(1/v + n/s), var=1/(1/v + n/s))", MEAN.density),
    (MEAN, "E[theta | x] =", "m + (mean(x) - m)*n*v/(s + n*v)", MEAN.mean(lambda t: t)),
    (MEAN, "p(theta | x) ∝", "exp(-sum((x - theta)**2)/(2*s) - (theta - m)**2/(2*v))", MEAN.density),
    (
        MEAN,
        "P(theta < 1 | x) =",
        "Phi((1 - (s*m + v*sum(x))/(s + n*v))*sqrt(1/v + n/s))",
        lambda point: MEAN.integral(point, upper=1) / MEAN.integral(point),
    ),
    (
        MEAN,
        "p(x) =",
        "(2*pi*s)**(-n/2)*sqrt(s/(s + n*v))*exp(-sum((x - mean(x))**2)/(2*s) - n*(mean(x) - m)**2/(2*(s + n*v)))",
        MEAN.evidence,
    ),
    (VARIANCE, "theta | x ~", "InverseGamma(a + n/2, scale=b + sum((x - m)**2)/2)", VARIANCE.density),
    (VARIANCE, "E[theta | x] =", "(2*b + sum((x - m)**2))/(2*a + n - 2)", VARIANCE.mean(lambda t: t)),
    (
        VARIANCE,
        "p(x) =",
        "(2*pi)**(-n/2)*b**a*Gamma(a + n/2)/(Gamma(a)*(b + sum((x - m)**2)/2)**(a + n/2))",
        VARIANCE.evidence,
    ),
]


def mutants(formula, names, is_law):
    tokens = TOKEN.findall(formula)
    for position, token in enumerate(tokens):
        others = {other for group in CONFUSED if token in group for other in group}
        if token in names or token.isdigit():
            others = {*names, "1", "2", "3", f"({token} + 1)", f"({token} - 1)", f"(-{token})"}
        if position or not is_law:
            for other in sorted(others - {token}):
                yield " ".join([*tokens[:position], other, *tokens[position + 1 :]]).replace(" (", "(")


def value_of(formula, point, is_law):
    """NaN where it has none."""
    values = {name: np.float64(value) if np.isscalar(value) else value for name, value in point.items()}
    try:
        with np.errstate(all="ignore"):
            if is_law:
                family, _, arguments = formula.partition("(")
                return float(
                    eval(f"law({arguments}", {**FUNCTIONS, "law": FAMILIES[family]}, values).pdf(point["theta"])
                )
            return float(eval(formula, dict(FUNCTIONS), values))
    except (TypeError, ZeroDivisionError, OverflowError, SyntaxError):
        return np.nan


def independent_verdict(left, formula, points, truths):
    """`false`, `true`, or None where the mutant lacks a value at some point."""
    values = np.array([value_of(formula, point, left.endswith("~")) for point in points])
    if not (np.isfinite(values).all() and values.all()):
        return None
    ratios = values / truths
    errors = abs((ratios[::2] / ratios[1::2] if left.endswith("∝") else ratios) - 1)
    return "false" if errors.max() > 1e-5 else "true" if errors.max() < 1e-7 else None


def verdict_of(workspace, text):
    try:
        return judge(workspace.parse(f"check {text}"), workspace).verdict
    except SymbayesError:
        return "error"


@pytest.fixture(scope="module")
def verdicts():
    """For each mutant and each original: its text, what SciPy says, and the verdict."""
    found, random = [], Random(5)
    for setting, left, formula, truth in CLAIMS:
        workspace = Workspace()
        for line in setting.lines.split("; "):
            workspace.add(workspace.parse(line))
        points = setting.points
        names = [name for name, value in points[0].items() if np.isscalar(value)]
        if truth == setting.density:
            points = [{**point, "theta": theta} for point in points for theta in (0.37, 0.71)]
            names += ["theta"] * (not left.endswith("~"))
        truths = np.array([truth(point) for point in points])
        assert independent_verdict(left, formula, points, truths) == "true", formula
        pool = list(dict.fromkeys(mutants(formula, names, left.endswith("~"))))
        for text in [formula, *random.sample(pool, min(len(pool), 130))]:
            if expected := independent_verdict(left, text, points, truths):
                found.append((f"{left} {text}", expected, verdict_of(workspace, f"{left} {text}")))
    return found


def test_no_false_mutant_passes_and_nearly_all_are_refuted(verdicts):
    counts = Counter(verdict for _, expected, verdict in verdicts if expected == "false")
    print(counts)
    assert counts.total() >= 2000
    assert not [row for row in verdicts if row[1] == "false" and row[2] in ("proved", "confirmed")]
    assert counts["refuted"] >= 0.99 * counts.total()


def test_every_true_claim_passes(verdicts):
    true = [row for row in verdicts if row[1] == "true"]
    assert len(true) >= len(CLAIMS)
    assert not [row for row in true if row[2] not in ("proved", "confirmed")]
