"""`test`, `threshold`, `decide`, `value_of_information` and `bayes_factor`."""

from __future__ import annotations

from sympy import Expr, S

from symbayes.algebra.nodes import Label
from symbayes.algebra.queries import NO_CONDITIONS, Summary, labelled, subject, summary
from symbayes.algebra.written import Negated, plain
from symbayes.derive.working.wording import listed
from symbayes.errors import InputError
from symbayes.model.working import Sentence
from symbayes.problem.questions.calls import Asked, QueryCall, Reply
from symbayes.problem.reading.query_record import Query

_COSTS = ("false_accept", "false_reject")


def _costs(call: QueryCall) -> dict[str, Expr]:
    return {name: call.option(name) for name in _COSTS}


def _null(call: QueryCall) -> Expr:
    event = call.event()
    if not call.context.unknown_in(event, call.conditions):
        raise InputError("a hypothesis is a statement about an unknown, such as theta <= 0.05")
    return event


def _test(call: QueryCall) -> Reply:
    from symbayes.derive.decisions import actions

    null, costs = _null(call), _costs(call)
    ask = Sentence(
        "Test {}, if accepting it wrongly costs {} and rejecting it wrongly costs {}.", (null, *costs.values())
    )
    answer = actions.test(null, call.conditions, costs["false_accept"], costs["false_reject"], call.context)
    return Reply(summary("test", subject(plain(null), call.conditions), **costs), answer, ask)


def _threshold(call: QueryCall) -> Reply:
    from symbayes.derive.decisions import actions

    costs = _costs(call)
    if call.arguments:
        raise InputError("write threshold(false_accept=a0, false_reject=a1)")
    question = (
        "Below what posterior probability is a hypothesis rejected, "
        "if accepting it wrongly costs {} and rejecting it wrongly costs {}?"
    )
    answer = actions.threshold(costs["false_accept"], costs["false_reject"], call.context)
    return Reply(
        summary("threshold", subject(S.One, NO_CONDITIONS), **costs), answer, Sentence(question, tuple(costs.values()))
    )


def _actions(call: QueryCall, name: str, asked: Asked, averaged: bool) -> tuple[dict[Expr, Expr], bool, Expr]:
    """Each action's formula; whether these are utilities; and the query, which always holds losses."""
    inside = call.inside(NO_CONDITIONS if averaged else None)
    word = getattr(call.options.get("utility"), "name", "")
    is_flag = word.lower() in ("true", "false") and word not in call.lowering.scope.known  # or an action has that name
    utility = is_flag and call.flag("utility")
    payoffs = {Label(action): inside.scalar(node) for action, node in call.other_options().items()}
    if len(payoffs) < 2:
        example = f"{call.node.name}(theta | y, treat=1 - theta, wait=5 theta)"
        raise InputError(f"name at least two actions with their losses, as in {example}")
    losses = ((action.text, Negated(payoff) if utility else payoff) for action, payoff in payoffs.items())
    return payoffs, utility, Summary(name, asked.node, *labelled(losses))


def _decide(call: QueryCall) -> Reply:
    from symbayes.derive.decisions import actions

    asked = call.subject()
    payoffs, utility, query = _actions(call, "decide", asked, averaged=False)
    ask = Sentence(f"Choose between {listed(len(payoffs))}.", tuple(payoffs))
    return Reply(query, actions.decide(payoffs, asked.conditions, asked.context, utility), ask)


def _value_of_information(call: QueryCall) -> Reply:
    from symbayes.derive.decisions.worth import value_of_information

    asked = call.subject()
    payoffs, utility, query = _actions(call, "value_of_information", asked, averaged=True)
    learned = asked.conditions if asked.conditions.args else asked.quantity
    ask = Sentence(
        f"What is it worth to learn {{}} before choosing between {listed(len(payoffs))}?", (learned, *payoffs)
    )
    return Reply(query, value_of_information(payoffs, asked.conditions, asked.context, utility), ask)


def _bayes_factor(call: QueryCall) -> Reply:
    from symbayes.derive.decisions import actions

    null = _null(call)
    if not call.conditions.args:
        raise InputError("a Bayes factor weighs data: write bayes_factor(theta <= c | y)")
    answer = actions.bayes_factor(null, call.conditions, call.context)
    return Reply(
        summary("bayes_factor", subject(plain(null), call.conditions)),
        answer,
        Sentence("Find the Bayes factor for {}.", (null,)),
    )


QUERIES = (
    Query("test", _test, _COSTS),
    Query("threshold", _threshold, _COSTS, has_subject=False),
    Query("decide", _decide, names_actions=True),
    Query("value_of_information", _value_of_information, names_actions=True),
    Query("bayes_factor", _bayes_factor),
)
