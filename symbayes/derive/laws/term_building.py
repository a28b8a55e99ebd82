"""The term that a variable or an event adds to the joint density."""

from __future__ import annotations

from collections.abc import Collection, Mapping, Sequence
from functools import reduce

from sympy import Expr, Symbol, Tuple

from symbayes.algebra.conditions import FALSE, TRUE, AtMost, Indicator
from symbayes.algebra.nodes import Index, has_arrays, symbols_of
from symbayes.algebra.queries import Conditions, DensityOf, observed
from symbayes.algebra.samples import ProductOver, index_of
from symbayes.algebra.written import Factors, folded, plain, rewritten, settled, substitute
from symbayes.derive.context import Context
from symbayes.derive.laws.terms import Term, by_cases
from symbayes.errors import CannotDerive, DoesNotExist
from symbayes.kernels.any_space import any_array
from symbayes.kernels.products import Factor, factors_of
from symbayes.model.facts import Facts
from symbayes.model.laws import Law, MixtureLaw, MomentLaw, TableLaw, UnspecifiedLaw
from symbayes.model.model import Variable


class TermBuilder:
    context: Context
    facts: Facts
    unknown: list[Symbol]
    values: Mapping[Symbol, Expr]
    _fixed: Sequence[Symbol]

    def law(self, name: Symbol) -> Law:
        """As declared, with the values of the other conditions put in."""
        law = self.context.model.variables[name].law
        values = {other: value for other, value in self.values.items() if other != law.variable}
        return law.mapped(lambda expr: settled(rewritten(expr, values))) if law.symbols & values.keys() else law

    def _has_unknown(self, expr: Expr) -> bool:
        return any(self.context.model.owner(name) in self.unknown for name in symbols_of(expr))

    def _is_by_weights(self, variable: Variable) -> bool:
        """Whether it is summed over by its own weights, which are then no factors of its term."""
        is_open = variable.symbol in self.unknown and variable.symbol not in self._fixed
        return (
            is_open and isinstance(variable.law, TableLaw | MixtureLaw) and not is_a_factor(variable.law, self.unknown)
        )

    def term(self, variable: Variable, seen: Mapping[Symbol, Expr]) -> Term:
        name, law, model = variable.symbol, self.law(variable.symbol), self.context.model
        if isinstance(law, MomentLaw):
            raise law.refusal("a density; for an estimate, use linear=true")
        if isinstance(law, UnspecifiedLaw) and law.conditions.args:
            raise CannotDerive("only {} is declared, with `any`; nothing else about it can be derived", law.density)
        group = [
            v.symbol for v in model.ancestry(variable.partners) if v.symbol in variable.partners and v is not variable
        ]
        group = model.random_in(Tuple(name, *group)) if group else [name]
        parents = [p for p in model.random_in(Tuple(*variable.law.symbols)) if p not in group]
        running = set(map(index_of, variable.plates))
        parents = [p if {s for s in symbols_of(p) if isinstance(s, Index)} <= running else p.sample for p in parents]
        each = DensityOf(
            Conditions(*map(self._observed, parents)),
            *map(self._observed, group[:-1]),
            self._observed(group[-1] if len(group) > 1 else law.variable),
        )
        label = reduce(ProductOver, variable.plates, each) if variable.is_indexed else each
        written, factors = self._density(variable, law)
        term = Term(variable, label, written, factors, variable.plates, each=each)
        is_whole = seen.get(name, TRUE) in (TRUE, FALSE)
        return term if is_whole else term.with_named_index().where(seen[name], self.facts)

    def _density(self, variable: Variable, law: Law) -> tuple[Expr, list[Factor]]:
        name = variable.symbol
        at = self.values.get(name, law.variable)
        bounds = [] if law.atoms else self._moving_bounds(law)
        written = Factors(law.density, *map(Indicator, bounds)) if bounds else law.density
        if isinstance(law, TableLaw | MixtureLaw):
            written = law.density_everywhere() if law.atoms else written
            if self._is_by_weights(variable):
                return written, []
            model = self.context.model
            point = law.moving_atom(self._has_unknown, lambda other: model.law_of(other).is_discrete)
            if point is not None and name not in self.unknown:
                raise CannotDerive(
                    "{} has a point mass at the unknown {}, so it has no density to observe", name, point
                )
        if at != law.variable:
            self._refuse_impossible(law, at)
            written = settled(rewritten(written, {name: at}))
            written = folded(written) if law.traits.is_binary else written
        if has_arrays(written) or law.traits.space == "category":
            from symbayes.derive.laws.array_terms import term_with_arrays

            samples = {getattr(other, "sample", other) for other in self.unknown}
            unknown = [other for other in symbols_of(written) if getattr(other, "sample", other) in samples]
            return term_with_arrays(law, at, written, unknown, self.facts)
        return written, by_cases(
            factors_of(written, self.facts), variable, self.context.model, self.unknown, self.facts
        )

    def _observed(self, name: Symbol) -> Expr:
        return observed(name, self.values.get(name))

    def _moving_bounds(self, law: Law) -> list[Expr]:
        x, (lower, upper, _) = law.variable, law.support
        bounds = [(lower, AtMost(plain(lower), x)), (upper, AtMost(x, plain(upper)))]
        return [bound for end, bound in bounds if self._has_unknown(end)]

    def _refuse_impossible(self, law: Law, at: Expr) -> None:
        if self.facts.holds(substitute(plain(law.possible()), {law.variable: at})) is False:
            raise DoesNotExist(
                "{} is impossible: it lies outside the support, {}", observed(law.variable, at), law.possible()
            )

    def _event(self, event: Expr) -> Term:
        written = Indicator(rewritten(event, self.values))
        return Term(None, written, written, factors_of(written, self.facts))


def is_a_factor(law: Law, unknown: Collection[Symbol]) -> bool:
    """Whether a table is a family's, in an unknown vector: its density is then part of that vector's kernel."""
    return law.member is not None and any_array(s for s in law.symbols if getattr(s, "sample", s) in unknown)
