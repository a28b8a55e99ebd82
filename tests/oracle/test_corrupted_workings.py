"""Every step of real workings, each spoilt in turn: the checker must pass the working and catch every slip."""

import pytest
from sympy import Rational, S

from symbayes.algebra.nodes import Label
from symbayes.algebra.queries import Distribution, Ends
from symbayes.algebra.written import Factors, Negated, Raised, Terms, plain
from symbayes.errors import CheckFailed
from symbayes.oracle.check import check_steps

pytestmark = pytest.mark.long

POISSON = "theta ~ Gamma(shape=a, rate=b); x[i] ~ Poisson(theta) for i in 1..n; z ~ Poisson(theta)"
SCRIPTS = [
    "theta ~ Beta(a, b); y ~ Binomial(n, theta); derive Var[theta | y]",
    "theta ~ Beta(2, 3); y ~ Binomial(n, theta); given n = 100, y = 7; derive mode(theta | y)",
    f"{POISSON}; derive z | x",
    f"{POISSON}; given a = 2, b = 3, n = 20, mean(x) = 2.35; derive P(theta > 2 | x)",
    "mu ~ Normal(m, var=v); x[i] ~ Normal(mu, var=s2) for i in 1..n; derive E[mu | x]",
    "theta ~ Pareto(shape=a, minimum=m); x[i] ~ Uniform(0, theta) for i in 1..n; derive theta | x",
    "theta ~ 0.3 Beta(2, 8) + 0.7 Beta(8, 2); y ~ Binomial(10, theta); given y = 4; derive theta | y",
    "theta ~ Gamma(shape=a, rate=b); derive 1/theta",
    "theta ~ Beta(2, 3); y ~ Binomial(20, theta); given y = 7; derive hpd(theta | y, level=0.9)",
    "theta | x ~ any; let K(t, theta) = (t - theta)^2; derive estimate(theta | x, loss=K)",
    "theta ~ Gamma(shape=3, rate=2); let K(t, theta) = t - theta if t > theta else 3 (theta - t);"
    "derive estimate(theta, loss=K)",
    "theta ~ Gamma(shape=a, rate=b); x ~ Poisson(theta); derive quadratic_information(theta | x)",
]


def slips(step):
    """The right side with a wrong sign, factor or exponent."""
    right = step.right
    if isinstance(right, Distribution):
        return [right.func(wrong, *right.args[1:]) for wrong in (Factors(S(2), right.args[0]), right.args[0] ** 2)]
    if isinstance(right, Ends):
        return [Ends(right.args[0], Factors(Rational(101, 100), right.args[1]))]
    if step.relation == "∝":
        return [Raised(right, S.NegativeOne), Factors(step.varying[0], right), Raised(right, S(2))]
    if step.relation not in "=≈" or isinstance(right, Label):
        return []
    if plain(right) in (0, 1):
        return [Terms(right, S.Half)]
    return [Negated(right), Factors(Rational(101, 100), right), Raised(right, S(2))]


def is_caught(step, setting):
    try:
        check_steps([step], *setting)
    except CheckFailed:
        return True
    return False


@pytest.mark.parametrize("script", SCRIPTS)
def test_every_slip_is_caught(last_working, script):
    steps, *setting = last_working(script)
    assert len(steps) > 2 and check_steps(steps, *setting) == 0
    for step in steps:
        for wrong in slips(step):
            assert is_caught(step._replace(right=wrong), setting)
