"""The joint law of several variables, as a conditional law times a marginal one."""

from __future__ import annotations

from collections.abc import Sequence

from sympy import Expr, S, Symbol, Tuple

from symbayes.algebra.kernel import Support
from symbayes.algebra.matrices import concrete
from symbayes.algebra.matrices.arithmetic import inverse, scaled_chain, times
from symbayes.algebra.matrices.entries import stacked
from symbayes.algebra.nodes import Element, symbols_of
from symbayes.algebra.queries import Conditions, Distribution, Quoted, density_of, subject
from symbayes.algebra.rational import linear_in
from symbayes.algebra.samples import in_totals
from symbayes.algebra.written import Factors, plain, substitute
from symbayes.derive.context import Context, Found
from symbayes.derive.laws.array_terms import of_term
from symbayes.derive.laws.distribution import law_of
from symbayes.derive.laws.joint import Joint
from symbayes.derive.working.lemmas import cited
from symbayes.derive.working.posterior_steps import show_product
from symbayes.derive.working.wording import state_law
from symbayes.errors import CannotDerive, InputError
from symbayes.families import all_families, families_named, gaussian_family
from symbayes.families.family import Member
from symbayes.kernels.any_space import depth
from symbayes.kernels.integrated import is_closed
from symbayes.kernels.products import factors_of
from symbayes.kernels.recognise import recognise_as
from symbayes.kernels.spaces.collect import tidied
from symbayes.kernels.spaces.powers import shown, varying_in, with_exponents_tidied
from symbayes.kernels.split import split
from symbayes.model.array_laws import JointLaw
from symbayes.model.facts import Facts
from symbayes.model.laws import Law
from symbayes.model.working import Working

MOST_VARIABLES = 6


def variables_of(quantity: Expr, conditions: Conditions, context: Context) -> list[Symbol]:
    g = plain(quantity)
    parts = list(g.args if isinstance(g, Tuple) else concrete.entries_of(g))
    unknowns = context.unknown_in(g, conditions)
    if any(part not in unknowns or isinstance(part, Element) for part in parts) or len(set(parts)) < len(parts):
        advice = "for entries of one vector write a list, like [beta[1], beta[2]]"
        raise InputError(f"a joint distribution is of different variables that are not among the conditions; {advice}")
    if len(parts) > MOST_VARIABLES:
        raise CannotDerive(f"a joint distribution is found for at most {MOST_VARIABLES} variables")
    return parts


def conditional_laws(variables: Sequence[Symbol], conditions: Conditions, context: Context) -> list[Found]:
    """The law of each variable given the later ones, with a mean before its variance."""
    order = list(context.model.variables)

    def place(name: Symbol) -> tuple[int, bool, int]:
        law = context.model.variables[context.model.owner(name)].law
        return -depth(name), law.support != Support(), -order.index(context.model.owner(name))

    ordered, parts = sorted(variables, key=place), []
    for position, name in enumerate(ordered):
        later = ordered[position + 1 :]
        unknown = context.without_values(ordered)
        parts.append(law_of(name, conditions.also(*later), unknown))
    context.provided[:] = [need for need in context.provided if not symbols_of(need).intersection(ordered)]
    return parts


def joint_law(quantity: Expr, conditions: Conditions, context: Context) -> Found:
    variables = variables_of(quantity, conditions, context)
    whole, facts = Tuple(*variables), context.facts(conditions)
    parts = conditional_laws(variables, conditions, context)
    laws = [part.law for part in parts]
    if not all(is_closed(law.density) for law in laws):
        return _kernel(whole, conditions, context)
    family, parameters = _normal_with_scale(laws, facts) or _jointly_normal(laws, variables, facts) or (None, [])
    law = JointLaw(whole, laws, family, parameters)

    def explain(work: Working) -> None:
        names = [part.variable for part in laws]
        givens = [conditions.also(*names[k + 1 :]) for k in range(len(names))]
        work.say(
            f"The joint density is {'a conditional density' if len(laws) == 2 else 'conditional densities'}"
            " times a marginal one:"
        )
        work.chain(density_of(whole, conditions)).equals(Factors(*map(density_of, names, givens)))
        for part, given in zip(parts, givens, strict=True):
            count = len(work.blocks)
            part.explain(work)
            if len(work.blocks) == count:
                work.say("By the model,")
                state_law(work, part.law.variable, given, part.law)
        if law.traits.is_gaussian:
            work.say("Each is normal, with a fixed variance and a mean that is linear in the others, so jointly")
        elif family:
            second = next(other for other in all_families() if other.with_normal == family)
            title, spread = second.title, "covariance" if names[0].is_Matrix else "variance"
            spread = "precision" if second.is_precision else spread
            work.say(
                f"The first is normal with its {spread} proportional to {{}}, and the second is {title}. Together,",
                names[1],
            )
        else:
            work.say("Multiplying them,")
        state_law(work, whole, conditions, law)

    return vouched(whole, conditions, cited(quantity, conditions, law, explain))


def _kernel(whole: Tuple, conditions: Conditions, context: Context) -> Found:
    joint = Joint(list(whole), conditions, context)
    if joint.latent or any(joint.law(name).atoms for name in whole):
        raise CannotDerive(
            "no formula is found for {}; ask for each variable given the others", subject(whole, conditions)
        )
    factors = [factor for term in joint.terms for factor in of_term(term, joint.facts)]
    law = Law(whole, Support(), shown(with_exponents_tidied(varying_in(factors, whole), joint.facts)), normalised=False)

    def explain(work: Working) -> None:
        work.say("By Bayes' theorem, the joint posterior is proportional to the prior times the likelihood:")
        show_product(
            work.chain(density_of(whole, conditions), varying=list(whole)), joint.terms, list(whole), joint.facts
        )
        work.say("We leave its constant open, and give the kernel:")
        state_law(work, whole, conditions, law)

    return cited(whole, conditions, law, explain)


def _normal_with_scale(laws: list[Law], facts: Facts) -> tuple[str, list[tuple[str, Expr]]] | None:
    if len(laws) != 2 or not laws[0].traits.is_gaussian or laws[1].member is None:
        return None
    assert laws[0].member is not None
    (mean, variance), s = laws[0].member.standard.values(), laws[1].variable
    if s in symbols_of(mean):
        return None
    scales = (family for family in all_families() if family.with_normal and bool(family.space) == bool(s.is_Matrix))
    for family in sorted(scales, key=lambda family: family.is_precision):
        weight = _weight(inverse(variance), s if family.is_precision else inverse(s), facts)
        if s not in symbols_of(weight) and (member := member_as(laws[1], family.name, facts)):
            label = "precision" if weight.is_Matrix else "weight"
            return family.with_normal, [("mean", mean), (label, weight), *member.parameters.items()]
    return None


def _weight(precision: Expr, unit: Expr, facts: Facts) -> Expr:
    """The precision over the unit, which is a number or a matrix."""
    if not unit.is_Matrix:
        return tidied(times(1 / unit, precision), facts)
    coefficient, chain = scaled_chain(precision)
    return facts.tidy(coefficient) if chain == (unit,) else unit


def member_as(law: Law, family: str, facts: Facts) -> Member | None:
    """The law as a member of this family, if it is one."""
    if law.family == family or law.shape or not families_named(family):
        return law.member if law.family == family else None
    inside = facts.within(law.variable, law.support)
    kernel = split(factors_of(law.density, inside), law.variable, law.support, inside).kernel
    found = recognise_as(kernel, families_named(family)[0], inside)
    return found.member if found and not found.truncated else None


def _jointly_normal(
    laws: list[Law], variables: list[Symbol], facts: Facts
) -> tuple[str, list[tuple[str, Expr]]] | None:
    if any(law.shape or not law.traits.is_gaussian for law in laws):
        return None
    means: dict[Symbol, Expr] = {}
    spread: dict[tuple[Symbol, Symbol], Expr] = {}
    for law in reversed(laws):
        x, (mean, variance) = law.variable, law.member.standard.values()  # type: ignore[union-attr]
        mean = in_totals(mean)
        lines = {name: linear_in(mean, name) for name in means}
        slopes = {name: line[0] for name, line in lines.items() if line}
        if len(slopes) < len(means) or symbols_of(Tuple(variance, *slopes.values())).intersection(variables):
            return None
        if any(name in symbols_of(line[1]) for name, line in lines.items() if line):
            return None
        for name in means:
            spread[x, name] = spread[name, x] = facts.tidy(sum(slopes[other] * spread[other, name] for other in means))
        spread[x, x] = facts.tidy(variance + sum((slopes[name] * spread[x, name] for name in means), S.Zero))
        means[x] = facts.tidy(substitute(mean, means))
    covariance = stacked([stacked([spread[a, b] for b in variables]) for a in variables])
    return gaussian_family(of_vectors=True).name, [
        ("mean", stacked([means[name] for name in variables])),
        ("cov", covariance),
    ]


def vouched(quantity: Expr, conditions: Conditions, found: Found) -> Found:
    """The checker tests other steps against this law, so it gets it even where the working only cites it."""
    law = found.law

    def explain(work: Working) -> None:
        found.explain(work)
        if law.normalised and (law.family or isinstance(law.variable, Tuple)):
            written = law.written() or Distribution(law.density_everywhere(), Quoted(law.variable), "")
            work.vouch(subject(quantity, conditions), "~", written)

    return Found(law, explain)
