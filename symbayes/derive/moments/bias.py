"""Knows an estimator and its loss in a formula, and says what its mean over the data shows of its bias."""

from __future__ import annotations

from typing import NamedTuple

from sympy import Expr, Symbol

from symbayes.algebra.nodes import has_arrays, symbols_of
from symbayes.algebra.queries import Conditions, MeanOf, Summary
from symbayes.algebra.written import Answered, Named, Negated, Raised, Terms, plain
from symbayes.derive.context import Context
from symbayes.derive.laws.joint import informs
from symbayes.derive.working.conclusion import is_readable
from symbayes.model.working import Working

_POINTS = ("mle", "estimate", "mode", "median")


def estimand(rule: Expr) -> Symbol | None:
    """The parameter, if the rule is a query that estimates one."""
    while isinstance(rule, Named):
        rule = rule.args[0]
    query = rule.args[1] if isinstance(rule, Answered) else None
    if isinstance(query, MeanOf):
        about = query.body
    elif isinstance(query, Summary) and query.name in _POINTS:
        about = query.subject.quantity
    else:
        return None
    return about if type(about) is Symbol else None


class Scored(NamedTuple):
    """`loss` is written out, with the rule and the truth in it."""

    loss: Expr
    rule: Expr
    truth: Expr
    is_named: bool


def scored_rule(g: Expr, context: Context) -> Scored | None:
    """For `L(d, θ)` or `(d - θ)²`, where `d` is a formula in data and `θ` is their parameter."""
    base, model = g.args[0] if isinstance(g, Raised) and g.args[1] == 2 else None, context.model
    if isinstance(g, Named) and len(g.args) == 4:
        loss, sides = g.args[0], g.args[2:]
    elif isinstance(base, Terms) and len(base.args) == 2 and isinstance(base.args[1], Negated):
        loss, sides = g, (base.args[0], base.args[1].args[0])
    else:
        return None
    for rule, truth in (sides, sides[::-1]):
        data = model.random_in(plain(rule))
        if data and all(truth in model.law_of(name).symbols for name in data):
            return Scored(loss, rule, truth, isinstance(g, Named))
    return None


def is_over_samples(statistic: Expr, conditions: Conditions, context: Context) -> bool:
    """Whether it is a formula in data alone, all of whose parameters are held fixed."""
    g = plain(statistic)
    names = context.unknown_in(g, conditions)
    if not names or has_arrays(g) or conditions.events or not {*names} <= context.model.variables.keys():
        return False
    above = {parent for variable in context.model.variables.values() for parent in variable.parents}
    return (
        symbols_of(g).isdisjoint(above)
        and all(context.model.variables[name].parents <= {*conditions.observed} for name in names)
        and not any(informs(name, conditions, context) for name in names)
    )


def remark_on_bias(query: MeanOf, value: Expr, context: Context, work: Working) -> None:
    """Of a query that estimates a parameter; or of any other statistic, where its mean is just a parameter."""
    rule, conditions, target = query.body, query.conditions, estimand(query.body)
    is_statistic = target is not None or not plain(rule).is_symbol
    if not (is_statistic and is_readable(value) and is_over_samples(rule, conditions, context)):
        return
    facts, constants = context.facts(conditions), symbols_of(plain(rule)) - context.model.variables.keys()
    is_known = all(facts.is_whole(name) or name in context.data.symbols for name in constants)  # as a size is
    is_parameter = is_known and type(value) is Symbol and not facts.is_whole(value)
    if (target := target or (value if is_parameter else None)) is None or context.data.values_in(value - target):
        return
    bias = facts.tidy(value - target)

    def remark(work: Working) -> None:
        if bias == 0:
            work.say("So this estimator of {} is unbiased.", target)
            return
        if side := facts.sign(bias):
            work.say(f"So this estimator of {{}} is biased {'upwards' if side == 1 else 'downwards'}:", target)
        else:
            work.say("So the bias of this estimator of {} is", target)
        work.chain(Terms(query, Negated(target)), inline=True).equals(bias)

    work.remarks.setdefault(query, remark)
