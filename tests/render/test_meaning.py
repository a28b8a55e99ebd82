"""Arranging, bracketing and breaking never change what a formula means."""

import math
import operator
import random
import re

import pytest
import sympy
from sympy import Rational

from symbayes.algebra.lowering import Lowering, formula
from symbayes.algebra.nodes import symbol
from symbayes.algebra.written import Decimal, Factors, Filled, Fraction, Negated, Raised, Terms, filled
from symbayes.notation.latex import read_latex
from symbayes.notation.tree import Latex
from symbayes.notation.vocabulary import Vocabulary
from symbayes.outcome import Settings
from symbayes.render.notation import Notation
from symbayes.render.printer import Printer
from symbayes.render.working.breaking import broken

LETTERS = [symbol(name) for name in ("a", "b", "theta", "y")]
POINT = dict(zip(LETTERS, (1.37, 0.61, 0.29, 2.3), strict=True))
NUMBERS = [Rational(text) for text in ["1", "2", "3", "-1", "-2", "1/2", "-1/2", "3/2", "2/3", "3/10", "-7/4"]]
OPERATIONS = {
    **dict.fromkeys(("Add", "Terms"), lambda *terms: sum(terms)),
    **dict.fromkeys(("Mul", "Factors"), lambda *factors: math.prod(factors)),
    **dict.fromkeys(("Pow", "Raised"), math.pow),
    **dict.fromkeys(("exp", "Exp"), math.exp),
    **dict.fromkeys(("log", "Log"), math.log),
    **dict.fromkeys(("Abs", "Absolute"), abs),
    "Root": math.sqrt,
    "Fraction": operator.truediv,
    "Negated": operator.neg,
}
RAISED = str.maketrans("⁰¹²³⁴⁵⁶⁷⁸⁹⁻", "0123456789-")


def ordinary(rng, depth):
    if not depth:
        return rng.choice([*LETTERS, *LETTERS, *NUMBERS, sympy.pi])
    left, right = ordinary(rng, depth - 1), ordinary(rng, rng.randrange(depth))
    exponent = rng.choice([*NUMBERS, LETTERS[0], -LETTERS[3], -LETTERS[3] / 2, -LETTERS[0] - 1])
    choices = [
        lambda: left + right,
        lambda: left - right,
        lambda: left * right,
        lambda: left * right,
        lambda: left / right,
        lambda: left**exponent * right,
        lambda: sympy.exp(-left) * right,
        lambda: sympy.log(left) * right,
    ]
    return rng.choice(choices)()


def as_typed(rng, depth):
    if not depth:
        return ordinary(rng, rng.randrange(2))
    left, right = as_typed(rng, depth - 1), as_typed(rng, rng.randrange(depth))
    values = {rng.choice(LETTERS): rng.choice(NUMBERS)}
    return rng.choice(
        [
            Terms(left, right),
            Terms(left, Negated(right)),
            Factors(left, right),
            Fraction(left, right),
            Negated(left),
            Raised(left, rng.choice(NUMBERS)),
            filled(left, values),
        ]
    )


def value(expr, point=POINT):
    if isinstance(expr, Filled):
        return value(expr.args[0], point | {old: float(new) for old, new in expr.values.items()})
    if isinstance(expr, Decimal):
        return float(expr.text)
    if not expr.args:
        return point[expr] if expr.is_Symbol else float(expr)
    return OPERATIONS[type(expr).__name__](*(value(arg, point) for arg in expr.args))


def read_back(text):
    text = re.sub("[⁰¹²³⁴-⁹⁻]+", lambda power: f"^({power[0].translate(RAISED)})", text)
    text = re.sub(r"√([\w.]+)", r"sqrt(\1)", text).replace("√", "sqrt")
    text = re.sub(r"\|([^|]+)\|", r"abs(\1)", text)
    return value(formula(text.replace("×", "*").replace("·", "*")))


def read_latex_back(latex):
    vocabulary = Vocabulary(names={letter.name for letter in LETTERS})
    return value(Lowering(f"${latex}$").lower(read_latex(Latex(latex, (0, len(latex) + 2)), vocabulary)))


def cases(build, seed):
    rng = random.Random(seed)
    notation = Notation()
    notation.order = {letter.name: place for place, letter in enumerate(LETTERS)}
    notation.random, notation.data = {"theta", "y"}, {"y"}
    notation.decimals = {Rational(3, 10): "0.3"} if seed % 2 else {}
    for _ in range(60):
        try:
            expr = build(rng, 3)
            expected = value(expr)
        except (ArithmeticError, KeyError, TypeError, ValueError):  # it has no real value
            continue
        if 1e-6 < abs(expected) < 1e6:
            yield Printer(notation, Settings()).ink(expr), expected


@pytest.mark.parametrize("seed", range(2))
@pytest.mark.parametrize("build", [ordinary, as_typed])
def test_a_formula_reads_back_whole_and_broken(build, seed):
    printed = list(cases(build, seed))
    assert len(printed) > 20
    for ink, expected in printed:
        assert read_back(ink.text) == pytest.approx(expected), ink.text
        assert read_latex_back(ink.latex) == pytest.approx(expected), ink.latex
        rows = broken(ink, 6, 6)
        assert read_latex_back(" ".join(row.latex for row in rows)) == pytest.approx(expected), rows
        assert read_back(" ".join(row.text for row in rows)) == pytest.approx(expected), rows
        for row in rows:
            assert row.latex.count(r"\left") == row.latex.count(r"\right")
            assert row.latex.count("{") == row.latex.count("}")
