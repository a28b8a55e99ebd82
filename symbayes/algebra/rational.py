"""Rational functions of opaque generators, on FLINT's polynomials: far quicker than `cancel` and `factor` on `Expr`."""

from __future__ import annotations

import math
from functools import lru_cache, reduce
from typing import Any

from flint import fmpq_mpoly, fmpq_mpoly_ctx, fmpz_mpoly_ctx
from sympy import Add, Expr, Integer, Pow, Rational, S

from symbayes.algebra.nodes import symbols_of
from symbayes.algebra.operations import multiplied
from symbayes.algebra.written import power, quotient
from symbayes.errors import LimitExceeded, Undefined

Polynomial = Any
MAX_DEGREE = 24  # a higher power is a generator, so that (1 - x)^1000000 is never expanded
MAX_TERMS = 200  # and so is a power past the fourth that would expand to more terms
MAX_EXPANDED_TERMS, MAX_EXPANDED_DEGREE = 20_000, 1000


class Ring:
    """Polynomials in whatever in the expressions is not a sum, product or small power."""

    def __init__(self, *exprs: Expr) -> None:
        found: dict[Expr, None] = {}
        for expr in exprs:
            _collect(expr, found)
        self.generators = list(found)
        self.one, variables = _one_and_variables(max(1, len(found)))
        self._variables = dict(zip(self.generators, variables, strict=False))

    def fraction(self, expr: Expr) -> tuple[Polynomial, Polynomial]:
        """Numerator and denominator, in lowest terms."""
        return lowest_terms(*self._fraction(expr))

    def expression(self, polynomial: Polynomial) -> Expr:
        terms = []
        for degrees, coefficient in polynomial.terms():
            powers = (power(g, Integer(int(k))) for g, k in zip(self.generators, degrees, strict=False) if k)
            terms.append(multiplied(Integer(int(coefficient)), *powers))
        return Add(*terms)

    def _fraction(self, expr: Expr) -> tuple[Polynomial, Polynomial]:
        one = self.one
        if expr.is_Rational:
            return one * expr.p, one * expr.q
        if expr.is_Add or expr.is_Mul:
            top, bottom = self._fraction(expr.args[0])
            for arg in expr.args[1:]:
                other_top, other_bottom = self._fraction(arg)
                if expr.is_Mul:
                    top, bottom = _times(top, other_top), _times(bottom, other_bottom)
                elif bottom == other_bottom:
                    top = top + other_top
                else:
                    shared = bottom.gcd(other_bottom)
                    top = _times(top, other_bottom / shared) + _times(other_top, bottom / shared)
                    bottom = _times(bottom, other_bottom / shared)
            return top, bottom
        base, degree = _as_power(expr)
        if base is expr:
            return self._variables[expr], one
        top, bottom = self._fraction(base)
        if degree < 0 and top.is_zero():
            raise Undefined("division by zero")
        top, bottom = (reduce(_times, [half] * abs(degree)) for half in (top, bottom))
        return (top, bottom) if degree > 0 else (bottom, top)


def _times(left: Polynomial, right: Polynomial) -> Polynomial:
    if (work := len(left) * len(right)) <= 100 * MAX_EXPANDED_TERMS:
        product = left * right
        if work < 100 or len(product) <= MAX_EXPANDED_TERMS and product.total_degree() <= MAX_EXPANDED_DEGREE:
            return product
    limits = f"{MAX_EXPANDED_TERMS:,} terms, or degree {MAX_EXPANDED_DEGREE}"
    raise LimitExceeded(f"multiplied out, a formula here is too large: the limit is {limits}")


@lru_cache(maxsize=64)
def _one_and_variables(count: int) -> tuple[Polynomial, tuple[Polynomial, ...]]:
    context = fmpz_mpoly_ctx.get(("g", count), "lex")
    return context.constant(1), context.gens()


def lowest_terms(top: Polynomial, bottom: Polynomial) -> tuple[Polynomial, Polynomial]:
    if bottom.is_one():
        return top, bottom
    shared = top.gcd(bottom)
    return top / shared, bottom / shared


def factored(polynomial: Polynomial) -> tuple[int, list[tuple[Polynomial, int]]]:
    if polynomial.is_one():
        return 1, []
    try:
        return polynomial.factor()  # type: ignore[no-any-return]
    except OverflowError:  # python-flint 0.9 sorts whole-number factors by a C int; over the rationals it does not
        context = polynomial.context()
        number, factors = fmpq_mpoly(polynomial, fmpq_mpoly_ctx.get(context.names(), "lex")).factor()
        return number.p, [(context.from_dict({k: c.p for k, c in f.terms()}), degree) for f, degree in factors]


def factor_list(top: Polynomial, bottom: Polynomial) -> tuple[Rational, list[tuple[Polynomial, int]]]:
    (above, factors), (below, divisors) = factored(top), factored(bottom)
    return Rational(int(above), int(below)), [(f, int(k)) for f, k in factors] + [(f, -int(k)) for f, k in divisors]


@lru_cache(maxsize=4096)
def factorised(expr: Expr) -> tuple[Rational, tuple[tuple[Expr, int], ...]]:
    """A number, and irreducible factors with their powers."""
    ring = Ring(expr)
    number, factors = factor_list(*ring.fraction(expr))
    return number, tuple((ring.expression(factor), degree) for factor, degree in factors)


def cancelled(expr: Expr) -> Expr:
    """As one fraction in lowest terms."""
    ring = Ring(expr)
    return quotient(*map(ring.expression, ring.fraction(expr)))


@lru_cache(maxsize=4096)
def is_irreducible(expr: Expr) -> bool:
    return [degree for _, degree in factor_list(*Ring(expr).fraction(expr))[1]] == [1]


def is_zero(expr: Expr) -> bool:
    """Whether it vanishes as a rational function of its generators. False leaves the question open."""
    return bool(expr == 0 or not expr.is_Atom and Ring(expr).fraction(expr)[0].is_zero())


def same(left: Expr, right: Expr) -> bool:
    return bool(left == right or not {left, right} & {S.Infinity, S.NegativeInfinity} and is_zero(left - right))


@lru_cache(maxsize=4096)
def linear_in(expr: Expr, generator: Expr) -> tuple[Expr, Expr] | None:
    """`(slope, rest)` with `expr = slope generator + rest`. A symbol stands in neither, not even in a case's test."""
    line = line_in_generator(expr, generator)
    is_hidden = line and generator.is_symbol and any(generator in symbols_of(part) for part in line)
    return None if is_hidden else line


def line_in_generator(expr: Expr, generator: Expr) -> tuple[Expr, Expr] | None:
    """Likewise, but the generator may stand inside other generators, as `x` does in `x + √x`."""
    ring = Ring(expr, generator)
    top, bottom = ring.fraction(expr)
    position = ring.generators.index(generator)
    if top.degrees()[position] > 1 or bottom.degrees()[position] > 0:
        return None
    divisor = ring.expression(bottom)
    slope, rest = (ring.expression(part) for part in (top.derivative(position), top.subs({position: 0})))
    return quotient(slope, divisor), quotient(rest, divisor)


def _as_power(expr: Expr) -> tuple[Expr, int]:
    if expr.is_Pow and expr.exp.is_Rational and abs(expr.exp.p) <= MAX_DEGREE and expr.exp.p != 1:
        if abs(expr.exp.p) > 4 and expr.exp.q == 1 and _terms(expr) > MAX_TERMS:
            return expr, 1
        return expr.base if expr.exp.q == 1 else Pow(expr.base, Rational(1, expr.exp.q), evaluate=False), expr.exp.p
    return expr, 1


@lru_cache(maxsize=4096)
def _terms(expr: Expr) -> int:
    """At most how many terms a power has when it is multiplied out."""
    degree, ring = abs(expr.exp.p), Ring(expr.base)
    return math.comb(max(map(len, ring.fraction(expr.base))) + degree - 1, degree)


def _collect(expr: Expr, found: dict[Expr, None]) -> None:
    if expr.is_Add or expr.is_Mul:
        for arg in expr.args:
            _collect(arg, found)
    elif not expr.is_Rational:
        base, _ = _as_power(expr)
        if base is expr:
            found[expr] = None
        else:
            _collect(base, found)
