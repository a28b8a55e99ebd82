"""Densities and averages in a model with arrays, from plain prior times likelihood."""

from __future__ import annotations

from collections.abc import Callable, Collection, Mapping, Sequence
from contextlib import suppress
from typing import NamedTuple

from flint import arb, arb_mat
from sympy import Abs, Basic, Expr, Symbol, Tuple, ceiling, floor

from symbayes.algebra import queries
from symbayes.algebra.calculus import Computed, IntegralOf, SumOf
from symbayes.algebra.conditions import Condition, Extreme, Indicator
from symbayes.algebra.kernel import Support
from symbayes.algebra.matrices import nodes
from symbayes.algebra.nodes import Element, contains, occurs_in, subexpressions, symbols_of
from symbayes.algebra.queries import Conditions
from symbayes.algebra.samples import ProductOver
from symbayes.algebra.written import Factors, Negated, Terms, Transposed, plain
from symbayes.errors import CannotDerive
from symbayes.model.data import Data
from symbayes.model.model import Model
from symbayes.numeric.balls import ball
from symbayes.numeric.evaluate.values import evaluate
from symbayes.oracle.integrate.quadrature import Effort
from symbayes.oracle.matrices import fits, numbers
from symbayes.oracle.matrices.entries_known import given_entries
from symbayes.oracle.matrices.formulas import WORLD, Env, Formula, compiled, rule, whole
from symbayes.oracle.matrices.numbers import Value
from symbayes.oracle.matrices.points import Drawer, Memory, sample_of

VARYING = "<varying>"  # set during a `∝`: a factor that is free of these may be left out


class Stated(NamedTuple):
    """A law that the working states. That statement is tested against the model; other steps may then rely on it."""

    variable: Symbol
    density: Expr
    support: Support
    family: str = ""
    parameters: tuple[Expr, ...] = ()


Statements = Mapping[tuple[Expr, frozenset[Expr]], Stated]
"""Under the plain quantity and its conditions."""


class World(Memory):
    def __init__(self, model: Model, point: Data, stated: Statements, effort: Effort, drawer: Drawer) -> None:
        super().__init__()
        self.model, self.point, self.stated, self.effort = model, point, stated, effort
        self.drawer, self.random = drawer, drawer.random

    def redraw(self, name: Symbol, env: Env) -> Value:
        """Another value that the variable could have."""
        value = self.drawer.value(name, env)
        return sample_of(value, env) if isinstance(name, Element) else compiled(value)(env)

    def fit(self, weight: Callable[[Value], arb], x: Symbol, env: Env, support: Support | None = None) -> fits.Fit:
        if x in self.model.variables and (law := self.model.variables[x].law).family == "Table":
            return fits.Listed(weight, [compiled(point)(env) for point, _ in law.atoms])
        if not x.is_Matrix:
            lower, upper, discrete = support or self.model.variables[x].law.support
            discrete = discrete or support is None and self.model.variables[x].law.is_discrete
            return fits.Scalar(
                weight, (float(compiled(lower)(env)), float(compiled(upper)(env))), discrete, self.effort
            )
        kind = {nodes.DEFINITE: fits.Definite, nodes.SIMPLEX: fits.Simplex, nodes.COUNTS: None}.get(
            x.space, fits.Elliptical
        )
        if kind is None:
            raise CannotDerive("the checker cannot sum over {}", x)
        return kind(weight, whole(compiled(x.shape[0])(env)))

    def log_joint(self, known: Collection[Symbol], env: Env, about: Collection[Symbol] = ()) -> arb:
        """Of the known variables, with all above them integrated out; with `about`, up to what is free of those."""
        variables = self.model.ancestry(known)
        latent = [variable.symbol for variable in variables if variable.symbol not in known]
        if any(isinstance(name, Element) for name in latent):
            raise CannotDerive("the checker cannot integrate over a sample beside vectors")
        terms = [(self.density(v.symbol), {v.symbol, *v.parents, *v.partners}) for v in variables]
        if about:
            reached = set(about)
            for _ in latent:
                reached |= {name for _, names in terms if names & reached for name in names if name in latent}
            terms, latent = [term for term in terms if term[1] & reached], [name for name in latent if name in reached]
        return self._log_integral(terms, sorted(latent, key=depth), env)

    def density(self, name: Symbol) -> Formula:
        variable = self.model.variables[name]
        density = variable.law.density_everywhere()
        return compiled(density if variable.size is None else ProductOver(density, variable.size))

    def _log_integral(self, terms: list[tuple[Formula, set[Symbol]]], latent: Sequence[Symbol], env: Env) -> arb:
        inner = [term for term in terms if term[1].intersection(latent)]
        total = sum((log(formula(env)) for formula, names in terms if not names.intersection(latent)), arb(0))
        if latent:
            total += self._log_over(latent[0], inner, latent[1:], env)
        return total

    def _log_over(self, x: Symbol, terms: list[tuple[Formula, set[Symbol]]], later: Sequence[Symbol], env: Env) -> arb:
        """If one density spoils a Dirichlet kernel, it is averaged over the others."""
        try:
            return self.fit(lambda value: self._log_integral(terms, later, {**env, x: value}), x, env).log_total
        except CannotDerive:
            if later or getattr(x, "space", "") != nodes.SIMPLEX or len(terms) < 2:
                raise
        for k, (odd, _) in enumerate(terms):
            others = terms[:k] + terms[k + 1 :]
            with suppress(CannotDerive):
                fit = self.fit(lambda value, rest=others: self._log_integral(rest, (), {**env, x: value}), x, env)  # type: ignore[misc]
                return fit.log_total + log(fit.mean(lambda value, odd=odd: odd({**env, x: value})))  # type: ignore[misc]
        raise CannotDerive("the checker cannot integrate this weight over probabilities")

    def stated_for(self, x: Expr, conditions: Conditions) -> Stated | None:
        """A law from the working, or else the declared one if the conditions are its parents and nothing below it."""
        if (found := self.stated.get((x, frozenset(conditions.args)))) is not None:
            return found
        variable, known = self.model.variables.get(x), conditions.observed.keys()
        if variable is None or variable.partners or not variable.parents <= known or conditions.events:
            return None
        if x in (above.symbol for above in self.model.ancestry(known)):
            return None
        law = variable.law
        parameters = tuple(law.member.arguments) if law.member else ()
        support = law.support._replace(discrete=law.is_discrete)
        return Stated(x, law.density_everywhere(), support, law.family or "", parameters)

    def law_of(self, x: Symbol, conditions: Conditions, env: Env) -> fits.Fit:
        """`env` has the values of the conditions."""
        cells = [part for part in conditions.args if getattr(getattr(part, "variable", None), "whole", None) == x]
        if cells:
            known = {whole(compiled(c.variable.args[1])(env)) - 1: compiled(c.value)(env) for c in cells}
            outer = Conditions(*(part for part in conditions.args if part not in cells))
            return given_entries(self.law_of(x, outer, env), known)
        if conditions.events or not all(name.is_symbol for name in conditions.observed):
            raise CannotDerive("the checker cannot take these conditions beside vectors")
        inputs = [env[name] for name in conditions.observed]
        return self.remembered((x, conditions, *map(id, inputs)), lambda: (self._law_of(x, conditions, env), inputs))[0]  # type: ignore[no-any-return]

    def _law_of(self, x: Symbol, conditions: Conditions, env: Env) -> fits.Fit:
        if (stated := self.stated_for(x, conditions)) is None:
            return self.fit(lambda value: self.log_joint([x, *conditions.observed], {**env, x: value}, [x]), x, env)
        return self.fit_of(stated, env)

    def fit_of(self, stated: Stated, env: Env) -> fits.Fit:
        x = stated.variable
        if x.is_Matrix and x.space == nodes.COUNTS:
            count, weights = (compiled(parameter)(env) for parameter in stated.parameters)
            total = sum(cells := numbers.entries(weights))
            return fits.Counts(
                count, [cell / total for cell in cells], None if stated.family == "Multinomial" else total
            )
        density = compiled(stated.density)
        return self.fit(lambda value: log(density({**env, x: value})), x, env, stated.support)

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
        x = min(stated or outer or above, key=depth)
        try:
            law = self.law_of(x, conditions, env)
        except CannotDerive:
            law = self.law_of(x := min(above, key=depth), conditions, env)

        def given(value: Value) -> Value:
            return self.mean(body, conditions.also(x), {**env, x: value})

        # Its few nodes would miss a jump or a corner.
        if x.is_Matrix and x.space == nodes.COUNTS and occurs_in(x, body, (Condition, Extreme, Abs, floor, ceiling)):
            raise CannotDerive("the checker cannot integrate an event over a vector")
        try:
            return law.mean(given)
        except CannotDerive:
            if not isinstance(law, fits.Elliptical | fits.Simplex | fits.Definite):
                raise
        first = given(law.draw(self.random))
        count = len(numbers.entries(first))
        means = [law.tilted_mean(lambda value, k=k: numbers.entries(given(value))[k]) for k in range(count)]  # type: ignore[misc]
        return means[0] if count == 1 else arb_mat(*numbers.shape(first), means)


def depth(name: Symbol) -> int:
    """Numbers are integrated outermost and vectors innermost, where the weight is most likely to be normal."""
    return 0 if not name.is_Matrix else 1 if name.space == nodes.DEFINITE else 2


def log(value: arb) -> arb:
    return value.mid().log()


def under(conditions: Conditions, env: Env) -> Env:
    """With the values that the conditions set."""
    return {**env, **{name: compiled(value)(env) for name, value in conditions.fixed.items()}}


@rule(queries.DensityOf)
def _density(node: queries.DensityOf) -> Formula:
    conditions, names = node.conditions, [plain(point.variable) for point in node.points]

    def density(env: Env) -> arb:
        world: World = env[WORLD]
        values = {
            name: compiled(point.value)(env)
            for name, point in zip(names, node.points, strict=True)
            if name != point.value
        }
        env = under(conditions, env)
        if len(names) == 1 and (stated := world.stated_for(names[0], conditions)):
            size = world.model.variables[names[0]].size if isinstance(names[0], Element) else None
            formula = stated.density if size is None else ProductOver(stated.density, size)
            return compiled(formula)(env | {stated.variable: values[names[0]]} if values else env)
        if conditions.events or not all(name in world.model.variables for name in (*names, *conditions.observed)):
            raise CannotDerive("the checker cannot evaluate {}", node)
        env, known = {**env, **values}, list(conditions.observed)
        if VARYING in env and not env[VARYING].intersection(known):
            return world.log_joint([*names, *known], env, names).exp()
        return (world.log_joint([*names, *known], env) - world.log_joint(known, env)).exp()

    return density


@rule(queries.MeanOf, queries.ProbabilityOf)
def _mean(node: queries.Average) -> Formula:
    body = Indicator(node.body) if isinstance(node, queries.ProbabilityOf) else node.body
    conditions, given = node.conditions, [Indicator(event) for event in node.conditions.events]
    events = Tuple(*given, *(part for part in subexpressions(body) if isinstance(part, Indicator)))
    if any(name.is_Matrix and name.space != nodes.COUNTS for name in symbols_of(events) - conditions.observed.keys()):
        raise CannotDerive("the checker cannot integrate an event over a vector")
    others = Conditions(*(part for part in conditions.args if isinstance(part, queries.Observed)))

    def mean(env: Env) -> Value:
        world, env = env[WORLD], under(conditions, env)
        if not given:
            return world.mean(body, conditions, env)
        return world.mean(Factors(*given, body), others, env) / world.mean(Factors(*given), others, env)

    return mean


@rule(queries.VarianceOf, queries.CovarianceOf, queries.DeviationOf)
def _spread(node: queries.Average) -> Formula:
    sides = list(node.body) if isinstance(node, queries.CovarianceOf) else [node.body] * 2
    centres = [Symbol(f"centre {k} {id(node)}") for k in range(2)]

    def spread(env: Env) -> Value:
        world, env = env[WORLD], under(node.conditions, env)
        means = [world.mean(side, node.conditions, env) for side in dict.fromkeys(sides)]
        rows, columns = numbers.shape(means[0])
        left, right = (Terms(side, Negated(centre)) for side, centre in zip(sides, centres, strict=True))
        env = {**env, centres[0]: means[0], centres[1]: means[-1]}
        if columns == 1:
            value = world.mean(Factors(left, Transposed(right)), node.conditions, env)
            cells = numbers.entries(value)[:: rows + 1]
        else:
            places = [(i + 1, j + 1) for i in range(rows) for j in range(columns)]
            squares = (Factors(*[nodes.Entry(left, *Tuple(*place))] * 2) for place in places)
            value = arb_mat(rows, columns, cells := [world.mean(square, node.conditions, env) for square in squares])
        if not isinstance(node, queries.DeviationOf):
            return value
        roots = [cell.sqrt() for cell in cells]
        return numbers.column(roots) if columns == 1 else arb_mat(rows, columns, roots)

    return spread


@rule(nodes.VolumeIntegral, IntegralOf, SumOf)
def _integral(node: Basic) -> Formula:
    body, x = compiled(node.args[0]), node.args[1]
    support = Support(node.args[2], node.args[3], isinstance(node, SumOf)) if node.args[2:] else None

    def integral(env: Env) -> arb:
        inner = {name: value for name, value in env.items() if name != VARYING}
        signs = set()

        def weight(value: Value) -> arb:
            signs.add((height := body({**inner, x: value})) < 0)
            return log(height)

        total = env[WORLD].fit(weight, x, env, support).log_total.exp()
        return _by_the_product(node)(env) if True in signs else total

    return integral


@rule(Computed)
def _by_the_product(node: Basic) -> Formula:
    """A number that only a search gives is tested by the step that defines it."""

    def value(env: Env) -> arb:
        point: Data = env[WORLD].point
        if not symbols_of(node) <= point.symbols or contains(node, queries.Query):
            raise CannotDerive("the checker cannot evaluate {}", node)
        return ball(evaluate(point.put_in(plain(node)), point.values, 12))

    return value
