"""`mode`, `median`, `quantile` and `mle`."""

from __future__ import annotations

from sympy import Expr, S

from symbayes.algebra.calculus import Computed
from symbayes.algebra.conditions import AllOf, Less
from symbayes.algebra.nodes import contains, has_arrays
from symbayes.algebra.queries import has_parts, summary
from symbayes.algebra.written import Named, plain
from symbayes.errors import InputError
from symbayes.model.working import Sentence
from symbayes.problem.questions.calls import QueryCall, Reply
from symbayes.problem.reading.query_record import Query, Takes


def probability_option(call: QueryCall, name: str, default: Expr | None = None) -> Expr:
    """A named argument that lies strictly between 0 and 1."""
    value = call.option(name, default, example="0.95")
    facts = call.context.all_facts()
    inside = AllOf(Less(S.Zero, plain(value)), Less(plain(value), S.One))
    verdict = facts.holds(inside)
    if verdict is False:
        number = facts.data.put_in(plain(value))
        advice = (
            f"; for {float(number):g}% write {float(number) / 100:g}" if number.is_Number and 1 < number < 100 else ""
        )
        raise InputError(f"{name} must lie between 0 and 1{advice}", span=call.options[name].span)
    if not verdict:  # the question takes this for granted, so it is no condition on the answer
        call.context.assumed += (inside,)
        call.context.within.append(inside)
    return value


def _mode(call: QueryCall) -> Reply:
    from symbayes.derive.points.maxima import mode_of

    asked = call.subject()
    answer = mode_of(asked.quantity, asked.conditions, asked.law, asked.context)
    return Reply(summary("mode", asked.node), answer, asked.exercise("Find the mode of"))


def _quantile(call: QueryCall) -> Reply:
    from symbayes.derive.points.quantiles import quantile

    asked = call.subject()
    if call.query.options:
        p = probability_option(call, "p")
        query, ask = summary("quantile", asked.node, p=p), asked.exercise("Find the {} quantile of", p)
    else:
        p, query, ask = S.Half, summary("median", asked.node), asked.exercise("Find the median of")
    found = asked.law()
    return Reply(query, quantile(asked.quantity, asked.conditions, found, p, asked.context).after(found.explain), ask)


def _mle(call: QueryCall) -> Reply:
    from symbayes.derive.points.maxima import at_estimates, estimates_in, mle_of

    asked = call.parameter()
    ask = Sentence("Find the maximum likelihood estimate of {}.", (asked.quantity,))
    g, conditions, context = plain(asked.quantity), asked.conditions, asked.context
    parts = estimates_in(g, conditions, context)
    query, answer = summary("mle", asked.node), mle_of(g, parts, conditions, context)
    is_searched = any(contains(part.value, Computed) for part in parts.values())
    if is_searched and not (g.is_symbol or has_parts(g) or has_arrays(g)):
        # The checker can test each number that a search found, but not afford to repeat the search.
        query = Named(at_estimates(asked.quantity, parts, conditions), "mle", asked.node)
    return Reply(query, answer, ask)


QUERIES = (
    Query("mode", _mode, is_point=True),
    Query("median", _quantile, takes=Takes.NUMBER, is_point=True),
    Query("quantile", _quantile, ("p",), Takes.NUMBER, is_point=True),
    Query("mle", _mle, is_of_parameters=True, is_point=True),
)
