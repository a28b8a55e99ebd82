"""Densities and averages in a model with arrays, from plain prior times likelihood."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import suppress
from functools import cached_property, lru_cache
from itertools import product
from random import Random
from typing import Any, NamedTuple

from flint import arb, arb_mat
from sympy import Abs, Add, Basic, Expr, Integer, Mul, Symbol, Tuple, ceiling, floor

from symbayes.algebra.calculus import Values
from symbayes.algebra.conditions import Condition, Equal, Extreme, Indicator
from symbayes.algebra.kernel import Support
from symbayes.algebra.matrices import nodes
from symbayes.algebra.nodes import At, Element, contains, occurs_in, subexpressions, symbols_of
from symbayes.algebra.queries import Conditions
from symbayes.algebra.samples import Aggregate, ProductOver, loose_elements
from symbayes.algebra.written import Absolute, Factors, Fraction, Named, Terms, plain, rewritten
from symbayes.errors import CannotDerive, Undefined
from symbayes.model.data import Data
from symbayes.model.laws import Law, MixtureLaw, TableLaw
from symbayes.model.model import Model
from symbayes.numeric.balls import precision, real
from symbayes.oracle.evaluate.arithmetic import MP
from symbayes.oracle.evaluate.arrays import numbers
from symbayes.oracle.evaluate.arrays.environment import POINT, converted, environment
from symbayes.oracle.evaluate.arrays.formulas import Env, compiled, member, whole
from symbayes.oracle.evaluate.arrays.numbers import Value
from symbayes.oracle.evaluate.formulas import WORLD
from symbayes.oracle.integrate.arrays import fits
from symbayes.oracle.integrate.arrays.entries_known import given_entries
from symbayes.oracle.integrate.network import JointTerm, connected
from symbayes.oracle.integrate.passes import CAREFUL, QUICK, World
from symbayes.oracle.integrate.quadrature import Effort
from symbayes.oracle.points import varied_points

SEEDS = 2**32
WEIGHT_COST = 8  # evaluations in floats that one in balls is worth
MOST_MEMBERS = 200  # of a sample of unknown arrays


class StatedLaw(NamedTuple):
    """A law that the working states. That statement is tested against the model; other steps may then rely on it."""

    variable: Symbol
    density: Expr
    support: Support
    family: str = ""
    parameters: tuple[Expr, ...] = ()


Statements = Mapping[tuple[Expr, frozenset[Expr]], StatedLaw]
"""Under the plain quantity and its conditions."""


def as_stated(law: Law, x: Symbol, density: Expr) -> StatedLaw:
    """A declared law, with its density in `x`."""
    parameters = tuple(law.member.arguments) if law.member else ()
    return StatedLaw(x, density, law.support._replace(discrete=law.is_discrete), law.family or "", parameters)


class ArrayWorld(World):
    """Its formulas are worked out in balls, whatever the effort, which only says how to integrate along a number."""

    efforts = (QUICK, CAREFUL, CAREFUL._replace(spacing=0.71))
    is_of_arrays = True

    def __init__(self, model: Model, data: Data, stated: Statements, letters: Mapping[Symbol, Expr], effort: Effort):
        super().__init__(model, data, effort)
        self.stated, self.letters, self.random = stated, letters, Random(0)

    def env(self, values: Values) -> Env:
        """Every pass over a point makes the same draws."""
        self.random.seed(0)
        with precision(numbers.BITS):
            return dict(self.remembered((WORLD, id(values)), lambda: environment(values, self)))

    def value(self, expr: Basic, env: Env) -> Any:
        with precision(numbers.BITS):
            return rounded(compiled(expr)(env))

    def redrawn(self, names: Sequence[Symbol], env: Env, where: Sequence[Expr] = ()) -> Iterator[Env]:
        """With other values that these variables could have."""
        world = World(self.model, self.data.without(names), QUICK)
        for point in varied_points(env[POINT], names, where, world, self.random.randrange(SEEDS)):
            yield {**env, **{name: converted(name, point[name], self) for name in names}}

    def fit(
        self, weight: Callable[[Value], arb], x: Symbol, env: Env, support: Support | None = None
    ) -> fits.KernelFit:
        def counted(value: Value) -> arb:
            self.spend(WEIGHT_COST)
            return weight(value)

        if x in self.model.variables and isinstance(law := self.model.variables[x].law, TableLaw):
            return fits.Listed(counted, [compiled(point)(env) for point, _ in law.atoms])
        if not x.is_Matrix:
            if x in self.model.variables and law.is_discrete and support == Support():
                support = None  # a stated table, which lies within the declared range
            lower, upper, discrete = support or self.model.variables[x].law.support
            discrete = discrete or support is None and self.model.variables[x].law.is_discrete
            return fits.AlongLine(
                counted, (float(compiled(lower)(env)), float(compiled(upper)(env))), discrete, self.effort
            )
        kind = {nodes.DEFINITE: fits.Definite, nodes.SIMPLEX: fits.Simplex, nodes.COUNTS: None}.get(
            x.space, fits.Elliptical
        )
        if kind is None:
            raise CannotDerive("the checker cannot sum over {}", x)
        return kind(counted, whole(compiled(x.shape[0])(env)))

    def log_joint(self, known: Collection[Symbol], env: Env, about: Collection[Symbol] = ()) -> arb:
        """Of the known variables, with all above them integrated out; with `about`, up to what is free of those."""
        return self._log_integral(*self._terms(known, about), env)

    def density(self, name: Symbol) -> Expr:
        variable = self.model.variables[name]
        density = variable.law.density_everywhere()
        return density if variable.size is None else ProductOver(density, variable.size)

    def _terms(self, known: Collection[Symbol], about: Collection[Symbol]) -> tuple[list[JointTerm], list[Symbol]]:
        """The densities, and the variables to be integrated out."""

        def find() -> tuple[list[JointTerm], list[Symbol]]:
            variables = self.model.ancestry(known)
            latent = [variable.symbol for variable in variables if variable.symbol not in known]
            terms = [JointTerm(self.density(v.symbol), {v.symbol, *v.parents, *v.partners}) for v in variables]
            if about:
                reached = set().union(*(connected(name, terms, latent) for name in about))
                terms, latent = [term for term in terms if term.random & reached], [x for x in latent if x in reached]
            return terms, sorted(latent, key=lambda x: (isinstance(x, Element), x not in self._labels, depth(x)))

        return self.remembered((frozenset(known), frozenset(about)), find)

    def _log_integral(self, terms: Sequence[JointTerm], latent: Sequence[Symbol], env: Env) -> arb:
        """Unknowns that no density links are integrated side by side, and not one within another."""
        terms = [self._in_its_case(term, latent, env) for term in terms] if latent and self._labels else terms
        total = sum((log(compiled(term.expr)(env)) for term in terms if term.random.isdisjoint(latent)), arb(0))
        while latent:
            group = connected(latent[0], terms, latent)
            x, *later = (name for name in latent if name in group)
            total += self._log_over(x, [term for term in terms if term.random & group], later, env)
            latent = [name for name in latent if name not in group]
        return total

    @cached_property
    def _labels(self) -> set[Symbol]:
        """Single variables with a few values, which may choose among the others."""
        laws = {x: v.law for x, v in self.model.variables.items() if not v.plates and not x.is_Matrix}
        return {x for x, law in laws.items() if law.is_discrete and law.support.is_bounded}

    def _in_its_case(self, term: JointTerm, latent: Sequence[Symbol], env: Env) -> JointTerm:
        """Once its labels have values, a density no longer holds the unknowns that they did not choose."""
        labels = (term.random & self._labels).difference(latent)
        if not labels or len(term.random.intersection(latent)) < 2 or not all(env[x].is_integer() for x in labels):
            return term
        return _chosen(term.expr, term.random, frozenset((x, whole(env[x])) for x in labels))

    def _log_over(self, x: Symbol, terms: list[JointTerm], later: Sequence[Symbol], env: Env) -> arb:
        """If one density spoils a Dirichlet kernel, it is averaged over the others."""
        if isinstance(x, Element) and any(isinstance(term.expr, ProductOver) for term in terms):
            return self._member_by_member([x, *later], terms, env)
        try:
            return self.fit_product(terms, x, later, env).log_total
        except CannotDerive:
            if later or getattr(x, "space", "") != nodes.SIMPLEX or len(terms) < 2:
                raise
        for odd in terms:
            with suppress(CannotDerive):
                fit = self.fit_product([term for term in terms if term is not odd], x, (), env)
                return fit.log_total + log(fit.mean(along(odd.expr, x, env)))
        raise CannotDerive("the checker cannot integrate this weight over probabilities")

    def _member_by_member(self, samples: Sequence[Symbol], terms: Sequence[JointTerm], env: Env) -> arb:
        """Unknown samples come last, when all that their members share has a value."""
        size = self.model.variables[samples[0]].size
        if not all(isinstance(t.expr, ProductOver) and t.expr.size == size for t in terms):
            raise CannotDerive("the checker cannot integrate over a statistic of a sample beside vectors")
        own = [JointTerm(term.expr.body, term.random) for term in terms]
        bodies = Tuple(*(term.expr for term in own))
        names = list(loose_elements(bodies).difference(samples))
        if contains(bodies, (Aggregate, At)) or not names or len(weights := env[names[0]].weights) > MOST_MEMBERS:
            raise CannotDerive("the checker cannot integrate over this sample beside vectors")
        rows = ({member(name): env[name].members[k] for name in names} for k in range(len(weights)))
        logs = (self._log_integral(own, samples, {**env, **row}) for row in rows)
        return sum((weight * value for weight, value in zip(weights, logs, strict=True)), arb(0))

    def fit_product(
        self, terms: Sequence[JointTerm], x: Symbol, later: Sequence[Symbol], env: Env, support: Support | None = None
    ) -> fits.KernelFit:
        """With the `later` variables integrated out. A mixture over an array is fitted one component at a time."""

        def fit(factors: Sequence[Expr]) -> fits.KernelFit:
            own = [JointTerm(factor, term.random) for factor, term in zip(factors, terms, strict=True)]
            return self.fit(lambda value: self._log_integral(own, later, _with(x, value, env)), x, env, support)

        found = [fit(factors) for factors in product(*(components(term.expr, x) for term in terms))]
        return fits.KernelSum(found) if found[1:] else found[0]

    def stated_for(self, x: Expr, conditions: Conditions) -> StatedLaw | None:
        """A law from the working, or else the declared one if the conditions are its parents and nothing below it."""
        if (found := self.stated.get((x, frozenset(conditions.args)))) is not None:
            return found
        variable, known = self.model.variables.get(x), conditions.observed.keys()
        if variable is None or variable.partners or not variable.parents <= known or conditions.events:
            return None
        if x in (above.symbol for above in self.model.ancestry(known)):
            return None
        law = variable.law
        stated = as_stated(law, x, law.density_everywhere())
        if law.shape and isinstance(law, MixtureLaw):
            parts = tuple(part for weight, own in law.components for part in (weight, own.written()))
            return stated._replace(parameters=parts)
        return stated

    def law_of(self, x: Symbol, conditions: Conditions, env: Env) -> fits.KernelFit:
        """`env` has the values of the conditions."""
        cells = [part for part in conditions.args if getattr(getattr(part, "variable", None), "whole", None) == x]
        if cells:
            known = {whole(compiled(c.variable.args[1])(env)) - 1: compiled(c.value)(env) for c in cells}
            outer = Conditions(*(part for part in conditions.args if part not in cells))
            return given_entries(self.law_of(x, outer, env), known)
        if conditions.events or not all(name.is_symbol for name in conditions.observed):
            raise CannotDerive("the checker cannot take these conditions beside vectors")
        inputs = [env[POINT], *(env[name] for name in conditions.observed)]
        return self.remembered((x, conditions, *map(id, inputs)), lambda: (self._law_of(x, conditions, env), inputs))[0]

    def _law_of(self, x: Symbol, conditions: Conditions, env: Env) -> fits.KernelFit:
        if (stated := self.stated_for(x, conditions)) is None:
            terms, latent = self._terms([x, *conditions.observed], [x])
            return self.fit_product(terms, x, latent, env)
        return self.fit_of(stated, env)

    def fit_of(self, stated: StatedLaw, env: Env) -> fits.KernelFit:
        x = stated.variable
        if x.is_Matrix and x.space == nodes.COUNTS and stated.family == "Mixture":
            parts = []
            for weight, law in zip(stated.parameters[::2], stated.parameters[1::2], strict=True):
                own = tuple(value for _, value in law.parameters)
                parts.append(self.fit_of(stated._replace(family=law.family, parameters=own), env))
                parts[-1].log_total = log(compiled(weight)(env))
            return fits.KernelSum(parts)
        if x.is_Matrix and x.space == nodes.COUNTS:
            count, weights = (compiled(parameter)(env) for parameter in stated.parameters)
            total = sum(cells := numbers.entries(weights))
            return fits.Counts(
                count, [cell / total for cell in cells], None if stated.family == "Multinomial" else total
            )
        return self.fit_product([JointTerm(stated.density, [x])], x, (), env, stated.support)

    def mean(self, body: Expr, conditions: Conditions, env: Env) -> Value:
        if isinstance(body, Tuple):
            return tuple(self.mean(part, conditions, env) for part in body)
        known = conditions.observed
        unknown = [name for name in self.model.random_in(body) if name not in known]
        if not unknown:
            return compiled(body)(env)
        stated = [name for name in unknown if self.stated_for(name, conditions)]
        above = [v.symbol for v in self.model.ancestry([*unknown, *known]) if v.symbol not in known]
        outer = [name for name in above if depth(name) < min(map(depth, unknown)) and self.stated_for(name, conditions)]
        x = min(stated or outer or [name for name in unknown if name in self._labels] or above, key=depth)
        try:
            law = self.law_of(x, conditions, env)
        except CannotDerive:
            law = self.law_of(x := min(above, key=depth), conditions, env)

        def given(value: Value) -> Value:
            return self.mean(body, conditions.also(x), {**env, x: value})

        # Its few nodes would miss a jump or a corner.
        laws = [variable.law for variable in self.model.ancestry(unknown)]
        parts = Tuple(body, *(law.density for law in laws), *(mass for law in laws for _, mass in law.atoms))
        if any(isinstance(law, MixtureLaw) and not law.shape and contains(law.density, Indicator) for law in laws):
            raise CannotDerive("the checker cannot mix unequal ranges beside a vector")
        if x.is_Matrix and occurs_in(x, parts, (Condition, Extreme, Abs, Absolute, floor, ceiling)):
            raise CannotDerive("the checker cannot integrate an event over a vector")
        poles = (node.args[-1 if isinstance(node, Fraction) else 0] for node in subexpressions(body) if _divides(node))
        if isinstance(law, fits.Elliptical) and any(x in symbols_of(pole) for pole in poles):
            from symbayes.oracle.integrate.arrays.radial import radial_mean

            if (found := radial_mean(law, given)) is not None:
                return found
        try:
            return law.mean(given)
        except CannotDerive:
            if not isinstance(law, fits.Elliptical | fits.Simplex | fits.Definite | fits.KernelSum):
                raise
        first = given(law.draw(self.random))
        count = len(numbers.entries(first))
        means = [law.tilted_mean(lambda value, k=k: numbers.entries(given(value))[k]) for k in range(count)]  # type: ignore[misc]
        return means[0] if count == 1 else arb_mat(*numbers.shape(first), means)


def _divides(node: Basic) -> bool:
    return isinstance(node, Fraction) or bool(node.is_Pow and node.exp.is_negative)


def depth(name: Symbol) -> int:
    """Numbers are integrated outermost and vectors innermost, where the weight is most likely to be normal."""
    return 0 if not name.is_Matrix else 1 if name.space == nodes.DEFINITE else 2


def log(value: arb) -> arb:
    return value.mid().log()


@lru_cache(maxsize=1024)
def _chosen(density: Expr, random: frozenset[Symbol], labels: frozenset[tuple[Symbol, int]]) -> JointTerm:
    density = plain(rewritten(density, {label: Integer(value) for label, value in labels}))
    return JointTerm(density, random & symbols_of(density))


def rounded(value: Value) -> Any:
    """As the comparison takes numbers: several are a tuple."""
    cells = [value.number] if isinstance(value, numbers.Multiple) else numbers.entries(value)
    if not all(cell.is_finite() for cell in cells):
        raise Undefined("a value is not finite")
    found = tuple(MP.mpf(real(cell)) for cell in cells)
    return found if found[1:] else found[0]


def along(expr: Expr, x: Symbol, env: Env) -> fits.Function:
    formula = compiled(expr)
    return lambda value: formula(_with(x, value, env))


def _with(x: Symbol, value: Value, env: Env) -> Env:
    return {**env, member(x) if isinstance(x, Element) else x: value}


@lru_cache(maxsize=1024)
def components(density: Expr, x: Symbol) -> list[Expr]:
    """Terms that add up to it, if it is a sum of kernels in an array, or a product with such a factor."""
    if not x.is_Matrix or x not in symbols_of(density) or plain(density).is_Matrix:
        return [density]
    if isinstance(density, Add | Terms) and all(map(_is_component, density.args)):
        return [part for term in density.args for part in components(term, x)]
    if isinstance(density, Named):
        return components(density.args[0], x)
    if isinstance(density, Fraction):
        return [Fraction(part, density.args[1]) for part in components(density.args[0], x)]
    if isinstance(density, Mul | Factors):
        choices = list(product(*(components(factor, x) for factor in density.args)))
        return [Factors(*choice) for choice in choices] if choices[1:] else [density]
    return [density]


def _is_component(term: Expr) -> bool:
    """Not one that is taken away, nor one case of a table."""
    tests = (factor.args[0] for factor in Mul.make_args(plain(term)) if isinstance(factor, Indicator))
    return not plain(term).could_extract_minus_sign() and not any(isinstance(test, Equal) for test in tests)


def under(conditions: Conditions, env: Env) -> Env:
    """With the values that the conditions set."""
    return {**env, **{name: compiled(value)(env) for name, value in conditions.fixed.items()}}
