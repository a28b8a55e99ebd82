"""Restates a step about numbers that are made from arrays in a model of numbers alone, for the scalar checker."""

from __future__ import annotations

from collections.abc import Collection, Iterable

from sympy import Basic, Expr, Rational, Symbol, Tuple

from symbayes.algebra.calculus import Binder, Computed
from symbayes.algebra.matrices import nodes
from symbayes.algebra.nodes import contains, has_arrays, subexpressions, symbol, symbols_of
from symbayes.algebra.queries import (
    Average,
    Conditions,
    Observed,
    Query,
    Quoted,
    Summary,
)
from symbayes.algebra.samples import Aggregate
from symbayes.algebra.written import Filled, Written, plain, rewritten
from symbayes.model.data import Data
from symbayes.model.laws import Law
from symbayes.model.model import Model, Variable
from symbayes.model.working import Step
from symbayes.numeric.balls import MP, real
from symbayes.oracle.evaluate.arrays.formulas import Env, compiled
from symbayes.oracle.integrate.arrays.world import Statements, under

# Any other summary needs the prior or the likelihood as well.
_OF_ONE_LAW = (
    "mode",
    "median",
    "quantile",
    "equal_tail",
    "hpd",
    "lower_bound",
    "upper_bound",
    "interval",
    "estimate",
    "expected_loss",
    "test",
    "decide",
    "entropy",
)


class NotScalar(Exception):
    """The step needs the arrays themselves."""


class Restating:
    """At one point. Whatever is fixed there and made from arrays or samples becomes a symbol with a value."""

    def __init__(
        self,
        model: Model,
        stated: Statements,
        identities: dict[Expr, Expr],
        point: Data,
        env: Env,
        given: Collection[Symbol],
    ) -> None:
        self.model, self.point, self.env, self.given = model, point, env, given
        self.stated = {key: law for key, law in stated.items() if law.variable.is_symbol and not law.variable.is_Matrix}
        self.letters = {quantity: law.variable for (quantity, _), law in self.stated.items() if has_arrays(quantity)}
        self.identities = identities
        self.laws = {(law.variable, given): law for (_, given), law in self.stated.items()}
        self.numbers: dict[Symbol, Expr] = {}
        self._symbols: dict[Expr, Symbol] = {}
        self._chosen: dict[Symbol, frozenset[Expr]] = {}

    def step(self, step: Step) -> tuple[Step, frozenset[tuple[Symbol, frozenset[Expr]]]]:
        """With the laws that it relies on. Raises `NotScalar`."""
        self._chosen = {}
        free = frozenset(step.varying)
        left, right, *where = (self._restated(part, free) for part in (step.left, step.right, *step.where))
        for letter, given in self.laws:
            if letter in self.letters.values() and letter in symbols_of(Tuple(left, right, *where)):
                self._chosen.setdefault(letter, given)
        held = {part.variable for given in self._chosen.values() for part in given if isinstance(part, Observed)}
        used = symbols_of(Tuple(left, right))
        held.update(*(symbols_of(formula) for formula, name in self._symbols.items() if name in used))
        pieces = (quantity for quantity, letter in self.letters.items() if letter in self._chosen)
        if any(symbols_of(quantity) & self.model.variables.keys() <= held for quantity in pieces):
            raise NotScalar  # one law holds fixed what another lets vary
        if not free <= self._chosen.keys() | self.letters.keys() and free & self.model.variables.keys():
            raise NotScalar
        return step._replace(left=left, right=right, where=tuple(where)), frozenset(self._chosen.items())

    def world(self, chosen: Iterable[tuple[Symbol, frozenset[Expr]]]) -> tuple[Model, Data]:
        variables, env = [], self.env
        for letter, given in sorted(chosen, key=lambda pair: pair[0].name):
            law, self.env = self.laws[letter, given], under(Conditions(*given), env)
            values = {
                part.variable: part.value
                for part in given
                if isinstance(part, Observed) and part.variable != part.value
            }
            lower, upper, density = (
                self._restated(rewritten(part, values), frozenset([letter])) for part in (*law.support[:2], law.density)
            )
            variables.append(
                Variable(letter, Law(letter, law.support._replace(lower=lower, upper=upper), density), frozenset())
            )
        self.env, own = env, {variable.symbol for variable in variables}
        fixed = {name: value for name, value in self.point.numbers.items() if name.is_symbol and not name.is_Matrix}
        known = self.model.variables.keys() | {name for v in self.model.variables.values() for name in v.law.symbols}
        known |= symbols_of(Tuple(*self._symbols))  # the values that stand for formulas were found at these
        keep = {
            name: value
            for name, value in fixed.items()
            if name not in self.letters.values() and (name in self.given or name in known and name not in own)
        }
        return Model(variables), Data({**keep, **self.numbers})

    def _restated(self, expr: Basic, free: frozenset[Symbol]) -> Basic:
        if isinstance(expr, Quoted):
            return Quoted(self._restated(expr.expr, free))
        if isinstance(expr, Query):
            return self._query(expr, free)
        if isinstance(expr, Filled):
            return self._restated(rewritten(expr.args[0], expr.values), free)
        if not (has_arrays(expr) or contains(expr, (Query, Quoted, Aggregate))):
            return expr
        if not contains(expr, (Query, Quoted)) and isinstance(expr, Expr) and not isinstance(expr, Binder):
            if (value := plain(expr)) in self.letters:
                return self.letters[value]
            if value in self.identities:
                other = self.identities.pop(value)  # which may hold this very formula
                try:
                    return self._restated(other, free)
                finally:
                    self.identities[value] = other
        if (
            isinstance(expr, nodes.Scalar | Aggregate | Computed)
            or isinstance(expr, Written)
            and self._has_matrix(expr)
        ):
            return self._fixed(expr, free)
        if expr.is_Matrix or isinstance(expr, nodes.VolumeIntegral | nodes.Region):
            raise NotScalar
        inner = free | getattr(expr, "bound", frozenset())
        return expr.func(*(self._restated(arg, inner) for arg in expr.args))

    def _has_matrix(self, expr: Expr) -> bool:
        return not contains(expr, Query) and any(isinstance(arg, Expr) and plain(arg).is_Matrix for arg in expr.args)

    def _fixed(self, expr: Expr, free: frozenset[Symbol]) -> Symbol:
        if plain(expr).is_Matrix or not symbols_of(expr) - free <= self.env.keys():
            raise NotScalar
        if symbols_of(expr) & free:
            if has_arrays(spelled := self.point.without(free).put_in(plain(expr))) or contains(spelled, Aggregate):
                raise NotScalar
            return spelled
        if expr not in self._symbols:
            self._symbols[expr] = symbol(f"fixed {len(self._symbols)}")
            self.numbers[self._symbols[expr]] = Rational(MP.nstr(real(compiled(expr)(self.env)), 40))
        return self._symbols[expr]

    def _query(self, node: Query, free: frozenset[Symbol]) -> Basic:
        if isinstance(node, Summary) and (node.name not in _OF_ONE_LAW or "linear" in node.options):
            raise NotScalar
        letters = set(self.letters.values())
        own = [
            part
            for part in node.conditions.args
            if symbols_of(part.args[0].expr if isinstance(part, Observed) else part.args[0]) <= letters
        ]
        given = frozenset(node.conditions.args) - set(own)
        if free.intersection(part.variable for part in given if isinstance(part, Observed)):
            raise NotScalar
        unknown = {name for name in self.model.variables if name not in node.conditions.observed}
        if isinstance(node, Average):
            body = self._restated(node.body, free | node.bound)
            names = symbols_of(body) & (letters | node.bound)
            restated = node.func(body, Conditions(*own), *sorted(names, key=str))
        else:
            restated = node.func(
                *(
                    Conditions(*own) if isinstance(arg, Conditions) else self._about(arg, free, unknown)
                    for arg in node.args
                )
            )
            quoted = (part.expr for part in subexpressions(restated) if isinstance(part, Quoted))
            names = frozenset().union(*map(symbols_of, quoted)) & (letters | unknown)
        for name in names:
            if (name, given) not in self.laws or self._chosen.setdefault(name, given) != given:
                raise NotScalar
        if len(names - letters) > 1 or any(self.laws[name, given].family == "Table" for name in names):
            raise NotScalar
        return restated

    def _about(self, arg: Basic, free: frozenset[Symbol], unknown: set[Symbol]) -> Basic:
        if isinstance(arg, Quoted):
            return self._restated(arg, free | unknown)
        if isinstance(arg, Observed):
            return Observed(self._about(arg.args[0], free, unknown), self._restated(arg.value, free))
        return self._restated(arg, free)
