import random

import pytest
from sympy import Rational

from symbayes.algebra.lowering import formula, formulas
from symbayes.algebra.nodes import symbol
from symbayes.algebra.written import plain, substitute
from symbayes.model.facts import Facts

COUNTS = "a > 0, b > 0, n in 1..inf, y in 0..n"


def facts_of(text):
    return Facts(map(plain, formulas(text)))


@pytest.mark.parametrize(
    ("known", "condition", "verdict"),
    [
        (COUNTS, "b + n - y > 0", True),
        (COUNTS, "a + n > 1", True),
        (COUNTS, "a + y > 1", None),
        (COUNTS, "y > n", False),
        (COUNTS, "(a + y)/(a + b + n) < 1", True),
        ("n in 1..inf, y in 0..n, 0 < y < n", "n - y >= 1", True),
        ("0 < m < 1, 0 < v < m (1 - m)", "m (1 - m)/v - 1 > 0", True),
        ("0 < x < 1, b > 0", "b - log(x) > 0", True),
        ("x > m, m > 0", "log(x/m) > 0", True),
        ("c > 0", "exp(-c) < 1", True),
        ("a > 0", "a > 1", None),
        ("a > 0", "a - b > 0", None),
        ("", "log(2) < 0.7", True),
    ],
)
def test_decides_what_follows_and_no_more(known, condition, verdict):
    assert facts_of(known).holds(plain(formula(condition))) is verdict


def test_a_proved_sign_is_never_contradicted():
    rng, facts = random.Random(1), facts_of(COUNTS)
    a, b, n, y = names = [symbol(name) for name in "abny"]
    decided = 0
    for _ in range(300):
        terms = [rng.choice([1, -1, 2]) * rng.choice([*names, 1]) * rng.choice([*names, 1, 1, n - y]) for _ in range(3)]
        expr = sum(terms) + Rational(0)
        signs = facts.signs(expr)
        decided += len(signs) < 3
        for _ in range(15 * (len(signs) < 3)):
            size = rng.choice([1, 2, 50])
            point = {a: Rational(rng.choice([1, 7, 900]), 20), b: Rational(rng.choice([1, 30, 900]), 20)}
            value = substitute(expr, point | {n: Rational(size), y: Rational(rng.choice([0, 1, size]))})
            assert (1 if value > 0 else -1 if value < 0 else 0) in signs, expr
    assert decided > 50
