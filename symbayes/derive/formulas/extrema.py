"""The least and the greatest of a formula, over all the values that its variables are allowed."""

from __future__ import annotations

from collections.abc import Sequence
from functools import reduce

from sympy import Expr, Symbol, Tuple

from symbayes.algebra.calculus import ExtremumOf
from symbayes.algebra.conditions import InRange, Largest, Least
from symbayes.algebra.kernel import Support
from symbayes.algebra.nodes import symbols_of
from symbayes.algebra.samples import loose_elements
from symbayes.algebra.written import Named, Vector, plain, substitute
from symbayes.derive.context import Answer, Context
from symbayes.derive.formulas.optimum import Best, Optimum
from symbayes.derive.formulas.shifts import are_mirror_images
from symbayes.derive.working.lemmas import show_result
from symbayes.derive.working.wording import hatted, listed
from symbayes.errors import CannotDerive, DoesNotExist
from symbayes.kernels.products import indicator
from symbayes.kernels.regions import regions
from symbayes.model.working import Working

_NOT_AN_INTERVAL = "the conditions on {} do not make one interval; `assume` a range for it"


def allowed_ranges(x: Symbol, body: Expr, context: Context, needs: Sequence[Expr] = ()) -> list[Support]:
    """What the model and the assumptions leave to `x`; data bound it only if the formula has them."""
    model, facts = context.model, context.all_facts()
    gaps = model.law_of(x).restrictions() if x in model.variables else []
    about = [
        condition
        for condition in (*facts.conditions, *gaps, *needs)
        if x in symbols_of(condition) and {*model.random_in(condition)} <= {x, *symbols_of(body)}
    ]
    whole = Support(discrete=any(isinstance(test, InRange) and test.args[0] == x for test in about))
    parts = regions(indicator(*about), x, whole, facts.within(x, Support()))
    is_in_doubt = parts[1:] and any(part.conditions for part in parts)
    if not parts or is_in_doubt or any(part.factors or loose_elements(Tuple(*part.support[:2])) for part in parts):
        raise CannotDerive(_NOT_AN_INTERVAL, x)
    ranges = [part.support for part in parts]
    return sorted(ranges, key=lambda span: sum(bool(facts.at_most(other.upper, span.lower)) for other in ranges))


def allowed_values(x: Symbol, body: Expr, context: Context, needs: Sequence[Expr] = ()) -> Support:
    first, *others = allowed_ranges(x, body, context, needs)
    if others:
        raise CannotDerive(_NOT_AN_INTERVAL, x)
    return first


def over_ranges(
    name: str, body: Expr, x: Symbol, ranges: Sequence[Support], context: Context, letter: str = ""
) -> tuple[Expr, Answer]:
    """The query and its answer. The working calls the body by `letter`, if it has one already."""
    if not ranges[1:]:
        return (query := extremum_of(name, body, x, ranges[0])), extremum(query, context, letter)
    kind, value_name = (Largest, "maximum") if "max" in name else (Least, "minimum")
    queries = [extremum_of(value_name, body, x, part) for part in ranges]
    answers, facts = [extremum(query, context, letter) for query in queries], context.all_facts()
    values = [answer.value for answer in answers]
    is_mirrored = len(values) == 2 and are_mirror_images(values[0], values[1], facts)
    value = values[1] if is_mirrored else facts.tidy(kind(*values).reduced())

    def explain(work: Working) -> None:
        work.say("The values of {} make separate intervals, which we take in turn.", x)
        for query, answer in zip(queries, answers, strict=True):
            show_result(work, query, answer, facts)
        if is_mirrored:
            work.say("Changing the sign of the variable turns one integral into the other, so")

    if name == value_name:
        return kind(*queries), Answer(value, explain)
    winners = [part for part, answer in zip(ranges, answers, strict=True) if facts.sign(answer.value - value) == 0]
    if len(winners) != 1:
        raise CannotDerive("the values of {} make separate intervals, and no one of them is shown to be the best", x)
    query, answer = over_ranges(name, body, x, winners, context, letter)
    return query, answer.after(explain)


def extremum_of(name: str, body: Expr, x: Symbol, support: Support) -> ExtremumOf:
    return ExtremumOf(body, x, support.lower, support.upper, "whole" if support.discrete else "real", name)


def over_all(name: str, body: Expr, supports: dict[Symbol, Support], context: Context) -> tuple[Expr, Answer]:
    """The query and its answer, for several variables. Each in turn takes its best value given those that are left."""
    if any(symbols_of(Tuple(*support[:2])) & supports.keys() for support in supports.values()):
        raise CannotDerive("the range of one of these variables depends on another; nest two queries instead")
    value_name, left = "maximum" if "max" in name else "minimum", plain(body)
    stages: list[tuple[Symbol, Best]] = []
    for x, support in supports.items():
        best = Optimum(left, x, support, 1 if "max" in name else -1, context, which=len(stages)).by_algebra()
        if best is None or best.place is None or best.place.is_infinite or best.value.is_infinite:
            raise CannotDerive("no formula is found for one best value of {} given the other variables", x)
        stages.append((x, best))
        left = best.value
    places: dict[Symbol, Expr] = {}
    for x, best in reversed(stages):
        places[x] = context.all_facts().tidy(substitute(best.place, places))

    def profile(*names: Symbol) -> Expr:
        return reduce(lambda inner, x: extremum_of(value_name, inner, x, supports[x]), names, body)

    def explain(work: Working) -> None:
        for position, (_, best) in enumerate(stages):
            work.say(
                "Now put that in." if position else f"First hold {listed(len(stages) - 1)} fixed.", *rest(position)
            )
            best.explain(work)

    def rest(position: int) -> list[Symbol]:
        return [] if position else list(supports)[1:]

    if name == value_name:
        return profile(*supports), Answer(left, explain)
    from symbayes.algebra.matrices.entries import stacked

    each = {x: extremum_of(name, profile(*(y for y in supports if y != x)), x, supports[x]) for x in supports}
    query = Vector(*(Named(node, hatted(x.name)) for x, node in each.items()))
    return query, Answer(stacked([places[x] for x in supports]), explain)


def extremum(query: ExtremumOf, context: Context, letter: str = "") -> Answer:
    body, x, lower, upper = map(plain, query.args[:4])
    search = Optimum(body, x, Support(lower, upper, query.is_discrete), query.sign, context, letter)
    if not query.is_place:
        return search.bound()
    best = search.best()
    if best.place is None:
        raise DoesNotExist("{} does not exist as one point: every value of {} does equally well", query, x)
    if best.place.is_infinite or best.value.is_infinite:
        cause = "{} does not exist: the formula only tends to {} as {} tends to {}"
        raise DoesNotExist(cause, query, best.value, x, best.place)
    return Answer(best.place, best.explain)
