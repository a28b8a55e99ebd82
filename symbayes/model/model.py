"""Random variables, how they depend on each other, and what is assumed of the other symbols."""

from __future__ import annotations

from collections.abc import Collection, Hashable, Iterable, Sequence
from functools import cached_property, lru_cache
from typing import NamedTuple

from sympy import Basic, Expr, S, Symbol, Tuple

from symbayes.algebra.conditions import AllOf, AtLeast, AtMost
from symbayes.algebra.kernel import Support
from symbayes.algebra.nodes import At, Element, symbols_of
from symbayes.algebra.queries import NO_CONDITIONS, Conditions, every_name
from symbayes.algebra.samples import Plate, ends_of, has_indices, index_of, reindexed
from symbayes.algebra.written import plain
from symbayes.model.data import Data
from symbayes.model.facts import Facts
from symbayes.model.laws import Law, MomentLaw, UnspecifiedLaw
from symbayes.model.ledger import Footing
from symbayes.model.working import Explain


class Variable(NamedTuple):
    """A random variable with its law given its parents. A sample's symbol is an `Element`, and it has plates.

    They come innermost first, and the law's variable is the general member. A member that stands apart, as `x[0]` does
    before a chain, is a variable of its own.

    A joint density is carried by the last of its variables; the others are flat, and `partners` ties them together.
    Under `theta | x ~ any`, `x` has no law of its own and is only ever a condition.
    """

    symbol: Symbol
    law: Law
    parents: frozenset[Symbol]
    plates: tuple[Expr, ...] = ()
    partners: frozenset[Symbol] = frozenset()
    origin: Explain | None = None  # the working of a prior that was itself derived
    made_of: frozenset[Symbol] = frozenset()  # where it stands in for a formula, the variables of that
    letter: str = "i"  # that `EACH` was declared with
    summarises: Law | None = None  # of a statistic that stands in for a sample: the members' law
    is_constant: bool = False  # it is a variable only for the questions about its likelihood

    @property
    def size(self) -> Expr | None:
        """Of a sample along `EACH`."""
        return self.plates[0] if self.plates else None

    @property
    def observation_law(self) -> Law:
        """Of each observation that it holds or stands in for."""
        return self.summarises or self.law

    @property
    def is_indexed(self) -> bool:
        """Whether it needs a named index, or picks a member by a label."""
        return isinstance(self.size, Plate) or any(map(has_indices, self.law.symbols))

    @property
    def is_chain(self) -> bool:
        """Whether a member depends on earlier ones."""
        return any(isinstance(name, At) and name.sample == self.symbol for name in self.law.symbols)

    def places(self, member: Symbol) -> dict[Expr, Expr]:
        """The position of each of its indices at one of its members."""
        return dict(zip(self.law.variable.indices, member.indices, strict=True))

    def contains(self, member: Symbol) -> Expr:
        """The condition on a member's indices that puts it within the plates."""
        places = self.places(member)
        spans = ((places[index_of(plate)], *ends_of(reindexed(plate, places))) for plate in self.plates)
        return plain(AllOf(*(bound for at, first, last in spans for bound in (AtLeast(at, first), AtMost(at, last)))))


class Model:
    """Immutable. `variables` come parents first. `assumptions` hold `assume` lines and what the families need."""

    def __init__(self, variables: Sequence[Variable] = (), assumptions: Sequence[Expr] = ()) -> None:
        self.variables = {variable.symbol: variable for variable in variables}
        self.assumptions = tuple(assumptions)

    def assuming(self, *conditions: Expr) -> Model:
        return Model(list(self.variables.values()), [*self.assumptions, *conditions])

    def with_variables(self, *variables: Variable) -> Model:
        """Each takes the place of one that has its symbol, and otherwise comes last."""
        return Model([*self.variables.values(), *variables], self.assumptions)

    def owner(self, name: Symbol) -> Symbol:
        """The sample that a member like `x[1]` belongs to; any other symbol itself, as is a constant `x[0]`."""
        name = getattr(name, "whole", name)  # an entry of a vector, as a condition
        if not isinstance(name, At) or name in self.variables or name.sample not in self.variables:
            return name
        plate = self.variables[name.sample].size
        return name if name.is_numbered and plate is not None and name.position < ends_of(plate)[0] else name.sample

    def needs_indices(self, question: Basic, conditions: Conditions) -> bool:
        """Whether the question, or a variable that it depends on, is beyond samples along `EACH`."""
        if conditions.parts:
            return True
        named = self.random_in(Tuple(question, *conditions.observed, *conditions.events)) if self.is_indexed else []
        return any(variable.is_indexed for variable in self.ancestry(named))

    @cached_property
    def is_indexed(self) -> bool:
        return any(variable.is_indexed for variable in self.variables.values())

    def law_of(self, name: Symbol) -> Law:
        """As declared; for a member, that of its sample."""
        return self.variables[self.owner(name)].law

    def is_member(self, name: Symbol) -> bool:
        """Whether it is a variable of its own, beside the others of its sample."""
        return isinstance(name, At) and name in self.variables and name.sample in self.variables

    def with_member(self, member: At) -> Model:
        """With one member of a sample as a variable of its own. The sample's variable then stands for the others."""
        sample = self.variables[member.sample]
        law = sample.law.mapped(lambda expr: reindexed(expr, sample.places(member)))
        own = Variable(member, law, sample.parents | ({sample.symbol} if sample.is_chain else set()))
        variables = []
        for v in self.variables.values():
            is_child = sample.symbol in v.parents or sample.is_chain and v is sample
            variables += ([own] if v is sample else []) + [v._replace(parents=v.parents | {member}) if is_child else v]
        return Model(variables, self.assumptions)

    def is_latent_beside(self, name: Symbol, parameter: Symbol, known: Collection[Symbol]) -> bool:
        """A sample of labels, or of effects whose law has unknown parameters. A likelihood integrates these out."""
        if not isinstance(name, Element | At) or isinstance(parameter, Element | At) or name in known:
            return False
        variable = self.variables[self.owner(name)]
        return variable.law.normalised and (variable.law.is_discrete or not variable.parents <= {*known})

    def with_parameter(self, name: Symbol, support: Support) -> Model:
        """With a fixed symbol as a variable under a flat prior: for questions about its likelihood alone."""
        flat = Variable(name, Law(name, support, S.One, normalised=False), frozenset(), is_constant=True)
        others = [
            v._replace(parents=v.parents | {name}) if name in v.law.symbols else v for v in self.variables.values()
        ]
        return Model([flat, *others], self.assumptions)

    def is_array(self, name: Symbol) -> bool:
        """Whether a random variable is a vector or a matrix, or a part of one."""
        return bool(self.variables[self.owner(name)].law.shape)

    def involves_arrays(self, expr: Basic) -> bool:
        """Whether a vector or a matrix stands in the expression, or in the law of a variable that it depends on."""
        above = self.ancestry(self.random_in(expr)) if self.has_arrays else ()
        return any(name.is_Matrix for name in symbols_of(expr)) or any(_has_arrays(v.law) for v in above)

    @cached_property
    def has_arrays(self) -> bool:
        return any(_has_arrays(variable.law) for variable in self.variables.values())

    def gaps_of(self, name: Symbol) -> list[Expr]:
        """The restrictions of a variable's law that turn on no other variable."""
        return [test for test in self.variables[name].law.restrictions() if [*self.random_in(test)] == [name]]

    def random_in(self, expr: Basic) -> list[Symbol]:
        """The random variables in an expression, parents first."""
        found = [name for name in symbols_of(expr) if self.owner(name) in self.variables]
        return sorted(found, key=lambda name: (self._positions[self.owner(name)], name.name))

    def ancestry(self, symbols: Iterable[Symbol]) -> list[Variable]:
        """These variables and all that they depend on, parents first."""
        found: set[Symbol] = set()
        waiting = [self.owner(name) for name in symbols]
        while waiting:
            if (name := waiting.pop()) not in found:
                found.add(name)
                waiting += self.variables[name].parents | self.variables[name].partners
        return [self.variables[name] for name in sorted(found, key=self._positions.__getitem__)]

    def footing(self, query: Basic) -> Footing:
        """Without the prior of a parameter that the query holds fixed."""
        conditions: Expr = query.conditions if hasattr(query, "conditions") else NO_CONDITIONS
        behind = self.ancestry(self.random_in(Tuple(*every_name(query))))
        used = [variable for variable in behind if variable.parents or variable.symbol not in conditions.observed]
        laws = ((v.symbol, v.law.density, *v.law.atoms, v.plates) for v in used)
        return Footing(frozenset(laws), frozenset(map(self._form, used)))

    def _form(self, variable: Variable) -> Hashable:
        law = variable.law
        if law.member is None:
            return variable.symbol, law.density, *law.atoms
        arguments = tuple(argument if self.random_in(argument) else None for argument in law.member.arguments)
        return variable.symbol, law.member.family, tuple(law.member.form.names), arguments, law.support

    def facts(self, known: Collection[Symbol], data: Data) -> Facts:
        """The assumptions, and each variable's range as far as it does not depend on one whose value is unknown."""
        unknown = self.variables.keys() - known
        ranges = (
            condition
            for name, conditions in self._ranges.items()
            for condition in conditions
            if not {*map(self.owner, symbols_of(condition))} - {name} & unknown
        )
        assumed = (
            condition for condition in self.assumptions if unknown.isdisjoint(map(self.owner, symbols_of(condition)))
        )
        return Facts((*assumed, *ranges), data.without(unknown))

    @cached_property
    def has_moment_laws(self) -> bool:
        return any(isinstance(variable.law, MomentLaw) for variable in self.variables.values())

    def unknown_ancestry(self, names: Iterable[Symbol], known: Collection[Symbol]) -> list[Variable]:
        """These variables and those above them, random sizes too, as far as the known ones. Parents come first."""
        found: set[Symbol] = set()
        waiting = list(names)
        while waiting:
            if (name := waiting.pop()) not in known and (owner := self.owner(name)) not in (*known, *found):
                found.add(owner)
                waiting += [*self.variables[owner].parents, *self.random_in(Tuple(*self.variables[owner].plates))]
        return [self.variables[name] for name in sorted(found, key=self._positions.__getitem__)]

    def moment_law_above(self, names: Iterable[Symbol], known: Collection[Symbol]) -> MomentLaw | None:
        above = self.unknown_ancestry(names, known) if self.has_moment_laws else ()
        return next((variable.law for variable in above if isinstance(variable.law, MomentLaw)), None)

    @cached_property
    def is_unspecified(self) -> bool:
        return any(isinstance(variable.law, UnspecifiedLaw) for variable in self.variables.values())

    @cached_property
    def _positions(self) -> dict[Symbol, int]:
        return {name: position for position, name in enumerate(self.variables)}

    @cached_property
    def _ranges(self) -> dict[Symbol, list[Expr]]:
        return {name: _range_of(variable.law) for name, variable in self.variables.items()}


@lru_cache(maxsize=8192)
def _range_of(law: Law) -> list[Expr]:
    """A long file makes a new model at each line, of the same laws."""
    return law.range_conditions()


def _has_arrays(law: Law) -> bool:
    return bool(law.shape) or any(name.is_Matrix for name in law.symbols)
