import math

import pytest
from sympy import oo

from symbayes.algebra.nodes import symbol
from symbayes.errors import CannotDerive, DoesNotExist
from symbayes.numeric.balls import MP
from symbayes.numeric.search.roots import maximise, root, roots, solve_system

x = symbol("x")


def assert_close(found, wanted):
    assert [float(value) for value in found] == pytest.approx(wanted, rel=1e-14, abs=0)


@pytest.mark.parametrize(
    ("function", "lower", "upper", "wanted"),
    [
        (lambda t: t * t - 2, 0, oo, math.sqrt(2)),
        (lambda t: MP.log(t) + 500, 0, oo, math.exp(-500)),
        (lambda t: t**3, -1, 2, 0),
        (lambda t: t - 10**12, -oo, oo, 1e12),
    ],
)
def test_root(function, lower, upper, wanted):
    assert_close([root(function, lower, upper, 15)], [wanted])


@pytest.mark.parametrize("function", [lambda t: 1 / (t - MP.pi), lambda t: 1 if t > MP.pi else -1, lambda t: t + 1])
def test_a_pole_or_a_jump_is_no_root(function):
    with pytest.raises(CannotDerive):
        root(function, 0, 5, 15)


@pytest.mark.parametrize("first", [1, 1.3])
def test_roots_close_together_and_beyond_the_landmarks(first):
    found = roots(lambda t: (t - first) * (t - first - 0.001) * (t - 50), [0, 2, 3], -oo, oo, 15)
    assert_close(found, [first, first + 0.001, 50])


@pytest.mark.parametrize(
    ("text", "lower", "upper", "discrete", "wanted"),
    [
        ("x^2 (1 - x)^999999998", 0, 1, False, [2e-9]),
        ("(1 - x)^98", 0, 1, False, [0]),
        ("I(x > 7.4)/x^5", 0, oo, False, [7.4]),
        ("-(x - 1)^4", -oo, oo, False, [1]),
        ("-(x^2 - 2)^2", -oo, oo, False, [-math.sqrt(2), math.sqrt(2)]),
        ("exp(-1/x)/sqrt(x)", 0, oo, False, [2]),
        ("binomial(x, 7) 0.999^x", 7, oo, True, [6999, 7000]),
    ],
)
def test_maximise(read, text, lower, upper, discrete, wanted):
    assert_close(maximise(read(text), x, read(lower), read(upper), {}, 15, discrete), wanted)


@pytest.mark.parametrize(
    ("text", "lower", "discrete"),
    [
        ("x/(1 + x)", 0, False),
        ("x/(1 + x)", 0, True),
        ("1/x", 0, False),
        ("x^3 - 12 x", -oo, False),
        ("-exp(-x)", -oo, False),
    ],
)
def test_a_supremum_that_is_not_attained(read, text, lower, discrete):
    with pytest.raises(DoesNotExist, match="does not exist"):
        maximise(read(text), x, read(lower), oo, {}, 15, discrete)


def test_solve_system():
    def moments(shapes):
        a, b = shapes
        return [a / (a + b) - MP.mpf(3) / 10, a * b / (a + b) ** 2 / (a + b + 1) - MP.mpf(1) / 1000]

    assert_close(solve_system(moments, [1, 1], 15), [62.7, 146.3])
    assert_close(solve_system(lambda v: [v[0] + v[1] - 1, MP.exp(v[0]) - v[1]], [0, 0], 15), [0, 1])


@pytest.mark.parametrize(
    "function", [lambda v: [v[0] ** 2 + 1], lambda v: [v[0] - 1, v[0] - 2], lambda v: [MP.exp(-v[0])]]
)
def test_a_system_with_no_solution(function):
    with pytest.raises(CannotDerive):
        solve_system(function, [1], 15)
