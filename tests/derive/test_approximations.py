"""The normal approximation, quadrature and simulation, against SciPy."""

import math
import re

import numpy as np
import pytest
import sympy
from scipy import integrate, optimize, special, stats

from symbayes import Problem, SymbayesError

SENSORS = Problem("theta ~ Beta(2, 2)\ny ~ Binomial(n, theta)")
POSTERIOR, GIVEN = stats.beta(13, 31), SENSORS.given(n=40, y=11)


def checked(problem, query):
    result = problem.derive(query)
    assert result.steps
    return result


def test_laplace_is_symbolic_where_the_mode_is():
    a, b, x = sympy.symbols("a b x")
    found = checked(Problem("theta ~ Gamma(shape=a, rate=b)\nx ~ Poisson(theta)"), "laplace(theta | x)")
    assert found.family == "Normal"
    assert sympy.simplify(found.parameters["mean"] - (a + x - 1) / (b + 1)) == 0
    assert sympy.simplify(found.parameters["var"] - (a + x - 1) / (b + 1) ** 2) == 0


def test_laplace_at_a_numeric_mode():
    def slope(t):
        return 3 - t - 2 * t / (1 + t * t)

    top = optimize.brentq(slope, 0, 3, xtol=1e-14)
    deviation = (2e-5 / (slope(top - 1e-5) - slope(top + 1e-5))) ** 0.5
    problem = Problem("theta ~ Cauchy(0, 1)\nx ~ Normal(theta, var=1)\ngiven x = 3")
    normal = stats.norm(top, deviation)
    assert checked(problem, "equal_tail(laplace(theta | x))").value == pytest.approx(normal.interval(0.95))
    assert checked(problem, "P(laplace(theta | x) > 1)").value == pytest.approx(normal.sf(1))


def test_laplace_on_another_scale():
    assert checked(GIVEN, "Var[laplace(logit(theta) | y)]").value == pytest.approx(1 / 13 + 1 / 31)


@pytest.mark.parametrize(
    ("law", "message"),
    [
        ("Exponential(rate=2)", "on the boundary"),
        ("Beta(0.5, 0.5)", "on the boundary"),
        ("Normal(-1, sd=1) for theta > 0", "on the boundary"),
        ("Laplace(0, 1)", "corner"),
        ("Poisson(3)", "no density"),
    ],
)
def test_laplace_needs_a_smooth_interior_peak(law, message):
    with pytest.raises(SymbayesError, match=message):
        Problem(f"theta ~ {law}").derive("laplace(theta)")


@pytest.mark.parametrize("nodes", [3, 10, 22])
def test_gauss_is_the_legendre_sum(nodes):
    points, weights = special.roots_sh_legendre(nodes)
    heights = weights * POSTERIOR.pdf(points)
    found = checked(GIVEN, f"gauss(E[theta | y], nodes={nodes})").value
    assert found == pytest.approx(heights @ points / heights.sum(), rel=1e-12)


def test_the_hermite_rule_can_be_repeated_from_the_working():
    found = checked(Problem("theta ~ Gamma(shape=9, rate=2)"), "gauss(E[theta], nodes=4)")
    centre, scale = map(float, re.search(r"= (\d\.\d+) \+ (\d\.\d+)\D{0,3}u", found._repr_latex_()).groups())
    points, weights = special.roots_hermite(4)
    thetas = np.exp(centre + scale * points)
    heights = weights * np.exp(points**2) * thetas * stats.gamma(9, scale=0.5).pdf(thetas)
    assert found.value == pytest.approx(heights @ thetas / heights.sum(), rel=1e-12)


@pytest.mark.parametrize(
    ("law", "query", "value"),
    [
        ("Exponential(rate=2)", "Var[theta]", 0.25),
        ("Normal(1000, sd=0.01)", "SD[theta]", 0.01),
        ("Normal(0, sd=1)", "P(theta < -1)", stats.norm.cdf(-1)),
        ("Beta(3, 99)", "P(theta > 0.05)", stats.beta(3, 99).sf(0.05)),
        ("Beta(0.5, 0.5)", "E[theta^2]", 0.375),
        ("Beta(300000001, 700000001)", "SD[theta]", stats.beta(3e8 + 1, 7e8 + 1).std()),
        ("curve(0: 0, 1: 1, 3: 0)", "E[theta]", 4 / 3),
    ],
)
def test_gauss_converges_on_every_kind_of_support(law, query, value):
    assert Problem(f"theta ~ {law}").derive(f"gauss({query}, nodes=80)").value == pytest.approx(value, rel=1e-5)


@pytest.mark.parametrize(
    ("law", "reference"),
    [
        ("Gamma(shape=0.4, rate=2)", stats.gamma(0.4, scale=0.5)),
        ("StudentT(5, location=1, scale=2)", stats.t(5, 1, 2)),
        ("Poisson(4)", stats.poisson(4)),
        ("table(0: 0.2, 1: 0.5, 4: 0.3)", stats.rv_discrete(values=([0, 1, 4], [0.2, 0.5, 0.3]))),
    ],
)
def test_monte_carlo_errors_are_those_of_independent_draws(law, reference):
    problem = Problem(f"theta ~ {law}")
    means = [problem.derive(f"monte_carlo(E[theta], draws=1000, seed={seed})").value for seed in range(25)]
    scores = (np.array(means) - reference.mean()) / (reference.std() / math.sqrt(1000))
    assert stats.kstest(scores, "norm").pvalue > 0.001


def test_monte_carlo_is_reproducible_and_shows_its_error():
    first, again, other = (checked(GIVEN, f"monte_carlo(E[theta | y], seed={seed})") for seed in (7, 7, 8))
    assert first.value == again.value != other.value
    shown = [float(number) for number in re.findall(r"0\.\d+", first._repr_latex_().rpartition("standard error")[2])]
    assert shown[1] == pytest.approx(POSTERIOR.std() / 100, rel=0.05)
    assert shown[2] == pytest.approx(POSTERIOR.mean(), rel=1e-3)


@pytest.mark.parametrize(
    ("query", "value", "tolerance"),
    [
        ("SD[theta | y]", POSTERIOR.std(), 0.002),
        ("P(theta < 0.2 | y)", POSTERIOR.cdf(0.2), 0.011),
        ("median(theta | y)", POSTERIOR.median(), 0.004),
        ("equal_tail(theta | y, level=0.9)", POSTERIOR.interval(0.9), 0.007),
        ("lower_bound(theta | y)", POSTERIOR.ppf(0.05), 0.005),
    ],
)
def test_monte_carlo_of_other_queries(query, value, tolerance):
    assert checked(GIVEN, f"monte_carlo({query})").value == pytest.approx(value, abs=tolerance)


def test_monte_carlo_in_several_variables():
    truth = integrate.quad(lambda b: stats.beta(3, 4).sf(b) * stats.beta(2, 5).pdf(b), 0, 1)[0]
    found = Problem("a ~ Beta(3, 4)\nb ~ Beta(2, 5)").derive("monte_carlo(P(a > b))").value
    assert found == pytest.approx(truth, abs=0.02)
    found = Problem("m ~ Exponential(rate=1)\nx ~ Normal(m, sd=1)").derive("monte_carlo(E[m x])").value
    assert found == pytest.approx(stats.expon.moment(2), abs=0.2)


def test_an_infinite_variance_is_pointed_out():
    found = checked(Problem("theta ~ Pareto(shape=1.5, minimum=1)"), "monte_carlo(E[theta], draws=100)")
    assert "infinite variance" in found._repr_latex_()


@pytest.mark.parametrize(
    ("problem", "query", "message"),
    [
        (SENSORS, "gauss(E[theta | y])", "give a value to n"),
        (GIVEN, "gauss(E[theta | y], nodes=1000)", "limit of 200"),
        (GIVEN, "gauss(E[theta | y], nodes=0)", "whole number"),
        (GIVEN, "gauss(mode(theta | y))", "takes one query"),
        (GIVEN, "gauss(E[y])", "needs a density"),
        (GIVEN, "monte_carlo(E[theta | y], draws=10^9)", "limit of 1000000"),
        (GIVEN, "monte_carlo(E[theta] | y)", "conditions go inside"),
        (Problem("theta ~ Cauchy(0, 1)"), "monte_carlo(E[theta])", "does not exist"),
    ],
)
def test_refusals(problem, query, message):
    with pytest.raises(SymbayesError, match=message):
        problem.derive(query)
