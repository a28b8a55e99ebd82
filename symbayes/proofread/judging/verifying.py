"""Puts a reading to the verifier, at the points where both sides seemed to have values."""

from __future__ import annotations

from functools import cache

import numpy as np
from sympy import Expr, Rational, Symbol

from symbayes.algebra.calculus import IntegralOf, LimitOf, SumOf, Values
from symbayes.algebra.lowering import CONSTANTS, Lowering
from symbayes.algebra.nodes import symbol
from symbayes.algebra.written import Absolute, Exp, Negated, Terms, plain, substitute
from symbayes.derive.context import Context
from symbayes.notation import tree
from symbayes.notation.tree import Node
from symbayes.problem.claims.constants import IN_LOGS
from symbayes.problem.workspace import Workspace
from symbayes.proofread.judging.readings import Reading, symbols_in
from symbayes.verify.claims import Finding, Link
from symbayes.verify.spot_checks import judge_at

_BINDERS = {"integral": IntegralOf, "sum": SumOf, "limit": LimitOf}


class _ClosedLowering(Lowering):
    """An integral is left to quadrature: no working is wanted."""

    def __init__(self) -> None:
        super().__init__("")
        self._known: dict[int, tuple[Node, Expr]] = {}  # a closed formula shares many of its parts

    def lower_any(self, node: Node) -> Expr:
        if id(node) not in self._known:
            self._known[id(node)] = node, super().lower_any(node)
        return self._known[id(node)][1]

    def name(self, node: tree.Name) -> Expr:
        return CONSTANTS[node.name] if node.name in CONSTANTS else _symbol(node.name)

    def is_call(self, node: tree.Call) -> bool:
        return True

    def call(self, node: tree.Call) -> Expr:
        if node.name not in (*_BINDERS, "derivative"):
            return super().call(node)
        body, variable, *others = (plain(self.lower(part)) for part in node.arguments)
        if node.name == "derivative":
            return substitute(body.diff(variable), {variable: others[0]})
        return _BINDERS[node.name](body, variable, *others)


def _symbol(name: str) -> Symbol:
    return symbol(f"_{name}")


@cache
def _no_model() -> Context:
    return Workspace().context()


def verified(reading: Reading, sides: list[Node], places: list[int], may_prove: bool = False) -> Finding:
    """At the points with these numbers. Those of a witness are keyed by the names in the sides."""
    names = sorted({*symbols_in(sides[0]), *symbols_in(sides[1])})
    left, right = map(_ClosedLowering().lower, sides)
    relation, varying = reading.setting.relation, tuple(_symbol(name) for name in names if reading.is_varied(name))
    if slack := reading.slack(sides):
        link = Link(Absolute(Terms(left, Negated(right))), "<=", Rational(f"{slack:.0e}"))
    elif relation == IN_LOGS:
        link = Link(Exp(left), "∝", Exp(right), varying, in_logs=True)
    else:
        link = Link(left, relation, right, varying)

    def point(which: int, place: int) -> Values:
        values = (np.ravel(reading.points[which].of(name)) for name in names)
        return {_symbol(name): Rational(str(row[place % len(row)])) for name, row in zip(names, values, strict=True)}

    spots = [(point(0, place), point(-1, place)) for place in places[: 1 if not names else 2 if len(names) > 8 else 3]]
    return judge_at(link, _no_model(), spots, may_prove and not slack)


def values_by_name(point: Values) -> dict[str, float]:
    return {name.name[1:]: float(value) for name, value in point.items()}
