"""A density as a formula, where the model has arrays: a marginal likelihood, or a joint density given conditions."""

from __future__ import annotations

from collections.abc import Sequence

from sympy import Expr, Symbol, Tuple

from symbayes.algebra.nodes import Element
from symbayes.algebra.queries import NO_CONDITIONS, Conditions, density_of
from symbayes.algebra.written import Fraction
from symbayes.derive.context import Answer, Context
from symbayes.derive.distribution import law_of
from symbayes.derive.multivariate.factors import of_term, opened, with_exponents_tidied
from symbayes.derive.multivariate.integrals import Removed, integrated, show_removal, value_of
from symbayes.derive.multivariate.squares import Singular
from symbayes.derive.multivariate.variables import in_order, joint_of
from symbayes.derive.wording import dotted, side_by_side
from symbayes.errors import CannotDerive, DoesNotExist
from symbayes.model.working import Working


def evidence(variables: Sequence[Symbol], conditions: Conditions, context: Context) -> Answer:
    """`p(variables | conditions)`, with every constant."""
    query = density_of(Tuple(*variables), conditions)
    if conditions.events:
        raise CannotDerive("with vectors, {} can be conditioned on variables but not on events", query)
    inner = context.with_(data=context.data.without([name for name in variables if not isinstance(name, Element)]))
    joint = joint_of(variables, conditions, inner, fixed=variables)
    above = {variable.symbol for variable in context.model.ancestry(conditions.observed)}
    if above.intersection([*variables, *joint.latent]):
        return _quotient(query, variables, conditions, context)
    facts, terms = joint.facts, []
    for term in joint.terms:
        if term.variable and not term.variable.law.normalised:
            if term.variable.partners:
                raise DoesNotExist(
                    "{} does not exist: the prior {} is improper, or lacks its constant", query, term.label
                )
            term = term._replace(
                written=law_of(term.variable.symbol, NO_CONDITIONS.also(*term.variable.parents), inner).law.density
            )
        terms.append(term)
    factors = [factor for term in terms for factor in of_term(term, facts)]
    steps: list[Removed] = []
    waiting = in_order(joint)
    try:
        while waiting:
            name = waiting.pop(0)
            steps.append(integrated(factors, name, facts, waiting, joint.outer_support(name)))
            factors = with_exponents_tidied(steps[-1].factors, facts)
    except Singular as error:
        raise DoesNotExist(f"{{}} does not exist: {error.message}", query, *error.formulas) from None
    value = value_of(factors, facts)

    def explain(work: Working) -> None:
        def over_all(body: Expr) -> Expr:
            for step in steps:
                body = step.integral_of(body)
            return body

        if steps:
            work.say("Multiply the densities of the model, and integrate out what is unknown:")
        chain = work.chain(query).equals(over_all(side_by_side(*dict.fromkeys(term.label for term in terms))))
        chain.equals(over_all(dotted([term.whole_written for term in terms])))
        for position, step in enumerate(steps):
            left = [later.x for later in steps[position + 1 :]]
            chain = show_removal(work, density_of(Tuple(*variables, *left), conditions), step, left, facts, exact=True)
        if not steps:
            chain.equals(value)

    return Answer(value, explain)


def _quotient(query: Expr, variables: Sequence[Symbol], conditions: Conditions, context: Context) -> Answer:
    """The density of everything over that of the conditions."""
    known = list(conditions.observed)
    if any(name != value for name, value in conditions.observed.items()):
        raise CannotDerive("for {}, set the values with `given`, and write only names after the bar", query)
    top, bottom = (evidence(names, NO_CONDITIONS, context) for names in ([*variables, *known], known))
    facts = context.all_facts()
    value = value_of(opened(Fraction(top.value, bottom.value), facts), facts)

    def explain(work: Working) -> None:
        bottom.explain(work)
        top.explain(work)
        work.say("Dividing,")
        sides = (density_of(Tuple(*names), NO_CONDITIONS) for names in ([*variables, *known], known))
        work.chain(query).equals(Fraction(*sides)).equals(value)

    return Answer(value, explain)
