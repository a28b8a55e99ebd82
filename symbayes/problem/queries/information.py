"""`quadratic_information`, `entropy`, `KL`, `mutual_information`, `fisher` and `observed_information`."""

from __future__ import annotations

from collections.abc import Callable

from sympy import Expr

from symbayes.algebra.queries import NO_CONDITIONS, Conditions, summary
from symbayes.algebra.written import plain
from symbayes.derive.context import Answer, Context
from symbayes.derive.information import entropy as information
from symbayes.derive.information import fisher
from symbayes.derive.laws.distribution import law_of
from symbayes.errors import InputError
from symbayes.model.working import Sentence
from symbayes.problem.questions.calls import QueryCall, Reply

Derivation = Callable[[Expr, Conditions, Context], Answer]


def _about_data(derive: Derivation, title: str, needs_variable: bool = False) -> Callable[[QueryCall], Reply]:
    def reply(call: QueryCall) -> Reply:
        name, asked = call.node.name, call.parameter() if needs_variable else call.subject()
        if not asked.conditions.args or needs_variable and not plain(asked.quantity).is_symbol:
            raise InputError(f"write {name}(theta | x): a variable, and the data that tell us about it")
        quantity = plain(asked.quantity) if needs_variable else asked.quantity
        ask = Sentence(f"Find the {title} about {{}} in {{}}.", (asked.quantity, asked.conditions))
        return Reply(summary(name, asked.node), derive(quantity, asked.conditions, asked.context), ask)

    return reply


def _entropy(call: QueryCall) -> Reply:
    asked = call.subject()
    answer = information.entropy(asked.quantity, asked.conditions, asked.context)
    return Reply(summary("entropy", asked.node), answer, Sentence("Find the entropy of {}.", (asked.node,)))


def _divergence(call: QueryCall) -> Reply:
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
    return Reply(query, information.divergence(asked.quantity, asked.conditions, base, asked.context), ask)


QUERIES = {
    "quadratic_information": _about_data(information.quadratic_information, "quadratic information"),
    "mutual_information": _about_data(information.mutual_information, "mutual information"),
    "fisher": _about_data(fisher.fisher, "Fisher information", needs_variable=True),
    "observed_information": _about_data(fisher.observed_information, "observed information", needs_variable=True),
    "entropy": _entropy,
    "KL": _divergence,
}
