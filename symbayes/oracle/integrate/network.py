"""A model as plain prior times likelihood: which terms there are, and in what order the unknowns are integrated out."""

from __future__ import annotations

from collections.abc import Collection, Hashable, Iterable, Iterator, Sequence
from typing import NamedTuple

from sympy import Expr, S, Symbol

from symbayes.algebra.conditions import AtMost, Equal, Indicator, InRange
from symbayes.algebra.nodes import At, Element, Inert, contains, item, symbols_of
from symbayes.algebra.queries import Query
from symbayes.algebra.samples import Aggregate, Total, loose_elements
from symbayes.algebra.written import Factors, plain, rewritten
from symbayes.errors import CannotDerive
from symbayes.model.data import Data
from symbayes.model.laws import Law, MixtureLaw, TableLaw
from symbayes.model.model import Model, Variable
from symbayes.oracle.evaluate.arithmetic import Number, Real, log, order
from symbayes.oracle.evaluate.columns import is_gate
from symbayes.oracle.evaluate.formulas import Env, Formula, compiled, key, keys_of, replaced, rule
from symbayes.oracle.evaluate.logs import LogOf, log_terms
from symbayes.oracle.evaluate.switches import switches
from symbayes.oracle.integrate.lines import Trail

MOST_CORNERS = 12
MOST_STEPS = 12
MOST_MEMBERS = 40  # of a sample whose members are unknowns


class BeyondQuadrature(CannotDerive):
    """Of quadrature, though perhaps not of a simulation."""


class LawBranch(NamedTuple):
    """A component of a law. A point mass has the same expression at both ends."""

    density: Expr
    lower: Expr
    upper: Expr
    discrete: bool
    is_atom: bool

    @property
    def is_short(self) -> bool:
        return self.is_atom or self.discrete and self.upper is not S.Infinity


def finite_ends(branches: Iterable[LawBranch]) -> list[Expr]:
    return [end for branch in branches for end in (branch.lower, branch.upper) if not end.is_infinite]


class LogMixture(Inert):
    """`(variable, *(density, point or NaN))`: the log density of a law with several components.

    An integral over the variable goes through them one by one, and says in the environment which it has reached.
    """


class LogDiscreteMixture(LogMixture):
    """A point mass adds to what the other components give that point."""


@rule(LogMixture)
def _log_mixture(node: LogMixture, real: Real) -> Formula:
    variable, reached = compiled(node.args[0], real), branch_key(node.args[0])
    densities = [compiled(density, real) for density in node.args[1::2]]
    points = [None if point is S.NaN else compiled(point, real) for point in node.args[2::2]]

    is_discrete = isinstance(node, LogDiscreteMixture)

    def log_density(env: Env) -> Number:
        if reached in env:
            return log(densities[env[reached]](env), real)
        x = variable(env)
        hits = [k for k, point in enumerate(points) if point and not order(point(env), x, real)]
        spread = [k for k, point in enumerate(points) if not point and (is_discrete or not hits)]
        return log(sum(densities[k](env) for k in hits + spread), real)

    return log_density


def branch_key(variable: Symbol) -> str:
    return f"{key(variable)}<branch>"


class JointTerm:
    """One term of the log of the joint density. Terms are told apart by identity, as two variables may share one."""

    def __init__(self, expr: Expr, random: Iterable[Symbol], bound_of: Symbol | None = None) -> None:
        self.expr, self.random, self.bound_of = expr, frozenset(random), bound_of


class Unit(NamedTuple):
    """A variable, one member of a sample, or a whole sample that is observed."""

    symbol: Symbol
    parents: tuple[Symbol, ...]
    branches: list[LawBranch]
    terms: list[JointTerm]
    normalised: bool


class Plan(Trail):
    """Integrate `variable` against its `terms` times the integrals of the `inner` plans."""

    def __init__(self, variable: Symbol, branches: list[LawBranch], terms: list[JointTerm], inner: list[Plan]) -> None:
        self.variable, self.branches, self.inner = variable, branches, inner
        self.gates = [term.expr for term in terms if is_gate(term.expr)]
        self.terms = [term.expr for term in terms if not is_gate(term.expr)]
        exprs = [*self.gates, *self.terms, *(end for branch in branches for end in branch[1:3])]
        mixtures = (branch_key(term.args[0]) for term in self.terms if isinstance(term, LogMixture))
        reads = {*mixtures, *(name for expr in exprs for name in keys_of(expr))}.union(*(plan.reads for plan in inner))
        self.switches = [switch for term in (*self.gates, *self.terms) for switch in switches(term)]
        self.switches += dict.fromkeys(corner for plan in inner for corner in plan.corners())
        self.depth: int = 1 + max((plan.depth for plan in inner), default=0)
        is_long = not all(branch.is_short for branch in branches)
        self.dimensions: int = (1 if is_long else 0) + max((plan.dimensions for plan in inner), default=0)
        self.reads: tuple[str, ...] = tuple(reads - {key(variable), branch_key(variable)})

    def corners(self) -> Iterator[Expr]:
        """Where the integral is not smooth in the variables further out: a switch meets an end of the range."""
        ends = finite_ends(self.branches)
        for switch in self.switches[:MOST_CORNERS]:
            if self.variable in symbols_of(switch):
                yield from (replaced(switch, {self.variable: end}) for end in ends[:4])
            else:
                yield switch


class TermProduct(NamedTuple):
    """Of some terms, bounds first, and some integrals."""

    terms: list[JointTerm]
    plans: list[Plan]

    def without(self, other: TermProduct) -> TermProduct:
        return TermProduct(
            [t for t in self.terms if t not in other.terms], [p for p in self.plans if p not in other.plans]
        )


def descends(model: Model, name: Symbol, ancestor: Symbol) -> bool:
    """By parents alone: the partners in a joint prior are not below each other."""
    variable = model.variables[model.owner(name)]
    parents = variable.parents - variable.partners
    return variable.symbol == model.owner(ancestor) or any(descends(model, parent, ancestor) for parent in parents)


class TermGraph:
    """For one choice of sample sizes."""

    def __init__(self, model: Model, laws: dict[Symbol, Law], sizes: dict[Symbol, int | None]) -> None:
        self.model, self.laws, self.sizes = model, laws, sizes
        self._units: dict[Symbol, Unit] = {}
        self._ratios: dict[Hashable, tuple[TermProduct, TermProduct]] = {}
        self._events: dict[Expr, list[JointTerm]] = {}
        self._plans: dict[tuple[Symbol, frozenset[JointTerm], frozenset[Symbol]], Plan] = {}
        self._marginals: dict[tuple[Symbol, frozenset[Symbol], tuple[Expr, ...]], Plan] = {}

    def marginal(self, variable: Symbol, known: frozenset[Symbol], events: tuple[Expr, ...]) -> Plan:
        """The plan whose weight is proportional to the density of the variable, given these."""
        if (variable, known, events) not in self._marginals:
            terms, unknown = self._terms([variable], known, events)
            self._marginals[variable, known, events] = self._plan(variable, terms, unknown)
        return self._marginals[variable, known, events]

    def ratio(
        self, points: frozenset[Symbol], known: frozenset[Symbol], events: tuple[Expr, ...], more: tuple[Expr, ...]
    ) -> tuple[TermProduct, TermProduct]:
        """The joint density of everything, and that of the conditions alone, without the factors that they share."""
        if (signature := (points, known, events, more)) not in self._ratios:
            # A prior that is given only up to a constant is normalised by the denominator.
            above = (variable.symbol for variable in self.model.ancestry(points))
            loose = [name for name in above if not self.laws.get(name, self.model.variables[name].law).normalised]
            top, bottom = self._joint([], known | points, events + more), self._joint(loose, known, events)
            self._ratios[signature] = top.without(bottom), bottom.without(top)
        return self._ratios[signature]

    def _joint(self, also: list[Symbol], known: frozenset[Symbol], events: tuple[Expr, ...]) -> TermProduct:
        terms, unknown = self._terms(also, known, events)
        direct = sorted((term for term in terms if term.random.isdisjoint(unknown)), key=lambda t: not is_gate(t.expr))
        return TermProduct(direct, self._components(terms, unknown))

    def ancestry(self, symbols: Iterable[Symbol], known: Collection[Symbol]) -> list[Unit]:
        """Parents first. A sample stays whole only if it is known and so is every sample above it."""
        found: dict[Symbol, Unit] = {}
        waiting = list(symbols)
        while waiting:
            name = waiting.pop()
            if isinstance(name, At) and self._is_whole(self.model.owner(name), known):
                name = self.model.owner(name)
            if isinstance(name, Element):
                self.require_size(name, known)
            if isinstance(name, Element) and not self._is_whole(name, known):
                waiting += self.members(name)
            elif name not in found:
                found[name] = self.unit(name)
                waiting += found[name].parents
        positions = list(self.model.variables)
        return sorted(
            found.values(), key=lambda unit: (positions.index(self.model.owner(unit.symbol)), key(unit.symbol))
        )

    def members(self, sample: Symbol) -> list[At]:
        if (size := self.sizes[sample]) is None or size > MOST_MEMBERS:
            raise BeyondQuadrature("the checker cannot integrate over all of {}", sample)
        return [item(sample.name, position) for position in range(1, size + 1)]

    def knows_size(self, sample: Symbol, known: Collection[Symbol]) -> bool:
        size = self.model.variables[sample].size if sample in self.model.variables else None
        return size is None or all(self.is_known(name, known) for name in self.model.random_in(size))

    def require_size(self, sample: Symbol, known: Collection[Symbol]) -> None:
        """A network has one size for each sample, so it cannot average over a size."""
        if not self.knows_size(sample, known):
            raise BeyondQuadrature("the checker cannot integrate over the size of {}", sample)

    def is_known(self, name: Symbol, known: Collection[Symbol]) -> bool:
        return name in known or self.model.owner(name) in known

    def unit(self, name: Symbol) -> Unit:
        if name not in self._units:
            if self.model.owner(name) not in self.model.variables:
                raise CannotDerive("{} is not a variable of the model", name)
            self._units[name] = self._unit(name, self.model.variables[self.model.owner(name)])
        return self._units[name]

    def meeting_ends(self, given: Iterable[Expr], names: Sequence[Symbol], data: Data) -> list[Expr]:
        """These switches, and what they become at the ends of the supports of these variables."""
        found = list(given)
        for name in names if found else ():
            branches = self.unit(name).branches
            ends = list(dict.fromkeys(finite_ends(branches)))[:6]
            if len(branches) == 1 and branches[0].discrete and ends:
                count = data.put_in(plain(ends[-1]) - plain(ends[0]))  # a count moves a switch in steps
                ends += [ends[0] + k for k in range(1, count if count.is_Integer and count <= MOST_STEPS else 0)]
            found += [replaced(s, {name: end}) for s in found if name in symbols_of(s) for end in ends]
        return found

    def _is_whole(self, sample: Symbol, known: Collection[Symbol]) -> bool:
        parents = self.model.variables[sample].parents if sample in known else ()
        return sample in known and all(self._is_whole(above, known) for above in parents if isinstance(above, Element))

    def _unit(self, name: Symbol, variable: Variable) -> Unit:
        law = self.laws.get(variable.symbol, variable.law)

        def own(expr: Expr) -> Expr:
            expr = plain(expr) if contains(expr, Query) else expr
            return of_member(expr, name.position) if isinstance(name, At) else expr

        branches = [
            b._replace(density=own(b.density), lower=own(b.lower), upper=own(b.upper)) for b in branches_of(law, S.One)
        ]
        if len(branches) == 1 and not branches[0].is_atom:
            bounds, exprs = list(map(LogOf, _bounds(name, branches[0]))), list(log_terms(branches[0].density))
        else:
            pairs = (
                (b.density, b.lower) if b.is_atom else (Factors(b.density, *_bounds(name, b)), S.NaN) for b in branches
            )
            kind = LogDiscreteMixture if all(branch.discrete for branch in branches) else LogMixture
            bounds, exprs = [], [kind(name, *(part for pair in pairs for part in pair))]
        terms = [self._term(expr, variable, name, name) for expr in bounds]
        terms += [self._term(expr, variable, name, None) for expr in exprs]
        parents = {above for term in terms for above in term.random} | variable.partners
        return Unit(name, tuple(sorted(parents - {name}, key=key)), branches, terms, law.normalised)

    def _term(self, expr: Expr, variable: Variable, name: Symbol, bound_of: Symbol | None) -> JointTerm:
        if isinstance(name, Element):
            expr = Total(expr, variable.size)
        return JointTerm(expr, self.model.random_in(expr), bound_of)

    def _terms(
        self, wanted: Sequence[Symbol], known: frozenset[Symbol], events: tuple[Expr, ...]
    ) -> tuple[list[JointTerm], list[Symbol]]:
        terms = []
        for event in events:
            if event not in self._events:
                exprs = (expr for test in (event, *self._implied(event)) for expr in log_terms(Indicator(test)))
                self._events[event] = [JointTerm(expr, self.model.random_in(expr)) for expr in exprs]
            terms += self._events[event]
        units = self.ancestry([*wanted, *known, *(name for term in terms for name in term.random)], known)
        terms += [term for unit in units for term in unit.terms]
        if any(isinstance(name, Element) and name not in known for term in terms for name in term.random):
            raise BeyondQuadrature("the checker cannot integrate over a statistic of a sample here")
        return terms, [unit.symbol for unit in units if not self.is_known(unit.symbol, known)]

    def _implied(self, event: Expr) -> list[Expr]:
        """Counts that add up to a total are each at most that, which keeps their sums short."""
        if not (isinstance(event, Equal) and event.left.is_Add) or self.model.random_in(event.right):
            return []
        laws = [self.model.law_of(name) for name in self.model.random_in(event.left) if name in event.left.args]
        are_counts = len(laws) == len(event.left.args) and all(law.is_discrete and law.support[0] == 0 for law in laws)
        return [AtMost(name, event.right) for name in event.left.args] if are_counts else []

    def _components(self, terms: list[JointTerm], unknown: list[Symbol]) -> list[Plan]:
        plans, left = [], unknown
        while left:
            group = connected(left[0], terms, left)
            plans.append(self._plan(left[0], terms, left))
            left = [name for name in left if name not in group]
        return plans

    def _plan(self, variable: Symbol, terms: list[JointTerm], unknown: list[Symbol]) -> Plan:
        group = connected(variable, terms, unknown)
        terms = [term for term in terms if term.random & group]
        if (signature := (variable, frozenset(terms), frozenset(group))) not in self._plans:
            rest = [name for name in unknown if name in group and name != variable]
            branches = [_without(branch, rest) for branch in self.unit(variable).branches]
            direct = [term for term in terms if term.random.isdisjoint(rest) and term.bound_of != variable]
            self._plans[signature] = Plan(variable, branches, direct, self._components(terms, rest))
        return self._plans[signature]


def connected(start: Symbol, terms: Sequence[JointTerm], unknown: Collection[Symbol]) -> set[Symbol]:
    group, among = {start}, set(unknown)
    while grown := {name for term in terms if term.random & group for name in term.random & among} - group:
        group |= grown
    return group


def _without(branch: LawBranch, inner: Collection[Symbol]) -> LawBranch:
    """An end that depends on a variable further in is left to that variable's integral."""
    lower, upper = (symbols_of(end).isdisjoint(inner) for end in branch[1:3])
    if not lower and (branch.is_atom or branch.discrete):
        if branch.is_atom:
            raise BeyondQuadrature("the checker cannot sum over points that move")
        return branch._replace(lower=S.Zero, upper=branch.upper if upper else S.Infinity)
    return branch._replace(
        lower=branch.lower if lower else S.NegativeInfinity, upper=branch.upper if upper else S.Infinity
    )


def branches_of(law: Law, weight: Expr) -> Iterator[LawBranch]:
    if isinstance(law, MixtureLaw):
        for share, component in law.components:
            for branch in branches_of(component, Factors(weight, share)):
                yield branch._replace(density=rewritten(branch.density, {component.variable: law.variable}))
        return
    for point, mass in law.atoms:
        yield LawBranch(Factors(weight, mass), point, point, True, True)
    if not isinstance(law, TableLaw):
        yield LawBranch(law.density if weight is S.One else Factors(weight, law.density), *law.support, False)


def _bounds(name: Symbol, branch: LawBranch) -> list[Expr]:
    """The support as indicators, one end at a time."""
    lower, upper = branch.lower, branch.upper
    if branch.discrete:
        tests = [InRange(name, lower, S.Infinity), InRange(name, S.NegativeInfinity, upper)]
    else:
        tests = [AtMost(lower, name), AtMost(name, upper)]
    finite = (lower is not S.NegativeInfinity, upper is not S.Infinity)
    return [Indicator(test) for test, is_finite in zip(tests, finite, strict=True) if is_finite]


def of_member(expr: Expr, position: int) -> Expr:
    if isinstance(expr, Element):
        return item(expr.name, position)
    if isinstance(expr, Aggregate) or not loose_elements(expr):
        return expr
    return expr.func(*(of_member(arg, position) for arg in expr.args))
