"""Compiles conditions, and the expressions that depend on one."""

from __future__ import annotations

from collections.abc import Callable
from functools import lru_cache

from sympy import Basic, floor

from symbayes.algebra import conditions as cond
from symbayes.algebra import written
from symbayes.algebra.nodes import Label
from symbayes.errors import CannotDerive, Undefined
from symbayes.numeric.balls import ONE, UNKNOWN, ZERO, Ball, is_infinite, is_signed, sign_of, two_to
from symbayes.numeric.evaluate.formulas import Varying, build, compiled, effort_of, inputs
from symbayes.numeric.evaluate.scope import CLOSED, Formula, Scope, settled

Test = Callable[[Scope], bool]
_CLEAR_BITS = 24  # a difference known to fewer bits than this may be a tie


class Undecided(CannotDerive):
    """The two sides of a comparison are not known well enough."""


@lru_cache(maxsize=4096)
def tested(condition: Basic, varying: Varying, tie_bits: int | None = None) -> Test:
    """With `tie_bits`, sides that agree to that many bits count as equal in `=` and `!=`."""
    if isinstance(condition, written.Named | written.Answered):
        return tested(condition.args[0], varying, tie_bits)
    if isinstance(condition, written.Filled):
        return tested(written.rewritten(condition.args[0], condition.values), varying, tie_bits)
    if isinstance(condition, cond.AllOf | cond.AnyOf):
        parts = [tested(part, varying, tie_bits) for part in condition.args]
        return _joined(parts, decisive=isinstance(condition, cond.AnyOf))
    if isinstance(condition, cond.InRange):
        value, lower, upper = condition.args
        nearest = floor(written.Terms(value, written.Decimal("0.5")), evaluate=False)
        links = cond.AtMost(lower, nearest), cond.AtMost(nearest, upper), cond.Equal(value, nearest)
        return tested(cond.AllOf(*links), varying, tie_bits)
    if not isinstance(condition, cond.Relation):
        raise CannotDerive("{} is not a condition", condition)
    order = _order(condition, varying, tie_bits if isinstance(condition, cond.Equal | cond.Unequal) else None)
    signs = condition.holds_for_signs
    return lambda scope: order(scope) in signs


def _joined(parts: list[Test], decisive: bool) -> Test:
    def run(scope: Scope) -> bool:
        for part in parts:  # noqa: SIM110 - quicker than a generator, in the innermost loop
            if part(scope) is decisive:
                return decisive
        return not decisive

    return run


def _order(relation: cond.Relation, varying: Varying, tie_bits: int | None) -> Callable[[Scope], int]:
    """The sign of left minus right."""
    left, right = (compiled(side, varying) for side in relation.args)
    effort, names = effort_of(relation), inputs(relation)
    tolerance = None if tie_bits is None else two_to(-tie_bits)

    def run(scope: Scope) -> int:
        x, y = left(scope), right(scope)
        if isinstance(x, Label) or isinstance(y, Label):
            if not isinstance(relation, cond.Equal | cond.Unequal):
                raise Undefined("labels have no order")
            return 0 if type(x) is type(y) and x == y else 1
        gap = x - y
        if not gap.is_finite() and (is_infinite(x) or is_infinite(y)):
            return 1 if x > y else -1 if x < y else 0
        if tolerance is not None and abs(gap) <= abs(x) * tolerance:
            return 0
        if gap.rel_accuracy_bits() > _CLEAR_BITS:
            return sign_of(gap)
        if scope.diffuse and effort != CLOSED and gap.is_finite() and not names.isdisjoint(scope.own):
            return sign_of(gap.mid())
        if x.rel_accuracy_bits() >= scope.goal and scope.is_rounded(names):
            return 0
        gap = settled(lambda sharper: left(sharper) - right(sharper), scope, effort, gap)
        if (
            not (gap.is_zero() or is_signed(gap))
            and not min(x.rel_accuracy_bits(), y.rel_accuracy_bits()) >= scope.goal
        ):
            raise Undecided("whether {} holds cannot be decided numerically", relation)
        return sign_of(gap)

    return run


@build.register(cond.Indicator)
def _indicator(expr: cond.Indicator, varying: Varying) -> Formula:
    return _choice(tested(expr.args[0], varying), lambda scope: ONE, lambda scope: ZERO)


@build.register(cond.Cases)
def _cases(expr: cond.Cases, varying: Varying) -> Formula:
    then, condition, otherwise = expr.args
    return _choice(tested(condition, varying), compiled(then, varying), compiled(otherwise, varying))


def _choice(test: Test, then: Formula, otherwise: Formula) -> Formula:
    def run(scope: Scope) -> Ball:
        try:
            branch = then if test(scope) else otherwise
        except Undecided:
            return UNKNOWN
        return branch(scope)

    return run
