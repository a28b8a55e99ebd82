"""Tests steps about many members at the given data, with each query in them worked out by `integrate.dense`."""

from __future__ import annotations

import math
from collections import ChainMap
from collections.abc import Callable, Iterator, Mapping
from functools import lru_cache, partial
from typing import Any

import numpy as np
from sympy import Add, Basic, Expr, Rational, S, Symbol, Tuple, sqrt

from symbayes.algebra import queries
from symbayes.algebra.calculus import Computed, IntegralOf, SumOf
from symbayes.algebra.conditions import AtMost, Equal, Indicator, InRange, Relation
from symbayes.algebra.kernel import Support
from symbayes.algebra.nodes import At, Element, contains, subexpressions, symbol, symbols_of
from symbayes.algebra.queries import NO_CONDITIONS, Conditions, Query, Quoted
from symbayes.algebra.written import Answered, Exp, Named, plain, rewritten, substitute
from symbayes.errors import CannotDerive, CheckFailed, DoesNotExist
from symbayes.model.data import Data
from symbayes.model.laws import Law, TableLaw
from symbayes.model.model import Model, Variable
from symbayes.model.working import Step
from symbayes.numeric.evaluate.values import evaluate
from symbayes.oracle.compare import Check
from symbayes.oracle.integrate.dense import MOST_MEMBERS, Branch, Dense, Line, Normal
from symbayes.oracle.integrate.members import Beyond, Members, Name, number, quadratic

TOLERANCE = 1e-7
MOST_NOISE = 1e-4
_ALONE = symbol("the subject")


def left_by_the_data(steps: list[Step], model: Model, data: Data, check: Check) -> list[Step]:
    """The steps that cannot be tested in this way. Raises `CheckFailed` if one is false."""
    left = []
    for step in steps:
        try:
            _tester(model, data).test(step, check)
        except (CannotDerive, DoesNotExist):
            left.append(step)
    return left


@lru_cache(maxsize=2)
def _tester(model: Model, data: Data) -> _Tester:
    return _Tester(model, data)


class _Tester:
    def __init__(self, model: Model, data: Data) -> None:
        self.model, self.data, self.members = model, data, Members(model, data)
        self.dense = Dense(self.members)
        self._open: dict[Expr, Any] = {}  # the trial values of the variables that have none
        self._whole = lru_cache(maxsize=None)(self._whole_sample)

    def test(self, step: Step, check: Check) -> None:
        ranges = {test.args[0]: test.args[1:] for test in step.where if isinstance(test, InRange)}
        if len(ranges) < len(step.where) or not all(end.is_Integer for ends in ranges.values() for end in ends):
            raise Beyond("it has conditions")
        if isinstance(step.left, queries.MeanOf | queries.VarianceOf) and plain(step.left.body).is_Matrix:
            for entry in _by_entries(step):
                self.test(entry, check)
            return
        for shift in (0, 2) if ranges else (0,):
            places = {name: min(lower + shift, upper) for name, (lower, upper) in ranges.items()}
            left, right = (_at(side, places) for side in (step.left, step.right))
            integrals = (node for node in subexpressions(Tuple(left, right)) if isinstance(node, IntegralOf))
            if contains(Tuple(left, right), queries.Summary) or any(contains(node, Query) for node in integrals):
                self._by_its_law(step._replace(left=left, right=right, where=()), check)
                continue
            pairs = list(self._pairs(step, left, right))
            scale = pairs[0][0] / pairs[0][1] if step.relation == "∝" and pairs[0][1] else 1
            if (noise := self.dense.noise) > MOST_NOISE:
                raise Beyond("floats are too coarse")
            for one, other in ((one, other * scale) for one, other in pairs):
                if abs(one - other) > (TOLERANCE + noise) * max(abs(one), abs(other)):
                    if abs(one - other) < TOLERANCE + noise and _may_cancel(left, right):
                        continue
                    raise CheckFailed(
                        f"this is a bug in symbayes, whose own check finds that {{}} {step.relation} {{}} is false: "
                        f"the left is {float(one):.10g} and the right {float(other):.10g}",
                        step.left,
                        step.right,
                    )

    def _pairs(self, step: Step, left: Expr, right: Expr) -> Iterator[tuple[Any, Any]]:
        varying, about = list(step.varying), None
        if step.relation == "~":
            x, about = right.args[1].expr, left
            left, right, varying = queries.density_of(left.quantity, left.conditions, x), right.args[0], [x]
        elif step.relation not in ("=", "≈", "∝"):
            raise Beyond("it is an inequality")
        elif step.relation == "∝" and isinstance(left, queries.DensityOf) and len(left.points) == 1:
            about = queries.subject(left.points[0].variable, left.conditions)
        if len(varying) > 1 or contains(Tuple(*varying), Element):
            raise Beyond("it holds in several variables")
        loose = [name for name in symbols_of(Tuple(left, right)) if isinstance(name, At) and name.is_numbered]
        loose = [name for name in loose if name not in varying and self.data.put_in(name) == name]
        self._open = {name: self._trial_values(name, None)[-1] for name in loose}
        for value in self._trial_values(varying[0], about) if varying else [None]:
            self._open |= dict.fromkeys(varying, value)
            yield tuple(evaluate(self._closed(side), self.data.values) for side in (left, right))

    def _trial_values(self, x: Symbol, about: queries.Subject | None) -> list[Expr]:
        owner = self.model.owner(x)
        if x.is_Matrix:
            return self._trial_vectors(x, about)
        if owner in self.model.variables and (points := self.members.points(owner)):
            return points[:6]
        if owner in self.model.variables and self.model.law_of(x).is_discrete:
            return [self.members.constants.put_in(self.model.law_of(x).support.lower) + k for k in (0, 2, 5)]
        if about is None:
            if owner not in self.model.variables or self.model.law_of(x).support != Support():
                raise Beyond("{} has no value", x)
            return [Rational(-2, 5), S.One, Rational(7, 10)]
        centre, spread = self._moments(plain(about.quantity), about.conditions)
        return [Rational(centre + k * math.sqrt(spread)) for k in (-0.4, 0.3, 1.2)]

    def _trial_vectors(self, x: Symbol, about: queries.Subject | None) -> list[Expr]:
        """As many as a normal density has parameters."""
        from symbayes.algebra.matrices.concrete import shaped
        from symbayes.algebra.matrices.entries import cells_of

        if about is None or plain(about.quantity) != x or x.space != "real" or not x.shape[0].is_Integer:
            raise Beyond("{} has no value", x)
        centre, spread = np.transpose([self._moments(cell, about.conditions) for cell in cells_of(x)])
        scores = np.random.default_rng(0).uniform(-1, 1, ((len(centre) + 1) * (len(centre) + 2) // 2, len(centre)))
        return [shaped(x.shape, list(map(Rational, centre + score * np.sqrt(spread)))) for score in scores]

    def _closed(self, expr: Expr) -> Expr:
        """With a number for each query, and for each variable that is left open."""
        if isinstance(expr, Answered | Named):
            return self._closed(expr.args[isinstance(expr, Answered)])
        if isinstance(expr, Query):
            return self._query(expr)
        if not contains(expr, Query):
            return self.data.put_in(substitute(plain(expr), self._open))
        if isinstance(expr, SumOf) and all(end.is_Integer for end in expr.args[2:]):
            places = range(expr.args[2], expr.args[3] + 1)
            return Add(*(self._closed(_at(expr.body, {expr.variable: S(k)})) for k in places))
        if getattr(expr, "bound", None):
            raise Beyond("a query stands under an integral")
        return plain(expr.func(*map(self._closed, expr.args)))

    def _query(self, query: Query) -> Expr:
        conditions = query.conditions
        if isinstance(query, queries.DensityOf):
            return self._density(query)
        if isinstance(query, queries.CdfOf):
            test = AtMost(query.args[1].variable, self._closed(query.args[1].value))
            return Rational(self._mean(Indicator(test), conditions))
        if not isinstance(query, queries.Average):
            raise Beyond("it is no average")
        body = self._inner(query)
        if isinstance(query, queries.MeanOf | queries.ProbabilityOf):
            return Rational(self._mean(body if isinstance(query, queries.MeanOf) else Indicator(body), conditions))
        g, h = body if isinstance(query, queries.CovarianceOf) else (body, body)
        first, second = (Rational(self._mean(part, conditions)) for part in (g, h))
        spread = Rational(self._mean((g - first) * (h - second), conditions))
        return sqrt(spread) if isinstance(query, queries.DeviationOf) else spread

    def _inner(self, query: queries.Average) -> Expr:
        if contains(query.body, Query):
            raise Beyond("the queries are nested")
        body = plain(query.body)
        return rewritten(body, {node: Rational(str(evaluate(node, self.data.values))) for node in body.atoms(Computed)})

    def _density(self, query: queries.DensityOf) -> Expr:
        known, point = self._known(query.conditions), query.points[0]
        if plain(point.variable).is_symbol:
            both = self._known(Conditions(*query.points, *query.conditions.args))
            above = self.model.ancestry([*query.conditions.observed, *(p.variable for p in query.conditions.parts)])
            if any(
                not v.law.normalised and v not in above for v in self.model.ancestry([p.variable for p in query.points])
            ):
                raise Beyond("a prior is only known up to a constant")
            top, bottom = self._log_mass(both), self._log_mass(known)
            if bottom == -math.inf or math.isnan(top - bottom):
                raise Beyond("the conditions are impossible")
            return S.Zero if top == -math.inf else plain(Exp(Rational(top - bottom)))
        if len(query.points) > 1:
            raise Beyond("it is a joint density of functions")
        body, at = self._body(plain(point.variable)), self._closed(point.value)
        if all(self._is_finite(name) for name in self._leaves(body) if self.members.name_of(name) not in known):
            return Rational(self._mean(Indicator(Equal(body, at)), query.conditions))
        return substitute(self._normal_mixture(body, query.conditions), {_ALONE: at})

    def _log_mass(self, known: dict[Name, Any]) -> float:
        tried = [x for x in self._open if self.model.owner(x) in self.model.variables and not self._is_finite(x)]
        names = [name for name in map(self.members.name_of, tried) if name in known]
        return self.dense.log_mass_along(known, names[0]) if names else self.dense.log_mass(known)

    def _moments(self, g: Expr, conditions: Conditions) -> tuple[float, float]:
        centre = self._mean(g, conditions)
        return centre, self._mean((g - Rational(centre)) ** 2, conditions)

    def _cases(
        self, body: Expr, conditions: Conditions
    ) -> Iterator[tuple[float, Branch, list[Name], Callable[..., Any]]]:
        """Each value of the finite unknowns: its probability, the continuous ones in the body, and how to read them."""
        known, leaves = self._known(conditions), self._leaves(body)
        unknown = {name: leaf for leaf in leaves if (name := self.members.name_of(leaf)) not in known}
        finite = [name for name, leaf in unknown.items() if self._is_finite(leaf)]
        others = [name for name in unknown if name not in finite]
        if not (found := self.dense.by_values(known, finite, others)):
            raise Beyond("the conditions are impossible")
        total = np.logaddexp.reduce([branch.log_mass for branch, _ in found])
        for branch, at in found:

            def function(part: Expr, rows: Any, at: Mapping[Name, Any] = at) -> Any:
                values = ChainMap({**at, **dict(zip(others, rows, strict=True))}, known)
                with np.errstate(all="ignore"):
                    return self.members.formula(part)({}, values.__getitem__)

            yield math.exp(branch.log_mass - total), branch, others, function

    def _mean(self, g: Expr, conditions: Conditions) -> float:
        body, total = self._body(g), 0.0
        for weight, branch, names, function in self._cases(body, conditions):
            laws = [branch.laws[name] for name in names]
            if not names:
                total += weight * float(function(body, ()))
            elif isinstance(body, Indicator) and isinstance(test := body.args[0], Relation):
                above = self._above(partial(function, test.left - test.right), names, laws)
                total += weight * sum(p for sign, p in ((1, above), (-1, 1 - above)) if sign in test.holds_for_signs)
            elif (form := quadratic(partial(function, body), len(names))) is None:
                total += weight * _smooth_mean(partial(function, body), laws[0], names)
            else:
                centre, spread = _joint_moments(names, laws)
                total += weight * (np.ravel(function(body, centre[:, None]))[0] - np.sum(form.curvature * spread) / 2)
        return float(total)

    def _above(self, gap: Callable[[Any], Any], names: list[Name], laws: list[Normal | Line]) -> float:
        """The probability that a linear function is positive."""
        if isinstance(laws[0], Line) and len(laws) == 1:
            x, weights, _ = laws[0].points(40_001)
            values = gap([x])
            share = np.clip(0.5 + values / np.maximum(abs(np.gradient(values)), 1e-300), 0, 1)
            self.dense.noise = max(self.dense.noise, 1e-5)
            return float(weights @ share)
        centre, spread = _linear(gap, names, laws)
        return math.erfc(-centre / math.sqrt(2 * spread)) / 2

    def _normal_mixture(self, body: Expr, conditions: Conditions) -> Expr:
        terms = []
        for weight, branch, names, function in self._cases(body, conditions):
            centre, spread = map(Rational, _linear(partial(function, body), names, [branch.laws[n] for n in names]))
            terms.append(
                Rational(weight / math.sqrt(2 * math.pi * spread)) * Exp(-((_ALONE - centre) ** 2) / (2 * spread))
            )
        return plain(Add(*terms))

    def _by_its_law(self, step: Step, check: Check) -> None:
        """A mode, an interval or an integral is tested by the usual checker, in a model of the subject's law alone."""
        nodes = list(subexpressions(Tuple(step.left, step.right)))
        densities = (node for node in nodes if isinstance(node, queries.DensityOf))
        subjects = {node.subject for node in nodes if isinstance(node, queries.Summary)}
        if not (subjects := subjects | {queries.subject(n.points[0].variable, n.conditions) for n in densities}):
            raise Beyond("it has no subject")
        (about, *others), x = subjects, plain(next(iter(subjects)).quantity)
        if others or not x.is_symbol or x.is_Matrix or isinstance(x, Element):
            raise Beyond("it is about more than one number")
        self._open = {}
        if points := self.members.points(self.model.owner(x)):
            masses = (self._density(queries.density_of(x, about.conditions, point)) for point in points)
            law: Law = TableLaw(_ALONE, [(p, Rational(str(evaluate(m)))) for p, m in zip(points, masses, strict=True)])
        else:
            law = Law(_ALONE, Support(), self._normal_mixture(x, about.conditions))
        left, right = (_at(side, {x: _ALONE, about.conditions: NO_CONDITIONS}) for side in (step.left, step.right))
        if any(isinstance(node, Conditions) and node.args for node in subexpressions(Tuple(left, right))):
            raise Beyond("it has other conditions too")
        alone = Model([Variable(_ALONE, law, frozenset())])
        if check([step._replace(left=left, right=right)], alone, self.members.constants, ()):
            raise Beyond("the checker cannot evaluate it")

    def _body(self, g: Expr) -> Expr:
        return self.members.written_out(plain(self.members.ground.formula(g)))

    def _leaves(self, body: Expr) -> list[Expr]:
        if getattr(body, "whole", body).is_symbol:
            if body.is_Matrix or isinstance(body, Element):
                raise Beyond("{} is not one number", body)
            labels = [leaf for place in getattr(body, "indices", ()) for leaf in self._leaves(place)]
            return [body, *labels] if self.model.owner(body) in self.model.variables else labels
        return [leaf for part in body.args for leaf in self._leaves(part)]

    def _is_finite(self, leaf: Expr) -> bool:
        return bool(self.members.points(self.model.owner(leaf)))

    def _known(self, conditions: Conditions) -> dict[Name, Any]:
        known: dict[Name, Any] = {}
        for part in conditions.args:
            if isinstance(part, queries.Slice):
                first, last = (int(number(self.data.put_in(plain(end)))) for end in part.args[1:])
                known |= {name: v for name, v in self._whole(part.variable).items() if first <= name[1] <= last}
                if (
                    any((part.variable.name, k) not in known for k in range(first, last + 1))
                    and not part.variable.is_Matrix
                ):
                    raise Beyond("{} has no values", part)
            elif not isinstance(part, queries.Observed):
                raise Beyond("a condition is not an observation")
            elif isinstance(part.variable, Element):
                known |= self._whole(part.variable)
            else:
                known |= self._values(part.variable, self._closed(part.value))
        return known

    def _whole_sample(self, name: Element) -> dict[Name, Any]:
        column = () if name.is_Matrix or self.data.withheld else self.data.samples.get(name, ())
        if len(column) > MOST_MEMBERS:
            raise Beyond("there are too many members")
        if len(column):
            return {(name.name, k): number(value) for k, value in enumerate(column, 1)}
        members = self.members.ground.members(name)
        return {key: value for m in members for key, value in self._values(m, self.data.put_in(m)).items()}

    def _values(self, member: Expr, value: Expr) -> dict[Name, Any]:
        name = self.members.name_of(member)
        if not member.is_Matrix:
            return {name: number(value)}
        if not hasattr(value, "flat") or value.shape[1] != 1:
            raise Beyond("{} has no value", member)
        return {(*name, k): number(entry) for k, entry in enumerate(value.flat(), 1)}


def _by_entries(step: Step) -> list[Step]:
    """The mean or the covariance matrix of a vector, as steps about numbers."""
    from symbayes.algebra.matrices.entries import cells_of

    query, body, right = step.left, plain(step.left.body), plain(step.right)
    if body.shape[1] != 1 or not body.shape[0].is_Integer or contains(right, Query):
        raise Beyond("{} is no vector of numbers", body)
    cells, rest = cells_of(body), query.args[1:]
    if isinstance(query, queries.MeanOf):
        lefts = [queries.MeanOf(cell, *rest) for cell in cells]
    else:
        lefts = [queries.CovarianceOf(Tuple(a, b), *rest) for a in cells for b in cells]
    return [step._replace(left=a, right=b) for a, b in zip(lefts, cells_of(right), strict=True)]


def _joint_moments(names: list[Name], laws: list[Normal | Line]) -> tuple[Any, Any]:
    """An unknown on a line of its own is independent of the others."""
    centre, spread = np.zeros(len(names)), np.zeros((len(names), len(names)))
    for place, law in enumerate(laws):
        if isinstance(law, Line):
            x, weights, _ = law.points(160)
            centre[place] = weights @ x
            spread[place, place] = weights @ (x - centre[place]) ** 2
            if weights[-1] * x[-1] ** 2 + weights[0] * x[0] ** 2 > 1e-10 * (weights @ x**2):
                raise Beyond("a tail is too heavy for the grid")
    if normals := {place: law for place, law in enumerate(laws) if isinstance(law, Normal)}:
        places = list(normals)
        centre[places], spread[np.ix_(places, places)] = normals[places[0]].moments([names[k] for k in places])
    return centre, spread


def _smooth_mean(function: Callable[[Any], Any], law: Normal | Line, names: list[Name]) -> float:
    """Of one normal unknown, where Gauss's rule settles."""
    if len(names) > 1 or not isinstance(law, Normal):
        raise Beyond("it is the mean of no quadratic")
    (centre,), ((spread,),) = law.moments(names)
    rules = map(np.polynomial.hermite_e.hermegauss, (41, 60))
    with np.errstate(all="ignore"):
        coarse, fine = (float(w @ function([centre + math.sqrt(spread) * x]) / w.sum()) for x, w in rules)
    if not abs(coarse - fine) <= 1e-10 * abs(fine):
        raise Beyond("the function is not smooth")
    return fine


def _linear(function: Callable[[Any], Any], names: list[Name], laws: list[Normal | Line]) -> tuple[float, float]:
    """The mean and the variance of a linear function of normal unknowns."""
    form = quadratic(function, len(names)) if names else None
    if form is None or abs(form.curvature).max() > 1e-12 * form.size or not all(isinstance(w, Normal) for w in laws):
        raise Beyond("it is no linear function of normal unknowns")
    centre, spread = _joint_moments(names, laws)
    return float(form.constant + form.slope @ centre), float(form.slope @ spread @ form.slope)


def _may_cancel(left: Expr, right: Expr) -> bool:
    """A density is found to a relative accuracy, and an average to an absolute one."""
    return contains(Tuple(left, right), (queries.Average, queries.CdfOf))


def _at(expr: Basic, values: Mapping[Expr, Expr]) -> Expr:
    """Also within the names in a query."""
    if expr in values:
        return values[expr]
    if isinstance(expr, Quoted):
        return Quoted(_at(expr.expr, values))
    if not values or not expr.args or isinstance(expr, Computed):
        return rewritten(expr, values) if isinstance(expr, At) else expr
    inner = (
        {name: value for name, value in values.items() if name != expr.variable} if isinstance(expr, SumOf) else values
    )
    return expr.func(*(_at(arg, inner) for arg in expr.args))
