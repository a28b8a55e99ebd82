"""Proofs that use what is known of numbers with no closed form, and of a posterior declared with `any`."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from functools import partial
from itertools import permutations

from sympy import Basic, Expr, S, exp, log

from symbayes.algebra.calculus import Computed, IntegralOf
from symbayes.algebra.conditions import Equal, Less
from symbayes.algebra.nodes import contains, subexpressions, symbol, symbols_of
from symbayes.algebra.queries import CdfOf, DensityOf, MeanOf, Query, cdf_of, density_of
from symbayes.algebra.rational import linear_in
from symbayes.algebra.special import IncompleteBeta, LowerGamma, Phi, StudentCdf, UpperGamma
from symbayes.algebra.written import plain, substitute
from symbayes.model.facts import Facts
from symbayes.model.laws import UnspecifiedLaw
from symbayes.verify.proofs.field import Polynomial, slots_of
from symbayes.verify.proofs.normal_form import NormalForm
from symbayes.verify.proofs.proof import Method, by_cases, proves_equal

MAX_EQUATIONS = 24
_MONOTONE_IN = {exp: 0, log: 0, CdfOf: 1, Phi: 0, StudentCdf: 0, IncompleteBeta: 0, LowerGamma: 1, UpperGamma: 1}


def prover(laws: Sequence[UnspecifiedLaw]) -> Method:
    """Proves equations in a model with these unspecified laws."""

    def proves(left: Expr, right: Expr, facts: Facts) -> bool:
        if not any(contains(side, (Computed, Query)) for side in (left, right)):
            return proves_equal(left, right, facts)
        return by_cases(partial(_from_equations, laws), left, right, facts)

    return proves


def _from_equations(laws: Sequence[UnspecifiedLaw], left: Expr, right: Expr, facts: Facts) -> bool:
    facts = facts.also(*_inequalities(left - right))
    gaps = _equations([left, right], facts)
    target, gaps = _with_solved_numbers(left - right, gaps, facts)
    target = facts.also(*_order_of_quantiles(gaps, facts)).decided(target)
    if _follows(target, gaps, laws, facts):
        return True
    target, gaps = _with_equal_numbers_merged(target, gaps, laws, facts)
    return _follows(target, gaps, laws, facts) or any(
        _is_the_root(number, value, gaps, laws, facts) for number, value in _solutions(target, facts)
    )


def _numbers(expr: Basic) -> list[Computed]:
    return list(dict.fromkeys(node for node in subexpressions(expr) if isinstance(node, Computed)))


def _inequalities(expr: Expr) -> Iterator[Expr]:
    """What the recipes say of where their numbers lie."""
    for number in _numbers(expr):
        arguments = dict(zip(number.recipe.parameters, number.args[1:], strict=True))
        yield from (
            substitute(plain(test), arguments) for test in number.recipe.equations if not isinstance(test, Equal)
        )


def _equations(exprs: list[Expr], facts: Facts) -> list[Expr]:
    """Expressions that vanish, by the recipes of the numbers in these and of the numbers that those bring in."""
    waiting, seen = [number for expr in exprs for number in _numbers(expr)], set()
    gaps: dict[Expr, None] = {}
    while waiting and len(gaps) < MAX_EQUATIONS:
        if (number := waiting.pop(0)) not in seen:
            seen.add(number)
            arguments = dict(zip(number.recipe.parameters, number.args[1:], strict=True))
            for equation in number.recipe.equations:
                if isinstance(equation, Equal):
                    gap = facts.data.put_in(substitute(plain(equation.left) - plain(equation.right), arguments))
                    gaps[facts.decided(gap)] = None
                    waiting += _numbers(gap)
    return list(gaps)


def _solutions(gap: Expr, facts: Facts) -> Iterator[tuple[Computed, Expr]]:
    """Each number for which `gap = 0` can be solved, with the solution."""
    for number in _numbers(gap):
        line = linear_in(gap, number)
        if line and not any(part.has(number) for part in line) and facts.sign(line[0]):
            yield number, -line[1] / line[0]


def _order_of_quantiles(gaps: list[Expr], facts: Facts) -> Iterator[Expr]:
    """Where the cdf is lower, so is the point."""
    levels = {}
    for gap in gaps:
        for node in (node for node in subexpressions(gap) if isinstance(node, CdfOf)):
            if (line := linear_in(gap, node)) and line[0].is_Rational and line[0] != 0 and not contains(line[1], Query):
                levels[node] = -line[1] / line[0]
    for low, high in permutations(levels, 2):
        is_one_cdf = low.conditions == high.conditions and low.args[1].variable == high.args[1].variable
        if is_one_cdf and facts.sign(levels[high] - levels[low]) == 1:
            yield Less(low.args[1].value, high.args[1].value)


def _with_solved_numbers(target: Expr, gaps: list[Expr], facts: Facts) -> tuple[Expr, list[Expr]]:
    """An equation such as `α + β = 2m` removes a number everywhere, inside functions too."""
    for gap in gaps:
        for number, value in _solutions(gap, facts):
            if not contains(value, Query):
                others = [substitute(other, {number: value}) for other in gaps if other != gap]
                return _with_solved_numbers(substitute(target, {number: value}), others, facts)
    return target, gaps


def _with_equal_numbers_merged(
    target: Expr, gaps: list[Expr], laws: Sequence[UnspecifiedLaw], facts: Facts
) -> tuple[Expr, list[Expr]]:
    """Two quantiles at one level are one number; about a centre, those at opposite levels are mirror images."""
    numbers, centres = _numbers(target), [plain(law.centre) for law in laws if law.centre is not None]
    for position, number in enumerate(numbers):
        for other in numbers[:position]:
            for value in (other, *(2 * centre - other for centre in centres)):
                if _is_the_root(number, value, gaps, laws, facts):
                    same = {number: value}
                    merged = [substitute(gap, same) for gap in gaps]
                    return _with_equal_numbers_merged(substitute(target, same), merged, laws, facts)
    return target, gaps


def _is_the_root(number: Computed, value: Expr, gaps: list[Expr], laws: Sequence[UnspecifiedLaw], facts: Facts) -> bool:
    """Whether the value meets an equation of the number that has only one root."""
    return any(
        _has_one_root(gap, number, facts) and _follows(substitute(gap, {number: value}), gaps, laws, facts)
        for gap in gaps
    )


def _has_one_root(gap: Expr, number: Computed, facts: Facts) -> bool:
    """It sets a strictly monotone function to a level, as a continuous cdf is wherever it lies between 0 and 1."""
    for node in subexpressions(gap):
        if (position := _MONOTONE_IN.get(type(node))) is not None:
            argument = node.args[position].value if isinstance(node, CdfOf) else node.args[position]
            inner, outer = linear_in(argument, number), linear_in(gap, node)
            rest = [arg for index, arg in enumerate(node.args) if index != position]
            if inner and outer and not any(part.has(number) for part in (*inner, *outer, *rest)):
                return bool(facts.sign(inner[0]) and facts.sign(outer[0]))
    return False


def _follows(target: Expr, gaps: list[Expr], laws: Sequence[UnspecifiedLaw], facts: Facts) -> bool:
    """Each equation eliminates one generator, whose coefficient in it cannot vanish."""
    gaps = [*gaps, *(gap for law in laws for gap in _properties(law, [target, *gaps]))]
    form = NormalForm(facts)
    goal, *known = (form.of(_in_integrals(expr, laws)).top for expr in (target, *gaps))
    while known and not form.reduced(goal).is_zero():
        equation = form.reduced(known.pop(0))
        if (slot := _pivot(form, equation)) is not None:
            goal, *known = (_eliminated(other, equation, slot) for other in (goal, *known))
    return bool(form.reduced(goal).is_zero())


def _pivot(form: NormalForm, equation: Polynomial) -> int | None:
    for slot in slots_of(equation):
        is_unknown = contains(form.meanings[slot], (Computed, Query, IntegralOf)) and equation.degrees()[slot] == 1
        if is_unknown and form.facts.sign(form.polynomial_expression(equation.derivative(slot))):
            return slot
    return None


def _eliminated(polynomial: Polynomial, equation: Polynomial, slot: int) -> Polynomial:
    return polynomial.resultant(equation, slot) if polynomial.degrees()[slot] > 0 else polynomial


def _properties(law: UnspecifiedLaw, exprs: list[Expr]) -> Iterator[Expr]:
    """Expressions that vanish for any such law, at the points where these ask for its density or its cdf."""
    if law.is_discrete:
        return
    x, conditions = law.variable, law.conditions
    yield IntegralOf(law.density, x, *map(plain, law.support[:2])) - 1
    if law.centre is None:
        return
    centre = plain(law.centre)
    yield cdf_of(x, conditions, centre) - S.Half
    for node in dict.fromkeys(node for expr in exprs for node in subexpressions(expr)):
        if isinstance(node, CdfOf | DensityOf) and x not in symbols_of(at := node.args[1].value):
            if isinstance(node, CdfOf):
                yield node + cdf_of(x, conditions, 2 * centre - at) - 1
            else:
                yield node - density_of(x, conditions, 2 * centre - at)


def _in_integrals(expr: Expr, laws: Sequence[UnspecifiedLaw]) -> Expr:
    """With means and the cdf as integrals against the density, so that linearity relates them."""
    spelled = {}
    for law in (law for law in laws if not law.is_discrete):
        x, (lower, upper), inner = law.variable, map(plain, law.support[:2]), symbol("#t")
        density = density_of(x, law.conditions, inner)
        for node in subexpressions(expr):
            if isinstance(node, MeanOf) and node.bound == {x} and node.conditions == law.conditions:
                body = substitute(_in_integrals(node.body, laws), {x: inner})
                spelled[node] = IntegralOf(body * density, inner, lower, upper)
            elif isinstance(node, CdfOf) and node.args[1].variable == x and x not in symbols_of(node):
                spelled[node] = IntegralOf(density, inner, lower, _in_integrals(node.args[1].value, laws))
    return substitute(expr, spelled)
