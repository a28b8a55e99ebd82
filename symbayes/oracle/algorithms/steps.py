"""Sorts the steps of a working about mean field or EM by how each is tested, and tests each scheme once."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from functools import lru_cache
from typing import Any

from sympy import Basic, Expr, Rational, Symbol, Tuple

from symbayes.algebra.calculus import Computed
from symbayes.algebra.conditions import InRange, conjuncts
from symbayes.algebra.moments import Carried, NextValues, Standing, Under, WhateverTheLaws, factors_in, moments_in
from symbayes.algebra.nodes import contains, subexpressions, symbols_of
from symbayes.algebra.queries import NO_CONDITIONS, Conditions, DensityOf, Query
from symbayes.algebra.written import Answered, Log, Named, plain, rewritten
from symbayes.model.data import Data
from symbayes.model.model import Model
from symbayes.model.schemes import Scheme
from symbayes.model.working import Step
from symbayes.numeric.balls import precision
from symbayes.numeric.evaluate.values import evaluate
from symbayes.oracle.algorithms.definitions import require_identity, require_maximum, require_mean_count
from symbayes.oracle.algorithms.few_points import FewPoints
from symbayes.oracle.compare import Check
from symbayes.oracle.evaluate.arithmetic import MP
from symbayes.oracle.evaluate.arrays.numbers import BITS
from symbayes.oracle.integrate.searches import UNABLE, UNDEFINED

TRIES = 4


def unchecked_with_schemes(
    steps: list[Step], model: Model, data: Data, provided: Sequence[Expr], check: Check
) -> dict[Step, str]:
    """The steps that could not be evaluated, each with the reason. Raises `CheckFailed` if one is false."""
    unchecked: dict[Step, str] = {}
    groups: dict[Carried | None, dict[Step, Step]] = defaultdict(dict)
    carried = {step: _carried_in(Tuple(*step[:3:2], *step.where)) for step in steps}
    tested_with = {
        _lowered(step)[:3]: each for found in carried.values() for each in found for step in each.content.expectations
    }
    for step in steps:
        whys = [_tested(each, tuple(provided), check) for each in carried[step]]
        if marks := [test for test in step.where if isinstance(test, WhateverTheLaws)]:
            unmarked = step._replace(where=tuple(test for test in step.where if test not in marks))
            whys.append(_for_any_laws(unmarked, marks[0].args[0], tuple(provided)))
        elif (lowered := _lowered(step))[:3] in tested_with:
            whys.append(_tested(tested_with[lowered[:3]], tuple(provided), check))
        else:
            own = _carried_in(step.left if isinstance(step.left, NextValues) else Tuple(*lowered[:3:2]))
            groups[own[0] if own else None][step] = lowered
        if why := next(filter(None, whys), None):
            unchecked[step] = why
    for carrier, group in groups.items():
        scheme = carrier.content if carrier is not None else None
        values = _in_fractions(scheme and scheme.data or data)
        setting = (_at_values(scheme.laws if scheme else model, values, _spans(group)), values)
        found = check([_bare(step) for step in group.values()], *setting, _about(provided, setting[0], model))
        unchecked |= {step: found[key] for step, other in group.items() if (key := _bare(other)) in found}
    return unchecked


def _carried_in(expr: Basic) -> list[Carried]:
    return list(dict.fromkeys(node for node in subexpressions(expr) if isinstance(node, Carried)))


def _lowered(step: Step) -> Step:
    """Where a step sets answers side by side, those under a scheme are taken as given: each has a step of its own."""

    def lowered(expr: Expr, is_whole: bool) -> Expr:
        if not contains(expr, Carried):
            return expr
        if isinstance(expr, Answered):
            is_asked = is_whole and isinstance(expr.args[1], Query)
            return expr.args[1] if is_asked else lowered(expr.args[0], False)
        if isinstance(expr, Named | NextValues | Standing):
            return lowered(expr.args[0], is_whole)
        return expr if isinstance(expr, Query) else expr.func(*(lowered(arg, False) for arg in expr.args))

    return step._replace(left=lowered(step.left, True), right=lowered(step.right, False))


def _bare(step: Step) -> Step:
    """As a step about the scheme's own model."""
    marked = (node for node in subexpressions(Tuple(*step[:3:2])) if isinstance(node, Conditions) and factors_in(node))
    bare = {node: Conditions(*(part for part in node.args if not isinstance(part, Under))) for node in marked}
    bare |= {node: _fraction(node) for node in Tuple(*step[:3:2]).atoms(Computed) if not symbols_of(node)}
    return step._replace(left=rewritten(step.left, bare), right=rewritten(step.right, bare), reason=None, boxed=False)


@lru_cache(maxsize=8)
def _in_fractions(data: Data) -> Data:
    """The values that an iteration has found, as if they had been given."""
    numbers = {name: _fraction(value) for name, value in data.numbers.items()}
    samples = {
        name: list(map(_fraction, sample)) if _is_found(sample[0]) else sample for name, sample in data.samples.items()
    }
    return Data(numbers, samples, data.summaries, data.withheld)


@lru_cache(maxsize=8)
def _at_values(model: Model, data: Data, spans: tuple[Expr, ...]) -> Model:
    """Rounding may put a moment at the end of its range. And only a model's own samples are read from summaries."""
    tests = [
        test for test in model.assumptions if data.symbols.isdisjoint(getattr(x, "sample", x) for x in moments_in(test))
    ]
    variables = list(model.variables.values())
    if not data.summarised <= model.variables.keys():
        known = data.without(model.variables)
        variables = [v._replace(law=v.law.mapped(lambda part: known.put_in(plain(part)))) for v in variables]
    return Model(variables, [*tests, *spans])


def _spans(steps: Iterable[Step]) -> tuple[Expr, ...]:
    """The ranges of the steps' free letters."""
    tests = (test for step in steps for whole in step.where for test in conjuncts(whole))
    return tuple(dict.fromkeys(t for t in tests if isinstance(t, InRange) and type(t.args[0]) is Symbol))


def _is_found(value: Any) -> bool:
    return isinstance(value, Basic) and contains(value, Computed)


def _fraction(value: Expr) -> Expr:
    if not _is_found(value):
        return value
    return value.applyfunc(_fraction) if value.is_Matrix else Rational(MP.nstr(evaluate(value), 15))


def _about(provided: Sequence[Expr], own: Model, asked: Model) -> list[Expr]:
    """With the ranges of the statement's free letters."""
    spans = (test for test in asked.assumptions if isinstance(test, InRange) and test.args[2].is_finite is not False)
    return [*provided, *(test for test in spans if test not in own.assumptions and type(test.args[0]) is Symbol)]


@lru_cache(maxsize=32)
def _tested(carried: Carried, provided: tuple[Expr, ...], check: Check) -> str | None:
    """Why a scheme could not be tested, if it could not."""
    scheme: Scheme = carried.content
    whys = [_for_any_laws(step, carried, provided) for step in scheme.factors]
    if scheme.maximum:
        updates = [Step(each[0], "=", each.formula, where=each.ranges) for each in scheme.maximum]
        whys.append(_tried(carried, updates, provided, require_maximum))
    steps = [_bare(_lowered(step)) for step in scheme.expectations]
    if scheme.conditions.events and any(x.is_Matrix for block in scheme.blocks for x in block):
        whys += (_tried(carried, [step], provided, require_mean_count) for step in steps)
    elif steps:
        data = _in_fractions(scheme.data) if scheme.data and not scheme.maximum else Data()
        whys += check(steps, _at_values(scheme.laws, data, _spans(steps)), data, provided).values()
    if (
        scheme.bound is not None
        and sum(map(len, scheme.blocks)) <= 2
        and not any(scheme.model.variables[x].plates or x.is_Matrix for block in scheme.blocks for x in block)
    ):
        assert scheme.data is not None
        evidence = DensityOf(NO_CONDITIONS, *scheme.conditions.args)
        bound = Step(scheme.bound, "<=", Log(evidence))
        check([bound], scheme.model, _in_fractions(scheme.data), provided)  # if it is within reach
    return next(filter(None, whys), None)


def _for_any_laws(step: Step, carried: Carried, provided: tuple[Expr, ...]) -> str | None:
    return _tried(carried, [step], provided, require_identity)


def _tried(
    carried: Carried, steps: Sequence[Step], provided: Sequence[Expr], test: Callable[[FewPoints, Sequence[Step]], None]
) -> str | None:
    why = ""
    for seed in range(TRIES):
        try:
            with precision(BITS):
                test(FewPoints(carried.content, steps, provided, seed), steps)
        except UNDEFINED as error:
            why = f"undefined: {error}"
        except UNABLE as error:
            return f"{type(error).__name__}: {error}"
        else:
            return None
    return why
