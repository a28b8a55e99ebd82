"""Whether prior times likelihood has a finite integral over all its unknowns."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cache

from sympy import Expr, Symbol

from symbayes.algebra.nodes import Element, symbols_of
from symbayes.derive.laws.joint import Joint
from symbayes.errors import CannotDerive
from symbayes.kernels.finiteness import Test, refuse_divergent_directions, single_integral
from symbayes.kernels.products import Factor
from symbayes.kernels.regions import regions
from symbayes.kernels.series import NoSeries, Unsettled
from symbayes.model.facts import Facts
from symbayes.model.laws import MixtureLaw, TableLaw


def propriety_test(joint: Joint, targets: Sequence[Symbol]) -> Test:
    """A marginal is proper just if the joint density is, so the unknowns are integrated in any order that works."""
    unknowns = [name for name in joint.unknown if name in (*targets, *joint.latent)]
    inner = [
        n for n in unknowns if isinstance(n, Element) or n.is_Matrix or isinstance(joint.law(n), TableLaw | MixtureLaw)
    ]
    supports = {name: joint.outer_support(name) for name in unknowns if name not in inner}

    @cache
    def without(names: tuple[Symbol, ...]) -> tuple[list[Factor], list[Expr]]:
        """The product with these integrated out, and what that needs."""
        try:
            factors, steps = joint.eliminate(joint.terms, names)
        except CannotDerive:
            raise NoSeries from None
        if not all(step.result.is_closed for step in steps):
            raise NoSeries
        return factors, [need for step in steps for need in step.result.provided]

    def over_the_last(x: Symbol, facts: Facts) -> None:
        factors, needs = without(tuple(name for name in unknowns if name != x))
        parts = regions(factors, x, supports[x], facts)
        support = parts[0].support if len(parts) == 1 else supports[x]
        for need in (need for need in needs if not facts.within(x, support).holds(need)):
            is_open = facts.holds(need) is None and len(need.args) == 2 and symbols_of(need).isdisjoint(unknowns)
            raise Unsettled(need.args[0] - need.args[1]) if is_open else NoSeries
        single_integral(factors, x, support, facts)

    def test(facts: Facts) -> None:
        if len(supports) > 1:
            refuse_divergent_directions(without(tuple(inner))[0], supports, facts)
        failures: list[NoSeries] = []
        for x in supports:
            try:
                return over_the_last(x, facts)
            except NoSeries as error:
                failures.append(error)
        raise max(failures, key=lambda error: isinstance(error, Unsettled), default=NoSeries())

    return test
