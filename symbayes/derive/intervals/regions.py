"""Regions of highest density in several dimensions: an ellipsoid for a normal or a Student t, else a level set."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from sympy import Expr, S, Symbol, Tuple, log

from symbayes.algebra.calculus import Computed, Values, computed
from symbayes.algebra.conditions import AtLeast, AtMost
from symbayes.algebra.matrices import concrete, nodes
from symbayes.algebra.matrices.arithmetic import added, inverse, terms_of, times, transposed
from symbayes.algebra.matrices.entries import explicit, finished, stacked
from symbayes.algebra.matrices.nodes import Region
from symbayes.algebra.nodes import symbol, symbols_of
from symbayes.algebra.queries import Conditions
from symbayes.algebra.written import plain, substitute
from symbayes.derive.context import Answer, Context, Found
from symbayes.derive.laws.distribution import law_or_improper_prior
from symbayes.derive.points.computed import numeric_law, searched
from symbayes.errors import CannotDerive
from symbayes.families.array_family import ArrayFamily
from symbayes.model.array_laws import ArrayMember, JointLaw
from symbayes.model.data import Data, exactly
from symbayes.model.laws import Law, MemberLaw
from symbayes.model.working import Working
from symbayes.numeric.evaluate.values import evaluate
from symbayes.numeric.laws.levels import Point, Surface

_LEAD = "The region of highest density is where the density is above some level."


def region(query: Expr, context: Context) -> Answer:
    """`query` is the `hpd` summary. The answer is a `Region`."""
    conditions, level = query.conditions, plain(query.options["level"])
    found = law_or_improper_prior(query.subject.quantity, conditions, context)
    if isinstance(family := found.law.traits, ArrayFamily) and family.distance:
        return _ellipsoid(query, found, family, level, context)
    law = found.law
    _coordinates(law)
    data = context.data.without(symbols_of(law.variable))
    density = finished(data.put_in(plain(law.density)))
    if not law.normalised or symbols_of(density) - symbols_of(law.variable) or symbols_of(data.put_in(level)):
        raise CannotDerive(
            "this region is found numerically, so it needs a density in closed form and a value for every symbol"
        )
    surface = _surface(law, data)
    height = computed("c", (), lambda values, digits: surface.height(float(data.put_in(level))))
    value = Region(AtLeast(plain(law.density), height), law.variable)

    def explain(work: Working) -> None:
        found.explain(work)
        work.say(f"{_LEAD} Integrating numerically, the level that leaves probability {{}} above it is", level)
        work.chain(height, inline=True).then("≈", height)
        work.say("So the region is")
        work.chain(query).equals(value)

    return Answer(value, explain)


def contours(
    quantity: Expr, conditions: Conditions, context: Context, levels: Sequence[float]
) -> list[tuple[float, list[list[Point]]]]:
    """For each probability, the edge of the densest region that has it. Of three probabilities, the first two."""
    law = law_or_improper_prior(quantity, conditions, context).law
    surface = _surface(law, context.data.without(symbols_of(law.variable)))
    return [(level, [surface.edge(level)]) for level in levels]


def _ellipsoid(query: Expr, found: Found, family: ArrayFamily, level: Expr, context: Context) -> Answer:
    law, facts = found.law, context.facts(query.conditions)
    if isinstance(law, JointLaw):
        x, df, (centre, spread) = stacked(law.variable.args), [], (value for _, value in law.parameters)
    else:
        x, (*df, centre, spread) = law.variable, law.member.standard.values()  # type: ignore[union-attr]
    k, deviation = nodes.shape_of(x)[0], added(x, *(-term for term in terms_of(centre)))
    form = (
        nodes.Inner(nodes.Transpose(deviation), inverse(spread), deviation)
        if isinstance(law, JointLaw)
        else times(transposed(deviation), inverse(spread), deviation)
    )
    member = ArrayMember(family, [*df, centre, spread]).by_rule(family.distance)
    if facts.data.put_in(k) == 2:
        radius = df[0] * ((1 - level) ** (-2 / df[0]) - 1) if df else -2 * log(1 - level)
    else:
        radius = searched("c", MemberLaw(symbol("the form"), member), facts, _quantile, [level])
    shape = "ellipse" if facts.data.put_in(k) == 2 else "ellipsoid"
    value = Region(AtMost(plain(form), radius), law.variable)

    def explain(work: Working) -> None:
        found.explain(work)
        work.say(f"{_LEAD} Here the density falls as the quadratic form {{}} grows, so the region is an {shape}.", form)
        if df:
            work.say("That form is {} times an F variable with {} and {} degrees of freedom.", k, k, df[0])
        else:
            work.say("That form is chi-squared with {} degrees of freedom.", k)
        is_numeric = facts.data.is_numeric(known := facts.data.put_in(radius))
        work.say(
            f"Its {{}} quantile{', which we call {},' if isinstance(radius, Computed) else ''} bounds the region",
            level,
            radius,
        )
        if is_numeric:
            work.say(", and is")
            work.chain(radius, inline=True).then("≈", known)
        work.say("So" if is_numeric else ":")
        work.chain(query).equals(value)

    return Answer(value, explain)


def _quantile(law: Law, formulas: Sequence[Expr], values: Values, digits: int) -> Any:
    return numeric_law(law, values, digits).quantile(evaluate(formulas[0], values, digits + 5))


def _coordinates(law: Law) -> list[Expr]:
    x = law.variable
    if isinstance(x, Tuple):
        cells = [] if any(part.is_Matrix for part in x) else list(x)
    else:
        cells = list(concrete.entries_of(explicit(x))) if x.shape[0].is_Integer and x.cols == 1 else []
    if law.is_discrete or len(cells) != 2 + (getattr(x, "space", "") == nodes.SIMPLEX):
        raise CannotDerive(
            "beyond the normal and Student t families, a region is found in two continuous dimensions only"
        )
    return cells


def _surface(law: Law, data: Data) -> Surface:
    cells, names = _coordinates(law), [symbol("across"), symbol("up")]
    places = [*names, 1 - names[0] - names[1]][: len(cells)]
    density = data.put_in(plain(law.density))
    values = (
        dict(zip(cells, places, strict=True)) if isinstance(law.variable, Tuple) else {law.variable: stacked(places)}
    )
    density = finished(substitute(density, values))
    if missing := symbols_of(density) - set(names) - data.samples.keys():
        raise CannotDerive("a region is found numerically, so {} needs a value", min(missing, key=str))
    inside = [AtLeast(place, S.Zero) for place in places] if len(cells) == 3 else []
    for part in getattr(law, "parts", ()):
        inside += [substitute(data.put_in(plain(test)), values) for test in part.range_conditions()]
    return Surface(density, names, inside, data.values, _start(law, data))


def _start(law: Law, data: Data) -> Point:
    """A point well inside the bulk of the law."""
    if isinstance(law, JointLaw):
        values: dict[Symbol, Expr] = {}
        for part in reversed(law.parts):
            known = part.mapped(lambda expr: substitute(data.put_in(plain(expr)), values))
            values[part.variable] = exactly(float(numeric_law(known, data.values, 8).quantile(0.5)))
        return float(values[law.variable[0]]), float(values[law.variable[1]])
    if law.member is None:
        raise CannotDerive("no formula is found for this density, so its contours are not drawn")
    parameters = list(law.member.standard.values())
    centre = law.member.declared(law.member.family.mean)[0] if len(parameters) != 3 else parameters[1]
    first, second, *_ = (
        float(evaluate(cell, data.values, 8)) for cell in concrete.entries_of(explicit(finished(data.put_in(centre))))
    )
    return first, second
