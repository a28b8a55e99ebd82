"""The global minimum of an expected loss that has no closed minimiser: all candidates are found and compared."""

from __future__ import annotations

from collections.abc import Sequence
from functools import lru_cache, partial
from typing import Any, NamedTuple

from sympy import Add, Expr, S, Symbol

from symbayes.algebra.calculus import Binder, Computed, Values
from symbayes.algebra.conditions import Equal, Unequal
from symbayes.algebra.nodes import Label, contains, symbols_of
from symbayes.algebra.queries import CdfOf, DensityOf
from symbayes.algebra.written import Decimal, plain, substitute
from symbayes.derive.decisions.losses import Decision
from symbayes.derive.laws.densities import density_at
from symbayes.derive.points.computed import numeric_law, searched, shown_number, specified
from symbayes.derive.points.modes import least_loss, name_ties
from symbayes.derive.working.wording import listed
from symbayes.errors import CannotDerive, DoesNotExist, Undefined
from symbayes.kernels.averages import average
from symbayes.kernels.equations import roots_of
from symbayes.kernels.inversion import INFINITIES, invert
from symbayes.kernels.products import factors_of
from symbayes.kernels.tails import Diverges
from symbayes.model.facts import Facts
from symbayes.model.laws import Law
from symbayes.model.working import Explain, Sentence, Working
from symbayes.numeric.balls import MP
from symbayes.numeric.evaluate.values import evaluate, function_of
from symbayes.numeric.rounding import significant
from symbayes.numeric.search.roots import maximise, roots

GRID, CONVEX_GRID = 20, 3  # at how many points the slope is first tried


class Candidate(NamedTuple):
    loss: Any
    at: Any
    kind: str


def searched_estimate(decision: Decision, closed: Expr | None = None) -> tuple[Expr, Explain]:
    """`closed` is the expected loss as a formula in `t`, if there is one."""
    t, x, law, facts = decision.t, decision.x, decision.law, decision.facts
    if any(isinstance(point, Label) for point, _ in law.atoms):
        return _best_label(decision)
    smooth = decision.pieces is not None and not decision.has_exact_match
    inverses = [invert(point, t, decision.range, facts) for point in decision.breakpoints or ()]
    kinks = [inverse.undo(x) for inverse in inverses if inverse] if smooth else []  # the t that puts one at x
    kinks += ([decision.aim] if not smooth or None in inverses else []) + _singled_out(decision)
    slope = decision.piecewise(decision.slopes) if smooth else decision.loss.diff(t)
    jumps = [part for jump in (decision.jumps if smooth else ()) for part in jump]
    formulas = [
        S.NaN if closed is None or decision.is_unspecified else closed,
        decision.in_pieces,
        slope,
        decision.aim,
        *decision.range[:2],
        *kinks,
        *jumps,
    ]
    has_slope = smooth or not decision.is_continuous
    search = _Search(t, len(kinks), facts.conditions, has_slope, CONVEX_GRID if decision.is_convex else GRID)
    value = decision.context.remembered(
        ("estimate", decision.risk), lambda _: searched(f"{t.name}_hat", law, facts, search.best, formulas, [t])
    )
    if decision.is_unspecified and smooth and isinstance(value, Computed):
        _refuse_one_way(decision)
        value.recipe.equations[:] = [Equal(substitute(decision.general_slope, {t: value}), S.Zero)]

    def explain(work: Working) -> None:
        data = facts.data.without([x, t])
        if decision.is_unspecified or not data.is_numeric(data.put_in(value)):
            return
        evaluate(data.put_in(value), data.values)
        found = search.last
        tied = sorted({shown_number(c.at): c.at for c in found if _is_tie(c, found[0])}.items(), key=lambda c: c[1])
        if len(tied) < 2 and (decision.is_convex or len(found) == 1):
            work.say(
                "We find that point numerically:"
                if found[0].kind == "stationary"
                else "A numerical search puts the minimum at a corner or an end:"
            )
            return
        work.say("The stationary points, found numerically, are compared with the corners and the ends of the range:")
        shown = sorted(found[:8], key=lambda candidate: candidate.at)
        rows = [[Decimal(significant(c.at, 4)), Label(_kind(c, found)), Decimal(significant(c.loss, 4))] for c in shown]
        work.grid([Sentence("{}", (t,)), Sentence("kind"), Sentence("{}", (decision.risk,))], rows)
        if len(tied) > 1:
            named = [at for at, _ in tied[:8]]
            work.say(f"There is a tie between {listed(len(named))}; the smallest of the best estimates is", *named)
        else:
            work.say("The least of these is at")

    return value, explain


def _refuse_one_way(decision: Decision) -> None:
    """A slope that is made of densities and probabilities, all with the same sign, has no turning point."""
    if contains(decision.general_slope, Binder):
        return
    weights = [term.as_independent(DensityOf, CdfOf, as_Add=False) for term in Add.make_args(decision.general_slope)]
    if len(sides := {decision.facts.side(weight) for weight, _ in weights}) == 1 and None not in sides:
        trend = "falls" if sides == {1} else "rises"
        raise CannotDerive(f"the expected loss never {trend} as {{}} grows, so it has no turning point", decision.t)


def expected_loss_function(loss: Expr, law: Law, facts: Facts) -> Expr:
    """`E[loss]` as an expression in the loss's other symbols: closed where a kernel is recognised."""
    inside = facts.within(law.variable, law.support)
    try:  # term by term, so that one term with no closed form does not make the others numeric
        return Add(*(average(factors_of(term, inside), law, facts).value for term in Add.make_args(loss)))
    except Diverges:
        return average(factors_of(loss, inside), law, facts).value


class _Search:
    def __init__(self, t: Symbol, kinks: int, conditions: Sequence[Expr], has_slope: bool, grid: int) -> None:
        self.t, self.kinks, self.conditions, self.has_slope = t, kinks, conditions, has_slope
        self.grid = grid
        self.last: list[Candidate] = []
        self._functions: dict[Law, tuple[Expr, Expr]] = {}

    def best(self, law: Law, formulas: Sequence[Expr], values: Values, digits: int) -> Any:
        t, law = self.t, specified(law, values)
        x = law.variable
        risk, slope = self._risk_and_slope(law, formulas)
        loss_at = function_of(risk, [t], values, digits)
        lower, upper = (evaluate(end, values, digits) for end in formulas[4:6])
        marks = _landmarks(law, values) if law.symbols else _fixed_landmarks(law)
        edges = [end for _, part in getattr(law, "components", ()) for end in part.support[:2] if end not in INFINITIES]
        atoms = [evaluate(plain(point), values, digits) for point in (*edges, *(point for point, _ in law.atoms))]
        steps = range(int(marks[0]), int(marks[-1]) + 1) if law.support.discrete else ()
        ends = filter(MP.isfinite, (evaluate(plain(end), values, digits) for end in law.support[:2]))
        special = [*atoms, *map(MP.mpf, steps[:: 1 + len(steps) // 2000]), *ends]
        kinks = formulas[6 : 6 + self.kinks]
        moves = [function_of(kink, [x], values, digits) for kink in kinks]
        corners = [at for point in special for at in _defined(moves, point)]
        corners += [evaluate(kink, values, digits) for kink in kinks if x not in symbols_of(kink)]
        points = {at: "corner" for at in corners if lower < at < upper}
        aim = function_of(formulas[3], [x], values, digits)
        places, marks = marks, sorted(at for mark in marks for at in _defined([aim], mark))
        points |= {end: "end" for end in (lower, upper) if MP.isfinite(end)}
        if not self.has_slope:  # the loss's jumps were not found, so only values can be compared
            points |= dict.fromkeys(maximise(-risk, t, formulas[4], formulas[5], values, digits), "stationary")
        elif slope != 0:
            slope_at, roughly = (partial(_or_nan, function_of(slope, [t], values, k)) for k in (digits, 5))
            grid = sorted({at for place in places for at in _defined([aim, *moves], place) if lower < at < upper})
            grid = [*grid[:: max(1, len(grid) // self.grid)], *grid[-1:]]
            points |= dict.fromkeys(roots(slope_at, grid, lower, upper, digits, roughly), "stationary")
        losses = {at: _defined([loss_at], at) for at in points}
        found = [Candidate(loss[0], at, points[at]) for at, loss in losses.items() if loss]
        self.last = found = sorted(found)
        self._refuse_escape(loss_at, marks, lower, upper)
        return min(c.at for c in found if MP.almosteq(c.loss, found[0].loss, 10.0 ** (2 - digits), 0))

    def _risk_and_slope(self, law: Law, formulas: Sequence[Expr]) -> tuple[Expr, Expr]:
        if law not in self._functions:
            closed, loss, slope = formulas[:3]
            facts = Facts(self.conditions, for_show=False)
            if closed is S.NaN:
                jumps = formulas[6 + self.kinks :]
                heights = [
                    size * density_at(law, point, facts) for point, size in zip(jumps[::2], jumps[1::2], strict=True)
                ]
                moving = S.Zero if law.is_discrete else Add(*heights)
                self._functions[law] = (
                    expected_loss_function(loss, law, facts),
                    expected_loss_function(slope, law, facts) + moving,
                )
            else:
                self._functions[law] = closed, closed.diff(self.t)
        return self._functions[law]

    def _refuse_escape(self, loss_at: Any, marks: list[Any], lower: Any, upper: Any) -> None:
        # With no candidate, an end must do better than the middle. That raises if the expected loss is infinite.
        best, width = self.last[0].loss if self.last else loss_at(marks[len(marks) // 2]), marks[-1] - marks[0] + 1
        for end, start, direction in ((lower, marks[0], -1), (upper, marks[-1], 1)):
            places = (start + direction * scale * width for scale in (10, 10**4) if MP.isinf(end))
            far = [loss for place in places for loss in _defined([loss_at], place)]
            if far and min(far) < best - abs(best) * 1e-9:
                if far[-1] > far[0] + abs(far[0]) * 1e-9:
                    raise CannotDerive("the least expected loss lies too far out for the search to find it")
                limit = direction * S.Infinity
                raise DoesNotExist(
                    "a best estimate does not exist: the expected loss keeps falling as {} tends to {}", self.t, limit
                )
        if not self.last:
            raise CannotDerive("the search finds no minimum of the expected loss")


def _landmarks(law: Law, values: Values) -> list[Any]:
    return numeric_law(law, values, 12).landmarks()  # they only place the grid


@lru_cache(maxsize=16)
def _fixed_landmarks(law: Law) -> list[Any]:
    """A law that stands in for `any` serves many searches."""
    return _landmarks(law, {})


def _defined(functions: Sequence[Any], at: Any) -> list[Any]:
    values = []
    for function in functions:
        try:
            values.append(function(at))
        except (DoesNotExist, CannotDerive):
            continue
    return [value for value in values if MP.isfinite(value)]


def _or_nan(function: Any, at: Any) -> Any:
    """At a corner the slope may be undefined."""
    try:
        return function(at)
    except Undefined:
        return MP.nan


def _kind(candidate: Candidate, found: list[Candidate]) -> str:
    if candidate.kind != "stationary":
        return candidate.kind
    nearest = min((other for other in found if other is not candidate), key=lambda other: abs(other.at - candidate.at))
    return "local minimum" if candidate.loss < nearest.loss else "local maximum"


def _is_tie(one: Candidate, other: Candidate) -> bool:
    return bool(MP.almosteq(one.loss, other.loss, 1e-12, 0))


def _singled_out(decision: Decision) -> list[Expr]:
    """The estimates that the loss treats specially whatever the unknown is, as `I(t != 0)` does."""
    gaps = sorted((node.left - node.right for node in decision.loss.atoms(Equal, Unequal)), key=str)
    own = (gap for gap in gaps if decision.x not in symbols_of(gap))
    return [root for gap in own for root in roots_of(gap, decision.t, decision.facts) or ()]


def _best_label(decision: Decision) -> tuple[Expr, Explain]:
    losses = {
        point: decision.expect(substitute(decision.loss, {decision.t: point})).value for point, _ in decision.law.atoms
    }
    best = least_loss(losses, decision.facts)

    def explain(work: Working) -> None:
        header = [Sentence("{}", (decision.t,)), Sentence("{}", (decision.risk,))]
        work.grid(header, [[label, decision.facts.data.put_in(loss)] for label, loss in losses.items()])
        name_ties(work, best, losses, decision.facts)

    return best, explain
