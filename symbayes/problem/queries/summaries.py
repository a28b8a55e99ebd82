"""`mode`, `median`, `quantile` and `mle`."""

from __future__ import annotations

from sympy import Expr, S

from symbayes.algebra.conditions import AllOf, Less
from symbayes.algebra.queries import has_parts, summary
from symbayes.algebra.written import plain, substitute
from symbayes.derive.context import Answer, in_turn
from symbayes.errors import InputError
from symbayes.model.working import Sentence
from symbayes.problem.questions.calls import Asked, QueryCall, Reply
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
    call.context.provide([] if verdict else [inside])
    return value


def _finding(what: str, asked: Asked, *formulas: Expr) -> Sentence:
    given = [asked.conditions] * bool(asked.conditions.args)
    return Sentence(f"Find the {what} of {{}}{' given {}' * len(given)}.", (*formulas, asked.quantity, *given))


def _mode(call: QueryCall) -> Reply:
    from symbayes.derive.points.modes import mode

    asked = call.subject()
    if has_parts(plain(asked.quantity)):
        from symbayes.derive.points.array_modes import array_mode

        return Reply(query := summary("mode", asked.node), array_mode(query, asked.context), _finding("mode", asked))
    found = asked.law()
    answer = mode(asked.quantity, asked.conditions, found, asked.context)
    ask = _finding("mode", asked)
    return Reply(summary("mode", asked.node), answer.after(found.explain), ask)


def _quantile_of(asked: Asked, p: Expr, name: str) -> Answer:
    from symbayes.derive.points.quantiles import quantile

    found = asked.law()
    answer = quantile(asked.quantity, asked.conditions, found, p, asked.context, name)
    return answer.after(found.explain)


def _median(call: QueryCall) -> Reply:
    asked = call.subject()
    ask = _finding("median", asked)
    return Reply(summary("median", asked.node), _quantile_of(asked, S.Half, "q"), ask)


def _quantile(call: QueryCall) -> Reply:
    asked, p = call.subject(), probability_option(call, "p")
    ask = _finding("{} quantile", asked, p)
    return Reply(summary("quantile", asked.node, p=p), _quantile_of(asked, p, "q"), ask)


def _mle(call: QueryCall) -> Reply:
    from symbayes.derive.laws.likelihood import mle

    asked = call.parameter()
    g, context = plain(asked.quantity), asked.context
    if has_parts(g):
        from symbayes.derive.points.array_modes import array_mle

        ask = Sentence("Find the maximum likelihood estimate of {}.", (asked.quantity,))
        return Reply(query := summary("mle", asked.node), array_mle(query, context), ask)
    estimates = {x: mle(x, asked.conditions, context) for x in context.unknown_in(g, asked.conditions)}
    value = context.facts(asked.conditions).tidy(substitute(g, {x: answer.value for x, answer in estimates.items()}))
    explain = in_turn(*(answer.explain for answer in estimates.values()))
    ask = Sentence("Find the maximum likelihood estimate of {}.", (asked.quantity,))
    return Reply(summary("mle", asked.node), Answer(value, explain), ask)


QUERIES = (
    Query("mode", _mode, is_point=True),
    Query("median", _median, takes=Takes.NUMBER, is_point=True),
    Query("quantile", _quantile, ("p",), Takes.NUMBER, is_point=True),
    Query("mle", _mle, is_point=True),
)
