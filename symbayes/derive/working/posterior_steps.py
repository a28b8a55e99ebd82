"""The working of Bayes' theorem."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, NamedTuple

from sympy import Add, Expr, S, Symbol, Tuple

from symbayes.algebra.conditions import TRUE, AllOf, AtLeast, AtMost, Cases, Equal, Indicator, Relation, Unequal
from symbayes.algebra.kernel import Support
from symbayes.algebra.nodes import contains, subexpressions, symbols_of
from symbayes.algebra.queries import Conditions, Rest, density_of, subject
from symbayes.algebra.samples import ProductOver, Total
from symbayes.algebra.tidy import size
from symbayes.algebra.written import Dotted, Exp, Named, Negated, Raised, Terms, plain
from symbayes.derive.laws.joint import Elimination
from symbayes.derive.laws.terms import Term
from symbayes.derive.working.elimination_steps import show_added_noise, show_elimination, show_step
from symbayes.derive.working.groups import by_groups
from symbayes.derive.working.literals import Literals
from symbayes.derive.working.recognition_steps import has_a_square, show_recognition
from symbayes.derive.working.shorthand import LONG_TO_STATE
from symbayes.derive.working.wording import described, dotted, listed, side_by_side, state_law, sum_of
from symbayes.kernels.any_space import any_array, kernel_in
from symbayes.kernels.integrated import BY_WEIGHTS
from symbayes.kernels.naming import Normalised
from symbayes.kernels.products import Factor, depends, factors_of, made_positive, partitioned, product, tidied
from symbayes.model.facts import Facts
from symbayes.model.laws import Law, MemberLaw
from symbayes.model.model import Variable
from symbayes.model.working import Chain, Working

if TYPE_CHECKING:
    from symbayes.kernels.spaces.integrals import NormalisedArray

_OPENING = "By Bayes' theorem, the posterior is proportional to the prior times the likelihood."
_UPDATING = "Take the posterior from {} as the prior, and multiply it by the likelihood of the new data."


class Bayes(NamedTuple):
    """One use of the theorem. `factors` are the terms' product once the other unknowns are integrated out."""

    x: Symbol
    conditions: Conditions
    terms: Sequence[Term]
    eliminations: Sequence[Elimination]
    factors: list[Factor]
    facts: Facts
    prior_from: Expr | None = None  # the part whose posterior the first term is

    @property
    def has_arrays(self) -> bool:
        return any_array([self.x, *(step.variable for step in self.eliminations)])


def as_prior(law: MemberLaw, earlier: Conditions, facts: Facts) -> Term:
    """The kernel of an earlier posterior, to stand for the prior and the data behind it."""
    x = law.variable
    if law.traits.is_gaussian:
        mean, variance = (plain(law.member.moment(name)[0]) for name in ("mean", "variance"))
        written = Exp(Negated(side_by_side(S.Half, 1 / variance, Raised(Terms(x, Negated(mean)), S(2)))))
    else:
        written = product(made_positive(partitioned(factors_of(law.density, facts), x)[1], facts))
    return Term(None, density_of(x, earlier), written, factors_of(written, facts), is_kernel=True)


def show_kernel(work: Working, bayes: Bayes, normalised: Normalised | NormalisedArray) -> tuple[Chain, list[Factor]]:
    """From the theorem to the factors that hold the variable."""
    x = bayes.x
    for term in bayes.terms:
        if term.variable:
            show_origin(work, term.variable)
        elif term.derivation:
            term.derivation(work)
    if bayes.eliminations:
        chain, factors = show_eliminations(work, bayes, normalised.support.condition(x))
    else:
        work.say(*(_UPDATING, bayes.prior_from) if bayes.prior_from is not None else (opening(work, bayes), x))
        _say_range(work, bayes, normalised)
        chain = work.chain(density_of(x, bayes.conditions), varying=[x], where=[normalised.support.condition(x)])
        factors = show_product(chain, bayes.terms, [x], bayes.facts)
    return chain, factors


def show_unnormalised(work: Working, bayes: Bayes, normalised: Normalised | NormalisedArray) -> Expr:
    chain, factors = show_kernel(work, bayes, normalised)
    return chain.proportional(product(tidied(factors, bayes.facts)), "collect factors").last


def opening(work: Working, bayes: Bayes) -> str:
    if Rest() in bayes.conditions.args:
        if not work.is_new("full conditional"):
            return "Keep the factors that hold {}."
        return "The full conditional is proportional to the factors of the joint density that hold {}."
    if not bayes.conditions.args:
        return "Leaving out constant factors,"
    if _only_restricts(bayes):
        return "Restrict the distribution of {} to the values that meet the condition, and renormalise."
    if _is_one_joint_density(bayes):
        return "As a function of {}, the conditional density is proportional to the joint density."
    return _OPENING


def _is_one_joint_density(bayes: Bayes) -> bool:
    """Then no part of it is a prior, and none a likelihood."""
    return not bayes.has_arrays and all(term.variable and term.variable.partners for term in bayes.terms)


def _has_likelihood(bayes: Bayes) -> bool:
    """Whether anything is observed, or depends on the variable."""
    known, x = bayes.conditions.observed, bayes.x
    return bool(bayes.conditions.parts) or any(
        term.variable.symbol in known or x in term.variable.parents
        if term.variable
        else not isinstance(term.written, Indicator)
        for term in bayes.terms
    )


def _only_restricts(bayes: Bayes) -> bool:
    """Whether the conditions are events in the variable itself, so that there is no likelihood."""
    return all(
        term.variable.symbol == bayes.x if term.variable else isinstance(term.written, Indicator)
        for term in bayes.terms
    )


def show_posterior(work: Working, bayes: Bayes, normalised: Normalised | NormalisedArray, law: Law) -> None:
    x = bayes.x
    keeps_numbers = has_a_square(normalised) and not bayes.eliminations
    literals = Literals(bayes.facts, bayes.terms if keeps_numbers else (), bayes.conditions)
    with literals.shown(work):
        typed = bayes._replace(terms=literals.terms, facts=literals.facts) if literals else _as_update(work, bayes, law)
        chain, factors = show_kernel(work, typed, normalised)
        show_recognition(work, chain, factors, normalised, law, literals)
    state_law(work, x, bayes.conditions, law)
    typed_laws = [t.variable for t in bayes.terms if t.variable and not t.variable.law.family]
    was_typed = any(v.symbol == x and (v.law.normalised or v.partners or typed_laws[1:]) for v in typed_laws)
    was_typed = was_typed and not bayes.conditions.are_the_others and not bayes.has_arrays
    if was_typed and isinstance(law, MemberLaw) and not bayes.facts.data.values_in(plain(law.density)):
        work.remarks[subject(x, bayes.conditions)] = lambda work: _show_density(work, bayes, law)


def _as_update(work: Working, bayes: Bayes, law: Law) -> Bayes:
    """A prior's typed numbers stay in view: in `θ^(8 - 1)`, and then in the `8 + 43 - y` that the data make of it."""
    own = next((term for term in bayes.terms if term.is_of(bayes.x)), None)
    prior = own.variable.law.member if own and own.variable and not bayes.has_arrays else None
    if not (own and prior and law.member and prior.form == law.member.form and prior.family is law.member.family):
        return bayes
    literals = Literals(bayes.facts, [own], bayes.conditions)
    for old, new in zip(prior.parameters.values(), law.member.parameters.values(), strict=True) if literals else ():
        if (
            old.is_Rational
            and old > 0
            and new.is_Add
            and (new - old).as_coeff_Add()[0].is_Integer
            and (new - old).as_coeff_Add()[0] >= 0
        ):
            changes = sorted(
                Add.make_args(new - old), key=lambda t: (t.could_extract_minus_sign(), contains(t, Total), str(t))
            )
            work.keep_typed(new, sum_of([old, *changes]))
    written = literals.restored(literals.terms[0].written)
    return bayes._replace(terms=[term._replace(written=written) if term is own else term for term in bayes.terms])


def _show_density(work: Working, bayes: Bayes, law: Law) -> None:
    """A question that is put in densities gets a density back."""
    inside = law.support.condition(bayes.x)
    density = bayes.facts.within(bayes.x, law.support).tidy(plain(law.density))
    if size(density) <= 2 * LONG_TO_STATE:
        work.say("With the constant that makes it {} to one,".format("sum" if law.is_discrete else "integrate"))
        work.chain(density_of(bayes.x, bayes.conditions), where=[inside]).equals(density)


def show_origin(work: Working, variable: Variable) -> None:
    """How a prior was derived, the first time that it is used."""
    if variable.origin and work.is_new(("origin", variable.symbol, variable.law.density)):
        variable.origin(work)


def _say_range(work: Working, bayes: Bayes, normalised: Normalised | NormalisedArray) -> None:
    x, inside = bayes.x, normalised.support.condition(bayes.x)
    priors = [term.variable.law.support for term in bayes.terms if term.variable and term.variable.symbol == x]
    if priors and tuple(map(plain, priors[0][:2])) != tuple(map(plain, normalised.support[:2])):
        if _only_restricts(bayes) or any(x in symbols_of(event) for event in bayes.conditions.events):
            work.say("For {},", inside)
        elif priors[0].condition(x) == TRUE:
            work.say("The data rule out every value but those with {}. For these,", inside)
        elif (here := _only_at_these_values(priors[0], normalised.support, bayes.facts)) is not None:
            words = "The prior allows {}. Since here {}, the data narrow that to {}. On that range,"
            work.say(words, priors[0].condition(x), here, inside)
        else:
            work.say("The prior allows {}, which the data narrow to {}. On that range,", priors[0].condition(x), inside)
    elif inside != TRUE:
        work.say("For {},", inside)


def _only_at_these_values(wide: Support, narrow: Support, facts: Facts) -> Expr | None:
    """The order of two ends, if it is the given values that make the data's the tighter one."""
    ends = ((AtLeast, wide.lower, narrow.lower), (AtMost, wide.upper, narrow.upper))
    tests = (order(plain(new), plain(old)) for order, old, new in ends if not old.is_infinite and not wide.discrete)
    chance = [test for test in tests if facts.holds(test) and not Facts(facts.conditions).holds(test)]
    return AllOf(*chance).reduced() if chance else None


def show_product(chain: Chain, terms: Sequence[Term], varying: Sequence[Symbol], facts: Facts) -> list[Factor]:
    """From the terms' names to their product without its constant factors, which it returns."""
    terms = [term for term in terms if not (term.variable and term.variable.partners and term.written == 1)] or terms
    exact = all(term.variable.law.normalised if term.variable else not term.is_kernel for term in terms)
    labels = list(dict.fromkeys(term.label for term in terms))
    if labels != [chain.last]:
        chain.proportional(side_by_side(*labels))
    if any_array(varying):
        from symbayes.derive.working.array_steps import show_kernels

        show_kernels(chain, [term.whole for term in terms], varying, facts)
        return kernel_in([factor for term in terms for factor in term.whole], varying, facts)
    chain.then("=" if exact else "∝", dotted([part for term in terms for part in by_groups(term)]))
    wholes = [term.whole if term.is_kernel else tidied(term.whole, facts) for term in terms]
    kept = [[f for f in whole if any(depends(f, name) for name in varying)] for whole in wholes]
    inside = facts.also(*chain.where)
    kept = [made_positive(without_constant_exponents(factors, varying), inside) for factors in kept]
    is_whole = all({*own} == {*whole} for own, whole in zip(kept, wholes, strict=True))
    verb = "multiply out; drop" if any(term.plates for term in terms) else "drop"
    line = dotted([t.written if t.is_kernel else product(own) for t, own in zip(terms, kept, strict=True) if own])
    reason = f"{verb} factors free of {listed(len(varying))}"
    if (met := _met_condition(chain.last, line, varying)) is not None:
        chain.proportional(line, f"here {{}}; {reason}", met, *varying)
    elif is_whole and any(term.plates for term in terms):
        chain.equals(line, "multiply out")
    elif plain(line) != plain(chain.last):
        chain.proportional(line, reason, *varying)
    return [factor for factors in kept for factor in factors]


def _met_condition(before: Expr, after: Expr, varying: Sequence[Symbol]) -> Expr | None:
    """That of a lone indicator in the variable which goes because it is 1, and so is not a factor free of it."""
    tests = [node.args[0] for node in subexpressions(before) if isinstance(node, Indicator)]
    tests = [test for test in tests if isinstance(test, Relation) and symbols_of(test).intersection(varying)]
    is_gone = len(tests) == 1 and not isinstance(tests[0], Equal | Unequal) and not contains(after, Indicator)
    return tests[0] if is_gone and not contains(before, (Cases, ProductOver)) else None


def without_constant_exponents(factors: list[Factor], varying: Sequence[Symbol]) -> list[Factor]:
    return [(base, _varying_terms(exponent, varying) if base is S.Exp1 else exponent) for base, exponent in factors]


def _varying_terms(exponent: Expr, varying: Sequence[Symbol]) -> Expr:
    scale, inner = exponent.as_independent(*varying, as_Add=False)
    if not (
        inner.is_Add and all(contains(term, Total) for term in inner.args) and symbols_of(scale).isdisjoint(varying)
    ):
        scale, inner = S.One, exponent
    return scale * Add(*(term for term in Add.make_args(inner) if symbols_of(term).intersection(varying)))


def show_eliminations(work: Working, bayes: Bayes, inside: Expr) -> tuple[Chain, list[Factor]]:
    x, facts, conditions = bayes.x, bayes.facts, bayes.conditions
    unknowns = [x, *(step.variable for step in bayes.eliminations if not step.of_each_member)]
    methods = {step.result.method for step in bayes.eliminations}
    is_plain = methods.isdisjoint(BY_WEIGHTS) and not conditions.parts if bayes.has_arrays else methods <= {"family"}
    joint_first = is_plain and not any(step.of_each_member for step in bayes.eliminations)
    joint_first = joint_first and not conditions.events
    is_margin = _is_one_joint_density(bayes)
    joint_first = joint_first and not is_margin
    if is_margin:
        work.say("Start from the joint density." if not conditions.args else opening(work, bayes), x)
    elif joint_first:
        work.say("By Bayes' theorem, the joint posterior is proportional to the priors times the likelihood:")
        chain = work.chain(density_of(Tuple(*unknowns), conditions), varying=unknowns)
        show_product(chain, bayes.terms, unknowns, facts)
    elif _has_likelihood(bayes):
        work.say(_OPENING)
    else:
        work.say(
            "Start from the joint density, restricted to the condition."
            if conditions.events
            else "Start from the joint density."
        )
    for step in bayes.eliminations:
        result = step.result
        if joint_first and bayes.has_arrays:
            unknowns.remove(step.variable)
            chain = show_step(work, density_of(Tuple(*unknowns), conditions), step, unknowns, facts)
            continue
        if joint_first and result.found and not result.found.truncated:
            member = result.found.member
            rest = [f for f in tidied(step.untouched + result.factors, facts) if any(depends(f, u) for u in unknowns)]
            rest = without_constant_exponents(rest, unknowns)
            how = "complete the square in {}" if member.family.is_gaussian else "collect the factors in {}"
            chain.proportional(
                Dotted(product(rest), Named(member.density(step.variable), "g", step.variable)), how, step.variable
            )
            name = described(member)
            work.say(f"where {{}} is {name.template}.", Named(S.One, "g", step.variable), *name.formulas)
            unknowns = [unknown for unknown in unknowns if unknown != step.variable]
            work.say("It integrates to one, so integrating out {} leaves", step.variable)
            chain = work.chain(density_of(Tuple(*unknowns), conditions), varying=unknowns).proportional(product(rest))
            continue
        if not show_added_noise(work, step, bayes.terms, facts):
            show_elimination(work, step._replace(untouched=[]), facts, x)
        joint_first = False
    factors = bayes.factors
    if not bayes.has_arrays:
        factors = made_positive(partitioned(tidied(factors, facts), x)[1], facts.also(inside))
    if not joint_first:
        has_others = any(depends(factor, x) for step in bayes.eliminations for factor in step.untouched)
        is_all = not has_others and len(bayes.eliminations) == 1 and not bayes.has_arrays
        work.say("So" if is_all else "With the other factors that depend on {},", x)
        chain = work.chain(density_of(x, conditions), varying=[x], where=[inside], inline=is_margin)
        if is_margin and has_others:
            last = bayes.eliminations[-1]
            chain.proportional(Dotted(product(last.untouched), facts.tidy(last.result.value)))
        chain.proportional(product(factors))
    chain.where = (inside,)
    return chain, factors
