"""Statistics of a long sample, against exact arithmetic on its values."""

import math
import statistics
from random import Random

import pytest

from symbayes import Problem, SymbayesError

MODEL = Problem("x[i] ~ Normal(0, var=1) for i in 1..n\nt[i] ~ Normal(0, var=1) for i in 1..n")
SIZE = 4000


def normals(mean, seed=1):
    random = Random(seed)
    return [random.gauss(mean, 1) for _ in range(SIZE)]


@pytest.mark.parametrize("mean", [0, 1e9])
def test_spread_keeps_its_digits_far_from_zero(mean):
    x, t = normals(mean), normals(-mean, 2)
    given = MODEL.given(x=x, t=t)
    assert given.derive("(sum(x^2) - sum(x)^2/n)/(n - 1)").value == pytest.approx(statistics.variance(x), rel=1e-12)
    covariance = given.derive("(sum(x t) - n mean(x) mean(t))/(n - 1)").value
    assert covariance == pytest.approx(statistics.covariance(x, t), rel=1e-9)


@pytest.mark.parametrize("kind", [int, float])
def test_whole_numbers_add_up_exactly(kind):
    x = [k * k % 101 for k in range(SIZE)]
    assert MODEL.given(x=list(map(kind, x))).derive("sum(x^3)").expr == sum(value**3 for value in x)


@pytest.mark.parametrize(
    ("text", "function"),
    [
        ("log(x)^2/x", lambda x: math.log(x) ** 2 / x),
        ("abs(x - 9) sqrt(x)", lambda x: abs(x - 9) * math.sqrt(x)),
        ("log(Gamma(x))", math.lgamma),
    ],
)
def test_functions(text, function):
    x = normals(9)
    assert MODEL.given(x=x).derive(f"sum({text})").value == pytest.approx(math.fsum(map(function, x)), rel=1e-13)


def test_an_undefined_term_is_an_error():
    with pytest.raises(SymbayesError):
        MODEL.given(x=normals(0)).derive("sum(log(x))")
