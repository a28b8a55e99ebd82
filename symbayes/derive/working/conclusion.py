"""The end of a piece of working: formula, values put in, exact result, decimal."""

from __future__ import annotations

from sympy import Add, Basic, Expr, Mul, S, Symbol, Tuple

from symbayes.algebra.calculus import Binder, Computed, IntegralOf
from symbayes.algebra.conditions import Unequal
from symbayes.algebra.gammas import with_cdfs_spelled_out, with_gammas_evaluated
from symbayes.algebra.moments import meaning_of
from symbayes.algebra.nodes import Element, Label, by_name, contains, has_arrays, subexpressions, symbol, symbols_of
from symbayes.algebra.queries import Ends, Pieces, Query
from symbayes.algebra.samples import Aggregate, Mean, ProductOver, Total, in_totals
from symbayes.algebra.special import TABULATED, PhiInverse
from symbayes.algebra.tidy import size, tidy
from symbayes.algebra.written import Approximate, Filled, Named, Raised, Terms, filled, plain, rewritten
from symbayes.derive.context import ITSELF, Answer, Context, nothing_to_show
from symbayes.derive.working.in_numbers import settle_numbers, with_numbers
from symbayes.derive.working.numbers import (
    is_awkward,
    is_from_a_table,
    is_rounded_statistic,
    put_in_numbers,
    totals_behind_means,
    with_answers,
    with_members,
)
from symbayes.derive.working.wording import listed
from symbayes.errors import InputError, Undefined
from symbayes.kernels.integrated import is_closed
from symbayes.kernels.naming import Normalised
from symbayes.kernels.products import factors_of, partitioned, tidied
from symbayes.kernels.tails import plainest
from symbayes.model.data import Data
from symbayes.model.facts import Facts
from symbayes.model.laws import Law
from symbayes.model.working import BareLead, Sentence, Working
from symbayes.numeric.balls import MP
from symbayes.numeric.evaluate.values import affordable_digits, estimate

MAX_SHOWN_DIGITS = 12
MAX_SHOWN_SIZE = 40
MAX_SHOWN_SUMS = 2
NO_FORMULA = "no formula"  # marks a number that the working could only name
FINITE_LOSS = "for a finite loss"  # marks a condition in `Working.stated`


def exact(expr: Expr, facts: Facts) -> Expr:
    """The expression with the given values put in, and worked out as far as that stays exact."""
    data = facts.data
    result = with_gammas_evaluated(data.put_in(plain(expr)))
    if has_arrays(result):
        from symbayes.algebra.matrices.entries import finished

        result = finished(result)
    if symbols_of(result) & data.summarised:  # what the summaries do not fix may yet cancel
        result = facts.tidy(with_gammas_evaluated(data.put_in(facts.tidy(in_totals(plain(expr))))))
    if missing := sorted(symbols_of(result) & data.summarised, key=by_name):
        needed = next((node for node in subexpressions(result) if isinstance(node, Aggregate)), missing[0])
        message = f"the summaries given of {missing[0].name} are not sufficient here: the answer depends on {{}}"
        raise InputError(message, needed)
    if contains(result, TABULATED) and not symbols_of(result) and size(result) <= MAX_SHOWN_SIZE:
        spelled = tidy(with_cdfs_spelled_out(result))
        result = spelled if is_short(spelled) else result
    if result.has(S.ComplexInfinity, S.NaN):
        raise Undefined("division by zero, or a value that is not defined")
    return result if result.is_Atom or size(result) > 4 * MAX_SHOWN_SIZE else facts.tidy(result)


def exact_law(law: Law, facts: Facts) -> Law:
    inside = (
        facts.within(law.variable, law.support)
        if not law.atoms
        else Facts(facts.conditions, facts.data.without([law.variable]))
    )
    here = law.mapped(lambda expr: expr if expr == law.variable else exact(expr, inside))
    return here if here.family or here.atoms or not here.normalised else _recognised(here, facts) or here


def _recognised(law: Law, facts: Facts) -> Law | None:
    """A density may be a family's only at the given values, as when these make an exponent zero."""
    if type(law) is not Law or law.shape or not law.variable.is_symbol or size(law.density) > 10 * MAX_SHOWN_SIZE:
        return None
    x = law.variable
    inside = facts.within(x, law.support)
    varying = partitioned(tidied(factors_of(law.density, inside), inside), x)[1]
    if not all(is_closed(part) for factor in varying for part in factor):
        return None
    found = Normalised(varying, x, law.support, facts)
    return found.named() if found.found and not (found.found.truncated or found.provided) else None


def conclude(work: Working, query: Expr, answer: Answer | Expr, facts: Facts, final: bool = True) -> None:
    """Carries the last chain on to the number, if it is about this query; else starts one."""
    if query in work.answered:
        return
    value, _, name, via, is_up_to_a_constant = answer if isinstance(answer, Answer) else Answer(answer, nothing_to_show)
    data, formula, result = facts.data, value, exact(value, facts)
    is_number = data.is_numeric(result) and not contains(result, (Label, Query))
    if is_in_numbers := settle_numbers(work) and is_number:
        value, via = result, via and with_numbers(via, data)
    put_in_numbers(work, data)
    left = query if name is None else rewritten(name, {ITSELF: query})
    chain = work.ends_in(left) or name is not None and work.ends_in(rewritten(name, {ITSELF: formula}))
    if is_up_to_a_constant and chain and chain.steps and chain.steps[-1].relation == "∝":
        if result != value and symbols_of(result) & {*chain.varying}:
            chain.proportional(result)
        work.concluded = len(work.blocks)
        if final:
            chain.box()
        return
    if not chain or any(step.relation != "=" for step in chain.steps):
        if _is_defined_by_equations(value) and not is_number and work.has_result:
            return  # the equation that defines it is the result
        if isinstance(value, Computed) and value.recipe.name and not (is_number or value.recipe.equations):
            work.stated.add((NO_FORMULA, value))
            return
        if work.blocks and not work.lead_in_is_open:
            work.blocks.append(_lead_to(left, value, is_number))
        chain = work.chain(left, inline=True)
    if via is not None:
        chain.equals(via)
    elif is_number and not chain.steps:
        for line in with_answers(query, data) or with_members(query, data):
            chain.equals(line)
    reached = chain.last if is_number and chain.steps and _is_as_short(chain.last, value) else value
    value = plain(reached)
    shown = is_readable(value) and not (is_number and (contains(value, (*TABULATED, PhiInverse)) or _has_surd(value)))
    if is_number and (chain.steps and _is_nearly_done(chain.last, value) or is_from_a_table(value)):
        shown = False
    is_better_in_names = not shown and chain.steps and _is_in_names(chain.last)
    if (
        (shown or not is_number and not is_better_in_names)
        and (plain(chain.last) != value or not chain.steps)
        and (shown or not data.values_in(value))
    ):
        chain.equals(value)
    if shown and (values := short_values(value, data)) and not _runs_over_data(value, data):
        chain.equals(with_values_put_in(reached, values, data))
    is_rounded = contains(chain.last, Approximate)
    if (
        is_short(result)
        and is_number
        and not is_rounded
        and not _is_surd_fraction(result)
        or not is_number
        and (as_answer(value, facts) != value or not chain.steps)
    ):
        chain.equals(result.in_decimals() if hasattr(result, "in_decimals") else as_answer(value, facts))
    is_given = chain.steps and isinstance(chain.last, Approximate)
    if is_number and not is_given and (is_rounded or not (result.is_Integer and is_short(result))):
        chain.then("≈", result)
    work.concluded = len(work.blocks)
    if final:
        chain.box()
        if is_number and not contains(value, Query):
            _state_error(work, result, facts)
        if query in work.remarks and work.is_new(("remark", query, value)):
            work.numbers = (len(work.blocks), data) if is_in_numbers else None
            work.remarks[query](work)
            settle_numbers(work)


def as_answer(value: Expr, facts: Facts) -> Expr:
    """The result as the page, the key and the quiz give it. Multiplying out a likelihood would only hide its data."""
    if _runs_over_data(value, facts.data):
        return filled(value, {name: facts.data.numbers[name] for name in symbols_of(value) & facts.data.numbers.keys()})
    result = exact(value, facts)
    totals = (part for part in Mul.make_args(result) if isinstance(part, Total) and isinstance(part.body, Element))
    barred = (total for total in totals if not has_arrays(total) and not meaning_of(total.body))
    return next((Mean(*total.args) for total in barred if result == total / total.size), result)


def _runs_over_data(value: Expr, data: Data) -> bool:
    """Whether it has a sum or a product over a given sample, whose terms also hold an unknown."""
    totals = (node for node in subexpressions(value) if isinstance(node, Total | ProductOver))
    return not (has_arrays(value) or contains(value, Binder)) and any(
        symbols_of(total.body) & data.samples.keys()
        and any(type(name) is Symbol for name in symbols_of(total.body) - data.symbols)
        for total in totals
    )


def short_values(formula: Expr, data: Data) -> dict[Expr, Expr]:
    values = data.values_in(formula)
    return values if all(is_short(value) and size(value) <= 5 for value in values.values()) else {}


def with_values_put_in(formula: Expr, values: dict[Expr, Expr], data: Data) -> Expr:
    """In a long formula, a sum such as `a + Σ x` goes in whole. A statistic such as a mean of 229/60 is rounded."""
    sums = [node for node in subexpressions(formula) if node.is_Add and all(map(_is_given_term, node.args))]
    if len(sums) > MAX_SHOWN_SUMS and not has_arrays(formula):
        totals = {node: number for node in sums if (number := data.put_in(node)).is_Rational and not is_awkward(number)}
        factors = {part for node in subexpressions(formula) if node.is_Mul for part in node.args}
        whole = {node: Terms(number) for node, number in totals.items() if number != 0 or node not in factors}
        formula = rewritten(formula, whole)
    rounded = {
        name: Approximate(value) for name, value in values.items() if not name.is_Symbol and is_rounded_statistic(value)
    }
    totals = {mean.size * mean: total for mean, total in totals_behind_means(values).items()}
    left = plain(formula).subs(dict.fromkeys(totals, symbol("a total"))) if totals else formula
    return filled(formula, values | {name: near for name, near in rounded.items() if left.has(name)} | totals)


def _is_given_term(term: Expr) -> bool:
    return bool(term.as_coeff_Mul()[1].is_Atom or isinstance(term.as_coeff_Mul()[1], Total))


def _is_as_short(last: Expr, value: Expr) -> bool:
    """Whether the numbers may as well go into the line that has been reached."""
    if contains(last, (Query, Binder, Named, Approximate, Filled, Computed)) or has_arrays(last):
        return False
    return symbols_of(last) == symbols_of(value) != set() and _count_atoms(last) <= _count_atoms(value)


def _count_atoms(expr: Expr) -> int:
    return sum(not node.args and node != -1 for node in subexpressions(expr))


def _is_in_names(line: Expr) -> bool:
    """Whether it is a finished formula in quantities that the working has named."""
    printed = rewritten(
        line,
        {node: symbol(node.name) for node in subexpressions(line) if isinstance(node, Named) and len(node.args) == 2},
    )
    return printed != line and not contains(printed, (Named, Query, Binder)) and is_readable(printed)


def _is_surd_fraction(number: Expr) -> bool:
    return any(part.is_Mul and is_awkward(part) for part in (number, *number.args))


def _is_nearly_done(last: Expr, value: Expr) -> bool:
    """Whether a line in numbers, or in short names, would only get longer if the formula were written out again."""
    if plain(last) == value and not contains(last, Approximate) and symbols_of(last):
        return False
    letters = symbols_of(plain(last) if isinstance(last, Filled) else last)
    is_in_numbers = contains(last, Approximate) or not (letters or contains(last, Query))
    return is_in_numbers or contains(last, Named) and size(value) > MAX_SHOWN_SIZE / 3


def _is_defined_by_equations(value: Expr) -> bool:
    return isinstance(value, Computed) or isinstance(value, Ends) and contains(value, Computed)


def _state_error(work: Working, result: Expr, facts: Facts) -> None:
    """For a number that comes from quadrature."""
    searches = (node.recipe.by_quadrature for node in subexpressions(result) if isinstance(node, Computed))
    if not (contains(result, IntegralOf) or any(searches)) or result.is_Matrix:
        return
    numbers = [end for part in (result.args if isinstance(result, Pieces) else [result]) for end in _ends(part)]
    found = (estimate(number, facts.data.values, affordable_digits(number)) for number in numbers)
    errors = (max(error, abs(number) * 1e-15) for number, error in found)
    if bound := max(filter(MP.isfinite, errors), default=0):
        power = Raised(S(10), S(int(MP.ceil(MP.log10(bound)))))
        work.say("This uses numerical integration, with an error below {} before rounding.", power)


def _ends(part: Expr) -> tuple[Expr, ...]:
    return part.args if isinstance(part, Ends | Tuple) else (part,)


def _lead_to(left: Expr, value: Expr, is_number: bool) -> Sentence:
    if isinstance(left, Named) and left.name == "decision":
        return Sentence("So the decision is")
    is_searched = is_number and isinstance(value, Computed) and value.recipe.name
    return Sentence("Numerically,") if is_searched else BareLead("Hence")


def state_conditions(work: Working, *contexts: Context) -> None:
    """What only keeps an expected loss finite is said apart, since the estimate's formula does not need it."""
    provided = [condition for context in contexts for condition in context.provided]
    for subject, is_of_loss in (("This holds", False), ("The expected loss is finite", True)):
        if needs := [need for need in provided if ((FINITE_LOSS, need) in work.stated) == is_of_loss]:
            facts = contexts[0].fresh().facts()
            if needs := [_with_number_apart(n) for n in plainest(needs, facts) if symbols_of(n) or not facts.holds(n)]:
                work.say_provided(f"{subject} provided that {listed(len(needs))}.", *needs, conditions=needs)


def _with_number_apart(need: Expr) -> Expr:
    """`n ≠ 1` for `n - 1 ≠ 0`."""
    if not (isinstance(need, Unequal) and need.right == 0 and need.left.is_Add):
        return need
    taken = Add(*(term for term in need.left.args if term.could_extract_minus_sign()))
    return Unequal(need.left - taken, -taken) if taken != need.left else need


def is_readable(expr: Expr) -> bool:
    return size(expr) <= MAX_SHOWN_SIZE and not contains(expr, (Binder, Computed))


def _has_surd(expr: Basic) -> bool:
    """SymPy writes `0.05^(1/11)` as `(5 × 10^9)^(1/11)/10`, which no reader wants."""
    powers = (node for node in subexpressions(expr) if node.is_Pow and node.base.is_Integer)
    return any(node.exp.is_Rational and node.exp.q > 3 for node in powers)


def is_short(expr: Basic) -> bool:
    """Whether an exact number says more than its decimal would."""
    rationals = [node for node in subexpressions(expr) if node.is_Rational]
    digits = sum(node.p.bit_length() + node.q.bit_length() for node in rationals) * 0.3
    return (
        is_readable(expr)
        and not contains(expr, (*TABULATED, PhiInverse))
        and not _has_surd(expr)
        and size(expr) <= 12
        and digits <= MAX_SHOWN_DIGITS * (2 if expr.is_Integer else 1)
    )
