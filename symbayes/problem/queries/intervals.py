"""`equal_tail`, `hpd`, `lower_bound`, `upper_bound` and `interval`."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial

from sympy import Expr

from symbayes.algebra.queries import summary
from symbayes.algebra.written import Decimal
from symbayes.derive.context import Answer
from symbayes.derive.interval_hpd import hpd
from symbayes.derive.interval_subject import IntervalSubject
from symbayes.derive.intervals import bound, equal_tail
from symbayes.model.working import Sentence
from symbayes.problem.asking import Asked, QueryCall, Reply
from symbayes.problem.queries.summaries import probability_option

USUAL_LEVEL = Decimal("0.95")


def _about(asked: Asked) -> IntervalSubject:
    return IntervalSubject(asked.quantity, asked.conditions, asked.law(), asked.context)


def _at_level(derive: Callable[[IntervalSubject, Expr], Answer], what: str, call: QueryCall) -> Reply:
    asked, level = call.subject(), probability_option(call, "level", USUAL_LEVEL)
    about = _about(asked)
    ask = Sentence(f"Find the {what} for {{}} at level {{}}.", (asked.node, level))
    return Reply(summary(call.node.name, asked.node, level=level), derive(about, level).after(about.found.explain), ask)


QUERIES = {
    "equal_tail": partial(_at_level, equal_tail, "equal-tail credible interval"),
    "hpd": partial(_at_level, hpd, "credible set of highest density"),
    "lower_bound": partial(_at_level, partial(bound, is_lower=True), "lower credible bound"),
    "upper_bound": partial(_at_level, partial(bound, is_lower=False), "upper credible bound"),
}
