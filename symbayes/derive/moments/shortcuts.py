"""The way that a lecturer takes to an average whose value is known: by linearity, by sums, or by conditioning.

Which is shortest depends on what the exercise has shown already, so it is chosen when the working is written.
"""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial

from sympy import Abs, Add, Expr, Mul, S, Symbol, Tuple

from symbayes.algebra.conditions import Cases, Condition, Equal, Extreme, Indicator
from symbayes.algebra.nodes import At, Element, contains, symbol, symbols_of
from symbayes.algebra.queries import CovarianceOf, MeanOf, ProbabilityOf, VarianceOf
from symbayes.algebra.rational import same
from symbayes.algebra.samples import Aggregate, Mean, SampleVariance, Total, in_totals, loose_elements
from symbayes.algebra.written import Answered, Factors, Fraction, Negated, Terms, plain, substitute
from symbayes.derive.context import Answer, nothing_to_show
from symbayes.derive.laws.distribution import law_if_derived
from symbayes.derive.moments.events import EventRoutes
from symbayes.derive.moments.in_moments import LINEARITY, InMoments, at_moments, of_quadratic, times
from symbayes.derive.moments.quoted import for_family, is_standard
from symbayes.derive.moments.unspecified import linear_terms
from symbayes.derive.working.conclusion import is_readable
from symbayes.derive.working.wording import side_by_side
from symbayes.kernels.averages import listed_atoms
from symbayes.kernels.integrated import is_closed
from symbayes.model.laws import MemberLaw, TableLaw
from symbayes.model.working import Explain


class Shortcuts(EventRoutes):
    def to_mean(self, g: Expr) -> InMoments | None:
        if (parts := self._random_parts(g)) is None:
            return None
        if parts == [self._body(g)] and isinstance(parts[0], Aggregate):
            return self._by_its_law(MeanOf, parts[0]) or self._over_members(MeanOf, parts[0]) or self._by_sums(g)
        if len(parts) == 1 and (route := self._by_sample_variance(g, parts[0])):
            return route
        if (route := self._by_linearity(g, parts)) or not self.context.unknown_in(self._body(g), self.conditions):
            return route
        return self._through_events(g) or self._by_sums(g) or self._by_parent(g)

    def to_variance(self, g: Expr) -> InMoments | None:
        parts = self._random_parts(g)
        if not parts or contains(Tuple(*parts), Indicator) or (slopes := self._slopes(g, parts)) is None:
            return None
        if parts == [self._body(g)] and not contains(g, Answered):
            by_members = self._by_its_law(VarianceOf, parts[0]) or self._over_members(VarianceOf, parts[0])
            return by_members or self._by_total_variance(parts[0])
        if (moments := self._moments(VarianceOf, parts)) is None or not self._are_independent(parts):
            return None
        formula = Terms.of([times(self.facts.tidy(c**2), node) for c, node in zip(slopes, moments, strict=True)])
        return InMoments(
            "The terms are independent, so their variances add:" if parts[1:] else "So", (formula,), moments
        )

    def to_covariance(self, g: Expr, h: Expr) -> InMoments | None:
        """Of lines in independent unknowns; or of an unknown with something whose mean is a line in it."""
        if not (parts := self._random_parts(Tuple(g, h))) or contains(Tuple(*parts), Indicator):
            return None
        first, second = (self._slopes(side, parts) for side in (g, h))
        if first is None or second is None:
            return None
        if not self._are_independent(parts):
            return self._by_regression(g, h) or self._by_regression(h, g)
        weights = {part: self.facts.tidy(a * b) for part, a, b in zip(parts, first, second, strict=True) if a * b != 0}
        if (moments := self._moments(VarianceOf, list(weights))) is None:
            return None
        lead = "Covariance is linear in each argument" + (
            ", and independent terms have none, so" if parts[1:] else ", so"
        )
        return InMoments(lead, (_weighted(list(zip(weights.values(), moments, strict=True))),), moments)

    def _by_regression(self, g: Expr, h: Expr) -> InMoments | None:
        x, y = self._body(g), self._body(h)
        if not x.is_Symbol or self._random_parts(h) != [y] or self._shared(y) != [x]:
            return None
        inner, spread = self._given([x])._moments(MeanOf, [h]), self._moments(VarianceOf, [x])
        if not inner or not spread or not (slopes := self._slopes((answer := [*inner.values()][0]).value, [x])):
            return None
        lines = (self._node(CovarianceOf, Tuple(g, answer.value)), times(self.facts.tidy(slopes[0]), *spread))
        return InMoments("By the law of total covariance,", lines, spread, self._leaving_open([x], [answer]))

    def in_moments(self, g: Expr) -> InMoments | None:
        """The mean by linearity alone; failing that, as a moment of its own."""
        parts = self._random_parts(g)
        if parts and (found := self._over_values(g) or self._by_linearity(g, parts)):
            return found
        if not self.context.unknown_in(plain(g), self.conditions):
            return InMoments("Hence", (g,), {})
        moments = self._moments(MeanOf, [g])
        return InMoments("Hence", tuple(moments), moments) if moments else None

    def total_expectation(self, g: Expr, given: list[Symbol]) -> InMoments | None:
        inside = self._given(given)
        if not (inner := inside._moments(MeanOf, [g])):
            return None
        ((node, answer),) = inner.items()
        if (outer := self.in_moments(answer.value)) is None:
            return None
        shown = [] if inside._is_read_off(g) else [answer]
        lead = f"By the law of total {'probability' if isinstance(node, ProbabilityOf) else 'expectation'},"
        lines = [MeanOf(node, self.conditions, *given)]
        lines += [self._node(MeanOf, answer.value)] if outer.moments and is_readable(answer.value) else []
        return InMoments(lead, (*lines, outer.lines[-1]), outer.moments, self._leaving_open(given, shown))

    def _by_linearity(self, g: Expr, parts: list[Expr]) -> InMoments | None:
        body = self._body(g)
        if not parts or parts == [body] and not contains(g, Answered):
            return None
        if isinstance(body, Cases) and not self.context.unknown_in(Tuple(*body.args[::2]), self.conditions):
            return self._either_way(*body.args)
        if self._slopes(g, parts) is not None:
            moments = self._moments(MeanOf, parts)
            shown = at_moments(self._written(g), dict(zip(parts, moments or (), strict=False)))
            if not moments or any(map(self._is_nearly_certain, moments.items())):
                return None
            return InMoments("So" if parts == [body] else LINEARITY, (shown,), moments)
        if len(parts) > 1:
            return self._of_independent(body, parts)
        if contains(body, (Condition, Extreme, Abs)) or self._has_few_values(x := parts[0]):
            return None
        u = x if x.is_Symbol else symbol("the statistic")
        terms = linear_terms(substitute(body, {x: u}), u, self.facts)
        if len(parents := self._shared(x) or []) == 1 and not self.is_named(parents[0]):
            return self.total_expectation(g, parents)  # each moment of the parent is an integral, so need few of them
        if terms.keys() <= {S.One, u, u**2} and self._has_variance_at_hand(x):
            centre, spread = self._moments(MeanOf, [x]), self._moments(VarianceOf, [x])
            if centre and spread:
                constant, slope, curvature = (terms.get(u**k, S.Zero) for k in range(3))
                route = of_quadratic(self._written(g), x, (constant, slope, curvature), centre | spread, self.facts)
                return route._replace(before=self._shared_steps(x, centre | spread))
        constant = self.facts.tidy(terms.pop(S.One, S.Zero))
        statistics = [substitute(statistic, {u: x}) for statistic in terms]
        if body in statistics or len(terms) > 3 or not all(is_standard(statistic, u) for statistic in terms):
            return None
        return self._combination(constant, list(terms.values()), statistics)

    def _of_independent(self, body: Expr, parts: list[Expr]) -> InMoments | None:
        """The square of a line in them, or a product of functions of one each."""
        weight, varying = body.as_independent(*symbols_of(Tuple(*parts)), as_Add=False)
        if not all(part.is_Symbol for part in parts) or contains(body, Condition):
            return None
        if varying.is_Pow and varying.exp == 2 and self.to_variance(line := varying.base):
            centre, spread = self._moments(MeanOf, [line]), self._moments(VarianceOf, [line])
            return (
                of_quadratic(body, line, (S.Zero, S.Zero, weight), centre | spread, self.facts)
                if centre and spread
                else None
            )
        factors = [varying.as_independent(part, as_Add=False)[1] for part in parts]
        if Mul(*factors) != varying or any(
            self._random_parts(one) != [x] for one, x in zip(factors, parts, strict=True)
        ):
            return None
        if not self._are_independent(parts) or not (moments := self._moments(MeanOf, factors)):
            return None
        return InMoments(
            "The factors are independent, so their means multiply:", (side_by_side(weight, *moments),), moments
        )

    def _shared_steps(self, x: Expr, moments: dict[Expr, Answer]) -> Explain:
        """The mean and the variance of a prediction rest on the same moments, which are best stated together."""
        is_known = any(self._is_shown(*moment) for moment in moments.items())
        if not is_known and (route := self._by_its_law(VarianceOf, x)):
            return route.before
        total = None if is_known else self._by_total_variance(x)
        return partial(total.state, facts=self.facts) if total else nothing_to_show

    def _either_way(self, then: Expr, event: Expr, otherwise: Expr) -> InMoments | None:
        if not (moments := self._moments(MeanOf, [Indicator(event)])) or self._is_nearly_certain(*moments.items()):
            return None
        (chance,) = moments
        terms = [(then, chance), (otherwise, Terms(S.One, Negated(chance)))]
        return InMoments("So", (_weighted([term for term in terms if term[0] != 0]),), moments)

    def _over_values(self, g: Expr) -> InMoments | None:
        """A function of an unknown that has a table, value by value."""
        x, *others = self.context.unknown_in(body := self._body(g), self.conditions)
        if others or not isinstance(self.context.model.law_of(x), TableLaw) or isinstance(x, Element):
            return None
        is_line = self._random_parts(g) == [x] and self._slopes(g, [x]) is not None
        found = None if is_line else law_if_derived(x, self.conditions, self.context.fresh())
        atoms = listed_atoms(found.law, self.facts) if found else []
        rows = [
            (self.facts.tidy(substitute(body, {x: at})), self._node(ProbabilityOf, Equal(x, at)), p) for at, p in atoms
        ]
        if not found or not (rows := [row for row in rows if row[0] != 0]):
            return None
        moments = {node: Answer(mass, nothing_to_show) for _, node, mass in rows}
        return InMoments("So", (_weighted([row[:2] for row in rows]),), moments, found.explain, is_by_cases=True)

    def _combination(self, constant: Expr, weights: list[Expr], statistics: list[Expr]) -> InMoments | None:
        moments = self._moments(MeanOf, statistics)
        if not moments or not all(is_closed(answer.value) for answer in moments.values()):
            return None
        terms = [(self.facts.tidy(weight), node) for weight, node in zip(weights, moments, strict=True)]
        terms += [(term, S.One) for term in Add.make_args(constant) if term != 0]
        terms.sort(key=lambda term: term[0].could_extract_minus_sign())
        return InMoments(LINEARITY, (_weighted(terms),), moments)

    def _by_sample_variance(self, g: Expr, squares: Expr) -> InMoments | None:
        """Of a line in the sum of squares about the mean. That this is unbiased is only proved when it is asked."""
        sample, *others = self.context.unknown_in(squares, self.conditions)
        if others or not isinstance(squares, Total) or not isinstance(sample, Element) or self._shared(squares) != []:
            return None
        is_spread = same(in_totals(squares), in_totals((squares.size - 1) * SampleVariance(sample, squares.plate)))
        is_alike = not loose_elements(Tuple(*self.context.model.law_of(sample).symbols))
        if not (is_spread and is_alike and self._slopes(g, [squares])):
            return None
        if not (spread := self._moments(VarianceOf, [sample.at(1)])):
            return None
        means = (self._node(MeanOf, squares), Factors(squares.size - 1, *spread))
        lead = "The sample variance {} of independent observations is unbiased for their variance, so"
        lines = tuple(at_moments(self._written(g), {squares: mean}) for mean in means)
        return InMoments(lead, lines, spread, named_in_lead=(Fraction(squares, squares.size - 1),))

    def _by_its_law(self, kind: type, x: Expr) -> InMoments | None:
        """The variance of a normal sample's variance. Its mean needs no normal law, unless that has been shown."""
        if not isinstance(x, SampleVariance) or self._shared(x) != []:
            return None
        found = self._stated_law(x) if kind is MeanOf else law_if_derived(x, self.conditions, self.context.fresh())
        if not (found and isinstance(found.law, MemberLaw)):
            return None
        formula = found.law.member.moment("mean" if kind is MeanOf else "variance")[0]
        return InMoments(for_family(found.law.member), (formula,), {}, found.explain)

    def _by_sums(self, g: Expr) -> InMoments | None:
        """Such as a sample variance: a combination of sums and of their squares."""
        body = in_totals(self._body(g))
        sums = self._random_parts(body) or []
        if len(sums) < 2 or not all(isinstance(part, Total) for part in sums):
            return None
        marks = {part: symbol(f"sum {k}") for k, part in enumerate(sums)}
        polynomial = substitute(body, marks).as_poly(*marks.values())
        if polynomial is None or any(
            sum(degrees) > 2 or sum(map(bool, degrees)) > 1 for degrees in polynomial.monoms()
        ):
            return None
        terms = {Mul(*map(pow, sums, degrees)): weight for degrees, weight in polynomial.terms()}
        return self._combination(terms.pop(S.One, S.Zero), list(terms.values()), list(terms))

    def _over_members(self, kind: type, x: Expr) -> InMoments | None:
        """A sum or a mean of members that are independent."""
        if not isinstance(x, Total | Mean) or self._shared(x) != [] or contains(x.body, Aggregate):
            return None
        members = loose_elements(x.body)
        laws = [self.context.model.law_of(name) for name in self.context.unknown_in(x, self.conditions)]
        if not (moments := self._moments(kind, [substitute(x.body, {name: name.at(1) for name in members})])):
            return None
        ((one, answer),) = moments.items()
        lead = "Means add, so" if kind is MeanOf else "The variances of independent terms add, so"
        if len(laws) == len(members) and not any(loose_elements(Tuple(*law.symbols)) for law in laws):
            formula = Factors(x.size, one) if isinstance(x, Total) else one if kind is MeanOf else Fraction(one, x.size)
            return InMoments(lead, (formula,), moments)
        firsts = {name: name.sample for name in symbols_of(answer.value) if isinstance(name, At)}
        if any(name != sample.at(1) for name, sample in firsts.items()):
            return None
        whole = Total(substitute(answer.value, firsts), x.plate)
        formula = whole if isinstance(x, Total) else Fraction(whole, x.size if kind is MeanOf else x.size**2)
        lead = f"In the same way, the general term has {'mean' if kind is MeanOf else 'variance'} {{}}. {lead}"
        return InMoments(lead, (formula,), {}, answer.explain, (whole.body,))

    def _by_total_variance(self, x: Expr) -> InMoments | None:
        given = self._shared(x)
        if not given or len(given) > 1 or x.is_Symbol and self._stated_law(x):
            return None
        inside = self._given(given)
        centre, spread = inside._moments(MeanOf, [x]), inside._moments(VarianceOf, [x])
        if not centre or not spread:
            return None
        ((mean_node, mean),), ((variance_node, variance),) = centre.items(), spread.items()
        within = self.in_moments(variance.value)
        between = self._variance_in_moments(mean.value)
        if within is None or between is None or not all(is_readable(part.value) for part in (mean, variance)):
            return None
        definition = Terms(
            MeanOf(variance_node, self.conditions, *given), VarianceOf(mean_node, self.conditions, *given)
        )
        put_in = (self._node(MeanOf, variance.value) if within.moments else variance.value,)
        put_in += (self._node(VarianceOf, mean.value),) if between.moments else ()
        last = Terms.of([part.lines[-1] for part in (within, between) if part.lines[-1] != 0])
        before = self._leaving_open(given, [mean, variance])
        moments = {**between.moments, **within.moments}
        moments = dict(sorted(moments.items(), key=lambda pair: pair[0] != self._node(MeanOf, given[0])))
        lines = (definition, Terms.of(put_in), last)
        return InMoments("By the law of total variance,", lines, moments, before)

    def _variance_in_moments(self, g: Expr) -> InMoments | None:
        parts = self._random_parts(g)
        if parts == []:
            return InMoments("Hence", (S.Zero,), {})
        if parts != [g] and (found := self.to_variance(g)):
            return found
        moments = self._moments(VarianceOf, [g])
        return InMoments("Hence", tuple(moments), moments) if moments else None

    def _by_parent(self, g: Expr) -> InMoments | None:
        """The mean of a future observation, or the chance of a future success, needs no predictive distribution."""
        x, *others = self.context.unknown_in(self._body(g), self.conditions)
        if others or isinstance(x, Element) or not (given := self._shared(x)) or self._stated_law(x):
            return None
        is_enough = self._body(g) == x or self.context.model.law_of(x).traits.is_binary
        return self.total_expectation(g, given) if is_enough or self._has_a_plain_chance(g, given) else None

    def _has_variance_at_hand(self, x: Expr) -> bool:
        """Without the mean of its square."""
        if self.to_variance(x):
            return True
        found = x.is_Symbol and not self._written_law(x) and law_if_derived(x, self.conditions, self.context.fresh())
        return bool(found and isinstance(found.law, MemberLaw) and found.law.traits.variance)


def _weighted(terms: Sequence[tuple[Expr, Expr]]) -> Expr:
    """Each weight times its moment, in this order."""
    signed = ((weight.could_extract_minus_sign(), weight, node) for weight, node in terms)
    return Terms.of([Negated(times(-weight, node)) if minus else times(weight, node) for minus, weight, node in signed])
