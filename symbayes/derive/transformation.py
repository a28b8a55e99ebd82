"""The law of a function of one random variable, by a change of variable."""

from __future__ import annotations

from sympy import Expr, S, Symbol, sign

from symbayes.algebra.calculus import DerivativeOf
from symbayes.algebra.conditions import TRUE, Equal, Greater, Less
from symbayes.algebra.kernel import Support
from symbayes.algebra.queries import Conditions, density_of
from symbayes.algebra.written import Absolute, Dotted, Named, plain, rewritten, substitute
from symbayes.derive.context import Context, Found
from symbayes.derive.wording import cited, described, state_law
from symbayes.errors import CannotDerive
from symbayes.kernels.inversion import Changed, changed
from symbayes.kernels.naming import named_law
from symbayes.kernels.products import factors_of, indicator, product
from symbayes.kernels.regions import regions
from symbayes.model.facts import Facts
from symbayes.model.laws import Law, MixtureLaw, TableLaw
from symbayes.model.working import Working

MAX_LISTED_POINTS = 200


def transformed(quantity: Expr, u: Symbol, conditions: Conditions, original: Found, context: Context) -> Found:
    """`quantity` is a function of the original law's variable, and `u` the symbol for its value."""
    facts = context.facts(conditions)
    g = substitute(plain(quantity), conditions.observed)
    law, change = image(original.law, g, u, facts)

    def explain(work: Working) -> None:
        original.explain(work)
        if change is not None:
            _show(work, quantity, conditions, original.law, law, change, facts)
        else:
            work.say("Adding up over the values of {} that give each value of {},", original.law.variable, quantity)
            state_law(work, quantity, conditions, law)

    return cited(quantity, conditions, law, explain)


def image(law: Law, g: Expr, u: Symbol, facts: Facts) -> tuple[Law, Changed | None]:
    x = law.variable
    if isinstance(law, TableLaw):
        masses: dict[Expr, Expr] = {}
        for point, mass in law.atoms:
            value = facts.tidy(substitute(g, {x: plain(point)}))
            masses[value] = masses.get(value, S.Zero) + plain(mass)
        return TableLaw(u, list(masses.items())), None
    if isinstance(law, MixtureLaw):
        return MixtureLaw(u, [(weight, image(part, g, u, facts)[0]) for weight, part in law.components]), None
    support = Support(plain(law.support.lower), plain(law.support.upper), law.is_discrete)
    factors = factors_of(law.density, facts.within(x, support))
    if change := changed(factors, x, support, g, u, facts):
        if not law.normalised:
            return Law(u, change.support, facts.within(u, change.support).tidy(product(change.factors)), False), change
        return named_law(change.factors, u, change.support, facts, like=law.member), change
    count = support.upper - support.lower + 1
    if law.is_discrete and count.is_Integer and count <= MAX_LISTED_POINTS:
        points = [support.lower + k for k in range(count)]
        return image(
            TableLaw(x, [(p, facts.tidy(substitute(plain(law.density), {x: p}))) for p in points]), g, u, facts
        )
    return _folded(law, g, u, support, facts), None


def _folded(law: Law, g: Expr, u: Symbol, support: Support, facts: Facts) -> Law:
    """Where `g` rises and falls, as a square does, each monotone stretch adds its share of the density."""
    x, slope = law.variable, g.diff(law.variable).replace(sign, lambda inner: inner)
    stretches = [
        part for side in (Greater, Less) for part in regions(indicator(side(slope, S.Zero)), x, support, facts)
    ]
    changes = []
    for part in stretches:
        inside = facts.within(x, part.support)
        change = (
            None
            if part.factors or part.conditions or law.is_discrete
            else changed(factors_of(law.density, inside), x, part.support, inside.decided(g), u, facts)
        )
        if change is None:
            raise CannotDerive("the distribution of {} needs a function that can be inverted piece by piece", g)
        changes.append(change)
    if len({change.support for change in changes}) == 1:
        inside = facts.within(u, changes[0].support)
        density = inside.tidy(sum(product(change.factors) for change in changes))
        return named_law(factors_of(density, inside), u, changes[0].support, facts)
    parts = [Law(u, change.support, product(change.factors)) for change in changes]
    whole = MixtureLaw(u, [(S.One, part) for part in parts])
    return Law(u, whole.support, plain(whole.density))


def _show(
    work: Working, quantity: Expr, conditions: Conditions, old: Law, new: Law, change: Changed, facts: Facts
) -> None:
    x, u = old.variable, new.variable
    inside = new.support.condition(u)
    meaning = quantity.args[0] if isinstance(quantity, Named) else quantity
    work.say("Put {}, so that {}.", Equal(u, meaning), Equal(x, change.old))
    if not old.is_discrete:
        jacobian = Absolute(DerivativeOf(Named(change.old, x.name), u, S.One))
        work.say("The Jacobian of this change of variable is")
        work.chain(jacobian, where=[inside]).equals(change.jacobian)
    lead = "Substituting" if old.is_discrete else "Substituting, and multiplying by it"
    work.say(lead + ("," if inside == TRUE else ", for {},"), *([] if inside == TRUE else [inside]))
    chain = work.chain(density_of(Named(plain(quantity), u.name), conditions, u), where=[inside])
    density = rewritten(old.density, {x: change.old})
    chain.equals(density if change.jacobian == 1 else Dotted(density, change.jacobian))
    chain.equals(facts.within(u, new.support).tidy(product(change.factors)))
    if new.member:
        work.say(f"This is {described(new.member).template.partition(' with')[0]}:")
        state_law(work, quantity, conditions, new)
