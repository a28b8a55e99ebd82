"""The evidence lower bound of a mean-field approximation: the expected log joint, plus the factors' entropies."""

from __future__ import annotations

from collections.abc import Sequence
from functools import reduce

from sympy import Add, Expr

from symbayes.algebra.moments import Carried, Expected, LogJoint, Under, factors_in, meaning_of, standing
from symbayes.algebra.queries import Conditions, MeanOf, Quoted, subject, summary
from symbayes.algebra.samples import Total
from symbayes.algebra.written import Log, Named, Negated, Terms, plain, rewritten
from symbayes.derive.algorithms.assignments import along, plates_of, put_in
from symbayes.derive.algorithms.factors import BestFactor
from symbayes.derive.algorithms.log_joint import as_one_condition
from symbayes.derive.algorithms.log_terms import written_sum
from symbayes.derive.algorithms.mean_field import MeanField
from symbayes.derive.context import Answer
from symbayes.errors import DoesNotExist
from symbayes.model.data import Data
from symbayes.model.working import Step, Working


def expected_terms(field: MeanField) -> list[tuple[Expr, Expr]]:
    """The logarithm of each variable's density, with its mean in moments."""
    joint, averaged = field.joint, field.expectation.of_piece
    return [(joint.logarithm(term), written_sum(list(map(averaged, joint.pieces([term]))))) for term in joint.terms]


def short_bound(field: MeanField) -> Expr:
    """In the names of the factors' parameters."""
    whole = Add(*(plain(mean) for _, mean in expected_terms(field)), *_entropies(field))
    return put_in(
        whole,
        [each for summaries in field.summaries for each in field.moments(summaries, [whole]) if summaries.parameters],
    )


def lower_bound(field: MeanField, data: Data | None, conditions: Conditions) -> tuple[Expr, Answer]:
    """The query and its answer. `data` are those of the fixed point, if there is one."""
    for variable in field.joint.model.variables.values():
        if not variable.law.normalised:
            cause = "the bound does not exist: the density of {} is declared only up to a constant"
            raise DoesNotExist(cause, Quoted(variable.symbol))
    terms, value = expected_terms(field), short_bound(field)
    mean = Terms(*(mean for _, mean in terms))
    if data is None:
        value = put_in(value, [each for each in field.parameters if not meaning_of(each.name)])

    entropies = [
        Step(_entropy_of(each.factor, field), "=", field.shown(each.entropy, each), where=each.factor.ranges)
        for each in field.summaries
    ]
    moments = [
        Step(field.asked(name), "=", field.shown(formula, each), where=ranges)
        for each in field.summaries
        for name, formula, ranges in field.moments(each, [plain(mean)])
    ]
    base = factors_in(conditions).args[1].content  # type: ignore[union-attr]
    scheme = base._replace(
        factors=[*base.factors, Step(Expected(LogJoint(), field.name), "=", mean)],
        expectations=[*base.expectations, *moments, *entropies],
        bound=value if data is not None else None,
    )
    query = Named(value, "ELBO", Under(field.name, Carried(scheme)))

    def explain(work: Working) -> None:
        work.say("The bound is the mean of the log joint density, plus the entropies of the factors. Term by term,")
        for logarithm, formula in terms:
            work.chain(Expected(logarithm, field.name), where=[field.general]).equals(formula)
        field.show_moments(work, [plain(mean)])
        for summaries in field.summaries:
            field.name_parameters(summaries, work)
        work.say("The entropies are" if entropies[1:] else "The entropy is")
        for step in entropies:
            work.chain(step.left, where=as_one_condition(step.where)).equals(step.right)
        if data is None:
            work.say("So")
            parts = (reduce(Total, plates_of(s.where)[1], _indexed(s.left, s.where)) for s in entropies)
            whole = Terms(*(Expected(logarithm, field.name) for logarithm, _ in terms), *parts)
            work.chain(query).equals(standing(value, whole)).box()
            work.answered.add(query)
        else:
            work.say("Adding them all up at the fixed point,")

    return query, Answer(value, explain)


def _entropies(field: MeanField) -> list[Expr]:
    return [along(each.factor.ranges, each.entropy) for each in field.summaries]


def _entropy_of(factor: BestFactor, field: MeanField) -> Expr:
    """A block's is tested as the mean of its log density."""
    entropy = summary("entropy", subject(factor.quantity, field.conditions))
    if not factor.block[1:]:
        return entropy
    logarithm = Terms(*(Log(law.density) for law in factor.laws))
    return standing(MeanOf(Negated(logarithm), field.conditions, *factor.block), entropy)


def _indexed(entropy: Expr, ranges: Sequence[Expr]) -> Expr:
    if not ranges:
        return entropy
    about = entropy.subject
    return summary("entropy", subject(rewritten(about.quantity, plates_of(ranges)[0]), about.conditions))
