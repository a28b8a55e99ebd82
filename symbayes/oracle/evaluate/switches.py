"""Where an expression jumps or has a corner: a quadrature must be cut there."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from functools import lru_cache
from itertools import combinations, permutations

from sympy import Abs, Basic, Expr, Mul, S, Symbol, ceiling, floor

from symbayes.algebra.calculus import Binder, Computed
from symbayes.algebra.conditions import Cases, Extreme, InRange, Relation
from symbayes.algebra.nodes import Label, contains, symbols_of
from symbayes.algebra.queries import Average, Query
from symbayes.algebra.written import Absolute, Factors, Filled, Fraction, Named, Negated, Terms
from symbayes.oracle.evaluate.arithmetic import Number, Real
from symbayes.oracle.evaluate.columns import elements_of, members
from symbayes.oracle.evaluate.formulas import Env, compiled, function_of, replaced
from symbayes.oracle.integrate.searches import roots

STEPS = range(-30, 31)  # of a floor or a ceiling
KINDS = (floor, ceiling, Abs, Absolute, Extreme, InRange, Relation)


@lru_cache(maxsize=8192)
def switches(expr: Basic) -> tuple[Expr, ...]:
    """Expressions whose signs choose between the smooth pieces; inner ones first."""
    if isinstance(expr, Average):  # it jumps with what it holds fixed, as P(z < 0 and t < 1 | t) does
        free = symbols_of(expr) - expr.bound
        return tuple(s for s in switches(expr.body) if symbols_of(s) <= free and not elements_of(s))
    if not contains(expr, KINDS) or isinstance(expr, Query | Binder | Computed):
        return ()
    if isinstance(expr, Named | Filled):
        return switches(expr.args[0] if isinstance(expr, Named) else replaced(expr.args[0], expr.values))
    if isinstance(expr, Relation) and isinstance(step := expr.left, floor | ceiling) and expr.right.is_Integer:
        near = int(expr.right)  # no other step changes the verdict
        return (*switches(step.args[0]), *(difference(step.args[0], S(k)) for k in range(near - 1, near + 2)))
    found = [switch for arg in expr.args for switch in switches(arg)]
    if isinstance(expr, Abs | Absolute):
        found.append(expr.args[0])
    elif isinstance(expr, floor | ceiling):
        found += [difference(expr.args[0], S(step)) for step in STEPS]
    elif isinstance(expr, KINDS):
        pairs = [expr.args[:2], expr.args[::2]] if isinstance(expr, InRange) else combinations(expr.args, 2)
        found += [difference(*pair) for pair in pairs if not any(map(_is_special, pair))]
        if isinstance(expr, Relation):  # `max(u, v) < c` turns on `u < c`, whatever `v` is
            sides = ((side, other) for side, other in permutations(expr.args) if isinstance(side, Extreme))
            found += [difference(part, other) for side, other in sides for part in side.args if symbols_of(part)]
            for side, other in permutations(expr.args):  # so does a choice between ends, whichever is chosen
                cases = (node for node in side.atoms(Cases) if symbols_of(node) == symbols_of(side) != set())
                found += [difference(replaced(side, {node: end}), other) for node in cases for end in node.args[::2]]
        if S.Zero in expr.args:
            # The sign of `u v` turns on `u` alone, which matters to an integral over `u` around one over `v`.
            found += [part for side in expr.args if isinstance(side, Mul | Factors | Fraction) for part in side.args]
    return tuple(dict.fromkeys(found))


def difference(left: Expr, right: Expr) -> Expr:
    return Terms(left, Negated(right))


def _is_special(side: Expr) -> bool:
    return side is S.Infinity or side is S.NegativeInfinity or contains(side, Label)


def cuts(
    found: Iterable[Expr],
    variable: Symbol,
    env: Env,
    ends: tuple[Number, Number],
    real: Real,
    near: Callable[[], Sequence[Number]] = tuple,
) -> list[Number]:
    """The values of the variable at which any of these switches changes sign."""
    points: list[Number] = []
    for switch in found:
        if variable not in symbols_of(switch):
            continue
        formula, elements = compiled(switch, real), elements_of(switch)
        for row, _ in members(elements, env, ends_only=True) if elements else [(env, 1)]:
            points.extend(roots(function_of(formula, variable, row), *ends, real, lambda: [*points, *near()]))
    return points
