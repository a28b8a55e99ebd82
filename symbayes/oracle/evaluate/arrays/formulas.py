"""Compiles a formula with arrays into a closure over an environment."""

from __future__ import annotations

import operator
from collections import Counter
from collections.abc import Callable, Sequence
from functools import lru_cache, reduce
from typing import Any, NamedTuple

import sympy
from flint import arb, arb_mat
from sympy import Add, Basic, ImmutableMatrix, Mul, Pow, Rational, S, Symbol, Tuple

from symbayes.algebra import conditions, samples, special, written
from symbayes.algebra.calculus import Computed, ExtremumOf
from symbayes.algebra.matrices import nodes
from symbayes.algebra.moments import Standing
from symbayes.algebra.nodes import At, Element, by_name, contains, symbols_of
from symbayes.algebra.queries import Ends, Query
from symbayes.errors import CannotDerive
from symbayes.numeric.balls import ball, real
from symbayes.numeric.evaluate.values import evaluate
from symbayes.oracle.evaluate.arrays import numbers
from symbayes.oracle.evaluate.arrays.numbers import Multiple, Value
from symbayes.oracle.evaluate.formulas import WORLD

Env = dict[Any, Any]
"""A value under each symbol and under `J`, the members that a sum has reached under `member(x)`, and the `WORLD`."""
Formula = Callable[[Env], Value]
LISTED_MEMBERS = 12
_RULES: dict[type, Callable[[Any], Formula]] = {}


class Sample(NamedTuple):
    """Members with how often each occurs. A sample that is known by its summaries has a few that share them."""

    members: Sequence[Value]
    weights: Sequence[arb]
    exact: Sequence[Any] = ()


def rule(*kinds: type) -> Callable[[Callable[[Any], Formula]], Callable[[Any], Formula]]:
    def register(build: Callable[[Any], Formula]) -> Callable[[Any], Formula]:
        _RULES.update(dict.fromkeys(kinds, build))
        return build

    return register


@lru_cache(maxsize=8192)
def compiled(expr: Basic) -> Formula:
    build = next((_RULES[kind] for kind in type(expr).__mro__ if kind in _RULES), None)
    if build is None:
        raise CannotDerive("the checker cannot evaluate {}", expr)
    is_worth_keeping = (
        expr.args and not samples.loose_elements(expr) and not contains(expr, (Query, nodes.Position, Computed))
    )
    return _kept(build(expr), expr) if is_worth_keeping else build(expr)


def _kept(formula: Formula, expr: Basic) -> Formula:
    """Remembers the last value, for as long as what it is made from stays the same."""
    names = [*symbols_of(expr), *(name.sample for name in symbols_of(expr) if isinstance(name, At))]
    last: list[Any] = [None, None]

    def kept(env: Env) -> Value:
        inputs = list(map(env.get, names))
        if last[0] is None or not all(map(operator.is_, inputs, last[0])):
            last[:] = inputs, formula(env)
        return last[1]

    return kept


def member(name: Element) -> tuple[str, Element]:
    return "member", name


def whole(value: arb) -> int:
    return round(float(value))


def _applying(function: Callable[..., Value], count: int | None = None) -> Callable[[Any], Formula]:
    def build(node: Basic) -> Formula:
        parts = [compiled(arg) for arg in node.args[:count]]
        return lambda env: function(*(part(env) for part in parts))

    return build


def _entry(array: Value, row: arb, column: arb | None = None) -> arb:
    cells = numbers.entries(array)
    return cells[whole(row) - 1 if column is None else (whole(row) - 1) * numbers.shape(array)[1] + whole(column) - 1]


def _stacked(*rows: Value) -> Value:
    cells = [numbers.entries(row) for row in rows]
    return arb_mat(cells) if len(cells) * len(cells[0]) > 1 else cells[0][0]


def _diagonal(vector: Value) -> Value:
    cells = numbers.entries(vector)
    places = range(len(cells))
    return _stacked(*(numbers.column([cells[i] if i == j else arb(0) for j in places]) for i in places))


def _choose(n: arb, k: arb) -> arb:
    return (n + 1).gamma() * (k + 1).rgamma() * (n - k + 1).rgamma()


def _sign(left: arb, right: arb) -> int:
    gap = (left - right).mid()
    return 0 if abs(gap) <= abs(left).mid() * 1e-40 else 1 if gap > 0 else -1


_FUNCTIONS: dict[tuple[type, ...], Any] = {
    (Add, written.Terms, nodes.ArraySum): lambda *terms: reduce(numbers.add, terms),
    (Mul, written.Factors, nodes.ArrayProduct, nodes.Inner): lambda *factors: numbers.product(factors),
    (Pow, written.Raised): numbers.power,
    (written.Negated,): lambda value: numbers.times(arb(-1), value),
    (written.Fraction,): lambda top, bottom: numbers.product([top, numbers.inverse(bottom)]),
    (written.Root,): lambda value: value.mid().sqrt(),
    (written.Exp, sympy.exp): lambda value: value.mid().exp(),
    (written.Log, sympy.log): lambda value: value.mid().log(),
    (written.Absolute, sympy.Abs): abs,
    (written.Transposed, nodes.Transpose): numbers.transposed,
    (written.Vector,): _stacked,
    (Tuple,): lambda *parts: parts,
    (nodes.Inverse,): numbers.inverse,
    (nodes.Det,): numbers.det,
    (nodes.Trace,): numbers.trace,
    (nodes.Entry,): _entry,
    (nodes.Diagonal,): _diagonal,
    (nodes.Identity,): lambda size: Multiple(arb(1), whole(size)) if whole(size) > 1 else arb(1),
    (nodes.Zero,): lambda rows, columns: arb_mat(whole(rows), whole(columns)) if rows * columns > 1 else arb(0),
    (special.GammaFunction,): lambda x: x.gamma(),
    (special.Factorial,): lambda x: (x + 1).gamma(),
    (special.BetaFunction,): lambda a, b: a.gamma() * b.gamma() * (a + b).rgamma(),
    (special.Choose,): _choose,
    (conditions.Indicator,): lambda holds: arb(1 if holds else 0),
    (conditions.AllOf,): lambda *tests: all(tests),
    (conditions.AnyOf,): lambda *tests: any(tests),
    (conditions.InRange,): lambda x, lower, upper: not _sign(x, arb(whole(x))) and lower <= whole(x) <= upper,
    (conditions.Largest,): lambda *values: max(value.mid() for value in values),
    (conditions.Least,): lambda *values: min(value.mid() for value in values),
}
_RULES.update({kind: _applying(function) for kinds, function in _FUNCTIONS.items() for kind in kinds})
_RULES.update(
    dict.fromkeys((written.Named, written.Approximate, nodes.Short, Standing), _applying(lambda value: value, 1))
)


@rule(Symbol, nodes.Position)
def _symbol(name: Basic) -> Formula:
    return operator.itemgetter(name)


@rule(Element)
def _element(name: Element) -> Formula:
    own = member(name)
    return lambda env: env[own] if own in env else env[name].members[0]


@rule(At)
def _item(name: At) -> Formula:
    return lambda env: env[name] if name in env else env[name.sample].members[name.position - 1]


@rule(sympy.Number, sympy.NumberSymbol, written.Decimal)
def _number(number: Any) -> Formula:
    named = {
        S.NaN: arb.nan,
        S.Pi: arb.pi,
        S.Exp1: arb.const_e,
        S.Infinity: arb.pos_inf,
        S.NegativeInfinity: arb.neg_inf,
    }
    value = named[number]() if number in named else ball(Rational(getattr(number, "text", number)))
    return lambda env: value


@rule(ImmutableMatrix)
def _matrix(array: Any) -> Formula:
    cells = [compiled(cell) for cell in array.args[2]]
    return lambda env: arb_mat(*array.shape, [cell(env) for cell in cells]) if len(cells) > 1 else cells[0](env)


@rule(written.Answered)
def _answered(node: Basic) -> Formula:
    """Its value, which the step that concludes that query tests."""
    return compiled(node.args[0])


@rule(ExtremumOf)
def _extremum(node: ExtremumOf) -> Formula:
    from symbayes.oracle.evaluate.extremes import best_of

    body, _, lower, upper = map(compiled, node.args[:4])

    def extremum(env: Env) -> Value:
        ends = (float(end(env)) for end in (lower, upper))
        return ball(best_of(node, lambda at: real(body({**env, node.variable: ball(at)})), True, *ends))

    return extremum


@rule(Ends)
def _ends(node: Ends) -> Formula:
    return compiled(Tuple(*node.args))


@rule(nodes.Region)
def _region(node: Basic) -> Formula:
    """Two ways of writing a region are compared by the two sides of its condition."""
    return compiled(Tuple(*node.args[0].args))


@rule(written.Filled)
def _filled(node: written.Filled) -> Formula:
    return compiled(written.rewritten(node.args[0], node.values))


@rule(conditions.Relation)
def _relation(node: conditions.Relation) -> Formula:
    return _applying(lambda left, right: _sign(left, right) in node.holds_for_signs)(node)


@rule(conditions.Cases)
def _cases(node: Basic) -> Formula:
    then, test, otherwise = map(compiled, node.args)
    return lambda env: then(env) if test(env) else otherwise(env)


@rule(special.Special, sympy.Function)
def _special(node: Basic) -> Formula:
    names = [Symbol(f"argument{position}") for position in range(len(node.args))]
    general = node.func(*names)
    return _applying(lambda *values: ball(evaluate(general, dict(zip(names, map(real, values), strict=True)), 20)))(
        node
    )


@rule(nodes.OverEntries)
def _over_entries(node: Basic) -> Formula:
    body, size = map(compiled, node.args)
    join = {nodes.EntrySum: sum, nodes.EntryProduct: numbers.product, nodes.Entrywise: numbers.column}[type(node)]
    return lambda env: join([body({**env, nodes.J: arb(k + 1)}) for k in range(whole(size(env)))])  # type: ignore[operator]


@rule(samples.Total, samples.Mean, samples.ProductOver)
def _over_members(node: samples.Aggregate) -> Formula:
    names, body = sorted(samples.loose_elements(node.body), key=by_name), compiled(node.body)
    is_product, size = isinstance(node, samples.ProductOver), compiled(node.size)
    is_quadratic: dict[int, bool] = {}

    def total(rows: Sequence[tuple[arb, Sequence[Value]]], env: Env) -> Value:
        values = ((weight, body({**env, **dict(zip(map(member, names), row, strict=True))})) for weight, row in rows)
        if is_product:
            return numbers.product([numbers.power(value, weight) for weight, value in values])
        return reduce(numbers.add, (numbers.times(weight, value) for weight, value in values))

    def over_members(env: Env) -> Value:
        columns = [env[name] for name in names]
        rows, few = env[WORLD].remembered(tuple(map(id, columns)), lambda: (*_rows(columns), columns))[:2]
        rows = rows or [(size(env), ())]
        if few and id(few) not in is_quadratic:
            is_quadratic.clear()
            value = total(few, env)
            is_quadratic[id(few)] = all(c.is_finite() for c in numbers.entries(value)) and numbers.is_close(
                value, total(rows, env), 1e-40
            )
        value = total(few if few and is_quadratic[id(few)] else rows, env)
        return numbers.times(1 / size(env), value) if isinstance(node, samples.Mean) else value

    return over_members


@rule(samples.SampleVariance)
def _sample_variance(node: samples.Aggregate) -> Formula:
    deviation = written.Terms(node.body, written.Negated(samples.Mean(*node.args)))
    return compiled(written.Fraction(samples.Total(written.Raised(deviation, S(2)), node.size), node.size - 1))


def with_moments(count: arb, mean: Value, covariance: arb_mat) -> list[tuple[arb, list[arb]]]:
    """A few weighted points that have this mean and covariance."""
    centre, steps = numbers.entries(mean), numbers.directions(covariance)
    reach = arb(len(steps)).sqrt()
    points = [[c + side * reach * d for c, d in zip(centre, step, strict=True)] for step in steps for side in (1, -1)]
    return [(count / max(len(points), 1), point) for point in points or [centre]]


def _rows(columns: list[Sample]) -> tuple[list[Any], list[Any] | None]:
    """The rows with their weights; and for a long sample, a few that give the same sum of any quadratic."""
    if not columns:
        return [], None
    rows = list(zip(columns[0].weights, zip(*(column.members for column in columns), strict=True), strict=True))
    if len(rows) <= LISTED_MEMBERS or not all(column.exact for column in columns):
        return rows, None
    keys = list(zip(*(column.exact for column in columns), strict=True))
    if len(counts := Counter(keys)) <= LISTED_MEMBERS:
        return [(arb(count), rows[keys.index(key)][1]) for key, count in counts.items()], None
    points = with_moments(arb(len(rows)), *numbers.moments_of([numbers.entries(row) for _, row in rows]))
    widths = [numbers.shape(value)[0] for value in rows[0][1]]
    starts = [sum(widths[:k]) for k in range(len(widths))]
    return rows, [(w, [numbers.column(p[a : a + n]) for a, n in zip(starts, widths, strict=True)]) for w, p in points]
