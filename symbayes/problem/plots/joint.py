"""Plots the joint density of two variables as the outlines of its highest-density regions."""

from __future__ import annotations

from collections.abc import Callable
from math import inf, log

from sympy import Expr, Integer, Tuple

from symbayes.algebra.nodes import symbols_of
from symbayes.algebra.queries import Conditions, Summary, density_of, subject
from symbayes.algebra.written import plain
from symbayes.derive.context import Context
from symbayes.derive.laws.densities import joint_density
from symbayes.derive.laws.distribution import law_of
from symbayes.derive.points.computed import numeric_law
from symbayes.derive.working.conclusion import exact, exact_law
from symbayes.errors import CannotDerive, DoesNotExist, InputError
from symbayes.model.facts import Facts
from symbayes.model.working import Working
from symbayes.numeric.evaluate.values import evaluate, function_of
from symbayes.outcome import Figure, Prose, Series
from symbayes.problem.plots.curves import DIGITS, Sketch, refuse_unknowns
from symbayes.problem.questions.derivation import Derivation
from symbayes.problem.questions.law_derivation import DistributionDerivation
from symbayes.problem.questions.tables import Row
from symbayes.render.figures.contours import contours
from symbayes.render.figures.curves import Window

_LEVELS = (0.5, 0.8, 0.95)


def joint_subject(answer: Derivation) -> tuple[Tuple, Conditions] | None:
    query = answer.bare_query
    if isinstance(answer, DistributionDerivation):
        quantity, conditions = answer.asked.quantity, answer.asked.conditions
    elif isinstance(query, Summary):
        quantity, conditions = query.subject.quantity, query.conditions
    else:
        return None
    return (quantity, conditions) if isinstance(quantity, Tuple) or plain(quantity).is_Matrix else None


def joint_figure(rows: list[Row], sketch: Sketch) -> Figure:
    subjects = [joint_subject(row.answer) for row in rows]
    pairs = {found and found[0] for found in subjects}
    pair = pairs.pop()
    is_vector = pair is not None and plain(pair).is_Matrix
    if pairs or pair is None or not is_vector and (len(pair) != 2 or not all(plain(part).is_symbol for part in pair)):
        raise InputError("contours are of one pair of variables, as in `plot (mu, s2) | x`")
    series: list[Series] = []
    for row, found in zip(rows, subjects, strict=True):
        assert found is not None
        sketch.check(row.answer)
        series += _series(row, pair, found[1], sketch, is_alone=len(rows) == 1)
    if is_vector:
        from symbayes.algebra.matrices.entries import entry

        pair = Tuple(*(entry(plain(pair), Integer(position)) for position in (1, 2)))
    xs, ys = zip(*(point for each in series for point in each.points), strict=True)
    x, y = (sketch.windows.get(plain(part)) or _around(values) for part, values in zip(pair, (xs, ys), strict=True))
    return Figure((sketch.printer.in_line(pair[0]),), (sketch.printer.in_line(pair[1]),), x, y, tuple(series))


def _series(row: Row, pair: Tuple, conditions: Conditions, sketch: Sketch, is_alone: bool) -> list[Series]:
    answer, query, printer = row.answer, row.answer.bare_query, sketch.printer
    context = answer.whole_context
    levels: tuple[float, ...] = _LEVELS if is_alone else _LEVELS[-1:]
    if isinstance(query, Summary) and query.name == "hpd":
        levels = (float(evaluate(plain(query.options["level"]), context.data.values)),)
    elif isinstance(query, Summary):
        if not isinstance(answer.value, list):
            raise InputError("{} is not a point that can be marked", answer.query)
        return [Series("marker", (printer.in_line(answer.query),), ((answer.value[0], answer.value[1]),))]
    names = [subject(pair, conditions), *row.settings] if not is_alone else []
    whose: Prose = tuple(piece for name in names for piece in (", ", printer.in_line(name)))
    if plain(pair).is_Matrix:
        from symbayes.derive.intervals import regions

        lines = [tuple(map(tuple, rings)) for _, rings in regions.contours(pair, conditions, context, levels)]
    else:
        x, y = (_window(part, conditions, context, max(levels)) for part in pair)
        lines = [tuple(rings) for rings in contours(_log_density(pair, conditions, context, sketch), x, y, levels)]
    return [
        Series("contour", (f"{100 * level:.10g}% HPD region", *whose), line)
        for level, pieces in zip(levels, lines, strict=True)
        for line in pieces
    ]


def _log_density(
    pair: Tuple, conditions: Conditions, context: Context, sketch: Sketch
) -> Callable[[float, float], float]:
    variables = [plain(part) for part in pair]
    answer, work = joint_density(variables, conditions, context), Working()
    context = context.with_(data=context.data.without(variables))
    work.vouch(density_of(Tuple(*variables), conditions), "=", answer.value)
    sketch.check_working(work, context)
    density = exact(answer.value, Facts(context.all_facts().conditions, context.data))
    refuse_unknowns(Tuple(*(symbols_of(density) - set(variables))), context)
    function = function_of(density, variables, context.data.values, DIGITS)

    def height(x: float, y: float) -> float:
        try:
            value = float(function(x, y))
        except DoesNotExist:
            return -inf
        return log(value) if value > 0 else -inf

    return height


def _window(part: Expr, conditions: Conditions, context: Context, level: float) -> Window:
    """Wide enough to hold the region, by the variable's own distribution."""
    law = exact_law(law_of(part, conditions, context).law, context.facts(conditions))
    refuse_unknowns(Tuple(*law.symbols), context)
    if law.is_discrete or law.atoms:
        raise CannotDerive("contours are of continuous variables, and {} is not one", part)
    numbers, tail = numeric_law(law, context.data.values, DIGITS + 6), (1 - level) / 12
    low, high = float(numbers.quantile(tail)), float(numbers.quantile(1 - tail))
    margin = (high - low) / 10
    return max(low - margin, float(numbers.quantile(0))), min(high + margin, float(numbers.quantile(1)))


def _around(values: tuple[float, ...]) -> Window:
    margin = (max(values) - min(values)) / 10
    return max(min(values) - margin, 0 if min(values) >= 0 else -inf), max(values) + margin
