"""Where working reads better in numbers than in letters."""

from __future__ import annotations

from sympy import Basic, Expr

from symbayes.algebra.gammas import with_gammas_evaluated
from symbayes.algebra.nodes import Label, contains, subexpressions, symbols_of
from symbayes.algebra.queries import Query
from symbayes.algebra.tidy import size
from symbayes.algebra.written import Answered, Approximate, Named, plain, rewritten
from symbayes.model.data import Data
from symbayes.model.working import Chain, Working


def is_awkward(number: Expr) -> bool:
    """Such as `5260/501` or `0.4 sqrt(5)`, which say less than their decimals."""
    if number.is_Rational:
        return bool(number.q > 100 and 10**6 % number.q)
    return bool(number.is_Mul and number.args[0].is_Rational and number.args[0].q > 4 and not symbols_of(number))


def readable(number: Expr) -> Expr:
    return Approximate(number) if is_awkward(number) or size(number) > 4 else number


def is_from_a_table(formula: Basic) -> bool:
    """Such as `0.3^y 0.7^(n - y)/(0.3^y 0.7^(n - y) + ...)`: a table's row, as a function of the data."""
    return len({node.base for node in subexpressions(formula) if _is_power_of_number(node)}) > 2


def put_tables_in_numbers(work: Working, data: Data) -> None:
    """Gives each such formula in the chains so far its value."""
    for chain in (block for block in work.blocks if isinstance(block, Chain)):
        formulas = [step.right for step in chain.steps if step.relation == "=" and is_from_a_table(step.right)]
        numbers = {formula: number for formula in formulas if (number := _number(formula, data)) is not None}
        chain.steps = [
            step._replace(left=numbers.get(step.left, step.left), right=numbers.get(step.right, step.right))
            if step.relation == "="
            else step
            for step in chain.steps
        ]
        chain.last = numbers.get(chain.last, chain.last)


def with_answers(formula: Expr, data: Data) -> list[Expr]:
    """For arithmetic on queries: what its name stands for, then that with each query's number in its place."""
    lines = []
    while isinstance(formula, Named) and len(formula.args) == 2:
        lines.append(formula := formula.args[0])
    if isinstance(formula, Answered) or not contains(formula, Answered):
        return []
    numbers = {part: _number(part, data) for part in _answered_parts(formula)}
    return [] if None in numbers.values() else [*lines[-1:], rewritten(formula, numbers)]


def _answered_parts(formula: Basic) -> list[Expr]:
    if isinstance(formula, Answered | Named):
        return [formula] * contains(formula, Answered)
    return [part for argument in formula.args for part in _answered_parts(argument)]


def _is_power_of_number(node: Basic) -> bool:
    return bool(node.is_Pow and node.base.is_Number and symbols_of(node.exp))


def _number(formula: Expr, data: Data) -> Expr | None:
    number = with_gammas_evaluated(data.put_in(plain(formula)))
    is_number = data.is_numeric(number) and not number.is_Matrix and not contains(number, (Label, Query))
    return readable(number) if is_number else None
