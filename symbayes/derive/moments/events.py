"""The ways to an average that go through events: independent ones, the cases of an unknown, and Bayes' rule."""

from __future__ import annotations

from typing import Self

from sympy import Expr, S, Symbol, Tuple

from symbayes.algebra.conditions import AllOf, AnyOf, Condition, Equal, Indicator
from symbayes.algebra.nodes import Element, contains, symbols_of
from symbayes.algebra.queries import NO_CONDITIONS, Conditions, MeanOf, Observed, ProbabilityOf, observed
from symbayes.algebra.tidy import size
from symbayes.algebra.written import Factors, Fraction, Negated, Terms, plain, substitute
from symbayes.derive.context import Answer, nothing_to_show
from symbayes.derive.laws.distribution import law_if_derived
from symbayes.derive.moments.in_moments import InMoments, at_given_values, state_moment
from symbayes.derive.moments.standpoint import Standpoint
from symbayes.derive.working.conclusion import is_readable
from symbayes.derive.working.lemmas import result_key
from symbayes.derive.working.shorthand import LONG_TO_STATE
from symbayes.derive.working.wording import side_by_side
from symbayes.kernels.averages import listed_atoms
from symbayes.kernels.integrated import is_closed
from symbayes.model.working import Working

MAX_ANCESTORS = 3  # of a variable whose probabilities are shown case by case


class EventRoutes(Standpoint):
    def _through_events(self, g: Expr) -> InMoments | None:
        return self._of_independent_events(g) or self._by_bayes(g) or self._by_cases(g)

    def _of_independent_events(self, g: Expr) -> InMoments | None:
        """That all of them happen, or that at least one does."""
        event = body.args[0] if isinstance(body := self._body(g), Indicator) else None
        if not isinstance(event, AllOf | AnyOf):
            return None
        names = [name for part in event.args for name in self.context.unknown_in(part, self.conditions)]
        are_apart = len({*names}) == len(names) == len(event.args) and all(type(name) is Symbol for name in names)
        if not are_apart or not self._are_independent(names):
            return None
        is_all = isinstance(event, AllOf)
        moments = self._moments(MeanOf, [Indicator(part) for part in event.args])
        if not moments or not all(is_closed(answer.value) for answer in moments.values()):
            return None
        if is_all:
            return InMoments(
                "The events are independent, so their probabilities multiply:", (Factors(*moments),), moments
            )
        if any(map(self._is_nearly_certain, moments.items())):
            return None
        none = Factors(*(Terms(S.One, Negated(chance)) for chance in moments))
        lead = "The events are independent, so the probability that none happens is a product. By the complement,"
        return InMoments(lead, (Terms(S.One, Negated(none)),), moments)

    def _by_cases(self, g: Expr) -> InMoments | None:
        """Over the few values of an unknown that the others depend on, such as a hypothesis or a model."""
        root = self._root_of(g)
        found = (
            root is not None
            and is_readable(self._body(g))
            and law_if_derived(root, self.conditions, self.context.fresh())
        )
        if root is None or not found:
            return None
        terms, weights, moments = [], [], dict[Expr, Answer]()
        cases: list[tuple[Expr, Answer]] = []
        for point, mass in listed_atoms(found.law, self.facts):
            case = self._in_the_case(g, observed(root, point))
            body = case._body(g) if root in symbols_of(g) else g
            weight = self._node(ProbabilityOf, Equal(root, point))
            if not case.context.unknown_in(body, case.conditions):
                terms += [] if body == 0 else [side_by_side(body, weight)]
            elif inner := case._moments(MeanOf, [body]):
                cases += [] if case._is_read_off(body) else inner.items()
                terms.append(Factors(*inner, weight))
                moments |= inner
            else:
                return None
            moments[weight] = Answer(mass, nothing_to_show)
            weights.append(weight)
        in_general = self._in_general(g, root) if cases else None

        def before(work: Working) -> None:
            keys = {weight: result_key(work, weight, moments[weight].value) for weight in weights if len(weights) == 2}
            known = next((weight for weight, key in keys.items() if key in work.shown), None)
            if known is not None and not self._stated_law(root):  # the other is its complement
                work.quote(keys[known], Equal(known, at_given_values(moments[known].value, self.facts)))
            else:
                found.explain(work)
            if in_general and not any(self._is_shown(*case) for case in cases):
                self._leaving_open([root], [in_general])(work)
            else:
                for node, answer in cases:
                    state_moment(work, node, answer, self.facts, at_data=True)

        lead = f"By the law of total {'probability' if isinstance(g, Indicator) else 'expectation'},"
        if isinstance(g, Indicator) and len(terms) == 1 and isinstance(g.args[0], AllOf):
            lead = "By the product rule,"
        return InMoments(lead, (Terms.of(terms),), moments, before, is_by_cases=True) if terms else None

    def _by_bayes(self, g: Expr) -> InMoments | None:
        """One of two hypotheses, given one discrete observation, needs no table."""
        model, body, (y, *more) = self.context.model, self._body(g), self.conditions.observed or [None]
        x, *others = self.context.unknown_in(body, self.conditions)
        if y is None or more or others or len(self.conditions.args) > 1 or not {x, y} <= model.variables.keys():
            return None
        atoms, seen = listed_atoms(model.law_of(x), self.facts), self.facts.data.put_in(self.conditions.observed[y])
        if (
            len(atoms) != 2
            or isinstance(y, Element)
            or not (model.law_of(y).is_discrete and seen.is_Atom)
            or symbols_of(seen)
        ):
            return None
        chosen = [substitute(body, {x: point}) for point, _ in atoms]
        if (
            {*chosen} != {S.Zero, S.One}
            or model.variables[x].parents
            or model.variables[y].parents != {x}
            or self._stated_law(x)
        ):
            return None
        atoms, event = atoms if chosen[0] == 1 else atoms[::-1], Indicator(Equal(y, seen))
        if not isinstance(body, Indicator):
            moments = self._moments(MeanOf, [Indicator(Equal(x, atoms[0][0]))])
            return InMoments("So", tuple(moments), moments) if moments else None
        before = EventRoutes(self.work, NO_CONDITIONS, self.context.without_values([x, y]))
        if not (cases := before._by_cases(event)) or not (evidence := before._moments(MeanOf, [event])):
            return None
        terms = cases.lines[-1].args if chosen[0] == 1 else cases.lines[-1].args[::-1]
        if not before._is_shown(*(pair := [*evidence.items()][0])):
            return cases._replace(lead="By Bayes' rule,", lines=(Fraction(terms[0], Terms(*terms)),))
        known = {**cases.moments, **evidence}
        return InMoments("By Bayes' rule,", (Fraction(terms[0], pair[0]),), known, pair[1].explain, is_by_cases=True)

    def _root_of(self, g: Expr) -> Symbol | None:
        """The first unknown with few values above the formula's own, if the conditions bear on none of those."""
        conditions, context = self.conditions, self.context
        names = context.unknown_in(self._body(g), conditions)
        if any(isinstance(name, Element) for name in names) or len(names) == 1 and self._stated_law(names[0]):
            return None
        parents = [self._shared(name) for name in names]
        if None in parents[-1:]:
            return None
        lineage = context.model.ancestry([parent for some in parents for parent in some or ()])
        above = context.unknown_in(Tuple(*(variable.symbol for variable in lineage)), conditions)
        few = (name for name in above if not isinstance(name, Element) and self._has_few_values(name))
        return next(few, None) if len(above) <= MAX_ANCESTORS else None

    def _in_general(self, g: Expr, root: Symbol) -> Answer | None:
        """One formula for all the cases, if there is a short one."""
        inner = self._given([root])._moments(MeanOf, [g]) or {}
        short = (it for it in inner.values() if size(it.value) <= LONG_TO_STATE and not contains(it.value, Condition))
        return next(short, None)

    def _in_the_case(self, g: Expr, case: Observed) -> Self:
        """With the conditions in the order in which the exercise has had them, if it has."""
        orders = ((*self.conditions.args, case), (case, *self.conditions.args))
        views = [
            type(self)(self.work, Conditions(*order), self.context.without_values([case.variable])) for order in orders
        ]
        asked_before = {about for about, _ in self.work.shown.formulas}
        return next((view for view in views if plain(view._node(MeanOf, g)) in asked_before), views[1])
