"""A product held as a list of powers, so that exponents add up without SymPy building or evaluating anything."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence

from sympy import Abs, Add, Expr, Mul, S, Symbol, exp, log

from symbayes.algebra import written
from symbayes.algebra.conditions import (
    FALSE,
    AllOf,
    AnyOf,
    AtLeast,
    AtMost,
    Equal,
    Greater,
    Indicator,
    InRange,
    Less,
    Relation,
    conjuncts,
)
from symbayes.algebra.nodes import contains, symbols_of
from symbayes.algebra.operations import multiplied
from symbayes.algebra.rational import same
from symbayes.algebra.samples import ProductOver, SampleMax, SampleMin, total, varies
from symbayes.algebra.written import plain, power, substitute
from symbayes.model.facts import Facts

Factor = tuple[Expr, Expr]
"""A plain base and its exponent. An exponential has the base `E`."""


def factors_of(expr: Expr, facts: Facts, exponent: Expr = S.One) -> list[Factor]:
    """The factors of a written or plain expression, raised to the exponent."""
    if isinstance(expr, written.Exp | exp):
        return [(S.Exp1, plain(expr.args[0]) * exponent)]
    if isinstance(expr, written.Named | written.Answered):
        return factors_of(expr.args[0], facts, exponent)
    if isinstance(expr, written.Factors | Mul):
        parts = [factor for arg in expr.args for factor in factors_of(arg, facts)]
    elif isinstance(expr, written.Fraction):
        parts = factors_of(expr.args[0], facts) + factors_of(expr.args[1], facts, S.NegativeOne)
    elif isinstance(expr, written.Negated):
        parts = [(S.NegativeOne, S.One), *factors_of(expr.args[0], facts)]
    elif isinstance(expr, written.Root):
        parts = factors_of(expr.args[0], facts, S.Half)
    elif isinstance(expr, written.Raised) or expr.is_Pow:
        parts = factors_of(expr.args[0], facts, plain(expr.args[1]))
    elif (base := plain(expr)) != expr and (base.is_Mul or base.is_Pow or isinstance(base, exp)):
        return factors_of(base, facts, exponent)
    else:
        return [] if base is S.One or exponent is S.Zero else _power(base, exponent, facts)
    return raised(parts, exponent, facts)


def raised(parts: list[Factor], exponent: Expr, facts: Facts) -> list[Factor]:
    """The power of a product. Unless the exponent is a whole number, it is shared out only among positive factors."""
    if exponent is S.One:
        return parts
    if exponent.is_Integer:
        return [(base, inner * exponent) for base, inner in parts]
    positive, unsure, turn = [], [], 1
    for base, inner in parts:
        side = facts.side(base) if inner.is_Integer and base is not S.Exp1 else 1
        if side is None and inner % 2:
            unsure.append((base, inner))
            continue
        turn *= side if side == -1 and inner % 2 else 1
        positive.append((Abs(base) if side is None else side * base, inner))
    if len(unsure) == 1:
        positive.append((turn * unsure[0][0], unsure[0][1]))
    elif unsure or turn < 0:
        positive.append((turn * product(unsure), S.One))
    return [factor for base, inner in positive if base is not S.One for factor in _power(base, inner * exponent, facts)]


def _power(base: Expr, exponent: Expr, facts: Facts) -> list[Factor]:
    """A power of something that is 0 or 1 is an indicator too. It is 1 where the exponent vanishes."""
    if base.is_Add and contains(base, Indicator) and isinstance(opposite := 1 - base, Indicator):
        is_bound = exponent is S.One and isinstance(opposite.args[0], Less | AtMost | Greater | AtLeast)
        base = Indicator(opposite.args[0].negated()) if is_bound or not exponent.is_Number else base
    if exponent.is_Number:
        return [(base, exponent)]
    if base is not S.Zero and not isinstance(base, Indicator):
        return [(base, exponent)]
    signs = facts.signs(exponent)
    if 0 not in signs:
        return [(base, exponent if base is S.Zero else S.One)]
    holds = AnyOf(FALSE if base is S.Zero else base.args[0], Equal(exponent, S.Zero)).reduced()
    return [] if signs == {0} else [(Indicator(holds), S.One)]


def merged(factors: Iterable[Factor]) -> list[Factor]:
    exponents: dict[Expr, list[Expr]] = {}
    for base, exponent in factors:
        exponents.setdefault(base, []).append(exponent)
    sums = ((base, parts[0] if len(parts) == 1 else Add(*parts)) for base, parts in exponents.items())
    return [(base, S.One if isinstance(base, Indicator) else e) for base, e in sums if e is not S.Zero]


def product(factors: Iterable[Factor]) -> Expr:
    return multiplied(*(power(base, exponent) for base, exponent in merged(factors)))


def inverse(factors: Iterable[Factor]) -> list[Factor]:
    return [(base, -exponent) for base, exponent in factors]


def tidied(factors: Iterable[Factor], facts: Facts) -> list[Factor]:
    """Each base and exponent in its shortest form, with equal bases merged however they are written."""
    sums: list[Expr] = []
    split = []
    for base, exponent in (f for whole, e in merged(factors) for f in factors_of(facts.tidy(whole), facts, e)):
        if base.is_Add and base not in sums:
            twins = (other for other in sums if symbols_of(other) == symbols_of(base) and same(other, base))
            base = next(twins, base)
            sums.append(base)
        split.append((base, exponent))
    return merged((base, facts.tidy(exponent)) for base, exponent in merged(split))


def positive_factors(expr: Expr, facts: Facts) -> list[Factor]:
    """The tidied factors of something positive, each turned positive, so that any may be dropped or have its log."""
    roots = raised(tidied(factors_of(expr, facts), facts), S.Half, facts)
    return [(base, 2 * exponent) for base, exponent in roots]


def made_positive(factors: list[Factor], facts: Facts) -> list[Factor]:
    """A kernel with its sign, which a logarithm such as `log(1 - x)` leaves among the constants."""
    logs = {base: k for base, k in factors if isinstance(base, log)}
    for base, k in logs.items():
        if k.is_Integer and any(other == -base for other, _ in factors):
            factors = merged([*factors, (base, -k), (-base, k), (S.NegativeOne, k)])
    return [(S.NegativeOne, S.One), *factors] if logs and facts.side(product(factors)) == -1 else factors


def depends(factor: Factor, x: Symbol) -> bool:
    return x in symbols_of(factor[0]) or x in symbols_of(factor[1])


def partitioned(factors: Iterable[Factor], x: Symbol) -> tuple[list[Factor], list[Factor]]:
    """The factors that are free of `x`, and the others."""
    free: list[Factor] = []
    varying: list[Factor] = []
    for factor in factors:
        (varying if depends(factor, x) else free).append(factor)
    return free, varying


def varying_part(expr: Expr, x: Symbol, facts: Facts) -> Expr:
    """The product of the factors that depend on `x`."""
    return product(partitioned(factors_of(expr, facts), x)[1])


def substituted(factors: Iterable[Factor], values: Mapping[Expr, Expr], facts: Facts) -> list[Factor]:
    result = []
    for base, exponent in factors:
        new_base, new_exponent = substitute(base, values), substitute(exponent, values)
        if new_base is base:
            result += _power(base, new_exponent, facts)
        else:
            result += factors_of(facts.tidy(new_base), facts, new_exponent)
    return result


def value_at(factors: Sequence[Factor], values: Mapping[Expr, Expr]) -> Expr:
    """The product at a point. Where an indicator vanishes, the other factors need not be defined."""
    if any(isinstance(base, Indicator) and substitute(base, values) is S.Zero for base, _ in factors):
        return S.Zero
    return Mul(*(power(substitute(base, values), substitute(exponent, values)) for base, exponent in merged(factors)))


def over_sample(factors: Iterable[Factor], plate: Expr) -> list[Factor]:
    """The product of one member's factors along a plate."""
    result = []
    for base, exponent in merged(factors):
        if not varies(base, plate):
            result.append((base, S.One if isinstance(base, Indicator) else total(exponent, plate)))
        elif isinstance(base, Indicator):
            result += [(_for_all(part, plate), S.One) for part in relations_in(base.args[0])]
        elif varies(exponent, plate):
            result.append((ProductOver.over(power(base, exponent), plate), S.One))
        else:
            result.append((ProductOver.over(base, plate), exponent))
    return result


def relations_in(condition: Expr) -> list[Expr]:
    """The parts of a conjunction, with a range of whole numbers as its two bounds."""
    parts = []
    for part in conjuncts(condition):
        if isinstance(part, InRange):
            value, lower, upper = part.args
            bounds = [AtMost(lower, value), AtMost(value, upper)]
            parts += [bound for bound in bounds if not {S.Infinity, S.NegativeInfinity} & set(bound.args)]
        else:
            parts.append(part)
    return parts


def indicator(*conditions: Expr) -> list[Factor]:
    return [(Indicator(condition), S.One) for condition in conjuncts(AllOf(*conditions))]


def _for_all(condition: Expr, plate: Expr) -> Expr:
    if not varies(condition, plate):
        return Indicator(condition)
    if isinstance(condition, Relation) and condition.operator[0] in "<>":
        left, right = condition.args
        of_left, of_right = (SampleMax, SampleMin) if condition.operator[0] == "<" else (SampleMin, SampleMax)
        if not varies(right, plate):
            return Indicator(condition.func(of_left.over(left, plate), right))
        if not varies(left, plate):
            return Indicator(condition.func(left, of_right.over(right, plate)))
    return ProductOver.over(Indicator(condition), plate)
