"""Whether any product has a finite integral, from its series at the ends of the range and at the poles within it."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from functools import partial
from itertools import combinations
from typing import NamedTuple

from sympy import Abs, Add, Basic, Expr, S, Symbol, atan, ceiling, cos, cosh, erf, exp, floor, log, sin, sinh, tanh

from symbayes.algebra import special
from symbayes.algebra.conditions import Cases, Condition, Equal, Extreme, Indicator, Unequal
from symbayes.algebra.kernel import Kernel, Support
from symbayes.algebra.nodes import symbols_of
from symbayes.algebra.rational import factorised, linear_in
from symbayes.algebra.samples import Aggregate, ProductOver, loose_elements
from symbayes.algebra.written import Raised, exponential, power, substitute
from symbayes.kernels.asymptotics import Expansion, Vanishes, each_member
from symbayes.kernels.inversion import straight_line
from symbayes.kernels.products import Factor, depends, merged
from symbayes.kernels.series import UNIT, NoSeries, Series, Unsettled, iterated_log
from symbayes.kernels.tails import Diverges, positive
from symbayes.model.facts import Facts

MAX_SPLITS = 5
_LOGS = 4  # 1/(t log t log log t ...) parts the finite integrals from the infinite, to this depth
_BOUNDED = (  # wherever their arguments are
    *(Add, exp, Abs, Extreme, Cases, Indicator, Aggregate, floor, ceiling, sin, cos, atan, sinh, cosh, tanh, erf),
    *(special.Phi, special.BesselI, *special.TABULATED),
)
Test = Callable[[Facts], None]
"""Returns if an integral is finite. Otherwise it raises `Diverges`, or `NoSeries` where it cannot tell."""


class Doubt(NamedTuple):
    """Where these conditions hold, the integral diverges; or, with no `divergence`, it is not shown to be finite."""

    conditions: tuple[Expr, ...] = ()
    divergence: Diverges | None = None


def doubts(test: Test, facts: Facts, splits: int = MAX_SPLITS) -> list[Doubt]:
    """Empty if the integral is finite for all values that the facts allow."""
    try:
        test(facts)
    except Diverges as error:
        return [Doubt((), error)]
    except Unsettled as error:
        if not splits or loose_elements(error.margin):
            return [Doubt()]
        cases = [(case, doubts(test, facts.also(case), splits - 1)) for case in _cases(error.margin, facts).values()]
        if all(map(always_diverges, (found for _, found in cases))):
            return cases[-1][1]
        return [doubt._replace(conditions=(case, *doubt.conditions)) for case, found in cases for doubt in found]
    except NoSeries:
        return [Doubt()]
    return []


def always_diverges(found: Sequence[Doubt]) -> Diverges | None:
    return next((doubt.divergence for doubt in found if not doubt.conditions), None)


def finite_provided(test: Test, facts: Facts) -> list[Expr]:
    """Conditions without which the integral diverges. Raises `Diverges` if it always does."""
    found = doubts(test, facts)
    if divergence := always_diverges(found):
        raise divergence
    needs: list[Expr] = []
    for conditions in (doubt.conditions for doubt in found if doubt.divergence):
        if len(rest := [case for case in conditions if not facts.also(*needs).holds(case)]) == 1:
            need = rest[0].negated()
            side = facts.also(*needs).side(need.left) if isinstance(need, Unequal) else None
            needs.append(positive(side * need.left) if side else need)
    return needs


def _cases(margin: Expr, facts: Facts) -> dict[int, Expr]:
    signs = facts.signs(margin)
    return {sign: positive(sign * margin) if sign else Equal(margin, S.Zero) for sign in (-1, 1, 0) if sign in signs}


def single_integral(factors: Sequence[Factor], x: Symbol, support: Support, facts: Facts) -> None:
    """A `Test`, once the facts are all that it lacks."""
    factors, facts = [factor for factor in merged(factors) if depends(factor, x)], facts.within(x, support)
    ends = [(end, side) for end, side in zip(support[:2], (1, -1), strict=True) if end.is_infinite or not support[2]]
    tests = [partial(_at_end, factors, x, support, end, side) for end, side in ends]
    try:
        all_of(tests if support.discrete else [*tests, partial(_at_poles, factors, x, support)], facts)
    except Diverges as error:
        if tests[1:] and error.end == support.lower:
            error.is_at_both_ends = bool(always_diverges(doubts(tests[1], facts)))
        raise


def all_of(tests: Sequence[Test], facts: Facts) -> None:
    """One divergence settles it, whatever doubts the others leave."""
    failures = []
    for test in tests:
        try:
            test(facts)
        except NoSeries as error:
            failures.append(error)
    if failures:
        raise max(failures, key=lambda error: isinstance(error, Unsettled) and not loose_elements(error.margin))


def _at_end(factors: Sequence[Factor], x: Symbol, support: Support, end: Expr, side: int, facts: Facts) -> None:
    """`side` is the one from which the variable comes."""
    if _diverges(factors, {x: path_to(end, S(side))}, 0 if end.is_infinite else -2, facts):
        raise Diverges(Kernel(x, support, {}), end)


def path_to(end: Expr, step: Expr) -> Series:
    if end.is_infinite:
        return Series(((-step, iterated_log(0)),))
    return Series((*([(end, UNIT)] if end != 0 else []), (step, frozenset([(1, S.NegativeOne)]))))


def _diverges(factors: Sequence[Factor], paths: Mapping[Symbol, Series], degree: int, facts: Facts) -> bool:
    """The integral over large `t` of the product along the paths, times `t^degree`."""
    expansion, logs, failures = Expansion(paths, facts), [], []
    for base, exponent in factors:
        try:
            logs.append(expansion.log_of_power(base, exponent))
        except Vanishes:
            return False
        except NoSeries as error:
            failures.append(error)
    if failures:
        raise failures[0]
    border = expansion.series((S(1 + degree if k == 1 else 1), iterated_log(k)) for k in range(1, _LOGS + 1))
    excess = expansion.added(border, *logs)
    sign = expansion.eventual_sign(expansion.growing(excess))
    if not sign:
        raise NoSeries
    return sign > 0


def _at_poles(factors: Sequence[Factor], x: Symbol, support: Support, facts: Facts) -> None:
    margins = dict.fromkeys(m for base, exponent in factors for m in _of_power(base, exponent, x, facts))
    all_of([partial(_at_zeros, margin, factors, x, support) for margin in margins], facts)


def _at_zeros(margin: Expr, factors: Sequence[Factor], x: Symbol, support: Support, facts: Facts) -> None:
    for root in zeros_of(margin, x, facts):
        ends = [gap for gap in (root - support.lower, support.upper - root) if not gap.is_infinite]
        if any(facts.side(gap) == -1 for gap in ends):
            continue
        if open_ends := [gap for gap in ends if facts.sign(gap) != 1]:
            raise Unsettled(open_ends[0])
        all_of([partial(_at_end, factors, x, support, root, side) for side in (1, -1)], facts)


def _of_power(base: Expr, exponent: Expr, x: Symbol, facts: Facts) -> Iterator[Expr]:
    yield from singular_at(base, x, facts)
    yield from singular_at(exponent, x, facts)
    if x in symbols_of(base) and facts.side(exponent) != 1:
        yield base


def singular_at(expr: Basic, x: Symbol, facts: Facts) -> Iterator[Expr]:
    """Quantities away from whose zeros the expression is bounded."""
    if expr == x or x not in symbols_of(expr) or isinstance(expr, Condition):
        return
    if expr.is_Pow or isinstance(expr, Raised):
        yield from _of_power(expr.args[0], expr.args[1], x, facts)
        return
    if isinstance(expr, log | special.BesselK):
        yield expr.args[-1]
    elif isinstance(expr, special.GammaFunction | special.GammaRatio | special.Polygamma):
        above = [z for z, k in expr.gammas() if k > 0] if isinstance(expr, special.GammaRatio) else expr.args[-1:]
        if any(facts.sign(z) != 1 for z in above if x in symbols_of(z)):
            raise NoSeries
    elif not (expr.is_Mul or isinstance(expr, _BOUNDED)):
        raise NoSeries
    for arg in expr.args:
        yield from singular_at(arg, x, facts)


def zeros_of(margin: Expr, x: Symbol, facts: Facts) -> Iterator[Expr]:
    """All of them, and perhaps some more."""
    if x not in symbols_of(margin) or facts.sign(margin):
        return
    if isinstance(margin, ProductOver):
        yield from zeros_of(margin.body, x, facts)
    elif loose_elements(margin):
        for row, _ in each_member(margin, facts.data):
            yield from zeros_of(row, x, facts)
    elif isinstance(margin, Abs) or margin.is_Pow or isinstance(margin, Raised):
        yield from zeros_of(margin.args[0], x, facts)
    elif isinstance(margin, log):
        yield from zeros_of(margin.args[0] - 1, x, facts)
    elif margin.is_Mul:
        for factor in margin.args:
            yield from zeros_of(factor, x, facts)
    else:
        parts = [part for part, degree in factorised(margin)[1] if degree > 0 and x in symbols_of(part)]
        for part in parts:
            yield from _solved(part, x, facts) if part.is_Add or part in (x, margin) else zeros_of(part, x, facts)


def _solved(margin: Expr, x: Symbol, facts: Facts) -> list[Expr]:
    """Of a line or a parabola in the variable; or a line in its exponential, its logarithm or its size."""
    if facts.sign(margin):
        return []
    undone: dict[Expr, Callable[[Expr], list[Expr]]] = {
        x: lambda value: [value],
        log(x): lambda value: [exponential(value)],
        exp(x): lambda value: [log(value)] if facts.sign(value) == 1 else _unsettled(value, facts),
        Abs(x): lambda value: [value, -value],
    }
    for inner, undo in undone.items():
        if line := straight_line(margin, x, inner):
            return undo(-line[1] / line[0]) if facts.sign(line[0]) else _unsettled(line[0], facts)
    if isinstance(margin, Add) and margin.is_polynomial(x) and (line := linear_in(margin.diff(x), x)):
        (a, b), c = line, substitute(margin, {x: S.Zero})
        gap = facts.tidy(b**2 - 2 * a * c)
        if facts.sign(a) and facts.side(gap) == 1:
            return [(side * power(gap, S.Half) - b) / a for side in (1, -1)]
        if facts.sign(a):
            return _unsettled(gap, facts)
    raise NoSeries


def _unsettled(margin: Expr, facts: Facts) -> list[Expr]:
    """No zeros if the margin is negative; a case apart if it may be."""
    if facts.sign(margin) == -1:
        return []
    raise Unsettled(margin) if facts.sign(margin) is None else NoSeries


def refuse_divergent_directions(factors: Sequence[Factor], supports: Mapping[Symbol, Support], facts: Facts) -> None:
    """Raises `Diverges` if a multiple integral does so in one variable, or in several that grow or shrink together.

    The variables' own symbols give the direction, and the values of those that stay.
    """
    factors = [factor for factor in merged(factors) if any(depends(factor, x) for x in supports)]
    for x, support in supports.items():
        facts = facts.within(x, support._replace(lower=S.Zero) if support == Support() else support)
    for paths, degree, end in _directions(supports):
        if _diverges_on_open_set(partial(_diverges, factors, paths, degree), supports, facts):
            x = next(iter(paths))
            raise Diverges(Kernel(x, supports[x], {}), end)


def _directions(supports: Mapping[Symbol, Support]) -> Iterator[tuple[dict[Symbol, Series], int, Expr]]:
    """Each with the power of `t` in its element of volume."""
    for x, support in supports.items():
        for end, side in zip(support[:2], (S.One, S.NegativeOne), strict=True):
            if end.is_infinite or not support.discrete:
                yield {x: path_to(end, side)}, 0 if end.is_infinite else -2, end
    smooth = [x for x, support in supports.items() if not support.discrete]
    for group in (group for count in range(2, len(smooth) + 1) for group in combinations(smooth, count)):
        if all(supports[x].upper is S.Infinity for x in group):
            rays = {x: Series(((x, iterated_log(0)),)) for x in group}
            if all(supports[x].lower in (0, S.NegativeInfinity) for x in group):
                yield rays, len(group) - 1, S.Infinity
            yield {x: Series(((S.One, iterated_log(0)), (x, UNIT))) for x in group}, 0, S.Infinity
        if len(group) == 2 and all(supports[x] == Support() for x in group):
            yield (
                {x: Series(((S(k), iterated_log(0)), (x, UNIT))) for x, k in zip(group, (1, -1), strict=True)},
                0,
                S.Infinity,
            )
        if all(supports[x].lower == 0 for x in group):
            yield {x: path_to(S.Zero, x) for x in group}, -len(group) - 1, S.Zero


def _diverges_on_open_set(diverges: Callable[[Facts], bool], unknowns: Mapping[Symbol, Support], facts: Facts) -> bool:
    """A line in one unknown, whose sign is open, has each sign on an interval."""
    try:
        return diverges(facts)
    except Unsettled as error:
        margin = facts.data.put_in(error.margin)
        x, *others = [*symbols_of(margin)] or [None]
        if others or x not in unknowns or unknowns[x].discrete or not linear_in(margin, x) or margin.diff(x).has(x):
            return False
        for case in (case for sign, case in _cases(margin, facts).items() if sign):
            with suppress(NoSeries):
                if diverges(facts.also(case)):
                    return True
    except NoSeries:
        pass
    return False
