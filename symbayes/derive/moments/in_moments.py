"""An average as a formula in simpler moments, each of which is stated before it is put in."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Literal, NamedTuple

from sympy import Add, Expr, Mul, Rational, S, denom, exp

from symbayes.algebra.calculus import Binder
from symbayes.algebra.conditions import Equal
from symbayes.algebra.nodes import contains, subexpressions, symbol, symbols_of
from symbayes.algebra.queries import Average, ProbabilityOf, Query
from symbayes.algebra.rational import is_zero
from symbayes.algebra.tidy import size
from symbayes.algebra.written import (
    Answered,
    Approximate,
    Dotted,
    Factors,
    Filled,
    Fraction,
    Named,
    Negated,
    Raised,
    Terms,
    filled,
    plain,
    rewritten,
    substitute,
)
from symbayes.derive.context import ITSELF, Answer, nothing_to_show
from symbayes.derive.working.conclusion import exact, is_readable
from symbayes.derive.working.in_numbers import has_typed_numbers
from symbayes.derive.working.lemmas import show_result
from symbayes.derive.working.numbers import in_one_form, is_awkward, is_from_a_table, readable
from symbayes.derive.working.wording import lead_in, side_by_side
from symbayes.model.facts import Facts
from symbayes.model.working import Chain, Explain, Working

LINEARITY = "Expectation is linear, so"
LONG_TO_FOLLOW = 24  # past this, a line is easier to follow in numbers, where there are some
LONG_TO_PUT_IN = 70


class InMoments(NamedTuple):
    """The last of the `lines` is in terms of the `moments`. The others lead to it from the average itself."""

    lead: str
    lines: tuple[Expr, ...]
    moments: Mapping[Expr, Answer]
    before: Explain = nothing_to_show
    named_in_lead: tuple[Expr, ...] = ()
    square: Literal["", "centred", "shifted"] = ""  # whether it is the mean of a square, and of what
    is_by_cases: bool = False  # then `before` states all that needs it, and numbers are put in where there are some
    in_view: tuple[Expr, ...] = ()  # those of the `moments` that have just been stated

    @property
    def values(self) -> dict[Expr, Expr]:
        return {node: answer.value for node, answer in self.moments.items()}

    def show(self, work: Working, query: Expr, value: Expr, facts: Facts, is_stated: bool = False) -> None:
        """`is_stated` if the formula has been displayed already."""
        is_long = self.is_by_cases or size(value) > LONG_TO_FOLLOW or not is_readable(value)
        is_long = is_long or contains(value, exp) and size(value) > LONG_TO_FOLLOW / 2
        is_long = is_long or any(size(part) > LONG_TO_FOLLOW or is_from_a_table(part) for part in self.values.values())
        typed = [has_typed_numbers(part, facts.data) for part in self.values.values()]
        is_long = is_long or bool(typed) and all(typed)
        at_data = is_long and is_number(value, facts) and all(is_number(part, facts) for part in self.values.values())
        self.state(work, facts, at_data)
        lead_in(work, self.lead, *self.named_in_lead)
        chain = work.chain(query, inline=len(self.lines) == 1 or len(self.moments) < 2)
        self.carry_on(chain, value, facts, at_data, is_stated)

    def state(self, work: Working, facts: Facts, at_data: bool = False) -> None:
        start = len(work.blocks)
        self.before(work)
        for node, answer in () if self.is_by_cases else self.moments.items():
            if node not in self.in_view:
                state_moment(work, node, answer, facts, at_data)
        set_aside(work, start)

    def carry_on(self, chain: Chain, value: Expr, facts: Facts, at_data: bool = False, is_stated: bool = False) -> None:
        """From the average down to its value; with `at_data`, at the given values throughout."""
        for line in () if is_stated else self.lines:
            chain.equals(line)
        formula, values = self.lines[-1], self.values
        if at_data:
            values = {node: at_given_values(part, facts) for node, part in values.items()}
            values |= facts.data.values_in(plain(rewritten(formula, dict.fromkeys(values, ITSELF))))
            value = at_given_values(value, facts)
            values = in_one_form(values, value)
        is_short = all(is_readable(part) or isinstance(part, Approximate) for part in values.values())
        is_multiple = len(values) == 1 and any(node in Mul.make_args(plain(formula)) for node in map(plain, values))
        divisors = [part.base for part in Mul.make_args(plain(formula)) if part.is_Pow and part.exp.is_negative]
        is_stacked = any(plain(node) in divisors and denom(part) != 1 for node, part in self.values.items())
        is_worth_it = at_data or not (is_multiple or is_stacked) and size(rewritten(formula, values)) <= LONG_TO_PUT_IN
        if is_short and formula not in values and is_worth_it:
            chain.equals(filled(formula, values))
        if is_readable(value) or isinstance(value, Approximate) or not is_number(value, facts):
            chain.equals(value)


def set_aside(work: Working, start: int) -> None:
    """The moments from this block on are only a means. One that is read off a formula is given without the reading."""
    for chain in (block for block in work.blocks[start:] if isinstance(block, Chain)):
        if isinstance(chain.start, Average) and not chain.is_aside:
            chain.is_aside = True
            first, rest = next(iter(chain.steps), None), chain.steps[1:]
            is_quoted = not isinstance(chain.start, ProbabilityOf)
            if (
                is_quoted
                and first
                and rest
                and not first.reason
                and _is_bare_arithmetic(first.right)
                and rest[0].relation == "="
            ):
                is_rounded = rest[-1].relation == "≈" and not symbols_of(first.right)  # no reader can check it bare
                is_worked = is_rounded or contains(rest[0].right, (Filled, Approximate))
                is_same = plain(rest[0].right) == plain(first.right) and not is_worked
                chain.steps = [rest[0]._replace(left=chain.start), *rest[1:]] if is_same else chain.steps


def _is_bare_arithmetic(formula: Expr) -> bool:
    return not contains(formula, (Query, Binder, Filled, Approximate, Dotted))


def state_moment(work: Working, node: Expr, answer: Answer, facts: Facts, at_data: bool) -> None:
    if at_data and at_given_values(answer.value, facts) != answer.value:
        show_result(work, node, answer, facts)
    else:
        answer.explain(work)


def is_number(value: Expr, facts: Facts) -> bool:
    return not contains(value, Query) and facts.data.is_numeric(facts.data.put_in(plain(value)))


def at_given_values(value: Expr, facts: Facts) -> Expr:
    result = exact(value, facts)
    if not is_number(result, facts):
        return result
    return Approximate(result) if any(map(is_awkward, result.atoms(Rational))) else readable(result)


def of_quadratic(
    g: Expr, x: Expr, terms: tuple[Expr, Expr, Expr], moments: Mapping[Expr, Answer], facts: Facts
) -> InMoments:
    """`terms` are the coefficients of `g`, lowest first, and `moments` the mean and the variance of `x`."""
    (constant, slope, curvature), (centre, spread) = terms, moments
    if plain(g) == x**2 and moments[centre].value == 0:
        return InMoments("As the mean is zero,", (spread,), {spread: moments[spread]})
    negative = curvature.could_extract_minus_sign()
    scaled = times(facts.tidy(-curvature if negative else curvature), spread)
    formula = Terms(at_moments(g, {x: centre}), Negated(scaled) if negative else scaled)
    if not is_zero(slope**2 - 4 * constant * curvature):
        square = Equal(centre.func(Raised(x, S(2)), *centre.args[1:]), Terms(Raised(centre, S(2)), spread))
        return InMoments("Since {},", (formula,), moments, named_in_lead=(square,))
    if is_zero(slope + 2 * curvature * moments[centre].value):
        return InMoments(
            "What is squared has mean zero, so only its variance is left:", formula.args[1:], moments, square="centred"
        )
    return InMoments(
        "The mean of a square is the square of the mean, plus the variance:", (formula,), moments, square="shifted"
    )


def at_moments(g: Expr, moments: Mapping[Expr, Expr]) -> Expr:
    """The formula with these nodes in the place of its random parts: as it was written, if they can be seen in that."""
    marks = {part: symbol(f"moment {k}") for k, part in enumerate(moments)}
    written, meant = rewritten(unfolded(g), marks), substitute(plain(g), marks)
    is_hidden = any(
        isinstance(node, Named | Answered) and symbols_of(node) & {*marks.values()} for node in subexpressions(written)
    )
    shown = meant if is_hidden or plain(written) != meant else written
    return rewritten(shown, {marks[part]: node for part, node in moments.items()})


def unfolded(g: Expr) -> Expr:
    """With what the user's functions and other queries stand for."""
    if isinstance(g, Answered) or isinstance(g, Named) and not g.is_subscripted:
        return unfolded(g.args[0])
    if isinstance(g, Terms | Negated | Factors | Fraction | Raised):
        return g.func(*map(unfolded, g.args))
    return g


def times(coefficient: Expr, moment: Expr) -> Expr:
    if moment == 1 or coefficient.is_Rational and coefficient.p != 1:
        return side_by_side(coefficient, moment)
    top, bottom = coefficient.as_numer_denom()
    above = side_by_side(top, moment)
    return above if bottom == 1 else Fraction(above, bottom)


def has_like_terms(total: Expr) -> bool:
    """Whether a square and a variance add up to a polynomial of three terms, which is better multiplied out."""
    is_short = total.is_Add and size(total) <= LONG_TO_FOLLOW and total.is_polynomial()
    return bool(is_short and len(Add.make_args(total.expand())) <= 3)
