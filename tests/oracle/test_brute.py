"""The checker's own numbers, against SciPy and closed forms."""

import math

import pytest
from scipy import integrate, optimize, special, stats
from sympy import Abs, Lambda, Rational, S, oo

from symbayes.algebra.calculus import DerivativeOf, IntegralOf, LimitOf, SumOf
from symbayes.algebra.conditions import Greater
from symbayes.algebra.lowering import formula
from symbayes.algebra.nodes import Label, element, item, symbol
from symbayes.algebra.queries import (
    NO_CONDITIONS,
    Conditions,
    CovarianceOf,
    Event,
    MeanOf,
    ProbabilityOf,
    VarianceOf,
    density_of,
    observed,
    subject,
    summary,
)
from symbayes.algebra.samples import Mean, SampleMax, SampleVariance, Total
from symbayes.errors import Undefined
from symbayes.model.model import Model
from symbayes.oracle.integrate.stand_ins import stand_in_laws
from tests.oracle.brute import brute_value

theta, phi, y, z, t, v, n = map(symbol, ["theta", "phi", "y", "z", "t", "v", "n"])
x = element("x")
Y, X = Conditions(observed(y)), Conditions(observed(x))
SENSORS = "theta ~ Beta(1, 1); y ~ Binomial(100, theta); z ~ Binomial(10, theta); given y = 2"
POSTERIOR = stats.beta(3, 99)
NORMAL = "theta ~ Normal(0, var=4); x[i] ~ Normal(theta, var=9) for i in 1..n; given n = 10"
COUNTS = "theta ~ Gamma(shape=3, rate=2); x[i] ~ Poisson(theta) for i in 1..n"
UNKNOWN_VARIANCE = "p(theta, v) ∝ 1/v for v > 0; x[i] ~ Normal(theta, var=v) for i in 1..n"


def chance(event, conditions, *variables):
    return ProbabilityOf(formula(event), conditions, *variables)


def named(name, quantity, conditions, **options):
    return summary(name, subject(quantity, conditions), **options)


@pytest.mark.parametrize(
    ("script", "query", "expected"),
    [
        (SENSORS, MeanOf(theta, Y, theta), POSTERIOR.mean()),
        (SENSORS, VarianceOf(z, Y, z), stats.betabinom(10, 3, 99).var()),
        (SENSORS, density_of(y, NO_CONDITIONS), 1 / 101),
        (SENSORS, chance("theta > 0.9", Y, theta), POSTERIOR.sf(0.9)),
        (SENSORS, named("median", theta, Y), POSTERIOR.median()),
        (SENSORS, named("mode", theta, Y), 0.02),
        (SENSORS, named("mle", theta, Y), 0.02),
        (SENSORS, named("entropy", theta, Y), POSTERIOR.entropy()),
        (SENSORS, named("observed_information", theta, Y), 100 / (0.02 * 0.98)),
        (SENSORS, named("estimate", theta, Y, loss=Lambda((t, theta), (t - theta) ** 2 / theta)), 2 / 101),
        (SENSORS, density_of(theta / (1 - theta), Y, Rational(1, 20)), stats.betaprime(3, 99).pdf(0.05)),
        (SENSORS, MeanOf(theta, Conditions(Event(formula("y < 3"), y)), theta), 2 / 102),
        ("theta ~ Beta(0.001, 0.001)", chance("theta < 0.05", NO_CONDITIONS, theta), special.betainc(1e-3, 1e-3, 0.05)),
        ("theta ~ Cauchy(0, 1)", named("quantile", theta, NO_CONDITIONS, p=Rational(1, 10**6)), stats.cauchy.ppf(1e-6)),
        ("theta ~ flat; y ~ Normal(theta, sd=0.001); given y = 1000000", VarianceOf(theta, Y, theta), 1e-6),
        ("y ~ Poisson(100000)", chance("y <= 99900", NO_CONDITIONS, y), stats.poisson(1e5).cdf(99900)),
        ("y ~ BetaNegativeBinomial(2, 1.5, 3)", MeanOf(y, NO_CONDITIONS, y), 12),
        (
            "theta ~ 0.8 Point(0) + 0.2 Normal(0, var=9); y ~ Normal(theta, var=1); given y = 2",
            chance("theta = 0", Y, theta),
            1 / (1 + stats.norm(0, 10**0.5).pdf(2) / stats.norm.pdf(2) / 4),
        ),
        (
            "theta ~ Pareto(shape=2, minimum=1); x[i] ~ Uniform(0, theta) for i in 1..n; given x = [2, 5, 3]",
            MeanOf(theta, X, theta),
            stats.pareto(5, scale=5).mean(),
        ),
        (
            "theta ~ Gamma(shape=3, rate=1); phi ~ Gamma(shape=5, rate=1)",
            chance("theta > phi", NO_CONDITIONS, theta, phi),
            stats.beta(3, 5).sf(0.5),
        ),
        (
            "theta ~ Gamma(shape=3, rate=1); phi ~ Gamma(shape=5, rate=1)",
            density_of(theta + phi, NO_CONDITIONS, S(6)),
            stats.gamma(8).pdf(6),
        ),
        ("theta ~ Normal(1, var=2); y ~ Normal(theta, var=5)", CovarianceOf(S((theta, y)), NO_CONDITIONS, theta, y), 2),
        (
            f"{UNKNOWN_VARIANCE}; given n = 9, mean(x) = 3, sd(x) = 2",
            chance("theta < 4", X, theta),
            stats.t(8).cdf(1.5),
        ),
        (f"{UNKNOWN_VARIANCE}; given x = [1, 2, 4, 5, 8]", MeanOf(v, X, v), 30 / 2),
        (
            f"{COUNTS}; given n = 10",
            ProbabilityOf(Greater(Total(x, n), S(12)), NO_CONDITIONS, x),
            stats.nbinom(3, 1 / 6).sf(12),
        ),
        (NORMAL, ProbabilityOf(Greater(Mean(x, n), S(2)), NO_CONDITIONS, x), stats.norm(0, 4.9**0.5).sf(2)),
        (NORMAL, MeanOf(SampleVariance(x, n), NO_CONDITIONS, x), 9),
        ("x[i] ~ Uniform(0, 1) for i in 1..n; given n = 10", MeanOf(SampleMax(x, n), NO_CONDITIONS, x), 10 / 11),
        ("y ~ 0.3 Point(0) + 0.7 Poisson(2)", density_of(y, NO_CONDITIONS, S(0)), 0.3 + 0.7 * math.exp(-2)),
        ("theta ~ Uniform(0, 1); phi ~ Uniform(0, theta)", density_of(phi, NO_CONDITIONS, S.Half), math.log(2)),
        (NORMAL, named("quadratic_information", theta, X), 4 - 1 / (1 / 4 + 10 / 9)),
        (NORMAL, named("mutual_information", theta, X), math.log(1 + 40 / 9) / 2),
        (f"{NORMAL}; given theta = 1", named("fisher", theta, X), 10 / 9),
        (
            "theta ~ Beta(2, 3); y ~ Binomial(10, theta)",
            named("bayes_risk", theta, Y, loss=Lambda((t, theta), (t - theta) ** 2)),
            stats.beta(2, 3).var() * 5 / 15,
        ),
    ],
)
def test_queries(declared, script, query, expected):
    model, data = declared(script)
    assert float(brute_value(query, model, data.values)) == pytest.approx(expected, rel=5e-6)


def test_members_of_a_plate_are_integrated_one_by_one(declared):
    script = "theta ~ Exponential(rate=1); r[i] ~ Exponential(rate=theta) for i in 1..n"
    model, data = declared(f"{script}; x[i] ~ Poisson(r[i]) for i in 1..n; given x = [5, 1, 8]")

    def weight(rate):
        return math.exp(-rate) * rate**3 / (1 + rate) ** 17

    expected = integrate.quad(lambda b: weight(b) * 9 / (1 + b), 0, 20)[0] / integrate.quad(weight, 0, 20)[0]
    member = item("r", 3)
    assert float(brute_value(MeanOf(member, X, member), model, data.values)) == pytest.approx(expected, rel=1e-5)


def test_hpd_is_found_by_search(declared):
    model, data = declared(SENSORS)
    below = optimize.brentq(
        lambda p: POSTERIOR.pdf(POSTERIOR.ppf(p)) - POSTERIOR.pdf(POSTERIOR.ppf(p + 0.9)), 1e-9, 0.09
    )
    ends = brute_value(named("hpd", theta, Y, level=Rational(9, 10)), model, data.values)
    assert list(map(float, ends)) == pytest.approx(POSTERIOR.ppf([below, below + 0.9]), rel=1e-5)


def test_many_digits(declared):
    model, data = declared(SENSORS)
    assert abs(brute_value(MeanOf(theta, Y, theta), model, data.values, 30) * 34 - 1) < 1e-28


@pytest.mark.parametrize(
    ("expr", "expected"),
    [
        (IntegralOf(Abs(t - 1) * formula("exp(-t)"), t, S(0), oo), 2 / math.e),
        (IntegralOf(t, t, S(2), S(0)), -2),
        (SumOf(1 / t**2, t, S(1), oo), math.pi**2 / 6),
        (LimitOf(formula("(1 + 2/t)^t"), t, oo), math.e**2),
        (DerivativeOf(formula("log(Gamma(t))"), t, S(2)), special.polygamma(1, 3)),
        (formula("binomial(2000, 1000)/2^2000"), stats.binom(2000, 0.5).pmf(1000)),
    ],
)
def test_calculus(expr, expected):
    assert float(brute_value(expr, Model(), {t: S(3)})) == pytest.approx(expected, rel=1e-6)


def test_an_infinite_mean_is_not_a_number(declared):
    model, data = declared("theta ~ Pareto(shape=1, minimum=1)")
    with pytest.raises(Undefined):
        brute_value(MeanOf(theta, NO_CONDITIONS, theta), model, data.values)


@pytest.mark.parametrize("declaration", ["any", "any for theta > 0", "any for 2 < theta < 5", "any for theta < 1"])
def test_stand_ins_are_proper_and_not_symmetric(declared, declaration):
    model, _ = declared(f"theta | y ~ {declaration}")
    for law in stand_in_laws(model.variables[theta].law):
        values = {Label("any"): law, y: S.One}
        assert float(brute_value(IntegralOf(law.density, theta, *law.support[:2]), model, values)) == pytest.approx(1)
        assert abs(brute_value(MeanOf(theta, Y, theta) - named("median", theta, Y), model, values)) > 0.01
