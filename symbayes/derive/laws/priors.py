"""Priors that are derived: from the likelihood's statistics, from its information, or from what an expert says."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

from sympy import Expr, Mul, S, Symbol

from symbayes.algebra.calculus import Computed, computed
from symbayes.algebra.conditions import Equal, Greater, Stated, conjuncts
from symbayes.algebra.kernel import Kernel, Support
from symbayes.algebra.nodes import contains, symbol, symbols_of
from symbayes.algebra.queries import NO_CONDITIONS, density_of
from symbayes.algebra.special import TABULATED, Phi, PhiInverse
from symbayes.algebra.written import (
    Answered,
    Approximate,
    Exp,
    Fraction,
    Log,
    Named,
    Root,
    plain,
    rewritten,
    substitute,
)
from symbayes.derive.information.fisher import information_in
from symbayes.derive.laws.likelihood import natural_range
from symbayes.derive.working.conclusion import is_readable
from symbayes.derive.working.wording import article, family_kernel, listed, weighted_sum
from symbayes.errors import DoesNotExist, InputError
from symbayes.families import all_families
from symbayes.families.family import Member
from symbayes.kernels.equations import NoSolution, exact_solutions, numeric_solution, range_of
from symbayes.kernels.integrate import integrate
from symbayes.kernels.products import factors_of, indicator, partitioned, positive_factors, product
from symbayes.kernels.recognise import recognise, recognise_as
from symbayes.kernels.regions import regions
from symbayes.kernels.split import Splitter, kernel_factors, split
from symbayes.kernels.tails import convergence
from symbayes.model.facts import Facts
from symbayes.model.laws import Law, MemberLaw
from symbayes.model.working import Explain, Working
from symbayes.numeric.evaluate.values import evaluate

NewSymbol = Callable[[str], Symbol]
"""Gives a symbol that the model does not use yet, named after a parameter."""


class Prior(NamedTuple):
    """`needs` are the conditions on its symbols."""

    law: Law
    needs: list[Expr]
    explain: Explain


def allowed_range(theta: Symbol, data: Law, facts: Facts) -> Support:
    """All the values for which the likelihood is a distribution."""
    if data.member:
        return natural_range(theta, [data], facts) or Support()
    factors = factors_of(data.density, facts.within(data.variable, data.support))
    own = [
        base
        for base, exponent in factors
        if symbols_of(base) == {theta} and not (exponent.is_Integer and exponent % 2 == 0)
    ]
    needs = [Greater(base, S.Zero) for base in own]
    needs += integrate(factors, data.variable, data.support, facts.also(*needs)).provided
    return range_of(theta, Facts(needs))


def conjugate(theta: Symbol, data: Law, support: Support, facts: Facts, new: NewSymbol) -> Prior:
    """A prior with the likelihood's own statistics is multiplied into one of the same form."""
    x, facts = data.variable, facts.within(theta, support)
    statistics = split(factors_of(data.density, facts.within(x, data.support)), theta, support, facts).kernel.statistics
    if data.atoms or any(x in symbols_of(key) for key in statistics):
        raise InputError("no conjugate family is found for this likelihood: {} and {} do not separate in it", theta, x)
    bounds = regions(indicator(*map(plain, data.range_conditions())), theta, support, facts)
    edges: list[Expr] = [
        new("minimum" if k == 0 else "maximum") if bounds and x in symbols_of(bounds[0].support[k]) else support[k]
        for k in (0, 1)
    ]
    inside = [condition for edge in edges if edge.is_symbol for condition in conjuncts(support.condition(edge))]
    support = Support(edges[0], edges[1], support.discrete)
    law, needs = _general_law(theta, list(statistics), support, facts.also(*inside), new)

    def explain(work: Working) -> None:
        work.say(
            "As a function of {}, the likelihood of one observation is proportional to {}.",
            theta,
            product(kernel_factors(Kernel(theta, support, statistics))),
        )
        work.say("Multiplying by it only changes the exponents of a prior of the same form, so a conjugate prior is")
        kernel = family_kernel(law.member, theta)[1] if law.member else law.density
        work.chain(density_of(theta, NO_CONDITIONS), varying=[theta], where=[support.condition(theta)]).proportional(
            kernel
        )
        if law.member:
            work.say(f"which is {article(law.member.family.title)} kernel.")

    return Prior(law, needs + inside, explain)


def jeffreys(
    theta: Symbol, data: Law, size: Expr | None, parents: Sequence[Symbol], support: Support, facts: Facts
) -> Prior:
    facts = facts.within(theta, support)
    information, show = information_in(data, size, theta, parents, facts)
    if facts.sign(information) == 0:
        raise DoesNotExist("Jeffreys' prior does not exist: the data hold no information about {}", theta)
    kernel = product(partitioned(positive_factors(Root(information), facts), theta)[1])

    def explain(work: Working) -> None:
        show(work)
        work.say("Jeffreys' prior is proportional to the square root of the information:")
        chain = work.chain(density_of(theta, NO_CONDITIONS), varying=[theta], inline=True)
        chain.proportional(Root(Named(information, "I", theta))).proportional(kernel)

    return Prior(Law(theta, support, kernel, normalised=False), [], explain)


def maxent_form(theta: Symbol, functions: Sequence[Expr], support: Support, facts: Facts, new: NewSymbol) -> Prior:
    """The densities at which the entropy is stationary when the means of these functions are fixed."""
    splitter = Splitter(theta, facts.within(theta, support))
    statistics = list(dict.fromkeys(key for g in functions for key in splitter.combination(plain(g)) if key != 1))
    if len(statistics) != len(functions):
        statistics = list(map(plain, functions))
    try:
        law, needs = _general_law(theta, statistics, support, facts, new)
        if not law.normalised:
            total = integrate(factors_of(law.density, facts), theta, support, facts.also(*needs))
            law, needs = Law(theta, support, Fraction(law.density, facts.tidy(total.value))), needs + total.provided
    except DoesNotExist:
        raise InputError(
            "no distribution has the largest entropy here: narrow the range with `for`, or fix more means"
        ) from None
    multipliers = [symbol(f"lambda{k}") for k in range(1, len(statistics) + 1)]

    def explain(work: Working) -> None:
        if not statistics:
            work.say("With nothing fixed but the range, the entropy is largest where the density is constant.")
            return
        density, terms = density_of(theta, NO_CONDITIONS), list(zip(multipliers, map(plain, statistics), strict=True))
        stationary = Equal(
            weighted_sum([(S.NegativeOne, Log(density)), (S.NegativeOne, S.One), (symbol("lambda0"), S.One), *terms]),
            S.Zero,
        )
        work.say(
            "Entropy is concave, so its maximum is its stationary point. Take a Lagrange multiplier for the total "
            "probability, and one for each constraint."
        )
        work.say("At each point, the derivative with respect to the density vanishes where {},", stationary)
        work.say(
            "which makes the density proportional to {}.",
            Exp(weighted_sum(terms)),
        )
        if law.member:
            work.say(f"That is {article(law.member.family.title)} kernel: write it as {{}}.", law.written())
        else:
            work.say("Write this as {}.", law.density)

    return Prior(law, needs, explain)


def meeting(
    general: Prior, unknowns: Sequence[Symbol], constraints: Sequence[tuple[Expr, Expr]], facts: Facts
) -> Prior:
    """The member of a general form that meets the constraints. Their sides are written, with each query answered."""
    if len(constraints) != len(unknowns):
        noun = "parameter" if len(unknowns) == 1 else "parameters"
        raise InputError(f"this has {len(unknowns)} free {noun}, and so needs as many constraints")
    sides = [(plain(left), plain(right)) for left, right in constraints]
    residuals = [left.base - right**2 if left.is_Pow and left.exp == S.Half else left - right for left, right in sides]
    inside = facts.also(*general.needs)
    exact = exact_solutions(residuals, unknowns, inside)
    solution = numeric_solution(residuals, unknowns, inside) if exact is None else exact[0] if exact else None
    try:
        for value in solution.values() if solution is not None else ():
            if not symbols_of(value):
                evaluate(value, {}, 8)
    except (NoSolution, DoesNotExist):
        raise InputError("the search finds no distribution of this form that meets these constraints") from None
    if solution is None:
        raise InputError("no distribution of this form meets these constraints")
    solution = {name: _by_letter_if_long(name, value, facts) for name, value in solution.items()}
    law = general.law.mapped(lambda expr: facts.tidy(substitute(plain(expr), solution)))
    named = {name: Named(value, name.name) for name, value in solution.items()}

    def explain(work: Working) -> None:
        general.explain(work)
        for position, ((left, right), (formula, _)) in enumerate(zip(constraints, sides, strict=True)):
            work.say("and" if position else f"The constraint{'s read' if len(sides) > 1 else ' reads'}")
            chain = work.chain(left.args[1] if isinstance(left, Answered) else rewritten(formula, named), inline=True)
            if not contains(formula, (*TABULATED, Computed)):
                chain.equals(rewritten(formula, named))
            chain.equals(right)
        shown = [
            Equal(name, value) if exact and not isinstance(value, Computed) else Stated(name, Approximate(value), "≈")
            for name, value in solution.items()
            if exact or not symbols_of(value)
        ]
        if shown and not _invert_normal_cdfs(work, sides, named) and exact and len(unknowns) == 2:
            _eliminate_one(work, sides, residuals[0], solution, inside)
        if shown:
            work.say(f"Solving{'' if exact else ' numerically'} gives {listed(len(shown))}.", *shown)
        elif solution:
            work.say("These have to be solved numerically.")

    return Prior(law, [substitute(plain(need), solution) for need in general.needs], explain)


def _by_letter_if_long(name: Symbol, value: Expr, facts: Facts) -> Expr:
    """A number in normal quantiles goes by its letter, or it would fill each line of the posterior's working."""
    lower = (node for node in value.atoms(PhiInverse) if node.args[0].is_Rational and node.args[0] < S.Half)
    if symbols_of(value) or not contains(value, PhiInverse):
        return value
    value = facts.tidy(substitute(value, {node: -PhiInverse(1 - node.args[0]) for node in lower}))
    if not contains(value, PhiInverse):
        return value
    number = computed(name.name, (), lambda _, digits: evaluate(value, {}, digits))
    number.recipe.equations.append(Equal(number, value))
    return number


def _invert_normal_cdfs(work: Working, sides: Sequence[tuple[Expr, Expr]], named: Mapping[Symbol, Expr]) -> bool:
    """False if no constraint is a normal probability."""
    scores = [(left.args[0], PhiInverse(right)) for left, right in sides if isinstance(left, Phi) and right.is_Rational]
    for position, (score, quantile) in enumerate(scores):
        work.say("and" if position else "By the quantiles of the standard normal,")
        work.chain(rewritten(score, named), inline=True).equals(quantile).then("≈", quantile)
    return bool(scores)


def _eliminate_one(
    work: Working, sides: Sequence[tuple[Expr, Expr]], first: Expr, solution: Mapping[Symbol, Expr], facts: Facts
) -> None:
    """The first of two constraints gives one parameter by the other, which leaves one equation in one unknown."""
    left, right = sides[1]
    left, right = (
        (left**2, right**2)
        if any(node.is_Pow and node.exp == S.Half for node in Mul.make_args(left))
        else (left, right)
    )
    for unknown in reversed(list(solution)) if symbols_of(first) >= solution.keys() else ():
        if len(ways := exact_solutions([first], [unknown], facts) or []) == 1:
            value = facts.tidy(ways[0][unknown])
            rest = facts.tidy(substitute(left, {unknown: value}))
            if is_readable(rest) and symbols_of(rest) & solution.keys():
                lead = "The first gives {}, so the second" + (
                    " becomes {}." if left == sides[1][0] else ", squared, becomes {}."
                )
                work.say(lead, Equal(unknown, value), Equal(rest, right))
                work.vouch(substitute(value, solution), "=", solution[unknown])
                work.vouch(substitute(rest, solution), "=", right)
                return


def _general_law(
    theta: Symbol, statistics: list[Expr], support: Support, facts: Facts, new: NewSymbol
) -> tuple[Law, list[Expr]]:
    """`exp(Σ η_j T_j)`: as a family with new symbols for the parameters that the η's set, or else as it stands."""
    weights = [symbol(f"weight {k}") for k in range(len(statistics))]
    facts = facts.within(theta, support)
    factors = kernel_factors(Kernel(theta, support, dict(zip(statistics, weights, strict=True))))
    kernel = split(factors, theta, support, facts).kernel
    needs = convergence(kernel, facts)
    found = recognise(kernel, facts.also(*needs))
    if found and len(found.member.arguments) > len(weights):  # a special case may have just these parameters
        special = (family for family in all_families() if len(family.forms[0].names) == len(weights))
        fits = (recognise_as(kernel, family, facts.also(*needs)) for family in special)
        found = next((fit for fit in fits if fit and not fit.truncated), found)
    if found and not found.truncated:
        free = {name for name, value in found.member.parameters.items() if symbols_of(value).intersection(weights)}
        if len(free) == len(weights):
            arguments = [new(name) if name in free else value for name, value in found.member.parameters.items()]
            member = Member(found.member.family, arguments)
            return MemberLaw(theta, member), [need for need in member.conditions if symbols_of(need)]
    letters = {weight: new("eta") for weight in weights}
    return Law(theta, support, substitute(product(factors), letters), normalised=False), [
        substitute(n, letters) for n in needs
    ]
