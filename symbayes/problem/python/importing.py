"""Python's values and SymPy's expressions, on their way into a problem. They become what a user would have typed."""

from __future__ import annotations

import math
import numbers
from collections.abc import Iterable, Mapping
from decimal import Decimal
from typing import Any

import sympy
from sympy.printing.str import StrPrinter

from symbayes.errors import InputError
from symbayes.notation import tree
from symbayes.notation.names import canonical
from symbayes.notation.plain import parse_statement
from symbayes.notation.tree import Node, Statement

_FUNCTIONS = {
    **{name: name for name in ("exp", "log", "floor", "sin", "cos", "atan2", "sech", "erf", "binomial")},
    **{name: name for name in ("besseli", "besselk", "tan", "atan", "sinh", "cosh", "tanh")},
    **{"gamma": "Gamma", "beta": "B", "Abs": "abs", "Min": "min", "Max": "max", "ceiling": "ceil"},
}
_CONSTANTS = {sympy.pi: "pi", sympy.E: "exp(1)", sympy.oo: "inf", -sympy.oo: "(-inf)"}
_ASSUMPTIONS = {"positive": "> 0", "negative": "< 0", "nonnegative": ">= 0", "nonpositive": "<= 0"}
_LOOSE = (tree.Sum, tree.Product, tree.Unary, tree.Binary, tree.Choice, tree.Compare)


class _Typist(StrPrinter):
    """Writes an expression in the plain notation, and refuses what that has no word for."""

    def _print(self, expr: Any, **options: Any) -> str:
        kind = type(expr).__name__
        if expr in _CONSTANTS:
            return _CONSTANTS[expr]
        if expr.is_Symbol and expr.name.isidentifier():
            return str(expr.name)
        if expr.is_Float:
            return repr(float(expr))
        if expr.is_Rational or expr.is_Add or expr.is_Mul or expr.is_Pow:
            return str(super()._print(expr, **options))
        parts = [self._print(arg) for arg in expr.args] if kind != "Piecewise" else []
        if kind in _FUNCTIONS and not isinstance(expr, sympy.core.function.AppliedUndef):
            return f"{_FUNCTIONS[kind]}({', '.join(parts)})"
        if kind == "factorial":
            return f"(({parts[0]})!)"
        if kind == "polygamma" and parts[0] in ("0", "1"):
            return f"{'digamma' if parts[0] == '0' else 'trigamma'}({parts[1]})"
        if expr.is_Relational:
            return f" {expr.rel_op} ".join(parts)
        if kind in ("And", "Or"):
            return f"({f' {kind.lower()} '.join(parts)})"
        if kind == "Piecewise" and expr.args[-1].cond is sympy.true:
            cases = "".join(f"{self._print(value)} if {self._print(test)} else " for value, test in expr.args[:-1])
            return f"({cases}{self._print(expr.args[-1].expr)})"
        raise InputError(f"the language has nothing for SymPy's {expr}")


def typed(value: object) -> str:
    """A number, a label, a SymPy expression, or a list of such, in the plain notation."""
    value = python_value(value)
    if isinstance(value, tuple):
        return f"[{', '.join(map(typed, value))}]"
    if isinstance(value, str):
        if '"' in value or "\n" in value:
            raise InputError(f"a label cannot hold a quotation mark or a line break, as {value!r} does")
        return f'"{value}"'
    return _Typist().doprint(value) if isinstance(value, sympy.Basic) else repr(value)


def python_value(value: Any) -> Any:
    """A finite `int` or `float`, a `str`, a SymPy expression, or a tuple of such, from whatever holds one."""
    if type(value) is int or isinstance(value, float) and math.isfinite(value):
        return value if type(value) is int else float(value)
    if isinstance(value, str):
        return str(value)
    if getattr(value, "is_Matrix", False) is True:
        return python_value(value.tolist() if value.cols > 1 else list(value))
    if isinstance(value, sympy.Basic):
        return value
    if hasattr(value, "to_numpy") or hasattr(value, "tolist"):
        return python_value(value.tolist() if hasattr(value, "tolist") else value.to_numpy())
    if isinstance(value, numbers.Integral):
        return int(value)
    if isinstance(value, numbers.Rational) or isinstance(value, Decimal) and value.is_finite():
        return sympy.Rational(str(value))
    if isinstance(value, Iterable) and not isinstance(value, Mapping | set | frozenset | bytes):
        return tuple(_members(value))
    raise InputError(f"{value!r:.40} is missing, or is not a finite number")


def _members(values: Iterable[Any]) -> Iterable[Any]:
    for position, value in enumerate(values, 1):
        try:
            yield python_value(value)
        except InputError as error:
            error.message += f" (value {position})"
            raise


def symbols_in(values: Iterable[object]) -> dict[str, sympy.Symbol]:
    """The caller's own symbols, under our spelling of their names."""
    expressions = (value for value in values if isinstance(value, sympy.Basic | sympy.MatrixBase))
    return {canonical(each.name): each for expr in expressions for each in sorted(expr.free_symbols, key=str)}


def assumption_on(symbol: sympy.Symbol) -> str | None:
    """What a symbol's SymPy assumptions say, as an `assume` line."""
    signs = [f"{symbol.name} {test}" for name, test in _ASSUMPTIONS.items() if getattr(symbol, f"is_{name}")]
    conditions = signs[:1] + ([f"{symbol.name} in -inf..inf"] if symbol.is_integer else [])
    return f"assume {', '.join(conditions)}" if conditions else None


def read_formula(value: object) -> Node:
    return parse_statement(f"derive {typed(value)}").items[0]


def with_formulas(statement: Statement, formulas: Mapping[str, Node]) -> Statement:
    """Each formula in the place of its name, but not in the place of an argument's label."""

    def put(node: Any, is_argument: bool = False) -> Any:
        if isinstance(node, tree.Name) and node.name in formulas:
            formula = tree.placed(formulas[node.name], node.span)
            return tree.Group((formula,), node.span) if isinstance(formula, _LOOSE) else formula
        if isinstance(node, tree.Call):
            if node.name in formulas and not node.square and not node.conditions:
                raise InputError(f"{node.name} is a formula, not a function: write it alone", span=node.span)
            takes_labels = node.name not in ("I", "P")
            lists = (tuple(put(part, takes_labels) for part in parts) for parts in (node.arguments, node.conditions))
            return tree.Call(node.name, next(lists), next(lists), node.square, node.span)
        if is_argument and isinstance(node, tree.Compare) and tree.as_named(node):
            return node._replace(operands=(node.operands[0], *put(node.operands[1:])))
        if isinstance(node, tree.Node):
            return type(node)(*map(put, node[:-1]), node.span)  # type: ignore[call-arg]
        return tuple(map(put, node)) if isinstance(node, tuple) else node

    return statement._replace(items=put(statement.items), ranges=put(statement.ranges)) if formulas else statement
