"""Samples, and the sums and products over them."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterator, Sequence
from functools import cache, lru_cache
from itertools import count
from typing import Any

from sympy import Basic, Expr, S

from symbayes.algebra.conditions import Indicator
from symbayes.algebra.nodes import Element, Inert, symbols_of
from symbayes.algebra.samples import (
    Aggregate,
    Mean,
    ProductOver,
    SampleMax,
    SampleMin,
    SampleVariance,
    Total,
    in_totals,
    loose_elements,
)
from symbayes.algebra.written import Factors, Negated, Raised, Terms, plain
from symbayes.errors import Undefined
from symbayes.oracle.evaluate import arithmetic
from symbayes.oracle.evaluate.arithmetic import INF, Number, Real
from symbayes.oracle.evaluate.formulas import WORLD, Env, Formula, compiled, key, member_key, rule, sum_of
from symbayes.oracle.evaluate.logs import LogOf, in_public_terms, log_terms, with_logs_spread

SHORT = 24  # over more rows than this, a sum is first split into statistics of the data alone
OFTEN = 300


class Repeated(Sequence[Any]):
    """A sample that repeats a short pattern. It stands in for a large sample, or one known only by its summaries."""

    def __init__(self, pattern: Sequence[Any], size: int) -> None:
        self.pattern, self.size = tuple(pattern), size

    def __len__(self) -> int:
        return self.size

    def __getitem__(self, index: Any) -> Any:
        if isinstance(index, slice):
            return [self[position] for position in range(self.size)[index]]
        return self.pattern[range(self.size)[index] % len(self.pattern)]

    def __repr__(self) -> str:
        return f"{list(self.pattern)} repeated to {self.size}"


class SampleColumn:
    """`rows` repeat up to the `size`. `totals` overrule them: these are the sums that summaries give."""

    def __init__(self, rows: Sequence[Number], size: int, source: Sequence[Any] | None = None) -> None:
        self.rows, self.size, self.source = rows, size, source
        self.totals: dict[Expr, Number] = {}
        self.known: dict[Hashable, Number] = {}
        self.look_up: Callable[[Expr], Number | None] | None = None  # for a column too long to go through again

    @property
    def is_brief(self) -> bool:
        return bool(self.totals) or len(self.rows) > SHORT

    def with_total(self, term: Expr, total: Number) -> SampleColumn:
        twin = SampleColumn(self.rows, self.size, self.source)
        twin.totals = {**self.totals, term: total}
        return twin

    def member(self, position: int) -> Number:
        if position > self.size:
            raise Undefined("the sample has no such member")
        return self.rows[(position - 1) % len(self.rows)]


class Statistic(Inert):
    """`(term, size)`: a total that cannot be split any further."""


@lru_cache(maxsize=4096)
def in_statistics(node: Total) -> Expr:
    split = in_totals(Total(plain(with_logs_spread(node.body)), plain(node.size)))
    return _marked(split)


def _marked(expr: Basic) -> Expr:
    if isinstance(expr, Total):
        return Statistic(*expr.args)
    if expr.is_Add or expr.is_Mul:
        return expr.func(*map(_marked, expr.args))
    return expr


def members(elements: Sequence[Element], env: Env, ends_only: bool = False) -> Iterator[tuple[Env, int]]:
    """An environment for each row, with the number of times that it occurs."""
    columns = [(member_key(name), env[key(name)]) for name in elements]
    inner, size = dict(env), columns[0][1].size
    if ends_only and len(columns) == 1 and len(columns[0][1].rows) > SHORT:
        for end in env[WORLD].remembered(("ends", columns[0][1]), lambda: _ends(columns[0][1].rows)):
            yield {**env, columns[0][0]: end}, 1
        return
    period = min(size, max(len(column.rows) for _, column in columns))
    env[WORLD].spend(period / 3)
    for row in range(period):
        for name, column in columns:
            inner[name] = column.rows[row % len(column.rows)]
        yield inner, (size - row + period - 1) // period


def _ends(rows: Sequence[Number]) -> tuple[Number, Number]:
    return rows.ends if hasattr(rows, "ends") else (min(rows), max(rows))


def elements_of(body: Basic) -> list[Element]:
    return sorted(loose_elements(body), key=key)


def _row_by_row(node: Basic, real: Real) -> Formula:
    body, size = compiled(node.args[0], real), compiled(node.args[1], real)
    if not (elements := elements_of(node.args[0])):
        return lambda env: size(env) * body(env)
    # A bound on the members is tested at the least and the greatest.
    is_bound = is_gate(node.args[0])
    return lambda env: sum(times * body(row) for row, times in members(elements, env, is_bound))


@rule(Total)
def _total(node: Total, real: Real) -> Formula:
    if isinstance(node.body, Factors) and isinstance(shared := node.body.args[-1], LogOf) and not elements_of(shared):
        # It stays outside the summed exponent, so that 0 log 0 is still 0.
        return compiled(Factors(Total(Factors(*node.body.args[:-1]), node.size), shared), real)
    direct, samples = _row_by_row(node, real), [key(name) for name in elements_of(node.body)]
    split = cache(lambda: compiled(in_statistics(node), real))
    uses = count()

    def total(env: Env) -> Number:
        for sample in samples:
            if env[sample].is_brief:
                return split()(env)
        # Splitting takes time once and may lose digits, so it is for a quick pass that keeps coming back.
        return split()(env) if next(uses) > OFTEN and env[WORLD].effort.is_quick else direct(env)

    return total


@rule(Statistic)
def _statistic(node: Statistic, real: Real) -> Formula:
    body = node.args[0]
    direct, samples = _row_by_row(node, real), [key(name) for name in elements_of(body)]
    of_data_alone = all(isinstance(name, Element) for name in symbols_of(body))
    marker = object()

    def fresh(env: Env) -> Number:
        for sample in samples:
            if body in env[sample].totals:
                return env[sample].totals[body]
        is_known = of_data_alone and not is_gate(body) and all(env[sample].look_up for sample in samples)
        found = env[samples[0]].look_up(Total(in_public_terms(body), node.args[1])) if is_known else None
        return direct(env) if found is None else found

    def statistic(env: Env) -> Number:
        known, columns = env[samples[0]].known, (marker, *map(env.get, samples))
        if columns not in known:
            known[columns] = fresh(env)
        return known[columns]

    return statistic if of_data_alone else fresh


def _size(node: Aggregate, real: Real) -> Formula:
    elements = elements_of(node.body)
    return (lambda env: real(env[key(elements[0])].size)) if elements else compiled(node.size, real)


@rule(Mean)
def _mean(node: Mean, real: Real) -> Formula:
    total, size = compiled(Total(*node.args), real), _size(node, real)
    return lambda env: total(env) / size(env)


@rule(SampleVariance)
def _variance(node: SampleVariance, real: Real) -> Formula:
    squares = compiled(Total(Raised(Terms(node.body, Negated(Mean(*node.args))), S(2)), node.size), real)
    size = _size(node, real)
    return lambda env: squares(env) / (size(env) - 1)


@rule(ProductOver)
def _product(node: ProductOver, real: Real) -> Formula:
    terms = list(log_terms(node))
    gates = sum_of([compiled(term, real) for term in terms if is_gate(term)])
    logs = sum_of([compiled(term, real) for term in terms if not is_gate(term)])
    return lambda env: 0.0 if gates(env) == -INF else arithmetic.exp(logs(env), real)


def is_gate(term: Basic) -> bool:
    """Whether a term of a logarithm is that of an indicator."""
    inner = term.args[0] if isinstance(term, Total) else term
    return isinstance(inner, LogOf) and isinstance(inner.args[0], Indicator)


@rule(SampleMin, SampleMax)
def _extreme(node: Aggregate, real: Real) -> Formula:
    body, elements = compiled(node.body, real), elements_of(node.body)
    pick = max if isinstance(node, SampleMax) else min

    def extreme(env: Env) -> Number:
        if not (values := [body(row) for row, _ in members(elements, env, node.body.is_symbol)]):
            raise Undefined("the sample is empty")
        return pick(values)

    return extreme if elements else body
