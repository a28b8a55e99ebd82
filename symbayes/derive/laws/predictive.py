"""A law given less: the law given one more variable, averaged over that variable."""

from __future__ import annotations

from collections.abc import Callable, Sequence

from sympy import Expr, S, Symbol

from symbayes.algebra.conditions import AtMost, Cases, Largest, Least
from symbayes.algebra.kernel import Support
from symbayes.algebra.nodes import symbol, symbols_of
from symbayes.algebra.queries import Conditions
from symbayes.algebra.written import plain, substitute
from symbayes.derive.context import Context, Found
from symbayes.derive.laws.joint import informs
from symbayes.derive.laws.posterior import reweighted
from symbayes.derive.working.integral_steps import MAX_SHOWN_TERMS
from symbayes.derive.working.lemmas import cited
from symbayes.derive.working.predictive_steps import show_average, show_noise, show_success
from symbayes.derive.working.shorthand import Shorthand
from symbayes.errors import CannotDerive, DoesNotExist
from symbayes.families.family import Member
from symbayes.kernels.any_space import any_array, depth, named_law
from symbayes.kernels.averages import as_table, average, possible_atoms
from symbayes.kernels.integrated import Integrated, is_closed
from symbayes.kernels.kinks import by_distance
from symbayes.kernels.products import factors_of, indicator
from symbayes.model.facts import Facts
from symbayes.model.laws import Law, MemberLaw, MixtureLaw, TableLaw
from symbayes.model.working import Working

LawOf = Callable[[Expr, Conditions, Context], Found]


def predictive(
    quantity: Expr, conditions: Conditions, unknowns: Sequence[Symbol], context: Context, law_of: LawOf
) -> Found:
    """Averages over whichever of the unknowns gives a closed form, or else over the first."""
    fallback: Found | CannotDerive | None = None
    for over in sorted(unknowns, key=depth):
        try:
            inner = law_of(quantity, conditions.also(over), context.without_values([over]))
            found = averaged(quantity, conditions, over, inner, law_of(over, conditions, context), context)
            found = inner if found is inner else cited(quantity, conditions, *found)
        except CannotDerive as error:
            fallback = fallback or error
            continue
        if found.law.family or is_closed(found.law.density):
            return found
        fallback = fallback if isinstance(fallback, Found) else found
    if not isinstance(fallback, Found):
        raise fallback or DoesNotExist("there is nothing to average over")
    return fallback


def averaged(
    quantity: Expr, conditions: Conditions, over: Symbol, inner: Found, outer: Found, context: Context
) -> Found:
    """Its working is not yet a lemma."""
    context.provided[:] = [condition for condition in context.provided if over not in symbols_of(condition)]
    facts = context.facts(conditions)
    if over not in inner.law.symbols:
        return inner
    # Arrays have short forms of their own.
    laws = [] if any_array([over, inner.law.variable]) else [outer.law, inner.law]
    shorthand = Shorthand(laws, {over, inner.law.variable}, facts)
    given, weights = shorthand.law(inner.law), shorthand.law(outer.law)
    short, result = mixed(given, weights, shorthand.facts)
    law = shorthand.full_law(short)

    declared = context.model.variables.get(over)
    is_as_typed = bool(
        declared
        and not (declared.law.family or declared.origin)
        and declared.law.normalised
        and plain(declared.law.density) == plain(outer.law.density)
        and not outer.law.traits.is_gaussian
    )

    def explain(work: Working) -> None:
        if not is_as_typed:
            outer.explain(work)
        with work.leaving_open([over]):
            inner.explain(work)
        if show_success(work, quantity, conditions, inner.law, outer.law, law, context):
            return
        if show_noise(work, quantity, conditions, inner.law, outer.law, law, context):
            return
        with shorthand.shown(work):
            weighting = _weighting(over, conditions, context)
            show_average(work, quantity, conditions, given, weights, short, result, weighting, shorthand.facts)

    return Found(law, explain)


def _weighting(over: Symbol, conditions: Conditions, context: Context) -> str:
    """Only a variable that others depend on has a prior."""
    if informs(over, conditions, context):
        return "posterior"
    names, variables = {over, context.model.owner(over)}, context.model.variables.values()
    return "prior" if any(names & variable.parents for variable in variables) else "distribution"


def mixed(inner: Law, outer: Law, facts: Facts) -> tuple[Law, Integrated | None]:
    """The inner law averaged over the outer one's variable, and the integral if there was just one."""
    z, over = inner.variable, outer.variable
    if isinstance(inner, TableLaw) and not any(over in symbols_of(point) for point, _ in inner.atoms):
        masses = [facts.tidy(average(factors_of(mass, facts), outer, facts).value) for _, mass in inner.atoms]
        return TableLaw(z, [(point, mass) for (point, _), mass in zip(inner.atoms, masses, strict=True)]), None
    if inner.member and inner.traits.is_binary:
        result = average(factors_of(inner.member.arguments[0], facts), outer, facts)
        return MemberLaw(z, Member(inner.member.family, [facts.tidy(result.value)])), result
    if isinstance(outer, TableLaw):
        rows = [(mass, _at(inner, over, plain(point), facts)) for point, mass in possible_atoms(outer, facts)]
        return mixture_of(z, rows, facts), None
    if isinstance(outer, MixtureLaw):
        return mixture_of(z, [(w, mixed(inner, part, facts)[0]) for w, part in outer.components], facts), None
    if isinstance(inner, MixtureLaw):
        return mixture_of(
            z, [row for w, part in inner.components for row in _share(w, part, outer, facts)], facts
        ), None
    if over not in inner.symbols:
        return inner, None
    if (table := as_table(outer, facts, MAX_SHOWN_TERMS)) and (inner.atoms or len(table.atoms) == 1):
        return mixed(inner, table, facts)
    if inner.atoms:
        raise CannotDerive("the distribution of {} mixes points that move with {}", z, over)
    lower, upper = (plain(end) for end in inner.support[:2])
    fixed = Support(_still(lower, over, S.NegativeInfinity), _still(upper, over, S.Infinity), inner.is_discrete)
    moving = [bound for bound in inner.range_conditions() if over in symbols_of(bound)]
    facts = facts.within(z, fixed)
    inside = facts.within(over, outer.support).also(*map(plain, moving))
    result = average(factors_of(inner.density, inside) + indicator(*map(plain, moving)), outer, facts, [z])
    law = named_law(result.factors, z, fixed, facts, like=inner.member)
    if not (law.member or law.is_discrete or law.shape) and (even := by_distance(law.density, z, facts)) is not None:
        law = named_law(factors_of(even, facts), z, law.support, facts)
    if not result.is_closed and not law.is_discrete and not z.is_Matrix:
        law.cdf = _mixed_cdf(inner, outer, facts)
    return law, result


def _share(weight: Expr, component: Law, outer: Law, facts: Facts) -> list[tuple[Expr, Law]]:
    """A component of a mixture, averaged. If its weight varies, so does the law to average over."""
    if outer.variable not in symbols_of(weight):
        return [(weight, mixed(component, outer, facts)[0])]
    factors = factors_of(weight, facts)
    share = facts.tidy(average(factors, outer, facts).value)
    return [] if share == 0 else [(share, mixed(component, reweighted(outer, factors, facts), facts)[0])]


def _still(end: Expr, over: Symbol, unbounded: Expr) -> Expr:
    """As much of a bound as does not move with the variable: of the upper bound `min(5, r)`, that is 5."""
    kind = Least if unbounded is S.Infinity else Largest
    parts = [part for part in (end.args if isinstance(end, kind) else [end]) if over not in symbols_of(part)]
    return kind(*parts).reduced() if parts else unbounded


def _mixed_cdf(inner: Law, outer: Law, facts: Facts) -> Expr | None:
    z, at = inner.variable, symbol("upper limit")
    inside = facts.within(outer.variable, outer.support).also(
        *(substitute(c, {z: at}) for c in facts.conditions if z in symbols_of(c))
    )
    if inner.cdf is None:
        below = average(indicator(AtMost(z, at)), inner, inside).value
    else:
        lower, upper = map(plain, inner.support[:2])
        below = substitute(inner.cdf, {z: at})
        below = below if upper is S.Infinity else Cases(S.One, AtMost(upper, at), below)
        below = below if lower is S.NegativeInfinity else Cases(S.Zero, AtMost(at, lower), below)
    return substitute(average(factors_of(below, inside), outer, inside).value, {at: z}) if is_closed(below) else None


def _at(law: Law, name: Symbol, value: Expr, facts: Facts) -> Law:
    return law.mapped(lambda expr: facts.tidy(substitute(plain(expr), {name: value})))


def mixture_of(z: Symbol, rows: list[tuple[Expr, Law]], facts: Facts) -> Law:
    rows = [
        (weight if w == 1 else facts.tidy(plain(weight) * plain(w)), part)
        for weight, law in rows
        for w, part in (law.components if isinstance(law, MixtureLaw) else [(S.One, law)])
    ]
    if not all(isinstance(law, TableLaw) for _, law in rows):
        return MixtureLaw(z, rows) if len(rows) > 1 else rows[0][1]
    masses: dict[Expr, Expr] = {}
    for point, mass in MixtureLaw(z, rows).atoms:
        masses[point] = masses.get(point, S.Zero) + mass
    return TableLaw(z, [(point, facts.tidy(mass)) for point, mass in masses.items()])
