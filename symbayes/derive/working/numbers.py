"""Where working reads better in numbers than in letters."""

from __future__ import annotations

from sympy import Basic, Expr, Mul, Rational, S

from symbayes.algebra.calculus import Binder
from symbayes.algebra.gammas import with_gammas_evaluated
from symbayes.algebra.moments import Constant
from symbayes.algebra.nodes import Label, contains, has_arrays, subexpressions, symbols_of
from symbayes.algebra.queries import Query
from symbayes.algebra.samples import Mean, Plate, Total
from symbayes.algebra.special import TABULATED
from symbayes.algebra.tidy import size
from symbayes.algebra.written import Answered, Approximate, Filled, Fraction, Named, Terms, filled, plain, rewritten
from symbayes.model.data import Data
from symbayes.model.working import Chain, Step, Working

TOO_LONG = 60
SIMPLE = 40  # the product of the two halves of a fraction
FEW = 8  # values that are added up on the page


def is_awkward(number: Expr) -> bool:
    """Such as `5260/501` or `0.4 sqrt(5)`, which say less than their decimals."""
    if number.is_Rational:
        return bool((number.q > 40 or abs(number.p) > 500) and 10**6 % number.q)
    return bool(number.is_Mul and number.args[0].is_Rational and number.args[0].q > 4 and not symbols_of(number))


def readable(number: Expr) -> Expr:
    return Approximate(number) if is_awkward(number) or size(number) > 4 or contains(number, TABULATED) else number


def in_one_form(values: dict[Expr, Expr], result: Expr) -> dict[Expr, Expr]:
    """The numbers of one line: all exact, if they come to a simple fraction; else decimals, but for those like 1/3."""
    rounded = {name: plain(value) for name, value in values.items() if isinstance(value, Approximate)}
    if not rounded:
        return values
    are_short = all(x.is_Rational and abs(x.p) * x.q < (10**5 if len(values) == 1 else 300) for x in rounded.values())
    if are_short and result.is_Rational and not is_awkward(result):
        return values | rounded
    fractions = (name for name, x in values.items() if x.is_Rational and 10**6 % x.q and abs(x.p) * x.q > SIMPLE)
    return values | {name: Approximate(values[name]) for name in fractions}


def is_rounded_statistic(value: Expr) -> bool:
    """A mean of 313/30 is given as a decimal, though an answer would not be."""
    return is_awkward(value) or bool(value.is_Rational and abs(value.p) >= 100 and 10**6 % value.q)


def totals_behind_means(values: dict[Expr, Expr]) -> dict[Mean, Expr]:
    """For each mean that would have to be rounded, the sum that is exact."""
    means = (
        name for name in values if isinstance(name, Mean) and name.size in values and is_rounded_statistic(values[name])
    )
    totals = {mean: values[mean] * values[mean.size] for mean in means}
    return {
        mean: total for mean, total in totals.items() if not is_awkward(total) and total.is_Rational and total.q <= 1000
    }


def is_from_a_table(formula: Basic) -> bool:
    """Such as `0.3^y 0.7^(n - y)/(0.3^y 0.7^(n - y) + ...)`: a table's row, as a function of the data."""
    totals = (node.base for node in subexpressions(formula) if node.is_Pow and node.exp == -1 and node.base.is_Add)
    is_share = any(_is_power_of_number(part) for total in totals for term in total.args for part in Mul.make_args(term))
    return is_share or len({node.base for node in subexpressions(formula) if _is_power_of_number(node)}) > 2


def put_in_numbers(work: Working, data: Data) -> None:
    """Gives each such formula in the chains so far its value, and any other that has grown too long to read."""
    for chain in (block for block in work.blocks[work.concluded :] if isinstance(block, Chain)):
        if any(step.relation == "∝" or contains(step.right, Constant) for step in chain.steps):
            continue  # the kernel has to stay in view
        rights = [step.right for step in chain.steps if step.relation == "=" and not contains(step.right, Query)]
        numbers = {right: shorter for right in rights if (shorter := _in_numbers(right, data)) is not None}
        if rights and rights[-1] not in numbers and symbols_of(rights[-1]):
            _skip(chain, [right for right, shorter in numbers.items() if not symbols_of(shorter)])
        steps = [
            step._replace(left=numbers.get(step.left, step.left), right=numbers.get(step.right, step.right))
            if step.relation == "="
            else step
            for step in chain.steps
        ]
        chain.steps = [step for step in steps if step.left != step.right or step.relation != "="]
        chain.last = numbers.get(chain.last, chain.last)


def _skip(chain: Chain, lines: list[Expr]) -> None:
    """Where a formula follows, a number in place of a long line would break the run of algebra."""
    kept: list[Step] = []
    for step in chain.steps:
        if kept and kept[-1].right in lines and step.relation == "=":
            skipped = kept.pop()
            step = step._replace(left=skipped.left, reason=step.reason or skipped.reason)
        kept.append(step)
    chain.steps = kept


def _in_numbers(formula: Expr, data: Data) -> Expr | None:
    if is_from_a_table(formula):
        return _number(formula, data)
    if (
        not data.values_in(formula)
        or size(formula) <= TOO_LONG
        or contains(formula, (Binder, Named, Filled, Approximate))
        or has_arrays(formula)
    ):
        return None
    if (number := _number(formula, data)) is not None:
        return number
    short = data.put_in(plain(formula))
    return (
        rewritten(short, {r: readable(r) for r in short.atoms(Rational)}) if 2 * size(short) < size(formula) else None
    )


def with_answers(formula: Expr, data: Data) -> list[Expr]:
    """For arithmetic on queries: what its name stands for, then that with each query's number in its place."""
    lines = []
    while isinstance(formula, Named) and len(formula.args) == 2:
        lines.append(formula := formula.args[0])
    if isinstance(formula, Answered) or not contains(formula, Answered):
        return []
    parts = dict.fromkeys(_answered_parts(formula))
    numbers = {part: number for part in parts if (number := _number(part, data)) is not None}
    if len(numbers) < len(parts):
        return []
    line = rewritten(formula, in_one_form(numbers, data.put_in(plain(formula))))
    names = (node for node in subexpressions(line) if isinstance(node, Named) and len(node.args) == 2)
    line = rewritten(line, {name: number for name in names if (number := _number(name, data)) is not None})
    values = {name: readable(value) for name, value in data.values_in(line).items()}
    return [*lines[-1:], filled(line, values) if values and not has_arrays(line) else line]


def with_members(statistic: Expr, data: Data) -> list[Expr]:
    """The sum or the mean of a few given values, written out."""
    if not isinstance(statistic, Mean | Total) or not 1 < len(values := data.samples.get(statistic.body, ())) <= FEW:
        return []
    if has_arrays(statistic) or data.put_in(statistic.size) != len(values) or isinstance(statistic.plate, Plate):
        return []
    total = Terms(*map(S, values))
    return [Fraction(total, S(len(values))) if isinstance(statistic, Mean) else total]


def _answered_parts(formula: Basic) -> list[Expr]:
    if isinstance(formula, Answered | Named):
        return [formula] if contains(formula, Answered) else []
    return [part for argument in formula.args for part in _answered_parts(argument)]


def _is_power_of_number(node: Basic) -> bool:
    return bool(node.is_Pow and node.base.is_Number and symbols_of(node.exp))


def _number(formula: Expr, data: Data) -> Expr | None:
    number = with_gammas_evaluated(data.put_in(plain(formula)))
    is_number = data.is_numeric(number) and not number.is_Matrix and not contains(number, (Label, Query))
    return readable(number) if is_number else None
