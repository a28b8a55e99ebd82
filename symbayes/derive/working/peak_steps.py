"""The working that finds where a kernel is largest."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import permutations
from typing import NamedTuple

from sympy import Abs, Expr, S, Symbol, ceiling, cos, exp, floor, log, powsimp, sin

from symbayes.algebra.calculus import Computed, DerivativeOf
from symbayes.algebra.conditions import TRUE, Condition, Extreme, Largest, Least
from symbayes.algebra.kernel import Kernel
from symbayes.algebra.nodes import contains, occurs_in
from symbayes.algebra.rational import same
from symbayes.algebra.samples import Aggregate
from symbayes.algebra.special import Special
from symbayes.algebra.written import Named, Negated, Terms, plain
from symbayes.derive.working.conclusion import exact, is_readable
from symbayes.derive.working.wording import weighted_sum
from symbayes.kernels.inversion import INFINITIES
from symbayes.model.facts import Facts
from symbayes.model.working import Working
from symbayes.numeric.balls import MP
from symbayes.numeric.evaluate.values import evaluate


class Peak(NamedTuple):
    """The maximum of a kernel, found from the sign of the derivative of its logarithm."""

    value: Expr
    kernel: Kernel
    slope: Expr
    root: Expr | None  # where the slope turns from positive to negative, which may be outside the support
    provided: list[Expr]
    shown: Expr | None = None  # the root with numbers put in


def log_terms(kernel: Kernel, facts: Facts) -> list[tuple[Expr, Expr]]:
    """The kernel's logarithm as coefficients and statistics. A factor that is negative enters by its size."""

    def real(statistic: Expr) -> Expr:
        is_negative = isinstance(statistic, log) and facts.side(_with_its_sign(statistic.args[0])) == -1
        return log(-statistic.args[0]) if is_negative else statistic

    return [(facts.tidy(coefficient), real(plain(key))) for key, coefficient in kernel.statistics.items()]


def _with_its_sign(formula: Expr) -> Expr:
    """Of `exp(a) - exp(b)`, `a - b`."""
    for first, second in permutations(formula.args) if formula.is_Add and len(formula.args) == 2 else ():
        if isinstance(first, exp) and isinstance(-second, exp):
            return first.args[0] - (-second).args[0]
    return formula


def show_logarithm(work: Working, logarithm: Expr, x: Symbol, inside: list[Expr], what: str = "the density") -> None:
    work.say(f"Up to a constant, the logarithm{what and f' of {what}'} is")
    work.chain(Named(logarithm, "ell", x), where=inside).equals(logarithm)


def show_peak(work: Working, top: Peak, what: str, facts: Facts) -> None:
    x, support = top.kernel.x, top.kernel.support
    if not top.kernel.statistics:
        work.say(f"As {what} is constant, all values from {{}} to {{}} tie, and we give the first.", *support[:2])
        return
    terms = log_terms(top.kernel, facts)
    logarithm = weighted_sum(terms)
    inside = [support.condition(x)]
    show_logarithm(work, logarithm, x, inside, what)
    if top.slope is S.NaN and top.kernel.coefficients(cos(x), sin(x)):
        work.say("This is a positive multiple of {}, which is largest where the angle is 0.", cos(x - top.value))
        return
    if top.slope is S.NaN:
        work.say("which is largest at its corner.")
        return
    work.say("with derivative")
    chain = work.chain(Named(DerivativeOf(logarithm, x, S.One), "ell'", x), where=inside, inline=True)
    has_powers = any(key.is_Pow and not key.exp.is_Number for _, key in terms)  # which algebra would split
    slopes = [(coefficient, powsimp(key.diff(x)) if has_powers else key.diff(x)) for coefficient, key in terms]
    chain.equals(written := _gains_first(slopes))
    is_regrouped = not (slope := facts.tidy(top.slope)).is_Add or len(slope.args) < len(slopes)
    if is_regrouped and not has_powers and slope != plain(written):
        chain.equals(slope)
    if top.root is None:
        rises = top.value == support.upper
        never, side = ("negative", "upper") if rises else ("positive", "lower")
        work.say(f"This is never {never}, so the maximum is at the {side} end.")
        return
    work.say(
        "This is positive to the left of {} and negative to the right of it.",
        top.root if top.shown is None else top.shown,
    )
    if not same(top.value, top.root):
        where = "If that point is" if contains(top.value, (Largest, Least)) else "That point is"
        work.say(
            f"{where} outside the support{',' if where.startswith('If') else ', so'} the maximum is at the nearer end."
        )


def _gains_first(slopes: Sequence[tuple[Expr, Expr]]) -> Expr:
    whole = weighted_sum(slopes)
    return Terms(*sorted(whole.args, key=lambda term: isinstance(term, Negated))) if isinstance(whole, Terms) else whole


def show_root(work: Working, kernel: Kernel, best: Expr, facts: Facts) -> bool:
    """A smooth density's highest point, in numbers. False if that is at an end, or the formulas are too long."""
    x, data = kernel.x, facts.data
    terms = [(exact(weight, facts), exact(key, facts)) for weight, key in log_terms(kernel, facts)]
    logarithm, at = weighted_sum(terms), data.put_in(best)
    if not terms or not data.is_numeric(at) or not is_readable(plain(logarithm)):
        return False
    if contains(plain(logarithm), (Condition, Abs, Extreme, Aggregate, floor, ceiling, Special)):
        return False
    peak_at = evaluate(at, data.values)
    if any(
        MP.almosteq(peak_at, evaluate(end, data.values), 1e-9, 1e-12)
        for end in kernel.support[:2]
        if end not in INFINITIES
    ):
        return False
    inside = [kernel.support.condition(x)]
    show_logarithm(work, logarithm, x, inside)
    work.say("At its highest point the derivative")
    slope = Named(DerivativeOf(logarithm, x, S.One), "ell'", x)
    work.chain(slope, where=inside).equals(_gains_first([(weight, key.diff(x)) for weight, key in terms]))
    work.say("is zero.")
    return True


def show_equation(work: Working, kernel: Kernel, best: Expr, facts: Facts) -> bool:
    """In symbols, a maximum with no closed form is given by its equation. False if it is a number, or has corners."""
    x, terms = kernel.x, log_terms(kernel, facts)
    logarithm = weighted_sum(terms)
    if facts.data.is_numeric(facts.data.put_in(best)) or occurs_in(
        x, plain(logarithm), (Condition, Abs, Extreme, Computed)
    ):
        return False
    inside = [kernel.support.condition(x)]
    work.stated.add(("logarithm", x))
    show_logarithm(work, logarithm, x, inside, what="")
    ends = "" if inside == [TRUE] else "Unless it is at an end of the range, "
    work.say(f"No formula is found for the maximum. {ends}{'it' if ends else 'It'} is a root of the derivative,")
    slope = Named(DerivativeOf(logarithm, x, S.One), "ell'", x)
    work.chain(slope, where=inside).equals(weighted_sum([(weight, key.diff(x)) for weight, key in terms])).box()
    return True
