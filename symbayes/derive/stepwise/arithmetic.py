"""What a derived step is replayed in: fractions while they are short, then balls; or formulas, where values lack."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from functools import lru_cache
from operator import itemgetter
from typing import Any, TypeAlias

from flint import arb, fmpq
from sympy import Basic, Expr, Rational, S, Symbol

from symbayes.algebra.conditions import AllOf, AnyOf, Condition, InRange, Relation
from symbayes.algebra.gammas import with_gammas_evaluated
from symbayes.algebra.nodes import Label, symbol
from symbayes.algebra.written import rebuilt, substitute
from symbayes.errors import CannotDerive
from symbayes.model.facts import Facts
from symbayes.numeric.balls import sign_of
from symbayes.numeric.evaluate.formulas import compiled
from symbayes.numeric.evaluate.scope import Scope

Value: TypeAlias = Any
"""A fraction, a ball, a label, or an expression."""
Function = Callable[[Sequence[Value]], Value]
EXACT_BITS = 96
_SMALL = 40  # up to here a factorial or a power is tried as a fraction


class NeedsSymbols(CannotDerive):
    """A symbol has no value."""


def as_value(expr: Expr) -> Value:
    return fmpq(expr.p, expr.q) if expr.is_Rational else expr


def as_expr(value: Value) -> Expr:
    return Rational(int(value.p), int(value.q)) if isinstance(value, fmpq) else S(value)


class Numbers:
    """Arb has to be at `bits` while it is used."""

    one = fmpq(1)

    def __init__(self, bits: int) -> None:
        self.bits = bits
        self._applied = lru_cache(maxsize=4096)(self._apply)

    def given(self, expr: Expr) -> Value:
        if expr.is_Rational or isinstance(expr, Label):
            return as_value(expr)
        return self.function(expr, ())(())

    def short(self, value: Value) -> Value:
        return arb(value) if isinstance(value, fmpq) and value.height_bits() > EXACT_BITS else value

    def is_zero(self, value: Value) -> bool:
        return bool(value == 0)

    def sign(self, value: Value) -> int | None:
        return 0 if value == 0 else sign_of(arb(value)) or None

    def function(self, expr: Expr, slots: Sequence[Expr]) -> Function:
        if expr in slots:
            return itemgetter(slots.index(expr))
        if expr.is_Rational or isinstance(expr, Label):
            value = as_value(expr)
            return lambda _: value
        if expr.is_symbol:
            raise NeedsSymbols("this needs a given value of {}", expr)
        parts = [self.function(arg, slots) for arg in expr.args]
        if expr.is_Add:
            return lambda values: sum([part(values) for part in parts])
        if expr.is_Mul:
            return lambda values: math.prod([part(values) for part in parts])
        if expr.is_Pow:
            base, exponent = parts
            return lambda values: self._power(base(values), exponent(values))
        if isinstance(expr, Condition):
            return lambda values: _holds(expr, [part(values) for part in parts])

        def applied(values: Sequence[Value]) -> Value:
            arguments = tuple(part(values) for part in parts)
            return (self._apply if arb in map(type, arguments) else self._applied)(expr, arguments)

        return applied

    def _power(self, base: Value, exponent: Value) -> Value:
        if isinstance(exponent, fmpq) and exponent.q == 1 and (abs(exponent) <= _SMALL or base == 0):
            if base == 0 and exponent < 0:
                raise CannotDerive("a density is not defined at these values")
            return self.short(base ** int(exponent))
        return base if base == 1 or base == 0 and exponent > 0 else arb(base) ** exponent

    def _apply(self, node: Expr, arguments: tuple[Value, ...]) -> Value:
        if arguments and all(isinstance(value, fmpq) and value.q == 1 and abs(value) <= _SMALL for value in arguments):
            exact = with_gammas_evaluated(rebuilt(node, list(map(as_expr, arguments))))
            if exact.is_Rational:
                return self.short(as_value(exact))
        names = placeholders("argument", len(arguments))
        scope = Scope(dict(zip(names, map(arb, arguments), strict=True)), self.bits, self.bits - 32)
        return compiled(node.func(*names) if names else node)(scope)


class Formulas:
    one = S.One

    def __init__(self, facts: Facts) -> None:
        self.facts = facts

    def given(self, expr: Expr) -> Value:
        return as_value(expr)

    def short(self, value: Value) -> Value:
        return self.facts.tidy(value)

    def is_zero(self, value: Value) -> bool:
        return bool(value == 0)

    def sign(self, value: Value) -> int | None:
        return self.facts.sign(value)

    def function(self, expr: Expr, slots: Sequence[Expr]) -> Function:
        return lambda values: substitute(expr, dict(zip(slots, map(as_expr, values), strict=True)))


Arithmetic = Numbers | Formulas


@lru_cache(maxsize=256)
def placeholders(word: str, count: int) -> tuple[Symbol, ...]:
    """No user's name has a space."""
    return tuple(symbol(f"{word} {k}") for k in range(count))


def _holds(condition: Condition, values: Sequence[Value]) -> bool:
    if isinstance(condition, AllOf | AnyOf):
        return (all if isinstance(condition, AllOf) else any)(values)
    if any(isinstance(value, Basic) and not isinstance(value, Label) for value in values):
        raise CannotDerive("this needs the values that decide whether {}", condition)
    if isinstance(condition, InRange):
        value, lower, upper = values
        return bool(isinstance(value, fmpq) and value.q == 1 and arb(lower) <= arb(value) <= arb(upper))
    assert isinstance(condition, Relation)
    left, right = values
    if isinstance(left, Label) or isinstance(right, Label):
        return (0 if type(left) is type(right) and left == right else 1) in condition.holds_for_signs
    gap = left - right
    if not (gap == 0 or gap > 0 or gap < 0):
        raise CannotDerive("the numbers are too close to tell whether {}", condition)
    return (0 if gap == 0 else 1 if gap > 0 else -1) in condition.holds_for_signs
