"""Proofs of `=` and `∝` between plain expressions: by the normal form, case by case."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence

from sympy import Abs, Basic, Expr, S, Symbol

from symbayes.algebra.conditions import FALSE, TRUE, Condition, Equal, Greater, InRange, Relation, relation
from symbayes.algebra.nodes import Element, Inert, Label, by_name, contains, symbols_of
from symbayes.algebra.samples import Aggregate, loose_elements
from symbayes.algebra.written import rewritten, substitute
from symbayes.errors import CannotDerive, DoesNotExist
from symbayes.kernels.inversion import straight_line
from symbayes.model.facts import Facts
from symbayes.verify.proofs import (
    linear_forms,  # noqa: F401 - they add their rules
    special_forms,  # noqa: F401 - they add their rules
)
from symbayes.verify.proofs.field import OutOfReach
from symbayes.verify.proofs.normal_form import NormalForm

MAX_SPLITS = 5
MAX_LISTED_VALUES = 16
GIVING_UP = (OutOfReach, DoesNotExist, CannotDerive)
Method = Callable[[Expr, Expr, Facts], bool]


def proves_equal(left: Expr, right: Expr, facts: Facts) -> bool:
    """For all values that the facts allow and at which both are defined, with the given values put in."""
    return by_cases(_meet, left, right, facts)


def proves_proportional(left: Expr, right: Expr, varying: Sequence[Symbol], facts: Facts, equal: Method) -> bool:
    """`L(x) R(x') = L(x') R(x)`, where `x'` is a second value of what varies."""
    left, right = facts.data.put_in(left), facts.data.put_in(right)
    twins = {name: (Element if isinstance(name, Element) else Symbol)(f"{name.name}'", real=True) for name in varying}
    copied = [rewritten(test, twins) for test in facts.conditions if symbols_of(test) & twins.keys()]
    return equal(left * substitute(right, twins), substitute(left, twins) * right, facts.also(*copied))


def by_cases(method: Method, left: Expr, right: Expr, facts: Facts, splits: int = MAX_SPLITS) -> bool:
    """Tries the method as things stand, and then in each case of a condition or each value of a bounded count."""
    try:
        left, right, facts = _with_equalities_used(facts.data.put_in(left), facts.data.put_in(right), facts)
        left, right = facts.decided(left), facts.decided(right)
        if _attempt(method, left, right, facts):
            return True
        cases = _cases(left, right, facts) if splits else []
        return bool(cases) and all(
            by_cases(method, substitute(left, settled), substitute(right, settled), facts.also(test), splits - 1)
            for test, settled in cases
        )
    except GIVING_UP:
        return False


def _attempt(method: Method, left: Expr, right: Expr, facts: Facts) -> bool:
    try:
        return method(left, right, facts)
    except OutOfReach:
        return False


def _meet(left: Expr, right: Expr, facts: Facts) -> bool:
    return NormalForm(facts).equal(left, right)


def _with_equalities_used(left: Expr, right: Expr, facts: Facts) -> tuple[Expr, Expr, Facts]:
    """Each equation among the facts that can be solved for a symbol removes that symbol."""
    for test in facts.conditions:
        if isinstance(test, Equal) and (solution := _solved(facts.data.put_in(test), facts)):
            others = (substitute(other, solution) for other in facts.conditions if other != test)
            narrowed = Facts([other for other in others if other != FALSE], facts.data)
            return _with_equalities_used(substitute(left, solution), substitute(right, solution), narrowed)
    return left, right, facts


def _solved(test: Expr, facts: Facts) -> dict[Basic, Expr]:
    if not isinstance(test, Equal) or loose_elements(test):
        return {}
    if contains(test, Label):
        return {name: label for name, label in (test.args, test.args[::-1]) if name.is_symbol}
    gap = test.left - test.right
    for name in sorted(symbols_of(gap), key=by_name):
        line = None if isinstance(name, Element) else straight_line(gap, name)
        if line and facts.sign(line[0]):
            return {name: -line[1] / line[0]}
    return {}


def _cases(left: Expr, right: Expr, facts: Facts) -> list[tuple[Expr, dict[Basic, Expr]]]:
    """Conditions that cover all that the facts allow, each with what it settles."""
    for test in (*_relations(left), *_relations(right)):
        if contains(test, Label):
            return [(test, {test: TRUE}), (test.negated(), {test: FALSE})]
        signs = facts.signs(test.left - test.right)
        return [
            (relation(test.left, operator, test.right), {test: TRUE if sign in test.holds_for_signs else FALSE})
            for sign, operator in ((-1, "<"), (0, "="), (1, ">"))
            if sign in signs
        ]
    for name in sorted(symbols_of(left) | symbols_of(right), key=by_name):
        if not isinstance(name, Element) and (values := _few_values(name, facts)):
            return [(Equal(name, value), {}) for value in values]
    return []


def _few_values(name: Symbol, facts: Facts) -> list[Expr]:
    ranges = [facts.data.put_in(test) for test in facts.conditions if isinstance(test, InRange)]
    own = [test for test in ranges if isinstance(test, InRange) and test.args[0] == name]
    starts = [test.args[1] for test in own if test.args[1].is_Integer]
    if not starts or not facts.at_most(name, max(starts) + MAX_LISTED_VALUES - 1):
        return []
    values = [max(starts) + step for step in range(MAX_LISTED_VALUES)]
    return [value for value in values if facts.sign(value - name) != 1]


def _relations(expr: Basic) -> Iterator[Relation]:
    """Those that are the same throughout the formula: not inside a sum or an integral."""
    if not contains(expr, (Condition, Abs)) or isinstance(expr, Aggregate) or isinstance(expr, Inert) and expr.bound:
        return
    for arg in expr.args:
        yield from _relations(arg)
    if isinstance(expr, Relation) and not loose_elements(expr):
        yield expr
    elif isinstance(expr, Abs) and not loose_elements(expr):
        yield Greater(expr.args[0], S.Zero)
