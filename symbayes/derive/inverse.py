"""Inverse questions: the value that meets an equation, and the least whole number that meets a condition."""

from __future__ import annotations

from bisect import bisect_left
from collections.abc import Callable
from typing import Any

from sympy import Expr, S, Symbol

from symbayes.algebra.calculus import Values, computed
from symbayes.algebra.conditions import Equal, Relation
from symbayes.algebra.kernel import Support
from symbayes.algebra.nodes import symbols_of
from symbayes.algebra.written import Approximate, filled, substitute
from symbayes.derive.conclusion import exact, is_readable
from symbayes.derive.context import Answer, called
from symbayes.derive.wording import listed
from symbayes.errors import DoesNotExist, InputError
from symbayes.kernels.equations import exact_solutions, numeric_solution, range_of
from symbayes.kernels.products import indicator
from symbayes.kernels.regions import regions
from symbayes.model.facts import Facts
from symbayes.model.working import Working
from symbayes.numeric.evaluate import evaluate, holds

SCANNED = 40  # values that are tried one by one, before the condition is taken to hold from some point on
LARGEST = 10**15


def solve(equation: Relation, x: Symbol, facts: Facts) -> Answer:
    left, right = _sides(equation, x, facts)
    residual = left.base - right**2 if left.is_Pow and left.exp == S.Half and facts.side(right) == 1 else left - right
    solutions = exact_solutions([residual], [x], facts)
    if solutions == []:
        raise DoesNotExist("a solution does not exist: no value that {} may take gives {}", x, equation)
    value = (solutions[0] if solutions else numeric_solution([residual], [x], facts))[x]

    def explain(work: Working) -> None:
        if is_readable(left) and is_readable(right):
            work.say("We need {}.", equation.func(left, right))
        if solutions and len(solutions) > 1:
            work.say(f"It is also met by {listed(len(solutions) - 1)}.", *(other[x] for other in solutions[1:]))
        work.say("Solving for {}," if solutions else "Solving numerically for {},", x)
        work.vouch(filled(equation.left, {x: value}), "=", filled(equation.right, {x: value}))

    return Answer(value, explain, called(x.name))


def least(condition: Relation, x: Symbol, facts: Facts) -> Answer:
    left, right = _sides(condition, x, facts)
    whole = range_of(x, facts, discrete=True)
    whole = whole._replace(lower=S.Zero) if whole.lower is S.NegativeInfinity else whole
    needed = condition.func(left, right)
    parts = regions(indicator(needed), x, whole, facts)
    if not parts:
        raise DoesNotExist("such a number does not exist: no whole {} gives {}", x, condition)
    is_exact = len(parts) == 1 and not parts[0].factors and not parts[0].conditions
    value = (
        parts[0].support.lower if is_exact else computed(x.name, symbols_of(needed) - {x}, _scanner(needed, x, whole))
    )

    def explain(work: Working) -> None:
        if is_readable(left) and is_readable(right):
            work.say("We need {}.", needed)
        real = regions(indicator(needed), x, Support(whole.lower - 1, whole.upper), facts)
        if is_exact and len(real) == 1 and not real[0].factors:
            work.say("That is, {}.", real[0].support.condition(x))
        if facts.data.is_numeric(value):
            number = S(round(evaluate(value, facts.data.values)))
            sides = [filled(side, {x: number}) for side in condition.args]
            work.vouch(sides[0], condition.operator, sides[1])
            if number > whole.lower:
                before = [filled(side, {x: number - 1}) for side in condition.args]
                work.vouch(before[0], condition.negated().operator, before[1])
                if not is_exact:
                    shown = [Approximate(substitute(left, {x: at})) for at in (number - 1, number)]
                    work.say(
                        "Trying whole numbers, {} is about {} at {} and {} at {}.",
                        condition.left,
                        shown[0],
                        Equal(x, number - 1),
                        shown[1],
                        Equal(x, number),
                    )
        work.say("The least whole number that will do is")

    return Answer(value, explain, called(x.name))


def _sides(relation: Relation, x: Symbol, facts: Facts) -> tuple[Expr, Expr]:
    left, right = (exact(side, facts) for side in relation.args)
    if x not in symbols_of(left) | symbols_of(right):
        raise InputError("this does not depend on {}", x)
    return left, right


def _scanner(condition: Expr, x: Symbol, whole: Support) -> Callable[[Values, int], Any]:
    def compute(values: Values, _: int) -> int:
        def met(k: int) -> bool:
            try:
                return holds(condition, {**values, x: k})
            except DoesNotExist:
                return False

        start = int(evaluate(whole.lower, values))
        end = LARGEST if whole.upper is S.Infinity else int(evaluate(whole.upper, values))
        if (found := next((k for k in range(start, min(start + SCANNED, end) + 1) if met(k)), None)) is not None:
            return found
        below, above = start + SCANNED, min(2 * (start + SCANNED), end)
        while not met(above):
            if above == end:
                raise DoesNotExist("such a number does not exist: no whole {} meets the condition", x)
            below, above = above, min(2 * above, end)
        return below + 1 + bisect_left(range(below + 1, above), True, key=met)

    return compute
