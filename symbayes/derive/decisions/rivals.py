"""What follows from setting the losses of two rules side by side, or a rule's risk beside a limit of Bayes risks."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from enum import Enum
from typing import NamedTuple

from sympy import Expr, S, Symbol, Tuple

from symbayes.algebra.calculus import LimitOf
from symbayes.algebra.conditions import AnyOf, Equal, Less
from symbayes.algebra.kernel import Support
from symbayes.algebra.nodes import has_arrays, symbol, symbols_of
from symbayes.algebra.queries import Conditions, MeanOf, Summary, observed
from symbayes.algebra.rational import same
from symbayes.algebra.written import Negated, Terms, plain, rewritten, substitute
from symbayes.derive.context import Context
from symbayes.derive.formulas.extrema import allowed_ranges
from symbayes.derive.moments.bias import scored_rule
from symbayes.derive.moments.in_moments import at_given_values
from symbayes.derive.working.conclusion import is_readable
from symbayes.derive.working.results import Result, unwrapped
from symbayes.errors import CannotDerive
from symbayes.kernels.equations import exact_solutions
from symbayes.kernels.products import indicator
from symbayes.kernels.regions import regions
from symbayes.model.facts import Facts
from symbayes.model.working import Working

_GUESS = symbol("the estimate")


class Kind(Enum):
    RISK = "risk"
    POSTERIOR = "posterior expected loss"
    INTEGRATED = "integrated risk"


class Score(NamedTuple):
    """An average loss. `rule` is None for the least that any rule has."""

    kind: Kind
    loss: Expr  # of `_GUESS`
    truth: Expr
    conditions: Conditions | None
    rule: Expr | None

    def is_rival_of(self, other: Score) -> bool:
        is_alike = (self.kind, self.truth, self.conditions) == (other.kind, other.truth, other.conditions)
        return is_alike and self.rule != other.rule and same(self.loss, other.loss)


def _score(node: Expr, context: Context) -> Score | None:
    if has_arrays(node):
        return None
    if isinstance(node, Summary) and node.name in ("expected_loss", "bayes_risk"):
        truth, loss = plain(node.subject.quantity), node.options["loss"]
        body = substitute(loss.expr, dict(zip(loss.variables, (_GUESS, truth), strict=True)))
        is_prior = node.name == "bayes_risk"
        return Score(
            Kind.INTEGRATED if is_prior else Kind.POSTERIOR, body, truth, None if is_prior else node.conditions, None
        )
    if not isinstance(node, MeanOf):
        return None
    if not node.conditions.args and (risk := _score(unwrapped(node.body), context)) and risk.kind == Kind.RISK:
        return risk._replace(kind=Kind.INTEGRATED, conditions=None)
    if (scored := scored_rule(node.body, context)) is None:
        return None
    loss = plain(rewritten(scored.loss, {scored.rule: _GUESS}))
    unknown = context.unknown_in(scored.truth, node.conditions), context.unknown_in(scored.rule, node.conditions)
    if all(unknown) or scored.truth in symbols_of(plain(scored.rule)):
        return None
    return Score(Kind.POSTERIOR if unknown[0] else Kind.RISK, loss, scored.truth, node.conditions, scored.rule)


def compare_losses(work: Working, earlier: Result, later: Result) -> bool:
    context = later.context
    first, second = _score(earlier.node, context), _score(later.node, context)
    if not (first and second and first.is_rival_of(second)) or Tuple(earlier.value, later.value).has(S.Infinity):
        return False
    facts = context.all_facts()
    gap = facts.tidy(later.value - earlier.value)
    if not (is_readable(gap) or later.is_number and earlier.is_number):
        return False
    side = facts.side(gap)
    if gap == 0:
        names = ("the Bayes rule" if score.rule is None else "{}" for score in (first, second))
        rules = (score.rule for score in (first, second) if score.rule is not None)
        work.say(f"So {' and '.join(names)} have the same {first.kind.value}.", *rules)
        work.vouch(later.value, "=", earlier.value)
    elif side:
        (better, low), (worse, high) = ((first, earlier), (second, later))[::side]
        if worse.rule is None:
            return False  # the rule knows more than the Bayes rule was allowed to
        _show_excess(work, better, worse, Terms(*_sides(high, low, facts)), facts.tidy(side * gap), facts)
    elif first.rule is not None and second.rule is not None and (where := _where_less(gap, first.truth, context)):
        work.say(f"The {first.kind.value} of {{}}, less that of {{}}, is", second.rule, first.rule)
        work.chain(Terms(*_sides(later, earlier, facts)), inline=True).equals(gap)
        work.say("So neither rule is always the better: {} is, exactly when {}.", second.rule, where)
        work.vouch(gap, "<", S.Zero, [where])
        work.vouch(gap, ">=", S.Zero, [where.negated()])
    else:
        return False
    return True


def _sides(high: Result, low: Result, facts: Facts) -> tuple[Expr, Expr]:
    return at_given_values(high.value, facts), Negated(at_given_values(low.value, facts))


def _show_excess(work: Working, better: Score, worse: Score, difference: Expr, gap: Expr, facts: Facts) -> None:
    if better.rule is None:
        work.say(f"The {worse.kind.value} of {{}} exceeds that of the Bayes rule by", worse.rule)
    else:
        work.say(f"The {worse.kind.value} of {{}} exceeds that of {{}} by", worse.rule, better.rule)
    chain = work.chain(difference, inline=True).equals(at_given_values(gap, facts))
    if better.rule is None or facts.data.is_numeric(gap):
        return
    is_strict = facts.sign(gap) == 1
    chain.then(">" if is_strict else ">=", S.Zero)
    verdict = "the better rule" if is_strict else "at least as good"
    if better.kind == Kind.RISK and better.truth not in facts.data.symbols:
        work.say(f"So {{}} is {verdict}, whatever {{}} is.", better.rule, better.truth)
    else:
        work.say(f"So {{}} is {verdict}.", better.rule)


def _where_less(gap: Expr, truth: Expr, context: Context) -> Expr | None:
    """The values of the parameter at which it is negative, if they are some but not all."""
    if symbols_of(gap) != {truth} or len(spans := _ranges(truth, context)) != 1:
        return None
    support, facts = spans[0], context.facts()
    below, above = (regions(indicator(Less(side * gap, S.Zero)), truth, support, facts) for side in (1, -1))
    if support.discrete or not (below and above) or any(part.conditions or part.factors for part in below + above):
        return None
    return AnyOf.of([part.support.condition(truth) for part in below])


def _ranges(name: Symbol, context: Context) -> list[Support]:
    """Empty where they cannot be found, since a remark is no reason to refuse an answer."""
    try:
        return allowed_ranges(name, S.Zero, context)
    except CannotDerive:
        return []


def bound_minimax_risk(work: Working, limit: Result, keys: Sequence[tuple[str, Result]]) -> None:
    """After a limit of Bayes risks."""
    node, ends, context = limit.node, {}, limit.context
    while isinstance(node, LimitOf):
        node, ends[node.args[1]] = unwrapped(node.body), plain(node.args[2])
    if not (isinstance(node, Summary) and node.name == "bayes_risk" and is_readable(limit.value)):
        return
    least = _score(node, context)
    if not (least and _only_prior_moves(least, node.conditions, ends, context)):
        return
    opening = "No rule's largest risk is below a Bayes risk, so the minimax risk is"
    if limit.value is S.Infinity:
        work.say(f"{opening} infinite.")
    elif context.all_facts().sign(limit.value) == 1:
        work.say(f"{opening} at least {{}}.", limit.value)
        for key in keys:
            if limit.shares_lines_with(key[1]) and _attains(work, key, least, limit, node.conditions):
                break


def _only_prior_moves(least: Score, seen: Conditions, ends: Mapping[Symbol, Expr], context: Context) -> bool:
    """Whether these limits run through proper priors on one support, with the likelihood and the loss left alone."""
    model, facts = context.model, context.all_facts()
    if (prior := model.variables.get(least.truth)) is None or prior.parents or not prior.law.normalised:
        return False
    below = [variable for variable in model.ancestry(seen.observed) if variable is not prior]
    fixed = Tuple(least.loss, *prior.law.support[:2], *(part for v in below for part in (*v.law.symbols, *v.plates)))
    are_data = not seen.events and all(v.parents and v.symbol in seen.observed for v in below)
    if not are_data or ends.keys() & symbols_of(fixed):
        return False
    return all(
        any(end in span[:2] or facts.holds(span.condition(end)) for span in _ranges(name, context))
        for name, end in ends.items()
    )


def _attains(work: Working, key: tuple[str, Result], least: Score, bound: Result, seen: Conditions) -> bool:
    """Whether a rule of the same data has that for its constant risk, perhaps with a constant of its own chosen."""
    (_, earlier), context, theta = key, bound.context, least.truth
    risk = _score(earlier.node, context)
    if not (risk and risk.rule is not None and risk.conditions == Conditions(observed(theta))):
        return False
    rule, facts = plain(risk.rule), context.all_facts()
    is_constant = theta not in symbols_of(earlier.value) | context.data.symbols
    if not (is_constant and same(risk.loss, least.loss)) or context.unknown_in(rule, seen):
        return False
    opening, place = "From {}, {} has this risk for every {}", work.place_of(key)
    if (gap := facts.tidy(earlier.value - bound.value)) == 0:
        work.say(f"{opening}, so it is minimax.", place, risk.rule, theta)
        return True
    in_model = {name for variable in context.model.variables.values() for name in variable.law.symbols}
    free = [*symbols_of(gap) & symbols_of(rule) - in_model - symbols_of(bound.value)]
    if len(free) != 1 or len(solutions := exact_solutions([gap], free, facts) or []) != 1:
        return False
    choice = Equal(free[0], solutions[0][free[0]])
    work.say(f"{opening} when {{}}, so that rule is minimax.", place, risk.rule, theta, choice)
    work.vouch(substitute(earlier.value, solutions[0]), "=", bound.value)
    return True
