"""A mean over members of a sample of counts, given its sum, by convolving their masses."""

from __future__ import annotations

from itertools import product

import numpy as np
from sympy import Expr, S

from symbayes.algebra.conditions import Equal
from symbayes.algebra.nodes import At, Element
from symbayes.algebra.samples import Total, loose_elements
from symbayes.algebra.written import plain
from symbayes.errors import Undefined
from symbayes.oracle.evaluate.arithmetic import exp
from symbayes.oracle.evaluate.formulas import WORLD, compiled, key
from symbayes.oracle.integrate.passes import Givens, World
from symbayes.oracle.integrate.quadrature import Sums

MOST_TERMS = 20_000
MOST_PRODUCTS = 10**6


def mean_given_total(body: Expr, event: Expr, given: Givens) -> Sums | None:
    """None unless the members are alike, and independent given the other conditions."""
    env, event = given.env, plain(event)
    world: World = env[WORLD]
    model = world.model
    if not (isinstance(event, Equal) and isinstance(event.left, Total) and isinstance(x := event.left.body, Element)):
        return None
    variable, members = model.variables.get(x), model.random_in(body)
    if not variable or given.known != variable.parents or model.random_in(event.right) or not members:
        return None
    is_count = variable.law.is_discrete and plain(variable.law.support.lower) in (0, 1) and not variable.law.atoms
    are_members = all(isinstance(name, At) and name.sample == x and name.indices[0].is_Integer for name in members)
    if not (is_count and are_members) or loose_elements(variable.law.density) - {x}:
        return None
    total, size = world.value(event.right, env), int(world.value(event.left.size, env))
    if total != int(total) or total < 0 or any(name.indices[0] > size for name in members):
        raise Undefined("the sum cannot take this value")
    total = int(total)
    if (total + 1) ** len(members) > MOST_TERMS or size * (total + 1) ** 2 > MOST_PRODUCTS:
        return None

    masses = [exp(world.log_density({x.at(S.One): world.real(k)}, given), world.real) for k in range(total + 1)]
    others = np.array([1] + [0] * total, dtype=object)
    for _ in range(size - len(members)):
        others = np.convolve(others, np.array(masses, dtype=object))[: total + 1]
    formula, signed, absolute, whole = compiled(body, world.real), 0, 0, 0
    for values in (values for values in product(range(total + 1), repeat=len(members)) if sum(values) <= total):
        if weight := others[total - sum(values)] * np.prod([masses[k] for k in values]):
            term = weight * formula({**env, **{key(n): world.real(k) for n, k in zip(members, values, strict=True)}})
            signed, absolute, whole = signed + term, absolute + abs(term), whole + weight
    if not whole:
        raise Undefined("the sum cannot take this value")
    return Sums(0.0, signed / whole, absolute / whole)
