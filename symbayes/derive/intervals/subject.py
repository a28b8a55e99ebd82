"""What the derivations of intervals share: the law they are about, its shape, and searches that give several ends."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import cached_property
from typing import Any, Generic, NamedTuple, TypeVar

from sympy import Add, Expr, S, Symbol, Tuple

from symbayes.algebra.calculus import STAND_IN, Computed, IntegralOf, Values
from symbayes.algebra.conditions import AllOf, Condition, Equal, Extreme
from symbayes.algebra.kernel import Support
from symbayes.algebra.nodes import Label, by_name, contains, subexpressions, symbol, symbols_of
from symbayes.algebra.queries import Conditions, cdf_of, density_of
from symbayes.algebra.rational import same
from symbayes.algebra.written import Named, plain, rewritten, substitute
from symbayes.derive.context import Context, Found
from symbayes.derive.points.computed import searched
from symbayes.derive.points.modes import peak
from symbayes.derive.points.quantiles import centre_of_symmetry, least_reaching
from symbayes.derive.working.conclusion import exact
from symbayes.derive.working.shorthand import Shorthand
from symbayes.errors import DoesNotExist, InputError
from symbayes.kernels.products import factors_of
from symbayes.kernels.split import split
from symbayes.model.laws import Law, MemberLaw, UnspecifiedLaw
from symbayes.model.working import Working
from symbayes.numeric.balls import MP
from symbayes.numeric.evaluate.values import evaluate

T = TypeVar("T")
_END_NAMES = (("L", "U"), ("l", "u"), ("a", "b"), ("L_star", "U_star"))
_REMEMBERED_SEARCHES = 4


class Shape(NamedTuple):
    """`kind` is "increasing", "decreasing", "unimodal" or "flat"; the `needs` are what the facts leave open."""

    kind: str
    needs: tuple[Expr, ...] = ()


class IntervalSubject:
    def __init__(self, quantity: Expr, conditions: Conditions, found: Found, context: Context) -> None:
        self.quantity, self.conditions, self.found, self.context = quantity, conditions, found, context
        self.law, self.facts = found.law, context.facts(conditions)
        if any(isinstance(point, Label) for point, _ in self.law.atoms):
            raise InputError("{} takes labels, which have no order and so no intervals", quantity)
        self.lower, self.upper = map(plain, self.law.support[:2])
        self.own_names: tuple[str, str] | None = None  # the author's, as in `let a, b = hpd(...)`
        self.is_unspecified = isinstance(self.law, UnspecifiedLaw)
        self.is_continuous = not (self.law.is_discrete or self.law.atoms)

    @property
    def names(self) -> tuple[str, str]:
        """Beside a named family, α and β would be taken for its parameters."""
        stem = self.law.variable.name
        first = ("alpha", "beta") if self.is_unspecified else (f"{stem}_L", f"{stem}_U")
        pairs = (first, *_END_NAMES) if self.is_unspecified or stem.isalpha() else _END_NAMES
        return self.own_names or next((pair for pair in pairs if self._taken.isdisjoint(pair)), pairs[-1])

    def avoid(self, formula: Expr) -> None:
        """The letters of a level or a penalty are not free to name the ends."""
        self._taken.update(name.name for name in symbols_of(formula))

    @cached_property
    def _taken(self) -> set[str]:
        model = self.context.model
        laws = (variable.law.symbols for variable in model.variables.values())
        others = (model.variables, self.context.data.symbols, symbols_of(Tuple(*model.assumptions)))
        return {name.name for name in self.law.symbols.union([self.law.variable], *others, *laws)}

    def letter(self, *choices: str) -> str:
        """The first of these names that the problem does not use."""
        return next((name for name in choices if name not in self._taken), f"{choices[0]}_star")

    @property
    def free_ends(self) -> tuple[Symbol, Symbol]:
        return symbol(self.names[0]), symbol(self.names[1])

    def named(self, ends: Expr) -> Expr:
        return ends.func(*map(Named, ends.args, self.names))

    def cdf(self, at: Expr) -> Expr:
        return cdf_of(self.quantity, self.conditions, at)

    def density(self, at: Expr) -> Expr:
        return density_of(self.quantity, self.conditions, at)

    def cdf_formula(self, at: Expr) -> Expr:
        x = self.law.variable
        if self.is_unspecified:
            return self.cdf(at)
        closed = self.law.member.cdf(at) if isinstance(self.law, MemberLaw) else None
        return IntegralOf(plain(self.law.density), x, self.lower, at) if closed is None else closed

    def density_formula(self, at: Expr) -> Expr:
        return self.density(at) if self.is_unspecified else rewritten(self.law.density, {self.law.variable: at})

    def quantile(self, p: Expr, name: str) -> Expr:
        value = least_reaching(
            self.quantity, self.conditions, self.found._replace(law=self.simplest_law), p, self.context, name
        ).value
        if isinstance(value, Computed) and self.is_continuous:
            record(value, [Equal(self.cdf_formula(value), plain(p)), self.law.support.condition(value)])
        return value

    @cached_property
    def simplest_law(self) -> Law:
        """A shape of 1 can leave one power or exponential, whose cdf has an inverse though the family's has none."""
        law, x, data = self.law, self.law.variable, self.facts.data.without([self.law.variable])
        if not (isinstance(law, MemberLaw) and self.is_continuous) or law.member.family.quantile:
            return law
        if all(data.put_in(value) != 1 for value in law.member.parameters.values()):
            return law
        inside = self.facts.within(x, law.support)
        density, support = exact(law.density, inside), Support(exact(self.lower, inside), exact(self.upper, inside))
        statistics = split(factors_of(density, inside), x, support, inside).kernel.statistics
        return Law(x, support, density) if len(statistics) <= 1 else law

    def is_numeric(self, *formulas: Expr) -> bool:
        data = self.facts.data
        return not self.is_unspecified and data.is_numeric(data.put_in(plain(Tuple(*formulas))))

    def exactly(self, number: Any) -> Expr | None:
        """The end of the support, the point mass or the whole value that a search has arrived at."""
        matches = (point for value, point in self._points if value == number or MP.almosteq(value, number, 1e-45, 0))
        if self.law.support.discrete and number == int(number):
            return S(int(number))
        return next(matches, None)

    @cached_property
    def _points(self) -> list[tuple[Any, Expr]]:
        data, points = self.facts.data, [*(plain(point) for point, _ in self.law.atoms), self.lower, self.upper]
        return [(evaluate(data.put_in(point), data.values, 50), point) for point in points]

    @cached_property
    def centre(self) -> Expr | None:
        return centre_of_symmetry(self.law, self.facts)

    def mirrored(self, point: Expr) -> Expr:
        assert self.centre is not None
        return 2 * self.centre - point

    @cached_property
    def shape(self) -> Shape | None:
        """Where the sign of the density's slope can be read off its formula."""
        if not self.is_continuous:
            return None
        if self.is_unspecified:
            return None if self.centre is None else Shape("unimodal")
        x = self.law.variable
        shorthand = Shorthand([self.law], {x}, self.facts)
        law = shorthand.law(self.law)
        support = law.support.hull
        inside = shorthand.facts.within(x, support)
        try:
            top = peak(split(factors_of(law.density, inside), x, support, inside).kernel, inside)
        except DoesNotExist:
            return Shape("flat")
        if top is None:
            return Shape("unimodal") if self._falls_from_centre() else None
        for end, kind in zip(support[:2], ("decreasing", "increasing"), strict=True):
            if end.is_finite is not False and same(top.value, end):
                return Shape(kind)
        unsure = [support.condition(top.root)] if contains(top.value, Extreme) else []
        return Shape("unimodal", tuple(shorthand.open_conditions([*top.provided, *unsure])))

    def _falls_from_centre(self) -> bool:
        if contains(self.law.density, Condition) or self.centre is None:
            return False
        x, reach = self.law.variable, symbol("reach")
        inside = self.facts.within(x, self.law.support)
        kernel = split(factors_of(self.law.density, inside), x, self.law.support, inside).kernel
        slopes = (weight * plain(key).diff(x) for key, weight in kernel.statistics.items())
        beyond = self.facts.within(reach, Support(S.Zero, self.upper - self.centre))
        return all(beyond.sign(substitute(slope, {x: self.centre + reach})) == -1 for slope in slopes)


class SharedSearch(Generic[T]):
    """One numerical search, from whose result several numbers are picked. See `searched` for the arguments."""

    def __init__(
        self,
        about: IntervalSubject,
        find: Callable[[Law, Sequence[Expr], Values, int], T],
        formulas: Sequence[Expr],
        bound: Sequence[Symbol] = (),
    ) -> None:
        self.about, self.find, self.formulas, self.bound = about, find, formulas, bound
        self._recent: list[tuple[list[Any], int, T]] = []

    def number(self, name: str, pick: Callable[[T], Any]) -> Expr:
        def picked(law: Law, formulas: Sequence[Expr], values: Values, digits: int) -> Any:
            return pick(self._result(law, formulas, values, digits))

        return searched(name, self.about.law, self.about.facts, picked, self.formulas, self.bound)

    def at_given_values(self) -> T | None:
        seen: list[T] = []
        probe, data = self.number("probe", lambda result: seen.append(result) or 1), self.about.facts.data  # type: ignore[func-returns-value]
        if not self.about.is_numeric(probe):
            return None
        evaluate(data.put_in(probe), data.values)
        return seen[-1]

    def _result(self, law: Law, formulas: Sequence[Expr], values: Values, digits: int) -> T:
        names = law.symbols.union(*map(symbols_of, formulas)) - {law.variable, *self.bound}
        key = [values.get(name) for name in (STAND_IN, *sorted(names, key=by_name))]
        for old_key, old_digits, result in self._recent:
            if old_digits >= digits and old_key == key:
                return result
        result = self.find(law, formulas, values, digits)
        self._recent = [(key, digits, result), *self._recent[: _REMEMBERED_SEARCHES - 1]]
        return result


def record(numbers: Expr, equations: Sequence[Expr]) -> None:
    """Lets proofs use the equations that define these numbers, and inequalities that they meet."""
    for node in subexpressions(numbers):
        if isinstance(node, Computed):
            node.recipe.equations += [equation for equation in equations if equation not in node.recipe.equations]


def show_equations(work: Working, equations: Sequence[Expr], boxed: bool = False) -> None:
    """Side by side; or, as the result, each in its box."""
    if boxed or len(equations) == 1:
        for equation in equations:
            chain = work.chain(equation.left).equals(equation.right)
            if boxed:
                chain.box()
        return
    work.chain(AllOf(*equations))
    for equation in equations:
        work.vouch(equation.left, "=", equation.right)


def signed_terms(expr: Expr) -> list[Expr]:
    """The terms of a sum, those with a minus sign last."""
    return sorted(Add.make_args(expr), key=lambda term: term.could_extract_minus_sign())
