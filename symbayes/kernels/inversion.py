"""Inverts a monotone function by undoing it layer by layer, and changes the variable of a density."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import NamedTuple

from sympy import Abs, Add, Expr, Mul, S, Symbol, atan, exp, log, tan

from symbayes.algebra.kernel import Support
from symbayes.algebra.nodes import symbols_of
from symbayes.algebra.rational import Ring, linear_in
from symbayes.algebra.special import Phi, PhiInverse
from symbayes.algebra.written import Raised, exponential, power, substitute
from symbayes.kernels.products import Factor, factors_of, substituted
from symbayes.model.facts import Facts

Function = Callable[[Expr], Expr]
INFINITIES = (S.Infinity, S.NegativeInfinity)


class Inverse(NamedTuple):
    """`undo(g(x)) = x`, for `g(x)` between `lower` and `upper`."""

    undo: Function
    lower: Expr
    upper: Expr
    increasing: bool


def straight_line(g: Expr, x: Symbol, inner: Expr | None = None) -> tuple[Expr, Expr] | None:
    """The slope and the rest, both free of `x`, if `g` is linear in `x` or in this function of it."""
    line = linear_in(g, x if inner is None else inner)
    return line if line and not any(x in symbols_of(part) for part in line) else None


def invert(g: Expr, x: Symbol, support: Support, facts: Facts) -> Inverse | None:
    """None unless `g` is shown to be strictly monotone on the support, where `facts` must place `x`."""
    if g == x:
        return Inverse(lambda u: u, support.lower, support.upper, True)
    layer = _outer_layer(g, x, facts)
    inner = layer and invert(layer.inner, x, support, facts)
    if not layer or not inner:
        return None
    ends = [layer.limit(inner.lower, 1), layer.limit(inner.upper, -1)]
    lower, upper = (facts.tidy(end) for end in (ends if layer.increasing else ends[::-1]))
    return Inverse(lambda u: inner.undo(layer.undo(u)), lower, upper, inner.increasing == layer.increasing)


class Changed(NamedTuple):
    factors: list[Factor]
    support: Support
    old: Expr  # the old variable, in terms of the new
    jacobian: Expr  # positive; 1 for a discrete variable
    increasing: bool | None = None


def changed(factors: Sequence[Factor], x: Symbol, support: Support, g: Expr, u: Symbol, facts: Facts) -> Changed | None:
    """A density in `x` as one in `u = g(x)`. A discrete variable may only be shifted or mirrored."""
    found = invert(g, x, support, facts.within(x, support))
    if found is None and support == Support() and (line := straight_line(g, x)):
        old, stretch = (u - line[1]) / line[0], 1 / Abs(line[0])  # the whole line, whatever the sign of the slope
        return Changed(substituted(factors, {x: old}, facts) + factors_of(stretch, facts), support, old, stretch)
    if (
        found is None
        or support.discrete
        and not (facts.is_whole(g - x) and x not in symbols_of(g - x) or x not in symbols_of(g + x))
    ):
        return None
    image = Support(found.lower, found.upper, support.discrete)
    facts = facts.within(u, image)
    old = facts.tidy(found.undo(u))
    jacobian = S.One if support.discrete else facts.tidy(old.diff(u) * (1 if found.increasing else -1))
    stretched = substituted(factors, {x: old}, facts) + factors_of(jacobian, facts)
    return Changed(stretched, image, old, jacobian, found.increasing)


class _Layer(NamedTuple):
    inner: Expr
    undo: Function
    limit: Callable[[Expr, int], Expr]  # as the inner value tends to a point, from above (1) or below (-1)
    increasing: bool


def _outer_layer(g: Expr, x: Symbol, facts: Facts) -> _Layer | None:
    varying = [arg for arg in g.args if x in symbols_of(arg)]
    if g.is_Add or g.is_Mul:
        if len(varying) == 1:
            rest = g.func(*(arg for arg in g.args if arg is not varying[0]))
            slope, shift = (S.One, rest) if g.is_Add else (rest, S.Zero)
            return _fractional_linear(varying[0], slope, shift, S.Zero, S.One, facts)
        return _rational_layer(g, x, facts)
    if len(varying) != 1:
        return None
    inner = varying[0]
    if g.is_Pow or isinstance(g, Raised):
        if inner is g.args[0]:
            return _power_layer(inner, g.args[1], facts)
        return _Layer(inner * log(g.args[0]), log, lambda end, _: exponential(end), True)
    if isinstance(g, Abs) and (side := facts.side(inner)):
        return _fractional_linear(inner, S(side), S.Zero, S.Zero, S.One, facts)
    if isinstance(g, log) and facts.side(inner) == 1:
        return _Layer(inner, exponential, lambda end, _: S.NegativeInfinity if end == 0 else log(end), True)
    undoing: dict[type, Function] = {exp: log, atan: tan, Phi: lambda u: PhiInverse(u).reduced()}
    if g.func in undoing:
        return _Layer(inner, undoing[g.func], lambda end, _: facts.tidy(_applied(g, end)), True)
    return None


def _applied(g: Expr, value: Expr) -> Expr:
    return Phi(value).reduced() if isinstance(g, Phi) else g.func(value)


def _power_layer(base: Expr, exponent: Expr, facts: Facts) -> _Layer | None:
    direction, side = facts.sign(exponent), facts.side(base) or (None if exponent.is_Integer else 1)
    if side == -1 and exponent.is_Integer:
        return _fractional_linear(Raised(-base, exponent), S((-1) ** (exponent % 2)), S.Zero, S.Zero, S.One, facts)
    if side is None or not direction:
        return None

    def limit(end: Expr, _: int) -> Expr:
        if end in (0, S.Infinity):
            turned = S.Infinity if end == 0 else S.Zero
            return end if direction == 1 else turned
        return power(end, exponent)

    return _Layer(base, lambda u: power(u, 1 / exponent), limit, direction == 1)


def _rational_layer(g: Expr, x: Symbol, facts: Facts) -> _Layer | None:
    """`(a w + b)/(c w + d)` in one quantity `w` that varies, or a sum of logarithms, which is one logarithm."""
    ring = Ring(g)
    varying = [generator for generator in ring.generators if x in symbols_of(generator)]
    if len(varying) > 1:
        terms = [term.as_coeff_Mul() for term in Add.make_args(g) if x in symbols_of(term)]
        if not all(isinstance(term, log) for _, term in terms):
            return None
        joined = log(Mul(*(power(term.args[0], weight) for weight, term in terms)), evaluate=False)
        return _fractional_linear(joined, S.One, g.as_independent(x, as_Add=True)[0], S.Zero, S.One, facts)
    if (square := _completed(g, varying[0])) is not None:
        return _fractional_linear(*square, S.Zero, S.One, facts)
    top, bottom = (linear_in(ring.expression(half), varying[0]) for half in ring.fraction(g))
    return _fractional_linear(varying[0], *top, *bottom, facts) if top and bottom else None


def _completed(g: Expr, w: Expr) -> tuple[Expr, Expr, Expr] | None:
    """A quadratic in a symbol as a square, its multiplier and the rest."""
    line = straight_line(g.diff(w), w) if w.is_symbol and g.is_polynomial(w) else None
    if not line or line[0] == 0:
        return None
    centre = -line[1] / line[0]
    return Raised(w - centre, S(2)), line[0] / 2, substitute(g, {w: centre})


def _fractional_linear(w: Expr, a: Expr, b: Expr, c: Expr, d: Expr, facts: Facts) -> _Layer | None:
    direction = facts.side(a * d - b * c)
    if direction is None or a * d == b * c or c != 0 and facts.side(c * w + d) is None:
        return None

    def limit(end: Expr, approach: int) -> Expr:
        if end in INFINITIES:
            return a / c if c != 0 else end * direction
        if facts.tidy(c * end + d) == 0:
            return S.NegativeInfinity if approach == direction else S.Infinity
        return (a * end + b) / (c * end + d)

    return _Layer(w, lambda u: (d * u - b) / (a - c * u), limit, direction == 1)
