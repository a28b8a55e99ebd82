"""The recurrences and symmetries of the special functions, as rules of the normal form."""

from __future__ import annotations

from collections.abc import Hashable
from functools import partial
from math import comb, factorial

from flint import fmpq
from sympy import Expr, Integer, S, atan, floor, sqrt

from symbayes.algebra import special
from symbayes.algebra.written import power
from symbayes.verify.proofs.exponentials import Value
from symbayes.verify.proofs.field import HALF, ONE, ZERO, Ratio, ratio
from symbayes.verify.proofs.normal_form import NormalForm, rule

MAX_SHIFT = 40
MAX_NUMBER_SHIFT = 2000
MAX_FINITE_SUM = 200


def _near(form: NormalForm, function: Hashable, z: Ratio, *others: Ratio) -> tuple[Ratio, Ratio, int] | None:
    """A generator whose first argument differs from `z` by a whole number: it, that argument, and the number."""
    limit = MAX_SHIFT if z.constant is None else MAX_NUMBER_SHIFT
    for (start, *rest), generator in form.calls(function):
        steps = form.simplest(z - start).whole
        if steps is not None and abs(steps) <= limit and all(map(form.is_zero, map(Ratio.__sub__, rest, others))):
            return generator, start, steps
    return None


def _passed(start: Ratio, steps: int) -> list[tuple[Ratio, int]]:
    """The arguments that a recurrence passes on its way, each with the direction."""
    return [(start + k, 1) for k in range(steps)] + [(start + k, -1) for k in range(steps, 0)]


def gamma(form: NormalForm, z: Ratio) -> Value:
    """Of `Γ(z)`, `Γ(z + 1/2)` and `Γ(2z)`, any two give the third."""
    if known := _known_gamma(form, z):
        return known
    if (low := _known_gamma(form, z * HALF)) and (high := _known_gamma(form, (z + 1) * HALF)):
        return low.times(high).times(_duplication(form, z * HALF))
    if (double := _known_gamma(form, z * 2)) and (high := _known_gamma(form, z + HALF)):
        return double.times(high.times(_duplication(form, z)).inverse())
    return Value(form.call("gamma", special.GammaFunction, z))


def _duplication(form: NormalForm, z: Ratio) -> Value:
    return Value(ONE, (z * 2 - 1) * form.log(Value(ratio(2))) - form.log_of(S.Pi) * HALF)


def _known_gamma(form: NormalForm, z: Ratio) -> Value | None:
    number = z.constant
    if number is not None and number.q <= 2 and abs(number) <= MAX_NUMBER_SHIFT and (number > 0 or number.q == 2):
        if number.q == 1:
            return Value(ratio(factorial(int(number.p) - 1)))
        value, start, steps = Value(ONE, form.log_of(S.Pi) * HALF), HALF, int((number - fmpq(1, 2)).p)
    elif near := _near(form, "gamma", z):
        value, start, steps = Value(near[0]), near[1], near[2]
    else:
        return None
    for argument, direction in _passed(start, steps):
        value = value.times(Value(argument**direction))
    return value


@rule(special.GammaFunction)
def _gamma(form: NormalForm, expr: Expr) -> Value:
    return gamma(form, form.of(expr.args[0]))


@rule(special.GammaRatio)
def _gamma_ratio(form: NormalForm, expr: special.GammaRatio) -> Value:
    product = Value(ONE)
    for argument, sign in expr.gammas():
        factor = gamma(form, form.of(argument))
        product = product.times(factor if sign > 0 else factor.inverse())
    return product


@rule(special.Polygamma)
def _polygamma(form: NormalForm, expr: Expr) -> Ratio:
    if not expr.args[0].is_Integer:
        return form.opaque(expr)
    order, z = int(expr.args[0]), form.of(expr.args[1])
    function = ("polygamma", order)
    if z.constant is not None and order < 2:
        for start, value in _polygamma_values(form, order):
            if not form.known_call(function, start):
                form.calls(function).append(((start,), value))
    if (near := _near(form, function, z)) is None:
        return form.call(function, partial(special.Polygamma, Integer(order)), z)
    steps = (argument ** -(order + 1) * direction for argument, direction in _passed(*near[1:]))
    return near[0] + sum(steps, ZERO) * ratio((-1) ** order * factorial(order))


def _polygamma_values(form: NormalForm, order: int) -> list[tuple[Ratio, Ratio]]:
    """At 1 and at 1/2."""
    if order:
        return [(ONE, form.of(S.Pi) ** 2 / 6), (HALF, form.of(S.Pi) ** 2 / 2)]
    at_one = -form.of(S.EulerGamma)
    return [(ONE, at_one), (HALF, at_one - form.log(Value(ratio(4))))]


@rule(special.Phi, special.StudentCdf)
def _symmetric_cdf(form: NormalForm, expr: Expr) -> Ratio:
    x, *rest = map(form.of, expr.args)
    if form.is_zero(x):
        return HALF
    if rest and rest[0].whole in (1, 2):
        t = expr.args[0]
        return HALF + form.of(atan(t) / S.Pi if rest[0].whole == 1 else t / (2 * sqrt(2 + t**2)))
    for (level,), quantile in form.calls(special.PhiInverse) if not rest else ():
        if form.is_zero(x - quantile) or form.is_zero(x + quantile):
            return level if form.is_zero(x - quantile) else ONE - level
    mirrored = form.known_call(expr.func, -x, *rest)
    return ONE - mirrored if mirrored else form.call(expr.func, type(expr), x, *rest)


@rule(special.PhiInverse)
def _normal_quantile(form: NormalForm, expr: Expr) -> Ratio:
    level = form.of(expr.args[0])
    if form.is_zero(level - HALF):
        return ZERO
    for (x,), cdf in form.calls(special.Phi):
        if form.is_zero(level - cdf) or form.is_zero(level + cdf - 1):
            return x if form.is_zero(level - cdf) else -x
    mirrored = form.known_call(expr.func, ONE - level)
    return -mirrored if mirrored else form.call(expr.func, type(expr), level)


@rule(special.LowerGamma, special.UpperGamma)
def _incomplete_gamma(form: NormalForm, expr: Expr) -> Ratio:
    shape, x = map(form.of, expr.args)
    if form.is_zero(x):
        lower = ZERO
    elif shape.whole is not None and 0 < shape.whole <= MAX_FINITE_SUM:
        lower = ONE - form.exp(-x) * sum((x**k / factorial(k) for k in range(shape.whole)), ZERO)
    elif near := _near(form, special.LowerGamma, shape, x):
        lower = near[0]
        for a, direction in _passed(*near[1:]):
            term = Value(ONE, a * form.log(Value(x)) - x).times(gamma(form, a + 1).inverse())
            lower -= form.flat(term) * direction
    else:
        lower = form.call(special.LowerGamma, special.LowerGamma, shape, x)
    return lower if isinstance(expr, special.LowerGamma) else ONE - lower


@rule(special.IncompleteBeta)
def _incomplete_beta(form: NormalForm, expr: Expr) -> Ratio:
    x, a, b = map(form.of, expr.args)
    if a.whole and b.whole and min(a.whole, b.whole) > 0 and (trials := a.whole + b.whole - 1) <= MAX_FINITE_SUM:
        return sum((x**k * (ONE - x) ** (trials - k) * comb(trials, k) for k in range(a.whole, trials + 1)), ZERO)
    if form.is_zero(x - HALF) and form.is_zero(a - b):
        return HALF
    at, *shapes = expr.args
    if b.whole and 0 < b.whole <= MAX_SHIFT:
        return _beta_series(form, at, shapes[0], b.whole)
    if a.whole and 0 < a.whole <= MAX_SHIFT:
        return ONE - _beta_series(form, 1 - at, shapes[1], a.whole)
    mirrored = form.known_call(expr.func, ONE - x, b, a)
    return ONE - mirrored if mirrored else form.call(expr.func, type(expr), x, a, b)


def _beta_series(form: NormalForm, x: Expr, a: Expr, count: int) -> Ratio:
    """The incomplete beta function whose second shape is a count."""
    term = total = ONE
    for k in range(1, count):
        term *= form.of((a + k - 1) * (1 - x) / k)
        total += term
    return form.of(power(x, a)) * total


@rule(atan)
def _arctangent(form: NormalForm, expr: Expr) -> Ratio:
    x = form.of(expr.args[0])
    mirrored = form.known_call(atan, -x)
    return -mirrored if mirrored else form.call(atan, atan, x)


@rule(floor)
def _floor(form: NormalForm, expr: Expr) -> Ratio:
    return form.of(expr.args[0]) if form.facts.is_whole(expr.args[0]) else form.opaque(expr)


@rule(special.BesselK)
def _bessel_k(form: NormalForm, expr: Expr) -> Ratio:
    order, x = map(form.of, expr.args)
    if (n := (order - HALF).whole) is not None and abs(n) <= MAX_SHIFT:
        n, z = max(n, -n - 1), expr.args[1]
        terms = ((x * 2) ** -k * (comb(n, k) * factorial(n + k) // factorial(n)) for k in range(n + 1))
        return form.of(sqrt(S.Pi / (2 * z))) * form.exp(-x) * sum(terms, ZERO)
    return form.known_call(expr.func, -order, x) or _bessel(form, type(expr), order, x, 1)


@rule(special.BesselI)
def _bessel_i(form: NormalForm, expr: Expr) -> Ratio:
    order, x = map(form.of, expr.args)
    return _bessel(form, type(expr), order, x, -1)


def _bessel(form: NormalForm, kind: type, order: Ratio, x: Ratio, sign: int) -> Ratio:
    """Of three neighbouring orders, two give the third: `K(ν + 1) - K(ν - 1) = 2ν K(ν)/x`, and for `I` its negative."""
    for step in (1, -1) if not form.is_zero(x) else ():
        near, far = (form.known_call(kind, order - k * step, x) for k in (1, 2))
        if near and far:
            return far + near * (order - step) * (2 * step * sign) / x
    below, above = (form.known_call(kind, order + step, x) for step in (-1, 1))
    if below and above and form.facts.sign(form.expression(order)):
        return (above - below) * x / (order * 2 * sign)
    return form.call(kind, kind, order, x)
