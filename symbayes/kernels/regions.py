"""Turns indicators, cases and absolute values into intervals of the variable, on each of which a product is smooth."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from itertools import product as cartesian_product
from typing import NamedTuple

from sympy import Abs, Basic, Expr, Mul, S, Symbol, ceiling, floor

from symbayes.algebra.calculus import Binder, Computed
from symbayes.algebra.conditions import (
    FALSE,
    MIRRORED,
    TRUE,
    AllOf,
    AnyOf,
    AtLeast,
    AtMost,
    Cases,
    Condition,
    Equal,
    Extreme,
    Greater,
    Indicator,
    InRange,
    Largest,
    Least,
    Less,
    Unequal,
    conjuncts,
    relation,
)
from symbayes.algebra.kernel import Support
from symbayes.algebra.nodes import OfArrays, occurs_in, subexpressions, symbols_of
from symbayes.algebra.queries import Query
from symbayes.algebra.rational import factorised, is_irreducible
from symbayes.algebra.samples import Aggregate, SampleMax, SampleMin
from symbayes.algebra.tidy import size
from symbayes.algebra.written import power, substitute, to_whole
from symbayes.kernels.inversion import INFINITIES, invert, straight_line
from symbayes.kernels.products import Factor, indicator, relations_in, substituted
from symbayes.kernels.split import Splitter
from symbayes.model.facts import Facts

Alternatives = list[list[Expr]]
"""Mutually exclusive conjunctions. In each condition the variable stands alone on the left, or not at all."""

MAX_QUADRATIC = 30  # its size
_ROUNDED = (floor, ceiling)
_ROUGH = (Abs, Condition, Extreme, SampleMax, SampleMin, Computed, Query, OfArrays)  # each may be flat over a range


class Region(NamedTuple):
    support: Support
    conditions: list[Expr]  # free of the variable: the region is there only when they hold
    factors: list[Factor]


def regions(factors: Sequence[Factor], x: Symbol, support: Support, facts: Facts) -> list[Region]:
    """The parts of the support that the indicator factors leave. An indicator that cannot be solved stays a factor."""
    kept, choices = [], []
    inside = facts.within(x, support)
    for base, exponent in factors:
        solved = None
        if isinstance(base, Indicator) and x in symbols_of(base):
            solved = _solved(base.args[0], x, support, inside)
        if solved is None:
            kept.append((base, exponent))
        else:
            choices.append(solved)
    if not choices:
        return [Region(support, [], kept)]
    found = (
        _region([c for part in choice for c in part], x, support, kept, facts) for choice in cartesian_product(*choices)
    )
    return [region for region in found if region]


def branches(factors: Sequence[Factor], x: Symbol, facts: Facts) -> list[list[Factor]] | None:
    """The product as a sum of two, split at its first kink or jump in `x`; None if it has none."""
    parts = (part for base, exponent in factors if not isinstance(base, Indicator) for part in (base, exponent))
    found = [node for part in parts for node in switches(part, x)]
    if not found:
        return None
    # Cases come first where they can, since a formula may be undefined outside its own case.
    switch = next((node for node in found if isinstance(node, Cases) and not list(switches(node.args[1], x))), found[0])
    then, condition, otherwise = as_cases(switch)
    return [
        [(S.Zero, S.One)]
        if facts.holds(when) is False
        else substituted(factors, {switch: value}, facts.also(when)) + indicator(when)
        for value, when in ((then, condition), (otherwise, condition.negated()))
    ]


def switches(expr: Basic, x: Symbol) -> Iterator[Expr]:
    """The cases, indicators, absolute values and extremes that change form as `x` varies, innermost first."""
    if x not in symbols_of(expr) or isinstance(expr, Aggregate | Binder | Query | OfArrays):
        return
    for arg in expr.args:
        yield from switches(arg, x)
    if isinstance(expr, Abs | Cases | Extreme | Indicator) and x in symbols_of(as_cases(expr)[1]):
        yield expr


def as_cases(switch: Expr) -> tuple[Expr, Expr, Expr]:
    """Its value where a condition holds, that condition, and its value elsewhere."""
    if isinstance(switch, Abs):
        return switch.args[0], AtLeast(switch.args[0], S.Zero), -switch.args[0]
    if isinstance(switch, Indicator):
        return S.One, switch.args[0], S.Zero
    then, condition, otherwise = (switch.as_cases() if isinstance(switch, Extreme) else switch).args
    return then, condition, otherwise


def _region(conditions: list[Expr], x: Symbol, support: Support, factors: list[Factor], facts: Facts) -> Region | None:
    lowers, uppers, others = [support.lower], [support.upper], []
    for condition in conditions:
        if x not in symbols_of(condition):
            others.append(condition)
            continue
        operator, bound = condition.operator, condition.right
        if support.discrete:
            bound = _whole_bound(operator, bound, facts)
        (uppers if operator[0] == "<" else lowers).append(bound)
    facts = facts.within(x, Support())
    lower, upper = facts.decided(Largest(*lowers).reduced()), facts.decided(Least(*uppers).reduced())
    order = AtMost if support.discrete else Less
    pairs = cartesian_product(
        lower.args if isinstance(lower, Largest) else [lower], upper.args if isinstance(upper, Least) else [upper]
    )
    others += [order(S.Zero if low == -high else low, high) for low, high in pairs if (low, high) != support[:2]]
    verdicts = {condition: facts.holds(condition) for condition in others}
    if False in verdicts.values():
        return None
    needs = [condition for condition, sure in verdicts.items() if not sure]
    lower, upper = map(facts.also(*needs).decided, (lower, upper))
    return Region(Support(lower, upper, support.discrete), needs, factors)


def _solved(condition: Expr, x: Symbol, support: Support, facts: Facts) -> Alternatives | None:
    if condition in (TRUE, FALSE):
        return [[]] if condition == TRUE else []
    if x not in symbols_of(condition):
        return [[condition]]
    if isinstance(condition, AllOf | InRange):
        parts = [_solved(part, x, support, facts) for part in relations_in(condition)]
        known = [part for part in parts if part is not None]
        return [sum(choice, []) for choice in cartesian_product(*known)] if len(known) == len(parts) else None
    if isinstance(condition, AnyOf):
        first, rest = condition.args[0], AnyOf(*condition.args[1:]).reduced()
        return _either([first, AllOf(first.negated(), rest)], x, support, facts)
    left, right = condition.args
    if bounds := _each_bound(condition, x, facts):
        return _solved(AllOf(*bounds), x, support, facts)
    if (switch := next(switches(left - right, x), None)) is not None:
        then, when, otherwise = as_cases(switch)
        cases = [(when, then), (when.negated(), otherwise)]
        return _either([AllOf(c, substitute(condition, {switch: value})) for c, value in cases], x, support, facts)
    margin = left - right
    in_steps = support.discrete or occurs_in(x, margin, _ROUNDED)
    if isinstance(condition, Unequal) and in_steps:
        return _either([Less(left, right), Less(right, left)], x, support, facts)
    if isinstance(condition, Equal) and in_steps:
        return _solved(AllOf(AtMost(left, right), AtLeast(left, right)), x, support, facts)
    if occurs_in(x, margin, _ROUNDED):
        unrounded = _unrounded(margin, condition.operator, x, facts)
        return None if unrounded is None else _solved(unrounded, x, support, facts)
    if not isinstance(condition, Equal | Unequal):
        return _inequality(margin, condition.operator, x, support, facts)
    if occurs_in(x, margin, _ROUGH):
        return None
    # A smooth function that is not constant takes a value only at isolated points, which have no probability.
    flat = flat_when(margin, x, facts)
    always = (
        FALSE if flat == FALSE else AllOf(flat, Equal(level_of(margin, x, support, flat), S.Zero).reduced()).reduced()
    )
    holds = always if isinstance(condition, Equal) else always.negated().reduced()
    return [] if holds == FALSE else [conjuncts(holds)]


def flat_when(g: Expr, x: Symbol, facts: Facts) -> Expr:
    """The condition on its other symbols under which a smooth function of `x` is constant, as `k x` is if `k = 0`."""
    if symbols_of(g) <= {x} or occurs_in(x, g, (*_ROUGH, *_ROUNDED)):
        return FALSE
    weights = Splitter(x, facts).combination(g.diff(x)).values()
    if any(0 not in facts.signs(weight) for weight in weights):
        return FALSE
    causes = (Mul(*(f for f, k in factorised(w)[1] if k > 0 and 0 in facts.signs(f))) for w in weights if w != 0)
    return AllOf(*(Equal(cause, S.Zero).reduced() for cause in causes)).reduced()


def level_of(g: Expr, x: Symbol, support: Support, flat: Expr) -> Expr:
    """The value of a function under the condition that makes it constant."""
    lower, upper, _ = support
    inside = (lower + upper) / 2 if support.is_bounded else lower + 1 if lower.is_finite else upper - 1
    zeros = {part.left: S.Zero for part in conjuncts(flat) if part.left.is_symbol}
    return substitute(substitute(g, {x: S.One if inside.is_infinite else inside}), zeros)


def _unrounded(margin: Expr, operator: str, x: Symbol, facts: Facts) -> Expr | None:
    """A bound on `floor(h)` or `ceil(h)` as a bound on `h`."""
    rounded = next(node for node in subexpressions(margin) if isinstance(node, _ROUNDED) and x in symbols_of(node))
    line = straight_line(margin, x, rounded)
    if not line or not (sign := facts.sign(line[0])):
        return None
    operator, level = operator if sign == 1 else MIRRORED[operator], -line[1] / line[0]
    bound, is_upper = _whole_bound(operator, level, facts), operator[0] == "<"
    if isinstance(rounded, floor):
        return Less(rounded.args[0], bound + 1) if is_upper else AtLeast(rounded.args[0], bound)
    return AtMost(rounded.args[0], bound) if is_upper else Greater(rounded.args[0], bound - 1)


def _whole_bound(operator: str, bound: Expr, facts: Facts) -> Expr:
    """The last whole number that meets the bound."""
    below, above = (bound, bound) if facts.is_whole(bound) else (to_whole(floor, bound), to_whole(ceiling, bound))
    return {"<": above - 1, "<=": below, ">": below + 1, ">=": above}[operator]


def _each_bound(condition: Expr, x: Symbol, facts: Facts) -> list[Expr]:
    """`u < min(a, b)` says that `u < a` and `u < b`, with no need for cases. So `|u| < a` is one interval."""
    if condition.operator[0] not in "<>":
        return []
    order = condition.operator.replace(">", "<")
    low, high = condition.args if condition.operator[0] == "<" else condition.args[::-1]
    lows, highs = low.args if isinstance(low, Largest) else [low], high.args if isinstance(high, Least) else [high]
    weight, modulus = low.as_independent(x, as_Add=False)
    if isinstance(modulus, Abs) and x not in symbols_of(high) and facts.sign(weight) == 1:
        lows = [side * weight * modulus.args[0] for side in (1, -1)]
    return [relation(a, order, b) for a in lows for b in highs] if len(lows) + len(highs) > 2 else []


def _either(conditions: list[Expr], x: Symbol, support: Support, facts: Facts) -> Alternatives | None:
    parts = [_solved(condition, x, support, facts) for condition in conditions]
    return None if None in parts else [choice for part in parts for choice in part or ()]


def _inequality(margin: Expr, operator: str, x: Symbol, support: Support, facts: Facts) -> Alternatives | None:
    """Solves `margin operator 0`."""
    if x not in symbols_of(margin):
        return [[relation(margin, operator, S.Zero)]]
    if (line := straight_line(margin, x)) and (sign := facts.sign(line[0])):
        return [[relation(x, operator if sign == 1 else MIRRORED[operator], facts.tidy(-line[1] / line[0]))]]
    if (verdict := facts.holds(relation(margin, operator, S.Zero))) is not None:
        return [[]] if verdict else []
    if flat_when(margin, x, facts) != FALSE:
        return _by_factors(margin, operator, x, support, facts)
    shift, g = margin.as_independent(x, as_Add=True)
    if found := invert(g, x, support, facts):
        level, operator_in_x = -shift, operator if found.increasing else MIRRORED[operator]
        # A count takes the ends of its range, where a continuous variable has no probability.
        ends = support[:2] if found.increasing else support[1::-1]
        low, high = (AtMost if support.discrete and end not in INFINITIES else Less for end in ends)
        above, below = low(found.lower, level), high(level, found.upper)
        within = [c for c in (above, below) if not facts.holds(c)]
        beyond = below.negated() if operator[0] == "<" else above.negated().mirrored()
        if any(facts.holds(c) is False for c in within):
            return [[beyond]]
        return [[relation(x, operator_in_x, facts.tidy(found.undo(level))), *within], [beyond]]
    if not support.discrete and (completed := _completed_square(margin, x)) is not None:
        shift, g = completed
    weight, square = g.as_independent(x, as_Add=False)
    if square.is_Pow and square.exp.is_Integer and square.exp % 2 == 0 and facts.sign(-shift / weight) == 1:
        radius = power(-shift / weight, 1 / square.exp)
        turned = facts.sign(weight * square.exp) == -1
        return _solved(
            relation(Abs(square.base), MIRRORED[operator] if turned else operator, radius), x, support, facts
        )
    return _by_factors(margin, operator, x, support, facts)


def _completed_square(margin: Expr, x: Symbol) -> tuple[Expr, Expr] | None:
    """The constant and the square, for a quadratic in numbers that has no rational root."""
    polynomial = margin.as_poly(x) if symbols_of(margin) == {x} and size(margin) < MAX_QUADRATIC else None
    if polynomial is None or polynomial.degree() != 2 or not is_irreducible(margin):
        return None
    a, b, c = polynomial.all_coeffs()
    return c - b**2 / (4 * a), a * (x + b / (2 * a)) ** 2


def _by_factors(margin: Expr, operator: str, x: Symbol, support: Support, facts: Facts) -> Alternatives | None:
    """Divides out the factors of known sign, and compares the signs of what is left."""
    number, factors = factorised(margin)
    if any(x not in symbols_of(f) and 0 in facts.signs(f) and (facts.side(f) or k % 2 == 0) for f, k in factors):
        return None  # it cannot be divided out
    sides = {factor: facts.side(factor) for factor, degree in factors if degree % 2}
    if number * Mul(*(side for side in sides.values() if side)) < 0:
        operator = MIRRORED[operator]
    unsure = [factor for factor, side in sides.items() if side is None]
    if len(factors) == 1 and len(unsure) == 1 or support.discrete and len(factors) != len(unsure) or not unsure:
        return None
    first, rest = unsure[0], Mul(*unsure[1:])
    if rest == 1:
        return _inequality(first, operator, x, support, facts)
    cases = [(">", operator), ("<", MIRRORED[operator])]
    options = [AllOf(relation(first, side, S.Zero), relation(rest, wanted, S.Zero)) for side, wanted in cases]
    return _either(options + ([Equal(first, S.Zero)] if operator[-1] == "=" else []), x, support, facts)
