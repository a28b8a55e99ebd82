import math
from itertools import islice

import pytest
from sympy import Rational

from symbayes.algebra.lowering import formula
from symbayes.algebra.nodes import Label, element, item, symbol
from symbayes.oracle.points import sample_points


@pytest.fixture
def points(declared):
    def draw(script, names, count=25, **options):
        wanted = [element(name[:-2]) if name.endswith("[]") else symbol(name) for name in names.split()]
        found = list(islice(sample_points(wanted, *declared(script), **options), count))
        assert len(found) == count
        return [{str(name): value for name, value in point.items()} for point in found]

    return draw


BINOMIAL = "theta ~ Beta(a, b); y ~ Binomial(n, theta)"


def test_usual_points_are_exact_and_avoid_0_and_1(points):
    for p in (point for seed in range(10) for point in points(BINOMIAL, "y", count=2, seed=seed)):
        assert all(isinstance(value, Rational) for value in p.values())
        assert p["a"] > 0 and p["b"] > 0 and 0 < p["theta"] < 1 and 1 not in (p["a"], p["b"])
        assert p["n"].is_Integer and p["y"].is_Integer and 0 < p["y"] < p["n"]


def test_points_follow_from_the_seed(points):
    assert points(BINOMIAL, "y", seed=3) == points(BINOMIAL, "y", seed=3) != points(BINOMIAL, "y", seed=4)


def test_extreme_points_reach_the_boundaries_and_stay_inside(points):
    found = points(f"{BINOMIAL}; mu ~ Normal(m, var=1)", "y m", count=80, extreme=True)
    assert all(0 <= p["y"] <= p["n"] and 0 < p["theta"] < 1 and p["a"] > 0 for p in found)
    assert any(p["y"] == 0 for p in found) and any(p["y"] == p["n"] > 1 for p in found)
    assert min(p["n"] for p in found) == 1 and max(p["n"] for p in found) == 5000
    assert min(p["a"] for p in found) < 1e-3 and max(p["a"] for p in found) > 1e3
    assert min(p["m"] for p in found) < 0 < max(p["m"] for p in found)


@pytest.mark.parametrize("extreme", [False, True])
@pytest.mark.parametrize(
    ("script", "names", "holds"),
    [
        ("assume 0 < m < 1, 0 < v < m (1 - m)", "v", lambda p: 0 < p["v"] < p["m"] * (1 - p["m"])),
        ("assume s > 0, k > 0, k s sqrt(2 pi) < 1", "k", lambda p: 0 < p["k"] * p["s"] < 1 / math.sqrt(2 * math.pi)),
        ("assume q > 50, a > q", "a", lambda p: p["a"] > p["q"] > 50),
        ("assume b = 2 a + 1, a > 0", "a", lambda p: abs(p["b"] / (2 * p["a"] + 1) - 1) < 1e-9),
        ("x[i] ~ Poisson(2) for i in 1..n; assume n > 7", "x[]", lambda p: len(p["x"]) == p["n"] > 7),
        (f"{BINOMIAL}; given y = 400", "n", lambda p: p["n"] >= p["y"] == 400),
        ("theta ~ Uniform(0, c); x ~ Uniform(0, theta); given x = 70", "c", lambda p: p["c"] > 70),
        ("p(v) ∝ 1/v for v > 0; x[i] ~ Uniform(0, v) for i in 1..n", "x[]", lambda p: max(p["x"]) < p["v"]),
    ],
)
def test_tight_conditions_are_met(points, script, names, holds, extreme):
    assert all(map(holds, points(script, names, count=10, extreme=extreme)))


def test_impossible_conditions_give_no_point(declared):
    model, data = declared(f"{BINOMIAL}; given n = 5")
    assert not list(sample_points([symbol("a")], model, data, [formula("a < 0")]))
    assert not list(sample_points([symbol("a")], model, data, [formula("n > 6")]))


def test_an_unknown_is_drawn_where_its_posterior_lies(points):
    found = points(f"{BINOMIAL}; given n = 10^9, y = 300000000", "theta", count=5)
    assert all(abs(p["theta"] - 0.3) < 5 * math.sqrt(0.21 / 1e9) for p in found)


def test_exposures_are_as_long_as_the_sample(points):
    for p in points("r ~ Exponential(rate=1); y[i] ~ Poisson(t[i] r) for i in 1..n; assume t > 0", "y[]", count=5):
        assert len(p["t"]) == len(p["y"]) == p["n"] and min(p["t"]) > 0


def test_a_member_belongs_to_a_sample_that_is_long_enough(declared):
    point = next(sample_points([item("x", 4)], *declared("x[i] ~ Poisson(2) for i in 1..n")))
    assert len(point[element("x")]) >= 4 and item("x", 4) not in point


def test_a_labelled_table_gives_labels(points):
    assert {p["kind"] for p in points('kind ~ table("A": 1, "B": 1)', "kind")} == {Label("A"), Label("B")}


def test_a_member_of_a_fixed_sample_is_not_drawn_apart_from_it(declared):
    model, data = declared("r ~ Exponential(rate=1); y[i] ~ Poisson(t[i] r) for i in 1..n; assume t > 0")
    point = next(sample_points([element("y"), item("t", 1)], model, data))
    assert element("t") in point and item("t", 1) not in point
