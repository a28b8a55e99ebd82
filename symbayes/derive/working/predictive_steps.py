"""The working for a law that is averaged over an unknown."""

from __future__ import annotations

from sympy import Expr, S, Tuple

from symbayes.algebra.conditions import TRUE, Indicator
from symbayes.algebra.nodes import subexpressions, symbols_of
from symbayes.algebra.queries import Conditions, MeanOf, VarianceOf, density_of, subject
from symbayes.algebra.rational import linear_in
from symbayes.algebra.special import Special
from symbayes.algebra.tidy import size
from symbayes.algebra.written import Dotted, Factors, Named, Raised, Terms, plain, rewritten, substitute
from symbayes.derive.context import Answer, Context, nothing_to_show
from symbayes.derive.moments.in_moments import InMoments, at_moments, is_number, state_moment, times
from symbayes.derive.working.integral_steps import MAX_SHOWN_TERMS, show_integral, show_value
from symbayes.derive.working.law_conclusion import law_as_answer
from symbayes.derive.working.recognition_steps import show_recognition
from symbayes.derive.working.shorthand import LONG_TO_REUSE
from symbayes.derive.working.wording import article, dotted, listed, side_by_side, state_law
from symbayes.errors import CannotDerive, DoesNotExist
from symbayes.kernels.any_space import any_array, kernel_in, normalise, value_of
from symbayes.kernels.averages import listed_atoms
from symbayes.kernels.integrated import Integrated
from symbayes.kernels.kinks import by_distance
from symbayes.kernels.products import factors_of, relations_in
from symbayes.model.facts import Facts
from symbayes.model.laws import Law, MixtureLaw, TableLaw
from symbayes.model.working import Chain, Working

_TOTAL = "By the law of total probability,"


def show_success(
    work: Working, quantity: Expr, conditions: Conditions, inner: Law, outer: Law, law: Law, context: Context
) -> bool:
    """The chance of a success is the mean of its chance given the unknown."""
    if not (law.traits.is_binary and law.member and inner.member and inner.traits.is_binary) or outer.shape:
        return False
    over, facts = outer.variable, context.facts(conditions)
    chance, value = plain(inner.member.arguments[0]), plain(law.member.arguments[0])
    query, given = density_of(quantity, conditions, S.One), density_of(quantity, conditions.also(over), S.One)
    if atoms := listed_atoms(outer, facts):
        terms = [(rewritten(given, {over: point}), density_of(over, conditions, point)) for point, _ in atoms]
        values = [(facts.tidy(substitute(chance, {over: point})), mass) for point, mass in atoms]
        moments = {
            node: Answer(part, nothing_to_show)
            for row in zip(terms, values, strict=True)
            for node, part in zip(*row, strict=True)
        }
        route = InMoments(_TOTAL, (Terms.of([Factors(*pair) for pair in terms]),), moments, is_by_cases=True)
    else:
        node = MeanOf(chance, conditions, over)
        try:
            answer = context.fresh().average(MeanOf, chance, conditions)
        except (CannotDerive, DoesNotExist):
            return False
        lines = () if outer.atoms else (outer.support.integral(Factors(given, density_of(over, conditions)), over),)
        route = InMoments(_TOTAL, (*lines, node), {node: answer})
    route.show(work, query, value, facts)
    work.say("Hence")
    state_law(work, quantity, conditions, law)
    return True


def show_noise(
    work: Working, quantity: Expr, conditions: Conditions, inner: Law, outer: Law, law: Law, context: Context
) -> bool:
    """A normal about a line in a normal unknown is that line plus noise."""
    over, facts = outer.variable, context.facts(conditions)
    if not all(it.traits.is_gaussian for it in (inner, outer, law)):
        return False
    if any(it.shape for it in (inner, outer, law)):
        return bool(outer.shape) and _show_vector_noise(work, quantity, conditions, inner, outer, law)
    centre, noise = _mean_and_variance(inner)
    if (line := linear_in(plain(centre), over)) is None or over in symbols_of(noise):
        return False
    if inner.member and "sd" in inner.member.parameters:
        noise = Raised(inner.member.parameters["sd"], S(2))
    nodes = [kind(over, conditions, over) for kind in (MeanOf, VarianceOf)]
    formulas = (at_moments(centre, {over: nodes[0]}), Terms(times(facts.tidy(line[0] ** 2), nodes[1]), noise))
    moments = [context.fresh().average(type(node), over, conditions) for node in nodes]
    values = [facts.tidy(plain(value)) for value in _mean_and_variance(law)]
    at_data = all(is_number(value, facts) for value in (*values, *(moment.value for moment in moments)))
    if at_data and not work.data:  # or else the law has just been given in numbers
        for node, moment in zip(nodes, moments, strict=True):
            if symbols_of(moment.value):
                state_moment(work, node, moment, facts, at_data)
    text = "Now {} is {} plus independent normal noise of variance {}. So it is normal, and the variances add:"
    work.say(text, quantity, centre, noise)
    for node, formula, moment, value in zip(nodes, formulas, moments, values, strict=True):
        chain = work.chain(type(node)(quantity, conditions, *context.unknown_in(quantity, conditions)), inline=True)
        InMoments("", (formula,), {node: moment}).carry_on(chain, value, facts, at_data)
    work.say("Hence")
    state_law(work, quantity, conditions, law_as_answer(law, facts) if at_data else law)
    return True


def _show_vector_noise(work: Working, quantity: Expr, conditions: Conditions, inner: Law, outer: Law, law: Law) -> bool:
    from symbayes.algebra.matrices.polynomials import NotPolynomial, affine_in, bilinear

    over, (centre, noise) = outer.variable, _mean_and_variance(inner)
    try:
        slope, _ = affine_in(plain(centre), over)
    except NotPolynomial:
        return False
    if over in symbols_of(Tuple(slope, noise)):
        return False
    spread = "covariance" if law.shape else "variance"
    work.say(f"Now {{}} is {{}} plus independent normal noise of {spread} {{}}.", quantity, centre, noise)
    if plain(centre) != over:
        carried = bilinear(slope, plain(_mean_and_variance(outer)[1]), slope)
        work.say(f"As a linear function of {{}}, {{}} is normal with {spread} {{}}.", over, centre, carried)
    work.say(f"So {{}} is normal, and the {spread}s add:", quantity)
    state_law(work, quantity, conditions, law)
    return True


def _mean_and_variance(law: Law) -> list[Expr]:
    return [law.member.moment(name)[0] for name in ("mean", "variance") if law.member]


def show_average(
    work: Working,
    quantity: Expr,
    conditions: Conditions,
    inner: Law,
    outer: Law,
    law: Law,
    result: Integrated | None,
    weighting: str,
    facts: Facts,
) -> None:
    z, over = inner.variable, outer.variable
    kind = "probability" if inner.is_discrete else "density"
    at = S.One if law.traits.is_binary else z
    where = [] if at == 1 or isinstance(law, TableLaw) else [law.support.condition(z)]
    work.say(
        f"By the law of total probability, average the {kind} of {{}} over the {weighting} of {{}}.",
        quantity,
        over,
    )
    if where and where != [TRUE]:
        work.say("For {},", where[0])
    by_kernels = result is not None and result.is_closed and law.member and at == z and any_array([z, over])
    chain = work.chain(density_of(quantity, conditions, at), [z] if by_kernels else [], where)
    given_more = density_of(quantity, conditions.also(over), at)
    if result and by_kernels:
        chain.equals(outer.support.integral(Factors(given_more, density_of(over, conditions)), over))
        _show_by_kernels(work, chain, inner, outer, law, result, facts.also(*where))
        state_law(work, quantity, conditions, law)
        return
    if outer.traits.is_binary or isinstance(outer, TableLaw) and len(outer.atoms) <= MAX_SHOWN_TERMS:
        points = [plain(point) for point, _ in outer.atoms] or [S.One, S.Zero]
        terms = [Factors(substitute(given_more, {over: p}), density_of(over, conditions, p)) for p in points]
        chain.equals(Terms.of(terms))
    elif not outer.atoms:
        chain.equals(outer.support.integral(Factors(given_more, density_of(over, conditions)), over))
        if result is not None:
            bounds = (bound for whole in inner.range_conditions() for bound in relations_in(whole))
            moving = [Indicator(bound) for bound in bounds if over in symbols_of(bound)]
            density = inner.member.arguments[0] if at == 1 and inner.member else side_by_side(inner.density, *moving)
            chain.equals(outer.support.integral(Dotted(density, outer.density), over))
    if result is not None and any_array([z, over]):
        chain.equals(value_of(result.factors, facts))
    elif result is not None:
        show_integral(chain, result, facts.also(*where))
        value = facts.also(*where).tidy(result.value)
        if not (law.member and isinstance(chain.last, Dotted) and _functions_in(chain.last) == _functions_in(value)):
            show_value(chain, value)
        if not law.is_discrete and (even := by_distance(value, z, facts)) is not None:
            chain.equals(even, "take each side in turn")
    if law.member and not law.traits.is_binary:
        work.say(f"This is {article(law.member.family.title)} {'mass function' if law.is_discrete else 'density'}:")
    elif (
        law.shape
        and isinstance(law, MixtureLaw)
        and not isinstance(inner, MixtureLaw)
        and any(size(w) > LONG_TO_REUSE for w, _ in law.components)
    ):
        names = [Named(weight, f"w{k}") for k, (weight, _) in enumerate(law.components, start=1)]
        work.say(
            f"Hence, with {listed(len(names))} for the weights in the distribution of {{}},",
            *names,
            subject(over, conditions),
        )
        law = MixtureLaw(z, [(name, part) for name, (_, part) in zip(names, law.components, strict=True)])
    elif law.family:
        work.say("Hence")
    if law.family or result is None:
        state_law(work, quantity, conditions, law)


def _show_by_kernels(
    work: Working, chain: Chain, inner: Law, outer: Law, law: Law, result: Integrated, facts: Facts
) -> None:
    """With arrays, the constants would hide the argument."""
    from symbayes.derive.working.array_steps import as_kernel, show_removal

    z, over = inner.variable, outer.variable
    kernels = [as_kernel(factors_of(part.density, facts), [z, over], facts) for part in (inner, outer)]
    chain.proportional(outer.support.integral(dotted([kernel for kernel in kernels if kernel != 1]), over))
    chain, factors = show_removal(work, chain.start, result, [z], facts), kernel_in(result.factors, [z], facts)
    show_recognition(work, chain, factors, normalise(factors, z, law.support, facts, inner.member), law)


def _functions_in(formula: Expr) -> list[Expr]:
    """Its gamma and beta functions and the like, whose cancelling is worth a line."""
    return sorted((plain(node) for node in subexpressions(formula) if isinstance(node, Special)), key=str)
