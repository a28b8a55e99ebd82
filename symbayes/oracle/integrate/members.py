"""The declared log density of each member, in NumPy, as a function of the unknowns that it turns out to hold."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import cache, lru_cache, reduce
from itertools import combinations
from typing import Any, NamedTuple

import numpy as np
from sympy import Abs, Expr, S, Tuple, exp, log

from symbayes.algebra import conditions as logic
from symbayes.algebra.calculus import Binder
from symbayes.algebra.nodes import At, Element, Index, Label, contains, has_arrays, symbol, symbols_of
from symbayes.algebra.samples import Aggregate, ends_of
from symbayes.algebra.special import GammaFunction, GammaRatio
from symbayes.algebra.written import plain, substitute
from symbayes.errors import CannotDerive
from symbayes.model.data import Data
from symbayes.model.grounding import Ground
from symbayes.model.model import Model, Variable
from symbayes.model.relevance import every_node

Name = tuple[Any, ...]
"""A variable's name, then its indices, then those of an entry."""
Values = Mapping[Name, Any]
Reader = Callable[[Name], Any]
Formula = Callable[[Mapping[Expr, float], Reader], Any]
_FUNCTIONS: dict[type, Callable[..., Any]] = {
    exp: np.exp,
    log: np.log,
    Abs: np.abs,
    logic.Largest: max,
    logic.Least: min,
    logic.Indicator: float,
}
_log_gamma = np.vectorize(lambda x: math.lgamma(x) if x > 0 else math.inf, otypes=[float])


class Beyond(CannotDerive):
    """This way of checking does not apply."""


class Member(NamedTuple):
    name: Name
    variable: Variable
    places: dict[Expr, float]


def number(value: Any) -> Any:
    if isinstance(value, Label):
        return value.text
    try:
        return float(value)
    except TypeError:
        raise Beyond("{} has no value", value) from None


class Members:
    def __init__(self, model: Model, data: Data) -> None:
        self.model, self.ground, self.constants = model, Ground(model, data), data.without(model.variables)
        self._symbols: dict[str, Expr] = {}
        self._apart = {self.name_of(name): v for name, v in model.variables.items() if not v.plates}
        self._samples = {name.name: v for name, v in model.variables.items() if v.plates}
        self.member, self.formula, self.points = cache(self._member), cache(self._formula), cache(self._points)
        self.constant, self._density = cache(self._constant), cache(self._density_of)
        self._comparisons = cache(self._comparisons_of)

    def name_of(self, leaf: Expr) -> Name:
        whole = getattr(leaf, "whole", leaf)
        places = [*getattr(whole, "indices", ()), *leaf.args[1:]]
        return (getattr(whole, "sample", whole).name, *(int(number(self.constants.put_in(p))) for p in places))

    def owner(self, name: Name) -> Variable:
        member = self.member(name)
        assert member is not None
        return member.variable

    def log_density(self, member: Member, read: Reader) -> Any:
        density, inside = self._density(member.variable.symbol)
        with np.errstate(all="ignore"):
            return density(member.places, read) if inside(member.places, read) else -math.inf

    def stretches(self, member: Member, cut: Name, values: Any, known: Values) -> Sequence[int]:
        """The places among the `values` of one unknown at which the member's density may change."""
        gaps = self._comparisons(member.variable.symbol, self.owner(cut).symbol)
        if gaps is None:
            return range(len(values))
        changes = np.zeros(len(values) - 1, bool)
        try:
            for gap in gaps:
                changes |= (
                    np.diff(np.sign(gap(member.places, lambda name: values if name == cut else known[name]))) != 0
                )
        except KeyError:  # it is compared with another unknown
            return range(len(values))
        return [0, *(np.flatnonzero(changes) + 1).tolist()]

    def _comparisons_of(self, name: Expr, cut: Expr) -> list[Formula] | None:
        """The difference of the sides of each, if the law holds `cut` in no other way."""
        law = self.model.variables[name].law
        whole = plain(Tuple(law.density_everywhere(), *law.support[:2]))
        tests = [node for node in whole.atoms(logic.Relation) if cut in symbols_of(node)]
        gaps = [test.left - test.right for test in tests]
        if name == cut or any(contains(gap, (logic.Condition, Aggregate, logic.Extreme, Label)) for gap in gaps):
            return None
        indices = (place for node in every_node(whole) if isinstance(node, At) for place in node.indices)
        if cut in symbols_of(Tuple(whole.xreplace(dict.fromkeys(tests, symbol("a test"))), *indices)):
            return None
        return list(map(self.formula, gaps))

    def _member(self, name: Name) -> Member | None:
        for own in (name[:length] for length in range(1, len(name) + 1)):
            if own in self._apart:
                return Member(own, self._apart[own], {})
        if (variable := self._samples.get(name[0])) is None:
            return None
        own = name[: 1 + len(variable.plates)]
        if len(own) == 2 and own[1] < number(self.constants.put_in(ends_of(variable.plates[0])[0])):
            return None
        return Member(own, variable, dict(zip(variable.law.variable.indices, map(float, own[1:]), strict=True)))

    def _points(self, name: Expr) -> list[Expr]:
        law = self.model.variables[name].law
        if law.atoms and law.density == 0:
            return list(dict.fromkeys(self.constants.put_in(plain(point)) for point, _ in law.atoms))
        if law.atoms or law.shape and law.variable.space != "real" and not _is_a_pair(law.variable):
            raise Beyond("{} is not on a line", name)
        lower, upper = self.ends(name)
        return list(map(S, range(int(lower), int(upper) + 1))) if law.is_discrete and upper - lower < 5000 else []

    def ends(self, name: Expr) -> list[float]:
        if _is_a_pair(self.model.variables[name].law.variable):
            return [0.0, 1.0]
        return [number(self.constants.put_in(plain(end))) for end in self.model.variables[name].law.support[:2]]

    def _constant(self, name: Name) -> Any:
        symbol = self._symbols[name[0]]
        count = len(name) - 1 - (2 - (symbol.shape[1] == 1) if symbol.is_Matrix else 0)
        value = self.constants.put_in(symbol.at(*name[1 : 1 + count]) if count else symbol)
        if not hasattr(value, "flat") and value.is_Matrix:
            raise Beyond("{} has no value", value)
        row, column = (*name[1 + count :], 1, 1)[:2]
        return number(value[row - 1, column - 1] if value.is_Matrix else value)

    def _density_of(self, name: Expr) -> tuple[Formula, Formula]:
        variable = self.model.variables[name]
        law = variable.law
        if variable.partners or variable.parents and not law.normalised:
            raise Beyond("the density of {} is not known in full", name)
        density = plain(law.density_everywhere() if law.atoms else law.density)
        inside = plain(law.possible()) if law.is_discrete and not law.shape else logic.TRUE
        if not law.is_discrete:
            self.ends(name)
        return self._logarithm(self.written_out(density)), self.formula(inside)

    def written_out(self, expr: Expr) -> Expr:
        expr = plain(self.ground.formula(expr)) if contains(expr, (Aggregate, Binder)) else expr
        if not has_arrays(expr):
            return expr
        from symbayes.algebra.matrices.entries import cells_of, in_entries

        given = {name: self.constants.numbers.get(name, name) for name in symbols_of(expr) if name.is_Matrix}
        pairs = [cells_of(name) for name in self.model.random_in(expr) if _is_a_pair(name)]
        return substitute(in_entries(substitute(expr, given)), {second: 1 - first for first, second in pairs})

    def _logarithm(self, expr: Expr) -> Formula:
        if expr.is_Mul and not expr.could_extract_minus_sign():
            parts = list(map(self._logarithm, expr.args))
            return lambda at, read: sum([part(at, read) for part in parts])
        if isinstance(expr, exp):
            return self.formula(expr.args[0])
        if isinstance(expr, GammaRatio | GammaFunction):
            gammas = [(self.formula(argument), float(sign)) for argument, sign in expr.gammas()]
            return lambda at, read: sum([sign * _log_gamma(argument(at, read)) for argument, sign in gammas])
        if expr.is_Pow:
            base, exponent = self._logarithm(expr.base), self.formula(expr.exp)

            def power(at: Mapping[Expr, float], read: Reader) -> Any:
                k, logged = exponent(at, read), base(at, read)
                return np.where(k == 0, 0.0, k * logged)

            return power
        value = self.formula(expr)
        return lambda at, read: np.log(value(at, read))

    def _formula(self, expr: Expr) -> Formula:
        if not symbols_of(expr) and (expr.is_number or isinstance(expr, Label)):
            value = number(expr)
            return lambda at, read: value
        if isinstance(expr, Index):
            return lambda at, read: at[expr]
        if (whole := getattr(expr, "whole", expr)).is_symbol:
            return self._leaf(whole, expr.args[1:])
        if isinstance(expr, logic.Cases):
            then, test, otherwise = map(self.formula, expr.args)
            return lambda at, read: (then if test(at, read) else otherwise)(at, read)
        parts, combine = list(map(self.formula, expr.args)), _operation(expr)
        return lambda at, read: combine(*[part(at, read) for part in parts])

    def _leaf(self, whole: Expr, entry: Sequence[Expr]) -> Formula:
        symbol = getattr(whole, "sample", whole)
        self._symbols[symbol.name] = symbol
        places = list(map(self.formula, (*(whole.indices if isinstance(whole, At | Element) else ()), *entry)))

        def leaf(at: Mapping[Expr, float], read: Reader) -> Any:
            name = (symbol.name, *[int(place(at, read)) for place in places])
            return read(name) if self.member(name) else self.constant(name)

        return leaf


def _is_a_pair(name: Expr) -> bool:
    """Two probabilities that add up to one are one unknown."""
    return bool(name.is_Matrix and name.space == "simplex" and name.shape[0] == 2)


def _operation(node: Expr) -> Callable[..., Any]:
    if node.is_Add or node.is_Mul or node.is_Pow:
        return lambda *parts: reduce(np.add if node.is_Add else np.multiply if node.is_Mul else np.power, parts)
    if isinstance(node, logic.Relation):
        return lambda left, right: _sign(left, right) in node.holds_for_signs
    if isinstance(node, logic.InRange):
        return lambda value, lower, upper: _sign(value, lower) >= 0 >= _sign(value, upper) and value % 1 == 0
    if isinstance(node, logic.AllOf | logic.AnyOf):
        return lambda *parts: (all if isinstance(node, logic.AllOf) else any)(parts)
    if type(node) not in _FUNCTIONS:
        raise Beyond(f"a density holds {type(node).__name__}")
    return _FUNCTIONS[type(node)]


def _sign(left: Any, right: Any) -> int:
    if np.ndim(left) or np.ndim(right):
        raise Beyond("a density compares an unknown that is continuous")
    return 0 if left == right else 1 if isinstance(left, str) or left > right else -1


class Quadratic(NamedTuple):
    """`constant + slope · x - x' curvature x / 2`, with the size of the values that it was read from."""

    constant: float
    slope: Any
    curvature: Any
    size: float


def quadratic(function: Callable[[Any], Any], count: int) -> Quadratic | None:
    """From the function's values at a few points, if two further points agree. It takes one row for each variable."""
    points, (rows, columns) = _stencil(count), np.triu_indices(count, 1)
    values = np.broadcast_to(function(points), points.shape[1:])
    if not np.isfinite(values).all():
        return None
    constant, up, down, both = values[0], *np.split(values[1:-2], [count, 2 * count])
    curvature = np.diag(2 * constant - up - down)
    curvature[rows, columns] = curvature[columns, rows] = up[rows] + up[columns] - constant - both
    slope, trial, size = (up - down) / 2, points[:, -2:], float(abs(values).max())
    expected = constant + slope @ trial - (trial * (curvature @ trial)).sum(0) / 2
    return (
        Quadratic(constant, slope, curvature, size)
        if abs(expected - values[-2:]).max() <= 1e-11 * count * size
        else None
    )


@lru_cache(maxsize=64)
def _stencil(count: int) -> Any:
    unit, spread = np.eye(count), np.sqrt(np.arange(2.0, count + 2))
    pairs: Iterator[Any] = (unit[i] + unit[j] for i, j in combinations(range(count), 2))
    return np.array([np.zeros(count), *unit, *-unit, *pairs, 1.7 * spread, -2.3 / spread]).T
