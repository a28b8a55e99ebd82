"""`E`, `Var`, `SD`, `Cov`, `Corr` and `P`."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial

from sympy import Expr, Tuple, sqrt

from symbayes.algebra.conditions import AllOf
from symbayes.algebra.queries import Conditions, CovarianceOf, DeviationOf, MeanOf, ProbabilityOf, VarianceOf, subject
from symbayes.algebra.written import Factors, Fraction, Named, Root
from symbayes.derive.context import Answer, Context
from symbayes.derive.moments import averages as moments
from symbayes.derive.moments.bias import remark_on_bias
from symbayes.derive.moments.in_moments import InMoments
from symbayes.errors import InputError
from symbayes.model.working import Sentence
from symbayes.notation import tree
from symbayes.problem.queries.densities import density_reply
from symbayes.problem.questions.calls import QueryCall, Reply
from symbayes.problem.questions.conditioning import provide_possible, refuse_fractional_ranges
from symbayes.problem.reading.query_record import Query, Takes


def _of_one(kind: type, derive: Callable[[Expr, Conditions, Context], Answer]) -> Callable[[QueryCall], Reply]:
    def reply(call: QueryCall) -> Reply:
        call.only_argument()
        g, conditions, context, *_ = call.subject(needs_random=False)
        query = kind(g, conditions, *context.unknown_in(g, conditions))
        answer = derive(g, conditions, context)
        if kind is MeanOf:
            answer = answer.after(partial(remark_on_bias, query, answer.value, context))
        return Reply(query, answer)

    return reply


def _pair(call: QueryCall) -> tuple[Expr, Expr]:
    if len(call.arguments) not in (1, 2):
        raise InputError(f"write {call.node.name}[g, h | y]")
    lowered = [call.inside().operand(argument) for argument in call.arguments]
    for part in lowered:
        call.refuse_other_spaces(part)
    return lowered[0], lowered[-1]


def _covariance(call: QueryCall) -> Reply:
    g, h = _pair(call)
    query = moments.asked(CovarianceOf, Tuple(g, h), call.conditions, call.context)
    return Reply(query, moments.covariance(g, h, call.conditions, call.context))


def _correlation(call: QueryCall) -> Reply:
    conditions, context = call.conditions, call.context
    shared = _covariance(call)
    spreads = [moments.variance(part, conditions, context) for part in _pair(call)]
    value = context.facts(conditions).tidy(shared.answer.value / sqrt(spreads[0].value * spreads[1].value))
    deviations = (moments.asked(DeviationOf, part, conditions, context) for part in _pair(call))
    query = Named(Fraction(shared.query, Factors(*deviations)), "Corr", subject(Tuple(*_pair(call)), conditions))
    ask = Sentence("Find the correlation of {} and {}.", _pair(call))
    answers, nodes = (
        [shared.answer, *spreads],
        [moments.asked(VarianceOf, part, conditions, context) for part in _pair(call)],
    )
    route = InMoments(
        "Hence",
        (Fraction(shared.query, Root(Factors(*nodes))),),
        dict(zip([shared.query, *nodes], answers, strict=True)),
    )
    return Reply(query, Answer(value, lambda work: route.show(work, query, value, context.facts(conditions))), ask)


def _is_point_of_counts(call: QueryCall) -> bool:
    named = tree.as_named(call.arguments[0]) if len(call.arguments) == 1 else None
    return bool(named and getattr(call.lowering.scope.arrays.get(named[0]), "space", "") == "counts")


def _probability(call: QueryCall) -> Reply:
    if _is_point_of_counts(call):
        return density_reply(call)
    events = [call.inside().condition(argument) for argument in call.arguments]
    if not events:
        raise InputError("write an event, as in P(theta < 0.5 | y)")
    event = AllOf.of(events)
    refuse_fractional_ranges(event, call.context)
    context = provide_possible(event, call.lowering, call.context, only_discrete=True)
    query = moments.asked(ProbabilityOf, event, call.conditions, call.context)
    return Reply(query, moments.probability(event, call.conditions, context))


QUERIES = (
    Query("E", _of_one(MeanOf, moments.mean), takes=Takes.NUMERIC, is_average=True, is_by_means=True),
    Query("Var", _of_one(VarianceOf, moments.variance), takes=Takes.NUMERIC, is_average=True, is_by_means=True),
    Query("SD", _of_one(DeviationOf, moments.deviation), takes=Takes.NUMERIC, is_average=True),
    Query("Cov", _covariance, takes=Takes.NUMERIC, is_average=True, is_by_means=True),
    Query("Corr", _correlation, takes=Takes.NUMBER, is_average=True),
    *(Query(name, _probability, takes_values=True, is_average=True, is_by_means=True) for name in ("P", "Pr")),
)
