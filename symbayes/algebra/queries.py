"""Questions about the model, as expression nodes: the left-hand sides of the working.

The engine answers them by algebra and the checker by brute force. Under `any` they are also part of the answer.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from functools import lru_cache

from sympy import Atom, Basic, Expr, S, Symbol, Tuple
from sympy.core.symbol import Str

from symbayes.algebra.conditions import AllOf, AnyOf, AtLeast, AtMost, Unequal
from symbayes.algebra.nodes import At, Element, Inert, element, subexpressions, symbols_of
from symbayes.algebra.written import Written


class Quoted(Atom):
    """An expression that substitution does not enter: the name of a random quantity, as against its value."""

    __slots__ = ("expr",)
    expr: Expr

    def __new__(cls, expr: Expr) -> Quoted:
        quoted: Quoted = Atom.__new__(cls)
        quoted.expr = expr
        return quoted

    def _hashable_content(self) -> tuple[Basic]:
        return (self.expr,)

    def _sympystr(self, printer: object) -> str:
        return f"'{self.expr}'"


class Observed(Inert):
    """`(Quoted variable, value)`: prints as `y` while the value is the variable's own symbol, else as `y = 2`."""

    @property
    def variable(self) -> Expr:
        return self.args[0].expr

    @property
    def value(self) -> Expr:
        return self.args[1]


class Event(Inert):
    """`(condition, *random variables)`: an event as a condition, such as `y < 3`."""

    @property
    def bound(self) -> frozenset[Symbol]:
        return frozenset(self.args[1:])


class Part(Inert):
    """Some of the members of a sample, as a condition."""

    @property
    def variable(self) -> Element:
        return self.args[0].expr.sample  # type: ignore[no-any-return]

    def holds_at(self, *indices: Expr) -> Expr:
        """The condition under which the member at these indices is among them."""
        raise NotImplementedError


class Slice(Part):
    """`(Quoted sample, first, last)`: `y[1..t]`."""

    def holds_at(self, *indices: Expr) -> Expr:
        return AllOf(AtLeast(indices[0], self.args[1]), AtMost(indices[0], self.args[2]))


class Others(Part):
    """`(Quoted member)`: all of its sample but that member."""

    @property
    def member(self) -> At:
        return self.args[0].expr  # type: ignore[no-any-return]

    def holds_at(self, *indices: Expr) -> Expr:
        return AnyOf.of([Unequal(*pair) for pair in zip(indices, self.member.indices, strict=True)])


class Rest(Inert):
    """Says that the conditions beside it were asked for as `rest`, and are printed so."""


class Conditions(Inert):
    """What stands after the bar: `Observed` variables, `Part`s of samples and `Event`s."""

    @property
    def parts(self) -> list[Part]:
        return [part for part in self.args if isinstance(part, Part)]

    @property
    def are_the_others(self) -> bool:
        """Whether they make a full conditional: `rest`, or else all the other members of a sample."""
        return any(isinstance(part, Rest | Others) for part in self.args)

    @property
    def observed(self) -> dict[Symbol, Expr]:
        return {part.variable: part.value for part in self.args if isinstance(part, Observed)}

    @property
    def fixed(self) -> dict[Symbol, Expr]:
        """The observed variables that are set to a value, as in `y = 3`."""
        return {name: value for name, value in self.observed.items() if name != value}

    @property
    def symbolic(self) -> tuple[Symbol, ...]:
        """The observed variables that stand for themselves."""
        return tuple(name for name, value in self.observed.items() if name == value)

    @property
    def events(self) -> list[Expr]:
        return [part.args[0] for part in self.args if isinstance(part, Event)]

    def also(self, *variables: Symbol) -> Conditions:
        """A vector takes the place of its entries."""
        known = self.observed
        kept = (
            p for p in self.args if not (isinstance(p, Observed) and getattr(p.variable, "whole", None) in variables)
        )
        return Conditions(*(observed(new) for new in variables if new not in known), *kept)


class Query(Inert):
    @property
    def conditions(self) -> Conditions:
        return next(arg for arg in self.args if isinstance(arg, Conditions))


class Subject(Query):
    """`(Quoted quantity, conditions)`: `theta | y`. The quantity is a variable, a function of some, or a `Tuple`."""

    @property
    def quantity(self) -> Expr:
        return self.args[0].expr


class DensityOf(Query):
    """`(conditions, *Observed)`: `p(theta | y)`, or `p(alpha | y)` at a point; a mass if the quantity is discrete."""

    @property
    def points(self) -> tuple[Observed, ...]:
        return tuple(self.args[1:])

    def _eval_derivative(self, by: Symbol) -> Expr:
        point = self.points[0]
        return DensitySlope(self.args[0], point) * point.value.diff(by)


class DensitySlope(Query):
    """`(conditions, Observed)`: `f'(t | y)`."""


class CdfOf(Query):
    """`(conditions, Observed)`: `F(t | y)`."""

    def reduced(self) -> Expr:
        return {S.Infinity: S.One, S.NegativeInfinity: S.Zero}.get(self.args[1].value, self)

    def _eval_derivative(self, by: Symbol) -> Expr:
        return DensityOf(*self.args) * self.args[1].value.diff(by)


class Average(Query):
    """`(body, conditions, *random variables)`: it averages over those variables, and binds them."""

    @property
    def body(self) -> Expr:
        return self.args[0]

    @property
    def bound(self) -> frozenset[Symbol]:
        return frozenset(self.args[2:])


class MeanOf(Average):
    def _eval_derivative(self, by: Symbol) -> Expr:
        """For a body that is continuous in `by`."""
        slope = self.body.diff(by)
        return MeanOf(slope, *self.args[1:]) if symbols_of(slope) & self.bound else slope


class VarianceOf(Average):
    pass


class DeviationOf(Average):
    pass


class CovarianceOf(Average):
    """Its body is a `Tuple` of the two quantities."""


class ProbabilityOf(Average):
    """Its body is a condition."""


class Summary(Query):
    """`(name, subject, *options)`: any other query, such as `mode`, `hpd` or `estimate`, under its public name.

    Each option is a `Tuple` of its name and value; a loss is a `Lambda`.
    """

    is_of_whole_samples = True

    @property
    def name(self) -> str:
        return str(self.args[0].name)

    @property
    def subject(self) -> Subject:
        return self.args[1]  # type: ignore[no-any-return]

    @property
    def conditions(self) -> Conditions:
        return self.subject.conditions

    @property
    def options(self) -> dict[str, Expr]:
        return {str(pair[0].name): pair[1] for pair in self.args[2:]}


class Distribution(Written):
    """`(density, Quoted variable, family, *parameters)`: the right of a `~`, such as `Gamma(shape a, rate b)`.

    Each parameter is a `Tuple` of its label, which is empty if it goes without saying, and its value. The density is
    zero off the support, and is what the checker tests.
    """

    @property
    def family(self) -> str:
        return str(self.args[2].name)

    @property
    def parameters(self) -> list[tuple[str, Expr]]:
        return [(str(pair[0].name), pair[1]) for pair in self.args[3:]]


class CdfOfFamily(Written):
    """`(meaning, short name, point, *parameters)`: `F_Po(k; λ)`."""

    def reduced(self) -> Expr:
        return self.args[0]


class Ends(Inert):
    """`(lower, upper)`: an interval, as an answer."""


class ClosedEnds(Ends):
    """An interval whose ends have positive probability, and belong to it."""


class Pieces(Inert):
    """A set, as an answer: the union of its `Ends`."""


NO_CONDITIONS: Conditions = Conditions()


@lru_cache(maxsize=4096)
def observed(variable: Expr, value: Expr | None = None) -> Observed:
    return Observed(Quoted(variable), variable if value is None else value)


def has_parts(quantity: Expr) -> bool:
    """Whether a plain subject is a vector, a matrix, or several quantities together."""
    return bool(quantity.is_Matrix) or isinstance(quantity, Tuple)


def parts_in(quantity: Expr) -> Sequence[Expr]:
    """The quantities that stand together in a plain subject, or else just the one."""
    return quantity.args if isinstance(quantity, Tuple) else [quantity]


def subject(quantity: Expr, conditions: Conditions) -> Subject:
    return Subject(Quoted(quantity), conditions)


def density_of(quantity: Expr, conditions: Conditions, at: Expr | None = None) -> Expr:
    if isinstance(quantity, Tuple):
        return DensityOf(conditions, *map(observed, quantity))
    return DensityOf(conditions, observed(quantity, at))


def cdf_of(quantity: Expr, conditions: Conditions, at: Expr) -> Expr:
    return CdfOf(conditions, observed(quantity, at))


def summary(name: str, about: Subject, **options: Expr) -> Expr:
    return Summary(name, about, *labelled(options.items()))


def labelled(pairs: Iterable[tuple[str, Expr]]) -> list[Tuple]:
    return [Tuple(Str(label), value, sympify=False) for label, value in pairs]


def every_name(formula: Basic) -> Iterator[Symbol]:
    """Bound and quoted ones too; and with a member, its sample."""
    for node in subexpressions(formula):
        if isinstance(node, Quoted):
            yield from every_name(node.expr)
        elif isinstance(node, Symbol):
            yield from (node, element(node.owner)) if isinstance(node, At) else (node,)
