import math

import numpy as np
import pytest
from scipy import optimize, stats
from sympy import Rational, oo

from symbayes.algebra.calculus import IntegralOf
from symbayes.algebra.nodes import symbol
from symbayes.numeric.balls import MP
from symbayes.numeric.laws.law import NumericLaw

x, a, b = map(symbol, "xab")


def assert_close(found, wanted, relative=1e-10):
    np.testing.assert_allclose(np.array(found, dtype=float), wanted, rtol=relative)


@pytest.fixture
def law(read):
    def build(text, lower, upper, values=None, normalise=False, **options):
        density, lower, upper = read(text), read(lower), read(upper)
        if normalise:
            density /= IntegralOf(density, x, lower, upper)
        options = {name: read(value) if isinstance(value, str) else value for name, value in options.items()}
        return NumericLaw(density, x, lower, upper, values or {}, **options)

    return build


@pytest.fixture(params=["closed", "integrated"])
def beta(law, request):
    closed = {"cdf": "incomplete_beta(x, a, b)", "survival": "incomplete_beta(1 - x, b, a)", "centre": "a/(a + b)"}
    options = closed if request.param == "closed" else {}
    return lambda *shapes: law("x^(a - 1) (1 - x)^(b - 1)/B(a, b)", 0, 1, {a: shapes[0], b: shapes[1]}, **options)


@pytest.mark.parametrize("shapes", [(3, 99), (0.5, 0.7), (0.01, 5), (3, 10**9), (3 * 10**8, 7 * 10**8)])
def test_quantiles_and_tails(beta, shapes):
    found, reference = beta(*shapes), stats.beta(*shapes)
    for p in (0.025, 0.5, 0.975):
        point = found.quantile(p)
        assert_close([reference.cdf(float(point)), found.cdf(point), 1 - found.sf(point)], [p] * 3, 1e-7)


def test_far_tails(beta, law):
    assert_close(beta(11, 1061).sf(0.5), stats.beta.sf(0.5, 11, 1061))
    normal = law("exp(-x^2/2)", -oo, oo, normalise=True)
    assert_close(normal.quantile(1e-300), stats.norm.ppf(1e-300))
    assert_close(normal.quantile(1 - Rational(1, 10**100)), stats.norm.isf(1e-100))
    assert normal.quantile(0.5) == 0 and normal.modes() == [0]


def test_an_interior_hpd_is_the_shortest_interval(beta):
    reference = stats.beta(3, 99)
    tail = optimize.brentq(lambda p: np.diff(reference.pdf(reference.ppf([p, p + 0.95])))[0], 1e-9, 0.049, xtol=1e-17)
    assert_close(beta(3, 99).hpd(0.95), [reference.ppf([tail, tail + 0.95])])


def test_hpd_at_the_boundary(beta):
    assert_close(beta(0.5, 1e6).hpd(0.95), [(0, stats.beta.ppf(0.95, 0.5, 1e6))])
    end = math.sin(math.pi / 8) ** 2
    assert_close(beta(0.5, 0.5).hpd(0.5), [(0, end), (1 - end, 1)])
    assert_close(beta(1, 1).hpd(0.9), [(0.05, 0.95)])


@pytest.mark.parametrize(
    ("shapes", "shape", "modes"),
    [
        ((1, 1), "flat", [0, 1]),
        ((3, 99), "unimodal", [0.02]),
        ((1, 2), "decreasing", [0]),
        ((10**9, 1), "increasing", [1]),
        ((0.5, 0.7), "u-shaped", [0, 1]),
        ((1.001, 2), "unimodal", [0.001 / 1.001]),
    ],
)
def test_shapes_and_modes(beta, shapes, shape, modes):
    assert beta(*shapes).shape() == shape
    assert_close(beta(*shapes).modes(), modes, 1e-14)


def test_kinks_jumps_and_gaps(law):
    triangle = law("x/0.15 if x < 0.3 else (1 - x)/0.35", 0, 1)
    assert_close(triangle.hpd(0.91), [(0.09, 0.79)])
    assert_close(triangle.modes(), [0.3])
    pareto = law("I(x > 7.4)/x^6", 0, oo, normalise=True)
    assert_close(pareto.hpd(0.95), [(7.4, 7.4 * 20**0.2)])
    assert pareto.shape() == "decreasing"
    assert law("I(x < 1 or x > 2)/2", 0, 3).quantile(0.5) == 1


def test_two_modes(law):
    twin = law("1/((1 + (x + 3)^2) (1 + (x - 5)^2))", -oo, oo, normalise=True)
    assert twin.shape() == "multimodal"
    assert_close([float(x) for x, _ in twin.profile.moves()[1:]], [1 - math.sqrt(15), 1, 1 + math.sqrt(15)], 1e-14)
    assert len(twin.modes()) == 2
    pieces = twin.hpd(0.7)
    assert_close(sum(twin.cdf(hi) - twin.cdf(lo) for lo, hi in pieces), 0.7)
    heights = [1 / ((1 + (end + 3) ** 2) * (1 + (end - 5) ** 2)) for piece in pieces for end in piece]
    assert_close(heights, [float(heights[0])] * 4)


def test_a_median_in_a_deep_valley(law):
    density = "(exp(-(x + 10)^2/2) + exp(-(x - 30)^2/2))/sqrt(8 pi)"
    assert_close(law(density, -oo, oo, cdf="(Phi(x + 10) + Phi(x - 30))/2").quantile(0.5), 10)


def test_discrete(law):
    poisson, reference = law("exp(-3) 3^x/x!", 0, oo, discrete=True), stats.poisson(3)
    assert [poisson.quantile(p) for p in (0.01, 0.5, 0.999)] == list(reference.ppf([0.01, 0.5, 0.999]))
    assert_close(
        [poisson.cdf(2.5), poisson.sf(100), poisson.pdf(4)], [reference.cdf(2), reference.sf(100), reference.pmf(4)]
    )
    assert poisson.modes() == [2, 3]
    assert poisson.hpd(0.9) == [(1, 6)]
    large = law("exp(-a) a^x/x!", 0, oo, {a: 10**6}, discrete=True, cdf="upper_gamma(x + 1, a)")
    assert large.quantile(0.025) == stats.poisson.ppf(0.025, 10**6)


def test_exact_ties_go_to_the_least_value(law):
    die = law("1/10", 1, 10, discrete=True)
    assert [die.quantile(p) for p in (0.3, Rational(7, 10), MP.mpf(9) / 10, 0.3000001)] == [3, 7, 9, 4]


def test_a_table(law):
    table = law("0", -oo, oo, atoms=[(Rational(k, 4), Rational(w, 10)) for k, w in enumerate((1, 4, 4, 1))])
    assert [table.quantile(p) for p in (0.5, 0.9, 0.91)] == [0.25, 0.5, 0.75]
    assert table.modes() == [0.25, 0.5]
    assert table.hpd(0.8) == [(0.25, 0.5)]
    assert table.cdf(0.25) == 0.5


def test_spike_and_slab(law):
    mixture = law("0.4 exp(-x^2/2)/sqrt(2 pi)", -oo, oo, atoms=[(Rational(0), Rational(3, 5))])
    assert mixture.quantile(0.5) == 0
    assert_close([mixture.quantile(0.9), mixture.cdf(0), mixture.sf(0)], [stats.norm.ppf(0.75), 0.8, 0.2])
    assert_close(mixture.hpd(0.95), [stats.norm.interval(0.875)])


def test_landmarks_and_plot_range_follow_the_mass(law):
    narrow = law("exp(-500000 (x - 10^6)^2)", -oo, oo, normalise=True)
    low, high = narrow.plot_range()
    assert 0.003 < 1e6 - low < 0.005 and 0.003 < high - 1e6 < 0.005
    marks = narrow.landmarks()
    assert marks == sorted(marks) and marks[0] < low and high < marks[-1] < 1e6 + 0.01
