"""The law of a function of one random variable, by a change of variable."""

from __future__ import annotations

from collections.abc import Callable, Iterator

from sympy import Abs, Add, Dummy, Expr, S, Symbol

from symbayes.algebra.calculus import DerivativeOf
from symbayes.algebra.conditions import FALSE, TRUE, Equal, Greater, Indicator, Less
from symbayes.algebra.kernel import Support
from symbayes.algebra.nodes import At, Element, contains, subexpressions, symbol, symbols_of
from symbayes.algebra.queries import Conditions, density_of
from symbayes.algebra.written import Absolute, Dotted, Named, Subscripts, plain, rewritten, substitute
from symbayes.derive.context import Context, Found, nothing_to_show
from symbayes.derive.laws.posterior import WithKernel
from symbayes.derive.laws.predictive import mixture_of
from symbayes.derive.working.conclusion import exact
from symbayes.derive.working.in_numbers import go_on_in_numbers
from symbayes.derive.working.lemmas import cited, law_key
from symbayes.derive.working.wording import article, family_kernel, listed, state_law
from symbayes.errors import CannotDerive
from symbayes.kernels.any_space import named_law
from symbayes.kernels.averages import as_table, average
from symbayes.kernels.inversion import Changed, changed, invert
from symbayes.kernels.naming import Normalised
from symbayes.kernels.products import factors_of, indicator, product
from symbayes.kernels.regions import as_cases, flat_when, level_of, regions, switches
from symbayes.model.facts import Facts
from symbayes.model.laws import Law, MemberLaw, MixtureLaw, TableLaw, either
from symbayes.model.working import Working

MAX_LISTED_POINTS = 200


def transformed(quantity: Expr, u: Symbol, conditions: Conditions, original: Found, context: Context) -> Found:
    """`quantity` is a function of the original law's variable, and `u` the symbol for its value."""
    facts = context.facts(conditions)
    g = substitute(plain(quantity), conditions.observed)
    x, model = original.law.variable, context.model
    flat = FALSE if isinstance(original.law, TableLaw) else flat_when(g, x, facts.within(x, original.law.support))
    laws = [model.law_of(name) for name in model.random_in(flat)]
    is_a_case = bool(laws) and all(law.is_discrete or law.atoms for law in laws)
    point = TableLaw(u, [(level_of(g, x, original.law.support, flat), S.One)]) if flat != FALSE else None
    if point and facts.holds(flat):
        return Found(point.mapped(lambda part: exact(part, facts)), nothing_to_show)
    law, change = image(original.law, g, u, facts.also(flat.negated().reduced()) if is_a_case else facts)
    if point and is_a_case:
        law = either(flat, point, law)

    def explain(work: Working) -> None:
        is_named = law.member and not law.is_discrete and not is_a_case
        is_unseen = law_key(x, conditions, original.law) not in work.shown
        if isinstance(original.explain, WithKernel) and is_unseen and is_named and change:
            kernel = Law(x, original.law.support, original.explain.kernel(work), normalised=False)
            _show(work, quantity, conditions, kernel, law, change, facts)  # the family supplies the constant
            return
        original.explain(work)
        if is_a_case:
            work.say("If {}, then {} is constant; otherwise it follows by a change of variable:", flat, quantity)
            state_law(work, quantity, conditions, law)
        elif change is not None:
            if law.member:
                go_on_in_numbers(work, original.law, work.data)
            _show(work, quantity, conditions, original.law, law, change, facts)
        elif not law.is_discrete:
            work.say("Changing the variable piece by piece, and adding up the pieces,")
            state_law(work, quantity, conditions, law)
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
        if isinstance(g, Indicator) and not masses.keys() <= {0, 1}:  # the event is in symbols
            chance = facts.tidy(Add(*(value * mass for value, mass in masses.items())))
            masses = {S.Zero: 1 - chance, S.One: chance}
        return TableLaw(u, list(masses.items())), None
    if isinstance(law, MixtureLaw):
        return MixtureLaw(u, [(weight, image(part, g, u, facts)[0]) for weight, part in law.components]), None
    support = Support(plain(law.support.lower), plain(law.support.upper), law.is_discrete)
    factors = factors_of(law.density, facts.within(x, support))
    if change := changed(factors, x, support, g, u, facts):
        if not law.normalised:
            return Law(u, change.support, facts.within(u, change.support).tidy(product(change.factors)), False), change
        found = named_law(change.factors, u, change.support, facts, like=law.member)
        if found.member and law.member and S.One in {*found.member.arguments} - {*law.member.arguments}:
            plainer = named_law(change.factors, u, change.support, facts)  # as a power of a Weibull is exponential
            found = plainer if plainer.member and not plainer.member.arguments[1:] else found
        if isinstance(law, MemberLaw) and not (found.member or law.is_discrete or change.increasing is None):
            found.cdf = (law.member.cdf if change.increasing else law.member.survival)(change.old)
        return found, change
    if table := as_table(law, facts, MAX_LISTED_POINTS):
        return image(table, g, u, facts)
    try:
        return _folded(law, g, u, support, facts), None
    except CannotDerive:
        if law.is_discrete or not law.normalised:
            raise
        if (square := _square_inside(g, x)) is not None:
            between = symbol("the square")
            return image(image(law, square[0], between, facts)[0], square[1](between), u, facts)[0], None
        if support == Support() or not _is_defined_everywhere(g, x):
            raise
        return _folded(Law(x, Support(), law.density_everywhere()), g, u, Support(), facts), None


def _is_defined_everywhere(g: Expr, x: Symbol) -> bool:
    """Then its stretches need not know where the support lies."""
    return bool(substitute(g, {node: node.args[0] for node in g.atoms(Abs)}).is_polynomial(x))


def _square_inside(g: Expr, x: Symbol) -> tuple[Expr, Callable[[Expr], Expr]] | None:
    """A square through which alone `g` depends on `x`, with `g` as a function of it: `1/x^2` is one over `x^2`."""
    powers = {node for node in subexpressions(g) if node.is_Pow and node.exp.is_even and x in symbols_of(node)}
    bases = {node.base for node in powers}

    def outer(value: Expr) -> Expr:
        return substitute(g, {node: value ** (node.exp / 2) for node in powers})

    if len(bases) != 1 or x in symbols_of(outer(Dummy())) or g in powers and g.exp == 2:
        return None
    return bases.pop() ** 2, outer


def _folded(law: Law, g: Expr, u: Symbol, support: Support, facts: Facts) -> Law:
    """Each monotone stretch of `g` adds its share of the density, and each flat one a point mass."""
    x = law.variable
    changes, atoms = [], []
    for piece, part in stretches(g, x, support, facts):
        inside = facts.within(x, part)
        if x not in symbols_of(piece):
            atoms.append((piece, facts.tidy(average(indicator(part.condition(x)), law, facts).value)))
        elif not law.is_discrete and (change := changed(factors_of(law.density, inside), x, part, piece, u, facts)):
            changes.append(change)
        else:
            raise CannotDerive("the distribution of {} needs a function that can be inverted piece by piece", g)
    if atoms:
        points = [(mass, TableLaw(u, [(point, S.One)])) for point, mass in atoms]
        spread = [Normalised(change.factors, u, change.support, facts) for change in changes]
        return mixture_of(u, [*points, *((facts.tidy(part.integral.value), part.law()) for part in spread)], facts)
    if len({change.support for change in changes}) == 1:
        inside = facts.within(u, changes[0].support)
        density = inside.tidy(sum(product(change.factors) for change in changes))
        return named_law(factors_of(density, inside), u, changes[0].support, facts)
    parts = [Law(u, change.support, product(change.factors)) for change in changes]
    whole = MixtureLaw(u, [(S.One, part) for part in parts])
    return Law(u, whole.support, plain(whole.density))


def stretches(g: Expr, x: Symbol, support: Support, facts: Facts) -> Iterator[tuple[Expr, Support]]:
    """Intervals that cover the support, cut at the kinks of `g` and where its slope changes sign."""
    g = facts.within(x, support).decided(g)
    if (switch := next(switches(g, x), None)) is not None:
        then, condition, otherwise = as_cases(switch)
        halves = [(substitute(g, {switch: then}), condition), (substitute(g, {switch: otherwise}), condition.negated())]
    elif x in symbols_of(g) and invert(g, x, support, facts.within(x, support)) is None:
        halves = [(g, side(g.diff(x), S.Zero)) for side in (Greater, Less)]
    else:
        yield g, support
        return
    for piece, when in halves:
        for part in regions(indicator(when), x, support, facts):
            if part.factors or part.conditions:
                raise CannotDerive("the distribution of {} needs a function that can be inverted piece by piece", g)
            yield from [(piece, part.support)] if switch is None else stretches(piece, x, part.support, facts)


def _show(
    work: Working, quantity: Expr, conditions: Conditions, old: Law, new: Law, change: Changed, facts: Facts
) -> None:
    x, u = old.variable, new.variable
    inside = new.support.condition(u)
    meaning = quantity.args[0] if isinstance(quantity, Named) else quantity
    is_named = isinstance(quantity, Named) and quantity.name == u.name
    named = quantity if is_named else Named(plain(quantity), u.name)
    numbers = {name for name in symbols_of(plain(quantity)) if not isinstance(name, Element)}
    held = [name for name in conditions.symbolic if name in numbers]
    opening = f"Hold {listed(len(held))} fixed, and put" if held else "Put"
    work.say(f"{opening} {{}}, so that {{}}.", *held, Equal(u, meaning), Equal(x, change.old))
    lead = "Substituting"
    if not old.is_discrete:
        name = (x.sample.name, Subscripts(*x.indices)) if isinstance(x, At) else (x.name,)
        jacobian = Absolute(DerivativeOf(Named(change.old, *name), u, S.One))
        if change.jacobian == 1:
            work.say("The Jacobian of this change of variable is 1.")
            work.vouch(jacobian, "=", S.One, [inside])
        else:
            work.say("The Jacobian of this change of variable is")
            work.chain(jacobian, where=[inside]).equals(change.jacobian)
            lead += ", and multiplying by it"
    work.say(lead + ("," if inside == TRUE else ", for {},"), *([] if inside == TRUE else [inside]))
    facts, kernel = facts.within(u, new.support), family_kernel(new.member, u)[1] if new.member else S.One
    by_kernel = new.member and not old.is_discrete and (kernel != 1 or not old.normalised)
    chain = work.chain(density_of(named, conditions, u), [u] if by_kernel or not old.normalised else [], [inside])
    density = rewritten(old.density, {x: change.old})
    if contains(density, Abs) and not contains(old.density, Abs):  # the root of a square
        density = facts.tidy(plain(density))
    chain.then("=" if old.normalised else "∝", density if change.jacobian == 1 else Dotted(density, change.jacobian))
    if new.member and by_kernel:
        chain.proportional(kernel, "drop factors free of {}", u)
        work.say(f"This is the kernel of {article(new.member.family.title)} density:")
        state_law(work, quantity, conditions, new)
        return
    chain.equals(facts.tidy(product(change.factors)))
    if new.member:
        work.say(f"This is {article(f'{new.member.family.title} distribution')}:")
        state_law(work, quantity, conditions, new)
