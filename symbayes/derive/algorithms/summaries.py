"""The moments and the entropy of a mean-field factor, in short names for its parameters."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cached_property
from itertools import combinations_with_replacement
from typing import Any

from sympy import Add, Expr, ImmutableMatrix, S, Symbol, log

from symbayes.algebra.conditions import Equal, Indicator, InRange
from symbayes.algebra.moments import meaning_of, query_of
from symbayes.algebra.nodes import At, element, subexpressions, symbol, symbols_of
from symbayes.algebra.queries import NO_CONDITIONS, MeanOf, ProbabilityOf, VarianceOf
from symbayes.algebra.written import Named, Subscripts, plain, rewritten, substitute
from symbayes.derive.algorithms.assignments import along, put_in
from symbayes.derive.algorithms.factors import BestFactor
from symbayes.derive.algorithms.log_joint import free_letter
from symbayes.derive.algorithms.log_terms import without_short_names
from symbayes.derive.context import Context
from symbayes.derive.engine import Engine
from symbayes.derive.information.entropy import entropy
from symbayes.errors import CannotDerive
from symbayes.families.family import Member
from symbayes.kernels.naming import truncated_law
from symbayes.model.data import Data
from symbayes.model.facts import Facts
from symbayes.model.laws import Law, TruncatedLaw
from symbayes.model.model import Model, Variable
from symbayes.model.schemes import Assignment

_SIZE = symbol("the size")


class Summaries:
    """`parameters` give each name its formula. Those of a normal or a label are named as the moments they are."""

    def __init__(self, factor: BestFactor, context: Context, whole: Context, taken: set[str]) -> None:
        """`whole` is the model of all the factors. The names that this gives out are added to `taken`."""
        self.factor, self._context, self._whole = factor, context, whole
        x, law, moment = factor.names[0], factor.law, factor.expectation.holding(()).symbol_for
        self.parameters: list[Assignment] = []
        self.is_by_moments = factor.is_label or law.traits.is_gaussian or bool(factor.block[1:])
        if factor.is_label and law.member:
            self.parameters = [Assignment(moment(x), plain(law.member.arguments[0]), factor.ranges)]
        elif factor.is_label:
            k = free_letter(context, x)
            ranges = (InRange(k, S.One, law.support.upper), *factor.ranges)
            self.parameters = [
                Assignment(moment(Indicator(Equal(x, k))), plain(rewritten(law.density, {x: k})), ranges)
            ]
        elif factor.quadratic is not None:
            self.parameters = self._of_normal_block(*factor.quadratic)
        elif law.member and not factor.block[1:]:
            member = _in_first_form(law) if self.is_by_moments else law.member
            names = [moment(x), moment(x, VarianceOf)] if self.is_by_moments else self._letters(member, taken)
            formulas = (without_short_names(factor.facts.tidy(plain(argument))) for argument in member.arguments)
            self.parameters = [Assignment(*pair, factor.ranges) for pair in zip(names, formulas, strict=True)]

    def of(self, moment: Symbol) -> Expr:
        """In the names of the parameters, at the moment's own indices."""
        query = query_of(moment)
        if any(meaning_of(name) == meaning_of(moment) for name, *_ in self.parameters):
            return moment
        body = Indicator(query.body) if isinstance(query, ProbabilityOf) else query.body
        if self.factor.block[1:]:
            return _average(query, body, self._whole)
        (x,) = self.factor.expectation.holding(()).unknown_in(body)
        generic, names = self._generic(self.factor.law)
        own = next(iter(generic.model.variables))
        # Of probabilities, the first entry stands for any, since the family treats them all alike.
        cells = [node for node in subexpressions(body) if getattr(node, "whole", None) == x and x.space == "simplex"]
        value = _average(query, rewritten(body, {x: own} | {cell: cell.func(own, S.One) for cell in cells}), generic)
        if len(set(cells)) > 1:
            raise CannotDerive("{} is not found, as it holds several entries", query)
        value = substitute(
            value, {cell.func(name, S.One): cell.func(name, cell.args[1]) for cell in cells for name in names}
        )
        places = dict(zip(getattr(self.factor.names[0], "indices", ()), getattr(x, "indices", ()), strict=True))
        values = {
            name: rewritten(parameter.name, places) for name, parameter in zip(names, self.parameters, strict=True)
        }
        explicit = {name: parameter.formula for name, parameter in zip(names, self.parameters, strict=True)}
        needs = (substitute(need, explicit) for need in generic.provided)
        for need in needs:
            self._context.require(need, self.factor.facts, query)
        return substitute(value, values | self._size)

    @cached_property
    def entropy(self) -> Expr:
        """Of one member, if the factor is a sample's."""
        if self.factor.is_label:
            name, _, ranges = self.parameters[0]
            if self.factor.law.member:
                return -name * log(name) - (1 - name) * log(1 - name)
            return -along(ranges[:1], name * log(name))
        if self.factor.quadratic is not None:
            names, expectation = self.factor.names, self.factor.expectation.holding(())
            spread = ImmutableMatrix([[expectation.covariance(x, z) for z in names] for x in names])
            return len(names) * (1 + log(2 * S.Pi)) / 2 + log(spread.det()) / 2
        parts = []
        for law in self.factor.laws:
            generic, names = self._generic(law)
            value = entropy(next(iter(generic.model.variables)), NO_CONDITIONS, generic).value
            assert law.member is not None
            arguments = [name for name, *_ in self.parameters] or _in_first_form(law).arguments
            parts.append(substitute(value, dict(zip(names, map(plain, arguments), strict=True))))
        return self.factor.expectation.holding(()).of(substitute(Add(*parts), self._size))

    def shown(self, expr: Expr) -> Expr:
        """With each parameter's name standing for its formula."""
        named = {}
        for name in symbols_of(expr):
            if not meaning_of(name) and (formula := put_in(name, self.parameters)) != name:
                below = [Subscripts(*name.indices)] if isinstance(name, At) else []
                named[name] = Named(formula, getattr(name, "sample", name).name, *below)
        return rewritten(expr, named)

    def _of_normal_block(self, precision: Expr, linear: Expr) -> list[Assignment]:
        names, tidy, expectation = self.factor.names, self.factor.facts.tidy, self.factor.expectation.holding(())
        adjugate, size = precision.adjugate(), tidy(precision.det())
        means = [
            Assignment(expectation.of(x), tidy(cell) / size) for x, cell in zip(names, adjugate * linear, strict=True)
        ]
        pairs = combinations_with_replacement(range(len(names)), 2)
        return means + [
            Assignment(expectation.covariance(names[a], names[b]), tidy(adjugate[a, b]) / size) for a, b in pairs
        ]

    def _letters(self, member: Member, taken: set[str]) -> list[Symbol]:
        """Such as `a_tau` and `b_tau`."""
        x = self.factor.names[0]
        stem = getattr(x, "sample", x).name.partition("^")[0]
        stem += "" if self.factor.expectation.name == "q" else f"_{self.factor.expectation.name}"
        marks = ([f"{letter}_{stem}{mark}" for letter in "abcd"] for mark in ("", "_star", "_prime"))
        # The entries of a vector take the place below its name.
        accented = [
            [f"{letter}_tilde"] for letter in ("alpha", "beta") if self._size and stem == getattr(x, "sample", x).name
        ]
        names = next(names for names in (*accented, *marks) if taken.isdisjoint(names))
        taken.update(names)
        indices = getattr(x, "indices", ())
        return [_like(member, k, name, indices) for k, name in enumerate(names[: len(member.arguments)])]

    @property
    def _size(self) -> dict[Expr, Expr]:
        """Probabilities are taken at any length, or their total would be written out."""
        x = self.factor.names[0]
        return {_SIZE: x.shape[0]} if getattr(x, "space", "") == "simplex" else {}

    def _generic(self, law: Law) -> tuple[Context, list[Symbol]]:
        """A model of one variable in the same family, whose parameters are letters."""
        member = _in_first_form(law) if self.is_by_moments else law.member
        assert member is not None
        x = law.variable
        shape = (_SIZE, S.One) if self._size else getattr(x, "shape", ())
        names = [
            _like(member, k, f"the parameter {k}", (), shape if self._size else ())
            for k in range(len(member.arguments))
        ]
        own = symbol("the variable")
        if x.is_Matrix:
            from symbayes.algebra.matrices.nodes import ArraySymbol

            own = ArraySymbol(own.name, (shape[0], shape[1]) if shape else x.shape, x.space, x.total)
        short = type(member)(member.family, names, member.form)
        if isinstance(law, TruncatedLaw):
            general = truncated_law(own, short, law.support, Facts(list(map(plain, short.conditions))))
        else:
            kind: Any = type(law)  # of a member, for a number or for an array
            general = kind(own, short)
        tests = [*(plain(test) for test in short.conditions), *self.factor.joint.model.assumptions]
        return Engine(Model([Variable(own, general, frozenset())], tests), Data(), self._context.memory), names


def _in_first_form(law: Law) -> Member:
    assert law.member is not None
    return law.member.in_form(law.member.family.forms[0])


def _like(member: Member, position: int, name: str, indices: Sequence[Expr], shape: Sequence[Expr] = ()) -> Symbol:
    """A symbol for one of the member's parameters."""
    if not (argument := plain(member.arguments[position])).is_Matrix:
        return element(name).at(*indices) if indices else symbol(name)
    from symbayes.algebra.matrices.nodes import REAL, ArrayElement, ArraySymbol

    space = getattr(member.family, "arrays", {}).get(member.form.names[position], REAL)
    rows, columns = shape or argument.shape
    array = (ArrayElement if indices else ArraySymbol)(name, (rows, columns), space)
    return array.at(*indices) if indices else array


def _average(query: Expr, body: Expr, context: Context) -> Expr:
    kind = MeanOf if isinstance(query, ProbabilityOf) else type(query)
    return without_short_names(context.average(kind, body, NO_CONDITIONS).value)
