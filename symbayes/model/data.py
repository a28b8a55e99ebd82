"""The values that `given` lines supply, and putting them into a formula."""

from __future__ import annotations

from collections import Counter
from collections.abc import Collection, Sequence
from functools import cached_property
from typing import Any

from sympy import Basic, Expr, Rational, S, Symbol, Tuple, exp, log

from symbayes.algebra.calculus import Binder, Values
from symbayes.algebra.conditions import Indicator
from symbayes.algebra.nodes import At, Element, Index, by_name, contains, has_arrays, symbols_of
from symbayes.algebra.rational import Ring, linear_in
from symbayes.algebra.samples import (
    Aggregate,
    Plate,
    ProductOver,
    SampleMax,
    SampleMin,
    Total,
    combined_terms,
    ends_of,
    has_indices,
    in_totals,
    index_of,
    loose_elements,
    term_at,
)
from symbayes.algebra.tidy import size, tidy
from symbayes.algebra.written import rebuilt, substitute
from symbayes.numeric.evaluate.values import evaluate

EXACT_SAMPLE_SIZE = 3000  # a longer column is summed in floating point
SPELLED_OUT_SIZE = 12  # the most terms like log(x[i]) that an exact answer lists


class Data:
    """Immutable. A sample is a sequence of SymPy or Python numbers; a summary is an equation for a statistic.

    A sample with several indices has its members among the `numbers`. `withheld` are members whose values do not count.
    """

    def __init__(
        self,
        numbers: dict[Symbol, Expr] | None = None,
        samples: dict[Element, Sequence[Any]] | None = None,
        summaries: dict[Expr, Expr] | None = None,
        withheld: frozenset[At] = frozenset(),
    ) -> None:
        self.numbers, self.samples, self.summaries = numbers or {}, samples or {}, summaries or {}
        self.withheld = withheld
        self._statistics: dict[Expr, Expr] = {}
        self._narrowed: dict[frozenset[Symbol], Data] = {}

    def __bool__(self) -> bool:
        return bool(self.numbers or self.samples or self.summaries)

    @cached_property
    def symbols(self) -> frozenset[Symbol]:
        """Everything that has a value, or at least a summary."""
        return frozenset((*self.numbers, *map(_whole, self.numbers), *self.samples)) | self.summarised

    @cached_property
    def summarised(self) -> frozenset[Element]:
        return frozenset(s for summary in self.summaries for s in symbols_of(summary) if isinstance(s, Element))

    @cached_property
    def values(self) -> Values:
        """For `numeric.evaluate`."""
        totals = {total: substitute(value, self.numbers) for total, value in self._totals.items()}
        return {**self.numbers, **self.samples, **{total: v for total, v in totals.items() if not symbols_of(v)}}

    def with_numbers(self, numbers: dict[Symbol, Expr]) -> Data:
        return Data({**self.numbers, **numbers}, self.samples, self.summaries, self.withheld) if numbers else self

    def with_values(self, values: Values) -> Data:
        """Of numbers and of whole samples. No member stays withheld."""
        samples = {name: value for name, value in values.items() if isinstance(name, Element)}
        numbers = {name: value for name, value in values.items() if name not in samples}
        return Data({**self.numbers, **numbers}, {**self.samples, **samples}, self.summaries)

    def without(self, symbols: Collection[Symbol]) -> Data:
        members = {name for name in symbols if isinstance(name, At) and name.sample in self.symbols} - self.withheld
        dropped = self.symbols.intersection(symbols) | members
        if dropped and dropped not in self._narrowed:
            self._narrowed[dropped] = Data(
                {name: value for name, value in self.numbers.items() if dropped.isdisjoint((name, _whole(name)))},
                {name: value for name, value in self.samples.items() if name not in dropped},
                {summary: value for summary, value in self.summaries.items() if not symbols_of(summary) & dropped},
                self.withheld | members,
            )
        return self._narrowed.get(dropped, self)

    def put_in(self, expr: Expr) -> Expr:
        """The plain expression at the given values. A statistic with no short exact value stays, for `evaluate`."""
        if not self or expr.is_Number or not (symbols_of(expr) & self.symbols or contains(expr, (At, Plate))):
            return expr
        if contains(expr, Binder) and contains(expr, Aggregate):
            expr = self._with_statistics(expr)
        return substitute(expr, self.values_in(expr))

    def _with_statistics(self, expr: Basic) -> Expr:
        """Inside an integral too, where a statistic may hold the variable of integration."""
        if isinstance(expr, Aggregate):
            return self.values_in(expr).get(expr, expr)
        if not contains(expr, Aggregate):
            return expr
        inner = self.without(expr.bound) if isinstance(expr, Binder) else self
        return rebuilt(expr, [inner._with_statistics(arg) for arg in expr.args])

    def values_in(self, expr: Basic) -> dict[Expr, Expr]:
        """The value of each symbol and each whole statistic in the expression that has one."""
        if isinstance(expr, At) and expr not in self.numbers:
            return {} if expr in self.withheld or (value := self._member(expr)) == expr else {expr: value}
        if expr in self.numbers:
            return {expr: self.numbers[expr]}
        if isinstance(expr, Aggregate) and loose_elements(expr.body) <= self.symbols:
            if expr not in self._statistics:
                self._statistics[expr] = self._statistic(expr)
            if self._statistics[expr] != expr:
                return {expr: self._statistics[expr]}
        if isinstance(expr, Binder) and (inner := self.without(expr.bound)) is not self:
            return inner.values_in(expr) | self.values_in(Tuple(*expr.args[2:]))
        found = {}
        for arg in expr.args:
            found.update(self.values_in(arg))
        return found

    def is_numeric(self, expr: Basic) -> bool:
        """Whether nothing is left unknown in an expression whose values have been put in."""
        return symbols_of(expr) <= self.samples.keys() and not loose_elements(expr)

    def _member(self, name: At) -> Expr:
        """Its value, or else the member that the given values make of it."""
        name = name.sample.at(*map(self.put_in, name.indices))
        sample = self.samples.get(name.sample, ())
        if name not in self.withheld and name.is_numbered and 0 < name.position <= len(sample):
            return exactly(sample[name.position - 1])
        return self.numbers.get(name, name)

    def _along_plate(self, node: Aggregate) -> Expr:
        """Term by term, if the members that vary along the plate all have values."""
        position, (first, last) = index_of(node.plate), map(self.put_in, ends_of(node.plate))
        members = [name for name in symbols_of(node.body) if isinstance(name, At) and position in name.indices]
        if not (first.is_Integer and last.is_Integer and all(name.sample in self.symbols for name in members)):
            return node
        places = range(int(first), int(last) + 1)
        terms = Counter(self.put_in(term_at(node.body, position, S(place))) for place in places)
        is_open = any(isinstance(name, Index) for term in terms for name in symbols_of(term))
        return node if is_open else combined_terms(node, list(terms.items()), len(places))

    def _statistic(self, node: Aggregate) -> Expr:
        if isinstance(node.plate, Plate):
            return self._along_plate(node)
        if has_arrays(node):
            from symbayes.algebra.matrices.statistics import over_members
            from symbayes.algebra.matrices.summaries import from_summaries

            if loose_elements(node.body) & self.summarised:
                return from_summaries(node, self.summaries, self.without(self.summarised).put_in)
            found = over_members(node, self.put_in(node.body), self.samples)
            return found if found == node else self.put_in(found)
        if loose_elements(node.body) & self.summarised:
            spelled = exp(in_totals(log(node))) if isinstance(node, ProductOver) else in_totals(node)
            found = substitute(substitute(spelled, self._totals), self.numbers)
            found = tidy(self.without(self.summarised).put_in(found)) if self.samples else tidy(found)
            return node if symbols_of(found) & self.summarised else found
        body = self.put_in(node.body)
        members = sorted(loose_elements(body), key=by_name)
        if not members:
            return substitute(node.func(body, node.size).reduced(), self.numbers)
        columns = [self.samples[member] for member in members]
        if len(columns[0]) > EXACT_SAMPLE_SIZE and not has_indices(body):
            return self._of_long_sample(node, body, dict(zip(members, columns, strict=True)))
        polynomial = all(g in members or isinstance(g, Indicator) for g in Ring(body).generators) or has_indices(body)
        if not polynomial and (len(columns[0]) > SPELLED_OUT_SIZE or contains(body, Binder)):
            return node
        rows = Counter(zip(*columns, strict=True))
        terms = [(substitute(body, dict(zip(members, map(exactly, row), strict=True))), k) for row, k in rows.items()]
        return combined_terms(node, [(self.put_in(term), k) for term, k in terms], len(columns[0]))

    def _of_long_sample(self, node: Aggregate, body: Expr, columns: dict[Element, Sequence[Any]]) -> Expr:
        from symbayes.numeric.evaluate.long_totals import long_total

        if isinstance(node, ProductOver) or not symbols_of(body) <= self.samples.keys():
            return node if in_totals(node) == node else self.put_in(in_totals(node))
        if in_totals(node := node.func(body, node.size)) != node:
            return self.put_in(in_totals(node))
        if isinstance(node, SampleMin | SampleMax) and body in columns:
            return exactly((min if isinstance(node, SampleMin) else max)(columns[body]))
        total = long_total(body, columns) if isinstance(node, Total) else None
        return Rational(str(evaluate(node, self.values, 15))) if total is None else total

    @cached_property
    def _totals(self) -> dict[Expr, Expr]:
        """The summaries, solved for totals such as `Σ x` and `Σ x²`. Where they overlap, the latest one counts."""
        solved: dict[Expr, Expr] = {}
        for summary, value in reversed([pair for pair in self.summaries.items() if not pair[0].is_Matrix]):
            if summary.is_Pow and summary.exp == S.Half:
                summary, value = summary.base, value**2
            if isinstance(summary, ProductOver) and value.is_positive:
                summary, value = log(summary), log(value)
            equation = substitute(in_totals(summary), solved) - value
            unknowns = sorted((g for g in Ring(equation).generators if isinstance(g, Aggregate)), key=size)
            if unknowns and (line := linear_in(equation, unknowns[-1])) and line[0] != 0:
                new = {unknowns[-1]: -line[1] / line[0]}
                solved = {total: substitute(old, new) for total, old in solved.items()} | new
        return solved


def exactly(value: Any) -> Expr:
    """A Python number as the decimal that it shows."""
    return value if isinstance(value, Basic) else Rational(repr(value) if isinstance(value, float) else value)


def _whole(name: Symbol) -> Symbol:
    return name.sample if isinstance(name, At) and len(name.indices) > 1 else name
