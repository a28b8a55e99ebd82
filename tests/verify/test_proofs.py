"""The prover by itself, with no numerical test to catch a false proof."""

from random import Random

import mpmath
import pytest

from symbayes.algebra.lowering import formula, formulas
from symbayes.algebra.written import plain
from symbayes.errors import SymbayesError
from symbayes.model.facts import Facts
from symbayes.verify.proofs.inequalities import proves_order
from symbayes.verify.proofs.proof import proves_equal

FACTS = "a > 0, b > 0, n in 0..inf"


def facts():
    return Facts(map(plain, formulas(FACTS)))


@pytest.mark.parametrize(
    "claim",
    [
        "sqrt(c^2) = c",
        "sqrt(c^2 a) = c sqrt(a)",
        "(c^2)^(1/4) (c^2)^(1/4) = c",
        "c^n = abs(c)^n",
        "(c - d)^n = (d - c)^n",
        "exp(log(c^2)/2) = c",
        "sqrt(n (n - 1)) + abs(n - 1) = sqrt(n (n - 1)) + n - 1",
        "max(c, d) = c",
        "I(c >= 0) = I(c > 0)",
        "Gamma(a + 1/2) = Gamma(a) sqrt(a)",
        "a^100 = a^101",
        "Phi(-c) = Phi(c)",
    ],
)
def test_a_near_identity_is_not_proved(claim):
    left, right = (plain(formula(side)) for side in claim.split(" = "))
    assert not proves_equal(left, right, facts())


@pytest.mark.parametrize("claim", ["c^2 > 0", "n > 0", "a + b > 2 sqrt(a b)", "B(a - 2, b) > 0", "c^2 + d^2 >= 3 c d"])
def test_a_near_inequality_is_not_proved(claim):
    relation = formula(claim)
    assert not proves_order(plain(relation.left), relation.operator, plain(relation.right), facts())


def random_formula(random, depth):
    if depth == 0:
        return random.choice(["a", "b", "c", "c", "d", "n", "2", "(1/2)", "(c - d)", "(a + 1)"])
    shape = random.choice(
        ["({} + {})", "({} - {})", "({}*{})", "({}/{})", "abs({})", "sqrt({})", "({}**2)", "exp({})", "log({})"]
    )
    return shape.format(random_formula(random, depth - 1), random_formula(random, random.randrange(depth)))


# Laws that hold for positive operands, and mostly not for others.
LAWS = [
    ("sqrt({0}**2*{1})", "{0}*sqrt({1})"),
    ("sqrt({0}*{1})*sqrt({0}/{1})", "{0}"),
    ("log({0}**2*{1})", "2*log(abs({0})) + log({1})"),
    ("({0}**2)**(n/2)", "{0}**n"),
    ("({0}*{1})**n", "abs({0})**n*abs({1})**n"),
    ("abs({0}*{1})", "{0}*abs({1})"),
    ("max({0}, 0)*{1}", "abs({0})*{1}"),
    ("exp(log({0}**2)/2 + {1})", "{0}*exp({1})"),
]


def real_value(text, point):
    names = {"exp": mpmath.exp, "log": real(mpmath.log), "sqrt": real(mpmath.sqrt)}
    try:
        return eval(text, names, point)
    except (ArithmeticError, ValueError):
        return None


def real(function):
    def only_real(x):
        if x <= 0:
            raise ValueError
        return function(x)

    return only_real


def test_whatever_is_proved_holds_wherever_it_is_defined():
    random, proofs = Random(11), 0
    points = [
        {"a": mpmath.mpf(a), "b": mpmath.mpf(b), "c": mpmath.mpf(c), "d": mpmath.mpf(d), "n": mpmath.mpf(n)}
        for a, b, n in ((0.3, 2.7, 3), (1.9, 0.4, 1), (2.2, 1.3, 0))
        for c in (-1.7, -0.3, 0.6, 2.4)
        for d in (-2.1, 1.1)
    ]
    for _ in range(600):
        parts = [random_formula(random, random.randrange(3)) for _ in range(2)]
        sides = [side.format(*parts) for side in random.choice(LAWS)]
        try:
            is_proved = proves_equal(*(plain(formula(side)) for side in sides), facts())
        except (SymbayesError, TypeError):  # the formula has no real value anywhere
            continue
        proofs += is_proved
        for point in points if is_proved else ():
            left, right = (real_value(side, point) for side in sides)
            assert None in (left, right) or mpmath.almosteq(left, right, 1e-8, 1e-9), (sides, point)
    assert proofs > 150
