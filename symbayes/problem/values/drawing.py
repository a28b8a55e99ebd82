"""Draws a variable from the model, by inverting its cdf. Parents that have no value are drawn first."""

from __future__ import annotations

import math
from collections.abc import Sequence
from decimal import Decimal
from random import Random
from typing import NamedTuple

from sympy import Expr, Rational, Symbol

from symbayes.algebra.nodes import Element, Label, by_name
from symbayes.algebra.samples import Plate
from symbayes.algebra.written import plain, substitute
from symbayes.derive.points.computed import numeric_law
from symbayes.errors import DoesNotExist, InputError, LimitExceeded
from symbayes.model.data import exactly
from symbayes.model.laws import Law, MomentLaw, TableLaw, UnspecifiedLaw
from symbayes.model.model import Variable
from symbayes.notation.tree import Node
from symbayes.numeric.evaluate.values import evaluate
from symbayes.problem.reading.expressions import ScopeLowering
from symbayes.problem.workspace import Workspace

MAX_DRAWN_SAMPLE = 1000
_DIGITS = 10
_MOST_EXTRA_PLACES = 2
_BY_LISTS = "vary it over a list of whole data sets"
_BY_RANGE = "vary it over a range or a list"


class _Measured(NamedTuple):
    """A draw from a density, with the spread and the ends of that."""

    value: float
    spread: float
    lower: float
    upper: float

    @property
    def places(self) -> int:
        """For two digits of the spread, as a measurement would have."""
        return 1 - math.floor(math.log10(self.spread))

    def fits(self, places: int) -> bool:
        return self.lower < round(self.value, places) < self.upper or round(self.value, places) == self.value


class Simulation:
    def __init__(self, workspace: Workspace, seed: str) -> None:
        context = workspace.context()
        self._scope, self._seed = workspace.scope, seed
        self._model, self._data = context.model, context.data
        self._lowering = ScopeLowering(self._scope, "")

    def size(self, name: str) -> int:
        if len(self._scope.axes.get(name, ())) > 1:
            raise InputError(f"{name} has several indices, so it cannot be drawn value by value: {_BY_LISTS}")
        size = self._data.put_in(self._lowering.size_of(self._lowering.variable(name)))
        if not size.is_Integer:
            raise InputError(f"to draw the sample {name}, give or vary its size {{}} first", size)
        if size > MAX_DRAWN_SAMPLE:
            raise LimitExceeded(f"a drawn sample has a limit of {MAX_DRAWN_SAMPLE} values; vary its summaries instead")
        return int(size)

    def observed(self, name: str, node: Node) -> str:
        """A draw as it would be typed."""
        variable = self._model.variables.get(self._lowering.variable(name))
        if variable is None:
            raise InputError(f"no line above gives the distribution of {name}: {_BY_RANGE}", span=node.span)
        texts = self._draw(variable)
        return f"[{', '.join(texts)}]" if variable.size is not None else texts[0]

    def _draw(self, variable: Variable) -> list[str]:
        name, law = variable.symbol.name, variable.law
        if law.shape or variable.partners or isinstance(law, UnspecifiedLaw | MomentLaw):
            raise InputError(f"{name} cannot be drawn from the model: {_BY_RANGE}")
        if isinstance(variable.size, Plate):
            raise InputError(
                f"{name} has several indices, or an index in its formula, so it cannot be drawn: {_BY_LISTS}"
            )
        for parent in sorted(variable.parents, key=by_name):
            if self._model.owner(parent) not in self._data.symbols:
                self._keep(self._model.variables[self._model.owner(parent)])
        # A variable has its own stream, so that two `vary` lines meet the same unobserved parent.
        random = Random(f"{self._seed} {name}")
        if variable.size is None:
            return _texts(_draws(self._at_values(law), [random.random()]))
        chances = [random.random() for _ in range(self.size(name))]
        columns = [symbol for symbol in law.symbols if symbol in self._data.samples]
        if not columns:
            return _texts(_draws(self._at_values(law), chances))
        rows = ({column: exactly(self._data.samples[column][k]) for column in columns} for k in range(len(chances)))
        return _texts([_draws(self._at_values(law, row), [p])[0] for row, p in zip(rows, chances, strict=True)])

    def _keep(self, variable: Variable) -> None:
        values = [Label(text[1:-1]) if text.startswith('"') else Rational(text) for text in self._draw(variable)]
        name = variable.symbol
        self._data = self._data.with_values({name: values if isinstance(name, Element) else values[0]})

    def _at_values(self, law: Law, row: dict[Symbol, Expr] | None = None) -> Law:
        filled = law.mapped(lambda expr: self._data.put_in(substitute(plain(expr), row or {})))
        if missing := sorted(filled.symbols, key=by_name):
            raise InputError("to draw {}, give or vary {} first", law.variable, missing[0])
        return filled


def _draws(law: Law, chances: Sequence[float]) -> Sequence[str | _Measured]:
    if isinstance(law, TableLaw):
        points, weights = [point for point, _ in law.atoms], [float(evaluate(mass)) for _, mass in law.atoms]
        return [_typed(Random(chance).choices(points, weights)[0]) for chance in chances]
    try:
        numeric = numeric_law(law, {}, _DIGITS)
        values = [float(numeric.quantile(chance)) for chance in chances]
        if law.is_discrete:
            return [str(round(value)) for value in values]
        spread = float(numeric.quantile(0.75) - numeric.quantile(0.25))
    except DoesNotExist:
        raise InputError(f"{{}} has an improper distribution, and cannot be drawn: {_BY_RANGE}", law.variable) from None
    lower, upper = (float(evaluate(plain(end))) for end in law.support[:2])
    return [_Measured(value, spread or abs(value) or 1, lower, upper) for value in values]


def _typed(point: Expr) -> str:
    if isinstance(point, Label):
        return f'"{point.text}"'
    if not point.is_Rational:
        raise InputError(f"the value {{}} cannot be drawn from the model: {_BY_RANGE}", point)
    decimal = format(Decimal(point.p) / point.q, "f")
    return decimal if Rational(decimal) == point else str(point)


def _texts(draws: Sequence[str | _Measured]) -> list[str]:
    """A sample has one number of decimals: a few more, if a value would otherwise be rounded to an end."""
    measured = [draw for draw in draws if isinstance(draw, _Measured)]
    least = max((draw.places for draw in measured), default=0)
    enough = (k for k in range(least, least + _MOST_EXTRA_PLACES) if all(draw.fits(k) for draw in measured))
    places = next(enough, least + _MOST_EXTRA_PLACES)
    return [draw if isinstance(draw, str) else _rounded(draw, places) for draw in draws]


def _rounded(draw: _Measured, places: int) -> str:
    """To the nearest such number within the ends."""
    value = round(draw.value, places)
    if not draw.fits(places):
        value += math.copysign(10.0**-places, draw.value - value)
    return f"{value + 0.0:.{max(places, 0)}f}"
