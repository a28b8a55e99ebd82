"""Our products and powers are the very expressions that SymPy builds."""

from random import Random

from sympy import Add, I, Integer, Mul, Pow, Rational, S, Symbol, exp, log, pi

from symbayes.algebra.nodes import symbol
from symbayes.algebra.operations import exp_of, multiplied, raised_to
from symbayes.algebra.special import GammaFunction

A, B = symbol("a"), symbol("b")
LEAVES = [
    A,
    B,
    Symbol("c"),
    GammaFunction(A),
    Integer(2),
    Integer(6),
    Integer(-1),
    Rational(-2, 3),
    S.Half,
    S.One,
    pi,
    I,
    log(A),
    exp(B),
]
EXPONENTS = [*map(Integer, (-2, -1, 0, 1, 2, 3)), S.Half, Rational(-3, 2), A, B - 1, -A, 1 / log(A)]


def test_random_products_and_powers():
    random, pool = Random(1), list(LEAVES)
    for _ in range(1500):
        parts = [random.choice(random.choice((pool, LEAVES))) for _ in range(random.randint(2, 4))]
        exponent = random.choice(EXPONENTS)
        product, power = Mul(*parts), Pow(parts[0], exponent)
        assert multiplied(*parts) == product, parts
        assert raised_to(parts[0], exponent) == power, (parts[0], exponent)
        assert exp_of(parts[1]) == exp(parts[1]), parts[1]
        pool += [expr for expr in (product, power, Add(*parts[:2])) if expr.count_ops() < 7]
