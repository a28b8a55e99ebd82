"""The law of the sum, the largest or the least of independent members, from the law of one."""

from __future__ import annotations

from itertools import product

from sympy import Add, Expr, S, Symbol, log

from symbayes.algebra.conditions import AtLeast, AtMost, InRange
from symbayes.algebra.kernel import Support
from symbayes.algebra.nodes import contains, symbol
from symbayes.algebra.rational import same
from symbayes.algebra.samples import Aggregate, SampleMax, loose_elements, total
from symbayes.algebra.special import TABULATED, Choose
from symbayes.algebra.written import plain, power, substitute
from symbayes.derive.points.quantiles import closed_cdf
from symbayes.errors import CannotDerive
from symbayes.families import all_families
from symbayes.families.family import Member
from symbayes.kernels.any_space import named_law
from symbayes.kernels.averages import as_table, average
from symbayes.kernels.integrate import MAX_LISTED_TERMS
from symbayes.kernels.products import factors_of, indicator
from symbayes.kernels.recognise import recognise_as
from symbayes.kernels.split import split
from symbayes.kernels.tails import Diverges
from symbayes.model.facts import Facts
from symbayes.model.laws import Law, MemberLaw, TableLaw

TILT = symbol("tilt")


def summed(one: Law, size: Expr, value: Symbol, facts: Facts) -> tuple[Law, Expr]:
    """Finds parameters whose scaling raises the moment generating function to a power; also returns that function."""
    x, count = one.variable, symbol("count")
    facts = Facts(facts.conditions, facts.data.with_numbers({TILT: S.Zero})).also(InRange(count, S.One, S.Infinity))
    if isinstance(one, TableLaw) and (masses := dict(one.atoms)).keys() == {0, 1}:  # the sum counts events
        one = Law(x, Support(S.Zero, S.One, True), power(plain(masses[1]), x) * power(1 - plain(masses[1]), 1 - x))
    inside = facts.within(x, one.support)
    factors = factors_of(one.density, inside)
    if one.is_discrete and one.support[:2] == (0, 1):
        factors += [(Choose(S.One, x), S.One)]  # equal to 1, and it shows the kernel to be a binomial's
    kernel = split(factors, x, one.support, inside).kernel
    for family in all_families():
        found = recognise_as(kernel, family, inside) if family.rank is not None and not one.atoms else None
        if found is None or found.truncated or (single := _generating(found.member, x, facts)) is None:
            continue
        parameters = found.member.arguments
        for scaled in product((True, False), repeat=len(parameters)):
            pairs = list(zip(parameters, scaled, strict=True))
            if not any(scaled) or any(loose_elements(parameter) for parameter, grows in pairs if not grows):
                continue
            many = _generating(Member(family, [count * p if grows else p for p, grows in pairs]), x, facts)
            if many is not None and same(_log_slope(many, facts), count * _log_slope(single, facts)):
                member = Member(family, [facts.tidy(total(p, size)) if grows else p for p, grows in pairs])
                if one.member and one.member.family is family:
                    member = member.in_form(one.member.form).mapped(facts.tidy)
                return MemberLaw(value, member), single
    raise CannotDerive("the sum of the sample is not in a named family")


def _generating(member: Member, x: Symbol, facts: Facts) -> Expr | None:
    try:
        result = average([(S.Exp1, TILT * x)], MemberLaw(x, member), facts)
    except Diverges:
        return None
    return facts.tidy(result.value) if result.method == "family" else None


def _log_slope(generating: Expr, facts: Facts) -> Expr:
    return Add(*(e.diff(TILT) * log(base) + e * base.diff(TILT) / base for base, e in factors_of(generating, facts)))


def extreme(one: Law, statistic: Aggregate, value: Symbol, facts: Facts) -> Law:
    if one.is_discrete and not one.atoms and not loose_elements(one.density):
        return _extreme_of_counts(one, statistic, value, facts)
    cdf = closed_cdf(one, facts)
    if cdf is None or one.is_discrete or loose_elements(cdf):
        raise CannotDerive("the distribution of {} needs continuous members with one closed cdf", statistic)
    inside = facts.within(value, one.support)
    tail = inside.tidy(substitute(cdf if isinstance(statistic, SampleMax) else 1 - cdf, {one.variable: value}))
    density = factors_of(substitute(plain(one.density), {one.variable: value}) * statistic.size, inside)
    return named_law(density + factors_of(tail, inside, statistic.size - 1), value, one.support, facts, like=one.member)


def _extreme_of_counts(one: Law, statistic: Aggregate, value: Symbol, facts: Facts) -> Law:
    """No member lies beyond the value, but not all of them fall short of it."""
    inside, within = facts.within(value, one.support), AtMost if isinstance(statistic, SampleMax) else AtLeast

    step, end = (-1, one.support.lower) if within is AtMost else (1, one.support.upper)

    def mass(at: Expr) -> Expr:
        reach = inside.tidy(average(indicator(within(one.variable, at)), one, inside).value)
        if at == value and contains(reach, TABULATED) and (end.is_infinite or substitute(reach, {at: end + step}) == 0):
            short = substitute(reach, {at: at + step})
        else:
            short = inside.tidy(reach - substitute(plain(one.density), {one.variable: at}))
        return power(reach, statistic.size) - (S.Zero if short == 0 else power(short, statistic.size))

    if table := as_table(one, facts, MAX_LISTED_TERMS):
        return TableLaw(value, [(point, mass(point)) for point, _ in table.atoms])
    return Law(value, one.support, mass(value))
