"""`equal_tail`, `hpd`, `lower_bound`, `upper_bound` and `interval`."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING

from sympy import Expr, Lambda

from symbayes.algebra.conditions import Equal
from symbayes.algebra.nodes import symbol, symbols_of
from symbayes.algebra.queries import has_parts, summary
from symbayes.algebra.written import Decimal, plain
from symbayes.derive.context import Answer
from symbayes.errors import InputError
from symbayes.model.working import Sentence
from symbayes.problem.queries.summaries import probability_option
from symbayes.problem.questions.calls import Asked, QueryCall, Reply
from symbayes.problem.reading.query_record import Query, Takes

if TYPE_CHECKING:
    from symbayes.derive.intervals.subject import IntervalSubject

USUAL_LEVEL = Decimal("0.95")


def _about(call: QueryCall, asked: Asked) -> IntervalSubject:
    from symbayes.derive.intervals.subject import IntervalSubject

    about = IntervalSubject(asked.quantity, asked.conditions, asked.law(), asked.context)
    ends = [name for name, line in call.lowering.scope.definitions.items() if line.part and line.body == call.node]
    about.own_names = (ends[0], ends[1]) if len(ends) == 2 else None
    return about


def _at_level(
    call: QueryCall,
    asked: Asked,
    derive: Callable[[IntervalSubject, Expr], Answer],
    what: str,
    shortcut: Callable[[IntervalSubject, Expr], Answer | None] | None = None,
) -> Reply:
    level = probability_option(call, "level", USUAL_LEVEL)
    about = _about(call, asked)
    about.avoid(level)
    if (percent := plain(level) * 100).is_Rational and (percent * 10**4).is_Integer:
        ask = asked.exercise(f"Find the {float(percent):g}% {what} for")
    else:
        ask = asked.exercise(f"Find the {what} of probability {{}} for", level)
    answer = shortcut and shortcut(about, level) or derive(about, level).after(about.found.explain)
    return Reply(summary(call.node.name, asked.node, level=level), answer, ask)


def _equal_tail(call: QueryCall) -> Reply:
    from symbayes.derive.intervals.monotone import equal_tail_by_argument
    from symbayes.derive.intervals.tails import equal_tail

    return _at_level(call, call.subject(), equal_tail, "equal-tail credible interval", equal_tail_by_argument)


def _bound(side: str, call: QueryCall) -> Reply:
    from symbayes.derive.intervals.tails import bound

    return _at_level(call, call.subject(), partial(bound, is_lower=side == "lower"), f"{side} credible bound")


def _hpd(call: QueryCall) -> Reply:
    from symbayes.derive.intervals.highest_density import hpd

    asked = call.subject()
    if not has_parts(plain(asked.quantity)):
        return _at_level(call, asked, hpd, "highest-density (HPD) set")
    from symbayes.derive.intervals.regions import region

    level = probability_option(call, "level", USUAL_LEVEL)
    query = summary("hpd", asked.node, level=level)
    ask = Sentence("Find the region of highest density that has probability {} for {}.", (level, asked.node))
    return Reply(query, region(query, asked.context), ask)


def _interval(call: QueryCall) -> Reply:
    from symbayes.derive.intervals.penalty import penalised_interval

    if "level" in call.options and "penalty" not in call.options:
        raise InputError("for a credible interval at a level, write equal_tail(...) or hpd(...)")
    asked, node, lowering = call.subject(), call.option_node("penalty", "w"), call.inside()
    about, anonymous = _about(call, asked), symbol("the width")
    body = plain(lowering.function(node, [anonymous]))
    if unknown := asked.context.unknown_in(body, asked.conditions):
        raise InputError("a penalty depends on the width alone, not on {}", unknown[0], span=node.span)
    if anonymous not in symbols_of(body):
        raise InputError("a penalty must depend on the width, as in `let w(d) = 0.1 d`", span=node.span)
    about.avoid(body)
    width = symbol(about.letter(lowering.parameters_of(node)[0], "d", "s"))
    penalty = lowering.function(node, [width])
    under = Sentence(" under the penalty {} on its width.", (Equal(penalty, penalty.args[0]),))
    ask = asked.exercise("Find the best interval for", after=under)
    answer = penalised_interval(about, penalty, width).after(about.found.explain)
    return Reply(summary("interval", asked.node, penalty=Lambda(anonymous, body)), answer, ask)


QUERIES = (
    Query("equal_tail", _equal_tail, ("level",), Takes.NUMBER, shaded_as="equal-tail interval"),
    Query("hpd", _hpd, ("level",), shaded_as="HPD interval"),
    Query("lower_bound", partial(_bound, "lower"), ("level",), Takes.NUMBER, shaded_as="one-sided interval"),
    Query("upper_bound", partial(_bound, "upper"), ("level",), Takes.NUMBER, shaded_as="one-sided interval"),
    Query("interval", _interval, ("penalty",), Takes.NUMBER, shaded_as="optimal interval"),
)
