"""Rough values of closed formulas, at a dozen points at once.

They only choose the reading, the repair and the points that are put to the verifier, which gives every verdict.
"""

from __future__ import annotations

import math
import re
from collections.abc import Callable, Collection, Mapping
from functools import lru_cache, reduce
from random import Random
from typing import Any

import mpmath
import numpy as np
from numpy.typing import NDArray

from symbayes.notation import tree
from symbayes.notation.tree import Node

Array = NDArray[np.float64]
COUNT = 12  # of points; the first has simple values, for a counterexample that is easy to follow

_CONSTANTS = {"pi": math.pi, "e": math.e, "inf": math.inf}
_CHANCES = re.compile(r"(p|q|w|t|theta|pi|rho|phi|eta|u)(?![a-z])")
_DATA = re.compile(r"[xyzXYZrsv](?![a-z])")
_COUNTS = re.compile(r"(n|N|nu|m)(?![a-z])")
_RANGES = ((0.12, 0.88), (1.2, 4.4), (6.0, 9.0))
_ZEROS = np.zeros(COUNT)
_STEPS = np.arange(-200, 201)[:, None] / 50
_INTERIOR = slice(100, 301)  # of the nodes: nearer to its ends, a function may overflow
_SIGNS: dict[str, Callable[..., Any]] = {
    "+": np.add,
    "-": np.subtract,
    "*": np.multiply,
    "/": np.divide,
    "^": np.power,
    "and": np.multiply,
    "or": np.maximum,
    "<": np.less,
    "<=": np.less_equal,
    ">": np.greater,
    ">=": np.greater_equal,
    "=": np.equal,
    "!=": np.not_equal,
}


def _each(function: Callable[..., Any], most: int = 10**5) -> Callable[..., Array]:
    def guarded(*arguments: float) -> float:
        try:
            return float(function(*arguments))
        except (ArithmeticError, ValueError, TypeError, mpmath.libmp.NoConvergence):
            return math.nan

    def applied(*arguments: Array) -> Array:
        if np.broadcast(*arguments).size > most:
            return np.array(math.nan)
        return np.asarray(np.frompyfunc(guarded, len(arguments), 1)(*arguments), float)

    return applied


_gamma = _each(lambda x: math.gamma(x) if x > 0 else math.nan)
_FUNCTIONS: dict[str, Callable[..., Any]] = {
    **{name: getattr(np, name) for name in ("exp", "log", "sqrt", "abs", "sin", "cos", "tan", "sinh", "cosh", "tanh")},
    "atan": np.arctan,
    "floor": np.floor,
    "ceil": np.ceil,
    "I": lambda x: x,
    "min": lambda *values: reduce(np.minimum, values),
    "max": lambda *values: reduce(np.maximum, values),
    "logit": lambda x: np.log(x / (1 - x)),
    "Gamma": _gamma,
    "B": lambda a, b: _gamma(a) * _gamma(b) / _gamma(a + b),
    "erf": _each(math.erf),
    "Phi": _each(lambda x: math.erfc(-x / math.sqrt(2)) / 2),
    "digamma": _each(mpmath.fp.digamma, 10 * COUNT),
    "trigamma": _each(lambda x: mpmath.psi(1, x), COUNT),
    "besseli": _each(mpmath.besseli, COUNT),
    "besselk": _each(mpmath.besselk, COUNT),
}


@lru_cache(maxsize=4096)
def drawn(name: str, spread: int, is_second: bool) -> Array:
    """Positive values. At the first points a letter has the size that it usually has; at the others, any size.

    Where those leave a side undefined, `spread` 1 makes data small and all else large, 2 draws other sizes, and
    3 makes all but counts small.
    """
    stem = re.sub(r"\d*(_at\d|_draws*\d)?$", "", name)
    sizes, values = Random(f"{stem} {spread}"), Random(f"{name} {is_second}")
    usual = 0 if _CHANCES.match(name) else 2 if _COUNTS.match(name) else 1
    if spread == 1:
        usual = 0 if _DATA.match(name) or usual == 0 else 2
    kinds = [
        usual if spread < 2 and (k < 4 or sizes.random() < 0.4) else sizes.randrange(2 + (k > 8)) for k in range(COUNT)
    ]
    kinds = [0] * COUNT if spread == 3 else kinds
    kinds = [usual if usual == 2 and spread != 1 or name.startswith("w_") else kind for kind in kinds]
    found = [values.uniform(*_RANGES[kind]) for kind in kinds]
    digits = [0 if kind == 2 or kind == 1 and not k else 1 if not k else 3 for k, kind in enumerate(kinds)]
    return np.array(list(map(round, found, digits)), float)


class Points:
    """`is_varied` picks the symbols that take their second values, for a `∝`."""

    def __init__(
        self, fixed: Mapping[str, Any], spread: int = 0, is_varied: Callable[[str], bool] = lambda name: False
    ) -> None:
        self.fixed, self.spread, self.is_varied = fixed, spread, is_varied
        self._known: dict[int, tuple[Node, Any]] = {}
        self._inner: dict[object, Points] = {}
        self._is_within = False  # an integral or a series

    def of(self, name: str) -> Any:
        if name in self.fixed or name in _CONSTANTS:
            return np.float64(1) * self.fixed.get(name, _CONSTANTS.get(name))
        return drawn(name, self.spread, self.is_varied(name))

    def values(self, node: Node) -> Array:
        """The caller has to silence NumPy's warnings."""
        found: Array = self._value(node) + _ZEROS
        return found

    def _value(self, node: Node) -> Any:
        if (known := self._known.get(id(node))) is None:
            known = self._known[id(node)] = node, self._worked_out(node)
        return known[1]

    def _worked_out(self, node: Node) -> Any:
        if type(node) is tree.Name:
            return self.of(node.name)
        match node:
            case tree.Sum(parts, signs) | tree.Product(parts, signs):
                value = self._value(parts[0])
                for sign, part in zip(signs, parts[1:], strict=True):
                    value = _SIGNS[sign](value, self._value(part))
                return value
            case tree.Number(text):
                return np.float64(text)
            case tree.Binary(sign, left, right):
                return _SIGNS[sign](self._value(left), self._value(right))
            case tree.Unary(_, operand):
                return -self._value(operand)
            case tree.Call("integral" | "sum" | "derivative" | "limit"):
                return self._bound(node)
            case tree.Call(name, arguments) if name in _FUNCTIONS:
                return _FUNCTIONS[name](*map(self._value, arguments))
            case tree.Compare(parts, signs) if {*signs} <= {*_SIGNS}:
                values = list(map(self._value, parts))
                return 1.0 * reduce(np.multiply, (_SIGNS[sign](*values[k : k + 2]) for k, sign in enumerate(signs)))
            case tree.Choice(then, condition, otherwise):
                return np.where(self._value(condition), self._value(then), self._value(otherwise))
        return np.float64(math.nan)

    def _at(self, node: tree.Call, value: Any, label: object, is_within: bool = False) -> Any:
        """Its body, with the variable at these values."""
        key = (node.arguments[1][0], label, *map(id, node.arguments[2:]))
        if key not in self._inner:
            self._inner[key] = Points({**self.fixed, str(node.arguments[1][0]): value}, self.spread, self.is_varied)
            self._inner[key]._is_within = is_within or self._is_within
        return self._inner[key]._value(node.arguments[0])

    def _bound(self, node: tree.Call) -> Any:
        ends = list(map(self._value, node.arguments[2:]))
        if node.name == "derivative":
            step = 0.004 * np.maximum(np.abs(ends[0]), 0.25)
            f = {k: self._at(node, ends[0] + k * step, k) for k in (-3, -2, -1, 1, 2, 3)}
            return (45 * (f[1] - f[-1]) - 9 * (f[2] - f[-2]) + f[3] - f[-3]) / (60 * step)
        if node.name == "limit":
            near, far = (self._at(node, np.sign(ends[0]) * x, x) for x in (1e8, 1e9))
            return np.where(np.abs(near - far) < 1e-6 * (1 + np.abs(far)), np.round(far, 12), math.nan)
        if self._is_within:
            return np.float64(math.nan)
        places, weights = (ends[0] + np.arange(120)[:, None], 1.0) if node.name == "sum" else _rule(*ends)
        terms = np.broadcast_to(self._at(node, places, node.name, True) * weights, (len(places), COUNT))
        is_defined = np.isfinite(terms[_INTERIOR]).all(0) | np.isinf(ends[0] - ends[1])
        return np.where(is_defined, _total(terms, node.name == "sum"), math.nan)


def _rule(lower: Any, upper: Any) -> tuple[Array, Array]:
    """Nodes and weights that crowd towards both ends."""
    u, du = 2 * np.sinh(_STEPS), 2 * np.cosh(_STEPS) / 50
    if np.all(np.isinf(lower) & np.isinf(upper)):
        return 3 * np.sinh(u / 2), 1.5 * np.cosh(u / 2) * du
    if np.all(np.isinf(lower) | np.isinf(upper)):
        return lower + np.exp(u) if np.all(np.isinf(upper)) else upper - np.exp(u), np.exp(u) * du
    return lower + (upper - lower) / (1 + np.exp(-u)), (upper - lower) * du / (2 * np.cosh(u / 2)) ** 2


def _total(terms: Array, is_series: bool) -> Array:
    """Only where the terms die away before they overflow, and a rule of half the nodes agrees."""
    is_finite = np.isfinite(terms)
    terms = np.where(is_finite, terms, 0)
    beside = np.pad(is_finite, ((1, 1), (0, 0)))
    beside[0] = is_series
    whole, scale = terms.sum(0), np.abs(terms).sum(0)
    is_good = (np.abs(terms) * ~(beside[:-2] & beside[2:])).max(0) < 1e-9 * scale
    if not is_series:
        is_good &= np.abs(2 * terms[::2].sum(0) - whole) < 1e-5 * scale
    return np.where(is_good, np.where(np.abs(whole) < 1e-10 * scale, 0, whole), math.nan)


def whole_value(node: Node, fixed: Mapping[str, int]) -> int | None:
    if isinstance(node, tree.Number | tree.Name):
        return fixed.get(node[0], int(node[0]) if node[0].isdigit() else None)
    values: Collection[float] = set(Points(fixed).values(node).tolist())
    return int(value) if len(values) == 1 and (value := min(values)).is_integer() else None
