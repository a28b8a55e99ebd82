"""What every derivation works with, and what it gives back."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Hashable, Iterable, Iterator
from typing import Any, NamedTuple, TypeVar

from sympy import Basic, Expr, Mul, S, Symbol, Tuple

from symbayes.algebra.conditions import Equal, Indicator, InRange
from symbayes.algebra.nodes import At, symbol, symbols_of
from symbayes.algebra.queries import NO_CONDITIONS, Conditions, Part
from symbayes.algebra.samples import Aggregate, ends_of, index_of
from symbayes.algebra.written import Named, plain
from symbayes.errors import DoesNotExist
from symbayes.model.data import Data
from symbayes.model.facts import Facts
from symbayes.model.laws import Law
from symbayes.model.model import Model, Variable
from symbayes.model.working import Explain, Sentence, Working

T = TypeVar("T")
ITSELF = symbol("the answer")


class Answer(NamedTuple):
    """A plain expression in the model's symbols, with no given value put in yet, and how to show the working.

    `explain` runs only when working is asked for. It need neither put values in nor box the result: if its last chain
    is about the query, `conclusion` goes on from there. Otherwise that starts a line with the query, or with `name`
    if the working has called it something else; `via` is the first step of that line.
    """

    value: Expr
    explain: Explain
    name: Expr | None = None  # see `called`
    via: Expr | None = None
    is_up_to_a_constant: bool = False  # as an improper density is

    def after(self, *leads: Explain) -> Answer:
        return self._replace(explain=in_turn(*leads, self.explain))


class Found(NamedTuple):
    """A law. `explain` derives it the first time that it is called in a problem, and cites it after that."""

    law: Law
    explain: Explain


class Mistake(NamedTuple):
    """A usual slip in deriving an answer: its name, and what it makes of the right formula."""

    words: Sentence
    spoil: Callable[[Expr], Expr]


def called(name: str, *arguments: Expr) -> Expr:
    """An answer's `name`."""
    return Named(ITSELF, name, *arguments)


def nothing_to_show(work: Working) -> None:
    pass


def saying(template: str, *formulas: Expr) -> Explain:
    return lambda work: work.say(template, *formulas)


def in_turn(*explanations: Explain) -> Explain:
    def explain(work: Working) -> None:
        for show in explanations:
            show(work)

    return explain


class Context(ABC):
    """One statement's view of the problem. Derivations are symbolic, but decide signs and cases at the given values.

    Make one as an `Engine`, which supplies the arguments that lead back to the general ones.
    """

    def __init__(self, model: Model, data: Data, memory: dict[Hashable, Any] | None = None) -> None:
        self.model, self.data = model, data
        self.memory = {} if memory is None else memory
        self.provided: list[Expr] = []  # conditions that the answer needs and that the facts leave open
        self.within: list[Expr] = []  # those that the working needs of an unknown which is then solved for
        self.assumed: tuple[Expr, ...] = ()

    def with_(self, model: Model | None = None, data: Data | None = None) -> Context:
        """For a part of the same statement: what that needs is added to `provided` here too."""
        other = type(self)(model or self.model, self.data if data is None else data, self.memory)
        other.provided, other.within, other.assumed = self.provided, self.within, self.assumed
        return other

    def without_values(self, names: Collection[Symbol]) -> Context:
        """For a part that has to stay a formula in these, whatever values they are given."""
        return self.with_(data=self.data.without(names))

    def with_variables(self, *variables: Variable) -> Context:
        return self.with_(self.model.with_variables(*variables))

    @property
    def conditions_of_working(self) -> list[Expr]:
        return self.provided + self.within

    def fresh(self) -> Context:
        """For an inner derivation whose conditions the caller wants to see apart."""
        return type(self)(self.model, self.data, self.memory)

    def assuming(self, *conditions: Expr) -> Context:
        """For a derivation with a symbol of its own, such as an estimate, whose range is no condition on the answer."""
        other = self.with_()
        other.assumed = (*self.assumed, *conditions)
        return other

    def averaging(self, conditions: Conditions) -> Context:
        """For the inside of an expectation, where only the conditions keep their given values."""
        known = {*conditions.observed, *(part.variable for part in conditions.parts)}
        return self.without_values(self.model.variables.keys() - known)

    def facts(self, conditions: Conditions = NO_CONDITIONS) -> Facts:
        known = frozenset((*conditions.symbolic, *(part.variable for part in conditions.parts)))
        return self.remembered(("facts", known), lambda _: self.model.facts(known, self.data)).also(
            *self.provided, *self.assumed
        )

    def all_facts(self) -> Facts:
        """For formulas outside any query, where every random variable has its range and its given value."""
        return self.facts(NO_CONDITIONS.also(*self.model.variables))

    def unknown_in(self, expr: Basic, conditions: Conditions) -> list[Symbol]:
        """The random variables of an expression that the conditions do not fix, parents first."""
        known = conditions.observed
        names = [name for name in self.model.random_in(expr) if not (name in known or self.model.owner(name) in known)]
        if not (conditions.parts and names):
            return names
        outside = set(_outside(expr, conditions.parts, self.facts()))
        return [name for name in names if name in outside]

    def unknown_parents(self, x: Symbol, conditions: Conditions) -> list[Symbol]:
        """Of a member, they are members too: `theta[j]` for `y[i, j]`."""
        variable, owner = self.model.variables[x], self.model.owner
        parents = (name for name in variable.law.symbols if {name, owner(name)} & variable.parents)
        return self.unknown_in(Tuple(*parents), conditions)

    def names_taken(self, *formulas: Basic) -> set[str]:
        """By the model, the data and these formulas; a new letter has to avoid them."""
        laws = (variable.law.symbols for variable in self.model.variables.values())
        names = symbols_of(Tuple(*formulas)).union(self.model.variables, self.data.symbols, *laws)
        return {spelling for name in names for spelling in (name.name, getattr(name, "sample", name).name)}

    def provide(self, conditions: Iterable[Expr]) -> None:
        self.provided += [condition for condition in dict.fromkeys(conditions) if condition not in self.provided]

    def provide_whole(self, event: Expr) -> list[Expr]:
        """In `x + y = s`, a letter that stands for a total of counts is a count. Returns that condition."""
        if not isinstance(event := plain(event), Equal):
            return []
        facts, needs = self.model.facts(self.model.variables, Data()), []
        for total, letter in (event.args, event.args[::-1]):
            is_open = type(letter) is Symbol and letter not in (*self.model.variables, *self.data.symbols)
            if is_open and facts.is_whole(total) and not facts.is_whole(letter):
                needs.append(InRange(letter, S.Zero if facts.side(total) == 1 else -S.Infinity, S.Infinity))
        self.provide(needs)
        return needs

    def require(self, condition: Expr, facts: Facts, what: Expr) -> None:
        """`what` exists only under this condition."""
        verdict = facts.holds(condition)
        if verdict is False:
            raise DoesNotExist("{} does not exist: it needs {}", what, condition)
        if verdict is None:
            self.provide([condition])

    def remembered(self, key: Hashable, derive: Callable[[Context], T]) -> T:
        """Derives a result once for this model and these values, keeping the conditions that it needs."""
        key = (key, self.model, self.data)
        if key not in self.memory:
            fresh = self.fresh()
            self.memory[key] = (derive(fresh), fresh.provided)
        result, provided = self.memory[key]
        self.provide(provided)
        return result  # type: ignore[no-any-return]

    @abstractmethod
    def law_with_arrays(self, quantity: Expr, conditions: Conditions) -> Found | None: ...

    @abstractmethod
    def law_of_statistic(self, quantity: Expr, conditions: Conditions) -> Found: ...

    @abstractmethod
    def law_by_probabilities(self, quantity: Expr, value: Symbol, conditions: Conditions) -> Found | None: ...

    @abstractmethod
    def by_two_moments(self, query: Expr) -> Answer | None:
        """An average that rests on a law known only by its moments; None for any other."""

    @abstractmethod
    def average(self, kind: type, body: Expr, conditions: Conditions) -> Answer:
        """A mean, variance, covariance or probability, by the class of its node."""

    @abstractmethod
    def average_of_array(self, query: Expr, conditions: Conditions) -> Answer | None: ...

    @abstractmethod
    def deviations_of_array(self, g: Expr, variance: Answer, conditions: Conditions) -> Answer: ...


def _outside(expr: Basic, parts: list[Part], facts: Facts) -> Iterator[Symbol]:
    """The symbols that are not plainly members of these parts, given the indicators that they are multiplied by."""
    if isinstance(expr, Aggregate):
        guards = (factor.args[0] for factor in Mul.make_args(plain(expr.body)) if isinstance(factor, Indicator))
        facts = facts.also(*guards, InRange(index_of(expr.plate), *ends_of(expr.plate)))
    if isinstance(expr, At):
        own = (part for part in parts if part.variable == expr.sample)
        yield from () if any(facts.holds(part.holds_at(*expr.indices)) for part in own) else (expr,)
    elif expr.is_symbol:
        yield expr
    for arg in expr.indices if isinstance(expr, At) else expr.args:
        yield from _outside(arg, parts, facts)
