"""Entropy and divergence of a vector or a matrix: the mean of a log density, statistic by statistic."""

from __future__ import annotations

from sympy import Add, Expr, Integer, S, Symbol, Tuple, log

from symbayes.algebra.kernel import Support
from symbayes.algebra.matrices.arithmetic import described, fits
from symbayes.algebra.matrices.entries import at_position, entry, entry_sum, has_position
from symbayes.algebra.matrices.nodes import SIMPLEX, Det, EntrySum, J, shape_of
from symbayes.algebra.matrices.polynomials import NotPolynomial, split_off
from symbayes.algebra.matrices.words import is_equal
from symbayes.algebra.nodes import symbols_of
from symbayes.algebra.queries import Conditions, MeanOf
from symbayes.algebra.rational import linear_in
from symbayes.algebra.written import plain, rewritten, substitute
from symbayes.derive.context import Answer, Context, Found, saying
from symbayes.derive.information.entropy import logs_joined
from symbayes.derive.moments import averages as moments
from symbayes.derive.working.wording import article, weighted_sum
from symbayes.errors import CannotDerive, DoesNotExist
from symbayes.kernels.any_space import integral_over, value_of
from symbayes.kernels.products import factors_of
from symbayes.kernels.spaces.kernel import Singular
from symbayes.kernels.spaces.powers import opened, summands
from symbayes.model.array_laws import ArrayMember, member_of
from symbayes.model.facts import Facts
from symbayes.model.laws import Law
from symbayes.model.working import Working

Statistics = dict[Expr, Expr]
"""Functions of the array with their coefficients; the constant is under 1. One that holds `J` is summed over `J`."""


def array_entropy(g: Expr, conditions: Conditions, found: Found, context: Context) -> Answer:
    terms = {key: -weight for key, weight in log_density(found.law, context.facts(conditions)).items()}
    return _mean_of_logs(g, conditions, found, terms, "The entropy is the mean of minus the log density.", context)


def array_divergence(g: Expr, conditions: Conditions, found: Found, other: Found, context: Context) -> Answer:
    x, z, facts = found.law.variable, other.law.variable, context.facts(conditions)
    if not (x.is_Matrix and z.is_Matrix and all(map(fits, shape_of(x), shape_of(z)))):
        raise DoesNotExist(f"the divergence does not exist: one is {described(x)}, and the other {described(z)}")
    if (x.space, x.total) != (z.space, z.total):
        raise CannotDerive("the divergence is found only where the two distributions have the same support")
    terms = log_density(found.law, facts)
    for key, weight in log_density(other.law, facts).items():
        key = substitute(key, {z: x})
        terms[key] = terms.get(key, S.Zero) - weight
    words = "The divergence is the mean of the log ratio of the two densities."
    return _mean_of_logs(g, conditions, found, terms, words, context).after(other.explain)


def log_density(law: Law, facts: Facts) -> Statistics:
    if law.member is None:
        raise CannotDerive("for a vector or a matrix, this is found only in a standard family")
    x, terms = law.variable, {S.One: S.Zero}
    for base, exponent in opened(law.density, facts):
        for part in summands(exponent) if x in symbols_of(exponent) else [exponent]:
            for term in spelled_out(part * log(base), x):
                weight, statistic = split_off(term, x) if x in symbols_of(term) else (term, S.One)
                weight = entry_sum(weight, x.shape[0]) if statistic == 1 and has_position(weight) else weight
                terms[statistic] = terms.get(statistic, S.Zero) + weight
    return terms


def declared_log_mean(statistic: Expr, x: Symbol, member: ArrayMember) -> Expr | None:
    """The mean of this logarithm, in written form, if it is the one that the family declares."""
    if not member.family.mean_log:
        return None
    own, formula = member.written(member.family.mean_log, x=x)
    if x.space != SIMPLEX:
        return formula if statistic.func is log and _is_same(plain(own), statistic) else None
    place = statistic.args[0].args[-1] if statistic.func is log and statistic.args[0].args else None
    return at_position(plain(formula), place) if place is not None and statistic == log(entry(x, place)) else None


def _is_same(own: Expr, statistic: Expr) -> bool:
    return own == statistic or is_equal(own.args[0], statistic.args[0])


def spelled_out(term: Expr, x: Symbol) -> list[Expr]:
    if has_position(term) and S(x.shape[0]).is_Integer:
        return [at_position(term, Integer(k + 1)) for k in range(x.shape[0])]
    return [term]


def _mean_of_logs(
    g: Expr, conditions: Conditions, found: Found, terms: Statistics, words: str, context: Context
) -> Answer:
    facts, x = context.facts(conditions), found.law.variable
    member = member_of(found.law)
    terms[S.One] = logs_joined(terms[S.One], facts)
    terms = {key: weight for key, raw in terms.items() if (weight := facts.tidy(raw)) != 0}
    bodies = {key: substitute(key, {x: plain(g)}) for key in terms if key != 1}
    nodes = {key: moments.asked(MeanOf, body, conditions, context) for key, body in bodies.items()}
    declared = {key: mean for key in nodes if (mean := declared_log_mean(key, x, member)) is not None}
    derived = {key: moments.mean(bodies[key], conditions, context) for key in nodes if key not in declared}
    means = {key: plain(mean) for key, mean in declared.items()} | {key: it.value for key, it in derived.items()}
    parts = [weight * means.get(key, S.One) for key, weight in terms.items()]
    value = logs_joined(Add(*(entry_sum(p, x.shape[0]) if has_position(p) else p for p in parts)), facts)
    shown = [
        (S.One, EntrySum(weighted_sum([(weight, nodes[key])]), x.shape[0]))
        if has_position(key)
        else (weight, nodes.get(key, S.One))
        for key, weight in terms.items()
    ]

    def explain(work: Working) -> None:
        found.explain(work)
        work.say(words)
        for answer in derived.values():
            answer.explain(work)
        if declared:
            work.say(f"Differentiating the normalising constant of {article(member.family.title)} density gives")
        for key, mean in declared.items():
            place = S.One if has_position(key) else J
            work.chain(rewritten(nodes[key], {J: place})).equals(at_position(mean, place))
        work.say("and likewise for the other entries. So" if any(map(has_position, declared)) else "So")

    return Answer(value, explain, via=weighted_sum(shown) if nodes else None)


def mean_with_determinant(query: Expr, g: Expr, found: Found, conditions: Conditions, context: Context) -> Answer:
    """Of a line in the log determinant of a matrix, or of a power of its determinant. Raises `NotPolynomial`."""
    x, facts = found.law.variable, context.facts(conditions)
    member = member_of(found.law)
    title, statistic = article(member.family.title), log(Det(x))
    if (line := linear_in(g, statistic)) and x not in symbols_of(Tuple(*line)):
        value = line[0] * plain(declared_log_mean(statistic, x, member)) + line[1]
        why = f"Differentiating the normalising constant of {title} density by its degrees of freedom gives"
    else:
        factors = opened(g, facts)
        if any(x in symbols_of(Tuple(base, e)) and (base != Det(x) or x in symbols_of(e)) for base, e in factors):
            raise NotPolynomial
        try:
            step = integral_over([*factors_of(found.law.density, facts), *factors], x, Support(), facts)
        except Singular as error:
            raise DoesNotExist(f"{{}} does not exist: {error.message}", query, *error.formulas) from None
        context.provide(step.provided)
        value = value_of(step.factors, facts)
        why = "A power of the determinant only changes the degrees of freedom, so this is a ratio of two constants:"
    return Answer(facts.tidy(value), saying(why)).after(found.explain)
