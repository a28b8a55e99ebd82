"""Sums over a sample that has not been observed: their laws, and means of functions of them."""

from __future__ import annotations

from collections.abc import Callable
from functools import cache
from itertools import product
from math import factorial
from typing import NamedTuple

from sympy import Add, Expr, Mul, S, Symbol, Tuple, log
from sympy.utilities.iterables import multiset_partitions

from symbayes.algebra.conditions import InRange
from symbayes.algebra.nodes import Element, by_name, item, subexpressions, symbol, symbols_of
from symbayes.algebra.queries import Conditions, MeanOf
from symbayes.algebra.rational import Ring, same
from symbayes.algebra.samples import Aggregate, SampleMax, SampleMin, Total, in_totals, loose_elements, total
from symbayes.algebra.special import Choose
from symbayes.algebra.written import plain, rewritten, substitute
from symbayes.derive.context import Answer, Context, Found
from symbayes.derive.distribution import law_of
from symbayes.derive.joint import average
from symbayes.derive.quantiles import closed_cdf
from symbayes.derive.transformation import image
from symbayes.derive.wording import article, cited, state_law
from symbayes.errors import CannotDerive
from symbayes.families import all_families
from symbayes.families.family import Member
from symbayes.kernels.naming import named_law
from symbayes.kernels.products import factors_of
from symbayes.kernels.recognise import recognise_as
from symbayes.kernels.split import split
from symbayes.kernels.tails import Diverges
from symbayes.model.facts import Facts
from symbayes.model.laws import Law, MemberLaw
from symbayes.model.model import Model, Variable
from symbayes.model.working import Explain, Working

MAX_DEGREE = 4
_TILT = symbol("tilt")
MeanFunction = Callable[[Expr, Conditions, Context], Answer]


class StandIn(NamedTuple):
    """A formula in terms of a variable that stands for its one statistic, and a model that has that variable."""

    formula: Expr
    context: Context
    lead: Explain
    variable: Variable
    statistic: Expr


def law_of_statistic(quantity: Expr, conditions: Conditions, context: Context) -> Found:
    """The law of a function of one sum, maximum or minimum."""
    standing, extended, lead, variable, _ = with_statistic(plain(quantity), conditions, context)
    found = law_of(standing, conditions, extended)

    def explain(work: Working) -> None:
        lead(work)
        if not standing.is_symbol or found.law is not extended.model.variables[standing].law:
            if not _show_parents(work, variable, conditions, context):
                work.say("It follows that")
            state_law(work, quantity, conditions, found.law)

    return cited(quantity, conditions, found.law, explain)


def mean_of_statistic(query: Expr, g: Expr, conditions: Conditions, context: Context, mean: MeanFunction) -> Answer:
    """A polynomial in sums needs only the members' moments; anything else needs the sum's law."""
    body = in_totals(plain(g))
    samples = [name for name in context.unknown_in(body, conditions) if isinstance(name, Element)]
    parents = [p for name in samples for p in context.model.variables[name].parents]
    observed_below = any(v.symbol in samples for v in context.model.ancestry(conditions.observed))
    inner = None if observed_below or conditions.events else _by_moments(body, samples, context, mean)
    if inner is None:
        standing, extended, lead, variable, _ = with_statistic(plain(g), conditions, context)
        value = mean(standing, conditions, extended).value

        def explain_by_law(work: Working) -> None:
            lead(work)
            if not _show_parents(work, variable, conditions, context):
                work.say("Averaging over this distribution,")
            work.chain(query).equals(value)

        return Answer(value, explain_by_law)
    given = conditions.also(*(p for p in context.model.random_in(Tuple(*parents)) if not isinstance(p, Element)))
    inner = context.facts(given).tidy(inner)
    outer = mean(inner, conditions, context)

    def explain(work: Working) -> None:
        work.say(
            "The members of the sample are independent, so their means and variances (and higher cumulants) add up:"
        )
        work.chain(MeanOf(g, given, *context.unknown_in(g, given))).equals(inner)
        if given != conditions:
            outer.explain(work)

    return Answer(outer.value, explain)


def _show_parents(work: Working, statistic: Variable, conditions: Conditions, context: Context) -> bool:
    """The law of the unknown that the statistic's own law is averaged over, if there is just one."""
    parents = context.unknown_in(Tuple(*statistic.parents), conditions)
    if len(parents) == 1:
        law_of(parents[0], conditions, context).explain(work)
        work.say("By the law of total probability, averaging over {} gives", parents[0])
    return len(parents) == 1


def _by_moments(body: Expr, samples: list[Element], context: Context, mean: MeanFunction) -> Expr | None:
    """The mean given everything that the samples depend on."""
    ring = Ring(body)
    top, bottom = ring.fraction(body)
    positions = [k for k, generator in enumerate(ring.generators) if symbols_of(generator).intersection(samples)]
    sums = [ring.generators[k] for k in positions]
    if not all(isinstance(s, Total) for s in sums) or any(bottom.degrees()[k] > 0 for k in positions):
        return None
    if any(sum(degrees[k] for k in positions) > MAX_DEGREE for degrees in top.monoms()):
        return None

    @cache
    def moment(*bodies: Expr) -> Expr:
        return _member_mean(Mul(*bodies), samples, context, mean)

    def cumulant(block: list[Total]) -> Expr:
        """Joint cumulants of independent members add up over a sample, and vanish between samples."""
        if len({part.size for part in block}) > 1:
            return S.Zero
        terms = (
            (-1) ** (len(parts) - 1)
            * factorial(len(parts) - 1)
            * Mul(*(moment(*(s.body for s in part)) for part in parts))
            for parts in _partitions(block)
        )
        return total(context.facts().tidy(Add(*terms)), block[0].size)

    value = S.Zero
    for term in Add.make_args(ring.expression(top)):
        weight, varying = term.as_independent(*sums, as_Add=False)
        factors = [s for s in sums for _ in range(varying.as_powers_dict().get(s, 0))]
        value += weight * Add(*(Mul(*map(cumulant, blocks)) for blocks in _partitions(factors)))
    return value / ring.expression(bottom)


def _partitions(items: list[Total]) -> list[list[list[Total]]]:
    """Into groups, by position, so that equal items count apart."""
    return (
        [[[items[k] for k in group] for group in groups] for groups in multiset_partitions(len(items))]
        if items
        else [[]]
    )


def _member_mean(h: Expr, samples: list[Element], context: Context, mean: MeanFunction) -> Expr:
    """`E[h(x_i)]` given the shared parents, worked out for the first member and then said of any."""
    first = {member: item(member.name, 1) for member in _members(h, samples, context)}
    above = context.model.ancestry(samples)
    shared = Conditions().also(*(variable.symbol for variable in above if variable.size is None))
    value = mean(substitute(h, first), shared, context.with_(data=context.data.without(context.model.variables))).value
    return substitute(value, {name: member for member, name in first.items()})


def _members(h: Expr, samples: list[Element], context: Context) -> set[Element]:
    laws = [variable.law for variable in context.model.ancestry(samples) if variable.size is not None]
    return {*loose_elements(h), *(name for law in laws for name in law.symbols if isinstance(name, Element))}


def with_statistic(g: Expr, conditions: Conditions, context: Context, beside: Expr = S.One) -> StandIn:
    """`beside` holds any further letters that are in use."""
    used = Tuple(g, beside, conditions, *context.model.assumptions)
    unknown = {name for name in context.unknown_in(g, conditions) if isinstance(name, Element)}
    for form in (g, in_totals(g)):
        found = {
            node for node in subexpressions(form) if isinstance(node, Aggregate) and loose_elements(node.body) & unknown
        }
        if len(found) == 1 and isinstance(statistic := found.pop(), Total | SampleMax | SampleMin):
            break
    else:
        raise CannotDerive("{} depends on the sample through more than one sum, maximum or minimum", g)
    variable = context.model.variables[min(unknown, key=by_name)]
    in_conditions = any(
        v.symbol in unknown
        for v in context.model.ancestry(
            [*conditions.observed, *(n for e in conditions.events for n in context.model.random_in(e))]
        )
    )
    if len(unknown) > 1 or in_conditions or any(isinstance(parent, Element) for parent in variable.parents):
        raise CannotDerive("the distribution of {} is only derived for one sample of independent members", statistic)
    given = Conditions().also(*context.model.random_in(Tuple(statistic.body, *variable.parents)))
    given = Conditions(*(part for part in given.args if part.variable != variable.symbol))
    facts, value = (
        context.with_(data=context.data.without(given.observed)).facts(given),
        symbol(_free_name(used, context, "s", "T", "S", "u", "s_prime")),
    )
    member = variable.law.mapped(lambda expr: rewritten(expr, {variable.symbol: symbol("member")}))
    body = substitute(statistic.body, {variable.symbol: member.variable})
    one = member if body == member.variable else image(member, body, symbol("term"), facts)[0]
    generating = None
    if isinstance(statistic, Total):
        law, generating = _summed(one, statistic.size, value, facts)
    else:
        law = _extreme(one, statistic, value, facts)
    parents = frozenset(name for name in law.symbols if name in context.model.variables)
    model = Model([*context.model.variables.values(), Variable(value, law, parents)], context.model.assumptions)

    def lead(work: Working) -> None:
        if generating is not None and law.member:
            t = symbol(_free_name(used, context, "t", "r", "t_prime"))
            each = substitute(generating, {_TILT: t})
            work.say("The terms are independent, and for small {} each has the moment generating function {}.", t, each)
            work.say(f"The product of these is that of {article(law.member.family.title)} distribution, so")
        else:
            side = "below" if isinstance(statistic, SampleMax) else "above"
            work.say(
                f"It is {side} a value just when every member is. Multiplying those probabilities and differentiating,"
            )
        state_law(work, statistic, given, law)

    return StandIn(substitute(form, {statistic: value}), context.with_(model), lead, model.variables[value], statistic)


def _summed(one: Law, size: Expr, value: Symbol, facts: Facts) -> tuple[Law, Expr]:
    """Finds parameters whose scaling raises the moment generating function to a power; also returns that function."""
    x, count = one.variable, symbol("count")
    facts = Facts(facts.conditions, facts.data.with_numbers({_TILT: S.Zero})).also(InRange(count, S.One, S.Infinity))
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
        result = average([(S.Exp1, _TILT * x)], MemberLaw(x, member), facts)
    except Diverges:
        return None
    return facts.tidy(result.value) if result.method == "family" else None


def _log_slope(generating: Expr, facts: Facts) -> Expr:
    return Add(*(e.diff(_TILT) * log(base) + e * base.diff(_TILT) / base for base, e in factors_of(generating, facts)))


def _extreme(one: Law, statistic: Aggregate, value: Symbol, facts: Facts) -> Law:
    cdf = closed_cdf(one, facts)
    if cdf is None or one.is_discrete or loose_elements(cdf):
        raise CannotDerive("the distribution of {} needs continuous members with one closed cdf", statistic)
    inside = facts.within(value, one.support)
    tail = inside.tidy(substitute(cdf if isinstance(statistic, SampleMax) else 1 - cdf, {one.variable: value}))
    density = factors_of(substitute(plain(one.density), {one.variable: value}) * statistic.size, inside)
    return named_law(density + factors_of(tail, inside, statistic.size - 1), value, one.support, facts, like=one.member)


def _free_name(used: Expr, context: Context, *choices: str) -> str:
    laws = (variable.law.symbols for variable in context.model.variables.values())
    taken = {name.name for name in symbols_of(used).union(context.model.variables, context.data.symbols, *laws)}
    return next(name for name in choices if name not in taken)
