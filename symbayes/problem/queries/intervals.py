"""`equal_tail`, `hpd`, `lower_bound`, `upper_bound` and `interval`."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial

from sympy import Expr, Lambda

from symbayes.algebra.conditions import Equal
from symbayes.algebra.nodes import symbol, symbols_of
from symbayes.algebra.queries import summary
from symbayes.algebra.written import Decimal, plain
from symbayes.derive.context import Answer
from symbayes.derive.intervals.highest_density import hpd
from symbayes.derive.intervals.subject import IntervalSubject
from symbayes.derive.intervals.tails import bound, equal_tail
from symbayes.errors import InputError
from symbayes.model.working import Sentence
from symbayes.problem.queries.summaries import probability_option
from symbayes.problem.questions.calls import Asked, QueryCall, Reply

USUAL_LEVEL = Decimal("0.95")


def _about(asked: Asked) -> IntervalSubject:
    return IntervalSubject(asked.quantity, asked.conditions, asked.law(), asked.context)


def _target(asked: Asked) -> Sentence:
    given = [asked.conditions] * bool(asked.conditions.args)
    return Sentence("{}" + " given {}" * len(given), (asked.quantity, *given))


def _at_level(derive: Callable[[IntervalSubject, Expr], Answer], what: str, call: QueryCall) -> Reply:
    asked, level = call.subject(), probability_option(call, "level", USUAL_LEVEL)
    about = _about(asked)
    about.avoid(level)
    target = _target(asked)
    if (percent := plain(level) * 100).is_Rational and (percent * 10**4).is_Integer:
        ask = Sentence(f"Find the {float(percent):g}% {what} for {target.template}.", target.formulas)
    else:
        ask = Sentence(f"Find the {what} of probability {{}} for {target.template}.", (level, *target.formulas))
    return Reply(summary(call.node.name, asked.node, level=level), derive(about, level).after(about.found.explain), ask)


def _interval(call: QueryCall) -> Reply:
    from symbayes.derive.intervals.penalty import penalised_interval

    asked, node, lowering = call.subject(), call.option_node("penalty", "w"), call.inside()
    about, anonymous = _about(asked), symbol("the width")
    body = plain(lowering.function(node, [anonymous]))
    if unknown := asked.context.unknown_in(body, asked.conditions):
        raise InputError("a penalty depends on the width alone, not on {}", unknown[0], span=node.span)
    if anonymous not in symbols_of(body):
        raise InputError("a penalty must depend on the width, as in `let w(d) = 0.1 d`", span=node.span)
    about.avoid(body)
    width = symbol(about.letter(lowering.parameters_of(node)[0], "d", "s"))
    penalty = lowering.function(node, [width])
    template, formulas = _target(asked)
    ask = Sentence(
        f"Find the best interval for {template} under the penalty {{}} on its width.",
        (*formulas, Equal(penalty, penalty.args[0])),
    )
    answer = penalised_interval(about, penalty, width).after(about.found.explain)
    return Reply(summary("interval", asked.node, penalty=Lambda(anonymous, body)), answer, ask)


QUERIES = {
    "interval": _interval,
    "equal_tail": partial(_at_level, equal_tail, "equal-tail credible interval"),
    "hpd": partial(_at_level, hpd, "highest-density (HPD) set"),
    "lower_bound": partial(_at_level, partial(bound, is_lower=True), "lower credible bound"),
    "upper_bound": partial(_at_level, partial(bound, is_lower=False), "upper credible bound"),
}
