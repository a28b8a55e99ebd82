"""`quadratic_information`, `entropy`, `KL`, `mutual_information`, `fisher` and `observed_information`."""

from __future__ import annotations

from collections.abc import Callable

from sympy import Expr

from symbayes.algebra.queries import NO_CONDITIONS, Conditions, parts_in, summary
from symbayes.algebra.written import plain
from symbayes.derive.context import Answer, Context
from symbayes.derive.laws.distribution import law_of
from symbayes.errors import InputError
from symbayes.model.working import Sentence
from symbayes.problem.questions.calls import QueryCall, Reply
from symbayes.problem.reading.query_record import Query, Takes


def _about_data(
    call: QueryCall, derive: Callable[[Expr, Conditions, Context], Answer], title: str, is_parameter: bool = False
) -> Reply:
    name, asked = call.node.name, call.parameter() if is_parameter else call.subject()
    quantity = plain(asked.quantity) if is_parameter else asked.quantity
    if not asked.conditions.args or is_parameter and not all(part.is_symbol for part in parts_in(quantity)):
        raise InputError(f"write {name}(theta | x): a variable, and the data that tell us about it")
    ask = Sentence(f"Find the {title} about {{}} in {{}}.", (asked.quantity, asked.conditions))
    return Reply(summary(name, asked.node), derive(quantity, asked.conditions, asked.context), ask)


def _quadratic_information(call: QueryCall) -> Reply:
    from symbayes.derive.information.entropy import quadratic_information

    return _about_data(call, quadratic_information, "quadratic information")


def _mutual_information(call: QueryCall) -> Reply:
    from symbayes.derive.information.entropy import mutual_information

    return _about_data(call, mutual_information, "mutual information")


def _fisher(call: QueryCall) -> Reply:
    from symbayes.derive.information.fisher import fisher

    return _about_data(call, fisher, "Fisher information", is_parameter=True)


def _observed_information(call: QueryCall) -> Reply:
    from symbayes.derive.information.fisher import observed_information

    return _about_data(call, observed_information, "observed information", is_parameter=True)


def _entropy(call: QueryCall) -> Reply:
    from symbayes.derive.information.entropy import entropy

    asked = call.subject()
    answer = entropy(asked.quantity, asked.conditions, asked.context)
    return Reply(summary("entropy", asked.node), answer, Sentence("Find the entropy of {}.", (asked.node,)))


def _divergence(call: QueryCall) -> Reply:
    from symbayes.derive.information.entropy import divergence

    if call.arguments[1:]:
        raise InputError("name the second distribution, as in KL(x, to=z)", span=call.arguments[1].span)
    asked = call.subject()
    if "to" in call.options:
        other = call.asking.subject(call.option_node("to"), call.lowering)
        query, base = summary("KL", asked.node, to=other.node), other.law()
        ask = Sentence("Find the divergence of {} from {}.", (asked.node, other.node))
    elif asked.conditions.args:
        query, base = summary("KL", asked.node), law_of(asked.quantity, NO_CONDITIONS, asked.context)
        ask = Sentence("Find the divergence of the posterior of {} from its prior.", (asked.quantity,))
    else:
        raise InputError("write KL(theta | y) for the posterior from the prior, or KL(theta, to=z)")
    return Reply(query, divergence(asked.quantity, asked.conditions, base, asked.context), ask)


QUERIES = (
    Query("quadratic_information", _quadratic_information, takes=Takes.NUMBER | Takes.ARRAY),
    Query("entropy", _entropy, takes=~Takes.SEVERAL),
    Query("KL", _divergence, ("to",), takes=~Takes.SEVERAL),
    Query("mutual_information", _mutual_information, takes=~Takes.SEVERAL),
    Query("fisher", _fisher, takes=Takes.NUMERIC, is_of_parameters=True),
    Query("observed_information", _observed_information, takes=Takes.NUMBER | Takes.LABEL, is_of_parameters=True),
)
