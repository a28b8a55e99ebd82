"""Says in words what a value has failed to be."""

from __future__ import annotations

from sympy import Expr, S

from symbayes.algebra.conditions import MIRRORED, AllOf, InRange, Relation
from symbayes.algebra.nodes import symbols_of

_OF_ZERO = {">": "be positive", ">=": "not be negative", "<": "be negative", "<=": "not be positive"}
_OF_BOUND = {">": "be more than", ">=": "be at least", "<": "be less than", "<=": "be at most", "=": "be"}
_PARAMETERS = {
    "var": "variance",
    "sd": "standard deviation sd",
    "df": "degrees of freedom df",
    "lower": "lower end",
    "upper": "upper end",
}


def demand(condition: Expr) -> tuple[Expr, str, list[Expr]] | None:
    """What a simple condition is about, and what that "must" do, with the formulas for the words' slots."""
    if isinstance(condition, InRange):
        value, lower, upper = condition.args
        whole = "an integer (a whole number)"
        if upper is not S.Infinity:
            return value, f"be {whole} from {{}} to {{}}", [lower, upper]
        if lower in (0, 1):
            return value, f"be a {'positive' if lower else 'non-negative'} integer (a whole number)", []
        return (value, f"be {whole}", []) if lower is S.NegativeInfinity else (value, f"be {whole} from {{}}", [lower])
    if isinstance(condition, AllOf) and len(condition.args) == 2:
        first, second = condition.args
        if isinstance(first, Relation) and isinstance(second, Relation) and first.right == second.left:
            is_rising = {first.operator, second.operator} <= {"<", "<="}
            return (first.right, "lie between {} and {}", [first.left, second.right]) if is_rising else None
    if not isinstance(condition, Relation) or condition.operator == "!=":
        return None
    value, operator, bound = condition.left, condition.operator, condition.right
    if not symbols_of(value):
        value, operator, bound = bound, MIRRORED[operator], value
    if bound == 0 and operator in _OF_ZERO:
        return value, _OF_ZERO[operator], []
    return value, f"{_OF_BOUND[operator]} {{}}", [bound]


def needed(condition: Expr) -> tuple[str, list[Expr]]:
    """A clause such as "v must be positive (v > 0)"."""
    found = demand(condition)
    if found is None:
        return "it needs {}", [condition]
    value, words, bounds = found
    if isinstance(condition, InRange):
        return f"{{}} must {words}", [value, *bounds]
    return f"{{}} must {words} ({{}})", [value, *bounds, condition]


def parameter_title(name: str) -> str:
    return _PARAMETERS.get(name, name if len(name) > 2 else f"parameter {name}")
