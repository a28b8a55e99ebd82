"""A product as a number times `exp(Σ coefficient · statistic)`, and integrating one variable out of it.

The integral is derived by `integrate`, with symbols for the coefficients, once for each set of statistics.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from functools import lru_cache
from typing import NamedTuple

from sympy import Add, Expr, Mul, S, Symbol

from symbayes.algebra.conditions import Relation, conjuncts
from symbayes.algebra.kernel import Kernel, Support
from symbayes.algebra.nodes import symbol, symbols_of
from symbayes.algebra.written import plain, rewritten, substitute
from symbayes.derive.stepwise.arithmetic import Arithmetic, Function, Value, placeholders
from symbayes.errors import CannotDerive
from symbayes.kernels.integrate import integrate
from symbayes.kernels.products import Factor, product, substituted
from symbayes.kernels.split import Splitter, kernel_factors
from symbayes.kernels.tails import Diverges
from symbayes.model.facts import Facts

Key = tuple[str, tuple[int, ...]]
"""A variable's name, with its indices and then those of an entry. Quicker to hash and to sort than a symbol."""
Statistic = tuple[tuple[Key, Expr], ...]
"""A product of functions of one variable each, which are written in `X`. It is sorted by variable."""
Shape = tuple[tuple[int, Expr], ...]
"""The same with the variables numbered."""
X = symbol("the variable")


class NoClosedForm(CannotDerive):
    def __init__(self) -> None:
        super().__init__("the other unknowns cannot be integrated out in closed form here")


class Piece(NamedTuple):
    scale: Value
    statistics: dict[Statistic, Value]

    def times(self, others: Sequence[Piece], arithmetic: Arithmetic) -> Piece:
        scale, statistics, short = self.scale, dict(self.statistics), arithmetic.short
        for other in others:
            scale = short(scale * other.scale)
            for key, value in other.statistics.items():
                statistics[key] = short(statistics[key] + value) if key in statistics else value
        return Piece(scale, statistics)


class Replay:
    """A product in some unknowns and some slots, as a function from the slots' values to a piece."""

    def __init__(
        self, factors: list[Factor], supports: Mapping[Symbol, Support], slots: Sequence[Expr], arithmetic: Arithmetic
    ) -> None:
        self._arithmetic, facts, names = arithmetic, facts_within(supports), list(supports)
        terms: dict[Shape, Expr] = {}
        for place, name in enumerate(names):
            factors, found = Splitter(name, facts).logarithm(factors)
            for statistic, coefficient in found.items():
                for shape, value in separated(coefficient, names, facts, place + 1).items():
                    whole = ((place, _form(statistic, name)), *shape)
                    terms[whole] = terms.get(whole, S.Zero) + value
        self._scale = arithmetic.function(product(factors), slots)
        self._terms = [(shape, arithmetic.function(value, slots)) for shape, value in terms.items()]

    def __call__(self, unknowns: Sequence[Key], values: Sequence[Value]) -> Piece:
        short, is_zero = self._arithmetic.short, self._arithmetic.is_zero
        terms = ((shape, short(function(values))) for shape, function in self._terms)
        statistics = {placed(shape, unknowns): value for shape, value in terms if not is_zero(value)}
        return Piece(short(self._scale(values)), statistics)


def placed(shape: Shape, unknowns: Sequence[Key]) -> Statistic:
    return tuple(sorted([(unknowns[place], form) for place, form in shape]))


def separated(expr: Expr, names: Sequence[Symbol], facts: Facts, start: int = 0) -> dict[Shape, Expr]:
    """As a linear combination of products of statistics, of one variable each."""
    place = next((k for k in range(start, len(names)) if names[k] in symbols_of(expr)), None)
    if place is None:
        return {(): expr}
    terms: dict[Shape, Expr] = {}
    for statistic, coefficient in Splitter(names[place], facts).combination(expr).items():
        own = () if statistic == 1 else ((place, _form(statistic, names[place])),)
        terms |= {own + shape: value for shape, value in separated(coefficient, names, facts, place + 1).items()}
    return terms


def _form(statistic: Expr, name: Symbol) -> Expr:
    if symbols_of(statistic) != {name}:
        raise NoClosedForm
    return rewritten(statistic, {name: X})


def facts_within(supports: Mapping[Symbol, Support]) -> Facts:
    return Facts([support.condition(name) for name, support in supports.items()], for_show=False)


def written_in(shape: Shape, names: Sequence[Expr]) -> Expr:
    return Mul(*(substitute(plain(form), {X: names[place]}) for place, form in shape))


class Collected(NamedTuple):
    """The statistics of a piece that hold one variable, which is number 0 of the `unknowns`."""

    unknowns: list[Key]
    shapes: tuple[Shape, ...]
    values: list[Value]
    rest: Piece

    @classmethod
    def of(cls, piece: Piece, x: Key) -> Collected:
        places, shapes, values, rest = {x: 0}, [], [], {}
        for statistic, value in piece.statistics.items():
            if any(key == x for key, _ in statistic):
                shapes.append(tuple(sorted([(places.setdefault(key, len(places)), form) for key, form in statistic])))
                values.append(value)
            else:
                rest[statistic] = value
        return cls(list(places), tuple(shapes), values, Piece(piece.scale, rest))


class General:
    """A kernel with one symbol for the coefficient of each statistic, and what those symbols stand for."""

    def __init__(self, shapes: Sequence[Shape], supports: Sequence[Support], arithmetic: Arithmetic) -> None:
        self.names, self.slots = placeholders("unknown", len(supports))[1:], placeholders("slot", len(shapes))
        self.others = dict(zip(self.names, supports[1:], strict=True))
        self.facts, self._arithmetic = facts_within(self.others), arithmetic
        sums: dict[Expr, list[Expr]] = {}
        for ((_, form), *others), slot in zip(shapes, self.slots, strict=True):
            sums.setdefault(form, []).append(slot * written_in(tuple(others), (X, *self.names)))
        self.forms = tuple(sorted(sums, key=str))
        self.meanings = {c: Add(*sums[form]) for c, form in zip(_coefficients(self.forms), self.forms, strict=True)}
        self._needs: list[tuple[Relation, Function]] = []

    def need(self, conditions: Sequence[Expr]) -> None:
        """Each must hold whatever the other unknowns are, so it has to hold term by term."""
        for condition in (part for whole in conditions for part in conjuncts(whole)):
            if not isinstance(condition, Relation):
                raise NoClosedForm
            gap = substitute(condition.left - condition.right, self.meanings)
            for shape, value in separated(gap, self.names, self.facts).items():
                if shape and (
                    len(condition.holds_for_signs) > 1 or self.facts.sign(written_in(shape, self.names)) != 1
                ):
                    raise NoClosedForm
                self._needs.append((condition, self._arithmetic.function(value, self.slots)))

    def test(self, values: Sequence[Value]) -> None:
        if not all(self._arithmetic.sign(gap(values)) in need.holds_for_signs for need, gap in self._needs):
            raise CannotDerive("an integral over one of the unknowns is not known to be finite; is a prior improper?")


def general_factors(forms: tuple[Expr, ...], support: Support) -> list[Factor]:
    return kernel_factors(Kernel(X, support, dict(zip(forms, _coefficients(forms), strict=True))))


def _coefficients(forms: Sequence[Expr]) -> tuple[Symbol, ...]:
    return placeholders("coefficient", len(forms))


@lru_cache(maxsize=256)
def _integral(forms: tuple[Expr, ...], support: Support) -> tuple[list[Factor], list[Expr]] | None:
    try:
        result = integrate(general_factors(forms, support), X, support, Facts())
    except Diverges:
        return None
    return (result.factors, result.provided) if result.is_closed else None


class Integrator:
    def __init__(self, supports: Mapping[Key, Support], arithmetic: Arithmetic) -> None:
        self.supports, self.arithmetic = supports, arithmetic
        self._steps = lru_cache(maxsize=None)(self._derived)

    def __call__(self, piece: Piece, x: Key) -> Piece:
        unknowns, shapes, values, rest = Collected.of(piece, x)
        general, replay = self._steps(shapes, tuple(self.supports[key] for key in unknowns))
        general.test(values)
        return rest.times([replay(unknowns[1:], values)], self.arithmetic)

    def _derived(self, shapes: tuple[Shape, ...], supports: tuple[Support, ...]) -> tuple[General, Replay]:
        general = General(shapes, supports, self.arithmetic)
        if (found := _integral(general.forms, supports[0])) is None:
            raise NoClosedForm
        general.need(found[1])
        factors = substituted(found[0], general.meanings, general.facts)
        return general, Replay(factors, general.others, general.slots, self.arithmetic)
