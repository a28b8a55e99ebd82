"""What a step with arrays states and mentions, and the part of the model that has none."""

from __future__ import annotations

from sympy import Basic, Expr, S, Symbol, Tuple

from symbayes.algebra.calculus import Binder
from symbayes.algebra.conditions import Indicator, InRange, Relation, conjuncts
from symbayes.algebra.kernel import Support
from symbayes.algebra.matrices import nodes
from symbayes.algebra.nodes import contains, has_arrays, subexpressions, symbols_of
from symbayes.algebra.queries import DensityOf, Distribution, Query, Quoted, Subject, Summary
from symbayes.algebra.written import Factors, plain
from symbayes.model.data import Data
from symbayes.model.model import Model
from symbayes.model.working import Step
from symbayes.oracle.matrices.world import Stated


def stated_law(step: Step, model: Model) -> tuple[tuple[Expr, frozenset[Expr]], Stated] | None:
    """The law that a step states, in full."""
    left, right = step.left, step.right
    if step.relation == "~" and isinstance(left, Subject) and isinstance(right, Distribution):
        density, x = right.args[0], right.args[1].expr
        support = (
            _support(density, x)
            if right.family != "Categorical"
            else Support(S.One, nodes.shape_of(right.parameters[0][1])[0], True)
        )
        law = Stated(x, density, support, right.family, tuple(value for _, value in right.parameters))
        quantity = plain(left.quantity)
        quantity = x if isinstance(x, Tuple) else quantity
        return ((quantity, frozenset(left.conditions.args)), law) if model.random_in(quantity) else None
    if (
        step.relation == "="
        and isinstance(left, DensityOf)
        and len(left.points) == 1
        and contains(right, Binder)
        and not contains(right, Query)
    ):
        x = left.points[0].variable
        if (
            x in model.variables
            and left.points[0].value == x
            and not x.is_Matrix
            and x not in left.conditions.observed
            and model.variables[x].size is None
        ):
            return (x, frozenset(left.conditions.args)), Stated(x, right, model.variables[x].law.support)
    return None


def _support(density: Expr, x: Expr) -> Support:
    last = density.args[-1] if isinstance(density, Factors) else S.One
    support = Support()
    for test in conjuncts(last.args[0]) if isinstance(last, Indicator) else ():
        if isinstance(test, InRange):
            return Support(test.args[1], test.args[2], True)
        if isinstance(test, Relation):
            is_upper = (test.left == x) == (test.operator[0] == "<")
            support = support._replace(
                **{"upper" if is_upper else "lower": test.right if test.left == x else test.left}
            )
    return support


def mentioned_in(step: Step) -> Basic:
    """Every name in a step, also those that a query is about."""
    parts = [step.left, step.right, *step.where]
    names: set[Symbol] = set(step.varying)
    for part in parts:
        names |= symbols_of(part)
        for node in subexpressions(part) if contains(part, Query) else ():
            names |= symbols_of(node.expr) if isinstance(node, Quoted) else getattr(node, "bound", set())
    return Tuple(*names)


def has_lists(step: Step) -> bool:
    if step.relation == "~":
        return False
    sides = (step.left, step.right)
    return (
        any(has_arrays(side) or isinstance(side, Tuple) for side in sides)
        or isinstance(step.left, Summary)
        and isinstance(plain(step.left.subject.quantity), Tuple)
    )


def without_arrays(model: Model, data: Data) -> tuple[Model, Data]:
    if not model.has_arrays and not any(name.is_Matrix for name in data.symbols):
        return model, data
    kept = [variable for name, variable in model.variables.items() if not model.involves_arrays(name)]
    gone = {name for name in (*model.variables, *data.symbols) if name.is_Matrix or not name.is_symbol} | (
        model.variables.keys() - {v.symbol for v in kept}
    )
    return Model(
        kept, [test for test in model.assumptions if not has_arrays(test) and not symbols_of(test) & gone]
    ), data.without(gone)
