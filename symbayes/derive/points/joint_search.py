"""A maximum over several numbers that no formula gives."""

from __future__ import annotations

from collections.abc import Sequence
from functools import lru_cache
from typing import Any

from sympy import Abs, Add, Expr, Symbol, Tuple, log

from symbayes.algebra.calculus import Values
from symbayes.algebra.conditions import Condition, Extreme
from symbayes.algebra.kernel import Support
from symbayes.algebra.nodes import Element, by_name, occurs_in, symbols_of
from symbayes.algebra.samples import ProductOver, total
from symbayes.algebra.written import Named
from symbayes.derive.context import Answer
from symbayes.derive.points.computed import searched
from symbayes.derive.working.wording import hatted, listed
from symbayes.errors import CannotDerive
from symbayes.kernels.products import Factor, tidied
from symbayes.model.facts import Facts
from symbayes.model.laws import Law
from symbayes.model.working import Working
from symbayes.numeric.search.summits import summit

MAX_SEARCHED = 5


def searched_jointly(x: Symbol, factors: list[Factor], ranges: dict[Symbol, Support], facts: Facts) -> Answer:
    """The value of `x` where a likelihood is largest over all the variables of `ranges`."""
    names = sorted(ranges, key=by_name)
    ends = symbols_of(Tuple(*(end for span in ranges.values() for end in span[:2])))
    for name, span in ranges.items():
        facts = facts.within(name, span)
    varying = [factor for factor in tidied(factors, facts) if symbols_of(Tuple(*factor)).intersection(names)]
    logarithm = Add(*(exponent * _log(base) for base, exponent in varying))
    is_smooth = not any(occurs_in(name, logarithm, (Abs, Condition, Extreme)) for name in names)
    if (
        not is_smooth
        or ends.intersection(names)
        or len(names) > MAX_SEARCHED
        or any(s.discrete for s in ranges.values())
    ):
        other = next(name for name in names if name != x)
        raise CannotDerive("no formula is found for the maximum over {}; give it a value, or condition on it", other)

    def find(law: Law, _: Sequence[Expr], values: Values, digits: int) -> Any:
        used = sorted(symbols_of(Tuple(law.density, *ends)) - {*names}, key=by_name)
        known = tuple((name, tuple(values[name]) if isinstance(name, Element) else values[name]) for name in used)
        return _summit(law.density, tuple((name, ranges[name]) for name in names), known, max(digits, 15))[
            names.index(x)
        ]

    def explain(work: Working) -> None:
        if work.is_new(("joint search", logarithm)):
            work.say("Up to a constant, the log-likelihood is")
            work.chain(Named(logarithm, "ell", *names)).equals(logarithm)
            work.say(f"No formula gives its maximum over {listed(len(names))}, so we use Newton's method.", *names)

    law = Law(x, ranges[x], logarithm)
    return Answer(searched(hatted(x.name), law, facts, find, bound=names), explain)


def _log(base: Expr) -> Expr:
    return total(log(base.body), base.plate) if isinstance(base, ProductOver) else log(base)


@lru_cache(maxsize=16)
def _summit(expr: Expr, ranges: tuple[Any, ...], values: tuple[Any, ...], digits: int) -> list[Any]:
    return summit(expr, dict(ranges), dict(values), digits)
