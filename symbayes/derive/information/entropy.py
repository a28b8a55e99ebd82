"""Entropy, divergence, and what the data are expected to tell us."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from functools import partial

from sympy import Add, Expr, S, log

from symbayes.algebra.conditions import AtLeast, AtMost, Cases, Condition, Greater
from symbayes.algebra.kernel import Support
from symbayes.algebra.matrices.entries import entry_sum, has_position
from symbayes.algebra.matrices.nodes import EntrySum
from symbayes.algebra.nodes import contains, symbols_of
from symbayes.algebra.queries import NO_CONDITIONS, Conditions, MeanOf, VarianceOf, subject, summary
from symbayes.algebra.rational import linear_in
from symbayes.algebra.tidy import size
from symbayes.algebra.written import Dotted, Fraction, Log, Negated, Terms, plain, rewritten, substitute
from symbayes.derive.context import ITSELF, Answer, Context, Found, called, saying
from symbayes.derive.laws.densities import density_at
from symbayes.derive.laws.distribution import law_of
from symbayes.derive.moments import averages as moments
from symbayes.derive.moments.array_logs import array_log_terms, declared_log_mean, refuse_other_space
from symbayes.derive.moments.expectation import against
from symbayes.derive.moments.in_moments import at_given_values, is_number
from symbayes.derive.moments.outcomes import few_values, over_the_data, possible_outcomes
from symbayes.derive.working.conclusion import conclude, exact
from symbayes.derive.working.integral_steps import MAX_SHOWN_TERMS
from symbayes.derive.working.lemmas import show_result
from symbayes.derive.working.numbers import readable
from symbayes.derive.working.wording import dotted, weighted_sum
from symbayes.errors import CannotDerive, DoesNotExist
from symbayes.kernels.products import factors_of, positive_factors, raised
from symbayes.model.facts import Facts
from symbayes.model.laws import Law, TableLaw, UnspecifiedLaw
from symbayes.model.working import Sentence, Step, Working

MAX_TERMS = 256


def quadratic_information(g: Expr, conditions: Conditions, context: Context) -> Answer:
    context = context.averaging(NO_CONDITIONS)
    if outcomes := possible_outcomes(g, conditions, context):
        asked = partial(moments.asked, VarianceOf, g, context=context)
        return _expected_fall("variance", moments.variance, asked, g, outcomes, context)
    unseen = context.fresh()
    before, given = moments.variance(g, NO_CONDITIONS, context), moments.variance(g, conditions, unseen)
    after = over_the_data(given, unseen.provided, conditions, context)
    prior, posterior = (moments.asked(VarianceOf, g, known, context) for known in (NO_CONDITIONS, conditions))
    expected = MeanOf(posterior, NO_CONDITIONS, *conditions.observed)

    def explain(work: Working) -> None:
        before.explain(work)
        with work.provided(unseen.provided):
            given.explain(work)
        if context.unknown_in(given.value, NO_CONDITIONS):
            work.say("This depends on the data, so take its mean over them.")
            after.explain(work)
        work.say("The quadratic information is the expected fall in variance:")
        chain = work.chain(rewritten(called("I_B"), {ITSELF: value}), inline=True)
        chain.equals(Terms(prior, Negated(expected))).equals(Terms(before.value, Negated(after.value)))

    value = context.facts().tidy(before.value - after.value)
    return Answer(value, explain, called("I_B"))


def entropy(g: Expr, conditions: Conditions, context: Context) -> Answer:
    found = law_of(g, conditions, context)
    facts = context.facts(conditions)
    if (masses := _masses(found.law, [found.law], facts)) is not None:
        value = -Add(*(_weighted_log(mass, mass, facts) for _, mass in masses))
        summed = saying("The entropy is minus the sum of each probability times its logarithm:")
        shown = _logs_written([(mass, mass, S.One) for _, mass in masses], facts)
        return Answer(value, summed, via=Terms.of(list(map(Negated, shown))) if shown else None).after(found.explain)
    law = _as_one_mass(found.law)
    if _has_zeros(law, facts):
        return _term_by_term(law, 1 / plain(law.density)).after(found.explain)
    terms = {key: -weight for key, weight in _log_density(found.law, found.law.support, facts).items()}
    words = f"The entropy is the mean of minus the log {'probability' if found.law.is_discrete else 'density'}"
    return _mean_of_logs(g, conditions, found, terms, words, context)


def divergence(g: Expr, conditions: Conditions, other: Found, context: Context) -> Answer:
    """Of the law of `g` from the other law."""
    found, facts = law_of(g, conditions, context), context.facts(conditions)
    law, x = found.law, found.law.variable
    refuse_other_space(x, other.law.variable)
    base = other.law.mapped(lambda expr: rewritten(expr, {other.law.variable: x}))
    law, base = _as_one_mass(law), _as_one_mass(base)
    infinite = DoesNotExist(
        "the divergence does not exist: it is infinite, as {} takes values that the other cannot", g
    )
    if law.is_discrete and base.atoms and not base.is_discrete:
        raise CannotDerive("entropies and divergences need a density, or a table of probabilities")
    if law.is_discrete != base.is_discrete:
        raise infinite
    if (masses := _masses(law, [law, base], facts)) is not None:
        rows = [(mass, density_at(base, point, facts)) for point, mass in masses]
        if any(facts.sign(below) == 0 for _, below in rows):
            raise infinite
        value = Add(*(_weighted_log(mass, mass / below, facts) for mass, below in rows))
        summed = saying("Add up each probability times the logarithm of its ratio to the other distribution's:")
        shown = _logs_written([(mass, mass, below) for mass, below in rows], facts)
        return Answer(value, summed, via=Terms.of(shown) if shown else None).after(other.explain, found.explain)
    if _has_zeros(law, facts) or _has_zeros(base, facts) or contains(base.density, Condition) and not base.atoms:
        here, there = plain(law.density), plain(base.density_everywhere())
        if facts.sign(law.support.integral(Cases(S.Zero, Greater(there, S.Zero), here), x)) == 1:
            raise infinite
        if law.is_discrete:
            return _term_by_term(law, here / there).after(other.explain, found.explain)
    for inner, outer, order in zip(law.support[:2], base.support[:2], (AtLeast, AtMost), strict=True):
        if inner != outer and (verdict := facts.holds(order(plain(inner), plain(outer)))) is not True:
            if verdict is False and contains(law.density, Condition):  # it may be 0 out there
                raise CannotDerive("the divergence is not found for a density that is given in pieces")
            if verdict is False:
                raise infinite
            context.provide([order(plain(inner), plain(outer))])
    terms = _log_density(law, law.support, facts)
    for key, weight in _log_density(base, law.support, facts).items():
        terms[key] = terms.get(key, S.Zero) - weight
    words = "The divergence is the mean of the log ratio of the two densities"
    return _mean_of_logs(g, conditions, found, terms, words, context).after(other.explain)


def mutual_information(g: Expr, conditions: Conditions, context: Context) -> Answer:
    context = context.averaging(NO_CONDITIONS)
    if outcomes := possible_outcomes(g, conditions, context):
        return _expected_fall(
            "entropy", entropy, lambda given: summary("entropy", subject(g, given)), g, outcomes, context
        )
    unseen = context.fresh()
    before, given = entropy(g, NO_CONDITIONS, context), entropy(g, conditions, unseen)
    after = over_the_data(given, unseen.provided, conditions, context)
    prior, posterior = (summary("entropy", subject(g, known)) for known in (NO_CONDITIONS, conditions))

    def explain(work: Working) -> None:
        first, found = law_of(g, NO_CONDITIONS, context), law_of(g, conditions, unseen)
        work.say("The mutual information is the prior entropy less the mean of the posterior entropy.")
        for query, answer in ((prior, before), (posterior, given)):
            with work.provided(unseen.provided):
                if query == posterior and found.law.family and found.law.family == first.law.family:
                    found.explain(work)
                    work.say("In the same way,")
                    answer = answer._replace(via=None)
                else:
                    answer.explain(work)
                conclude(work, query, answer, context.facts(), final=False)
        if context.unknown_in(given.value, NO_CONDITIONS):
            work.say("Averaging this over the prior predictive distribution of the data, and subtracting,")
        else:
            work.say("This does not depend on the data, so it is its own mean. Subtracting,")

    via = _less_its_mean(before.value, [(S.One, after.value)], context.facts())
    return Answer(logs_joined(before.value - after.value, context.facts()), explain, via=via)


def _expected_fall(
    what: str,
    measure: Callable[[Expr, Conditions, Context], Answer],
    query: Callable[[Conditions], Expr],
    g: Expr,
    outcomes: list[tuple[Conditions, Expr]],
    context: Context,
) -> Answer:
    """Outcome by outcome, since one that has no chance has no posterior."""
    facts, before = context.facts(), measure(g, NO_CONDITIONS, context)
    rows = [(given, chance, measure(g, given, context).value) for given, chance in outcomes]

    def explain(work: Working) -> None:
        show_result(work, query(NO_CONDITIONS), before, facts)
        work.say(f"Each possible outcome leaves its own posterior {what}:")
        cells = [[given, *(readable(exact(cell, facts)) for cell in numbers)] for given, *numbers in rows]
        claims = [Step(query(given), "=", left) for given, _, left in rows]
        work.grid([Sentence("outcome"), Sentence("probability"), Sentence(what)], cells, claims)
        work.say(f"The information is the prior {what} less the mean of these:")

    value = logs_joined(before.value - Add(*(chance * left for _, chance, left in rows)), facts)
    return Answer(value, explain, via=_less_its_mean(before.value, [row[1:] for row in rows], facts))


def _as_one_mass(law: Law) -> Law:
    """A law on whole numbers with its extra point masses added in."""
    is_mixed = law.is_discrete and law.atoms and not isinstance(law, TableLaw)
    if is_mixed and all(plain(point).is_Integer for point, _ in law.atoms):
        return Law(law.variable, law.support, plain(law.density_everywhere()))
    return law


def _has_zeros(law: Law, facts: Facts) -> bool:
    """Whether a discrete law may give no mass to values within its support, where its logarithm then fails."""
    if law.shape or not law.is_discrete or isinstance(law, UnspecifiedLaw):
        return False
    if isinstance(law, TableLaw) or contains(law.density, Condition):
        return True
    inside = facts.within(law.variable, law.support)
    for base, _ in factors_of(law.density, inside):
        varies = law.variable in symbols_of(base) and not law.member
        if inside.sign(base) == 0 or varies and not inside.sign(base):
            return True
    return False


def _masses(law: Law, logged: list[Law], facts: Facts) -> list[tuple[Expr, Expr]] | None:
    """The values that have a chance, with it, if they are few and the logarithms must be taken one at a time."""
    if isinstance(law, TableLaw):
        rows = [(plain(point), plain(mass)) for point, mass in law.atoms]
    elif any(_has_zeros(each, facts) for each in logged) and (points := few_values(law, facts, MAX_TERMS)):
        rows = [(point, density_at(law, point, facts)) for point in points]
    else:
        return None
    return [row for row in rows if facts.sign(row[1]) != 0]


def _term_by_term(law: Law, ratio: Expr) -> Answer:
    mass = plain(law.density)
    value = law.support.integral(Cases(mass * log(ratio), Greater(mass, S.Zero), S.Zero), law.variable)
    return Answer(plain(value), saying("Add up over the values that have a chance; the others count for nothing."))


def _log_density(law: Law, support: Support, facts: Facts) -> dict[Expr, Expr]:
    """On this support: functions of the variable with their coefficients; the constant is under 1."""
    if law.atoms or isinstance(law, UnspecifiedLaw):
        raise CannotDerive("entropies and divergences need a density, or a table of probabilities")
    x, terms = law.variable, {S.One: S.Zero}
    facts = facts if x.is_Matrix else facts.within(x, support)
    for weight, statistic in (array_log_terms if x.is_Matrix else _log_terms)(law, facts):
        terms[statistic] = terms.get(statistic, S.Zero) + weight
    terms[S.One] = logs_joined(terms[S.One], facts)
    return terms


def _log_terms(law: Law, facts: Facts) -> Iterator[tuple[Expr, Expr]]:
    for base, exponent in positive_factors(law.density, facts):
        for part in Add.make_args(exponent) if law.variable in symbols_of(exponent) else [exponent]:
            yield (part * log(base)).as_independent(law.variable, as_Add=False)


def _mean_of_logs(
    g: Expr, conditions: Conditions, found: Found, terms: dict[Expr, Expr], words: str, context: Context
) -> Answer:
    """A term that holds the position `J` stands for its sum over the entries."""
    facts, x = context.facts(conditions), found.law.variable
    terms[S.One] = logs_joined(terms[S.One], facts) if x.is_Matrix else terms[S.One]
    terms = {key: weight for key, raw in terms.items() if (weight := facts.tidy(raw)) != 0}
    bodies = {key: substitute(key, {x: plain(g)}) if x.is_Matrix else rewritten(key, {x: g}) for key in terms}
    nodes = {key: moments.asked(MeanOf, body, conditions, context) for key, body in bodies.items() if key != 1}
    means = {
        key: declared_log_mean(node, key, found.law) or moments.mean(bodies[key], conditions, context)
        if x.is_Matrix
        else against(node, key, key, found, conditions, context)
        for key, node in nodes.items()
    }
    parts = [weight * (means[key].value if key in means else 1) for key, weight in terms.items()]
    value = logs_joined(Add(*(entry_sum(part, x.shape[0]) if has_position(part) else part for part in parts)), facts)

    def written(statistics: dict[Expr, Expr]) -> Expr:
        pairs = [(weight, statistics.get(key, key)) for key, weight in terms.items()] or [(S.Zero, S.One)]
        return weighted_sum(
            [(S.One, EntrySum(weighted_sum([p]), x.shape[0])) if has_position(p[1]) else p for p in pairs]
        )

    def explain(work: Working) -> None:
        found.explain(work)
        if x.is_Matrix:
            work.say(f"{words}.")
        else:
            work.say(f"{words}, {{}}.", written({}))
        for key, answer in means.items():
            if plain(g) == x or x.is_Matrix:
                answer.explain(work)
            else:
                work.chain(nodes[key]).equals(answer.value)

    return Answer(value, explain, via=written(nodes) if nodes else None)


def _logs_written(rows: list[tuple[Expr, Expr, Expr]], facts: Facts) -> list[Expr]:
    """Each weight times the logarithm of a ratio, in numbers; nothing unless there are a few, with values."""
    if len(rows) > MAX_SHOWN_TERMS or not all(is_number(part, facts) for row in rows for part in row):
        return []
    numbers = ([at_given_values(part, facts) for part in row] for row in rows)
    return [Dotted(weight, Log(top if bottom == 1 else Fraction(top, bottom))) for weight, top, bottom in numbers]


def _less_its_mean(before: Expr, after: list[tuple[Expr, Expr]], facts: Facts) -> Expr | None:
    """A measure less the weighted values that the data may leave, in numbers."""
    if len(after) > MAX_SHOWN_TERMS or not all(is_number(part, facts) for row in ([before], *after) for part in row):
        return None
    terms = (dotted([at_given_values(part, facts) for part in row if part != 1]) for row in after if row[1] != 0)
    return Terms(at_given_values(before, facts), *map(Negated, terms))


def _weighted_log(mass: Expr, ratio: Expr, facts: Facts) -> Expr:
    """`mass log(ratio)`, which is 0 where the mass is."""
    return facts.decided(Cases(mass * log(facts.tidy(ratio)), Greater(mass, S.Zero), S.Zero)) if mass != 0 else S.Zero


def logs_joined(expr: Expr, facts: Facts) -> Expr:
    """In its shortest form, with logarithms of products taken apart and those with equal weights put together."""
    apart = {
        node: Add(*(e * log(base) for base, e in raised(factors_of(node.args[0], facts), S.Half, facts))) * 2
        for node in expr.atoms(log)
    }
    expr = facts.tidy(substitute(expr, apart))
    by_weight: dict[Expr, Expr] = {}
    rest = expr
    for node in sorted(expr.atoms(log), key=str):
        line = linear_in(rest, node)
        if line and line[0] != 0:
            weight, rest = facts.tidy(line[0]), line[1]
            turn = -1 if weight.could_extract_minus_sign() else 1
            by_weight[turn * weight] = by_weight.get(turn * weight, S.One) * node.args[0] ** turn
    joined = Add(*(_log_term(weight, facts.tidy(argument)) for weight, argument in by_weight.items()), facts.tidy(rest))
    return min(joined, expr, key=size)


def _log_term(weight: Expr, argument: Expr) -> Expr:
    top, bottom = argument.as_numer_denom()
    return -weight * log(bottom) if top == 1 else weight * log(argument)
