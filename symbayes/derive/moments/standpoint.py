"""What an average can be built from, given its conditions and what the exercise has shown."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Self

from sympy import Expr, Rational, Symbol, Tuple

from symbayes.algebra.calculus import Binder, Computed
from symbayes.algebra.conditions import Condition, Equal, Extreme, Indicator
from symbayes.algebra.nodes import Element, contains, has_arrays, symbol, symbols_of
from symbayes.algebra.queries import Conditions, MeanOf, ProbabilityOf, Query
from symbayes.algebra.rational import linear_in
from symbayes.algebra.samples import Aggregate, loose_elements
from symbayes.algebra.special import Special
from symbayes.algebra.tidy import size
from symbayes.algebra.written import plain, rewritten, settled, substitute
from symbayes.derive.context import Answer, Context, Found, in_turn, nothing_to_show
from symbayes.derive.laws.distribution import are_independent, law_if_derived
from symbayes.derive.laws.joint import informs
from symbayes.derive.moments.expectation import asked, body_of
from symbayes.derive.moments.in_moments import is_number, unfolded
from symbayes.derive.moments.quoted import is_standard
from symbayes.derive.working.lemmas import law_key, result_key
from symbayes.derive.working.shorthand import LONG_TO_STATE
from symbayes.errors import CannotDerive, DoesNotExist
from symbayes.kernels.averages import listed_atoms
from symbayes.kernels.integrated import is_closed
from symbayes.model.laws import Law, MemberLaw, TableLaw, UnspecifiedLaw
from symbayes.model.working import Explain, Working

NEARLY_CERTAIN = 1 - Rational(1, 10**5)


class Standpoint:
    def __init__(self, work: Working, conditions: Conditions, context: Context) -> None:
        self.work, self.conditions, self.context = work, conditions, context
        self.facts = context.facts(conditions)

    def is_named(self, x: Symbol) -> bool:
        return self._written_law(x) is None

    def law_at_hand(self, x: Symbol, body: Expr) -> Found | None:
        """One to average against directly: a predictive that has been derived, or a density as it was typed."""
        if isinstance(x, Element) or (parents := self._shared(x)) is None:
            return None
        if parents:
            found = self._stated_law(x)
            return found if found and isinstance(found.law, MemberLaw) else None
        return self._written_law(x, isinstance(body, Indicator))

    def _stated_law(self, x: Symbol) -> Found | None:
        """The named law of a variable, if the exercise has derived it."""
        if not any(key[1] == frozenset(self.conditions.args) for key in self.work.shown.of_kind(x)):
            return None
        found = law_if_derived(x, self.conditions, self.context.fresh())
        is_shown = found and law_key(x, self.conditions, found.law) in self.work.shown
        return found if found and is_shown and found.law.family and not found.law.traits.is_rare else None

    def _written_law(self, x: Symbol, for_an_event: bool = False) -> Found | None:
        """A density that was typed is integrated as it stands, where that is easy: its name would be a detour."""
        variable, conditions = self.context.model.variables.get(x), self.conditions
        if not variable or type(variable.law) is not Law or not variable.law.normalised or variable.partners:
            return None
        if informs(x, conditions, self.context) or self.context.unknown_parents(x, conditions) or self._stated_law(x):
            return None
        law = variable.law.mapped(lambda expr: settled(rewritten(expr, conditions.fixed)))
        if law.is_discrete or plain(law.density).is_polynomial(x):
            return None if law.is_discrete else Found(law, nothing_to_show)
        found = law_if_derived(x, conditions, self.context.fresh()) if for_an_event else None
        cdf = found.law.member.cdf(x) if found and isinstance(found.law, MemberLaw) else None
        return (
            found._replace(explain=nothing_to_show)
            if found and cdf is not None and not contains(cdf, Special)
            else None
        )

    def _has_a_plain_chance(self, g: Expr, given: list[Symbol]) -> bool:
        """Whether an event's probability, given these, is a short formula whose own mean is closed."""
        inner = self._given(given)._moments(MeanOf, [g]) if isinstance(g, Indicator) and len(given) == 1 else None
        chance = next(iter(inner.values())).value if inner else None
        if chance is None or size(chance) > LONG_TO_STATE or contains(chance, (Special, Binder, Condition, Extreme)):
            return False
        counts = self.context.model.law_of(self.context.unknown_in(self._body(g), self.conditions)[0]).is_discrete
        if (isinstance(g.args[0], Equal) or counts) and not is_standard(chance, given[0]):
            return False  # masses are best read from the whole distribution
        outer = self._moments(MeanOf, [chance])
        return bool(outer and all(is_closed(answer.value) for answer in outer.values()))

    def _is_shown(self, node: Expr, answer: Answer) -> bool:
        return result_key(self.work, node, answer.value) in self.work.shown

    def _has_few_values(self, x: Expr) -> bool:
        return bool(x.is_Symbol and listed_atoms(self.context.model.law_of(x), self.facts))

    def _is_nearly_certain(self, moment: tuple[Expr, Answer]) -> bool:
        """Then 1 less the probability could not be worked out from its printed digits."""
        node, (value, *_) = moment
        is_inexact = isinstance(node, ProbabilityOf) and is_number(value, self.facts) and not value.is_Rational
        return is_inexact and self.facts.sign(value - NEARLY_CERTAIN) == 1

    def _is_read_off(self, g: Expr) -> bool:
        """Whether the model states this mean in so many words."""
        body = self._body(g)
        x, *others = self.context.unknown_in(body, self.conditions) or [None]
        if x is None or others or self._shared(x) != []:
            return x is None
        law = self.context.model.law_of(x)
        is_mass = isinstance(body, Indicator) and isinstance(body.args[0], Equal)
        return bool(law.traits.is_binary and (is_mass or body == x) or is_mass and isinstance(law, TableLaw))

    def _shared(self, x: Expr) -> list[Symbol] | None:
        """The unknown parents, given which a variable or the members of a sample have their declared law."""
        model, conditions, context = self.context.model, self.conditions, self.context
        names = context.unknown_in(x, conditions)
        variables = [model.variables[model.owner(name)] for name in names]
        if any(v.partners or informs(v.symbol, conditions, context) for v in variables):
            return None
        parents = context.unknown_in(Tuple(*(parent for v in variables for parent in v.parents)), conditions)
        parents = list(
            dict.fromkeys([*parents, *(name for name in names if not x.is_Symbol and not isinstance(name, Element))])
        )
        return None if any(isinstance(name, Element) or name.is_Matrix for name in parents) else parents

    def _are_independent(self, parts: list[Expr]) -> bool:
        if len(parts) == 1:
            return True
        if all(part.is_Symbol for part in parts):
            return self._have_independent_laws(parts)
        owner = self.context.model.owner
        names = [owner(name) for part in parts for name in self.context.unknown_in(part, self.conditions)]
        return len(set(names)) == len(names) and all(self._shared(part) == [] for part in parts)

    def _have_independent_laws(self, parts: list[Expr]) -> bool:
        try:
            return are_independent(
                self.context.unknown_in(Tuple(*parts), self.conditions), self.conditions, self.context
            )
        except (CannotDerive, DoesNotExist):
            return False

    def _random_parts(self, g: Expr) -> list[Expr] | None:
        """Its unknowns, with each statistic and each indicator as one; None unless all are single numbers."""
        body, context = self._body(g), self.context
        if (
            has_arrays(body)
            or contains(body, (Query, Binder, Computed))
            or context.model.needs_indices(body, self.conditions)
        ):
            return None

        def parts_of(node: Expr) -> Iterator[Expr]:
            if context.unknown_in(node, self.conditions):
                is_whole = node.is_Symbol or isinstance(node, Aggregate | Indicator)
                yield from [node] if is_whole else (part for arg in node.args for part in parts_of(arg))

        written = list(parts_of(unfolded(g)))
        parts = sorted(dict.fromkeys(parts_of(body)), key=lambda part: [*written, part].index(part))
        laws = (context.model.law_of(name) for name in context.unknown_in(body, self.conditions))
        return None if any(isinstance(law, UnspecifiedLaw) for law in laws) or loose_elements(Tuple(*parts)) else parts

    def _slopes(self, g: Expr, parts: list[Expr]) -> list[Expr] | None:
        """None unless the formula is linear in these parts."""
        marks = {part: symbol(f"part {k}") for k, part in enumerate(parts)}
        rest, slopes = substitute(self._body(g), marks), []
        for mark in marks.values():
            if (line := linear_in(rest, mark)) is None or symbols_of(line[0]) & {*marks.values()}:
                return None
            slopes.append(line[0])
            rest = line[1]
        return None if symbols_of(rest) & {*marks.values()} else slopes

    def _moments(self, kind: type, bodies: list[Expr]) -> dict[Expr, Answer] | None:
        """None if one of them needs more than the answer does."""
        apart = self.context.fresh()
        try:
            moments = {self._node(kind, body): apart.average(kind, body, self.conditions) for body in bodies}
        except (CannotDerive, DoesNotExist):
            return None
        return (
            moments if all(need in self.context.provided or self.facts.holds(need) for need in apart.provided) else None
        )

    def _node(self, kind: type, body: Expr) -> Expr:
        return asked(kind, body, self.conditions, self.context)

    def _body(self, g: Expr) -> Expr:
        return body_of(g, self.conditions)

    def _written(self, g: Expr) -> Expr:
        return rewritten(g, self.conditions.fixed)

    def _given(self, names: list[Symbol]) -> Self:
        return type(self)(self.work, self.conditions.also(*names), self.context.without_values(names))

    @staticmethod
    def _leaving_open(names: list[Symbol], answers: list[Answer]) -> Explain:
        def explain(work: Working) -> None:
            with work.leaving_open(names):
                in_turn(*(answer.explain for answer in answers))(work)

        return explain
