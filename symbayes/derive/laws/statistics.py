"""Sums over a sample that has not been observed: their laws, and means of functions of them."""

from __future__ import annotations

from collections.abc import Collection
from contextlib import suppress
from functools import cache
from math import factorial
from typing import NamedTuple

from sympy import Add, Expr, Mul, S, Symbol, Tuple
from sympy.utilities.iterables import multiset_partitions

from symbayes.algebra.conditions import AtLeast, Condition, Equal, Indicator
from symbayes.algebra.nodes import (
    At,
    Element,
    OfArrays,
    by_name,
    contains,
    has_arrays,
    occurs_in,
    subexpressions,
    symbol,
    symbols_of,
)
from symbayes.algebra.queries import Conditions, MeanOf, Observed
from symbayes.algebra.rational import Ring
from symbayes.algebra.samples import (
    Aggregate,
    Mean,
    SampleMax,
    SampleMin,
    SampleVariance,
    Total,
    in_totals,
    loose_elements,
    total,
)
from symbayes.algebra.written import plain, rewritten, substitute
from symbayes.derive.context import Answer, Context, Found, in_turn, nothing_to_show
from symbayes.derive.laws.distribution import law_if_derived, law_of
from symbayes.derive.laws.predictive import predictive
from symbayes.derive.laws.sums_and_extremes import TILT, extreme, summed
from symbayes.derive.laws.transformation import image
from symbayes.derive.moments.tower import MeanFunction
from symbayes.derive.working.lemmas import cited
from symbayes.derive.working.wording import article, state_law
from symbayes.errors import CannotDerive, DoesNotExist
from symbayes.model.facts import Facts
from symbayes.model.laws import Law, Rewrite, TableLaw, either
from symbayes.model.model import Variable
from symbayes.model.working import Explain, Working

MAX_DEGREE = 4


class StandIn(NamedTuple):
    """A formula in terms of a variable that stands for its one statistic, and a model that has that variable."""

    formula: Expr
    context: Context
    lead: Explain
    variable: Variable
    statistic: Expr


def law_of_statistic(quantity: Expr, conditions: Conditions, context: Context) -> Found:
    """The law of a function of one sum, maximum or minimum."""
    standing, extended, lead, variable, statistic = with_statistic(plain(quantity), conditions, context)
    found = law_of(standing, conditions, extended)
    parents = context.unknown_in(Tuple(*variable.parents), conditions)

    def derivation(work: Working) -> None:
        lead(work)
        if not standing.is_symbol or found.law is not extended.model.variables[standing].law:
            if not _show_parents(work, variable, conditions, context):
                work.say("It follows that")
            state_law(work, quantity, conditions, found.law)

    def explain(work: Working) -> None:
        shown = cited(quantity, conditions, found.law, derivation)
        # The checker cannot sum over sizes.
        is_plain = len(parents) == 1 and not context.model.random_in(statistic.size)
        if is_plain and found.law.member and variable.law.member:
            with suppress(CannotDerive):
                shown = predictive(quantity, conditions, parents, context.fresh(), law_of)
        shown.explain(work)

    return Found(found.law, explain)


def depends_on(name: Symbol, samples: Collection[Symbol], context: Context) -> bool:
    return any(variable.symbol in samples for variable in context.model.ancestry([name]))


def refuse_empty(g: Expr, conditions: Conditions, context: Context, mean: MeanFunction) -> None:
    """Only a sum or a product has a value where a sample of random size has no member."""
    for node in subexpressions(g):
        if isinstance(node, Mean | SampleVariance | SampleMax | SampleMin) and context.model.random_in(node.size):
            enough = AtLeast(node.size, S(2 if isinstance(node, SampleVariance) else 1))
            chance = mean(Indicator(enough), conditions, context).value
            if context.facts(conditions).sign(1 - chance) == 1:
                cause = "{} is not defined, as the sample may be empty or too small: add the condition {}"
                raise DoesNotExist(cause, node, enough)


def shared_by_members(g: Expr, conditions: Conditions, context: Context) -> list[Symbol] | None:
    """The unknowns given which `g` is a polynomial in sums of independent members; None if there are no such."""
    model, body = context.model, in_totals(plain(g))
    samples = [name for name in context.unknown_in(body, conditions) if isinstance(name, Element)]
    above = model.ancestry([*samples, *(name for name in conditions.observed if isinstance(name, Element))])
    latent = [v.symbol for v in above if v.size is not None and v.symbol not in conditions.observed]
    singles = [*conditions.observed, *model.random_in(Tuple(*conditions.events)), *(v.symbol for v in above)]
    if any(depends_on(name, latent, context) for name in singles if not isinstance(name, Element)):
        return None
    if any(occurs_in(name, v.law.density, Aggregate) for v in above for name in latent):
        return None
    if symbols_of(Tuple(*conditions.events)).intersection(latent) or _sums_in(body, samples) is None:
        return None
    sizes = (variable.size for variable in above if variable.size is not None)
    unknowns = context.unknown_in(Tuple(body, *sizes, *(variable.symbol for variable in above)), conditions)
    return [name for name in unknowns if not isinstance(name, Element)]


def mean_by_moments(query: Expr, g: Expr, conditions: Conditions, context: Context, mean: MeanFunction) -> Answer:
    """A polynomial in sums of independent members needs only the members' moments."""
    body = substitute(in_totals(plain(g)), conditions.fixed)
    value = context.facts(conditions).tidy(_by_moments(body, conditions, context, mean))

    def explain(work: Working) -> None:
        if isinstance(plain(g), Total | Mean) and not contains(plain(g).body, Aggregate):
            work.say("Adding up the means of the terms,")
        else:
            work.say(
                "Multiply out the sums. Different members are independent, so the means of their products factorise:"
            )
        work.chain(query).equals(value)

    return Answer(value, explain)


def mean_by_law(query: Expr, g: Expr, conditions: Conditions, context: Context, mean: MeanFunction) -> Answer:
    standing, extended, lead, variable, statistic = with_statistic(plain(g), conditions, context)
    value = mean(standing, conditions, extended).value

    def explain(work: Working) -> None:
        if isinstance(g, Indicator) and context.unknown_in(Tuple(*variable.parents), conditions):
            about = next((node for node in subexpressions(plain(g)) if isinstance(node, Mean)), statistic)
            if (found := law_if_derived(about, conditions, context.fresh())) and found.law.member:
                found.explain(work)
                work.say("From this distribution,")
                work.chain(query).equals(value)
                return
        start = len(work.blocks)
        lead(work)
        if not _show_parents(work, variable, conditions, context):
            is_normal = variable.law.traits.is_gaussian and isinstance(g, Indicator)
            if is_normal and (means := {node for node in subexpressions(plain(g)) if isinstance(node, Mean)}):
                work.say("so that")
                state_law(work, (centre := means.pop()), conditions, law_of(centre, conditions, context).law)
            if is_normal or len(work.blocks) > start:
                by_law = "From this distribution," if isinstance(g, Indicator) else "Averaging over this distribution,"
                work.say("Standardising," if is_normal else by_law)
            else:
                work.say("From the distribution of {},", statistic)
        work.chain(query).equals(value)

    return Answer(value, explain)


def _show_parents(work: Working, statistic: Variable, conditions: Conditions, context: Context) -> bool:
    """The law of the unknown that the statistic's own law is averaged over, if there is just one."""
    parents = context.unknown_in(Tuple(*statistic.parents), conditions)
    if len(parents) == 1:
        law_of(parents[0], conditions, context).explain(work)
        work.say("By the law of total probability, averaging over {} gives", parents[0])
    return len(parents) == 1


def _sums_in(body: Expr, samples: list[Element]) -> list[Total] | None:
    """None unless the body is a polynomial of low degree in them."""
    ring = Ring(body)
    top, bottom = ring.fraction(body)
    positions = [k for k, generator in enumerate(ring.generators) if symbols_of(generator).intersection(samples)]
    sums = [ring.generators[k] for k in positions]
    if not all(isinstance(s, Total) for s in sums) or any(bottom.degrees()[k] > 0 for k in positions):
        return None
    if any(sum(degrees[k] for k in positions) > MAX_DEGREE for degrees in top.monoms()):
        return None
    return sums


def _by_moments(body: Expr, conditions: Conditions, context: Context, mean: MeanFunction) -> Expr:
    samples = [name for name in context.unknown_in(body, conditions) if isinstance(name, Element)]
    ring, sums = Ring(body), _sums_in(body, samples) or []
    top, bottom = ring.fraction(body)

    @cache
    def moment(*bodies: Expr) -> Expr:
        return _member_mean(Mul(*bodies), conditions, context, mean)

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


def _with_labels_chosen(value: Expr, facts: Facts) -> Expr:
    """The chance of a label `k` is `w[k]`. In a kernel it stays a product over the entries, so `tidy` leaves it."""
    from symbayes.algebra.matrices.entries import chosen_factor

    found = ((node, chosen_factor(node)) for node in subexpressions(value) if isinstance(node, OfArrays))
    return substitute(value, {node: chosen[1] for node, chosen in found if chosen and facts.holds(chosen[0])})


def _member_mean(h: Expr, conditions: Conditions, context: Context, mean: MeanFunction) -> Expr:
    """`E[h(x_i)]` given the shared parents, worked out for the first member and then said of any."""
    model = context.model
    laws = (variable.law.symbols for variable in model.variables.values() if variable.size is not None)
    members = {name for name in symbols_of(h).union(model.variables, *laws) if isinstance(name, Element)}
    first = {member: member.at(1) for member in members}
    shared = Conditions(*(part for part in conditions.args if isinstance(part, Observed)))
    general = context.without_values(model.variables).fresh()
    value = mean(substitute(h, first), shared, general).value
    value = _with_labels_chosen(value, context.facts(conditions)) if has_arrays(value) else value
    back = {name: member for member, name in first.items()}
    for need in (substitute(need, back) for need in general.provided):
        context.require(need, context.facts(conditions), MeanOf(h, shared, *context.unknown_in(h, shared)))
    return substitute(value, back)


def with_statistic(
    g: Expr, conditions: Conditions, context: Context, beside: Expr = S.One, restore: Rewrite | None = None
) -> StandIn:
    """`beside` holds any further letters that are in use. `restore` puts the law in the terms of the user's model."""
    used = Tuple(g, beside, conditions, *context.model.assumptions)
    unknown = {name for name in context.unknown_in(g, conditions) if isinstance(name, Element)}
    for form in (g, in_totals(g)):
        found = {
            node for node in subexpressions(form) if isinstance(node, Aggregate) and loose_elements(node.body) & unknown
        }
        if len(found) == 1 and isinstance(statistic := found.pop(), Total | SampleMax | SampleMin):
            break
    else:
        return _with_spread(g, unknown, conditions, context, beside)
    variable = context.model.variables[min(unknown, key=by_name)]
    others = [name for name in context.model.random_in(Tuple(g, beside)) if name not in unknown]
    others += [*conditions.observed, *context.model.random_in(Tuple(*conditions.events))]
    in_conditions = any(depends_on(name, unknown, context) for name in others)
    hidden = [v.symbol for v in context.model.ancestry([variable.symbol])[:-1] if v.plates]
    is_mixed = any(depends_on(name, hidden, context) for name in others) or hidden and context.model.is_indexed
    if len(unknown) > 1 or in_conditions or is_mixed:
        raise CannotDerive("the distribution of {} is only derived for one sample of independent members", statistic)
    above = [v.symbol for v in context.model.ancestry(hidden) if not v.plates]
    given = Conditions().also(*context.model.random_in(Tuple(statistic, *above, *variable.parents - {*hidden})))
    given = Conditions(*(part for part in given.args if part.variable != variable.symbol))
    facts, value = (
        context.without_values(given.observed).facts(given),
        symbol(_free_name(used, context, "s", "T", "S", "u", "s_prime")),
    )
    alone = _one_member(variable, hidden, given, context)
    each = alone.law.mapped(lambda expr: rewritten(expr, {alone.law.variable: symbol("member")}))
    body = substitute(statistic.body, {variable.symbol: each.variable})
    one = each if body == each.variable else image(each, body, symbol("term"), facts)[0]
    sign, origin = _from_zero(one) if isinstance(statistic, Total) and body != each.variable else (1, S.Zero)
    if (sign, origin) != (1, 0):
        one = image(each, sign * (body - origin), symbol("term"), facts)[0]
    generating = None
    if isinstance(statistic, Total):
        law, generating = summed(one, statistic.size, value, facts)
    else:
        law = extreme(one, statistic, value, facts)
    size, member, shifted = statistic.size, law.member, sign * (statistic - statistic.size * origin)
    if (
        generating is not None
        and context.model.random_in(size)
        and facts.sign(size) != 1
        and _needs_members(law, size, facts)
    ):
        law = either(Equal(size, S.Zero), TableLaw(value, [(S.Zero, S.One)]), law)
    parents = frozenset(name for name in law.symbols if name in context.model.variables)
    standing = Variable(value, law.mapped(restore) if restore else law, parents, summarises=variable.law)

    def lead(work: Working) -> None:
        alone.explain(work)
        if generating is not None and member and member.family.is_gaussian:
            work.say("A sum of independent normal terms is normal, and their means and variances add:")
        elif generating is not None and member and variable.law.traits.is_binary and body == each.variable:
            work.say(f"The number of successes in independent trials is {member.family.title}:")
        elif generating is not None and member:
            t = symbol(_free_name(used, context, "t", "r", "t_prime"))
            if body != each.variable and one.member and not loose_elements(Tuple(*one.symbols)):
                first = substitute(sign * (statistic.body - origin), {variable.symbol: variable.symbol.at(1)})
                work.say("By a change of variable,")
                state_law(work, first, given, one)
            text = "The terms are independent, and for small {} each has the moment generating function {}."
            work.say(text, t, substitute(generating, {TILT: t}))
            work.say(f"The product of these is that of {article(member.family.title)} distribution, so")
        else:
            side = "below" if isinstance(statistic, SampleMax) else "above"
            how = "taking differences" if law.is_discrete else "differentiating"
            work.say(f"Now {{}} is {side} a value just when every member is.", statistic)
            work.say(f"Multiplying those probabilities and {how},")
        state_law(work, shifted, given, law)

    formula = substitute(form, {statistic: sign * value + size * origin})
    formula = facts.tidy(formula) if origin != 0 and not contains(formula, Condition) else formula
    once = cited(shifted, given, law, lead).explain
    return StandIn(formula, context.with_variables(standing), once, standing, statistic)


def _one_member(sample: Variable, hidden: list[Symbol], given: Conditions, context: Context) -> Found:
    """Its law, with any unknowns of its own averaged out. The members are then still independent and alike."""
    if not hidden:
        return Found(sample.law, nothing_to_show)
    found = law_of(sample.symbol.at(1), given, context.without_values(given.observed))
    tied = (v.law.density for v in context.model.ancestry([sample.symbol]))
    if any(isinstance(name, Element | At) for name in found.law.symbols) or contains(Tuple(*tied), (At, Aggregate)):
        raise CannotDerive("the distribution of a sum of {} is only derived for independent members", sample.symbol)
    return found


def _from_zero(term: Law) -> tuple[int, Expr]:
    """The direction and the end of a half line, since the families that add up start at zero."""
    lower, upper = (plain(end) for end in term.support[:2])
    if term.is_discrete or term.atoms or (lower is S.NegativeInfinity) == (upper is S.Infinity):
        return 1, S.Zero
    return (1, lower) if upper is S.Infinity else (-1, upper)


def _with_spread(g: Expr, samples: set[Element], conditions: Conditions, context: Context, beside: Expr) -> StandIn:
    """For the variances of normal samples. What is left may have one sum of each, as a t statistic does."""
    from symbayes.derive.laws.spread import normal_spread

    model, used = context.model, Tuple(g, beside, conditions, *context.model.assumptions)
    latent = [v.symbol for v in model.ancestry(samples) if v.plates]
    others = [name for name in model.random_in(Tuple(g, beside, *conditions.events)) if name not in samples]
    is_informed = any(depends_on(name, latent, context) for name in (*others, *conditions.observed))
    value = symbol(_free_name(used, context, "S", "T", "Q", "U", "S_prime"))
    spreads = (normal_spread(g, sample, value, context) for sample in sorted(samples, key=by_name) if not is_informed)
    if (spread := next((s for s in spreads if s and value in symbols_of(s.formula)), None)) is None:
        raise CannotDerive("{} depends on the sample through more than one sum, maximum or minimum", g)
    each, facts = spread.each, context.without_values(spread.given.observed).facts(spread.given)
    assert each.member is not None
    square = image(each, (each.variable - plain(each.member.moment("mean")[0])) ** 2, symbol("term"), facts)[0]
    law = summed(square, spread.statistic.size - 1, value, facts)[0]
    standing = Variable(value, law, frozenset(name for name in law.symbols if name in model.variables))
    extended = context.with_variables(standing)

    def lead(work: Working) -> None:
        spread.lead(work)
        state_law(work, spread.statistic, spread.given, law)

    if not contains(spread.formula, Aggregate) or not symbols_of(spread.formula) & samples:
        return StandIn(spread.formula, extended, lead, standing, spread.statistic)
    if beside != 1:
        raise CannotDerive("a condition may be about one sum of a sample, not about {}", g)
    rest = with_statistic(spread.formula, conditions, extended)
    return rest._replace(lead=in_turn(lead, rest.lead))


def _free_name(used: Expr, context: Context, *choices: str) -> str:
    taken = context.names_taken(used)
    return next(name for name in choices if name not in taken)


def _needs_members(law: Law, size: Expr, facts: Facts) -> bool:
    """Whether the law of a sum fails to be one where there are no terms."""
    needs = law.member.limiting_conditions if law.member else []
    return not law.is_discrete or any(facts.holds(substitute(plain(need), {size: S.Zero})) is False for need in needs)
