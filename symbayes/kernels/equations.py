"""Solves a few equations: exactly where each can be undone for one unknown, and otherwise numerically."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from functools import lru_cache
from itertools import product
from typing import Any

from sympy import Expr, S, Symbol, Tuple

from symbayes.algebra.calculus import Values, computed
from symbayes.algebra.conditions import conjuncts
from symbayes.algebra.kernel import Support
from symbayes.algebra.nodes import symbols_of
from symbayes.algebra.rational import factorised
from symbayes.algebra.written import substitute
from symbayes.errors import CannotDerive, DoesNotExist
from symbayes.kernels.inversion import INFINITIES, invert, straight_line
from symbayes.kernels.products import indicator
from symbayes.kernels.regions import regions
from symbayes.model.facts import Facts
from symbayes.numeric.balls import MP
from symbayes.numeric.evaluate.values import evaluate, function_of

Solution = dict[Symbol, Expr]
STARTS = (0.3, 2, -1.5, 4.5, -4)  # on the scale that stretches each unknown's range over the whole line


class NoSolution(CannotDerive):
    """The search found none, which does not show that there is none."""


def range_of(x: Symbol, facts: Facts, discrete: bool = False) -> Support:
    """The interval that the facts confine a symbol to, as far as its ends are numbers."""
    about = [
        part for whole in facts.conditions for part in conjuncts(facts.data.put_in(whole)) if symbols_of(part) == {x}
    ]
    parts = regions(indicator(*about), x, Support(discrete=discrete), facts)
    return parts[0].support if len(parts) == 1 else Support(discrete=discrete)


def exact_solutions(residuals: Sequence[Expr], unknowns: Sequence[Symbol], facts: Facts) -> list[Solution] | None:
    """Those that the facts about the unknowns do not rule out; None if the equations cannot be undone."""
    about = [condition for condition in facts.conditions if symbols_of(condition).intersection(unknowns)]
    others = Facts([condition for condition in facts.conditions if condition not in about], facts.data)
    found = _eliminated(list(residuals), list(unknowns), facts)
    if found is None:
        return None

    def is_possible(solution: Solution) -> bool:
        try:
            if any(others.holds(substitute(condition, solution)) is False for condition in about):
                return False
            return all(others.sign(others.tidy(substitute(residual, solution))) in (0, None) for residual in residuals)
        except DoesNotExist:
            return False

    return [{name: others.tidy(value) for name, value in s.items()} for s in found if is_possible(s)]


def numeric_solution(residuals: Sequence[Expr], unknowns: Sequence[Symbol], facts: Facts) -> Solution:
    """Numbers that are found once the other symbols have values. They raise `NoSolution` if none is found."""
    for residual, x in product(residuals, unknowns):
        if (
            len(unknowns) > 1
            and symbols_of(residual).intersection(unknowns) == {x}
            and (roots := roots_of(residual, x, facts))
        ):
            rest = [substitute(other, {x: roots[0]}) for other in residuals if other != residual]
            return {x: roots[0], **numeric_solution(rest, [name for name in unknowns if name != x], facts)}
    ranges = [range_of(name, facts) for name in unknowns]
    parameters = symbols_of(Tuple(*residuals)) - set(unknowns)

    @lru_cache(maxsize=8)
    def solved(items: tuple[tuple[Any, Any], ...], digits: int) -> list[Any]:
        return _search(residuals, unknowns, ranges, dict(items), digits)

    def part(position: int) -> Callable[[Values, int], Any]:
        def compute(values: Values, digits: int) -> Any:
            known = ((name, values[name]) for name in values if name not in unknowns and symbols_of(name) & parameters)
            return solved(tuple((name, tuple(v) if isinstance(v, list) else v) for name, v in known), max(digits, 15))[
                position
            ]

        return compute

    return {name: computed(name.name, parameters, part(position)) for position, name in enumerate(unknowns)}


def numeric_roots(residual: Expr, x: Symbol, span: Support, values: Values, digits: int) -> list[Any]:
    """Those that a grid over the whole range shows, with the pairs that hide between its points."""
    from symbayes.numeric.search.roots import roots
    from symbayes.numeric.search.summits import unstretched

    function = function_of(residual, [x], values, digits + 3)

    def defined(at: Any) -> Any:
        try:
            return function(at)
        except CannotDerive:
            return MP.nan

    lower, upper = (evaluate(end, values) for end in span[:2])
    finite = [end if MP.isfinite(end) else None for end in (lower, upper)]
    stretched = [MP.mpf(k) / 8 for k in range(-160, 161)]
    marks = [unstretched(MP.sinh(u) if finite == [None, None] else u, *finite) for u in stretched]
    return roots(defined, marks, lower, upper, digits)


def _eliminated(residuals: list[Expr], unknowns: list[Symbol], facts: Facts) -> list[Solution] | None:
    if not unknowns:
        return [{}]
    for (position, residual), x in product(enumerate(residuals), unknowns):
        if (roots := roots_of(facts.tidy(residual), x, facts)) is None:
            continue
        solutions = []
        for root in roots:
            try:
                rest = [substitute(other, {x: root}) for other in residuals[:position] + residuals[position + 1 :]]
                later = _eliminated(rest, [name for name in unknowns if name != x], facts)
                if later is None:
                    break
                solutions += [{x: substitute(root, solution), **solution} for solution in later]
            except DoesNotExist:
                continue
        else:
            return solutions
    return None


def roots_of(residual: Expr, x: Symbol, facts: Facts) -> list[Expr] | None:
    """Where each factor vanishes, in range or not; None if one cannot be undone."""
    if x not in symbols_of(residual):
        return None
    roots = []
    for factor, degree in factorised(residual)[1]:
        if degree < 0 or x not in symbols_of(factor) or facts.sign(factor):
            continue
        if line := straight_line(factor, x):
            roots.append(facts.tidy(-line[1] / line[0]))
        elif inverse := invert(factor, x, range_of(x, facts), facts):
            roots.append(facts.tidy(inverse.undo(S.Zero)))
        else:
            return None
    return [root for root in roots if not root.has(S.ImaginaryUnit, S.ComplexInfinity, S.NaN)]


def _search(
    residuals: Sequence[Expr], unknowns: Sequence[Symbol], ranges: list[Support], values: Values, digits: int
) -> list[Any]:
    from symbayes.numeric.search.roots import root, solve_system
    from symbayes.numeric.search.summits import unstretched

    functions = [function_of(residual, unknowns, values, digits + 3) for residual in residuals]
    ends = [[None if end in INFINITIES else evaluate(end, values, digits) for end in span[:2]] for span in ranges]

    def placed(free: Sequence[Any]) -> list[Any]:
        return [unstretched(u, *span) for u, span in zip(free, ends, strict=True)]

    def misfit(free: Sequence[Any]) -> list[Any]:
        return [function(*placed(free)) for function in functions]

    try:
        if len(unknowns) == 1:
            return [root(functions[0], evaluate(ranges[0].lower, values), evaluate(ranges[0].upper, values), digits)]
    except CannotDerive:
        if found := numeric_roots(residuals[0], unknowns[0], ranges[0], values, digits):
            return found[:1]
        raise NoSolution("the search finds no solution; `assume` a range for {} to guide it", unknowns[0]) from None
    for start in sorted(_starts(misfit, len(unknowns)))[:4]:
        try:
            return placed(solve_system(misfit, start[1], digits))
        except (CannotDerive, DoesNotExist):
            continue
    raise NoSolution("the search finds no solution")


def _starts(misfit: Callable[[Sequence[Any]], list[Any]], count: int) -> Iterator[tuple[Any, list[Any]]]:
    for start in product(STARTS if count < 3 else STARTS[:3], repeat=count):
        try:
            yield sum(abs(part) for part in misfit([MP.mpf(u) for u in start])), [MP.mpf(u) for u in start]
        except (CannotDerive, DoesNotExist):
            continue
