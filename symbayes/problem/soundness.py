"""Checks that a declaration describes a distribution for every value that the model allows."""

from __future__ import annotations

from collections.abc import Collection, Iterator
from itertools import islice
from typing import TYPE_CHECKING

from sympy import Expr, Mul, S, Symbol

from symbayes.algebra.conditions import InRange, Relation, conjuncts, relation
from symbayes.algebra.nodes import by_name, symbols_of
from symbayes.algebra.rational import factorised
from symbayes.algebra.written import Fraction, plain
from symbayes.errors import CannotDerive, DoesNotExist, InputError
from symbayes.kernels.integrate import integrate
from symbayes.kernels.products import factors_of
from symbayes.model.data import Data
from symbayes.model.facts import Facts
from symbayes.model.laws import Law
from symbayes.model.model import Model
from symbayes.numeric.evaluate import evaluate, holds

if TYPE_CHECKING:
    from symbayes.algebra.calculus import Values
    from symbayes.problem.declarations import DeclarationReader

PROBES = 40


def assumptions_from(
    usual: list[Expr], widest: list[Expr], random: Collection[Symbol], facts: Facts
) -> tuple[list[Expr], list[Expr]]:
    """What a family's conditions say of the fixed symbols, usually and at the widest. Raises if they cannot be met."""
    requirements = []
    for condition in (part for whole in widest for part in conjuncts(whole)):
        verdict = facts.holds(condition)
        if verdict is False:
            raise InputError("this needs {}, which does not hold", condition)
        if verdict is None:
            requirements.append(condition)
    assumptions = []
    for condition in (part for whole in usual for part in conjuncts(whole)):
        if symbols_of(condition) and facts.holds(condition) is None:
            assumptions += _on_fixed_symbols(condition, random, facts)
    facts = facts.also(*assumptions)
    for condition in requirements:
        if symbols_of(condition).intersection(random) and not facts.holds(condition):
            _probe(condition, random, facts)
    return assumptions, [c for c in requirements if not symbols_of(c).intersection(random)]


def normalised_density(law: Law, reader: DeclarationReader) -> Law:
    """Refuses a density that is negative, or written with `=` but does not integrate to 1.

    One that is known only up to a constant is divided by it here if the constant depends on other random variables.
    """
    x, random = law.variable, reader.builder.random_symbols()
    facts = reader.facts.also(*reader.usual)
    if facts.within(x, law.support).signs(plain(law.density)) <= {-1, 0}:
        raise InputError("a density cannot be negative, or zero everywhere")
    if not law.normalised and not law.symbols.intersection(random):
        return law
    try:
        total = integrate(factors_of(law.density, facts.within(x, law.support)), x, law.support, facts)
        fixed = [condition for condition in total.provided if not symbols_of(condition).intersection(random)]
        facts = facts.also(*total.provided)
        value = facts.tidy(total.value)
        is_one = not law.normalised or value == 1 or _is_one(value, facts)
    except DoesNotExist:
        if not law.normalised:
            return law
        raise InputError("this density has no finite integral; for an improper prior write ∝ in place of =") from None
    if not is_one:
        advice = "divide by that, write ∝ (or propto) in place of =, or give its range with `for`"
        raise InputError(
            f"this density {'adds up' if law.is_discrete else 'integrates'} to {{}}, not 1: {advice}", value
        )
    reader.need(*fixed)
    return law if law.normalised else Law(x, law.support, Fraction(law.density, value))


def _on_fixed_symbols(condition: Expr, random: Collection[Symbol], facts: Facts) -> list[Expr]:
    """From `t theta > 0` with `theta` random and positive, `t > 0`."""
    if not symbols_of(condition).intersection(random):
        return [condition]
    if not isinstance(condition, Relation) or condition.operator not in "<>":
        return []
    number, factors = factorised(condition.left - condition.right)
    varying = Mul(*(factor**k for factor, k in factors if symbols_of(factor).intersection(random)))
    fixed = Mul(number, *(factor ** abs(k) for factor, k in factors if not symbols_of(factor).intersection(random)))
    side = facts.side(varying)
    return [relation(side * fixed, condition.operator, S.Zero)] if side and symbols_of(fixed) else []


def _probe(condition: Expr, random: Collection[Symbol], facts: Facts) -> None:
    """Looks for values of the parents at which a family's condition fails whatever the fixed symbols are."""
    parents = sorted(symbols_of(condition).intersection(random), key=by_name)
    if isinstance(condition, InRange) or symbols_of(condition) != set(parents):
        if not isinstance(condition, InRange) or facts.is_whole(condition.args[0]) or condition.args[0] not in parents:
            return
    elif all(_is_met(condition, point) for point in _points(parents, facts, extreme=True)):
        return
    advice = f"restrict the prior of {parents[0].name} with `for`"
    raise InputError(f"this needs {{}}, but the prior reaches values where that fails; {advice}", condition)


def _is_met(condition: Expr, point: Values) -> bool:
    try:
        return holds(condition, point)
    except (DoesNotExist, CannotDerive):
        return True


def _is_one(value: Expr, facts: Facts) -> bool:
    for point in islice(_points(symbols_of(value), facts), 2):
        try:
            if abs(evaluate(value, point, 10) - 1) > 1e-8:
                return False
        except CannotDerive:
            continue
    return True


def _points(symbols: Collection[Symbol], facts: Facts, extreme: bool = False) -> Iterator[Values]:
    from symbayes.oracle.points import sample_points

    return islice(sample_points(symbols, Model((), facts.conditions), Data(), extreme=extreme), PROBES)
