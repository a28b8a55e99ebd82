"""Quantiles: by a family's formula, by symmetry, by inverting the cdf, or numerically."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from sympy import Add, Expr, S

from symbayes.algebra.calculus import Computed, Values
from symbayes.algebra.conditions import AtMost, Condition, Equal, Extreme, Indicator
from symbayes.algebra.lowering import formula
from symbayes.algebra.nodes import Label, contains, symbol
from symbayes.algebra.queries import Conditions, cdf_of, subject
from symbayes.algebra.rational import same
from symbayes.algebra.written import Approximate, Named, folded, plain, rewritten, substitute
from symbayes.derive.context import Answer, Context, Found, called
from symbayes.derive.points.computed import numeric_law, searched
from symbayes.derive.working.in_numbers import go_on_in_numbers
from symbayes.derive.working.wording import article
from symbayes.errors import CannotDerive, InputError
from symbayes.families.family import Member, X
from symbayes.kernels.averages import average
from symbayes.kernels.integrated import is_closed
from symbayes.kernels.inversion import invert
from symbayes.kernels.products import factors_of
from symbayes.kernels.split import split
from symbayes.model.facts import Facts
from symbayes.model.laws import Law, MemberLaw, MixtureLaw, TableLaw, UnspecifiedLaw
from symbayes.model.working import Working
from symbayes.numeric.evaluate.values import evaluate


def quantile(quantity: Expr, conditions: Conditions, found: Found, p: Expr, context: Context, name: str = "") -> Answer:
    """As `least_reaching`, but a quantile that is a number times an open scale is given so."""
    answer, facts = least_reaching(quantity, conditions, found, p, context, name), context.facts(conditions)
    if not isinstance(answer.value, Computed) or not (in_units := _in_own_units(found.law, facts)):
        return answer
    (scale, unit), name = in_units, answer.value.recipe.name
    letter = next(letter for letter in ("m", "c", "k", "m_star") if letter not in {name, *context.names_taken(p)})
    standard = context.remembered(
        ("quantile in units", unit.written(), plain(p)),
        lambda _: searched(letter, unit, facts, quantile_search, [facts.tidy(plain(p))]),
    )
    standard.recipe.equations.append(Equal(unit.member.cdf(standard), plain(p)))

    def explain(work: Working) -> None:
        work.say("Take out the scale:")
        work.chain(subject(facts.tidy(plain(quantity) / scale), conditions), inline=True).then("~", unit.written())
        number = Equal(standard, Approximate(facts.data.put_in(standard)))
        which, level = ("median", ()) if plain(p) == S.Half else ("{} quantile", (p,))
        work.say(f"The {which} of that distribution is {{}}, so", *level, number)
        work.chain(Named(scale * standard, name), inline=True).equals(scale * standard)

    return Answer(scale * standard, explain, called(name))


def _in_own_units(law: Law, facts: Facts) -> tuple[Expr, MemberLaw] | None:
    """The scale, and the law with a scale of 1, where the scale is the one parameter that is not a number."""
    if not isinstance(law, MemberLaw) or law.is_discrete:
        return None
    member, x, one = law.member, law.variable, symbol("open parameter")
    is_open = [not facts.data.is_numeric(facts.data.put_in(plain(value))) for value in member.arguments]
    if sum(is_open) != 1 or member.cdf(x) is None:
        return None
    before, (value, *after) = member.arguments[: is_open.index(True)], member.arguments[is_open.index(True) :]
    general, unit = (Member(member.family, [*before, at, *after], member.form) for at in (one, S.One))
    for scale in (one, 1 / one):
        if general.cdf(scale * x) == unit.cdf(x):
            return substitute(scale, {one: plain(value)}), MemberLaw(x, unit)
    return None


def least_reaching(
    quantity: Expr, conditions: Conditions, found: Found, p: Expr, context: Context, name: str = ""
) -> Answer:
    """The least value whose cdf reaches `p`, called `name` in the working. That leaves out the law's own derivation."""
    law, facts = found.law, context.facts(conditions)
    if isinstance(law.support.lower, Label) or any(isinstance(point, Label) for point, _ in law.atoms):
        raise InputError("{} takes labels, which have no order", quantity)
    level, is_asked = facts.tidy(plain(p)), not name
    word = "median" if level == S.Half else "quantile"
    name = name or next(letter for letter in ("q", "c", "u", "q_star") if letter not in context.names_taken(p))
    key = ("quantile", quantity, conditions, level, name)
    value, how = context.remembered(key, lambda _: _solved(quantity, conditions, law, level, facts, name))

    def explain(work: Working) -> None:
        point = Named(value, name)
        if law.is_discrete or law.atoms:
            _show_discrete(work, quantity, conditions, law, point, p, facts)
        elif how == "symmetry":
            work.say("The density is symmetric about {}, so half of the probability lies on each side.", value)
        elif how == "formula" and law.member:
            go_on_in_numbers(work, law, facts.data)
            equation, family = Equal(cdf_of(quantity, conditions, point), p), article(law.member.family.title)
            if is_asked:
                work.say(
                    f"The {word} {{}} satisfies {{}}. Inverting the cdf of {family} distribution,", point, equation
                )
            else:
                work.say(f"Inverting the cdf of {family} distribution at {{}},", equation)
            work.chain(point, inline=True).equals(in_family_formula(law.member, p)).equals(value)
        elif how == "inverse":
            work.say("Solve")
            work.chain(p, inline=True).equals(cdf_of(quantity, conditions, point)).equals(
                rewritten(closed_cdf(law, facts), {law.variable: point})
            )
            work.say("for {}:", point)
            work.chain(point, inline=True).equals(value)
        else:
            work.say(f"In terms of the cdf, the {word} {{}} satisfies", point)
            condition = work.chain(cdf_of(quantity, conditions, point)).equals(p)
            if facts.data.is_numeric(facts.data.put_in(value)) and not isinstance(law, UnspecifiedLaw):
                work.say("Solving this numerically,")
            elif is_asked:
                condition.box()

    return Answer(value, explain, called(name))


def closed_cdf(law: Law, facts: Facts) -> Expr | None:
    """In the law's own variable, on its support, where it has a closed form."""
    x = law.variable
    if isinstance(law, MemberLaw):
        return law.member.cdf(x)
    if isinstance(law, UnspecifiedLaw) or law.atoms or not is_closed(law.density):
        return None
    at = symbol("upper limit")
    inside = facts.within(at, law.support)
    value = inside.tidy(average([(Indicator(AtMost(x, at)), S.One)], law, inside).value)
    return substitute(value, {at: x}) if is_closed(value) else None


def centre_of_symmetry(law: Law, facts: Facts) -> Expr | None:
    """The point about which a continuous density is shown to be symmetric."""
    if isinstance(law, UnspecifiedLaw):
        return None if law.centre is None else plain(law.centre)
    if law.atoms or law.is_discrete:
        return None
    x, (lower, upper, _) = law.variable, law.support
    if law.support.is_bounded:
        centre = facts.tidy((plain(lower) + plain(upper)) / 2)
    elif (lower, upper) == (S.NegativeInfinity, S.Infinity) and isinstance(law, MemberLaw):
        centre = next(
            iter(value for name, value in law.member.parameters.items() if name in ("mean", "location")), None
        )
    else:
        return None
    if centre is None:
        return None
    inside = facts.within(x, law.support)
    kernels = [
        split(factors_of(density, inside), x, law.support, inside).kernel.statistics
        for density in (law.density, rewritten(law.density, {x: 2 * centre - x}))
    ]
    mirrored = kernels[0].keys() == kernels[1].keys() and all(
        same(kernels[0][key], kernels[1][key]) for key in kernels[0]
    )
    return centre if mirrored or _is_of_a_symmetric_family(law) else None


def _is_of_a_symmetric_family(law: Law) -> bool:
    """Tested with a letter for each parameter, as long ones hide the symmetry."""
    if not isinstance(law, MemberLaw) or law.support.is_bounded or all(it.is_Atom for it in law.member.arguments):
        return False
    letters = [symbol(f"parameter {k}") for k in range(len(law.member.arguments))]
    general = MemberLaw(law.variable, Member(law.member.family, letters, law.member.form))
    return centre_of_symmetry(general, Facts(general.member.conditions)) is not None


def _solved(quantity: Expr, conditions: Conditions, law: Law, p: Expr, facts: Facts, name: str) -> tuple[Expr, str]:
    if isinstance(law, TableLaw) and (point := _in_table(law, p, facts)) is not None:
        return point, "table"
    if p == S.Half and (centre := centre_of_symmetry(law, facts)) is not None:
        return centre, "symmetry"
    cdf = None
    if not (law.is_discrete or law.atoms or isinstance(law, MixtureLaw) or contains(law.density, (Condition, Extreme))):
        if isinstance(law, MemberLaw) and law.member.family.quantile:
            return facts.tidy(law.member.declared(law.member.family.quantile, p)[0]), "formula"
        support = law.support.hull
        cdf = closed_cdf(law, facts)
        if cdf is not None and (inverse := invert(cdf, law.variable, support, facts.within(law.variable, support))):
            return facts.tidy(inverse.undo(p)), "inverse"
    value = searched(name, law, facts, quantile_search, [p])
    if isinstance(value, Computed) and not (law.is_discrete or law.atoms):
        value.recipe.equations.append(Equal(cdf_of(quantity, conditions, value), p))
        if cdf is not None:
            value.recipe.equations.append(Equal(substitute(cdf, {law.variable: value}), p))
    return value, "numeric"


def quantile_search(law: Law, formulas: Sequence[Expr], values: Values, digits: int) -> Any:
    return numeric_law(law, values, digits).quantile(formulas[0])


def last_tied(law: Law, point: Expr, p: Expr, facts: Facts) -> Expr | None:
    """If the cdf stays at `p` beyond its quantile `point`, the value at which it rises again."""
    data = facts.data.without([law.variable])
    may_pause = law.is_discrete or law.atoms or isinstance(law, MixtureLaw) or contains(law.density, Condition)
    if not may_pause or not data.is_numeric(data.put_in(point)):
        return None
    later, much_later = (searched("q", law, facts, quantile_search, [p + (1 - p) / 10**k]) for k in (12, 10))
    first, second, third = (evaluate(data.put_in(at), data.values) for at in (point, later, much_later))
    return later if second - first > 1000 * (third - second) + 1e-9 * abs(first) else None


def _in_table(law: TableLaw, p: Expr, facts: Facts) -> Expr | None:
    rows = [(plain(point), plain(mass)) for point, mass in law.atoms]
    if not all(facts.data.put_in(point).is_Number for point, _ in rows):
        raise CannotDerive("a quantile of a table needs its values to be numbers")
    rows.sort(key=lambda row: facts.data.put_in(row[0]))
    for count, (point, _) in enumerate(rows[:-1], start=1):
        reached = facts.holds(AtMost(p, Add(*(mass for _, mass in rows[:count]))))
        if reached is not False:
            return point if reached else None
    return rows[-1][0]


def _show_discrete(
    work: Working, quantity: Expr, conditions: Conditions, law: Law, point: Expr, p: Expr, facts: Facts
) -> None:
    work.say("We need the least value at which the cdf reaches {}.", p)
    data = facts.data
    if not law.is_discrete or not data.is_numeric(value := data.put_in(plain(point))):
        return
    if isinstance(law, TableLaw):
        lower = [at for at in (data.put_in(plain(at)) for at, _ in law.atoms) if at < value]
        around = [*([max(lower)] if lower else []), value]
    else:
        value = S(round(evaluate(value, data.values)))
        around = [at for at in (value - 1, value) if facts.at_most(plain(law.support.lower), at)]
    work.say("Adding up the probabilities,")
    for at in around:
        mass = data.put_in(average([(Indicator(AtMost(law.variable, at)), S.One)], law, facts).value)
        work.chain(cdf_of(quantity, conditions, at), inline=True).then("≈", mass)
    work.say("so that")


def in_family_formula(member: Member, p: Expr) -> Expr:
    """Without the `0 +` or the `√1` that simple parameters leave."""
    level = symbol("the probability")
    return rewritten(folded(rewritten(formula(member.family.quantile), {**member.standard, X: level})), {level: p})
