"""A loss as a function of the unknown, cut at its kinks and jumps, and the derivative of its expectation."""

from __future__ import annotations

from functools import cached_property
from itertools import pairwise
from typing import NamedTuple

from sympy import Add, Expr, S, Symbol, Tuple, exp

from symbayes.algebra.calculus import DerivativeOf, IntegralOf
from symbayes.algebra.conditions import AllOf, AnyOf, Equal, Indicator, Less, Unequal
from symbayes.algebra.kernel import Support
from symbayes.algebra.nodes import Label, contains, subexpressions, symbols_of
from symbayes.algebra.queries import Conditions, MeanOf, cdf_of, density_of
from symbayes.algebra.rational import same
from symbayes.algebra.written import Factors, Named, Negated, Terms, plain, rewritten, substitute
from symbayes.derive.context import Answer, Context, Found, nothing_to_show
from symbayes.derive.decisions.aims import aim_of, values_of
from symbayes.derive.laws.joint import informs
from symbayes.derive.moments.averages import mean
from symbayes.derive.moments.expectation import against
from symbayes.derive.moments.in_moments import InMoments
from symbayes.errors import DoesNotExist, Undefined
from symbayes.kernels.inversion import INFINITIES
from symbayes.kernels.products import indicator
from symbayes.kernels.regions import as_cases, regions, switches
from symbayes.model.laws import UnspecifiedLaw
from symbayes.model.working import Explain, Working


class Estimation:
    """The problem of choosing `t` to minimise `E[K(t, quantity) | conditions]`. `written` is `K(t, quantity)`."""

    is_variable = False

    def __init__(self, quantity: Expr, conditions: Conditions, written: Expr, t: Symbol, context: Context):
        self.quantity, self.conditions, self.written, self.t, self.context = quantity, conditions, written, t, context

    @property
    def letter(self) -> str:
        return letter_of_risk(self.context, self.written)

    @cached_property
    def risk(self) -> Expr:
        """`R(t)`, as a name for the query."""
        return Named(
            MeanOf(self.written, self.conditions, *self.context.unknown_in(self.written, self.conditions)),
            self.letter,
            self.t,
        )

    def show_law(self, work: Working) -> None:
        """A vector needs only moments, and the working of those shows what they rest on."""


class Decision(Estimation):
    """About one number, whose law is known. `hull` holds its values, and `range` those that `t` may take."""

    def __init__(
        self, quantity: Expr, conditions: Conditions, found: Found, written: Expr, t: Symbol, context: Context
    ):
        super().__init__(quantity, conditions, written, t, context)
        self.found = found
        self.law, self.x = found.law, found.law.variable
        self.is_variable = plain(quantity) == self.x
        self.loss = plain(written if self.is_variable else rewritten(written, {quantity: self.x}))
        self.hull = self.law.support.hull
        known = context.facts(conditions).within(self.x, self.hull)
        has_labels = any(isinstance(point, Label) for point, _ in self.law.atoms)
        self.aim = self.x if has_labels else aim_of(self.loss, t, self.x, known)
        self.range = self.hull if self.aim == self.x else values_of(self.aim, self.x, self.hull, known)
        is_one_point = self.range.lower == self.range.upper
        self.context = context if is_one_point else context.assuming(self.range.condition(t))
        self.facts = self.context.facts(conditions).within(self.x, self.hull)

    def show_law(self, work: Working) -> None:
        self.found.explain(work)

    @property
    def is_unspecified(self) -> bool:
        return isinstance(self.law, UnspecifiedLaw)

    @property
    def is_continuous(self) -> bool:
        return not (self.law.is_discrete or self.law.atoms)

    @property
    def is_posterior(self) -> bool:
        names = self.context.unknown_in(plain(self.quantity), self.conditions)
        is_declared_so = self.is_unspecified and bool(self.conditions.args)
        return is_declared_so or any(informs(name, self.conditions, self.context) for name in names)

    @property
    def target(self) -> Expr:
        """What is estimated, in the user's terms."""
        return self.quantity if self.aim == self.x else rewritten(self.aim, {self.x: self.quantity})

    def average_of(self, g: Expr) -> Expr:
        """The node for the expectation of a function of the law's variable."""
        body = g if self.is_variable else rewritten(g, {self.x: self.quantity})
        return MeanOf(body, self.conditions, *self.context.unknown_in(body, self.conditions))

    def expect(self, g: Expr) -> Answer:
        query = self.average_of(g)
        if self.t not in symbols_of(g):
            return mean(query.body, self.conditions, self.context)
        return against(query, g, plain(g), self.found, self.conditions, self.context)

    @property
    def breakpoints(self) -> list[Expr] | None:
        """The values of the unknown at which the loss changes form, in order; None if they cannot be found."""
        return self._cut and self._cut[0]

    @property
    def pieces(self) -> list[Expr] | None:
        """The loss between one breakpoint and the next."""
        return self._cut and self._cut[1]

    def _switching_points(self) -> list[Expr] | None:
        points: list[Expr] = []
        for switch in switches(self.loss, self.x):
            for comparison in _comparisons(as_cases(switch)[1]):
                parts = regions(indicator(comparison), self.x, Support(), self.facts)
                if any(part.factors or part.conditions for part in parts):
                    parts = regions(indicator(comparison), self.x, self.hull, self.facts)
                if any(part.factors or part.conditions for part in parts):
                    return None
                for end in (end for part in parts for end in part.support[:2]):
                    if end not in (*INFINITIES, *self.hull[:2]) and not any(same(end, point) for point in points):
                        points.append(end)
        if not all(self.facts.side(a - b) for a in points for b in points if a is not b):
            return None
        return sorted(points, key=lambda point: sum(self.facts.side(point - other) == 1 for other in points))

    @cached_property
    def _cut(self) -> tuple[list[Expr], list[Expr]] | None:
        if (points := self._switching_points()) is None:
            return None
        ends = [S.NegativeInfinity, *points, S.Infinity]
        pieces = [self.facts.also(Support(*span).condition(self.x)).decided(self.loss) for span in pairwise(ends)]
        if any(True for piece in pieces for name in (self.x, self.t) for _ in switches(piece, name)):
            return None
        changes = [k for k in range(len(points)) if not same(pieces[k], pieces[k + 1])]
        return [points[k] for k in changes], [pieces[0], *(pieces[k + 1] for k in changes)]

    @property
    def has_exact_match(self) -> bool:
        """Whether the loss treats `t = theta` specially, which only matters where the law has point masses."""
        return contains(self.loss, (Equal, Unequal)) and not self.is_continuous

    @cached_property
    def jumps(self) -> list[tuple[Expr, Expr]]:
        """Leibniz's boundary terms: each breakpoint, with what multiplies the density there in `R'(t)`."""
        assert self.pieces is not None and self.breakpoints is not None
        sizes = [
            (point, self.facts.tidy(substitute(left - right, {self.x: point}) * point.diff(self.t)))
            for point, left, right in zip(self.breakpoints, self.pieces, self.pieces[1:], strict=False)
        ]
        return [(point, size) for point, size in sizes if size != 0]

    @cached_property
    def slopes(self) -> list[Expr]:
        slopes = [piece.diff(self.t) for piece in self.pieces or ()]
        return [slope if contains(slope, exp) else self.facts.tidy(slope) for slope in slopes]

    def spans(self) -> list[tuple[Expr, Expr]]:
        """The limits of each piece's integral. The density is zero off its support."""
        ends = [self.hull.lower, *(self.breakpoints or ()), self.hull.upper]
        return list(pairwise(ends))

    def density(self, at: Expr) -> Expr:
        return density_of(self.quantity, self.conditions, at)

    def cdf(self, at: Expr) -> Expr:
        return cdf_of(self.quantity, self.conditions, at)

    def integrals(self, integrands: list[Expr]) -> list[Expr]:
        """Each piece's integral against the density, with constant factors in front."""
        terms = []
        for integrand, (lower, upper) in zip(integrands, self.spans(), strict=True):
            if integrand != 0:
                content, primitive = integrand.primitive() if integrand.is_Add else (S.One, integrand)
                front, rest = primitive.as_independent(self.x, as_Add=False)
                front *= content
                negative = self._is_negative(front)
                inner = self.density(self.x) if rest == 1 else Factors(rest, self.density(self.x))
                integral = IntegralOf(inner, self.x, lower, upper)
                term = integral if front in (1, -1) else Factors(-front if negative else front, integral)
                terms.append(Negated(term) if negative else term)
        return terms

    def in_cdfs(self, integrands: list[Expr]) -> list[Expr]:
        """The same, with the cdf wherever the integrand is constant."""
        terms = []
        for position, (integrand, (lower, upper)) in enumerate(zip(integrands, self.spans(), strict=True)):
            if self.x in symbols_of(integrand):
                terms += self.integrals([integrand if k == position else S.Zero for k in range(len(integrands))])
            elif integrand != 0:
                top = S.One if position == len(integrands) - 1 else self.cdf(upper)
                mass = Terms(top, Negated(self.cdf(lower))) if position else top
                negative = self._is_negative(integrand)
                size = -integrand if negative else integrand
                term = mass if size == 1 else Factors(size, mass)
                terms.append(Negated(term) if negative else term)
        return terms

    def _is_negative(self, weight: Expr) -> bool:
        """`1 - q` is not to be written as `-(q - 1)`."""
        side = self.facts.side(weight) if weight.is_Add else None
        return side == -1 if side else bool(weight.could_extract_minus_sign())

    def boundary_terms(self) -> list[Expr]:
        return [size * self.density(point) for point, size in self.jumps]

    @cached_property
    def general_slope(self) -> Expr:
        """`R'(t)` in terms of the density and the cdf."""
        return Add(*map(plain, self.in_cdfs(self.slopes)), *self.boundary_terms())

    @cached_property
    def is_convex(self) -> bool:
        """Whether the loss is convex in `t` for every value of the unknown, so that its expectation is."""
        if self.pieces is None or self.breakpoints is None or self.jumps or contains(self.loss, (Equal, Unequal)):
            return False
        for point, left, right in zip(self.breakpoints, self.slopes, self.slopes[1:], strict=False):
            try:
                kink = substitute(left - right, {self.x: point}) * point.diff(self.t)
            except Undefined:
                return False
            if not self.facts.at_most(S.Zero, kink):
                return False
        ends = [S.NegativeInfinity, *self.breakpoints, S.Infinity]
        return all(
            self.facts.also(Support(lower, upper).condition(self.x)).at_most(S.Zero, slope.diff(self.t))
            for slope, lower, upper in zip(self.slopes, ends, ends[1:], strict=False)
        )

    def grows_with_distance(self) -> bool:
        """Whether the loss is an increasing function of `|t - theta|` alone."""
        x, t, points, pieces = self.x, self.t, self.breakpoints, self.pieces
        if (
            points is None
            or pieces is None
            or not all(same(a + b, 2 * t) for a, b in zip(points, points[::-1], strict=True))
        ):
            return False
        for piece, mirror in zip(pieces, pieces[::-1], strict=True):
            if self.facts.tidy(piece.diff(t) + piece.diff(x)) != 0 or not same(
                piece, substitute(mirror, {x: 2 * t - x})
            ):
                return False
        ends = [S.NegativeInfinity, *points, S.Infinity]
        right = [k for k in range(len(pieces)) if 2 * k + 1 >= len(pieces)]
        rising = (
            self.facts.also(Less(t, x), Support(*ends[k : k + 2]).condition(x)).at_most(S.Zero, pieces[k].diff(x))
            for k in right
        )
        steps = (self.facts.at_most(S.Zero, substitute(pieces[k] - pieces[k - 1], {x: ends[k]})) for k in right[1:])
        return all(rising) and all(steps)

    @property
    def in_pieces(self) -> Expr:
        """The loss with its cases already told apart, which is much quicker to integrate."""
        return self.loss if self.pieces is None or not self.is_continuous else self.piecewise(self.pieces)

    def piecewise(self, values: list[Expr]) -> Expr:
        """A function that takes each value between its breakpoints."""
        ends = [S.NegativeInfinity, *(self.breakpoints or ()), S.Infinity]
        shared = Add(*frozenset.intersection(*(frozenset(Add.make_args(value)) for value in values)))
        spans = zip(values, pairwise(ends), strict=True)
        return shared + Add(*((v - shared) * plain(Indicator(Support(*span).condition(self.x))) for v, span in spans))


def _comparisons(condition: Expr) -> list[Expr]:
    if isinstance(condition, AllOf | AnyOf):
        return [inner for part in condition.args for inner in _comparisons(part)]
    return [Less(*condition.args[:2])]


class Estimate(NamedTuple):
    """`least` is the expected loss at the estimate, where the argument has already given it."""

    value: Expr
    explain: Explain
    least: Expr | None = None
    formula: InMoments | None = None  # the expected loss of any estimate
    proviso: Explain = nothing_to_show  # what limits it, for when it is only cited


def letter_of_risk(context: Context, *losses: Expr) -> str:
    """`R`, unless the user has taken it."""
    functions = {node.name for node in subexpressions(Tuple(*losses)) if isinstance(node, Named)}
    return "rho" if "R" in functions | context.names_taken(*losses) else "R"


def estimate_name(decision: Estimation) -> str:
    return f"{decision.t.name}_hat"


def slope_name(decision: Decision, order: int = 1) -> Expr:
    return Named(DerivativeOf(decision.risk.args[0], decision.t, S(order)), decision.letter + "'" * order, decision.t)


def finite_end(end: Expr, decision: Decision) -> Expr:
    if end in INFINITIES:
        raise DoesNotExist(
            "a best estimate does not exist: the expected loss keeps falling as {} tends to {}", decision.t, end
        )
    return end
