"""Compiles an expression into nested closures over balls. Other modules register further kinds of node on `build`."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import lru_cache, reduce, singledispatch
from operator import itemgetter
from typing import Any

import sympy
from flint import arb
from sympy import Add, Basic, Mul, Pow, S

from symbayes.algebra import special as nodes
from symbayes.algebra import written
from symbayes.algebra.calculus import Computed, IntegralOf, SumOf
from symbayes.algebra.conditions import Cases, Indicator, Largest, Least
from symbayes.algebra.moments import Standing
from symbayes.algebra.nodes import Element, Label, contains, occurs_in, symbols_of
from symbayes.algebra.samples import loose_elements
from symbayes.errors import CannotDerive, DoesNotExist, Undefined
from symbayes.numeric.balls import ONE, UNKNOWN, ZERO, Ball, ball, is_signed
from symbayes.numeric.evaluate import elementary, incomplete, special
from symbayes.numeric.evaluate.functions import CONSTANTS, FUNCTIONS, SIGN_SENSITIVE, TAILS
from symbayes.numeric.evaluate.scope import CLOSED, NESTED, SEARCHED, Constant, Formula, Scope, settled, value_in

Varying = frozenset[Basic]
"""The variables of the innermost loop."""
FIXED: Varying = frozenset()


@lru_cache(maxsize=4096)
def compiled(expr: Basic, varying: Varying = FIXED) -> Formula:
    if expr.is_Symbol:
        return itemgetter(expr)
    if varying and varying.isdisjoint(inputs(expr)):
        return itemgetter(_constant(expr))
    if hasattr(expr, "numeric_value"):
        return lambda scope: scope.trusted(expr.numeric_value(scope.as_values(), scope.digits))
    return build(expr, varying)


@lru_cache(maxsize=4096)
def inputs(expr: Basic) -> frozenset[Basic]:
    """The symbols that a loop can change. An aggregate reads whole samples, not the member that a loop is at."""
    return frozenset(name for name in symbols_of(expr) if not isinstance(name, Element)) | loose_elements(expr)


@lru_cache(maxsize=4096)
def effort_of(expr: Basic) -> int:
    inner = max(map(effort_of, expr.args), default=CLOSED)
    if isinstance(expr, IntegralOf | SumOf):
        return NESTED if is_costly(expr.body, expr.variable) else max(inner, SEARCHED)
    if isinstance(expr, Computed) or hasattr(expr, "numeric_value"):
        return NESTED
    return inner


@lru_cache(maxsize=4096)
def is_costly(expr: Basic, variable: Basic) -> bool:
    """Whether each new value of the variable calls for a new integral, sum or search."""
    return occurs_in(variable, expr, (IntegralOf, SumOf, Computed))


@lru_cache(maxsize=4096)
def _constant(expr: Basic) -> Constant:
    return Constant(compiled(expr), inputs(expr))


value_in.register(Basic, lambda value, scope: compiled(value)(scope))


@singledispatch
def build(expr: Basic, varying: Varying) -> Formula:
    if (function := FUNCTIONS.get(type(expr))) is not None:
        return _applied(function, [compiled(arg, varying) for arg in expr.args])
    if isinstance(expr, sympy.log | written.Log):
        return _logarithm(expr.args[0], varying)
    if (function := SIGN_SENSITIVE.get(type(expr))) is not None:
        return _applied(function, [signed(arg, varying) for arg in expr.args])
    if (tail := TAILS.get(type(expr))) is not None:
        parts = [signed(arg, varying) for arg in expr.args]
        return lambda scope: tail(*[part(scope) for part in parts], incomplete.goal_for(scope))
    if expr in CONSTANTS:
        constant = CONSTANTS[expr]
        return lambda scope: constant()
    if isinstance(expr, sympy.Trace | sympy.Determinant) and (worked := expr.doit()) != expr:
        return compiled(worked, varying)

    def refuse(scope: Scope) -> Ball:
        if expr is S.ComplexInfinity:
            raise Undefined("division by zero")
        if expr is S.NaN or expr is S.ImaginaryUnit:
            raise Undefined("the result is not a real number")
        raise CannotDerive("{} cannot be worked out as a number", expr)

    return refuse


def _applied(function: Callable[..., Ball], parts: Sequence[Formula]) -> Formula:
    if len(parts) == 1:
        (only,) = parts
        return lambda scope: function(only(scope))
    return lambda scope: function(*[part(scope) for part in parts])


def signed(expr: Basic, varying: Varying) -> Formula:
    """Like `compiled`, where it matters whether the value is zero."""
    formula, effort = compiled(expr, varying), effort_of(expr)

    def run(scope: Scope) -> Ball:
        value = formula(scope)
        return value if is_signed(value) else settled(formula, scope, effort, value)

    return run


@build.register(sympy.Rational)
@build.register(sympy.Float)
def _number(expr: Any, varying: Varying) -> Formula:
    if expr.is_Integer:
        value = arb(expr.p)
        return lambda scope: value
    number = float(expr) if expr.is_Float and expr._prec == 53 else expr
    return lambda scope: ball(number)


@build.register(Label)
def _label(expr: Label, varying: Varying) -> Formula:
    return lambda scope: expr


@build.register(written.Decimal)
def _decimal(expr: written.Decimal, varying: Varying) -> Formula:
    return compiled(expr.reduced())


@build.register(written.Named)
@build.register(written.Answered)
@build.register(Standing)
def _meaning(expr: Basic, varying: Varying) -> Formula:
    return compiled(expr.args[0], varying)


@build.register(written.Filled)
def _filled(expr: written.Filled, varying: Varying) -> Formula:
    return compiled(written.rewritten(expr.args[0], expr.values), varying)


def _grouped(args: Sequence[Basic], varying: Varying, join: Callable[..., Basic]) -> list[Basic]:
    """The operands, with those that the loop does not change joined into one."""
    fixed = [arg for arg in args if varying.isdisjoint(inputs(arg))]
    if not varying or not 1 < len(fixed) < len(args):
        return list(args)
    return [join(*fixed), *(arg for arg in args if not varying.isdisjoint(inputs(arg)))]


def _without_matrices(expr: Basic) -> Basic | None:
    """The plain form of a number that is written with vectors."""
    if contains(expr, (written.Vector, written.Transposed, sympy.MatrixBase)):
        plain = written.plain(expr)
        return plain if plain != expr else None
    return None


@build.register(Add)
@build.register(written.Terms)
def _sum(expr: Basic, varying: Varying) -> Formula:
    if (plain := _without_matrices(expr)) is not None:
        return compiled(plain, varying)
    if (tails := _by_smaller_tails(expr, varying) or _short_of_one(expr, varying)) is not None:
        return tails
    args = _grouped(expr.args, varying, written.Terms)
    first, *added = (compiled(arg, varying) for arg in [arg for arg in args if _negated(arg) is None] or [S.Zero])
    # Subtracting, unlike negating, does not round its operand: 1 - x stays accurate however near x is to 1.
    subtracted = [compiled(term, varying) for arg in args if (term := _negated(arg)) is not None]

    def run(scope: Scope) -> Ball:
        total = first(scope)
        for part in added:
            total = total + part(scope)
        for part in subtracted:
            total = total - part(scope)
        if total.is_finite():
            return total
        return elementary.infinite_sum(
            [part(scope) for part in (first, *added)] + [-part(scope) for part in subtracted]
        )

    return run


def _by_smaller_tails(expr: Basic, varying: Varying) -> Formula | None:
    """`Φ(b) - Φ(a)` is `Φ(-a) - Φ(-b)`, which does not cancel far to the right. `Φ(b)` may be a plain 1."""
    if len(expr.args) != 2:
        return None
    top, other = expr.args if _negated(expr.args[0]) is None else expr.args[::-1]
    if not (isinstance(below := _negated(other), nodes.Phi) and (top is S.One or isinstance(top, nodes.Phi))):
        return None
    lower, upper = (compiled(end, varying) for end in (*below.args, *(top.args or [S.Infinity])))

    def run(scope: Scope) -> Ball:
        a, b = lower(scope), upper(scope)
        a, b = (-b, -a) if a > 0 else (a, b)
        return special.normal_cdf(b) - special.normal_cdf(a)

    return run


def _short_of_one(expr: Basic, varying: Varying) -> Formula | None:
    """`1 - tanh(u)` is `2/(1 + exp(2 u))`, which does not cancel."""
    one, other = sorted(expr.args, key=lambda arg: not arg.is_Integer) if len(expr.args) == 2 else (S.Zero, S.Zero)
    if one not in (1, -1) or not isinstance(curve := _negated(other) or other, sympy.tanh):
        return None
    growth = 2 * one * (-1 if curve is other else 1) * curve.args[0]
    return compiled(written.Fraction(2 * one, written.Terms(S.One, written.Exp(growth))), varying)


def _logarithm(argument: Basic, varying: Varying) -> Formula:
    rough, sure = compiled(argument, varying), signed(argument, varying)

    def run(scope: Scope) -> Ball:
        # Far in a tail, a difference of probabilities is too small to tell from 0.
        if (x := sure(scope)).is_zero() and varying and not rough(scope).is_zero():
            return UNKNOWN
        return elementary.logarithm(x)

    return run


def _negated(term: Basic) -> Basic | None:
    if term.is_Mul and term.args[0] is S.NegativeOne:
        return Mul._from_args(term.args[1:])
    return term.args[0] if isinstance(term, written.Negated) else None


@build.register(Mul)
@build.register(written.Factors)
def _product(expr: Basic, varying: Varying) -> Formula:
    if (plain := _without_matrices(expr)) is not None:
        return compiled(plain, varying)
    args = _grouped(expr.args, varying, written.Factors)
    guards = [compiled(arg, varying) for arg in args if contains(arg, (Indicator, Cases))]
    others = [compiled(arg, varying) for arg in args if not contains(arg, (Indicator, Cases))]
    if guards:
        return _guarded_product(guards, others)
    first, *rest = others

    def run(scope: Scope) -> Ball:
        product = first(scope)
        for part in rest:
            product = product * part(scope)
        return product if product.is_finite() else elementary.infinite_product([part(scope) for part in others])

    return run


def _guarded_product(guards: list[Formula], others: list[Formula]) -> Formula:
    """Where an indicator is zero, so is the product, whether or not the other factors are defined."""

    def run(scope: Scope) -> Ball:
        product, failure = ONE, None
        for guard in guards:
            try:
                factor = guard(scope)
            except DoesNotExist as error:
                failure = error
                continue
            if factor.is_zero():
                return ZERO
            product = product * factor
        if failure is not None:
            raise failure
        for part in others:
            product = product * part(scope)
        if product.is_finite():
            return product
        return elementary.infinite_product([part(scope) for part in (*guards, *others)])

    return run


@build.register(written.Fraction)
def _fraction(expr: Basic, varying: Varying) -> Formula:
    return compiled(written.Factors(expr.args[0], written.Raised(expr.args[1], S.NegativeOne)), varying)


@build.register(written.Root)
def _root(expr: Basic, varying: Varying) -> Formula:
    return compiled(written.Raised(expr.args[0], S.Half), varying)


@build.register(Pow)
@build.register(written.Raised)
def _power(expr: Basic, varying: Varying) -> Formula:
    base, exponent = (compiled(arg, varying) for arg in expr.args)
    if expr.args[1] == 2:
        return lambda scope: elementary.square(base(scope))
    effort, is_tail = effort_of(expr), contains(expr.args[0], (nodes.Phi, *nodes.TABULATED))

    def run(scope: Scope) -> Ball:
        try:
            x, y = base(scope), exponent(scope)
        except Undefined:
            if _is_over_a_pole(expr, varying, scope):
                return ZERO
            raise
        value = x**y
        if value.is_finite():
            return value
        if not is_signed(x):
            if y > 0 and y.is_integer() and x.is_finite():
                return ZERO.union(x.abs_upper() ** y).union(-(x.abs_upper() ** y))
            was_zero, x = x.is_zero(), settled(base, scope, effort, x)
            if (scope.diffuse or is_tail) and y < 0 and x.is_zero() and not was_zero:
                return UNKNOWN  # far in a tail, a difference of probabilities is too small to tell from 0
        if not is_signed(y):
            y = settled(exponent, scope, effort, y)
        return value if (value := x**y).is_finite() else elementary.edge_power(x, y)

    return run


def _is_over_a_pole(power: Basic, varying: Varying, scope: Scope) -> bool:
    """`1/Γ(0)` is zero, as the formula for the tail of a count needs when the tail starts at 0."""
    base, exponent = power.args
    if not (isinstance(base, nodes.GammaFunction | nodes.BetaFunction) and exponent.is_negative):
        return False
    return sum(compiled(argument, varying)(scope).is_zero() for argument in base.args) == 1


@build.register(Largest)
@build.register(Least)
@build.register(sympy.Max)
@build.register(sympy.Min)
def _extreme(expr: Basic, varying: Varying) -> Formula:
    parts = [compiled(arg, varying) for arg in expr.args]
    pick = larger if isinstance(expr, Largest | sympy.Max) else smaller
    return lambda scope: reduce(pick, [part(scope) for part in parts])


def larger(x: Ball, y: Ball) -> Ball:
    return x if x >= y else y if y >= x else x.max(y)


def smaller(x: Ball, y: Ball) -> Ball:
    return x if x <= y else y if y <= x else x.min(y)


@build.register(sympy.floor)
@build.register(sympy.ceiling)
def _rounded(expr: Basic, varying: Varying) -> Formula:
    formula, effort = compiled(expr.args[0], varying), effort_of(expr)
    down = isinstance(expr, sympy.floor)

    def run(scope: Scope) -> Ball:
        x = formula(scope)
        if x.is_exact() and not x.is_finite():
            return x
        if x.is_exact() or (near := x.unique_fmpz()) is None:
            return x.floor() if down else x.ceil()
        excess = settled(lambda sharper: formula(sharper) - near, scope, effort, x - near)
        if not (excess.is_zero() or is_signed(excess)):
            return UNKNOWN
        return arb(near - int(excess < 0) if down else near + int(excess > 0))

    return run
