"""The distribution of one variable: as declared, given its parents, or as derived, given some conditions."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import cached_property

from sympy import Add, Expr, Mul, S, Symbol, Tuple

from symbayes.algebra.conditions import (
    TRUE,
    AllOf,
    AnyOf,
    AtMost,
    Cases,
    Equal,
    Indicator,
    InRange,
    Largest,
    Least,
    Less,
    conjuncts,
)
from symbayes.algebra.kernel import Support
from symbayes.algebra.nodes import Inert, Label, symbols_of
from symbayes.algebra.queries import Conditions, Distribution, Quoted, density_of, labelled
from symbayes.algebra.written import Factors, Fraction, Terms, plain
from symbayes.errors import CannotDerive
from symbayes.families import families_named
from symbayes.families.family import Family, Member

Atoms = Sequence[tuple[Expr, Expr]]
Rewrite = Callable[[Expr], Expr]


class Law:
    """A density or mass function on a support, with no name. Subclasses add a name, or point masses."""

    family: str | None = None
    member: Member | None = None
    shape: tuple[Expr, ...] = ()  # of a vector or a matrix
    cdf: Expr | None = None  # on the support; kept where integrating the density would be slow
    atoms: Atoms = ()
    """Points with their masses. `density` is then that of the rest, which may be 0."""

    def __init__(self, variable: Symbol, support: Support, density: Expr, normalised: bool = True) -> None:
        self.variable, self.support = variable, support
        self.shape = variable.shape if variable.is_Matrix else ()
        self._density = density
        self.normalised = normalised  # false for `∝` and `flat`, which may or may not be proper

    @property
    def density(self) -> Expr:
        """On the support; possibly in written form."""
        return self._density

    @property
    def is_discrete(self) -> bool:
        return self.support.discrete

    @property
    def traits(self) -> Family:
        """What its family declares that it can do: nothing, if the law is truncated or in no family."""
        return next(iter(families_named(self.family or "")), Family())

    @cached_property
    def symbols(self) -> frozenset[Symbol]:
        parts = (self.density, *self.support[:2], *(part for atom in self.atoms for part in atom))
        return frozenset().union(*map(symbols_of, parts)) - {self.variable}

    def mapped(self, rewrite: Rewrite) -> Law:
        """The same kind of law with each of its formulas rewritten, as when values are put in."""
        law = Law(rewrite(self.variable), self._support(rewrite), rewrite(self.density), self.normalised)
        law.cdf = None if self.cdf is None else rewrite(self.cdf)
        return law

    def _support(self, rewrite: Rewrite) -> Support:
        return Support(rewrite(self.support.lower), rewrite(self.support.upper), self.support.discrete)

    def range_conditions(self) -> list[Expr]:
        """What holds of every possible value, one bound at a time."""
        x, (lower, upper, discrete) = self.variable, self.support
        if discrete:
            ends = [(lower, S.Infinity), (S.NegativeInfinity, upper), (S.NegativeInfinity, S.Infinity)]
            return [InRange(x, *span) for span in dict.fromkeys(ends)]
        if self.atoms:
            if any(isinstance(point, Label) for point, _ in self.atoms):
                return []
            points = [plain(point) for point, _ in self.atoms]
            low, high = (
                Less if all(gap.is_Number and gap != 0 for gap in (point - plain(end) for point in points)) else AtMost
                for end in (lower, upper)
            )
            return ([low(lower, x)] if lower is not S.NegativeInfinity else []) + (
                [high(x, upper)] if upper is not S.Infinity else []
            )
        return conjuncts(self.support.condition(x))

    def restrictions(self) -> list[Expr]:
        """What the indicators in the density demand: they may leave gaps in the support."""
        return [factor.args[0] for factor in Mul.make_args(plain(self.density)) if isinstance(factor, Indicator)]

    def possible(self) -> Expr:
        """The condition on a value that could be observed: the support with its ends."""
        x, (lower, upper, discrete) = self.variable, self.support
        if discrete:
            return InRange(x, lower, upper)
        bounds = ([AtMost(lower, x)] if lower is not S.NegativeInfinity else []) + (
            [AtMost(x, upper)] if upper is not S.Infinity else []
        )
        return AllOf(*bounds).reduced()

    def moving_atom(self, is_unknown: Callable[[Symbol], bool], is_discrete: Callable[[Symbol], bool]) -> Expr | None:
        """A point mass whose place is unknown, unless all is discrete. An observation then has no likelihood."""
        for point, _ in self.atoms:
            unknown = list(filter(is_unknown, symbols_of(point)))
            if unknown and not (self.is_discrete and all(map(is_discrete, unknown))):
                return point
        return None

    def density_everywhere(self) -> Expr:
        """The density, or for a table the mass, with an indicator of the support."""
        inside = Law.possible(self)
        return self.density if inside == TRUE else Factors(self.density, Indicator(inside))

    def written(self) -> Expr | None:
        """The right of a `~`, where the law has a name."""
        if self.family is None:
            return None
        return Distribution(self.density_everywhere(), Quoted(self.variable), self.family, *labelled(self._shown()))

    def _shown(self) -> list[tuple[str, Expr]]:
        if self.member is None:
            return []
        form = self.member.form
        named = any("=" in label and not label.endswith("=1") for label in form.labels)
        shown = [
            (name if named or "=" in label else "", value)
            for name, label, value in zip(form.names, form.labels, self.member.arguments, strict=True)
            if named or not (value.is_Integer and label == f"{name}={value.p}")
        ]
        return shown + [(option, Label(choice)) for option, choice in self.member.family.options.items()]


class MemberLaw(Law):
    member: Member

    def __init__(self, variable: Symbol, member: Member) -> None:
        super().__init__(variable, member.support, S.One)
        self.member, self.family = member, member.family.name

    @cached_property
    def density(self) -> Expr:
        return self.member.density(self.variable)

    def mapped(self, rewrite: Rewrite) -> Law:
        return MemberLaw(rewrite(self.variable), self.member.mapped(rewrite))


class TruncatedLaw(Law):
    """`mass` is the probability that the member gives the narrower support."""

    member: Member

    def __init__(self, variable: Symbol, member: Member, support: Support, mass: Expr) -> None:
        super().__init__(variable, support, Fraction(member.density(variable), mass))
        self.member, self.family, self.mass = member, f"Truncated {member.family.name}", mass

    def mapped(self, rewrite: Rewrite) -> Law:
        member = self.member.mapped(rewrite)
        return TruncatedLaw(rewrite(self.variable), member, self._support(rewrite), rewrite(self.mass))

    def _shown(self) -> list[tuple[str, Expr]]:
        return [*super()._shown(), ("for", self.support.condition(self.variable))]


class TableLaw(Law):
    """Finitely many points, which may be labels. A point mass is a table of one row."""

    family = "Table"

    def __init__(self, variable: Symbol, atoms: Atoms) -> None:
        super().__init__(variable, _hull([Support(point, point) for point, _ in atoms]), S.Zero)
        self.atoms = atoms

    def mapped(self, rewrite: Rewrite) -> Law:
        return TableLaw(rewrite(self.variable), [(rewrite(point), rewrite(mass)) for point, mass in self.atoms])

    @property
    def is_discrete(self) -> bool:
        return True

    def range_conditions(self) -> list[Expr]:
        whole = all(plain(point).is_Integer for point, _ in self.atoms)
        return super().range_conditions() + [InRange(self.variable, S.NegativeInfinity, S.Infinity)] * whole

    def possible(self) -> Expr:
        return AnyOf(*(Equal(self.variable, point) for point, _ in self.atoms)).reduced()

    def density_everywhere(self) -> Expr:
        return Add(*(plain(mass) * Indicator(Equal(self.variable, point)) for point, mass in self.atoms))

    def written(self) -> Expr | None:
        if len(self.atoms) == 1:
            return Distribution(
                self.density_everywhere(), Quoted(self.variable), "Point", *labelled([("", self.atoms[0][0])])
            )
        return super().written()

    def _shown(self) -> list[tuple[str, Expr]]:
        return [("", Tuple(*atom)) for atom in self.atoms]


class MixtureLaw(Law):
    family = "Mixture"

    def __init__(self, variable: Symbol, components: Sequence[tuple[Expr, Law]]) -> None:
        spread = [(weight, law) for weight, law in components if not isinstance(law, TableLaw)]
        support = _hull([law.support for _, law in components])._replace(
            discrete=not variable.is_Matrix and all(law.is_discrete for _, law in components)
        )
        terms = [
            _weighted(weight, law.density if law.support == support else law.density_everywhere())
            for weight, law in spread
        ]
        super().__init__(variable, support, Terms.of(terms))
        self.components = components
        self.atoms = [(point, plain(weight) * plain(mass)) for weight, law in components for point, mass in law.atoms]

    @property
    def is_discrete(self) -> bool:
        return all(law.is_discrete for _, law in self.components)

    def range_conditions(self) -> list[Expr]:
        return self.components[0][1].range_conditions() if self.shape else super().range_conditions()

    def mapped(self, rewrite: Rewrite) -> Law:
        """A component need not be defined where its indicator rules it out."""
        weights = [(rewrite(weight), law, isinstance(weight, Indicator)) for weight, law in self.components]
        kept = [(w, law.mapped(rewrite)) for w, law, is_case in weights if not (is_case and plain(w) == 0)]
        return kept[0][1] if len(kept) == 1 < len(weights) else MixtureLaw(rewrite(self.variable), kept)

    def density_everywhere(self) -> Expr:
        """At a point mass, that mass."""
        spread = super().density_everywhere()
        if not self.atoms:
            return spread
        points = TableLaw(self.variable, self.atoms)
        mass = points.density_everywhere()
        return Terms(mass, spread) if self.is_discrete else Cases(mass, points.possible(), spread)

    def written(self) -> Expr | None:
        return super().written() if all(law.written() is not None for _, law in self.components) else None

    def _shown(self) -> list[tuple[str, Expr]]:
        return [("", part) for weight, law in self.components for part in (weight, law.written())]


class UnspecifiedLaw(Law):
    """`any`: a smooth posterior of which nothing else is known, or only that it is unimodal and symmetric."""

    def __init__(self, variable: Symbol, support: Support, conditions: Conditions, centre: Expr | None) -> None:
        super().__init__(variable, support, density_of(variable, conditions))
        self.conditions, self.centre = conditions, centre

    def mapped(self, rewrite: Rewrite) -> Law:
        centre = None if self.centre is None else rewrite(self.centre)
        return UnspecifiedLaw(self.variable, self._support(rewrite), self.conditions, centre)


class UnknownDensity(Inert):
    """`(variable, *moments)`: holds the place of a density that nothing may use."""


class MomentLaw(Law):
    """`any(mean=m, var=v)`: nothing else is known of it, and the variance may be left out."""

    def __init__(self, variable: Symbol, support: Support, mean: Expr, variance: Expr | None) -> None:
        super().__init__(variable, support, UnknownDensity(variable, mean, *([] if variance is None else [variance])))
        self.mean, self.variance = mean, variance

    def mapped(self, rewrite: Rewrite) -> Law:
        variance = None if self.variance is None else rewrite(self.variance)
        return MomentLaw(rewrite(self.variable), self._support(rewrite), rewrite(self.mean), variance)

    def refusal(self, wanted: str = "this", *formulas: Expr) -> CannotDerive:
        known = "mean of {} is" if self.variance is None else "mean and the variance of {} are"
        return CannotDerive(f"only the {known} known, which does not settle {wanted}", self.variable, *formulas)


def either(condition: Expr, then: Law, otherwise: Law) -> Law:
    """One law or the other, as a mixture whose weights are indicators."""
    return MixtureLaw(
        then.variable, [(Indicator(condition), then), (Indicator(condition.negated().reduced()), otherwise)]
    )


def combined(weights: Sequence[Expr], values: Sequence[Expr]) -> Expr:
    """The components' values, weighted and added up, in written form."""
    if case_of(weights[0]) and [weight.args for weight in weights[1:]] == [(weights[0].args[0].negated().reduced(),)]:
        return Cases(values[0], weights[0].args[0], values[1])
    return Terms.of([_weighted(weight, value) for weight, value in zip(weights, values, strict=True)])


def _weighted(weight: Expr, value: Expr) -> Expr:
    return Cases(value, weight.args[0], S.Zero) if isinstance(weight, Indicator) else Factors(weight, value)


def case_of(weight: Expr) -> list[Expr]:
    """What may be assumed of the component that has this weight."""
    return [weight.args[0]] if isinstance(weight, Indicator) else []


def _hull(supports: Sequence[Support]) -> Support:
    if any(isinstance(support.lower, Label) for support in supports):
        return Support()
    lower = Least(*(plain(support.lower) for support in supports)).reduced()
    return Support(lower, Largest(*(plain(support.upper) for support in supports)).reduced())
