"""Where a density or a likelihood is largest."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple, NoReturn

from sympy import Add, Expr, Pow, S, Symbol, atan2, cos, pi, sin, sqrt

from symbayes.algebra.calculus import Computed, IntegralOf, Values
from symbayes.algebra.conditions import AllOf, AtMost, Cases, Condition, Equal, Largest, Least
from symbayes.algebra.kernel import Kernel, Support
from symbayes.algebra.nodes import contains, symbols_of
from symbayes.algebra.queries import Conditions, DensitySlope, observed, subject, summary
from symbayes.algebra.rational import Ring, linear_in, same
from symbayes.algebra.written import Absolute, plain, substitute
from symbayes.derive.context import Answer, Context, Found, saying
from symbayes.derive.points.computed import numeric_law, searched, shown_number
from symbayes.derive.working.peak_steps import Peak, show_equation, show_peak, show_root
from symbayes.derive.working.shorthand import Shorthand
from symbayes.derive.working.wording import hatted, listed
from symbayes.errors import CannotDerive, DoesNotExist
from symbayes.kernels.inversion import INFINITIES, invert
from symbayes.kernels.products import factors_of
from symbayes.kernels.split import split
from symbayes.kernels.tails import positive
from symbayes.model.facts import Facts
from symbayes.model.laws import Law, TableLaw, UnspecifiedLaw
from symbayes.model.working import Working
from symbayes.numeric.balls import MP
from symbayes.numeric.evaluate.values import evaluate

MAX_NAMED = 8


def mode(quantity: Expr, conditions: Conditions, found: Found, context: Context) -> Answer:
    law, facts = found.law, context.facts(conditions)
    x = law.variable
    if x.is_Matrix:
        from symbayes.derive.points.array_modes import declared_mode

        return declared_mode(x, law.member, summary("mode", subject(quantity, conditions)), context)
    if isinstance(law, TableLaw):
        return _most_probable(law, facts)
    if isinstance(law, UnspecifiedLaw) and law.centre is not None:
        return Answer(plain(law.centre), saying("A symmetric density with one peak has it at its centre."))
    if has_density := not (law.atoms or law.is_discrete or isinstance(law, UnspecifiedLaw)):
        shorthand = Shorthand([law], {x}, facts)
        short = shorthand.law(law)
        support = short.support.hull
        inside = shorthand.facts.within(x, support)
        if top := highest_point(split(factors_of(short.density, inside), x, support, inside).kernel, inside):
            context.provide(shorthand.open_conditions(top.provided))
            if top.root is not None and shorthand.full(top.value) == shorthand.full(top.root):
                top = top._replace(value=top.root)  # the short names hide that it is inside
            root = shorthand.as_quotient(top.value) if top.root == top.value else None

            def show(work: Working) -> None:
                with shorthand.shown(work, may_be_numbers=True):
                    show_peak(work, top._replace(shown=root), "the density", inside)

            return Answer(shorthand.full(top.value), show, via=root)
    search = context.remembered(("mode", quantity, conditions), lambda _: Highest(x.name, law, facts, _modes))
    value = search.value
    for number in value.atoms(Computed):
        # An integral that is free of the variable only scales the density.
        number.recipe.by_quadrature &= any(x in symbols_of(it) for it in law.density.atoms(IntegralOf))
    if isinstance(law, UnspecifiedLaw) and isinstance(value, Computed):
        value.recipe.equations[:] = [Equal(DensitySlope(conditions, observed(x, value)), S.Zero)]

    def explain(work: Working) -> None:
        if has_density:
            span = Support(*map(plain, law.support[:2]))
            within = facts.within(x, span)
            kernel = split(factors_of(law.density, within), x, span, within).kernel
            if show_equation(work, kernel, value, within):
                return
            if show_root(work, kernel, value, within):
                search.name_ties(work)
                return
        if law.atoms and not law.is_discrete:
            work.say("A point with positive probability outranks any density.")
        has_masses = law.is_discrete or law.atoms
        what = "probabilities" if has_masses else "heights of the density at its turning points and at its ends"
        work.say(f"To find the mode, compare the {what}.")
        if not isinstance(law, UnspecifiedLaw):
            search.name_ties(work)

    return Answer(value, explain)


def peak(kernel: Kernel, facts: Facts) -> Peak | None:
    """None where the slope's sign cannot be read off. `facts` must place the variable within the support."""
    x, (lower, upper, _) = kernel.x, kernel.support
    if not kernel.statistics or any(contains(key, Condition) for key in kernel.statistics):
        return None if kernel.statistics else _refuse_flat(x)
    if len(kernel.statistics) == 1 and isinstance(key := next(iter(kernel.statistics)), Absolute):
        corner = x - key.args[0]
        inside = facts.sign(kernel.statistics[key]) == -1 and not kernel.support.is_bounded
        return Peak(facts.tidy(Least(Largest(corner, lower), upper)), kernel, S.NaN, corner, []) if inside else None
    if (waves := kernel.coefficients(cos(x), sin(x))) and facts.at_most(lower, -pi) and facts.at_most(pi, upper):
        return _crest(kernel, waves[0], waves[1], facts)
    try:
        slope = Add(*(coefficient * plain(key).diff(x) for key, coefficient in kernel.statistics.items()))
    except CannotDerive:
        return None
    if facts.signs(slope) == {0}:
        return _refuse_flat(x)
    turn = crossing(slope, kernel, facts)
    if turn and not turn[1]:
        root = turn[0]
        value = root if turn.is_inside else facts.tidy(Least(Largest(root, lower).reduced(), upper).reduced())
        return Peak(value, kernel, slope, root, [])
    if direction := facts.side(slope):
        end = upper if direction == 1 else lower
        if end in INFINITIES:
            raise DoesNotExist("the maximum does not exist: the function keeps rising as {} tends to {}", x, end)
        return Peak(end, kernel, slope, None, [])
    if (
        turn
        and all(facts.holds(need) is None for need in turn[1])
        and not facts.data.is_numeric(facts.data.put_in(turn[0]))
    ):
        return Peak(turn[0], kernel, slope, turn[0], turn[1])
    return None


def _crest(kernel: Kernel, across: Expr, up: Expr, facts: Facts) -> Peak | None:
    """`a cos x + b sin x` is a multiple of the cosine of the angle between `x` and the direction `(a, b)`."""
    if facts.sign(across) == facts.sign(up) == 0:
        return _refuse_flat(kernel.x)
    angle = atan2(facts.tidy(up), facts.tidy(across))
    for wave in across.atoms(cos):
        at, height = wave.args[0], facts.tidy(across / wave)
        is_within = facts.at_most(-pi, at) and facts.at_most(at, pi)
        if is_within and facts.sign(height) == 1 and same(up, height * sin(at)):
            angle = at
    return Peak(angle, kernel, S.NaN, angle, [])


class Turn(NamedTuple):
    """The one root of a slope, and what must hold for it to be a maximum if the facts do not show that."""

    root: Expr
    needs: list[Expr]
    is_inside: bool = False  # known to be within the support or at an end


def crossing(slope: Expr, kernel: Kernel, facts: Facts) -> Turn | None:
    x, ring = kernel.x, Ring(slope)
    top, bottom = ring.fraction(slope)
    numerator, side = S.One, facts.side(ring.expression(bottom))
    content, factors = top.factor()
    for factor, degree in [(ring.expression(f), int(k)) for f, k in factors] + [(S(int(content)), 1)]:
        known = facts.side(factor)
        numerator *= (known or factor) ** degree
    if side is None or x not in symbols_of(numerator):
        return None
    numerator = facts.tidy(numerator * side)
    if line := linear_in(numerator, x):
        root = facts.tidy(-line[1] / line[0]) if facts.sign(line[0]) != 0 else None
        if root is None or facts.sign(line[0]) == 1:
            return None
        if facts.sign(line[0]) == -1:
            return Turn(root, [])
        ends = [(end, sign) for end, sign in zip(kernel.support[:2], (1, -1), strict=True) if end not in INFINITIES]
        needs = [positive(facts.tidy(sign * substitute(numerator, {x: end}))) for end, sign in ends]
        return Turn(root, [need for need in needs if not facts.holds(need)] or [positive(-line[0])])
    inverse = invert(numerator, x, kernel.support, facts)
    sign = facts.side if kernel.support.is_bounded else facts.sign  # the root may be a finite end itself
    if not inverse or inverse.increasing or sign(inverse.lower) != -1 or facts.side(inverse.upper) != 1:
        return None
    needs = [] if sign(inverse.upper) == 1 else [positive(inverse.upper)]
    return Turn(facts.tidy(_with_whole_radicands(facts.tidy(inverse.undo(S.Zero)), facts)), needs, not needs)


def _with_whole_radicands(root: Expr, facts: Facts) -> Expr:
    """Completing a square leaves quarters under the root, where books write the discriminant."""
    radicals = (node for node in root.atoms(Pow) if node.exp == S.Half and node.base.is_Add)
    quarters = (node for node in radicals if node.base.primitive()[0].q == 4)
    return substitute(root, {node: sqrt(facts.tidy(4 * node.base)) / 2 for node in quarters})


def _refuse_flat(x: Symbol) -> NoReturn:
    raise DoesNotExist("a single maximum does not exist: the function is flat, so every value of {} ties", x)


def highest_point(kernel: Kernel, facts: Facts) -> Peak | None:
    """As `peak`, but a function that is flat from a lower end is highest there, among other places."""
    if not kernel.statistics and kernel.support.lower not in INFINITIES:
        return Peak(kernel.support.lower, kernel, S.Zero, None, [])
    return peak(kernel, facts)


def least_loss(losses: Mapping[Expr, Expr], facts: Facts) -> Expr:
    """The first action whose loss is least; by cases, where that depends on symbols."""
    rivals: dict[Expr, Expr] = {}
    for action, loss in losses.items():
        if not any(facts.at_most(other, loss) for other in rivals.values()):
            rivals = {kept: other for kept, other in rivals.items() if facts.sign(other - loss) != 1} | {action: loss}
    *earlier, (best, _) = rivals.items()
    for position, (action, loss) in reversed(list(enumerate(earlier))):
        best = Cases(
            action, AllOf(*(AtMost(loss, other) for other in [*rivals.values()][position + 1 :])).reduced(), best
        )
    return best


def name_ties(work: Working, best: Expr, scores: Mapping[Expr, Expr], facts: Facts) -> None:
    if best in scores:
        _say_tie(work, [choice for choice, score in scores.items() if facts.sign(score - scores[best]) == 0])


def _say_tie(work: Working, tied: Sequence[Expr]) -> None:
    if len(tied) > MAX_NAMED:
        work.say(f"There is a tie between {len(tied)} values, from {{}} to {{}}; we give the first.", tied[0], tied[-1])
    elif len(tied) > 1:
        work.say(f"There is a tie between {listed(len(tied))}; we give the first.", *tied)


class Highest:
    """A search for the least of the highest points, other than the `barred` ends. It can then name the others."""

    def __init__(
        self,
        name: str,
        law: Law,
        facts: Facts,
        find: Callable[[Law, Values, int], list[Any]],
        barred: Sequence[Expr] = (),
    ) -> None:
        self._find, self._data = find, facts.data.without([law.variable])
        self._last: list[Any] = []
        self._is_level = False
        self.value = searched(hatted(name), law, facts, self._least, barred)

    def _least(self, law: Law, barred: Sequence[Expr], values: Values, digits: int) -> Any:
        found = self._find(law, values, digits)
        self._is_level = len(found) == 2 and _is_level_between(law, found, values)
        ends = [evaluate(end, values, digits) for end in barred]
        allowed = [at for at in found if not any(MP.almosteq(at, end, 10.0 ** (2 - digits), 0) for end in ends)]
        if not allowed:
            raise DoesNotExist("the maximum does not exist: the greatest value is approached but never reached")
        self._last = found if self._is_level else allowed
        return min(allowed)

    def name_ties(self, work: Working) -> None:
        if self._data.is_numeric(number := self._data.put_in(self.value)):
            chosen = shown_number(evaluate(number, self._data.values))
            tied = list(dict.fromkeys(map(shown_number, self._last)))
            if self._is_level and len(tied) == 2:
                work.say(
                    f"All values between {{}} and {{}} tie; we give the {'first' if chosen == tied[0] else 'last'}.",
                    *tied,
                )
            else:
                _say_tie(work, tied)


def _is_level_between(law: Law, ends: Sequence[Any], values: Values) -> bool:
    if law.is_discrete or law.atoms or isinstance(law, UnspecifiedLaw):
        return False
    places = (ends[0] + share * (ends[1] - ends[0]) for share in (1e-6, 0.23, 0.61))
    try:
        first, *others = (evaluate(law.density, {**values, law.variable: at}) for at in places)
    except DoesNotExist:
        return False
    return bool(first) and all(MP.almosteq(first, other, 1e-12, 0) for other in others)


def _most_probable(law: TableLaw, facts: Facts) -> Answer:
    masses = {plain(point): plain(mass) for point, mass in law.atoms}
    best = least_loss({point: -mass for point, mass in masses.items()}, facts)

    def explain(work: Working) -> None:
        work.say("The mode is the value with the largest probability.")
        name_ties(work, best, masses, facts)

    return Answer(best, explain)


def _modes(law: Law, values: Values, digits: int) -> list[Any]:
    return numeric_law(law, values, digits).modes()


def maxima(law: Law, values: Values, digits: int) -> list[Any]:
    from symbayes.numeric.search.roots import maximise

    lower, upper, discrete = law.support
    return maximise(law.density, law.variable, lower, upper, values, digits, discrete=discrete)
