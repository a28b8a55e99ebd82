"""Fisher's information where the data or the parameter are arrays, and the priors that come from such a likelihood."""

from __future__ import annotations

from collections.abc import Callable, Sequence

from sympy import Add, Dummy, Expr, S, Symbol, Tuple, log

from symbayes.algebra.kernel import Support
from symbayes.algebra.matrices import nodes
from symbayes.algebra.matrices.arithmetic import added, det, inverse, is_listable, times, trace
from symbayes.algebra.matrices.entries import cells_of, entry, entry_product, in_entries, stacked
from symbayes.algebra.matrices.nodes import ArraySymbol, J
from symbayes.algebra.matrices.polynomials import NotPolynomial, quadratic_in
from symbayes.algebra.matrices.statistics import sample_total
from symbayes.algebra.nodes import subexpressions, symbol, symbols_of
from symbayes.algebra.queries import NO_CONDITIONS, Conditions, MeanOf, VarianceOf, density_of
from symbayes.algebra.samples import total
from symbayes.algebra.written import Named, Root, plain, power, rewritten, substitute
from symbayes.derive.context import Answer, Context, called
from symbayes.derive.information.array_logs import spelled_out
from symbayes.derive.laws.array_terms import written_density
from symbayes.derive.laws.joint import average
from symbayes.derive.laws.priors import Prior
from symbayes.derive.moments.quadratics import mean_of_quadratic
from symbayes.derive.working.wording import article
from symbayes.errors import CannotDerive, DoesNotExist, InputError
from symbayes.families import all_families
from symbayes.families.array_family import ArrayFamily, ArrayKernel
from symbayes.families.family import Member
from symbayes.kernels.products import factors_of
from symbayes.kernels.spaces.collect import collected, tidied
from symbayes.kernels.spaces.powers import opened, shown, varying_in
from symbayes.model.array_laws import ArrayLaw, ArrayMember, member_of
from symbayes.model.facts import Facts
from symbayes.model.laws import Law
from symbayes.model.working import Explain, Working


def array_fisher(theta: Expr, conditions: Conditions, context: Context) -> Answer:
    """`theta` is a vector, or a `Tuple` of numbers."""
    names, model = symbols_of(theta), context.model
    if not conditions.observed or conditions.events:
        raise InputError("write fisher(theta | x), with the observed variables after the bar")
    variables = [model.variables[model.owner(name)] for name in conditions.observed]
    for variable in variables:
        between = variable.parents - names - conditions.observed.keys()
        if any(above.symbol in names for above in model.ancestry(between)):
            message = "the information in {} is only derived where {} acts on it directly"
            raise CannotDerive(message, variable.symbol, theta)
    facts = context.all_facts()
    parts = [information_about(v.law, v.size, theta, facts) for v in variables if v.law.symbols & names]
    if not parts:
        raise InputError("the conditions do not depend on {}, so they hold no information about it", theta)
    value = added(*(part for part, _ in parts))
    if symbols_of(value).intersection(conditions.observed):
        raise CannotDerive("the information is only derived where the observations do not depend on each other")

    def explain(work: Working) -> None:
        for _, show in parts:
            show(work)
        if len(parts) > 1:
            work.say("The information of the whole is the sum of these:")

    return Answer(value, explain, called("I", *_parts(theta)))


def information_about(law: Law, size: Expr | None, theta: Expr, facts: Facts) -> tuple[Expr, Explain]:
    """In one variable, or in a sample of this size: minus the mean of the second derivatives."""
    own, names = law.variable, symbols_of(theta)
    if getattr(theta, "space", nodes.REAL) != nodes.REAL or any(n.is_Matrix for n in names - {theta}):
        raise CannotDerive("the information matrix is about a vector whose entries are free, or about several numbers")
    if symbols_of(Tuple(*law.support[:2])) & names:
        raise DoesNotExist("the Fisher information does not exist: the support of {} depends on {}", own, theta)
    x = ArraySymbol(own.name, own.shape, own.space, own.total) if own.is_Matrix else symbol(own.name)
    law = law.mapped(lambda expr: rewritten(expr, {own: x}))
    facts = facts if x.is_Matrix or law.atoms else facts.within(x, law.support)
    factors = varying_in(opened(written_density(law), facts), names)
    logarithm = Add(*(term for base, exponent in factors for term in spelled_out(exponent * log(base), x)))
    second, each = second_derivatives(logarithm, theta, facts, lambda g: _mean(g, law, facts))
    each = tidied(times(S.NegativeOne, each), facts)
    value = each if size is None else tidied((sample_total if each.is_Matrix else total)(each, size), facts)

    def explain(work: Working) -> None:
        work.say(f"Up to a constant, the log-likelihood{' of one observation' * (size is not None)} is")
        written = substitute(logarithm, {x: own})
        work.chain(Named(written, "ell", *_parts(theta))).equals(written)
        work.say(
            "The matrix of its second derivatives is {}." if each.is_Matrix else "Its second derivative is {}.",
            substitute(second, {x: own}),
        )
        work.say("The information is minus the mean of that over {}:", own)
        work.chain(Named(each, "I" if size is None else "I1", *_parts(theta))).equals(each)
        if size is not None:
            work.say("Information adds up over independent observations, so")
            work.chain(Named(value, "I", *_parts(theta))).equals(value)

    return value, explain


def array_jeffreys(theta: ArraySymbol, data: Law, size: Expr | None, facts: Facts) -> Prior:
    k, lead = theta.shape[0], None
    if theta.space == nodes.REAL:
        information, lead = information_about(data, size, theta, facts)
        why = "Jeffreys' prior is proportional to the square root of the determinant of the information:"
        kernel = shown(varying_in(factors_of(Root(det(information)), facts), [theta]))
    elif theta.space == nodes.SIMPLEX:
        kernel, why = _of_probabilities(theta, data)
    else:
        exponent = _kernel_in(theta, data, facts).statistics.get("log_det", S.Zero)
        if exponent == 0:
            raise CannotDerive("no formula is found for Jeffreys' prior for {}", theta)
        kernel = power(nodes.Det(theta), -(k + 1) / S(2))
        why = (
            "The log-likelihood is a multiple of the log determinant of the matrix, plus a term that is linear in it"
            " or in its inverse. So the information is that of the log determinant, and the square root of its"
            " determinant gives"
        )

    def explain(work: Working) -> None:
        if lead:
            lead(work)
        work.say(why)
        work.chain(density_of(theta, NO_CONDITIONS), varying=[theta], inline=True).proportional(kernel)

    return Prior(Law(theta, Support(), kernel, normalised=False), [], explain)


def array_conjugate(theta: ArraySymbol, data: Law, facts: Facts, new: Callable[[str], Symbol]) -> Prior:
    """The family that has the likelihood's own statistics."""
    kernel = _kernel_in(theta, data, facts)
    families = (f for f in all_families() if isinstance(f, ArrayFamily) and f.space == theta.space)
    family = next((f for f in families if f.recognise_array(kernel)), None)
    if family is None:
        raise InputError(
            "no conjugate family is found for this likelihood: {} and {} do not separate in it", theta, data.variable
        )
    k = theta.shape[0]

    def parameter(name: str) -> Symbol:
        space = family.arrays.get(name)
        letter = new(_LETTERS.get(name, name))
        return (
            letter if space is None else ArraySymbol(letter.name, (k, k if space == nodes.DEFINITE else S.One), space)
        )

    member = ArrayMember(family, [parameter(name) for name in family.forms[0].names])
    law = ArrayLaw(theta, member)

    def explain(work: Working) -> None:
        likelihood = shown(varying_in(opened(written_density(data), facts), [theta]))
        work.say("As a function of {}, the likelihood of one observation is proportional to {}.", theta, likelihood)
        work.say(
            f"That is {article(family.title)} kernel, and a product of such kernels is another. So a conjugate prior is"
        )
        prior = shown(varying_in(opened(law.density, facts), [theta]))
        work.chain(density_of(theta, NO_CONDITIONS), varying=[theta]).proportional(prior)

    return Prior(law, [need for need in member.conditions if symbols_of(need)], explain)


_LETTERS = {"cov": "V", "scale": "Psi"}


def _of_probabilities(theta: ArraySymbol, data: Law) -> tuple[Expr, str]:
    if not (data.is_discrete and data.member) or not _gives_chances(theta, data.member):
        raise CannotDerive("Jeffreys' prior for {} is derived only where it gives the chances of the categories", theta)
    why = (
        "The last probability is one minus the others. In those, the information of one trial is the diagonal matrix"
        " of their reciprocals, with the reciprocal of the last added to every entry. Its determinant is the product"
        " of all the reciprocals, and Jeffreys' prior is proportional to the square root of that:"
    )
    return entry_product(entry(theta, J) ** -S.Half, theta.shape[0]), why


def _gives_chances(theta: Symbol, member: Member) -> bool:
    spaces = member.family.arrays if isinstance(member, ArrayMember) else {}
    return any(value == theta and spaces.get(name) == nodes.SIMPLEX for name, value in member.parameters.items())


def _sure_moment(member: ArrayMember, kind: type) -> Expr:
    formula, *needs = member.moment(_MOMENTS[kind])
    if needs:
        raise NotPolynomial
    return plain(formula)


def _kernel_in(theta: ArraySymbol, data: Law, facts: Facts) -> ArrayKernel:
    """The likelihood's statistics. One observation need not settle every direction, so a square that does is added."""
    factors = varying_in(opened(written_density(data), facts), [theta])
    extra = [(S.Exp1, -times(theta.T, theta))] if theta.space == nodes.REAL else []
    if theta.space == nodes.DEFINITE:
        is_inverted = any(inverse(theta) in subexpressions(exponent) for _, exponent in factors)
        extra = [(S.Exp1, -trace(inverse(theta) if is_inverted else theta))]
    try:
        return collected([*factors, *extra], theta, facts).kernel
    except NotPolynomial:
        raise CannotDerive("the likelihood is not recognised as a standard kernel in {}", theta) from None


def _parts(theta: Expr) -> Sequence[Expr]:
    return theta.args if isinstance(theta, Tuple) else [theta]


def second_derivatives(logarithm: Expr, theta: Expr, facts: Facts, mean: Callable[[Expr], Expr]) -> tuple[Expr, Expr]:
    """As they stand, and on average."""
    if theta.is_Matrix:
        try:
            second = times(S(2), quadratic_in(logarithm, theta).second)
            return second, mean(second)
        except NotPolynomial:
            if not is_listable(theta):
                raise CannotDerive("the information about {} needs its length as a number", theta) from None
    names = symbols_of(theta)
    letters = {cell: Dummy(real=True) for cell in (cells_of(theta) if theta.is_Matrix else _parts(theta))}
    spelled = substitute(in_entries(logarithm, lambda node: bool(symbols_of(node) & names)), letters)
    opaque = {node: Dummy(real=True) for node in subexpressions(spelled) if isinstance(node, nodes.Scalar)}
    if any(symbols_of(node) & {*letters.values(), *names} for node in opaque):
        raise CannotDerive("the information about {} needs the sizes of the matrices as numbers", theta)
    spelled, back = spelled.xreplace(opaque), {letter: part for part, letter in (*letters.items(), *opaque.items())}

    def bend(a: Symbol, b: Symbol) -> Expr:
        return Add(*(facts.tidy(substitute(term.diff(a).diff(b), back)) for term in Add.make_args(spelled)))

    rows = [[bend(a, b) for b in letters.values()] for a in letters.values()]
    means = [[facts.tidy(mean(cell)) for cell in row] for row in rows]
    if len(rows) == 1:
        return rows[0][0], means[0][0]
    return stacked([stacked(row) for row in rows]), stacked([stacked(row) for row in means])


def _mean(g: Expr, law: Law, facts: Facts) -> Expr:
    x = law.variable
    if x not in symbols_of(g):
        return g
    try:
        if not x.is_Matrix and not g.is_Matrix:
            return Add(*(average(factors_of(term, facts), law, facts).value for term in Add.make_args(g)))
        if x.is_Matrix and x.space != nodes.DEFINITE and law.traits.mean and law.traits.variance:
            member = member_of(law)
            return mean_of_quadratic(g, x, lambda kind: _sure_moment(member, kind))[0]
    except NotPolynomial:
        pass
    raise CannotDerive("no formula is found for the mean of {} over {}", g, x)


_MOMENTS: dict[type, str] = {MeanOf: "mean", VarianceOf: "variance"}
