"""One pass over a model: its integrals at one level of effort, remembered so that later steps reuse them."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Sequence
from functools import cached_property, partial
from typing import Any, NamedTuple, TypeVar

from sympy import Basic, Expr, Symbol

from symbayes.algebra.calculus import Values
from symbayes.algebra.conditions import Equal
from symbayes.algebra.nodes import Element, contains, has_arrays, symbols_of
from symbayes.algebra.samples import Aggregate, Mean, ProductOver, Total, loose_elements
from symbayes.algebra.tidy import size as length
from symbayes.errors import CannotDerive, Undefined
from symbayes.model.data import EXACT_SAMPLE_SIZE, Data
from symbayes.model.laws import Law
from symbayes.model.model import Model
from symbayes.oracle.evaluate.arithmetic import INF, MP, Number, converted, log
from symbayes.oracle.evaluate.columns import Repeated, SampleColumn, Statistic, in_statistics
from symbayes.oracle.evaluate.formulas import SMOOTH, WORLD, Env, compiled, key, sum_of
from symbayes.oracle.evaluate.logs import LogOf
from symbayes.oracle.evaluate.switches import cuts
from symbayes.oracle.integrate.lines import LinePart, WeightedLine
from symbayes.oracle.integrate.network import BeyondQuadrature, JointTerm, Plan, TermGraph, branch_key
from symbayes.oracle.integrate.quadrature import Effort, Sums
from symbayes.oracle.integrate.searches import Function

QUICK = Effort(
    float, settled=1e-4, negligible=1e-9, spacing=1.0, halvings=3, patience=1, run=48, gauss_nodes=3, budget=4e5
)
AGAIN = QUICK._replace(spacing=0.87, gauss_nodes=4)  # a second opinion where a careful pass may cost too much
CAREFUL = Effort(
    float, settled=1e-6, negligible=1e-13, spacing=0.83, halvings=5, patience=4, run=150, gauss_nodes=7, budget=4e5
)
PRECISE = Effort(
    MP.mpf, settled=1e-6, negligible=1e-13, spacing=0.91, halvings=5, patience=2, run=150, gauss_nodes=10, budget=4e4
)
FINEST = PRECISE._replace(settled=1e-15, negligible=1e-32, spacing=0.77, gauss_nodes=14, halvings=6)
UNNORMALISED = "<unnormalised>"  # in an environment where a density is wanted only up to a constant
VARYING = "<varying>"  # in the environment of a `∝`: a factor that is free of these may be left out
MOST_REMEMBERED = 5000
LEAST_LOG_MASS = -25.0  # an equation seems about this probable where it holds only by rounding
T = TypeVar("T")


class HeavyTails(CannotDerive):
    """The scatter of a simulation would not show its error."""


class TooMuchWork(CannotDerive):
    def __init__(self) -> None:
        super().__init__("this is too much work for the checker")


class Givens(NamedTuple):
    """What a query conditions on. `env` has the values of the `known` variables, and of the fixed symbols."""

    known: frozenset[Symbol]
    events: tuple[Expr, ...]
    env: Env

    def key_of(self, name: Symbol) -> str:
        """Where `env` has a known variable: a member may be there only within its sample."""
        return key(name if key(name) in self.env else self.env[WORLD].model.owner(name))

    def also(self, variable: Symbol, value: Any, branch: int | None = None) -> Givens:
        env = {**self.env, key(variable): value}
        if branch is not None:
            env[branch_key(variable)] = branch
        return Givens(self.known | {variable}, self.events, env)


class World:
    """`laws` stand in for those of the model, under `any`."""

    most_dimensions = 3  # of nested integrals; more never fit the allowance
    efforts: Sequence[Effort] = (QUICK, AGAIN, CAREFUL, PRECISE, FINEST)  # for one pass after another
    is_simulated = False
    is_of_arrays = False

    def __init__(self, model: Model, data: Data, effort: Effort, laws: dict[Symbol, Law] | None = None) -> None:
        self.model, self.data, self.effort, self.real, self.laws = model, data, effort, effort.real, laws or {}
        self.allowance = effort.budget
        self._memory: dict[Hashable, Any] = {}
        self._totals: dict[Hashable, Number] = {}
        self._networks: dict[tuple[int | None, ...], TermGraph] = {}
        self._columns: dict[Hashable, SampleColumn] = {}
        self._sizes = {name: variable.size for name, variable in model.variables.items() if variable.size is not None}

    @property
    def is_rounded(self) -> bool:
        """Whether formulas are worked out in floats."""
        return self.real is float and not self.is_of_arrays

    def value(self, expr: Basic, env: Env) -> Any:
        return compiled(expr, self.real)(env)

    def spend(self, evaluations: float) -> None:
        self.allowance -= evaluations
        if self.allowance < 0:
            raise TooMuchWork

    def remembered(self, name: Hashable, find: Callable[[], T]) -> T:
        if name not in self._memory:
            found = find()
            if len(self._memory) > MOST_REMEMBERED:
                self._memory.clear()
            self._memory[name] = found
        return self._memory[name]  # type: ignore[no-any-return]

    def env(self, values: Values) -> Env:
        env: Env = {WORLD: self}
        for name, value in values.items():
            if name.is_symbol and not isinstance(name, Element):
                env[key(name)] = self.number(value)
        for name, value in values.items():
            if isinstance(name, Element):
                env[key(name)] = self.column(name, value)
        for summary, value in self.data.summaries.items():
            names = symbols_of(summary)
            is_open = not names <= self.data.symbols and names <= values.keys()
            if isinstance(summary, Total | Mean) and is_open and not has_arrays(summary):
                self._meet(summary, value, env)
        return env

    def number(self, value: Any) -> Number:
        """An array stays as it is, for the formulas of arrays."""
        if getattr(value, "is_Matrix", False):
            return value
        return compiled(value, self.real)({WORLD: self}) if isinstance(value, Basic) else converted(value, self.real)

    def column(self, name: Element, sample: Sequence[Any]) -> SampleColumn:
        rows = sample.pattern if isinstance(sample, Repeated) else sample
        is_given = sample is self.data.samples.get(name)
        if (signature := (name, len(sample), None if is_given else tuple(rows))) not in self._columns:
            long = len(rows) > EXACT_SAMPLE_SIZE
            column = SampleColumn(
                Converted(rows, self.number) if long else list(map(self.number, rows)), len(sample), sample
            )
            column.look_up = self._long_total if long and is_given else None
            column.totals = self._summaries if name in self.data.summarised else {}
            self._columns[signature] = column
        return self._columns[signature]

    def moved(self, env: Env, values: Env) -> Env:
        """With other values for some symbols, and each sample cut or repeated to the size that it then has."""
        env = {**env, **values}
        for name, size in self._sizes.items():
            column, wanted = env.get(key(name)), self._size(name, size, env)
            if column and wanted is not None and column.size != wanted:
                env[key(name)] = self.remembered((column, wanted), partial(SampleColumn, column.rows[:wanted], wanted))
        return env

    def network(self, env: Env) -> TermGraph:
        sizes = {name: self._size(name, size, env) for name, size in self._sizes.items()}
        if (signature := tuple(sizes.values())) not in self._networks:
            self._networks[signature] = TermGraph(self.model, self.laws, sizes)
        return self._networks[signature]

    def estimated_mean(self, body: Expr, variables: Sequence[Symbol], given: Givens, env: Env) -> Sums | None:
        """A simulation answers this, and the next; None leaves them to quadrature."""
        return None

    def estimated_density(self, quantity: Expr, at: Number, given: Givens) -> Number | None:
        return None

    def require_mass(self, given: Givens) -> None:
        """Quadrature takes a condition as an indicator, which an equation of probability zero is not."""
        for event in (event for event in given.events if contains(event, Equal)):
            unknown = (self.model.owner(name) for name in self.model.random_in(event) if name not in given.known)
            if any(not self.model.variables[name].law.is_discrete for name in unknown if name not in given.known):
                env = {name: value for name, value in given.env.items() if name != UNNORMALISED}
                if self.log_density({}, Givens(given.known, (), env), (event,)) < LEAST_LOG_MASS:
                    raise BeyondQuadrature("the checker cannot integrate along {}", event)

    def marginal(self, variable: Symbol, given: Givens) -> WeightedLine:
        return self.line(self.network(given.env).marginal(variable, given.known, given.events), given.env)

    def line(self, plan: Plan, env: Env) -> WeightedLine:
        return self.remembered((plan, *map(env.get, plan.reads)), lambda: self._line(plan, env))

    def log_total(self, plan: Plan, env: Env, inner: bool = False) -> Number:
        """Inner integrals are many, so only their values are kept."""
        if (name := (plan, *map(env.get, plan.reads))) not in self._totals:
            if len(self._totals) > 4 * MOST_REMEMBERED:
                self._totals.clear()
            self._totals[name] = (self._memory.get(name) or self._line(plan, env, inner)).log_total
        return self._totals[name]

    def log_density(self, points: dict[Symbol, Any], given: Givens, events: tuple[Expr, ...] = ()) -> Number:
        """Of the points and the events, given the rest. Under an improper prior, the product as it stands."""
        network, env = self.network(given.env), {**given.env, **{key(name): value for name, value in points.items()}}
        self.spend(4)
        top, bottom = network.ratio(frozenset(points), given.known, given.events, events)
        if (above := self._log_product(*top, env)) == -INF:
            return above
        below = self._log_product(bottom.terms, [], env)
        for plan in () if UNNORMALISED in env else bottom.plans:
            try:
                below += self.line(plan, given.env).log_total
            except Undefined:
                if any(key(name) in plan.reads for name in given.known):
                    raise
        if below == -INF:
            raise Undefined("the conditions are impossible")
        return above - below

    def _log_product(self, terms: list[JointTerm], plans: list[Plan], env: Env) -> Number:
        total = 0.0
        for term in terms:
            if (total := total + compiled(term.expr, self.real)(env)) == -INF:
                return total
        return total + sum(self.log_total(plan, env) for plan in plans)

    def _line(self, plan: Plan, env: Env, is_inner: bool = False) -> WeightedLine:
        if plan.dimensions > self.most_dimensions:
            raise BeyondQuadrature("this has too many dimensions for the checker")
        real, parts = self.real, []
        self.spend(20)
        for index, branch in enumerate(plan.branches):
            lower = compiled(branch.lower, real)(env)
            upper = lower if branch.is_atom else compiled(branch.upper, real)(env)
            inner = {**env, branch_key(plan.variable): index}
            if branch.discrete and not branch.is_atom:
                inner[SMOOTH] = True
            parts.append(LinePart(self._log_weight(plan, inner), lower, upper, branch.discrete))
        ends = span(parts)
        breaks = cuts(plan.switches, plan.variable, env, ends, real) if plan.switches and ends else []
        return WeightedLine(parts, breaks, self.effort, plan, is_inner)

    def _log_weight(self, plan: Plan, env: Env) -> Function:
        name, inner, cost = key(plan.variable), plan.inner, 1 + len(plan.terms) / 3
        gates, terms = self.remembered(
            (plan, "terms"),
            lambda: (
                [compiled(gate, self.real) for gate in plan.gates],
                sum_of([compiled(term, self.real) for term in plan.terms]),
            ),
        )

        def log_weight(x: Number) -> Number:
            self.spend(cost)
            env[name] = x
            for gate in gates:
                if gate(env) == -INF:
                    return -INF
            total = terms(env)
            for further in inner:
                total += self.log_total(further, env, inner=True) if total > -INF else 0.0
            return total

        return log_weight

    def _size(self, sample: Symbol, size: Expr, env: Env) -> int | None:
        try:
            return int(compiled(size, self.real)(env))
        except KeyError:
            return env[key(sample)].size if key(sample) in env else None

    def _long_total(self, total: Expr) -> Number | None:
        value = self.data.put_in(total)
        return None if symbols_of(value) else self.number(value)

    @cached_property
    def fixed(self) -> tuple[str, ...]:
        """The keys of the symbols in the laws that are not random."""
        laws = (self.laws.get(name, variable.law) for name, variable in self.model.variables.items())
        names = set().union(*(law.symbols for law in laws), *map(symbols_of, self._sizes.values()))
        return tuple(key(name) for name in names if self.model.owner(name) not in self.model.variables)

    def _meet(self, summary: Aggregate, value: Expr, env: Env) -> None:
        """For a summary such as `sum((x - mu)^2)` whose `mu` is not given: its highest total is set to suit."""
        statistics = in_statistics(Total(*summary.args)).atoms(Statistic)
        if term := max({s.args[0] for s in statistics} - self._summaries.keys(), key=length, default=None):
            sample, formula = key(min(loose_elements(term), key=key)), compiled(summary, self.real)
            at_0, at_1 = (formula({**env, sample: env[sample].with_total(term, self.real(k))}) for k in (0, 1))
            total = (self.number(value) - at_0) / (at_1 - at_0)
            env[sample] = self.remembered((env[sample], term, total), partial(env[sample].with_total, term, total))

    @cached_property
    def _summaries(self) -> dict[Expr, Number]:
        """The total of each term that the summaries settle."""
        totals = {}
        for node, value in (pair for pair in self.data.values.items() if not has_arrays(pair[0])):
            if isinstance(node, ProductOver):
                totals[LogOf(node.body)] = log(self.number(value), self.real)
            elif isinstance(node, Total) and isinstance(statistic := in_statistics(node), Statistic):
                totals[statistic.args[0]] = self.number(value)
        return totals


class Converted(Sequence[Number]):
    """A long column, whose members are converted only if they are read."""

    def __init__(self, rows: Sequence[Any], convert: Callable[[Any], Number]) -> None:
        self.rows, self.convert = rows, convert

    def __len__(self) -> int:
        return len(self.rows)

    def __getitem__(self, index: Any) -> Any:
        return self.convert(self.rows[index])

    @cached_property
    def ends(self) -> tuple[Number, Number]:
        return self.convert(min(self.rows)), self.convert(max(self.rows))


def span(parts: Sequence[LinePart]) -> tuple[Number, Number] | None:
    """The hull of the parts that may need cutting, and a little more for whole numbers."""
    reaches = [part.reach for part in parts if not part.is_listed]
    return (min(lower for lower, _ in reaches), max(upper for _, upper in reaches)) if reaches else None
