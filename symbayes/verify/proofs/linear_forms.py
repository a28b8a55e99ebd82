"""Sums and integrals in the normal form: by linearity, down to one generator for each monomial."""

from __future__ import annotations

from collections.abc import Callable, Iterator

from sympy import Basic, Expr, S

from symbayes.algebra.calculus import Binder, IntegralOf, SumOf
from symbayes.algebra.conditions import AtMost, Indicator
from symbayes.algebra.nodes import contains, subexpressions, symbol, symbols_of
from symbayes.algebra.samples import (
    Aggregate,
    Mean,
    Plate,
    ProductOver,
    SampleVariance,
    Total,
    count_of,
    ends_of,
    index_of,
    plate_of,
    varies,
)
from symbayes.algebra.written import substitute
from symbayes.kernels.inversion import INFINITIES
from symbayes.model.relevance import runs_over_members
from symbayes.verify.proofs.exponentials import Value
from symbayes.verify.proofs.field import ONE, ZERO, Ratio, separated
from symbayes.verify.proofs.normal_form import NormalForm, rule
from symbayes.verify.proofs.plates import in_standard_indicators, neutral_index, simpler_total


class Primitive(Binder):
    """`(term, variable, end)`: an integral or a sum from some fixed point. It may diverge, and has no known sign."""


def _split(form: NormalForm, body: Ratio, varies: Callable[[Basic], object]) -> Iterator[tuple[Ratio, Ratio]]:
    return separated(form.simplest(body), {slot for slot, meaning in form.meanings.items() if varies(meaning)})


def _summed(form: NormalForm, body: Ratio, plate: Expr) -> Ratio:
    total = ZERO
    for coefficient, part in _split(form, body, lambda meaning: varies(meaning, plate)):
        if part.constant is not None:
            total += coefficient * part * form.of(count_of(plate))
        elif isinstance(plate, Plate):
            total += coefficient * _along(form, form.expression(part), plate)
        else:
            total += coefficient * form.call("total", Total, part, form.of(plate))
    return total


def _along(form: NormalForm, monomial: Expr, plate: Plate) -> Ratio:
    if (simpler := simpler_total(monomial, plate, form.facts)) is not None:
        return form.of(simpler)
    letter = neutral_index(monomial, plate)

    def meaning(term: Expr, first: Expr, last: Expr) -> Expr:
        return Total(term, plate_of(letter, first, last))

    term = form.of(substitute(monomial, {index_of(plate): letter}))
    return form.call(("total", letter), meaning, term, *map(form.of, ends_of(plate)))


def _term(form: NormalForm, expr: Aggregate) -> Ratio:
    return form.of(in_standard_indicators(expr.body, expr.plate, form.facts))


@rule(Total)
def _total(form: NormalForm, expr: Total) -> Ratio:
    return _summed(form, _term(form, expr), expr.plate)


@rule(Mean)
def _mean(form: NormalForm, expr: Mean) -> Ratio:
    return _summed(form, _term(form, expr), expr.plate) / form.of(expr.size)


@rule(SampleVariance)
def _variance(form: NormalForm, expr: SampleVariance) -> Ratio:
    body, size = form.of(expr.body), form.of(expr.size)
    return (_summed(form, body**2, expr.plate) - _summed(form, body, expr.plate) ** 2 / size) / (size - 1)


@rule(ProductOver)
def _product(form: NormalForm, expr: ProductOver) -> Value | Ratio:
    if contains(expr.body, Indicator):
        return form.opaque(expr)
    sign = form.sign_of(expr.body)
    if sign.whole != 1 and isinstance(expr.plate, Plate):
        return form.opaque(expr)
    signs = ONE if sign.whole == 1 else form.call("signs", ProductOver, sign, form.of(expr.size))
    return Value(signs, _summed(form, form.log_of(expr.body), expr.plate))


@rule(IntegralOf, SumOf)
def _integral(form: NormalForm, expr: Expr) -> Ratio:
    """Each monomial's integral is a difference of two integrals from one fixed point, so that adjacent ranges join."""
    body, x, lower, upper = expr.args
    inner = symbol(f"#{len(form.meanings)} {x.name}")
    is_ordered = lower is S.NegativeInfinity or upper is S.Infinity or form.facts.at_most(lower, upper)
    if is_ordered and isinstance(expr, SumOf) and upper not in INFINITIES and runs_over_members(expr):
        letter = neutral_index(body, S.One)
        return form.of(Total(substitute(body, {x: letter}), plate_of(letter, lower, upper)))
    if is_ordered:
        bounds = ([AtMost(lower, inner)] if lower not in INFINITIES else []) + (
            [AtMost(inner, upper)] if upper not in INFINITIES else []
        )
        form.facts = form.facts.also(*bounds)
    elif isinstance(expr, SumOf):
        return form.opaque(expr)  # an empty sum is zero, not the negative of another
    form.value(inner)
    neutral = symbol(f"#{sum(isinstance(node, IntegralOf | SumOf) for node in subexpressions(body))}")
    before = lower - 1 if isinstance(expr, SumOf) else lower
    total = ZERO
    for coefficient, part in _split(form, form.of(substitute(body, {x: inner})), lambda g: inner in symbols_of(g)):
        monomial = form.of(substitute(form.expression(part), {inner: neutral}))
        ends = [_primitive(form, type(expr), monomial, neutral, end) for end in (upper, before)]
        total += coefficient * (ends[0] - ends[1])
    return total


def _primitive(form: NormalForm, kind: type, monomial: Ratio, x: Expr, end: Expr) -> Ratio:
    if kind is IntegralOf and monomial.constant is not None and end not in INFINITIES:
        return monomial * form.of(end)

    def meaning(*arguments: Expr) -> Expr:
        return Primitive(arguments[0], x, *(arguments[1:] or [end]))

    if end in INFINITIES:
        return form.call((kind, x, end), meaning, monomial)
    return form.call((kind, x), meaning, monomial, form.of(end))
