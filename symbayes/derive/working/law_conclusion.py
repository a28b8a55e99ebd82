"""The end of the working of a law: its parameters worked out, and the law in the form of an answer."""

from __future__ import annotations

from sympy import Expr, ImmutableMatrix, Mul, Rational, S, Symbol, Tuple, exp

from symbayes.algebra.calculus import Computed, IntegralOf, SumOf
from symbayes.algebra.conditions import AtMost, Cases
from symbayes.algebra.nodes import Label, contains, has_arrays, subexpressions, symbol, symbols_of
from symbayes.algebra.queries import Conditions, DensityOf, Distribution, density_of, subject
from symbayes.algebra.tidy import size
from symbayes.algebra.written import (
    Approximate,
    Dotted,
    Exp,
    Fraction,
    Named,
    Negated,
    Raised,
    Terms,
    filled,
    plain,
    rewritten,
)
from symbayes.derive.working.conclusion import exact_law, is_readable, is_short, short_values, with_values_put_in
from symbayes.derive.working.numbers import is_awkward, readable
from symbayes.derive.working.wording import spoken, state_law, with_values
from symbayes.families.family import Member
from symbayes.kernels.integrated import is_closed
from symbayes.kernels.kinks import halves
from symbayes.model.data import Data
from symbayes.model.facts import Facts
from symbayes.model.laws import Law, MemberLaw, TableLaw
from symbayes.model.working import Chain, Working


def conclude_law(work: Working, quantity: Expr, conditions: Conditions, law: Law, facts: Facts) -> None:
    """Boxes the law, with the given values put in if there are any."""
    left = (
        subject(quantity, conditions) if law.written() is not None else density_of(quantity, conditions, law.variable)
    )
    if work.blocks and isinstance(worked := work.blocks[-1], Chain) and _is_density_of(worked.start, quantity, left):
        left = worked.start  # under the letter that the working gave it
    if work.cases and work.cases[-1] is work.blocks[-1]:
        for case in work.cases:
            case.box()
        return
    if isinstance(law, TableLaw) and work.blocks and work.ends_in(left) is None:
        return  # the table is the result
    data = facts.data.without([law.variable])
    values = data.values_in(plain(law.density_everywhere()))
    stated = (
        isinstance(last := work.blocks[-1] if work.blocks else None, Chain)
        and last.steps
        and last.steps[-1].relation == "~"
    )
    if not stated and work.ends_in(left) is None and not (values and work.blocks):
        if work.blocks:
            work.say("Hence")
        state_law(work, quantity, conditions, law)
    final = law_as_answer(law, facts)
    is_rounded = contains(Tuple(final.written() or S.One), Approximate)
    if values and stated and isinstance(last, Chain) and not data.values_in(last.last):  # it has been worked in numbers
        work.blocks.pop()
        state_law(work, quantity, conditions, final)
    elif values:
        fitted = (node for node in subexpressions(law.written() or S.One) if isinstance(node, Computed))
        letters = {node: node for node in fitted if node.recipe.name and not symbols_of(node)}
        shown = with_values(values | letters, data)
        work.say(f"{shown.template},", *shown.formulas)
        _work_out_parameters(work, law, data, last.last if stated and isinstance(last, Chain) else None)
        state_law(work, quantity, conditions, final)
    elif law.member and is_rounded and all(map(data.is_numeric, law.member.parameters.values())):
        work.blocks.pop()  # it would only repeat the parameters
        state_law(work, quantity, conditions, final)
    elif is_rounded or not law.family and final.family:
        work.say("That is,")
        state_law(work, quantity, conditions, final)
    elif type(law) is Law and not law.shape and law.normalised and (density := work.ends_in(left)):
        if isinstance(final.density, Cases) and not contains(density.last, Cases):
            density.equals(in_cases(density.last, law.variable, facts), "case by case")
        elif contains(density.last, Named) and is_closed(final.density) and is_readable(final.density):
            names = dict.fromkeys(node for node in subexpressions(density.last) if isinstance(node, Named))
            constants = [name for name in names if name.name == "Z"]
            density.equals(final.density, "put in {}" if constants else "", *constants[:1])
    chain = work.blocks[-1]
    assert isinstance(chain, Chain)
    chain.box()
    if left in work.remarks:
        work.remarks[left](work)


def _is_density_of(start: Expr, quantity: Expr, left: Expr) -> bool:
    if not (isinstance(start, DensityOf) and isinstance(left, DensityOf) and start.conditions == left.conditions):
        return False
    return [(plain(point.variable), point.value) for point in start.points] == [(plain(quantity), left.points[0].value)]


def law_as_answer(law: Law, facts: Facts) -> Law:
    """The law at the given values, as the page, the key and the quiz give it."""
    here = _rounded_law(exact_law(law, facts), facts.data.without([law.variable]))
    if type(law) is MemberLaw and here.member and not law.shape and not has_arrays(Tuple(*law.member.arguments)):
        data = facts.data.without([law.variable])
        pairs = zip(law.member.parameters.values(), here.member.arguments, strict=True)
        arguments = [_partly_filled(formula, value, data) for formula, value in pairs]
        return MemberLaw(law.variable, Member(law.member.family, arguments, law.member.form))
    if type(here) is Law and not here.shape and here.normalised:
        return Law(
            here.variable,
            here.support,
            in_cases(here.density, here.variable, facts.within(here.variable, here.support)),
        )
    return here


def _partly_filled(formula: Expr, value: Expr, data: Data) -> Expr:
    """A quotient that still has a letter shows the values that went in; clearing its fractions would hide them."""
    values = short_values(formula, data)
    is_quotient = any(node.is_Pow and node.base.is_Add and symbols_of(node) for node in subexpressions(plain(value)))
    is_long = any(abs(number.p) * number.q > 20 for number in plain(value).atoms(Rational))
    return filled(formula, values) if values and is_quotient and is_long and is_readable(formula) else value


def in_cases(density: Expr, x: Symbol, facts: Facts) -> Expr:
    """A formula with maxima or minima that turn at one value of `x`, as its two cases."""
    if (found := halves(density, x, facts)) is None:
        return density
    letters = {node: symbol(f"name {node.name}") for node in subexpressions(density) if isinstance(node, Named)}
    names = {letter: node for node, letter in letters.items()}
    below, above = (rewritten(facts.tidy(plain(rewritten(half, letters))), names) for half in found[::2])
    return Cases(below, AtMost(x, found.corner), above)


def _work_out_parameters(work: Working, law: Law, data: Data, stated: Expr | None) -> None:
    """Those that take more than adding up; from the short names, if the law was `stated` in some."""
    start, as_stated = len(work.blocks), dict(stated.parameters) if isinstance(stated, Distribution) else {}
    for name, value in law.member.parameters.items() if law.member and not law.shape else ():
        values, number = short_values(value, data), data.put_in(value)
        is_evident = size(value) < 10 and not any(node.is_Pow for node in subexpressions(value))
        is_evident = size(value) < 4 or is_evident and not any(map(is_awkward, value.atoms(Rational)))
        if not (values and data.is_numeric(number)) or has_arrays(value):
            continue
        short = as_stated.get(name, value)
        if marks := {node: symbol(f"name {node.name}") for node in subexpressions(short) if isinstance(node, Named)}:
            numbers = {mark: readable(data.put_in(plain(node))) for node, mark in marks.items()}
            if size(formula := rewritten(short, marks)) >= 4:
                chain = work.chain(Named(value, spoken(name)), inline=True).equals(short)
                chain.equals(filled(formula, values | numbers)).then("≈", number)
        elif is_readable(value) and not is_evident:
            chain = work.chain(Named(value, spoken(name)), inline=True)
            chain.equals(with_values_put_in(value, values, data)).then("≈", number)
    if len(work.blocks) > start:
        work.say("so")


def _is_short_decimal(number: Expr) -> bool:
    return bool(number.is_Rational and 100 % number.q == 0 and abs(number) < 10**4)


def _rounded_law(law: Law, data: Data) -> Law:
    """With each parameter, weight, mass or normalising integral that is a long number given as a decimal."""

    in_numbers = not law.member or all(map(data.is_numeric, law.member.parameters.values()))

    def rounded(expr: Expr) -> Expr:
        if isinstance(expr, ImmutableMatrix) and all(_is_short_decimal(cell) for cell in expr):
            return expr
        is_long = data.is_numeric(expr) and not contains(expr, Label) and not expr.is_Integer
        is_long = is_long and (not is_short(expr) or is_awkward(expr) and in_numbers)
        return Approximate(expr) if is_long and expr not in (S.Infinity, S.NegativeInfinity) else expr

    if law.family:
        return law.mapped(rounded)
    constants = (
        node for node in Mul.make_args(plain(law.density)) if node.is_Pow and isinstance(node.base, IntegralOf | SumOf)
    )
    totals = {node.base: Approximate(node.base) for node in constants if data.is_numeric(node) and not has_arrays(node)}
    if not totals:
        return law
    bells = {factor: _rounded_bell(factor, law.variable) for factor in Mul.make_args(plain(law.density))}
    return law.mapped(lambda expr: rewritten(expr, {old: new for old, new in bells.items() if new != old} | totals))


def _rounded_bell(factor: Expr, x: Symbol) -> Expr:
    """A normal kernel shows its mean and its variance, where those are long numbers."""
    square = factor.exp.as_poly(x) if isinstance(factor, exp) and symbols_of(factor) == {x} else None
    if square is None or square.degree() != 2 or not square.domain.is_Exact or square.discriminant() != 0:
        return factor
    variance = -1 / (2 * square.LC())
    centre = variance * square.nth(1)
    if not variance.is_positive or not any(map(is_awkward, (centre, variance))):
        return factor
    gap = Terms(x, readable(-centre) if centre < 0 else Negated(readable(centre))) if centre != 0 else x
    return Exp(Negated(Fraction(Raised(gap, S(2)), Dotted(S(2), readable(variance)))))
