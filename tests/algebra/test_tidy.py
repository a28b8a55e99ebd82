import random

import pytest
import sympy

from symbayes.algebra.lowering import formula
from symbayes.algebra.nodes import symbol
from symbayes.algebra.tidy import size, tidy
from symbayes.algebra.written import Raised, plain
from symbayes.errors import LimitExceeded


@pytest.mark.parametrize(
    ("long", "short"),
    [
        ("B(a + 1, b)/B(a, b)", "a/(a + b)"),
        ("binomial(n, y) B(y + 1, n - y + 1)", "1/(n + 1)"),
        ("a (a + 1)/((a + b) (a + b + 1)) - a^2/(a + b)^2", "a b/((a + b)^2 (a + b + 1))"),
        ("b + (k m^2 + n x^2 - (k m + n x)^2/(k + n))/c", "b + k n (m - x)^2/(c (k + n))"),
    ],
)
def test_finds_the_form_that_a_person_would_write(long, short):
    assert size(tidy(plain(formula(long)))) <= size(plain(formula(short)))


def test_never_changes_the_value():
    rng, names = random.Random(3), [symbol(name) for name in "abc"]

    def drawn(depth):
        if not depth:
            return rng.choice([*names, sympy.Integer(2), sympy.Rational(1, 2)])
        left, right = drawn(depth - 1), drawn(depth - 1)
        return rng.choice(
            [left + right, left * right, left / (right**2 + 1), left - 3 * right, left * sympy.exp(-right)]
        )

    point = dict(zip(names, (sympy.Rational(3, 7), sympy.Rational(-5, 3), sympy.Rational(9, 4)), strict=True))
    for _ in range(80):
        expr = drawn(3)
        assert float(tidy(expr).subs(point)) == pytest.approx(float(expr.subs(point)), rel=1e-9, abs=1e-12)


def test_huge_powers_are_not_worked_out():
    assert isinstance(plain(formula("2^(10^9)")), Raised)
    with pytest.raises(LimitExceeded):
        plain(formula("9^9^9^9"))
