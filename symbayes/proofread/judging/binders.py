"""Closes sums, products, integrals, derivatives, limits and averages.

An integral or an average that cannot be worked out gives way to a weighted sum of two values. What holds for any such
sum holds by linearity alone.
"""

from __future__ import annotations

import itertools
import re
from collections.abc import Callable, Mapping
from functools import partial
from typing import TYPE_CHECKING

from symbayes.notation import tree
from symbayes.notation.latex import build
from symbayes.notation.tree import Node
from symbayes.proofread.judging.estimates import whole_value
from symbayes.proofread.reading import marks
from symbayes.proofread.reading.names import is_greek
from symbayes.proofread.reading.writing import plain_text

if TYPE_CHECKING:
    from symbayes.proofread.judging.meanings import Meaning

INDEPENDENT, NORMALISED, SUBSETS = "independent", "normalised", "subsets"
INTEGRALS, AVERAGES, RANGE = "integrals", "averages", "range of "
SIZES = (5, 3, 4, 2)  # for the first size that a link has, and so on
MAX_INDEPENDENT = 5
MAX_TERMS = 60
_ANY_DRAW = "_draw0"
_INFINITY = marks.name("inf")
_MINUS_INFINITY = tree.Unary("-", _INFINITY, marks.NOWHERE)
_RANGES = ((_MINUS_INFINITY, _INFINITY), (marks.number(0), _INFINITY), (marks.number(0), marks.number(1)))


class NoFormula(Exception):
    """Something unknown depends on the variable of an integral, a derivative or a limit."""


class Scope:
    """The closed values of bound letters. `running` are the variables of the closed binders around it."""

    def __init__(self, bound: Mapping[str, Node], running: frozenset[str] = frozenset(), draw: str = "") -> None:
        self.bound, self.running, self.draw = bound, running, draw
        self.closed: dict[int, tuple[Node, Node]] = {}
        self.named: dict[str, Node] = {}
        self._inner: dict[object, Scope] = {}

    def binding(self, values: Mapping[str, Node], running: str = "", draw: str | None = None) -> Scope:
        if not values and draw is None:
            return self
        key = (
            tuple(
                (name, value[0] if isinstance(value, tree.Name | tree.Number) else id(value))
                for name, value in values.items()
            ),
            draw,
        )
        if key not in self._inner:
            variables = self.running | {running} if running else self.running
            self._inner[key] = Scope({**self.bound, **values}, variables, self.draw if draw is None else draw)
        return self._inner[key]


def place_text(place: Node, scope: Scope) -> str:
    """An index, as part of a member's name."""
    if isinstance(simple := scope.bound.get(str(place[0]), place), tree.Name | tree.Number):
        return simple[0]
    known = tree.rewritten(place, lambda part: scope.bound.get(part.name) if isinstance(part, tree.Name) else None)
    value = None if marks.letters_in(known) else whole_value(known, {})
    text = plain_text(known) if value is None else str(value)
    return re.sub(r"\W", "", text.replace("+", "plus").replace("-", "minus"))


def closed(meaning: Meaning, node: tree.Call, scope: Scope) -> Node:
    try:
        if node.name in ("sum", "prod"):
            return _series(meaning, node, scope)
        if node.name == "integral":
            return _integral(meaning, node, scope)
        return _at_a_point(meaning, node, scope)
    except NoFormula:
        return meaning.unknown(node, scope, meaning.unmade_choice(node.arguments[0]))


def _with(scope: Scope, variable: Node, value: Node, running: str = "") -> Scope:
    """The variable may be a square."""
    variable = marks.likeliest(variable)
    if marks.is_square(variable):
        variable, value = marks.likeliest(variable.left), marks.call("sqrt", value)
    if marks.is_member(variable):
        return scope.binding(
            {"_".join([variable.name, *(place_text(at, scope) for at in variable.arguments)]): value}, running
        )
    if not isinstance(variable, tree.Name):
        raise NoFormula
    return scope.binding({variable.name: value}, running)


def _running(meaning: Meaning, node: tree.Call, scope: Scope) -> tuple[Node, Node]:
    """The closed body, and its variable."""
    variable = marks.name(f"#{len(scope.running)}")
    return meaning.close(node.arguments[0], _with(scope, node.arguments[1], variable, variable.name)), variable


def _end(meaning: Meaning, end: Node, scope: Scope) -> Node:
    if "inf" not in marks.letters_in(end):
        return meaning.close(end, scope)
    return _MINUS_INFINITY if re.search(r"- ?inf", plain_text(end)) else _INFINITY


def _series(meaning: Meaning, node: tree.Call, scope: Scope) -> Node:
    body, index, *ends = node.arguments
    if not ends:
        members = [part for part in marks.parts(body) if marks.is_member(part) and marks.has_free(part, str(index[0]))]
        if not members and index[0] not in meaning.setting.notes.usage.indices:
            return two_values(meaning, node, scope) if node.name == "sum" else meaning.unknown(node, scope)
        sample = members[0].name if members else ""
        sizes = meaning.setting.sizes_of(sample)
        ends = [marks.number(1), sizes[meaning.choose(f"size of {sample}", len(sizes))]]
    lower, upper = (_end(meaning, end, scope) for end in ends)
    if upper is _INFINITY and node.name == "sum":
        return _integral(meaning, node, scope)
    for letter in marks.letters_in(upper):
        meaning.sizes.setdefault(letter, SIZES[len(meaning.sizes) % len(SIZES)])
    for letter in marks.letters_in(lower):
        meaning.sizes.setdefault(letter, 2)
    first, last = (whole_value(end, meaning.sizes) for end in (lower, upper))
    if first is None or last is None or not 0 <= last - first < MAX_TERMS:
        raise NoFormula
    terms = [meaning.close(body, _with(scope, index, marks.number(k))) for k in range(first, last + 1)]
    return marks.total(terms) if node.name == "sum" else marks.product(terms)


def _integral(meaning: Meaning, node: tree.Call, scope: Scope) -> Node:
    if meaning.choose(INTEGRALS, 2, meaning.setting.are_integrands_compared):
        return two_values(meaning, node, scope)
    try:
        body, variable = _running(meaning, node, scope)
    except NoFormula:
        return two_values(meaning, node, scope)
    ends = tuple(_end(meaning, end, scope) for end in node.arguments[2:])
    has_density = any(marks.is_kind(part, marks.APPLIED, marks.LAW) for part in marks.parts(node.arguments[0]))
    if not ends or ends == _RANGES[0] and has_density:  # which is zero outside its support
        ends = _RANGES[meaning.choose(RANGE + plain_text(node.arguments[1]), len(_RANGES))]
    return marks.call(node.name, body, variable, *ends)


def two_values(
    meaning: Meaning, node: tree.Call, scope: Scope, integrand: Callable[[Scope], Node] | None = None
) -> Node:
    body, variable, *ends = node.arguments
    if scope.running and not ends:
        raise NoFormula
    meaning.stand_ins.add(INTEGRALS)
    label = meaning.setting.label_of(plain_text(variable), [plain_text(end) for end in ends])
    weights = [meaning.weight(f"w_{label}{k}") for k in (1, 2)]
    scopes = [_with(scope, variable, meaning.symbol(f"{label}_at{k}", set(), meaning.top)) for k in (1, 2)]

    def weighted(values: Callable[[Scope], Node]) -> Node:
        return marks.total([marks.product(pair) for pair in zip(weights, map(values, scopes), strict=True)])

    whole = weighted(integrand or partial(meaning.close, body))
    densities = meaning.setting.weightings(variable)
    if chosen := meaning.choose(NORMALISED, len(densities) + 1):  # the weights are such that it integrates to one
        return marks.product([whole, weighted(partial(meaning.close, densities[chosen - 1]))], "/")
    return whole


def _at_a_point(meaning: Meaning, node: tree.Call, scope: Scope) -> Node:
    """A derivative, or a limit."""
    at = (
        meaning.close(node.arguments[1], scope)
        if node.name == "derivative"
        else _end(meaning, node.arguments[2], scope)
    )
    if node.name == "limit" and at not in (_INFINITY, _MINUS_INFINITY):
        return meaning.close(node.arguments[0], _with(scope, node.arguments[1], at))
    body, variable = _running(meaning, node, scope)
    if not marks.has_free(body, str(variable[0])):
        raise NoFormula  # as in dy/dx, it depends on the variable in a way that is not written
    return marks.call(node.name, body, variable, at)


def average(meaning: Meaning, node: tree.Call, scope: Scope) -> Node | None:
    """`E`, `Var` or `Cov`, where what is random takes two values."""
    kind, setting = marks.head_of(node), meaning.setting
    if len(node.arguments) != (2 if kind == "Cov" else 1) or "^" in node.name:
        return None
    letters = marks.letters_in(*node.arguments)
    is_fixed = all(name in setting.constants and (is_greek(name) or name in ("n", "e")) for name in letters)
    if kind == "E" and is_fixed and not any("_hat" in name or "_tilde" in name for name in letters):  # no estimator
        return meaning.close(node.arguments[0], scope)
    if not (way := meaning.choose(AVERAGES, 2 + setting.may_be_independent, setting.are_averages_compared)):
        return None
    if way == 2:
        return _of_independent(meaning, node, scope)
    label = setting.draw_of(node)
    if scope.draw and scope.draw[:-1] != label:
        return None
    meaning.stand_ins.add(AVERAGES)
    chance = meaning.weight(f"w{label}")
    weights = (chance, marks.total([marks.number(1), chance], "-"))
    draws = [scope.binding({}, draw=f"{label}{k}") for k in (1, 2)]
    values = [[meaning.close(part, draw) for draw in draws] for part in node.arguments]
    if any(map(setting.may_be_random, letters)):
        meaning.has_idle_average |= any(tree.form(first) == tree.form(second) for first, second in values)
    if kind == "E":
        return marks.total([marks.product(pair) for pair in zip(weights, values[0], strict=True)])
    gaps = [marks.total(pair, "-") for pair in values]
    return marks.product([*weights, *(gaps if kind == "Cov" else [build.power(gaps[0], marks.number(2))])])


def _of_independent(meaning: Meaning, node: tree.Call, scope: Scope) -> Node | None:
    """`E` or `Var`, where each random letter or member takes two values of its own."""
    if node.conditions:
        return None
    body = meaning.close(node.arguments[0], scope.binding({}, draw=_ANY_DRAW))
    random = [name for name in marks.letters_in(body) if name.endswith(_ANY_DRAW)]
    if not 0 < len(random) <= MAX_INDEPENDENT:
        return None
    meaning.stand_ins.update((AVERAGES, INDEPENDENT))
    chances = [meaning.weight(f"w_{name.removesuffix(_ANY_DRAW)}") for name in random]
    terms: list[tuple[Node, Node]] = []
    for draws in itertools.product((1, 2), repeat=len(random)):
        values = {name: meaning.twin(name, f"{name[:-1]}{k}") for name, k in zip(random, draws, strict=True)}
        weights = [w if k == 1 else marks.total([marks.number(1), w], "-") for w, k in zip(chances, draws, strict=True)]
        terms.append((marks.product(weights), tree.rewritten(body, partial(_value_of, values))))
    mean = marks.total([marks.product(term) for term in terms])
    squares = [(weight, build.power(marks.total([value, mean], "-"), marks.number(2))) for weight, value in terms]
    return mean if marks.head_of(node) == "E" else marks.total([marks.product(term) for term in squares])


def _value_of(values: Mapping[str, Node], node: Node) -> Node | None:
    return values.get(node.name) if isinstance(node, tree.Name) else None
