"""Fisher's information, expected and observed."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import islice
from typing import NamedTuple

from sympy import Abs, Add, Expr, Mul, S, Symbol, Tuple

from symbayes.algebra.calculus import DerivativeOf
from symbayes.algebra.conditions import Condition, Equal, Extreme, Relation
from symbayes.algebra.kernel import Support
from symbayes.algebra.nodes import Element, contains, subexpressions, symbol, symbols_of
from symbayes.algebra.queries import NO_CONDITIONS, Conditions, MeanOf, parts_in, subject, summary
from symbayes.algebra.rational import linear_in
from symbayes.algebra.samples import total
from symbayes.algebra.tidy import size
from symbayes.algebra.written import Named, Negated, Raised, Terms, plain, rewritten, substitute
from symbayes.derive.context import Answer, Context, called, nothing_to_show
from symbayes.derive.laws.densities import density_at
from symbayes.derive.laws.distribution import law_of
from symbayes.derive.laws.likelihood import likelihood, mle, restricted
from symbayes.derive.moments.averages import mean
from symbayes.derive.moments.in_moments import at_moments
from symbayes.derive.moments.unspecified import linear_terms
from symbayes.derive.points.smoothness import between_corners, smooth_maximum
from symbayes.derive.working.conclusion import is_readable
from symbayes.derive.working.lemmas import show_result
from symbayes.derive.working.peak_steps import log_terms
from symbayes.derive.working.wording import hatted, listed, weighted_sum
from symbayes.errors import CannotDerive, DoesNotExist, InputError
from symbayes.kernels.averages import average
from symbayes.kernels.equations import roots_of
from symbayes.kernels.integrate import integrate
from symbayes.kernels.products import Factor, factors_of
from symbayes.kernels.regions import as_cases, switches
from symbayes.kernels.split import split
from symbayes.model.facts import Facts
from symbayes.model.laws import Law, TableLaw
from symbayes.model.working import Chain, Explain, Working


class Curvature(NamedTuple):
    """A log-likelihood up to a constant, as coefficients and statistics of the parameter."""

    theta: Symbol
    terms: list[tuple[Expr, Expr]]

    @property
    def is_kinked(self) -> bool:
        return contains(self.derivative(0), (Abs, Condition, Extreme))

    def derivative(self, order: int) -> Expr:
        """Term by term, in written form."""
        terms = [(coefficient, self._slope(statistic, order)) for coefficient, statistic in self.terms]
        return weighted_sum([term for term in terms if term[1] != 0] or [(S.Zero, S.One)])

    def _slope(self, statistic: Expr, order: int) -> Expr:
        for _ in range(order):
            statistic = statistic.diff(self.theta)
        return between_corners(statistic)

    def show(self, work: Working, orders: int, where: list[Expr]) -> Chain:
        logarithm = self.derivative(0)
        chain = work.chain(Named(logarithm, "ell", self.theta), where=where).equals(logarithm)
        for order in range(1, orders + 1):
            work.say("with derivatives" if order < orders else "and" if order > 1 else "with derivative")
            name = Named(DerivativeOf(logarithm, self.theta, S(order)), "ell" + "'" * order, self.theta)
            chain = work.chain(name, where=where).equals(self.derivative(order))
        return chain


def curvature(factors: list[Factor], theta: Symbol, facts: Facts) -> Curvature:
    return Curvature(theta, log_terms(split(factors, theta, Support(), facts).kernel, facts))


def information_in(
    law: Law, size: Expr | None, theta: Expr, parents: Sequence[Symbol], facts: Facts
) -> tuple[Expr, Explain]:
    """The expected information about a number, a vector or several numbers: in one variable, or in a sample."""
    own, names, name = law.variable, parts_in(theta), "I" if size is None else "I1"
    parts = [law, *(part for _, part in getattr(law, "components", ()))]
    edges = (*(end for part in parts for end in part.support[:2]), *(point for point, _ in law.atoms))
    if symbols_of(Tuple(*edges)).intersection(names):
        raise DoesNotExist("the Fisher information does not exist: the support of {} depends on {}", own, theta)
    if own.is_Matrix:
        from symbayes.algebra.matrices.nodes import ArraySymbol
    x = ArraySymbol(own.name, own.shape, own.space, own.total) if own.is_Matrix else symbol(own.name)
    law = law.mapped(lambda expr: rewritten(expr, {own: x}))
    facts = facts if x.is_Matrix or law.atoms else facts.within(x, law.support)
    are_numbers = not any(part.is_Matrix for part in (x, *names))
    for part in names if are_numbers else ():
        _refuse_moving_jump(plain(law.density), x, part, facts)
    show: Explain = nothing_to_show
    lead = f"Up to a constant, the log-likelihood{' of one observation' if size is not None else ''} is"
    if are_numbers and (law.atoms or len(names) > 1 and any(_log_likelihood(law, a, facts).is_kinked for a in names)):
        rows = [[_mean_of_scores(law, a, b, facts) for b in names] for a in names]
        each = _matrix(rows) if names[1:] else rows[0][0]
        lead = _BY_SCORES if names[1:] else _BY_MASSES
    elif are_numbers and len(names) == 1:
        each, show = _about_one_number(law, own, theta, parents, facts, name)
    else:
        from symbayes.derive.information.hessians import by_second_derivatives

        each, show = by_second_derivatives(law, own, theta, facts, name)
    value = each if size is None else _over_sample(each, size, facts)

    def explain(work: Working) -> None:
        if not work.is_new(key := ("information", plain(law.density), theta, size)):
            work.say("From {},", work.place_of(key))
            work.chain(Named(value, "I", *names)).equals(value)
            return
        work.say(lead)
        show(work)
        if size is not None:
            work.say("Information adds up over independent observations, so")
            work.chain(Named(value, "I", *names)).equals(value)

    return value, explain


_PART = symbol("the part")
_BY_MASSES = "Adding up the squared derivative of each probability over that probability gives the information."
_BY_SCORES = "Each entry of the information is the mean of the product of two derivatives of the log-likelihood."


def _matrix(rows: list[list[Expr]]) -> Expr:
    from symbayes.algebra.matrices.entries import stacked

    return stacked([stacked(row) for row in rows])


def _over_sample(each: Expr, size: Expr, facts: Facts) -> Expr:
    if not each.is_Matrix:
        return facts.tidy(total(each, size))
    from symbayes.algebra.matrices.statistics import sample_total
    from symbayes.kernels.spaces.collect import tidied

    return tidied(sample_total(each, size), facts)


def _log_likelihood(law: Law, theta: Symbol, facts: Facts) -> Curvature:
    return curvature(factors_of(law.density, facts), theta, facts)


def _mean(g: Expr, law: Law, facts: Facts) -> Expr:
    return facts.tidy(average(factors_of(facts.tidy(g), facts), law, facts).value)


def _about_one_number(
    law: Law, own: Symbol, theta: Symbol, parents: Sequence[Symbol], facts: Facts, name: str
) -> tuple[Expr, Explain]:
    x, logarithm = law.variable, _log_likelihood(law, theta, facts)
    kinked = logarithm.is_kinked
    body = plain(logarithm.derivative(1)) ** 2 if kinked else -plain(logarithm.derivative(2))
    each = _mean(body, law, facts)

    def explain(work: Working) -> None:
        shown = Curvature(theta, [(substitute(c, {x: own}), substitute(s, {x: own})) for c, s in logarithm.terms])
        last = shown.show(work, 1 if kinked else 2, []).start
        if kinked:
            work.say("Its information is the mean of the squared score:")
        else:
            work.say("The information is minus the mean of the second derivative, over {}:", own)
        given = NO_CONDITIONS.also(*parents)
        chain = work.chain(Named(each, name, theta), inline=True)
        chain.equals(MeanOf(Raised(last, S(2)) if kinked else Negated(last), given, own))
        if means := _moments_in(body, law, facts):
            nodes = {statistic: MeanOf(substitute(statistic, {x: own}), given, own) for statistic in means}
            known = [Equal(nodes[statistic], value) for statistic, value in means.items()]
            terms = linear_terms(body, x, facts) if len(means) > 1 else {}
            put_in = (
                weighted_sum([(weight, nodes.get(key, key)) for key, weight in terms.items()])
                if terms
                else at_moments(body, nodes)
            )
            chain.equals(put_in).equals(each, f"as {listed(len(known))}", *known)
            for claim in known:
                work.vouch(claim.left, "=", claim.right)
        chain.equals(each)

    return each, explain


def _moments_in(body: Expr, law: Law, facts: Facts) -> dict[Expr, Expr]:
    """The means that the body's own rests on, if they are one or two and have formulas."""
    x = law.variable
    whole = [part for part in dict.fromkeys(subexpressions(body)) if x in symbols_of(part) and part is not body]
    marked = ((part, substitute(body, {part: _PART})) for part in sorted(whole, key=size))
    linear = (
        part
        for part, rest in marked
        if x not in symbols_of(rest) and (line := linear_in(rest, _PART)) and _PART not in symbols_of(Tuple(*line))
    )
    statistics = [*islice(linear, 1)] or [key for key in linear_terms(body, x, facts) if key != 1]
    try:
        means = {statistic: _mean(statistic, law, facts) for statistic in statistics[:3]}
    except (CannotDerive, DoesNotExist):
        return {}
    return means if len(means) < 3 and body not in means and all(map(is_readable, means.values())) else {}


def _mean_of_scores(law: Law, a: Symbol, b: Symbol, facts: Facts) -> Expr:
    """Of their product. A mass function beside point masses adds to them, and a density does not."""
    x, density = law.variable, plain(law.density)
    if not law.atoms:
        return _mean(Mul(*(plain(_log_likelihood(law, name, facts).derivative(1)) for name in (a, b))), law, facts)

    def term(mass: Expr) -> Expr:
        return S.Zero if mass == 0 else facts.tidy(between_corners(mass.diff(a)) * between_corners(mass.diff(b)) / mass)

    if isinstance(law, TableLaw):
        return facts.tidy(Add(*(term(plain(mass)) for _, mass in law.atoms)))
    spread = integrate(factors_of(term(density), facts.within(x, law.support)), x, law.support, facts).value
    for point in dict.fromkeys(plain(point) for point, _ in law.atoms):
        beneath = density_at(Law(x, law.support, density), point, facts) if law.is_discrete else S.Zero
        spread += term(density_at(law, point, facts)) - term(beneath)
    return facts.tidy(spread)


def _refuse_moving_jump(density: Expr, x: Symbol, theta: Symbol, facts: Facts) -> None:
    """A density has no derivative in `theta` at a jump that moves with it. A corner does no harm."""
    for switch in switches(density, theta):
        then, condition, otherwise = as_cases(switch)
        if isinstance(switch, Abs | Extreme) or x not in symbols_of(condition):
            continue
        step = density.xreplace({switch: then}) - density.xreplace({switch: otherwise})
        for edge in (node.left - node.right for node in condition.atoms(Relation) if theta in symbols_of(node)):
            points = roots_of(edge, x, facts) or ()
            sizes = [facts.tidy(substitute(step, {x: point})) for point in points]
            if any(facts.sign(size) for size in sizes):
                raise DoesNotExist(
                    "the Fisher information does not exist: the density jumps at a point that depends on {}", theta
                )
            if not sizes or any(size != 0 for size in sizes):
                raise CannotDerive("the information needs a density that is continuous in {}", theta)


def fisher(theta: Expr, conditions: Conditions, context: Context) -> Answer:
    if not conditions.observed or conditions.events:
        raise InputError("write fisher(theta | x), with the observed variables after the bar")
    model, names, parts = context.model, parts_in(theta), []
    given = NO_CONDITIONS.also(*names)
    for name in conditions.observed:
        variable = model.variables[model.owner(name)]
        between = model.ancestry(variable.parents - {*names, *conditions.observed})
        is_indirect = not variable.parents >= {*names} and any(above.symbol in names for above in between)
        if is_indirect and isinstance(name, Element):
            raise CannotDerive("the information in {} is only derived where {} acts on it directly", name, theta)
        law = law_of(name, given, context).law if is_indirect else variable.law
        if law.symbols.intersection(names):
            size, parents = variable.size if isinstance(name, Element) else None, model.random_in(Tuple(*law.symbols))
            parts.append(information_in(law, size, theta, parents, context.all_facts()))
    if not parts:
        raise InputError("the conditions do not depend on {}, so they hold no information about it", theta)
    value = plain(Terms.of([part for part, _ in parts]))
    seen = [name for name in conditions.observed if name not in names]
    below = [name for name in seen if any(above.symbol in names for above in model.ancestry([name]))]
    if observed := [name for name in model.random_in(value) if name in below]:
        held = given.also(*(name for name in seen if name not in below))  # these say nothing of theta by themselves
        value = mean(value, held, context.without_values(observed)).value
    value = substitute(value, conditions.fixed)

    def explain(work: Working) -> None:
        for _, show in parts:
            show(work)
        if len(parts) > 1:
            work.say("The information of the whole is the sum of these:")

    return Answer(value, explain, called("I", *names))


def observed_information(theta: Symbol, conditions: Conditions, context: Context) -> Answer:
    best, found = mle(theta, conditions, context), likelihood(theta, conditions, context)
    factors, support, facts = restricted(found.factors, theta, found, context)
    if support.discrete:
        raise DoesNotExist("the observed information does not exist: {} takes only separate values", theta)
    logarithm = curvature(factors, theta, facts)
    others = {other: mle(other, conditions, context).value for other in found.nuisance}
    at_others, lower, upper = (substitute(plain(part), others) for part in (logarithm.derivative(0), *support[:2]))
    what, known = "the observed information", context.facts(conditions)
    top = smooth_maximum(what, at_others, theta, best.value, Support(lower, upper), known, context)
    best = best._replace(value=top)
    value = context.facts(conditions).tidy(substitute(-plain(logarithm.derivative(2)), {theta: top} | others))
    estimate = Named(best.value, hatted(theta.name))

    def explain(work: Working) -> None:
        named = best._replace(name=called(estimate.name))
        show_result(work, summary("mle", subject(theta, conditions)), named, context.facts(conditions))
        work.say("The second derivative of the log-likelihood is")
        second = Named(DerivativeOf(logarithm.derivative(0), theta, S(2)), "ell''", theta)
        work.chain(second).equals(logarithm.derivative(2))
        work.say("and the observed information is minus this, at the maximum:")

    return Answer(value, explain, called("J", estimate))
