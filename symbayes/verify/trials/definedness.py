"""The conditions under which a written formula has a value, as far as the facts leave them open."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import suppress

from sympy import Abs, Basic, Expr, Mul, S

from symbayes.algebra import special, written
from symbayes.algebra.conditions import AtLeast, Cases, Equal, Greater, Indicator, Relation, Unequal
from symbayes.algebra.nodes import Inert, Label, by_name, contains, symbols_of
from symbayes.algebra.rational import linear_in
from symbayes.algebra.samples import SampleVariance
from symbayes.algebra.written import plain
from symbayes.kernels.products import factors_of
from symbayes.model.facts import Facts
from symbayes.verify.proofs.inequalities import proves_order
from symbayes.verify.proofs.normal_form import NormalForm
from symbayes.verify.proofs.proof import GIVING_UP


def weeded(tests: Sequence[Expr], facts: Facts) -> tuple[Expr, ...]:
    """Without those that follow from the facts and the rest."""
    kept = list(dict.fromkeys(_bared(test, facts) for test in tests))
    for test in kept[::-1]:
        others = [other for other in kept if other != test]
        known = facts.also(*others)
        if known.holds(test) or isinstance(test, Relation) and _follows(test, others, known):
            kept.remove(test)
    return tuple(kept)


def _bared(test: Expr, facts: Facts) -> Expr:
    """`√(S/n) > 0` as `S > 0`."""
    if not isinstance(test, Greater) or test.right != 0:
        return test
    parts = [(base, k) for base, k in factors_of(test.left, facts) if facts.sign(base) != 1]
    if len(parts) == 1 and parts[0][1] in (S.One, S.Half):
        return readable(Greater(parts[0][0], S.Zero), facts)
    return test


def _follows(test: Relation, others: Sequence[Expr], facts: Facts) -> bool:
    """Also where it is another of the conditions, written differently."""
    if contains(test, Label) or isinstance(test, Equal):
        return False
    for other in others:
        if type(other) is type(test):
            with suppress(*GIVING_UP):
                form = NormalForm(facts)
                if facts.sign(form.expression(form.of((test.left - test.right) / (other.left - other.right)))) == 1:
                    return True
    return proves_order(test.left, test.operator, test.right, facts)


def open_conditions(side: Expr, facts: Facts) -> tuple[list[Expr], list[Expr]]:
    """Those without which the side has no value, and those that only make sure of one, as `a > 0` does for `Γ(a)`."""
    found: tuple[dict[Expr, None], dict[Expr, None]] = ({}, {})
    for test, is_necessary in dict.fromkeys(_needs(side, facts)):
        if not facts.holds(test):
            found[0 if is_necessary else 1][readable(test, facts)] = None
    return list(found[0]), list(found[1])


def readable(test: Expr, facts: Facts) -> Expr:
    """`a - 1 > 0` as `a > 1`."""
    if (
        isinstance(test, Greater)
        and test.right == 0
        and (isinstance(test.left, Abs) or test.left.is_Pow and test.left.exp == 2)
    ):
        test = Unequal(test.left.args[0], S.Zero)
    if not isinstance(test, Relation) or test.right != 0 or not test.left.is_Add:
        return test
    for name in sorted(symbols_of(test.left), key=by_name):
        line = linear_in(test.left, name)
        if line and line[0].is_Rational and line[0] != 0 and name not in symbols_of(line[1]):
            solved = test.func(name, facts.tidy(-line[1] / line[0]))
            if line[0] > 0:
                return solved
            if len(symbols_of(test.left)) == 1:
                return test.func(solved.right, name).mirrored()
    return test


def _needs(expr: Basic, facts: Facts) -> Iterator[tuple[Expr, bool]]:
    if isinstance(expr, written.Answered | Cases) or isinstance(expr, Inert) and expr.bound:
        return
    if isinstance(expr, written.Factors) and contains(expr, Indicator):
        return  # where the indicator vanishes, the rest need have no value
    for arg in expr.args[:1] if isinstance(expr, written.Named) else expr.args:
        yield from _needs(arg, facts)
    if isinstance(expr, written.Fraction):
        yield from _not_zero(plain(expr.args[1]))
    elif isinstance(expr, written.Log):
        yield Greater(plain(expr.args[0]), S.Zero), True
    elif isinstance(expr, written.Root):
        yield AtLeast(plain(expr.args[0]), S.Zero), True
    elif isinstance(expr, written.Raised):
        base, exponent = map(plain, expr.args)
        if not facts.is_whole(exponent):
            yield AtLeast(base, S.Zero), exponent.is_Rational
        if exponent.is_Rational and exponent < 0:
            yield from _not_zero(base)
    elif isinstance(expr, SampleVariance):
        yield Greater(expr.size, S.One), True
    elif isinstance(expr, special.GammaFunction | special.BetaFunction | special.Polygamma | special.Factorial):
        for argument in expr.args[isinstance(expr, special.Polygamma) :]:
            yield (AtLeast if isinstance(expr, special.Factorial) else Greater)(plain(argument), S.Zero), False


def _not_zero(divisor: Expr) -> Iterator[tuple[Expr, bool]]:
    for factor in Mul.make_args(divisor):
        base, exponent = factor.as_base_exp()
        never_vanishes = isinstance(base, special.GammaFunction | special.GammaRatio) or not symbols_of(base)
        if not never_vanishes and exponent.is_Rational and exponent > 0:
            yield Unequal(base, S.Zero), True
