"""The closing sentence that sets a result beside an earlier one, where that is the point of asking for both."""

from __future__ import annotations

from collections.abc import Collection

from sympy import Expr

from symbayes.algebra.calculus import LimitOf
from symbayes.algebra.nodes import symbols_of
from symbayes.algebra.queries import (
    Average,
    DensityOf,
    DeviationOf,
    Distribution,
    Ends,
    MeanOf,
    ProbabilityOf,
    Subject,
    Summary,
    VarianceOf,
)
from symbayes.algebra.written import Approximate, Fraction, Log, Negated, Terms, plain
from symbayes.derive.laws.joint import informs
from symbayes.derive.working.lemmas import comes_to
from symbayes.derive.working.results import Result, unwrapped
from symbayes.model.working import Working

MOMENTS = {MeanOf: "mean", VarianceOf: "variance", DeviationOf: "standard deviation"}
_AVERAGES = MOMENTS | {ProbabilityOf: "probability"}
MAX_RECALLED = 12  # earlier results; a reader has forgotten any before those


def compare_with_earlier(work: Working, result: Result) -> None:
    """Results are compared within a part, so that no later question is answered ahead of its place."""
    if work.provisos:
        return
    keys = work.shown.of_kind("result")[: -MAX_RECALLED - 1 : -1]
    work.shown.add(("result", result))
    if isinstance(result.value, Distribution):
        _same_law(work, result, keys)
    elif keys and isinstance(result.node, LimitOf):
        from symbayes.derive.decisions.rivals import bound_minimax_risk

        bound_minimax_risk(work, result, keys)
    else:
        beside = (key[1] for key in keys if work.shown.is_in_this_part(key) and result.shares_lines_with(key[1]))
        for earlier in beside:
            if _compared(work, earlier, result):
                break


def _compared(work: Working, earlier: Result, later: Result) -> bool:
    for first, second in ((earlier, later), (later, earlier)):
        if any(compare(work, first, second) for compare in (_moved_by_data, _approximated, _shorter_interval)):
            return True
    if not all(isinstance(result.node, MeanOf | Summary) for result in (earlier, later)):
        return False
    from symbayes.derive.decisions.rivals import compare_losses

    return compare_losses(work, earlier, later)


def _moved_by_data(work: Working, prior: Result, posterior: Result) -> bool:
    before, after, context = prior.node, posterior.node, posterior.context
    if type(before) not in _AVERAGES or type(after) is not type(before) or before.body != after.body:
        return False
    assert isinstance(after, Average)
    if before.conditions.args or not (prior.is_number and posterior.is_number) or after.conditions.events:
        return False
    unknowns = context.unknown_in(after.body, after.conditions)
    if not unknowns or not all(informs(name, after.conditions, context) for name in unknowns):
        return False
    if not (side := context.all_facts().sign(posterior.value - prior.value)):
        return False
    verb, moment = "raised" if side == 1 else "lowered", _AVERAGES[type(after)]
    words = f"The data have {verb} the {moment} of {{}} from {{}} to {{}}."
    work.say(words, after.body, *(_rounded(result.value) for result in (prior, posterior)))
    work.vouch(posterior.value, ">" if side == 1 else "<", prior.value)
    return True


def _approximated(work: Working, exact: Result, rough: Result) -> bool:
    """The evidence and Laplace's value for it, or the logarithms of both."""
    nodes = exact.node, rough.node
    if are_logs := all(isinstance(node, Log) for node in nodes):
        nodes = unwrapped(nodes[0].args[0]), unwrapped(nodes[1].args[0])
    density, method = nodes[0], plain(nodes[1])
    if not (isinstance(density, DensityOf) and isinstance(method, Summary) and method.name == "laplace"):
        return False
    about = tuple(point.variable for point in density.points), density.conditions
    if about != (tuple(method.subject.quantity), method.conditions) or not (exact.is_number and rough.is_number):
        return False
    if not (side := exact.context.all_facts().sign(rough.value - exact.value)):
        return False
    larger, smaller = (rough, exact)[::side]
    operands = _rounded(larger.value), _rounded(smaller.value)
    gap = Terms(operands[0], Negated(operands[1])) if are_logs else Fraction(*operands)
    work.say(f"So the approximation is too {'high' if side == 1 else 'low'}, by{'' if are_logs else ' a factor of'}")
    work.chain(gap, inline=True).then("≈", plain(gap)).is_aside = True
    return True


def _shorter_interval(work: Working, shortest: Result, central: Result) -> bool:
    nodes = shortest.node, central.node
    if [node.name for node in nodes if isinstance(node, Summary)] != ["hpd", "equal_tail"]:
        return False
    intervals = shortest.value, central.value
    if nodes[0].args[1:] != nodes[1].args[1:] or not all(isinstance(ends, Ends) for ends in intervals):
        return False
    lengths = [ends.args[1] - ends.args[0] for ends in intervals]
    context = central.context
    if not all(context.data.is_numeric(length) and not length.is_infinite for length in lengths):
        return False
    if context.all_facts().sign(lengths[1] * 999 - lengths[0] * 1000) != 1:  # less would not show in their digits
        return False
    work.say("The highest-density interval is the shorter of the two.")
    return True


def _same_law(work: Working, result: Result, keys: Collection[tuple[str, Result]]) -> None:
    """As other data may lead to the same posterior."""
    about = result.node
    for key in keys:
        other, law = key[1].node, key[1].value
        is_rival = isinstance(other, Subject) and other.quantity == about.quantity and other.conditions.args
        if is_rival and {*other.conditions.args}.isdisjoint(about.conditions.args) and law == result.value:
            work.say("This is the same distribution as that of {}, from {}.", other, work.place_of(key))
            return


def _rounded(number: Expr) -> Expr:
    return number if number.is_Integer else Approximate(number)


def remark_on_equal_formula(work: Working, value: Expr, parts: Collection[Expr]) -> None:
    """Where a formula comes to an earlier result that it is not built on."""
    if not symbols_of(value) or value.is_Atom or not parts:
        return
    for about, earlier in work.shown.formulas.items():
        other, laws = about
        is_current = (about, earlier) in work.shown and work.shown.footing(other).laws == laws
        if is_current and other not in map(plain, parts) and comes_to(earlier, value, None):
            work.say("This is the same as {}, from {}.", other, work.place_of((about, earlier)))
            return
