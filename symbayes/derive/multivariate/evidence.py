"""A density as a formula, where the model has arrays: a marginal likelihood, or a joint density given conditions."""

from __future__ import annotations

from collections.abc import Sequence

from sympy import Add, Expr, Symbol, Tuple

from symbayes.algebra.conditions import Equal
from symbayes.algebra.matrices.nodes import COUNTS, ArraySymbol
from symbayes.algebra.nodes import Element
from symbayes.algebra.queries import NO_CONDITIONS, Conditions, DensityOf, density_of, observed
from symbayes.algebra.written import Fraction, plain, substitute
from symbayes.derive.context import Answer, Context, Found
from symbayes.derive.laws.array_terms import of_term
from symbayes.derive.laws.distribution import law_of
from symbayes.derive.multivariate.integrals import Removed, integrated, show_removal, value_of
from symbayes.derive.multivariate.variables import in_order, joint_of, mark_of
from symbayes.derive.working.posterior_steps import Bayes, show_table
from symbayes.derive.working.wording import cited, dotted, side_by_side
from symbayes.errors import CannotDerive, DoesNotExist
from symbayes.kernels.spaces.kernel import Singular
from symbayes.kernels.spaces.powers import opened, with_exponents_tidied
from symbayes.model.array_laws import refuse_outside
from symbayes.model.laws import TableLaw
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
            steps.append(integrated(factors, name, facts, waiting, joint.outer_support(name), mark_of(variables)))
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


def of_a_vector_point(null: Equal, conditions: Conditions, context: Context) -> Answer:
    """The Bayes factor of one value of a vector: its likelihood over the marginal one."""
    x, point = map(plain, null.args if context.unknown_in(null.left, conditions) else null.args[::-1])
    if not isinstance(x, ArraySymbol) or x.space == COUNTS or conditions.events or context.model.random_in(point):
        raise CannotDerive("a point hypothesis about a vector gives the value of one unknown, like theta = [0, 0]")
    refuse_outside(point, x.space, x.name, x.shape[0], x.total)
    seen = conditions.observed
    givens = [NO_CONDITIONS.also(x), NO_CONDITIONS]
    top, bottom = (evidence(list(seen), given, context.with_(data=context.data.without([x]))) for given in givens)
    facts = context.facts(conditions)
    ratio = substitute(top.value / bottom.value, {x: point, **seen})
    labels = [DensityOf(given, *map(observed, seen)) for given in (Conditions(observed(x, point)), NO_CONDITIONS)]

    def explain(work: Working) -> None:
        work.say("The point {} has prior probability zero, so its Bayes factor compares it with the whole prior.", null)
        work.say("The likelihood is")
        top.explain(work)
        work.say("Now take the whole prior.")
        bottom.explain(work)
        work.say("With the point hypothesis on top,")

    return Answer(value_of(opened(ratio, facts), facts), explain, via=Fraction(*labels))


def tabulated(x: Symbol, conditions: Conditions, context: Context) -> Found:
    """The posterior under a table as the prior. The likelihood of each row has the arrays integrated out."""
    if conditions.events:
        raise CannotDerive("with vectors, {} can be conditioned on variables but not on events", x)
    seen, facts = conditions.observed, context.facts(conditions)
    likelihood = evidence(list(seen), NO_CONDITIONS.also(x), context.with_(data=context.data.without([x])))
    rows = [(plain(point), mass) for point, mass in context.model.variables[x].law.atoms]
    likelihoods = [facts.tidy(substitute(likelihood.value, {x: point, **seen})) for point, _ in rows]
    products = [value * plain(mass) for value, (_, mass) in zip(likelihoods, rows, strict=True)]
    law = TableLaw(x, [(point, part / Add(*products)) for (point, _), part in zip(rows, products, strict=True)])

    def explain(work: Working) -> None:
        likelihood.explain(work)
        show_table(work, Bayes(x, conditions, [], [], [], facts), rows, likelihoods, law, law)

    return cited(x, conditions, law, explain)
