"""`E[g] = E[E[g | given]]`, for which the inner mean has to exist with probability one, and `|g|` to have a mean."""

from __future__ import annotations

from collections.abc import Callable

from sympy import Abs, Add, Expr, Mul, S, Symbol, Tuple, atan, cos, denom, sin

from symbayes.algebra.calculus import Binder
from symbayes.algebra.conditions import Cases, Extreme, Greater, Indicator, Unequal
from symbayes.algebra.nodes import Element, contains, has_arrays, symbols_of
from symbayes.algebra.queries import Conditions, MeanOf, ProbabilityOf, Query, observed
from symbayes.algebra.rational import Ring, linear_in
from symbayes.algebra.special import Phi
from symbayes.algebra.written import Factors, Transposed, plain, power
from symbayes.derive.context import Answer, Context, saying
from symbayes.derive.moments.expectation import asked, body_of, require_finite
from symbayes.derive.moments.shortcuts import Shortcuts
from symbayes.errors import CannotDerive, DoesNotExist
from symbayes.kernels.inversion import INFINITIES
from symbayes.model.facts import Facts
from symbayes.model.working import Working

MeanFunction = Callable[[Expr, Conditions, Context], Answer]
_BOUNDED = (Indicator, Phi, sin, cos, atan)


class Tower:
    def __init__(
        self, query: Expr, g: Expr, conditions: Conditions, given: list[Symbol], context: Context, mean: MeanFunction
    ) -> None:
        self.query, self.g, self.conditions, self.given, self.context = query, g, conditions, given, context
        self.more, self.mean = conditions.also(*given), mean
        self.open = context.without_values(given)

    def with_exceptions(self, inner: Expr, needs: list[Expr]) -> Expr:
        """The inner mean, whose formula has these needs, with its own value at any likely point where one fails."""
        context = self.context
        doubts = [need for need in needs if symbols_of(need).intersection(self.given)]
        context.provide(need for need in needs if need not in doubts)
        for need in doubts:
            if (chance := self.chance_of(need)) == 1:
                continue
            if self._fails_only_at_a_point(need):
                inner = Cases(inner, need, self._where_it_fails(need))
            elif context.facts(self.conditions).sign(1 - chance) == 1:
                raise DoesNotExist("{} does not exist: it needs {}, which is not certain", self.query, need)
            else:
                raise CannotDerive("{} needs {}, which could not be shown to be certain", self.query, need)
        return inner

    def chance_of(self, need: Expr) -> Expr:
        context = self.context
        laws = [context.model.law_of(name) for name in context.unknown_in(need, self.conditions)]
        if not any(law.is_discrete or law.atoms for law in laws) and self._fails_only_at_a_point(need):
            return S.One
        return context.facts(self.conditions).tidy(self.mean(Indicator(need), self.conditions, context).value)

    def closed_gate(self) -> Expr | None:
        """An event of no chance whose indicator is a factor of the formula, which is then 0 whatever the rest does."""
        factors = Mul.make_args(body_of(self.g, self.conditions))
        gates = (factor.args[0] for factor in factors if isinstance(factor, Indicator))
        for gate in (gate for gate in gates if not self.open.unknown_in(gate, self.more)):
            chance = self.mean(Indicator(gate), self.conditions, self.context).value
            if (sign := self.context.facts(self.conditions).sign(chance)) is None:
                raise DoesNotExist("{} does not exist unless {} has probability zero", self.query, gate)
            if sign == 0:
                return gate
        return None

    def require_absolute_mean(self, inner: Expr) -> None:
        """Positive and negative parts may cancel in the inner mean although each has an infinite mean.

        The inner mean has a mean of its own, so what is left to show is that the distance of `g` from it has one.
        """
        body = body_of(self.g, self.conditions)
        if body.is_Matrix and body.shape[1] != 1:
            return self._require_of_matrix(body, inner)
        is_vector = body.is_Matrix
        if not is_vector and (self._is_bounded(body) or self._keeps_its_sign(body)):
            return None
        parts = [body] if is_vector else self._dominating(body)
        if parts != [body] and all(map(self._is_simple_with_mean, parts)):
            return None
        square, less = (plain(Factors(Transposed(part), part)) if is_vector else part**2 for part in (body, inner))
        spread = self._inner_mean(square, less)
        if spread is not None and self._has_mean(spread):
            return None
        is_slow = is_vector or has_arrays(body) and spread is not None  # an integral in several dimensions
        distance = None if is_slow else self._inner_mean(Abs(body - inner))
        if distance is None and spread is not None and self._has_mean(power(spread, S.Half)):
            return None
        if distance is None and body.is_Mul and self._has_square_factors(body):
            return None
        if distance is None:
            raise CannotDerive("{} could not be shown to exist", self.query)
        try:
            require_finite(self.query, self.mean(distance, self.conditions, self.context).value, self.context)
        except DoesNotExist:
            raise DoesNotExist("{} does not exist, since {} has an infinite mean", self.query, Abs(body)) from None

    def _require_of_matrix(self, body: Expr, inner: Expr) -> None:
        """Entry by entry. In a term like `x x'`, the diagonal keeps its sign and bounds the rest."""
        from symbayes.algebra.matrices import arithmetic, entries, signs

        facts = self.context.facts(self.more)
        if signs.definiteness(body, facts.signs) != signs.ANY:
            return
        if arithmetic.is_listable(body):
            for cell, own in zip(entries.cells_of(body), entries.cells_of(inner), strict=True):
                Tower(self.query, cell, self.conditions, self.given, self.context, self.mean).require_absolute_mean(own)
            return
        squares = (arithmetic.trace(arithmetic.times(arithmetic.transposed(part), part)) for part in (body, inner))
        if (spread := self._inner_mean(*squares)) is None or not self._has_mean(spread):
            raise CannotDerive("{} could not be shown to exist", self.query)

    def _fails_only_at_a_point(self, need: Expr) -> bool:
        """A sum of squares is seen not to be negative before the data are put in, which multiply it out."""
        facts = self.context.facts(self.more)
        views = (facts, Facts(facts.conditions))
        is_weakly_met = isinstance(need, Greater) and any(view.at_most(need.right, need.left) for view in views)
        return isinstance(need, Unequal) or is_weakly_met

    def _where_it_fails(self, need: Expr) -> Expr:
        for name in self.given:
            line = linear_in(need.left - need.right, name)
            is_solved = line and not self.context.unknown_in(Tuple(*line), self.conditions)
            if line and is_solved and self.context.facts(self.conditions).sign(line[0]):
                others = self.conditions.also(*(other for other in self.given if other != name))
                return self.mean(self.g, Conditions(observed(name, -line[1] / line[0]), *others.args), self.open).value
        raise CannotDerive("{} needs a separate argument where {}", self.query, need.negated())

    def _is_bounded(self, body: Expr) -> bool:
        if isinstance(body, _BOUNDED) or not self.context.unknown_in(body, self.conditions):
            return True
        if body.is_symbol:
            ends = self.context.model.law_of(body).support[:2]
            return all(end not in INFINITIES and not self.context.model.random_in(end) for end in ends)
        if body.is_Pow and body.exp.is_Number and body.exp > 0:
            return self._is_bounded(body.base)
        if body.is_Add or body.is_Mul or isinstance(body, Abs | Cases | Extreme):
            return all(map(self._is_bounded, _values_of(body))) or self._is_a_share(body)
        return self._is_a_share(body)

    def _is_a_share(self, body: Expr) -> bool:
        """Whether it is a fraction in which each term above is a bounded multiple of a term below, as `t/(1 + t)`."""
        if body.is_Matrix or contains(body, (Binder, Query)):
            return False
        ring, facts = Ring(body), self.context.facts(self.more)
        above, below = (Add.make_args(ring.expression(half)) for half in ring.fraction(body))
        if len(below) < 2 or {facts.side(term) for term in below} not in ({1}, {-1}):
            return False

        def is_within(ratio: Expr) -> bool:
            varying = [part for part in Mul.make_args(ratio) if self.context.unknown_in(part, self.conditions)]
            is_whole = not any(part.is_Pow and part.exp.is_negative for part in varying)
            return is_whole and all(map(self._is_bounded, varying)) and bool(facts.sign(denom(ratio)))

        return all(any(is_within(top / bottom) for bottom in below) for top in above)

    def _dominating(self, body: Expr) -> list[Expr]:
        """Functions such that the body is at most a multiple of 1 plus their sizes."""
        if self._is_bounded(body):
            return []
        if body.is_Add or isinstance(body, Abs | Cases | Extreme):
            return [part for value in _values_of(body) for part in self._dominating(value)]
        large = [factor for factor in Mul.make_args(body) if not self._is_bounded(factor)]
        return self._dominating(large[0]) if body.is_Mul and len(large) == 1 else [body]

    def _has_square_factors(self, body: Expr) -> bool:
        """Whether it is at most a multiple of `a² + b²`, which has a mean."""
        large = [factor for factor in body.args if not self._is_bounded(factor)]
        return len(large) == 2 and all(self._has_mean(factor**2) for factor in large)

    def _is_simple_with_mean(self, part: Expr) -> bool:
        return bool(part.is_symbol and not isinstance(part, Element)) and self._has_mean(part)

    def _keeps_its_sign(self, body: Expr) -> bool:
        return self.context.averaging(self.conditions).all_facts().side(body) is not None

    def _inner_mean(self, h: Expr, less: Expr = S.Zero) -> Expr | None:
        """None unless it exists with no further condition."""
        apart = self.open.fresh()
        try:
            value = self.mean(h, self.more, apart).value
            require_finite(self.query, value, apart)
        except (CannotDerive, DoesNotExist):
            return None
        sure = all(need in self.context.provided or isinstance(need, Unequal) for need in apart.provided)
        return apart.facts(self.more).tidy(value - less) if sure else None

    def _has_mean(self, size: Expr) -> bool:
        if self._is_bounded(size):
            return True
        apart = self.context.fresh()
        try:
            require_finite(self.query, self.mean(size, self.conditions, apart).value, apart)
        except (CannotDerive, DoesNotExist):
            return False
        return all(map(self.context.facts(self.conditions).holds, apart.provided))


def iterated(
    query: Expr, g: Expr, conditions: Conditions, given: list[Symbol], context: Context, mean: MeanFunction
) -> Answer:
    tower = Tower(query, g, conditions, given, context, mean)
    more, unknown = tower.more, tower.open.fresh()
    try:
        inner = mean(g, more, unknown)
    except DoesNotExist:
        if (gate := tower.closed_gate()) is None:
            raise
        return Answer(S.Zero, saying("The event {} has probability zero, so", gate))
    outer = mean(tower.with_exceptions(inner.value, unknown.provided), conditions, context)
    tower.require_absolute_mean(inner.value)

    def explain(work: Working) -> None:
        if route := Shortcuts(work, conditions, context).total_expectation(g, given):
            route.show(work, query, outer.value, context.facts(conditions))
            return
        with work.leaving_open(given), work.provided(unknown.provided):
            inner.explain(work)
        outer.explain(work)
        work.say("By the law of total " + ("probability," if isinstance(query, ProbabilityOf) else "expectation,"))
        chain = work.chain(query, inline=True)
        chain.equals(MeanOf(asked(MeanOf, g, more, context), conditions, *given)).equals(outer.value)

    return Answer(outer.value, explain)


def _values_of(node: Expr) -> tuple[Expr, ...]:
    return tuple(node.args[::2] if isinstance(node, Cases) else node.args)
