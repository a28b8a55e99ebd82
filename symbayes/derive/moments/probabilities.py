"""The probability of a range of values under a named law: by its masses, an integral or its cdf."""

from __future__ import annotations

from itertools import permutations
from typing import NamedTuple

from sympy import Expr, Poly, S, sqrt

from symbayes.algebra.calculus import DerivativeOf, IntegralOf
from symbayes.algebra.conditions import Equal, Indicator, Relation, Unequal
from symbayes.algebra.gammas import with_gammas_evaluated
from symbayes.algebra.kernel import Support
from symbayes.algebra.nodes import contains, subexpressions, symbols_of
from symbayes.algebra.queries import CdfOf, Conditions, ProbabilityOf, cdf_of, density_of
from symbayes.algebra.rational import same
from symbayes.algebra.special import TABULATED, Phi
from symbayes.algebra.written import Approximate, Fraction, Named, Negated, Terms, plain, rewritten, substitute
from symbayes.derive.moments.in_moments import at_given_values, is_number
from symbayes.derive.working.conclusion import exact
from symbayes.derive.working.shorthand import LONG_TO_REUSE, define, named, parts_of
from symbayes.derive.working.wording import lead_in, sum_of
from symbayes.families.family import Member
from symbayes.kernels.inversion import INFINITIES
from symbayes.kernels.products import indicator
from symbayes.kernels.regions import regions
from symbayes.model.facts import Facts
from symbayes.model.laws import Law, MemberLaw
from symbayes.model.working import Chain, Working
from symbayes.numeric.evaluate.values import evaluate

MAX_MASSES = 4
MAX_DEGREE, MAX_DIVISOR = 12, 10**4


class Chance(NamedTuple):
    """The `query` has this `value`: the probability of an `event` in the variable of a `law`, that of `quantity`."""

    query: Expr
    event: Indicator
    law: Law
    quantity: Expr
    value: Expr
    conditions: Conditions
    is_typed: bool = False  # then the reader knows the density, and not its family's form


def show_probability(work: Working, chance: Chance, facts: Facts) -> bool:
    """False if the event is no range, or the law has no name."""
    query, event, law, quantity, value, conditions, _ = chance
    x = law.variable
    if not isinstance(law, MemberLaw):
        return False
    if law.is_discrete and _show_masses(work, chance, facts):
        return True
    span, gap = (_range_of(condition, law, facts) for condition in (event.args[0], event.args[0].negated()))
    gap = None if gap and {*gap[:2]} & {*law.support[:2]} else gap
    if (cdf := law.member.cdf(x)) is None or (whole := span or gap) is None:
        return False
    lower, upper, discrete = whole
    in_cdfs = S.One if upper == law.support.upper else cdf_of(quantity, conditions, upper)
    if lower != law.support.lower:
        in_cdfs = Terms(in_cdfs, Negated(cdf_of(quantity, conditions, lower - 1 if discrete else lower)))
    in_cdfs = in_cdfs if span else Terms(S.One, Negated(in_cdfs))
    if law.traits.is_gaussian and _show_standardised(work, query, in_cdfs, law.member, facts):
        return True
    is_tabulated = contains(cdf, (*TABULATED, Phi))
    names, new = named(work, parts_of(law, {x}, LONG_TO_REUSE), only_known=is_tabulated and is_number(value, facts))
    define(work, "Write", new)
    if is_tabulated and span and not discrete and _show_exactly(work, query, law, span, facts):
        return True
    if is_tabulated or discrete or span is None:
        lead_in(work, "From the cdf,")
        chain = work.chain(query, inline=True)
        if (
            span
            and quantity == x
            and isinstance(event.args[0], Relation)
            and x not in event.args[0].args
            and not discrete
        ):
            chain.equals(ProbabilityOf(span.condition(x), conditions, x))
        chain.equals(in_cdfs)
        heights = {node: substitute(cdf, {x: plain(node.args[1].value)}) for node in in_cdfs.atoms(CdfOf)}
        if len(heights) == 2 and is_tabulated and all(is_number(height, facts) for height in heights.values()):
            chain.equals(rewritten(in_cdfs, {node: at_given_values(it, facts) for node, it in heights.items()}))
    else:
        lead_in(work, "Integrating the density,")
        primitive = cdf if (beyond := law.member.survival(x)) is None or not law.traits.survival else -beyond
        density = facts.tidy(plain(law.density)) if chance.is_typed else law.density
        chain = work.chain(query, inline=True).equals(span.integral(rewritten(density, names), x))
        if x in symbols_of(law.density):
            work.vouch(DerivativeOf(primitive, x, S.One), "=", law.density, [law.support.condition(x)])
            chain.equals(rewritten(value, names), "an antiderivative is {}", rewritten(facts.tidy(primitive), names))
    if not (contains(value, TABULATED) and is_number(value, facts)):
        chain.equals(rewritten(value, names))
    return True


def _show_exactly(work: Working, query: Expr, law: Law, span: Support, facts: Facts) -> bool:
    """Where the density, at the given values, is a polynomial that can be integrated by hand."""
    x, data = law.variable, facts.data.without([law.variable])
    ends = [data.put_in(plain(end)) for end in span[:2]]
    numbers = [data.put_in(part) for part in law.member.parameters.values()] if law.member else []
    if not all(end.is_Rational for end in ends) or not all(n.is_Integer and n <= MAX_DEGREE for n in numbers):
        return False
    density = with_gammas_evaluated(data.put_in(plain(law.density)))
    if (
        symbols_of(density) != {x}
        or not density.is_polynomial(x)
        or (polynomial := Poly(density, x)).degree() > MAX_DEGREE
    ):
        return False
    area = polynomial.integrate()
    if not (value := area(ends[1]) - area(ends[0])).is_Rational or value.q > MAX_DIVISOR:
        return False
    lead_in(work, "Integrating the density, which is a polynomial,")
    work.chain(query, inline=True).equals(IntegralOf(density, x, *ends)).equals(
        Fraction(S(value.p), S(value.q)) if value.q > 1 else value
    )
    return True


def _range_of(condition: Expr, law: Law, facts: Facts) -> Support | None:
    """The values that meet the condition, if they make one range. An absolute value gives it in two halves."""
    parts = regions(indicator(condition), law.variable, law.support, facts)
    if not 0 < len(parts) < 3 or any(part.factors or part.conditions for part in parts):
        return None
    for first, last in permutations([part.support for part in parts]) if parts[1:] else ():
        if not {first.upper, last.lower} & {*INFINITIES} and same(first.upper + int(first.discrete), last.lower):
            return first._replace(upper=last.upper)
    return parts[0].support if len(parts) == 1 and parts[0].support.lower != parts[0].support.upper else None


def _show_masses(work: Working, chance: Chance, facts: Facts) -> bool:
    """Where the event, or its complement, has only a few values."""
    query, event, law, quantity, value, conditions, _ = chance
    inside, outside = (_points(condition, law, facts) for condition in (event.args[0], event.args[0].negated()))
    is_direct = inside and not (outside and len(outside) < len(inside))
    points = inside if is_direct else outside
    if not points or is_direct and isinstance(event.args[0], Equal):
        return False

    def combined(terms: list[Expr]) -> Expr:
        return Terms.of(terms if is_direct else [S.One, *map(Negated, terms)])

    masses = [facts.tidy(substitute(plain(law.density), {law.variable: point})) for point in points]
    in_numbers = is_number(value, facts)
    lead_in(work, "Adding up the probabilities," if is_direct else "By the complement,")
    chain = work.chain(query).equals(combined([density_of(quantity, conditions, point) for point in points]))
    chain.equals(combined([at_given_values(mass, facts) for mass in masses] if in_numbers else masses))
    chain.equals(at_given_values(value, facts) if in_numbers else value)
    return True


def _points(condition: Expr, law: Law, facts: Facts) -> list[Expr]:
    """The values that meet the condition; none if there are more than a few."""
    if isinstance(condition, Unequal):
        return []
    points = []
    for part in regions(indicator(condition), law.variable, law.support, facts):
        count = part.support.upper - part.support.lower + 1
        if part.factors or part.conditions or not (count.is_Integer and count <= MAX_MASSES):
            return []
        points += [part.support.lower + k for k in range(count)]
    return points if len(points) <= MAX_MASSES else []


def _show_standardised(work: Working, query: Expr, in_cdfs: Expr, member: Member, facts: Facts) -> bool:
    """A normal probability in numbers, as it is looked up in a table."""
    chain = Chain(query, (), (), inline=True).equals(in_cdfs)
    centre, variance = (exact(member.moment(name)[0], facts) for name in ("mean", "variance"))
    points = {node: exact(node.args[1].value, facts) for node in subexpressions(chain.last) if isinstance(node, CdfOf)}
    if not points or not all(map(facts.data.is_numeric, (centre, variance, *points.values()))):
        return False
    deviation = sqrt(variance)
    shift = (
        [Negated(_decimal(centre)) if evaluate(centre, facts.data.values) > 0 else _decimal(-centre)]
        if centre != 0
        else []
    )
    scores = {node: Fraction(sum_of([_decimal(at), *shift]), _decimal(deviation)) for node, at in points.items()}
    for step in (scores, {node: _decimal((at - centre) / deviation) for node, at in points.items()}):
        chain.equals(rewritten(in_cdfs, {node: Phi(score) for node, score in step.items()}))
    lead_in(work, "Standardising, and using the standard normal cdf {},", Named(S.One, "Phi"))
    work.blocks.append(chain)
    return True


def _decimal(number: Expr) -> Expr:
    return number if number.is_Integer else Approximate(number)
